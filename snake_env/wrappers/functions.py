"""A reward or a view that a function of your own makes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from snake_env.api.vector import Step
from snake_env.base import checks
from snake_env.engine.base_engine import Arrays, Info
from snake_env.wrappers.reading import Reading, checked_function, checked_result, replace_final


class ShapeReward(Reading):
    """Pays `function(before, after, rewards)` in place of the rewards.

    `before` and `after` are `get_arrays(*fields)` on each side of the step. `after` is never of the
    next episode, and a step that only restarts a game pays 0.
    """

    def __init__(
        self,
        envs: VectorEnv,
        function: Callable[[Arrays, Arrays, np.ndarray], ArrayLike],
        fields: Sequence[str],
    ) -> None:
        super().__init__(envs, fields)
        self._function = checked_function(function)
        self._restarts_take_a_step = self._batch.autoreset_mode is AutoresetMode.NEXT_STEP

    def step(self, actions: ArrayLike) -> Step:
        before = self._arrays()
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        after = self._arrays_after(infos)
        is_new = self._games.engine.batch.games["steps"] == 0
        restarted = np.flatnonzero(is_new & self._restarts_take_a_step)
        for name in after:
            after[name][restarted] = before[name].take(restarted, axis=0)
        shaped = checked_result(self._function(before, after, rewards), "rewards", rewards.shape)
        shaped = shaped.astype(np.float64)
        shaped[restarted] = 0
        return observations, shaped, terminated, truncated, infos


class CustomObservation(Reading):
    """Shows `function(arrays)`, where `arrays` is `get_arrays(*fields)`. `space` is one game's."""

    def __init__(
        self,
        envs: VectorEnv,
        function: Callable[[Arrays], ArrayLike],
        space: Space[Any],
        fields: Sequence[str],
    ) -> None:
        super().__init__(envs, fields)
        self._function = checked_function(function)
        if not isinstance(space, Space) or space.shape is None:
            raise ValueError(f"space must be of one array, as a Box is, not {checks.show(space)}")
        self.single_observation_space = space
        self.observation_space = batch_space(space, self.num_envs)
        self._shape = (self.num_envs, *space.shape)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        _, infos = self.env.reset(seed=seed, options=options)
        return self._view_of(self._arrays()), infos

    def step(self, actions: ArrayLike) -> Step:
        _, rewards, terminated, truncated, infos = self.env.step(actions)
        if "_final_obs" in infos:
            replace_final(infos, self._view_of(self._arrays_after(infos))[infos["_final_obs"]])
        return self._view_of(self._arrays()), rewards, terminated, truncated, infos

    def _view_of(self, arrays: Arrays) -> np.ndarray:
        observations = checked_result(self._function(arrays), "observations", self._shape)
        # Always a copy, since the function may use its array again.
        seen = observations.astype(self.single_observation_space.dtype, order="C")
        if seen.dtype.kind != "f" and not np.array_equal(seen, observations):
            lost = observations[seen != observations][0]
            raise ValueError(
                f"the function returned {lost}, which the space's {seen.dtype} can't hold"
            )
        return seen
