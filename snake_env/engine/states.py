"""States in bulk, and what a batch can do with them."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import frozen, kernel
from snake_env.engine.batch import Report, blank_report
from snake_env.engine.chance import Seeds
from snake_env.engine.games import Games
from snake_env.engine.layout import blank_like, per_game
from snake_env.rules import Board, Rules, State
from snake_env.rules.options import GAME_OPTIONS


@lru_cache(maxsize=8)
def _spare_game(rules: Rules) -> Games:
    return Games(rules, 1)


def _from_one(state: object) -> "States":
    if not isinstance(state, State) or not isinstance(state.board, Board):
        raise ValueError(
            f"expected a state of one snake, from get_state(), not {checks.show(state)}"
        )
    spare = _spare_game(state.env_rules or state.board.rules)
    with spare.lock:
        spare.set_state(0, state)
        spare.batch.games["steps"] = 0
        return frozen.take(States, spare, spare.all)


class States(frozen.Frozen[State]):
    """Saved games under the same rules, from a batch's `get_states`. They never change.

    `states[3]` is a `State`. A slice, an array of indices or a mask picks `States`, as in NumPy.
    `States([...])` joins any mix of the two.
    """

    _kind = frozen.Kind(1, GAME_OPTIONS, per_game, _spare_game, _from_one, blank_like)


def restore(games: Games, states: States, which: np.ndarray, seeds: Seeds) -> None:
    redrawn = frozen.freeze(
        States, games.rules, per_game(frozen.in_own_batch(States, games, states, seeds))
    )
    frozen.put(redrawn, games, which)


def simulate(
    games: Games, states: States, actions: ArrayLike, seeds: Seeds
) -> tuple[States, np.ndarray, Report, np.ndarray | None]:
    """Return the states after a move, the rewards, a report, and the levels if there are any."""
    batch = frozen.in_own_batch(States, games, states, seeds)
    count = len(batch.games)
    checked = checks.actions(actions, count, games.actions)
    rewards, report = np.empty(count), blank_report(count, games.actions)
    kernel.advance(batch, checked, rewards, report)
    levels = None if batch.pool is None else batch.rules["number"][batch.pool.slots]
    return frozen.freeze(States, games.rules, per_game(batch)), rewards, report, levels


def observe(games: Games, states: States) -> np.ndarray:
    batch = frozen.in_own_batch(States, games, states, None)
    count, observer = len(batch.games), games.observer
    observations: np.ndarray = np.empty((count, *observer.shape), observer.dtype)
    observer.fill(batch, np.arange(count, dtype=np.int64), observations)
    return observations
