"""Wrappers that make a game less predictable, by each game's seed."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorObservationWrapper
from numpy.typing import ArrayLike

from snake_env.api.vector import Step
from snake_env.api.wrapping import wrappers_round
from snake_env.base import checks
from snake_env.compiler import rng
from snake_env.engine import symmetry
from snake_env.engine.base_engine import Info
from snake_env.vector import SnakeVectorEnv
from snake_env.wrappers.functions import Reading, replace_final


class StickyActions(Reading):
    """With this probability the snake goes straight on, whatever the action.

    The idea is from Machado and others (2018). Moves that `skip_forced` makes never slip.
    """

    def __init__(self, envs: VectorEnv, probability: float) -> None:
        super().__init__(envs, ["heading"])
        self._refuse_other_actions_inside()
        self._probability = checks.real_number("probability", probability, 0, 1)
        self.changes_the_game = f"StickyActions({self._probability:g})"  # so it is part of a trial
        others = sum(isinstance(each, StickyActions) for each in wrappers_round(envs))
        self._purpose = f"sticky actions {others}"

    def step(self, actions: ArrayLike) -> Step:
        asked = self._checked_actions(actions)
        seats = asked.shape[1]
        with self._games as engine:
            draws = rng.side_draws(engine.batch.games, self._purpose, each_step=True, count=seats)
        straight: ArrayLike = 0
        if self._batch.rules.action_type == "absolute":
            straight = self._arrays()["heading"].reshape(self.num_envs, -1)[:, :seats]
        played = np.where(draws < self._probability, straight, asked)
        return self.env.step(played.reshape(self._batch.action_space.shape))


class RandomSymmetry(Reading):
    """Each episode is seen turned or mirrored, in one of 8 ways, or 4 if its board is no square.

    Actions and masks follow, and so do the arrays that wrappers outside this one read.
    """

    TURNS_THE_GAMES = True

    def __init__(self, envs: VectorEnv) -> None:
        super().__init__(envs)
        if not isinstance(self._batch, SnakeVectorEnv):
            raise ValueError("RandomSymmetry turns games of one snake, and not the arena's")
        self._refuse_other_actions_inside()
        for inner in wrappers_round(envs):
            has_own_view = (
                inner.single_observation_space is not self._batch.single_observation_space
            )
            if has_own_view or isinstance(inner, RandomSymmetry | VectorObservationWrapper):
                raise ValueError(
                    f"RandomSymmetry can't turn what {type(inner).__name__} shows: put it inside "
                    "that wrapper, which is earlier in a list of vector_wrappers"
                )
        self._real_actions = symmetry.REAL_ACTIONS[self._batch.rules.action_type]

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        _, infos = self.env.reset(seed=seed, options=options)
        with self._games as engine:
            return self._look_at(engine, infos["action_mask"]), infos

    def step(self, actions: ArrayLike) -> Step:
        asked = self._checked_actions(actions)[:, 0]
        with self._games as engine:
            real = self._real_actions[symmetry.symmetries_of(engine), asked]
            with self._games.unobserved() if self.env is self._batch else nullcontext():
                _, rewards, terminated, truncated, infos = self.env.step(real)
            if "_final_obs" in infos:
                masks = infos["final_info"]["action_mask"]
                ended_masks = masks[infos["_final_obs"]]
                replace_final(infos, self._look_at(self._batch.just_ended, ended_masks))
                masks[infos["_final_obs"]] = ended_masks
            observations = self._look_at(engine, infos["action_mask"])
        return observations, rewards, terminated, truncated, infos

    def _look_at(self, engine: Any, masks: np.ndarray) -> np.ndarray:
        """Return these games' turned observations, and turn their `masks` in place."""
        symmetries = symmetry.symmetries_of(engine)
        symmetry.turn_masks(self._real_actions, symmetries, masks)
        return symmetry.turned(engine, symmetries).observe(engine.all)
