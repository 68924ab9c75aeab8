"""The players that look one move ahead, compiled. Each fills `out` with a direction a game."""

from typing import NamedTuple

import numpy as np

from snake_env.arena.engine.batch import (
    Batch,
    beside,
    distance,
    nearest_food,
    safe_directions,
    viable_directions,
)
from snake_env.arena.players import flood
from snake_env.compiler.jit import allocating, helper, inlined, signed, unsigned
from snake_env.compiler.rng import scramble

RANDOM, GREEDY, SPACE = range(3)
# What `space` cares about. Each outweighs all that follow it.
_TRAPPED = -1e7
_MAY_LOSE_ITS_HEAD = -2e5
_MAY_TIE = -1e5
_CORNERED = -2e4
_MAY_WIN = 1e4
_A_STEP_FROM_FOOD = -10
_A_POINT_OF_DAMAGE = -5


class _Scratch(NamedTuple):
    moves_to: np.ndarray
    queue: np.ndarray
    sets: np.ndarray


@allocating
def choose(batch: Batch, which: np.ndarray, me: int, kind: int, out: np.ndarray) -> None:
    cells = batch.cells.shape[1]
    sets = np.zeros((flood.SET_ROWS, 2), np.uint64)
    scratch = _Scratch(np.empty(cells, np.int32), np.empty(cells, np.int32), sets)
    _choose(batch, which, me, kind, scratch, out)


@helper
def _choose(
    batch: Batch, which: np.ndarray, me: int, kind: int, scratch: _Scratch, out: np.ndarray
) -> None:
    if flood.fits_in_words(batch):
        flood.note_board(batch, scratch.sets)
    for k in range(len(which)):
        out[k] = _direction(batch, unsigned(which[k]), me, kind, scratch)


@inlined
def _direction(batch: Batch, i: int, me: int, kind: int, scratch: _Scratch) -> int:
    snake = batch.snakes[i, me]
    safe = safe_directions(batch, i, me) if kind == RANDOM else viable_directions(batch, i, me)
    last_wait = 0
    if kind == SPACE and flood.fits_in_words(batch):
        last_wait = flood.note_position(batch, i, me, scratch.sets)
    chosen = snake.heading
    best = -np.inf
    for direction in range(4):
        if safe == 1 << direction:
            return direction
        if not safe >> direction & 1:
            continue
        cell = signed(beside(batch, snake.head, direction))
        score = tie_breaker(batch, i, me, direction)
        # `random` alone reads the game's random stream, and has no use for what that hides.
        if kind == RANDOM:
            score = scramble(batch.games[i].random + np.uint64(score * 2**53)) / 2.0**64
        elif kind == GREEDY and batch.games[i].foods:
            score -= distance(batch, cell, nearest_food(batch, i, cell))
        elif kind == SPACE:
            score += _prospects(batch, i, me, cell, scratch, last_wait)
        if score > best:
            chosen = direction
            best = score
    return chosen


@helper
def tie_breaker(batch: Batch, i: int, me: int, direction: int) -> float:
    """From 0 to 1. It follows from the position, so games repeat and no future food leaks."""
    game = batch.games[i]
    snakes = batch.snakes[i]
    bits = scramble(np.uint64((game.steps << 8) + (me << 2) + direction + 1))
    for slot in range(game.foods):
        bits += scramble(np.uint64(batch.food[i, slot]) + np.uint64(1))
    for number in range(len(snakes)):
        if snakes[number].length:
            bits = scramble(bits + np.uint64((snakes[number].head << 8) + snakes[number].health))
    return (bits >> np.uint64(11)) / 2.0**53


@inlined
def _prospects(
    batch: Batch, i: int, me: int, cell: int, scratch: _Scratch, last_wait: int
) -> float:
    rules = batch.rules[0]
    snakes = batch.snakes[i]
    held = batch.cells[i, cell]
    length = snakes[me].length
    wanted = rules.area if rules.is_constrictor else length
    if flood.fits_in_words(batch):
        room, to_food = flood.by_words(batch, cell, wanted, scratch.sets, last_wait)
    else:
        room, to_food = flood.by_queue(batch, i, me, cell, wanted, scratch.moves_to, scratch.queue)
    damage = 0 if held.has_food else held.hazards * rules.hazard_damage
    score = _A_STEP_FROM_FOOD * to_food + _A_POINT_OF_DAMAGE * damage + 0.0
    if room < wanted:
        score += _TRAPPED * (2 - room / wanted)
    for other in range(len(snakes)):
        if other != me and snakes[other].length and distance(batch, cell, snakes[other].head) == 1:
            lead = length - snakes[other].length
            score += _MAY_WIN if lead > 0 else _MAY_TIE if lead == 0 else _MAY_LOSE_ITS_HEAD
    return score + _CORNERED * (not _has_a_way_out(batch, i, me, cell))


@inlined
def _has_a_way_out(batch: Batch, i: int, me: int, cell: int) -> bool:
    """Whether some move from there is out of reach of every head that would win or tie."""
    snakes = batch.snakes[i]
    for direction in range(4):
        onward = beside(batch, cell, direction)
        is_open = flood.is_open_in_time(batch, i, me, onward, 2)
        for other in range(len(snakes)):
            if other != me and snakes[other].length >= snakes[me].length:
                is_open &= distance(batch, onward, snakes[other].head) > 2
        if is_open:
            return True
    return False
