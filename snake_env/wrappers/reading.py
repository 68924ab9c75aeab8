"""What the wrappers that read the games' positions share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from numpy.typing import ArrayLike

from snake_env.api.vector import BaseVectorEnv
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
