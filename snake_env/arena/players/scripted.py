"""The players that look one move ahead, compiled. Each fills `out` with a direction a game."""

import numpy as np

from snake_env.arena.engine.batch import (
    Batch,
    beside,
    distance,
    is_free_after,
    nearest_food,
    safe_directions,
)
from snake_env.compiler.jit import allocating, helper, inlined, signed, unsigned
from snake_env.compiler.rng import scramble

RANDOM, GREEDY, SPACE = range(3)
# What `space` cares about. Each outweighs all that follow it.
_KILLED_BY_HAZARD = -1e8
_TRAPPED = -1e7
_MAY_LOSE_ITS_HEAD = -2e5
_MAY_TIE = -1e5
_CORNERED = -2e4
_MAY_WIN = 1e4
_A_STEP_FROM_FOOD = -10
_A_POINT_OF_DAMAGE = -5


@allocating
def choose(batch: Batch, which: np.ndarray, me: int, kind: int, out: np.ndarray) -> None:
    moves_to, queue = np.empty((2, batch.cells.shape[1]), np.int32)
    for k in range(len(which)):
        i = unsigned(which[k])
        snake = batch.snakes[i, me]
        safe = safe_directions(batch, i, me)
        out[k] = snake.heading
        best = -np.inf
        for direction in range(4):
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
                score += _prospects(batch, i, me, cell, moves_to, queue)
            if score > best:
                out[k] = direction
                best = score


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


@helper
def _prospects(
    batch: Batch, i: int, me: int, cell: int, moves_to: np.ndarray, queue: np.ndarray
) -> float:
    rules = batch.rules[0]
    snakes = batch.snakes[i]
    held = batch.cells[i, cell]
    length = snakes[me].length
    wanted = rules.area if rules.is_constrictor else length
    room, to_food = _flood(batch, i, cell, wanted, moves_to, queue)
    damage = 0 if held.has_food else held.hazards * rules.hazard_damage
    score = _A_STEP_FROM_FOOD * to_food + _A_POINT_OF_DAMAGE * damage + 0.0
    if damage and damage >= snakes[me].health - 1:
        score += _KILLED_BY_HAZARD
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
        is_open = _is_free_in_time(batch, i, onward, 2)
        for other in range(len(snakes)):
            if other != me and snakes[other].length >= snakes[me].length:
                is_open &= distance(batch, onward, snakes[other].head) > 2
        if is_open:
            return True
    return False


@inlined
def _is_free_in_time(batch: Batch, i: int, cell: int, moves: int) -> bool:
    return is_free_after(batch, i, cell, 1 if batch.rules[0].is_constrictor else moves)


@inlined
def _flood(
    batch: Batch, i: int, start: int, enough: int, moves_to: np.ndarray, queue: np.ndarray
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
        for direction in range(4):
            onward = beside(batch, cell, direction)
            if not moves_to[onward] and _is_free_in_time(batch, i, onward, moves_to[cell] + 1):
                moves_to[onward] = moves_to[cell] + 1
                queue[room] = onward
                room += 1
    return room, to_food
