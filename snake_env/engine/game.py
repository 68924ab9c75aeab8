"""One game, by the shortest path to the kernel: each Python call would cost a tenth of a step."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import kernel
from snake_env.engine.batch import Batch, rules_of
from snake_env.engine.chance import seed_bits
from snake_env.engine.games import Games
from snake_env.engine.jit import brief, unsigned, without_dispatch
from snake_env.rules import Board, Ending, Rules, State
from snake_env.rules.positions import Position

Info = dict[str, Any]  # as Gymnasium has it
_PLAIN_INTEGERS = (int, np.int64)
_WON = int(Ending.WON)
# Each array would cost time, so compiled code gives its results as plain numbers.
_Standing = tuple[int, int, int]  # score, length, ending
_Outcome = tuple[float, bool, bool, int, int, int]  # reward, terminated, truncated, and those


class Game:
    """Game `index` of a batch, most often of a batch of one. It never starts anew by itself."""

    def __init__(self, games: Games, index: int) -> None:
        self.games, self.index, self.rules = games, index, games.rules
        self._has_levels = bool(games.rules.levels)
        self._which = games.all[index : index + 1]
        self._blank = partial(np.empty, games.observer.shape, np.dtype(games.observer.dtype))
        self._blank_mask = partial(np.empty, games.actions, np.dtype(np.int8))
        self._step: Callable[..., _Outcome] = self._first_step
        self._observe: Callable[..., _Standing] = self._first_observe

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
        observation, mask, lock = self._blank(), self._blank_mask(), games.lock
        lock.acquire()  # quicker than `with`
        try:
            outcome = self._step(games.batch, self._which, action, mask, observation)
            reward, terminated, truncated, score, length, ending = outcome
            info = {
                "score": score,
                "length": length,
                "ending": ending,
                "is_success": ending == _WON,
                "action_mask": mask,
            }
            if self._has_levels:
                info["level"] = games.level_of(self.index)
        finally:
            lock.release()
        return observation, reward, terminated, truncated, info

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
            score, length, ending = self._observe(games.batch, self._which, mask, observation)
            info: Info = {"score": score, "length": length, "ending": ending}
            info |= {"is_success": ending == _WON, "action_mask": mask}
            if self._has_levels:
                info["level"] = games.level_of(self.index)
        return observation, info

    def action_mask(self) -> np.ndarray:
        self.games.require_start()
        mask = self._blank_mask()
        with self.games.lock:
            kernel.mark_one(self.games.batch, self.index, mask)
        return mask

    def heading(self) -> int:
        return self.games.batch.games["heading"].item(self.index)

    def board(self) -> Board:
        return self.games.board(self.index)

    def get_state(self) -> State:
        return self.games.get_state(self.index)

    def set_state(self, state: State, seed: int | None = None) -> None:
        self.games.set_state(self.index, state, seed)

    def _first_step(self, *arguments: object) -> _Outcome:
        """Look the compiled step up, so that later steps call it directly."""
        self._step = without_dispatch(_with_fill(self.games.observer.fill)[0], *arguments)
        return self._step(*arguments)

    def _first_observe(self, *arguments: object) -> _Standing:
        self._observe = without_dispatch(_with_fill(self.games.observer.fill)[1], *arguments)
        return self._observe(*arguments)


@cache
def _with_fill(fill: Callable[..., None]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """A step and a look at the game, each joined to an observer in one compiled call."""

    def step(
        batch: Batch, which: np.ndarray, action: int, mask: np.ndarray, out: np.ndarray
    ) -> _Outcome:
        i = unsigned(which[0])
        rules, game = rules_of(batch, i), batch.games[i]
        reward = 0.0
        if not kernel.is_over(rules, game):
            reward = kernel.move(batch, i, kernel.direction_of(rules, game, action))
        kernel.mark_safe_actions(batch, i, mask)
        fill(batch, which, out)
        terminated, truncated = kernel.is_terminated(game), kernel.is_truncated(rules, game)
        return reward, terminated, truncated, game.score, game.length, game.ending

    def observe(batch: Batch, which: np.ndarray, mask: np.ndarray, out: np.ndarray) -> _Standing:
        i = unsigned(which[0])
        kernel.mark_safe_actions(batch, i, mask)
        fill(batch, which, out)
        return batch.games[i].score, batch.games[i].length, batch.games[i].ending

    for function in (step, observe):
        function.__qualname__ += f".{fill.__name__}"  # the cache on disk goes by name
    return brief(step), brief(observe)
