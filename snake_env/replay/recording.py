"""Recording an env's games as replays."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from snake_env.api.one_snake import Game
from snake_env.base import files
from snake_env.base.files import Json
from snake_env.engine import kernel
from snake_env.engine.kernel import FORCED
from snake_env.env import unwrap
from snake_env.replay import Replay, replay_of
from snake_env.rules import Rules
from snake_env.rules.geometry import LETTERS
from snake_env.rules.ruleset import direction_of

Recording = tuple[Json, str]  # a replay's start and moves


def spelled_out(rules: Rules, start: Json, directions: Sequence[int]) -> str:
    """The letters of a game's moves, with those that were FORCED worked out again."""
    known = np.array(directions, np.uint8)
    if FORCED in known:
        game = Game.alone(rules)
        game.restart(start["seed"], game.engine.requested_position(start))
        kernel.follow(game.engine.batch, known)
    return np.frombuffer(LETTERS.encode(), np.uint8)[known].tobytes().decode()


class RecordReplays(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Gives the current episode as `replay()`, and saves finished ones in `folder` if given one.

    `episode_trigger(n)` picks the episodes to save, counting from 0. No file is overwritten.
    Put this wrapper inside any that changes actions.
    """

    def __init__(
        self,
        env: gym.Env,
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
        self._start: Json = {}
        self.moves: list[int] = []  # directions, or FORCED
        self.is_over = False

    def recording(self) -> Recording:
        return self._start, spelled_out(self._snake_env.game.rules, self._start, self.moves)

    def replay(self, player: str | None = None) -> Replay:
        """The current episode, up to its latest move. `player` names who played it."""
        board = self._snake_env.board
        replay = replay_of(self._snake_env.game.rules, *self.recording(), player)
        if replace(replay[-1], level=board.level) != board:
            raise ValueError(
                "its moves lead elsewhere: was set_state called, or an action changed?"
            )
        return replay

    def reset(self, *, seed: int | None = None, options: Json | None = None) -> tuple[Any, Json]:
        outcome = self.env.reset(seed=seed, options=options)
        state = self._snake_env.get_state()
        self._start = {"seed": state.seed}
        if state.board.level is not None:
            self._start["level"] = state.board.level
        for key in ("snake", "food"):
            if options and options.get(key) is not None:
                self._start[key] = copy.deepcopy(options[key])
        self._episode += 1
        self.moves = []
        self.is_over = False
        return outcome

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Json]:
        heading = self._snake_env.game.heading()
        outcome = self.env.step(action)
        if not self.is_over:
            number = action if type(action) is int else int(np.ravel(action)[0])
            direction = direction_of(self._snake_env.rules, heading, number)
            self.moves.append(direction)
            if "moves" in outcome[4]:
                self.moves.extend([FORCED] * (outcome[4]["moves"] - 1))
            if outcome[2] or outcome[3]:
                self.is_over = True
                self._save()
        return outcome

    def _save(self) -> None:
        if self._folder and (self._trigger is None or self._trigger(self._episode)):
            with files.only_warning(f"episode {self._episode} was not saved"):
                files.save_as_new(
                    self._folder / f"episode-{self._episode}.json", self.replay().save
                )
