"""What each snake sees. Every seat sees itself as "mine", so one network can play them all."""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from snake_env.arena.engine import egocentric
from snake_env.arena.engine.batch import (
    Batch,
    beside,
    wait_of,
)
from snake_env.arena.rules.options import MAX_HEALTH, Rules
from snake_env.compiler.jit import compiled, inlined, signed, unsigned

PLANES = 6
MY_BODY, MY_HEAD, THEIR_BODIES, THEIR_HEADS, FOOD, HAZARDS = range(PLANES)
_NOT_SHORTER = 255 - MAX_HEALTH  # added to the health that a head shows


def fill_for(rules: Rules) -> Callable[[Batch, np.ndarray, np.ndarray], None]:
    return grid if rules.obs_type == "grid" else egocentric.fill


def space_of(rules: Rules) -> spaces.Box:
    if rules.obs_type == "grid":
        return spaces.Box(0, 255, (PLANES, rules.height, rules.width), np.uint8)
    return spaces.Box(-1, 1, (egocentric.size_of(rules.view_radius),), np.float32)


def space_of_whole_board(rules: Rules) -> spaces.Box:
    return spaces.Box(0, 255, (2 * rules.num_snakes + 2, rules.height, rules.width), np.uint8)


def whole_board(batch: Batch, which: np.ndarray, rules: Rules) -> np.ndarray:
    """Of one game: each snake's own planes of `grid`, and then those that all share."""
    seen = np.empty((rules.num_snakes, PLANES, rules.height, rules.width), np.uint8)
    grid(batch, which, seen[None])
    heads = seen[:, MY_HEAD]
    heads[heads > 0] -= _NOT_SHORTER  # than itself, which says nothing
    return np.concatenate([*seen[:, :THEIR_BODIES], seen[0, FOOD:]])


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
