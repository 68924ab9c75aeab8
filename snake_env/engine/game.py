"""One game, by the shortest path to the kernel: each Python call would cost a tenth of a step."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import kernel
from snake_env.engine.chance import seed_bits
from snake_env.engine.games import Games
from snake_env.engine.jit import without_dispatch
from snake_env.rules import Board, Ending, Rules, State
from snake_env.rules.positions import Position

Info = dict[str, Any]  # as Gymnasium has it
_PLAIN_INTEGERS = (int, np.int64)
_WON = int(Ending.WON)


class Game:
    """Game `index` of a batch, most often of a batch of one. It never starts anew by itself."""

    def __init__(self, games: Games, index: int) -> None:
        self.games, self.index, self.rules = games, index, games.rules
        self._which = games.all[index : index + 1]
        self._blank = partial(np.empty, games.observer.shape, np.dtype(games.observer.dtype))
        self._blank_mask = partial(np.empty, games.actions, np.dtype(np.int8))

    @classmethod
    def alone(cls, rules: Rules) -> "Game":
        return cls(Games(rules, 1), 0)

    def __reduce__(self) -> tuple[object, ...]:
        return Game, (self.games, self.index)

    def restart(self, seed: int | None = None, position: Position | None = None) -> None:
        games = self.games
        if games.seed_sources or not games.started:
            games.reset(self._which, [seed], position)
            return
        with games.lock:
            if seed is not None:
                games.batch.games["seed"][self.index] = seed_bits(seed)
            is_seeded = seed is not None
            games.compiled_reset(games.batch, self._which, position or games.start, is_seeded)

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Return what `Env.step` does."""
        games = self.games
        if not games.started:
            games.require_start()
        if not (type(action) in _PLAIN_INTEGERS and 0 <= action < games.actions):  # type: ignore[operator]
            action = checks.actions(action, 1, games.actions)[0]
        observation, mask = self._blank(), self._blank_mask()
        with games.lock:
            reward, status = self._compiled_step(games.batch, self.index, action, mask)
            self._compiled_fill(games.batch, self._which, observation)
        return observation, reward, status[0], status[1], _info(status, mask)

    def follow(self, directions: np.ndarray) -> int:
        """Move in each absolute direction until the game is over. Return the moves made."""
        self.games.require_start()
        with self.games.lock:
            return kernel.follow(self.games.batch, self.index, directions)

    def observe(self) -> tuple[np.ndarray, Info]:
        """Return what `Env.reset` does."""
        games = self.games
        games.require_start()
        observation, mask = self._blank(), self._blank_mask()
        with games.lock:
            status = self._compiled_report(games.batch, self.index, mask)
            self._compiled_fill(games.batch, self._which, observation)
        return observation, _info(status, mask)

    def action_mask(self) -> np.ndarray:
        self.games.require_start()
        mask = self._blank_mask()
        with self.games.lock:
            self._compiled_report(self.games.batch, self.index, mask)
        return mask

    def heading(self) -> int:
        return self.games.batch.games["heading"].item(self.index)

    def board(self) -> Board:
        return self.games.board(self.index)

    def get_state(self) -> State:
        return self.games.get_state(self.index)

    def set_state(self, state: State, seed: int | None = None) -> None:
        self.games.set_state(self.index, state, seed)

    @cached_property
    def _compiled_step(self) -> Callable[..., tuple[float, kernel.Status]]:
        return without_dispatch(kernel.step_one, self.games.batch, 0, 0, self._blank_mask())

    @cached_property
    def _compiled_report(self) -> Callable[..., kernel.Status]:
        return without_dispatch(kernel.report_one, self.games.batch, 0, self._blank_mask())

    @cached_property
    def _compiled_fill(self) -> Callable[..., None]:
        games = self.games
        return without_dispatch(games.observer.fill, games.batch, self._which, self._blank())


def _info(status: kernel.Status, mask: np.ndarray) -> Info:
    _, _, score, length, ending = status
    return {
        "score": score,
        "length": length,
        "ending": ending,
        "is_success": ending == _WON,
        "action_mask": mask,
    }
