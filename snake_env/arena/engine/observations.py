"""What each snake sees. Every seat sees itself as "mine", so one network can play them all."""

import numpy as np
from gymnasium import spaces

from snake_env.arena.engine.batch import (
    NOBODY,
    Batch,
    beside,
    distance,
    nearest_food,
    nearest_rival,
    offset,
    wait_of,
)
from snake_env.arena.engine.kernel import mark_safe_actions
from snake_env.arena.rules.options import MAX_HEALTH, Rules
from snake_env.compiler.jit import compiled, helper, inlined, signed, unsigned
from snake_env.rules.geometry import DX, DY, UP

PLANES = 6
MY_BODY, MY_HEAD, THEIR_BODIES, THEIR_HEADS, FOOD, HAZARDS = range(PLANES)
_NOT_SHORTER = 255 - MAX_HEALTH  # added to the health that a head shows
WINDOWS = 3
EXTRAS = 24
_LONG_WAIT = 16
_CLEAR_LEAD = 8
_DX = np.array(DX)
_DY = np.array(DY)


def space_of(rules: Rules) -> spaces.Box:
    if rules.obs_type == "grid":
        return spaces.Box(0, 255, (PLANES, rules.height, rules.width), np.uint8)
    return spaces.Box(-1, 1, (egocentric_size(rules.view_radius),), np.float32)


def egocentric_size(radius: int) -> int:
    return WINDOWS * (2 * radius + 1) ** 2 + EXTRAS


