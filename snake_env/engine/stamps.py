"""What a cell holds.

A game has a clock that ticks with each move. The head stamps each cell with the time it
entered and the direction it left by, so the body is the cells with the `length` newest stamps.
Nothing is ever erased, which makes a move and a reset cost the same on any board.
"""

import numpy as np

from snake_env.compiler.jit import Record, helper, inlined

EMPTY = 0
FOOD = -1  # the food in slot n is FOOD - n
WALL = 2**31 - 1  # obstacles too: a stamp that never grows old
CLOCK_LIMIT = 2**28  # a stamp must fit an int32


@inlined
def stamp_of(time: int, direction: int) -> int:
    return 4 * time + direction


@inlined
def left_by(stamp: int) -> int:
    """The direction from a body cell toward the head."""
    return stamp & 3


@inlined
def cleared_until(game: Record) -> int:
    """The time of the newest stamp that is body no more."""
    return game.clock - game.length


@inlined
def shown_length(rules: Record, game: Record) -> np.int32:
    """Under `hide_body`, a view shows the snake as if it had nothing but its head."""
    return np.int32(1 if rules.hide_body else game.length)


@inlined
def hidden_until(rules: Record, game: Record) -> int:
    """As `cleared_until`, for a view."""
    return game.clock - shown_length(rules, game)


@inlined
def moves_until_free(stamp: int, cleared: int) -> np.int32:
    """1 for the tail, `length` for the head, more for a wall, 0 or less for any other cell."""
    return np.int32((stamp >> 2) - cleared)  # loops over int32 fit twice as many in a vector


@inlined
def is_food(stamp: int) -> bool:
    return stamp <= FOOD


@inlined
def is_free(game: Record, stamp: int) -> bool:
    return not is_food(stamp) and bool(moves_until_free(stamp, cleared_until(game)) <= 0)


@helper
def rewind_clock(game: Record, cells: np.ndarray) -> None:
    """Start counting again from the tail, before the stamps overflow."""
    cleared = cleared_until(game)
    for cell in range(len(cells)):
        if EMPTY < cells[cell] < WALL:
            cells[cell] = max(cells[cell] - stamp_of(cleared, 0), EMPTY)
    game.clock -= cleared
