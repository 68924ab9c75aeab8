"""The view from a snake's head: three windows, and then some numbers. See docs/arena.md.

What a game shows is listed once, as marks. Each seat then paints its walls and places the marks.
"""

from typing import NamedTuple

import numpy as np

from snake_env.arena.engine.batch import (
    NOBODY,
    Batch,
    beside,
    distance,
    nearest_food,
    nearest_rival,
    offset,
    viable_directions,
    wait_of,
)
from snake_env.arena.engine.kernel import mark_actions
from snake_env.arena.rules.options import MAX_HEALTH
from snake_env.compiler.jit import (
    Record,
    allocating,
    allocating_helper,
    helper,
    inlined,
    record_type,
    signed,
    unsigned,
)
from snake_env.engine.bearings import distances_to_edges, fill_bearing, strides_in_window
from snake_env.engine.windows import room_for
from snake_env.rules.geometry import UP

WINDOWS = 3
EXTRAS = 24
_LONG_WAIT = 16
_CLEAR_LEAD = 8
_NEVER_SHORTER = 2**31 - 1  # the length of what is no snake
# `threat` is that of a snake that is not shorter than the one who looks.
_MARK = record_type(
    [(name, np.int32) for name in ("x", "y", "owner", "length")]
    + [(name, np.float32) for name in ("content", "wait", "threat")]
)


def size_of(radius: int) -> int:
    return WINDOWS * (2 * radius + 1) ** 2 + EXTRAS


class _Scratch(NamedTuple):
    rows: np.ndarray  # of each place in a window
    columns: np.ndarray
    marks: np.ndarray


