"""One game, by the shortest path to the kernel: each Python call would cost a tenth of a step."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from snake_env.api.games import BaseGame, Games
from snake_env.base import checks
from snake_env.compiler.jit import Direct, holding_gil, unsigned
from snake_env.engine import kernel, observations
from snake_env.engine.base_engine import Info
from snake_env.engine.batch import Batch, rules_of
from snake_env.engine.engine import Engine
from snake_env.rules import Ending, Rules

_PLAIN_INTEGERS = (int, np.int64)
_WON = int(Ending.WON)
_ONLY_LOOK: Any = object()  # in place of an action
# Arrays would cost time too, so results are plain numbers: reward, moves, the two flags, score,
# length and ending.
_Outcome = tuple[float, int, bool, bool, int, int, int]


class Game(BaseGame[Engine]):
    def __init__(self, games: Games[Engine], index: int = 0) -> None:
        super().__init__(games, index)
        observer = self.engine.observer
        self.rules = self.engine.rules
        self._num_actions = self.rules.num_actions
        self._has_levels = bool(self.rules.levels)
        self._skips_forced = self.rules.skip_forced
        self._blank = partial(np.empty, observer.shape, np.dtype(observer.dtype))
        self._blank_mask = partial(np.empty, self._num_actions, np.dtype(np.int8))
        self._step = Direct(_step_with(observer.fill))

    @classmethod
    def alone(cls, rules: Rules) -> "Game":
        return cls(Games(Engine(rules)))

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, Info]:
        """Return what `Env.step` does."""
        games = self.games
        if not games.started:
            games.require_start()
        if not (type(action) in _PLAIN_INTEGERS and 0 <= action < self._num_actions):  # type: ignore[operator]
            is_a_look = action is _ONLY_LOOK
            action = -1 if is_a_look else checks.actions(action, 1, self._num_actions)[0]
        observation = self._blank()
        mask = self._blank_mask()
        games.lock.acquire()  # quicker than `with`
        try:
            outcome = self._step.call(self.engine.batch, self.which, action, mask, observation)
            reward, moves, terminated, truncated, score, length, ending = outcome
            info = {
                "score": score,
                "length": length,
                "ending": ending,
                "is_success": ending == _WON,
                "action_mask": mask,
            }
            if self._skips_forced:
                info["moves"] = moves
            if self._has_levels:
                info["level"] = self.engine.level_of(self.index)
        finally:
            games.lock.release()
        return observation, reward, terminated, truncated, info

    def observe(self) -> tuple[np.ndarray, Info]:
        """Return what `Env.reset` does."""
        observation, *_, info = self.step(_ONLY_LOOK)
        return observation, info

    def heading(self) -> int:
        return self.engine.batch.games["heading"].item(self.index)

    def is_over(self) -> bool:
        return self.engine.batch.games["ending"].item(self.index) != Ending.NONE


@cache
def _step_with(fill: observations.Fill) -> Callable[..., _Outcome]:
    """A step and its observation in one compiled call. A negative action makes no move."""

    def step(
        batch: Batch, which: np.ndarray, action: int, mask: np.ndarray, out: np.ndarray
    ) -> _Outcome:
        i = unsigned(which[0])
        rules = rules_of(batch, i)
        game = batch.games[i]
        reward = 0.0
        moves = 0
        if action >= 0 and not kernel.is_over(rules, game):
            reward, moves = kernel.play(batch, i, action)
        kernel.mark_safe_actions(batch, i, mask)
        terminated = kernel.is_terminated(rules, game)
        truncated = kernel.is_truncated(rules, game)
        fill(batch, which, out)  # last: reading the flags after it made a step a tenth slower
        return reward, moves, terminated, truncated, game.score, game.length, game.ending

    step.__qualname__ += f".{fill.__name__}"  # the cache on disk goes by name
    return holding_gil(step)
