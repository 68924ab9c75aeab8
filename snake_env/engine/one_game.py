"""A step of one game and its observation in one compiled call, since each call costs time."""

from collections.abc import Callable
from functools import cache

import numpy as np

from snake_env.compiler.jit import holding_gil, unsigned
from snake_env.engine import kernel, observations
from snake_env.engine.batch import Batch, rules_of

# Each array would cost time too, so results are plain numbers.
_Standing = tuple[int, int, int]  # score, length, ending
_Outcome = tuple[float, int, bool, bool, int, int, int]  # reward, moves, the two flags, and those


@cache
def with_fill(fill: observations.Fill) -> tuple[Callable[..., _Outcome], Callable[..., _Standing]]:
    """A step and a look at the game, each joined to an observer in one compiled call."""

    def step(
        batch: Batch, which: np.ndarray, action: int, mask: np.ndarray, out: np.ndarray
    ) -> _Outcome:
        i = unsigned(which[0])
        rules = rules_of(batch, i)
        game = batch.games[i]
        reward = 0.0
        moves = 0
        if not kernel.is_over(rules, game):
            reward, moves = kernel.play(batch, i, action)
        kernel.mark_safe_actions(batch, i, mask)
        terminated = kernel.is_terminated(rules, game)
        truncated = kernel.is_truncated(rules, game)
        fill(batch, which, out)  # last: reading the flags after it made a step a tenth slower
        return reward, moves, terminated, truncated, game.score, game.length, game.ending

    def observe(batch: Batch, which: np.ndarray, mask: np.ndarray, out: np.ndarray) -> _Standing:
        i = unsigned(which[0])
        kernel.mark_safe_actions(batch, i, mask)
        fill(batch, which, out)
        return batch.games[i].score, batch.games[i].length, batch.games[i].ending

    for function in (step, observe):
        function.__qualname__ += f".{fill.__name__}"  # the cache on disk goes by name
    return holding_gil(step), holding_gil(observe)
