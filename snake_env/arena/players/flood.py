"""How far a head can get while bodies clear, and how soon it reaches a food.

A hazard that would kill the snake now is a wall to it.
Both ways to count give the same answer. On the usual board, a set of cells fits in two words, and
each move of the flood is a few shifts.
"""

import numpy as np

from snake_env.arena.engine.batch import Batch, beside, is_deadly, is_free_after, wait_of
from snake_env.compiler.jit import count_bits, helper, inlined, signed, unsigned

Cells = tuple[np.uint64, np.uint64]  # a bit for each cell: the first 64, and the rest
# The rows of `sets`. From _FREED on, a row for each wait has the cells of body with that wait.
_BOARD, _LEFT_EDGE, _RIGHT_EDGE, _FOOD, _CLOSED, _FREED = range(6)
SET_ROWS = _FREED + 130
_ONE = np.uint64(1)


@inlined
def fits_in_words(batch: Batch) -> bool:
    rules = batch.rules[0]
    return rules.area <= 128 and rules.width < 64 and not rules.wrap


@inlined
def is_open_in_time(batch: Batch, i: int, me: int, cell: int, moves: int) -> bool:
    is_free = is_free_after(batch, i, cell, 1 if batch.rules[0].is_constrictor else moves)
    return is_free & (not is_deadly(batch, i, me, cell))


@helper
def note_board(batch: Batch, sets: np.ndarray) -> None:
    """`sets` is zeros, with SET_ROWS rows of two words."""
    rules = batch.rules[0]
    for cell in range(rules.area):
        _add(sets, _BOARD, cell)
    for first in range(0, rules.area, rules.width):
        _add(sets, _LEFT_EDGE, first)
        _add(sets, _RIGHT_EDGE, first + rules.width - 1)


@inlined
def note_position(batch: Batch, i: int, me: int, sets: np.ndarray) -> int:
    """Return the wait from which on no more cells come free."""
    game = batch.games[i]
    snakes = batch.snakes[i]
    last_wait = 2
    if not batch.rules[0].is_constrictor:
        for number in range(len(snakes)):
            last_wait = min(max(last_wait, snakes[number].length + 1), SET_ROWS - _FREED - 1)
    for row in range(_FOOD, _FREED + last_wait):
        sets[row, 0] = sets[row, 1] = 0
    for slot in range(game.foods):
        _add(sets, _FOOD, signed(batch.food[i, slot]))
    for place in range(batch.rules[0].area * game.has_hazards):
        if is_deadly(batch, i, me, place):
            _add(sets, _CLOSED, place)
    for number in range(len(snakes)):
        snake = snakes[number]
        part = signed(snake.tail)
        is_done = snake.length == 0
        while not is_done:
            cell = batch.cells[i, unsigned(part)]
            wait = wait_of(game, snake, cell)
            if wait > 1 and not (cell.hazards and is_deadly(batch, i, me, part)):
                _add(sets, _CLOSED, part)
                _add(sets, _FREED + min(wait, last_wait), part)
            is_done = part == snake.head
            part = signed(beside(batch, part, cell.way))
    return last_wait


@inlined
def by_words(
    batch: Batch, start: int, enough: int, sets: np.ndarray, last_wait: int
) -> tuple[int, int]:
    """As `by_queue`, once the board and the position are noted."""
    rules = batch.rules[0]
    food_low, food_high = sets[_FOOD, 0], sets[_FOOD, 1]
    low = (_ONE << unsigned(start & 63)) * unsigned(
        start < 64
    )  # the cells that it has just reached
    high = (_ONE << unsigned(start & 63)) * unsigned(start >= 64)
    open_low = sets[_BOARD, 0] & ~sets[_CLOSED, 0]
    open_high = sets[_BOARD, 1] & ~sets[_CLOSED, 1]
    to_food = rules.width + rules.height
    moves = 1
    room = 0
    while low | high:
        room += count_bits(low) + count_bits(high)
        if (low & food_low) | (high & food_high):
            to_food = min(to_food, moves)
        if room >= enough and (moves >= to_food or not (food_low | food_high)):
            break
        moves += 1
        open_low &= ~low
        open_high &= ~high
        if moves < last_wait:
            open_low |= sets[_FREED + moves, 0]
            open_high |= sets[_FREED + moves, 1]
        low, high = _round(sets, unsigned(rules.width), low, high)
        low &= open_low
        high &= open_high
    return room, to_food


@inlined
def _round(sets: np.ndarray, width: int, low: np.uint64, high: np.uint64) -> Cells:
    """The cells beside these."""
    right = _later(low & ~sets[_RIGHT_EDGE, 0], high & ~sets[_RIGHT_EDGE, 1], _ONE)
    left = _earlier(low & ~sets[_LEFT_EDGE, 0], high & ~sets[_LEFT_EDGE, 1], _ONE)
    down = _later(low, high, width)
    up = _earlier(low, high, width)
    return right[0] | left[0] | down[0] | up[0], right[1] | left[1] | down[1] | up[1]


@inlined
def _later(low: np.uint64, high: np.uint64, cells: int | np.uint64) -> Cells:
    return low << cells, (high << cells) | (low >> (np.uint64(64) - cells))


@inlined
def _earlier(low: np.uint64, high: np.uint64, cells: int | np.uint64) -> Cells:
    return (low >> cells) | (high << (np.uint64(64) - cells)), high >> cells


@inlined
def _add(sets: np.ndarray, row: int, cell: int) -> None:
    sets[unsigned(row), unsigned(cell >> 6)] |= _ONE << unsigned(cell & 63)


@helper
def by_queue(
    batch: Batch, i: int, me: int, start: int, enough: int, moves_to: np.ndarray, queue: np.ndarray
) -> tuple[int, int]:
    """The cells that a head can reach from `start` as bodies clear, and the moves to a food.

    It stops counting once it has `enough` cells, and no nearer food can follow.
    """
    for cell in range(len(moves_to)):
        moves_to[cell] = 0
    moves_to[start] = 1
    queue[0] = start
    done = 0
    room = 1
    to_food = batch.rules[0].width + batch.rules[0].height
    while done < room:
        cell = queue[done]
        done += 1
        if batch.cells[i, cell].has_food:
            to_food = min(to_food, moves_to[cell])
        if room >= enough and (moves_to[cell] >= to_food or not batch.games[i].foods):
            break
        moves = moves_to[cell] + 1
        for direction in range(4):
            onward = beside(batch, cell, direction)
            if not moves_to[onward] and is_open_in_time(batch, i, me, onward, moves):
                moves_to[onward] = moves
                queue[room] = onward
                room += 1
    return room, to_food
