"""Stacking a batch's latest observations. It works on any vector env whose space is a Box."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from snake_env.api.vector import Step, reset_mask
from snake_env.base import checks, memory
from snake_env.engine.base_engine import Info


class FrameStack(VectorWrapper):
    """Each game's last `frames` observations, oldest first, on a new axis.

    An episode begins with copies of its first one, as in Gymnasium's `FrameStackObservation`.
    """

    def __init__(self, envs: VectorEnv, frames: int) -> None:
        super().__init__(envs)
        frames = checks.whole_number("frames", frames, 1)
        space = envs.single_observation_space
        if not isinstance(space, spaces.Box):
            raise ValueError(f"FrameStack needs observations in a Box, not {space}")
        # A frame counts five times: here, twice in the caller's hands, and in its space's bounds.
        bytes_each = 5 * self.num_envs * space.low.nbytes
        memory.refuse_too_many("frames", frames, bytes_each, "A smaller view takes less")
        self.single_observation_space = batch_space(space, frames)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self._mode = envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        self._ring = np.zeros((self.num_envs, frames, *space.shape), space.dtype)
        self._order = np.arange(frames)  # the ring's places, from the oldest frame to the newest
        self._has_ended = np.zeros(self.num_envs, np.bool_)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        is_chosen = reset_mask(options, self.num_envs)  # before another wrapper takes it out
        observations, infos = self.env.reset(seed=seed, options=options)
        self._begin(is_chosen, observations)
        self._has_ended &= ~is_chosen
        return self._ring.take(self._order, axis=1), infos

    def step(self, actions: Any) -> Step:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        ended = (terminated | truncated).reshape(self.num_envs, -1).all(axis=1)
        self._order = (self._order + 1) % len(self._order)
        self._ring[:, self._order[-1]] = observations
        if self._mode == AutoresetMode.SAME_STEP:
            for i in np.flatnonzero(ended).tolist():
                self._ring[i, self._order[-1]] = infos["final_obs"][i]
                infos["final_obs"][i] = self._ring[i, self._order]
            self._begin(ended, observations)
        else:
            self._begin(self._has_ended, observations)
            self._has_ended = ended
        return self._ring.take(self._order, axis=1), rewards, terminated, truncated, infos

    def _begin(self, is_new: np.ndarray, observations: np.ndarray) -> None:
        self._ring[is_new] = observations[is_new, None]
