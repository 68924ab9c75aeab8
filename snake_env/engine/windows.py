"""Reading the stamps in a square round the head, turned so that the head faces up."""

from functools import lru_cache

import numpy as np

from snake_env.compiler.jit import Record, helper, inlined, unsigned
from snake_env.engine.batch import Batch, rules_of, xy_of
from snake_env.engine.bearings import STEP_X, STEP_Y, distances_to_edges, strides_in_window
from snake_env.engine.stamps import WALL

_UNROLLED = 8
_VECTOR = 32  # numbers that a loop may handle at once
_MOST_TABLE_BYTES = 2**19  # a table that outgrows the processor's cache is slower than none
NO_TABLE = np.zeros((0, 0), np.uint16)


@lru_cache(maxsize=32)
def table_for(
    sizes: tuple[tuple[int, int], ...], wrap: bool, radius: int, outside: int
) -> np.ndarray:
    """For each cell of each size of board, and each heading: the cells of its window."""
    places = (2 * radius + 1) ** 2
    padded = -(-places // _UNROLLED) * _UNROLLED
    rows = 4 * sum(width * height for width, height in sizes)
    if rows * padded * NO_TABLE.itemsize > _MOST_TABLE_BYTES:
        return NO_TABLE
    behind, right = np.indices((2 * radius + 1,) * 2).reshape(2, -1) - radius
    dx = -np.outer(STEP_X, behind) - np.outer(STEP_Y, right)
    dy = -np.outer(STEP_Y, behind) + np.outer(STEP_X, right)
    tables = []
    for width, height in sizes:
        head_y, head_x = np.indices((height, width)).reshape(2, -1, 1, 1)
        x = head_x + dx
        y = head_y + dy
        is_inside = wrap | ((x >= 0) & (x < width) & (y >= 0) & (y < height))
        tables.append(np.where(is_inside, y % height * width + x % width, outside))
    table = np.full((rows, padded), outside, np.uint16)
    table[:, :places] = np.concatenate(tables).reshape(rows, places)
    return table


@inlined
def room_for(places: int) -> int:
    """A window's length with padding, so that a loop over it has no slow remainder."""
    return -(-places // _VECTOR) * _VECTOR


@inlined
def read(batch: Batch, i: int, window: np.ndarray) -> None:
    rules = rules_of(batch, i)
    game = batch.games[i]
    cells = batch.cells[i]
    if len(batch.windows):
        listed = batch.windows[unsigned(4 * (rules.first_neighbour + game.head) + game.heading)]
        for first in range(0, len(listed), _UNROLLED):
            for step in range(_UNROLLED):
                at = unsigned(first + step)
                window[at] = cells[listed[at]]
    elif rules.wrap:
        _read_wrapped(rules, game, cells, window)
    else:
        _read_walled(rules, game, cells, window)


@helper
def _read_walled(rules: Record, game: Record, cells: np.ndarray, window: np.ndarray) -> None:
    for at in range(len(window)):
        window[at] = WALL
    radius = rules.view_radius
    heading = game.heading
    x, y = xy_of(rules, game.head)
    ahead, right, behind, left = distances_to_edges(rules, x, y, heading)
    ahead, behind = min(ahead, radius), min(behind, radius)
    right, left = min(right, radius), min(left, radius)
    step_ahead = STEP_Y[heading] * rules.width + STEP_X[heading]
    step_right = STEP_X[heading] * rules.width - STEP_Y[heading]
    corner = game.head + ahead * step_ahead - left * step_right
    for row in range(ahead + behind + 1):
        cell = corner - row * step_ahead
        first = (radius - ahead + row) * (2 * radius + 1) + radius - left
        for at in range(first, first + left + right + 1):
            window[unsigned(at)] = cells[unsigned(cell)]
            cell += step_right


@helper
def _read_wrapped(rules: Record, game: Record, cells: np.ndarray, window: np.ndarray) -> None:
    radius = rules.view_radius
    width = rules.width
    side = 2 * radius + 1
    head_x, head_y = xy_of(rules, game.head)
    per_x, per_y = strides_in_window(radius, game.heading)
    first_x = (head_x - radius) % width
    for dy in range(-radius, radius + 1):
        row_start = (head_y + dy) % rules.height * width
        x = first_x
        for dx in range(-radius, radius + 1):
            at = side * side // 2 + dy * per_y + dx * per_x
            window[unsigned(at)] = cells[unsigned(row_start + x)]
            x = x + 1 if x + 1 < width else 0
