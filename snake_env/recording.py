"""Recording an env's games as replays."""

import copy
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import gymnasium as gym
import numpy as np

from snake_env import files
from snake_env.env import SnakeEnv
from snake_env.replay import LETTERS, Replay
from snake_env.rules import direction_of


class RecordReplays(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives the current episode as `replay()`, and saves finished ones in `folder` if given one.

    `episode_trigger(n)` picks the episodes to save, counting from 0. No file is overwritten.
    Put this wrapper inside any that changes actions.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        folder: files.PathLike | None = None,
        episode_trigger: Callable[[int], bool] | None = None,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self, folder=folder, episode_trigger=episode_trigger
        )
        gym.Wrapper.__init__(self, env)
        self._snake_env = unwrap(env)
        self._folder = None if folder is None else Path(folder)
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
        self._trigger = episode_trigger
        self._episode = -1
        self._start: dict[str, Any] = {}
        self._moves: list[str] = []
        self._over = False

    def replay(self) -> Replay:
        """The current episode, up to its latest move."""
        board = self._snake_env.board
        replay = Replay(board.rules.options, self._start, "".join(self._moves))
        if replay[-1] != board:
            raise ValueError(
                "its moves lead elsewhere: was set_state called, or an action changed?"
            )
        return replay

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        outcome = self.env.reset(seed=seed, options=options)
        given = {key: copy.deepcopy((options or {}).get(key)) for key in ("snake", "food")}
        self._start = {"seed": self._snake_env.get_state().seed, **given}
        self._episode, self._moves, self._over = self._episode + 1, [], False
        return outcome

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        board = self._snake_env.board
        outcome = self.env.step(action)
        if not self._over:
            direction = direction_of(board.rules, board.heading, int(np.ravel(action)[0]))
            self._moves.append(LETTERS[direction])
            if outcome[2] or outcome[3]:
                self._over = True
                self._save()
        return outcome

    def _save(self) -> None:
        if self._folder and (self._trigger is None or self._trigger(self._episode)):
            try:
                self.replay().save(files.claim_name(self._folder / f"episode-{self._episode}.json"))
            except ValueError as error:  # not worth ending a training run for
                warnings.warn(f"episode {self._episode} was not saved: {error}", stacklevel=3)


def unwrap(env: Any) -> SnakeEnv:
    if not isinstance(getattr(env, "unwrapped", None), SnakeEnv):
        raise ValueError(f"expected an env from gym.make('Snake-v0'), not {type(env).__name__}")
    return cast(SnakeEnv, env.unwrapped)