@compiled
def grid(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    seats = out.shape[1]
    area = batch.rules[0].area
    rows = out.reshape((len(which), seats * PLANES * area))
    for k in range(len(which)):
        row = rows[k]
        for at in range(len(row)):
            row[at] = 0
        _fill_grids(batch, unsigned(which[k]), seats, row)


@inlined
def _fill_grids(batch: Batch, i: int, seats: int, row: np.ndarray) -> None:
    """Values are read once, into names: after each write of a byte, they would be read again."""
    area = batch.rules[0].area
    game = batch.games[i]
    snakes = batch.snakes[i]
    cells = batch.cells[i]
    for number in range(len(snakes)):
        snake = snakes[number]
        part = signed(snake.tail)
        head = signed(snake.head)
        length = snake.length
        if not length:
            continue
        rise = np.uint32(254 << 16) // np.uint32(length)
        health = snake.health
        while part != head:
            cell = cells[unsigned(part)]
            shade = 1 + (wait_of(game, snake, cell) * rise >> 16)
            for me in range(seats):
                row[_at(area, me, MY_BODY if me == number else THEIR_BODIES, part)] = shade
            part = signed(beside(batch, part, cell.way))
        for me in range(seats):
            shade = health + _NOT_SHORTER * (length >= snakes[me].length)
            row[_at(area, me, MY_HEAD if me == number else THEIR_HEADS, head)] = shade
            row[_at(area, me, MY_BODY if me == number else THEIR_BODIES, head)] = 255
    for food in batch.food[i, : game.foods]:
        for me in range(seats):
            row[_at(area, me, FOOD, food)] = 255
    for me in range(seats * game.has_hazards):
        for place in range(area):
            row[_at(area, me, HAZARDS, place)] = min(64 * signed(cells[place].hazards), 255)


@inlined
def _at(area: int, seat: int, plane: int, cell: int) -> int:
    return unsigned((seat * PLANES + plane) * area + cell)


@compiled
def egocentric(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    rules = batch.rules[0]
    for k in range(len(which)):
        for me in range(out.shape[1]):
            i = unsigned(which[k])
            _fill_egocentric(
                batch, i, me, rules.view_radius, rules.action_type_is_relative, out[k, me]
            )


@compiled
def turned_view(
    batch: Batch, which: np.ndarray, me: int, radius: int, out: np.ndarray, masks: np.ndarray
) -> None:
    """`egocentric` and the mask for relative actions, whatever the batch's own view is."""
    for k in range(len(which)):
        _fill_egocentric(batch, unsigned(which[k]), me, radius, True, out[k])
        mark_safe_actions(batch, unsigned(which[k]), me, masks[k])


@helper
def _fill_egocentric(
    batch: Batch, i: int, me: int, radius: int, is_turned: bool, row: np.ndarray
) -> None:
    snake = batch.snakes[i, me]
    for at in range(len(row)):
        row[at] = 0
    if snake.length:
        facing = snake.heading if is_turned else UP
        _fill_windows(batch, i, me, (signed(snake.head), signed(facing), radius), row)
        _fill_extras(batch, i, me, facing, row[len(row) - EXTRAS :])


View = tuple[int, int, int]  # the cell at the centre, the direction that is up, and the radius


@inlined
def _fill_windows(batch: Batch, i: int, me: int, view: View, row: np.ndarray) -> None:
    rules = batch.rules[0]
    game = batch.games[i]
    snakes = batch.snakes[i]
    cells = batch.cells[i]
    if not rules.wrap:
        _paint_walls(batch, view, row)
    if game.has_hazards:
        for cell in range(rules.area):
            if cells[cell].hazards:
                harm = min(max(cells[cell].hazards * rules.hazard_damage / MAX_HEALTH, 0), 1)
                _mark(batch, view, cell, (0.0, -0.5 - harm / 2, 0.0), row)
    for slot in range(game.foods):
        _mark(batch, view, batch.food[i, slot], (-1.0, 0.0, 0.0), row)
    for number in range(len(snakes)):
        snake = snakes[number]
        part = unsigned(snakes[number].tail)
        while snake.length:
            is_head = part == unsigned(snake.head)
            wait = min(wait_of(game, snake, cells[part]), _LONG_WAIT) / _LONG_WAIT
            threat = (1.0 if snake.length >= snakes[me].length else -1.0) * (number != me)
            _mark(batch, view, part, (1.0, wait, threat if is_head else threat / 4), row)
            if is_head:
                break
            part = beside(batch, part, cells[part].way)


@inlined
def _paint_walls(batch: Batch, view: View, row: np.ndarray) -> None:
    centre, facing, radius = view
    side = 2 * radius + 1
    for at in range(2 * side * side):  # the first two windows
        row[at] = 1
    ahead, right, behind, left = _distances_to_edges(batch, centre, facing)
    first, last = max(radius - left, 0), radius + min(right, radius)
    for line in range(max(radius - ahead, 0), radius + min(behind, radius) + 1):
        for at in range(line * side + first, line * side + last + 1):
            row[unsigned(at)] = row[unsigned(side * side + at)] = 0


@inlined
def _mark(
    batch: Batch, view: View, cell: int, values: tuple[float, float, float], row: np.ndarray
) -> None:
    """Write a cell's value in each window. On a small wrapped board it shows more than once."""
    rules = batch.rules[0]
    centre, facing, radius = view
    side = 2 * radius + 1
    first_dx, first_dy = offset(batch, centre, cell)
    across, down = side, side
    if rules.wrap:
        across, down = rules.width, rules.height
        first_dx, first_dy = (
            (first_dx + radius) % across - radius,
            (first_dy + radius) % down - radius,
        )
    dx = first_dx
    while -radius <= dx <= radius:
        dy = first_dy
        while -radius <= dy <= radius:
            ahead, right = _turned(dx, dy, facing)
            at = (radius - ahead) * side + radius + right
            for window in range(WINDOWS):
                row[unsigned(window * side * side + at)] = values[window]
            dy += down
        dx += across


@inlined
def _fill_extras(batch: Batch, i: int, me: int, facing: int, out: np.ndarray) -> None:
    rules = batch.rules[0]
    snake = batch.snakes[i, me]
    side = max(rules.width, rules.height)
    food = nearest_food(batch, i, snake.head)
    _fill_bearing(batch, snake.head, food, facing, out[0:4])
    _fill_bearing(batch, snake.head, snake.tail, facing, out[4:8])
    if not rules.wrap:
        for turn, gap in enumerate(_distances_to_edges(batch, snake.head, facing)):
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
    ahead, right = _turned(dx, dy, facing)
    side = max(batch.rules[0].width, batch.rules[0].height)
    out[0], out[1] = ahead / side, right / side
    out[2], out[3] = np.sign(ahead), np.sign(right)


@inlined
def _turned(dx: int, dy: int, facing: int) -> tuple[int, int]:
    """How far ahead, and how far to the right."""
    forward_x, forward_y = _DX[unsigned(facing)], _DY[unsigned(facing)]
    return dx * forward_x + dy * forward_y, dy * forward_x - dx * forward_y


@inlined
def _distances_to_edges(batch: Batch, cell: int, facing: int) -> tuple[int, int, int, int]:
    """Ahead, right, behind and left."""
    rules = batch.rules[0]
    x = signed(batch.places[cell, 0])
    y = signed(batch.places[cell, 1])
    clockwise = y, rules.width - 1 - x, rules.height - 1 - y, x
    ahead, right = clockwise[facing], clockwise[(facing + 1) & 3]
    return ahead, right, clockwise[facing ^ 2], clockwise[(facing + 3) & 3]
