"""Looking back on a game, compiled: where the snake went, and whether it had a way out."""

import numpy as np

from snake_env.compiler.jit import allocating, compiled, helper, inlined, record_type, unsigned
from snake_env.engine import kernel, stamps
from snake_env.engine.batch import Batch, neighbour, rules_of
from snake_env.engine.stamps import WALL
from snake_env.rules import Ending

DOOMED = -1  # these two stand in place of a direction
GAVE_UP = -2
NOTE = record_type([(name, np.int32) for name in ("head", "heading", "length", "new_food")])


@compiled
def note_moves(batch: Batch, directions: np.ndarray, notes: np.ndarray) -> None:
    """Play game 0 on, with a note before the first move and after each. No new food is -1."""
    game = batch.games[0]
    for at in range(len(notes)):
        length = game.length
        foods = game.foods
        if at and not kernel.is_over(rules_of(batch, 0), game):
            kernel.move(batch, 0, int(directions[at - 1]) & 3)
        notes[at].head = game.head
        notes[at].heading = game.heading
        notes[at].length = game.length
        has_new_food = game.length > length and game.foods == foods
        notes[at].new_food = batch.food[0, foods - 1] if has_new_food else -1


@allocating
def way_out(stack: Batch, tried: int, moves: int, budget: int) -> tuple[int, int]:
    """Search game 0 depth first for a way to last so many `moves`, or win, but by `tried`.

    Game n of `stack` is the position n moves on. Return a first direction, or DOOMED or GAVE_UP;
    and what is left of the `budget`, which counts cells that are looked at.
    """
    area = stack.cells.shape[1]
    untried = np.zeros(len(stack.games), np.int64)
    is_seen = np.zeros(area, np.bool_)
    queue = np.empty(area, np.int32)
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
    rules = rules_of(stack, i)
    game = stack.games[i]
    best = 0
    fewest = 5
    for direction in range(4):
        if choices >> direction & 1:
            cell = neighbour(stack, rules, game.head, direction)
            exits = 0
            for onward in range(4):
                stamp = stack.cells[i, neighbour(stack, rules, cell, onward)]
                exits += bool(stamps.moves_until_free(stamp, stamps.cleared_until(game)) <= 1)
            if exits < fewest:
                best = direction
                fewest = exits
    return best


@helper
def _copy_on(stack: Batch, i: int) -> None:
    stack.games[i + 1] = stack.games[i]
    cells = stack.cells[i]
    next_cells = stack.cells[i + 1]
    for cell in range(len(cells)):
        next_cells[cell] = cells[cell]
    for slot in range(stack.games[i].foods):
        stack.food[i + 1, slot] = stack.food[i, slot]


@helper
def _is_sealed_in(stack: Batch, i: int, moves: int, is_seen: np.ndarray, queue: np.ndarray) -> bool:
    """Whether it must use up the free cells round its head before any body cell there clears."""
    rules = rules_of(stack, i)
    game = stack.games[i]
    cells = stack.cells[i]
    queue[0] = game.head
    done = 0
    queued = 1
    soonest = game.length
    while done < queued and queued < min(soonest, moves + 1):
        for direction in range(4):
            cell = unsigned(neighbour(stack, rules, queue[done], direction))
            wait = stamps.moves_until_free(cells[cell], stamps.cleared_until(game))
            if wait > 0 and cells[cell] != WALL:
                soonest = min(soonest, wait)
            elif wait <= 0 and not is_seen[cell]:
                is_seen[cell] = True
                queue[queued] = cell
                queued += 1
        done += 1
    for at in range(queued):
        is_seen[queue[at]] = False
    could_fill_the_board = game.length + queued - 1 == rules.open_cells
    return queued < min(soonest, moves + 1) and not could_fill_the_board
