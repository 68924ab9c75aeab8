"""Gymnasium's wrappers for one env, round a batch of one game."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from snake_env.api.vector import Step
from snake_env.engine.base_engine import Info
from snake_env.env import SnakeEnv

Wrapper = Callable[[gym.Env], gym.Env]
_CHANGING_THE_GAME = gym.wrappers.StickyAction, gym.wrappers.TimeLimit


class SingleWrappers(VectorWrapper):
    """Unlike SyncVectorEnv, it leaves an observation as it is, whatever its space says."""

    def __init__(self, envs: VectorEnv, wrappers: Sequence[Wrapper]) -> None:
        super().__init__(envs)
        self._game: gym.Env = _OnlyGame(envs)
        for wrapper in wrappers:
            self._game = wrapper(self._game)
        self.changes_the_game = ", ".join(_changes_to(self._game))
        self.single_observation_space = self._game.observation_space
        self.single_action_space = self._game.action_space

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        return self._as_a_batch(self._game.reset(seed=seed, options=options)[0])

    def step(self, actions: Any) -> Step:
        observation, *results, _ = self._game.step(actions[0])
        observations, infos = self._as_a_batch(observation)
        rewards, terminated, truncated = (np.array([result]) for result in results)
        return observations, rewards, terminated, truncated, infos

    def _as_a_batch(self, observation: Any) -> tuple[Any, Info]:
        rows = observation[None] if isinstance(observation, np.ndarray) else [observation]
        return rows, {"action_mask": self._game.get_wrapper_attr("action_masks")()[None]}


class _OnlyGame(gym.Wrapper):
    """Its steps go through the batch's own wrappers, so that those know of every move."""

    def __init__(self, envs: Any) -> None:
        super().__init__(SnakeEnv.over(envs.unwrapped.games, 0, envs.unwrapped.display))
        self._envs = envs

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.get_wrapper_attr("catch_up")(seed)
        observations, infos = self._envs.reset(seed=seed, options=options)
        return observations[0], _first_row(infos)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observations, *results, infos = self._envs.step(np.ravel(action))
        reward, terminated, truncated = (result.item() for result in results)
        return observations[0], reward, terminated, truncated, _first_row(infos)


def _changes_to(game: gym.Env) -> Iterator[str]:
    """From the innermost wrapper out. Gymnasium's own keep their arguments."""
    if isinstance(game, gym.Wrapper):
        yield from _changes_to(game.env)
        if isinstance(game, _CHANGING_THE_GAME):
            yield f"{type(game).__name__}({vars(game)['_saved_kwargs']})"
        elif words := getattr(game, "changes_the_game", ""):
            yield words


def _first_row(infos: Info) -> Info:
    columns = {key: column for key, column in infos.items() if not key.startswith("_")}
    return {key: each[0] if each.ndim > 1 else each.item() for key, each in columns.items()}
