"""Looking back on a game, compiled: where the snake went, and whether it had a way out."""

import numpy as np

from snake_env.engine import kernel, stamps
from snake_env.engine.batch import Batch, neighbour, rules_of
from snake_env.engine.jit import allocating, compiled, helper, inlined, unsigned
from snake_env.engine.stamps import WALL
from snake_env.rules import Ending

DOOMED, GAVE_UP = -1, -2  # in place of a direction
HEAD, HEADING, LENGTH, NEW_FOOD = range(4)


@compiled
def note_moves(batch: Batch, directions: np.ndarray, notes: np.ndarray) -> None:
    """Play game 0 on, and write a row after each move. NEW_FOOD is -1 if none appeared."""
    game = batch.games[0]
    for at in range(len(directions)):
        length, foods = game.length, game.foods
        if not kernel.is_over(rules_of(batch, 0), game):
            kernel.move(batch, 0, int(directions[at]) & 3)
        notes[at, HEAD], notes[at, HEADING], notes[at, LENGTH] = (
            game.head,
            game.heading,
            game.length,
        )
        has_new_food = game.length > length and game.foods == foods
        notes[at, NEW_FOOD] = batch.food[0, foods - 1] if has_new_food else -1


@allocating
def way_out(stack: Batch, tried: int, moves: int, budget: int) -> tuple[int, int]:
    """Search game 0 depth first for a way to last so many `moves`, or win, but by `tried`.

    Game n of `stack` is the position n moves on. Return a first direction, or DOOMED or GAVE_UP;
    and what is left of the `budget`, which counts cells that are looked at.
    """
    area = stack.cells.shape[1]
    untried = np.zeros(len(stack.games), np.int64)
    is_seen, queue = np.zeros(area, np.bool_), np.empty(area, np.int32)
    untried[0] = _choices(stack, 0) & ~(1 << tried)
    depth = first = 0
    while depth >= 0:
        if not untried[depth]:
            depth -= 1
            continue
        budget -= area
        if budget < 0 or depth + 1 == len(stack.games):
            return GAVE_UP, budget
        direction = _tightest(stack, depth, untried[depth])
        untried[depth] ^= 1 << direction
        first = direction if depth == 0 else first
        _copy_on(stack, depth)
        kernel.move(stack, depth + 1, direction)
        if depth + 1 >= moves or stack.games[depth + 1].ending == Ending.WON.value:
            return first, budget
        if not _is_sealed_in(stack, depth + 1, moves - depth - 1, is_seen, queue):
            depth += 1
            untried[depth] = _choices(stack, depth)
    return DOOMED, budget


@inlined
def _choices(stack: Batch, i: int) -> int:
    back = rules_of(stack, i).action_type_is_relative << (stack.games[i].heading ^ 2)
    return kernel.safe_directions(stack, i) & ~back


@helper
def _tightest(stack: Batch, i: int, choices: int) -> int:
    """Keeping to walls and the body wastes the least room (Warnsdorff's rule)."""
    rules, game, best, fewest = rules_of(stack, i), stack.games[i], 0, 5
    for direction in range(4):
        if choices >> direction & 1:
            cell, exits = neighbour(stack, rules, game.head, direction), 0
            for onward in range(4):
                stamp = stack.cells[i, neighbour(stack, rules, cell, onward)]
                exits += bool(stamps.moves_until_free(stamp, stamps.cleared_until(game)) <= 1)
            if exits < fewest:
                best, fewest = direction, exits
    return best


@helper
def _copy_on(stack: Batch, i: int) -> None:
    stack.games[i + 1] = stack.games[i]
    cells, next_cells = stack.cells[i], stack.cells[i + 1]
    for cell in range(len(cells)):
        next_cells[cell] = cells[cell]
    for slot in range(stack.games[i].foods):
        stack.food[i + 1, slot] = stack.food[i, slot]


@helper
def _is_sealed_in(stack: Batch, i: int, moves: int, is_seen: np.ndarray, queue: np.ndarray) -> bool:
    """Whether it must use up the free cells round its head before any body cell there clears."""
    rules, game, cells = rules_of(stack, i), stack.games[i], stack.cells[i]
    queue[0], done, queued, soonest = game.head, 0, 1, game.length
    while done < queued and queued < min(soonest, moves + 1):
        for direction in range(4):
            cell = unsigned(neighbour(stack, rules, queue[done], direction))
            wait = stamps.moves_until_free(cells[cell], stamps.cleared_until(game))
            if wait > 0 and cells[cell] != WALL:
                soonest = min(soonest, wait)
            elif wait <= 0 and not is_seen[cell]:
                is_seen[cell], queue[queued] = True, cell
                queued += 1
        done += 1
    for at in range(queued):
        is_seen[queue[at]] = False
    could_fill_the_board = game.length + queued - 1 == rules.open_cells
    return queued < min(soonest, moves + 1) and not could_fill_the_board