@allocating
def fill(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rules = batch.rules[0]
    seats = signed(0), out.shape[1]
    scratch = _scratch_for(rules.area, rules.view_radius)
    is_turned = rules.action_type_is_relative
    _fill(batch, which, seats, rules.view_radius, is_turned, scratch, out.reshape(-1))


@allocating
def fill_turned(
    batch: Batch, which: np.ndarray, me: int, radius: int, out: np.ndarray, masks: np.ndarray
) -> None:
    """One seat's view, and its mask of viable relative actions, whatever the batch's view is."""
    scratch = _scratch_for(batch.rules[0].area, radius)
    _fill(batch, which, (me, me + 1), radius, True, scratch, out.reshape(-1))
    _fill_masks(batch, which, me, masks)


@helper
def _fill_masks(batch: Batch, which: np.ndarray, me: int, masks: np.ndarray) -> None:
    for k in range(len(which)):
        i = unsigned(which[k])
        mark_actions(batch.snakes[i, me], viable_directions(batch, i, me), masks[k])


@allocating_helper
def _scratch_for(area: int, radius: int) -> _Scratch:
    side = 2 * radius + 1
    rows = np.empty(room_for(side * side), np.int32)
    columns = np.empty(len(rows), np.int32)
    for row in range(side):
        for column in range(side):
            rows[row * side + column] = row
            columns[row * side + column] = column
    return _Scratch(rows, columns, np.empty(3 * area, _MARK))  # hazards, food and snakes


@helper
def _fill(
    batch: Batch,
    which: np.ndarray,
    seats: tuple[int, int],
    radius: int,
    is_turned: bool,
    scratch: _Scratch,
    out: np.ndarray,
) -> None:
    row = out
    for k in range(len(which)):
        i = unsigned(which[k])
        marks = scratch.marks[: _list_marks(batch, i, scratch.marks)]
        for me in range(*seats):
            facing = signed(batch.snakes[i, me].heading if is_turned else UP)
            _fill_seat(batch, i, me, (facing, radius), scratch, marks, row)
            row = row[WINDOWS * (2 * radius + 1) ** 2 + EXTRAS :]


@inlined
def _list_marks(batch: Batch, i: int, marks: np.ndarray) -> int:
    """Return how many there are. A later one hides an earlier one on its cell."""
    rules = batch.rules[0]
    game = batch.games[i]
    cells = batch.cells[i]
    count = 0
    for cell in range(rules.area * game.has_hazards):
        if cells[cell].hazards:
            harm = min(max(cells[cell].hazards * rules.hazard_damage / MAX_HEALTH, 0), 1)
            _set_mark(batch, marks[count], cell, NOBODY, (0.0, -0.5 - harm / 2, 0.0))
            count += 1
    for slot in range(game.foods):
        _set_mark(batch, marks[count], batch.food[i, slot], NOBODY, (-1.0, 0.0, 0.0))
        count += 1
    for number in range(batch.snakes.shape[1]):
        snake = batch.snakes[i, number]
        part = unsigned(snake.tail)
        is_done = snake.length == 0
        while not is_done:
            is_done = part == unsigned(snake.head)
            values = 1.0, _wait_shown(game, snake, cells[part]), 1.0 if is_done else 0.25
            _set_mark(batch, marks[unsigned(count)], part, number, values)
            marks[unsigned(count)].length = snake.length
            count += 1
            part = beside(batch, part, cells[part].way)
    return count


@inlined
def _set_mark(
    batch: Batch, mark: Record, cell: int, owner: int, values: tuple[float, float, float]
) -> None:
    mark.x, mark.y = batch.places[cell, 0], batch.places[cell, 1]
    mark.owner = owner
    mark.length = _NEVER_SHORTER
    mark.content, mark.wait, mark.threat = values


@inlined
def _wait_shown(game: Record, snake: Record, cell: Record) -> float:
    return min(wait_of(game, snake, cell), _LONG_WAIT) / _LONG_WAIT


View = tuple[int, int]  # the direction that is up, and the radius


@inlined
def _fill_seat(
    batch: Batch, i: int, me: int, view: View, scratch: _Scratch, marks: np.ndarray, row: np.ndarray
) -> None:
    """It may write on past the end of its own numbers, where the next seat's will be."""
    facing, radius = view
    size = (2 * radius + 1) ** 2
    snake = batch.snakes[i, me]
    painted = 0
    if snake.length and not batch.rules[0].wrap:
        edges = _edges_from(batch, snake.head, facing)
        _paint_walls(edges, radius, scratch, row)
        _paint_walls(edges, radius, scratch, row[size:])
        painted = 2 * size
    rest = row[painted : WINDOWS * size + EXTRAS]
    for at in range(len(rest)):
        rest[at] = 0
    if snake.length:
        _place_marks(batch, i, me, view, marks, row)
        _fill_extras(batch, i, me, facing, row[WINDOWS * size :])


@inlined
def _paint_walls(
    edges: tuple[int, int, int, int], radius: int, scratch: _Scratch, window: np.ndarray
) -> None:
    ahead, right, behind, left = edges
    top, bottom = np.int32(radius - ahead), np.int32(radius + behind)
    first, last = np.int32(radius - left), np.int32(radius + right)
    rows, columns, _ = scratch
    for at in range(min(len(rows), len(window))):
        row = rows[at]
        column = columns[at]
        window[at] = (row < top) | (row > bottom) | (column < first) | (column > last)


@inlined
def _place_marks(
    batch: Batch, i: int, me: int, view: View, marks: np.ndarray, row: np.ndarray
) -> None:
    rules = batch.rules[0]
    snakes = batch.snakes[i]
    facing, radius = view
    size = (2 * radius + 1) ** 2
    head = unsigned(snakes[me].head)
    head_x, head_y = batch.places[head, 0], batch.places[head, 1]
    per_x, per_y = strides_in_window(radius, facing)
    # Read once, into names: after each write, they would be read again.
    wrap = rules.wrap
    my_length = snakes[me].length
    for index in range(len(marks)):
        mark = marks[index]
        sign = (mark.owner != me) * (1 - 2 * (mark.length < my_length))
        values = mark.content, mark.wait, np.float32(sign) * mark.threat
        dx = mark.x - head_x
        dy = mark.y - head_y
        if wrap:  # on a small board it shows more than once
            for x in range((dx + radius) % rules.width - radius, radius + 1, rules.width):
                for y in range((dy + radius) % rules.height - radius, radius + 1, rules.height):
                    _put(row, size, x * per_x + y * per_y, *values)
        else:  # what is out of sight goes to the centre, which spares an `if`
            is_in_sight = max(abs(dx), abs(dy)) <= radius
            _put(row, size, is_in_sight * (dx * per_x + dy * per_y), *values)
    _put(row, size, 0, 1.0, _wait_shown(batch.games[i], snakes[me], batch.cells[i, head]), 0.0)


@inlined
def _put(
    row: np.ndarray, size: int, from_centre: int, content: float, wait: float, threat: float
) -> None:
    at = size // 2 + from_centre
    row[unsigned(at)] = content
    row[unsigned(at + size)] = wait
    row[unsigned(at + 2 * size)] = threat


@inlined
def _fill_extras(batch: Batch, i: int, me: int, facing: int, out: np.ndarray) -> None:
    rules = batch.rules[0]
    snake = batch.snakes[i, me]
    side = max(rules.width, rules.height)
    food = nearest_food(batch, i, snake.head)
    _fill_bearing(batch, snake.head, food, facing, out[0:4])
    _fill_bearing(batch, snake.head, snake.tail, facing, out[4:8])
    if not rules.wrap:
        for turn, gap in enumerate(_edges_from(batch, snake.head, facing)):
            out[8 + turn] = gap / side
    out[12] = snake.health / MAX_HEALTH
    out[13] = min(2 * snake.length / rules.area, 1)
    number = nearest_rival(batch, i, me)
    if number == NOBODY:
        return
    rival = batch.snakes[i, number]
    lead = snake.length - rival.length
    head_start = distance(batch, rival.head, food) - distance(batch, snake.head, food)
    _fill_bearing(batch, snake.head, rival.head, facing, out[14:18])
    out[18], out[19] = min(max(lead / _CLEAR_LEAD, -1), 1), np.sign(lead)
    out[20] = rival.health / MAX_HEALTH
    if batch.games[i].foods:
        out[21], out[22] = min(max(head_start / side, -1), 1), np.sign(head_start)
    out[23] = 1 - 1 / (batch.games[i].living - 1)


@inlined
def _fill_bearing(batch: Batch, origin: int, cell: int, facing: int, out: np.ndarray) -> None:
    dx, dy = offset(batch, origin, cell)
    fill_bearing(batch.rules[0], facing, dx, dy, out)


@inlined
def _edges_from(batch: Batch, cell: int, facing: int) -> tuple[int, int, int, int]:
    x = signed(batch.places[unsigned(cell), 0])
    y = signed(batch.places[unsigned(cell), 1])
    return distances_to_edges(batch.rules[0], x, y, facing)
