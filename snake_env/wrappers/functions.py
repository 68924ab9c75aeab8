"""Wrappers that read the games' positions: for a reward or a view that your own function makes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.vector import AutoresetMode, VectorActionWrapper, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from snake_env.api.vector import BaseVectorEnv, Step
from snake_env.api.wrapping import wrappers_round
from snake_env.base import checks
from snake_env.engine import symmetry
from snake_env.engine.base_engine import Arrays, Info


class Reading(VectorWrapper):
    """It sees the games as the agent does: turned, if there is a `RandomSymmetry` inside it."""

    def __init__(self, envs: VectorEnv, fields: Sequence[str] = ()) -> None:
        if not (isinstance(envs, VectorEnv) and isinstance(envs.unwrapped, BaseVectorEnv)):
            raise ValueError(
                f"{type(self).__name__} needs a batch from gym.make_vec('Snake-v0', ...), "
                f"not {checks.show(envs)}"
            )
        super().__init__(envs)
        self._batch = envs.unwrapped
        self._batch.keeps_ended = True
        self._games = self._batch.games
        self._is_turned = any(
            getattr(each, "TURNS_THE_GAMES", False) for each in wrappers_round(self)
        )
        if not isinstance(fields, list | tuple):
            raise ValueError(f"fields must be a list such as ['head'], not {checks.show(fields)}")
        self._fields = [checks.choice("field", name, self._games.engine.ARRAYS) for name in fields]

    def _seen(self, engine: Any) -> Any:
        return symmetry.turned(engine) if self._is_turned else engine

    def _arrays(self) -> Arrays:
        with self._games as engine:
            return self._seen(engine).arrays(self._fields)

    def _arrays_after(self, infos: Info) -> Arrays:
        """Where the step's moves led, even in games that have since been restarted."""
        arrays = self._arrays()
        if "_final_obs" in infos:
            rows = np.flatnonzero(infos["_final_obs"])
            for name, ended in self._seen(self._batch.just_ended).arrays(self._fields).items():
                arrays[name][rows] = ended
        return arrays

    def _refuse_other_actions_inside(self) -> None:
        """For a wrapper that picks actions by the game's own numbers."""
        for inner in wrappers_round(self.env):
            is_of_actions = isinstance(inner, VectorActionWrapper)
            if is_of_actions or inner.single_action_space != self._batch.single_action_space:
                raise ValueError(
                    f"{type(self).__name__} can't know what {type(inner).__name__} makes of an "
                    "action: put it inside that wrapper, which is earlier in a list of "
                    "vector_wrappers"
                )

    def _checked_actions(self, actions: ArrayLike) -> np.ndarray:
        """With a column for each snake that the agent plays."""
        seats = np.prod(self._batch.single_action_space.shape or (), dtype=int)
        return checks.action_table(actions, self.num_envs, seats, self._batch.rules.num_actions)


def replace_final(infos: Info, observations: np.ndarray) -> None:
    """`observations` has a row for each game that SAME_STEP has just restarted."""
    infos["final_obs"][infos["_final_obs"]] = np.fromiter(observations, object, len(observations))


def checked_function(function: object) -> Callable[..., ArrayLike]:
    if not callable(function):
        raise ValueError(f"function must be callable, not {checks.show(function)}")
    return function


def checked_result(result: object, name: str, shape: tuple[int, ...]) -> np.ndarray:
    array = checks.as_array(result)
    if array.shape != shape or array.dtype.kind not in "fiub":
        found = f"shape {array.shape}" if array.dtype.kind in "fiub" else checks.show(result)
        raise ValueError(
            f"the function must return {name} for all games, as numbers of shape {shape}, "
            f"but it returned {found}"
        )
    return array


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
        if seen.dtype.kind != "f" and not self.observation_space.contains(seen):
            raise ValueError(
                f"the function returned numbers from {seen.min()} to {seen.max()}, "
                f"and some are outside its space, {self.single_observation_space}"
            )
        return seen
