"""The rules of Snake, compiled. Nothing here checks a bound: `game.py` does that first.

A game has a clock that ticks with each move. The head stamps each cell with the time it
entered and the direction it left by, so the body is the cells with the `length` newest stamps.
Nothing is ever erased, which makes a move and a reset cost the same on any board.
"""

from typing import Any, NamedTuple

import numpy as np

from snake_env.geometry import TURNS
from snake_env.jit import compiled, helper, inlined
from snake_env.rules import Ending

Record = Any  # one element of a structured array

RULES = np.dtype(
    [(name, np.float64) for name in ("food", "death", "win", "step", "closer")]
    + [(name, np.int64) for name in ("starve_after", "max_steps")]
    + [(name, np.int64) for name in ("width", "height", "wall", "start_length", "start_heading")]
    + [(name, np.bool_) for name in ("wrap", "narrow", "solid_tail", "fatal_reverse", "relative")],
    align=True,
)
GAME = np.dtype(
    [("seed", np.uint64), ("random", np.uint64), ("steps", np.int64), ("hunger", np.int64)]
    + [(name, np.int32) for name in ("head", "tail", "heading", "length")]
    + [(name, np.int32) for name in ("clock", "score", "foods", "ending")],
    align=True,
)

# What a cell holds in place of a stamp. The food in slot `n` is FOOD - n.
EMPTY, OBSTACLE, FOOD, WALL = 0, -1, -2, 2**31 - 1
CLOCK_LIMIT = 2**28  # a stamp is the time * 4 + a direction, and must fit an int32


class Batch(NamedTuple):
    rules: np.ndarray  # RULES (1,). `narrow`: wrapped with a side of 2, so two ways reach one cell
    neighbours: np.ndarray  # int32 (cells + 1, 4)
    open_cells: np.ndarray  # int32: every cell that is no obstacle
    start_snake: np.ndarray  # int32, head first; empty for a random start
    start_food: np.ndarray  # int32
    games: np.ndarray  # GAME (N,)
    cells: np.ndarray  # int32 (N, cells + 1): stamps
    food: np.ndarray  # int32 (N, num_food): the first `foods` slots are in use


class Report(NamedTuple):
    terminated: np.ndarray
    truncated: np.ndarray
    score: np.ndarray
    length: np.ndarray
    ending: np.ndarray
    is_success: np.ndarray
    action_mask: np.ndarray


# Chance: SplitMix64 (Steele, Lea and Flood, 2014), so that no NumPy release changes a game.


@helper
def _scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def _draw(game: Record) -> np.uint64:
    game.random += np.uint64(0x9E3779B97F4A7C15)
    return _scramble(game.random)


@helper
def _draw_below(game: Record, limit: int) -> int:
    """For limits up to 2**22; 42 random bits keep each chance true to a part in a million."""
    return int(((_draw(game) >> np.uint64(22)) * np.uint64(limit)) >> np.uint64(42))


# Reading a position


@inlined
def moves_until_free(game: Record, stamp: int) -> int:
    """1 for the tail, `length` for the head, more for the wall, 0 or less for any other cell."""
    return (stamp >> 2) - (game.clock - game.length)


@inlined
def is_safe(batch: Batch, i: int, direction: int) -> bool:
    game = batch.games[i]
    tail_gives_way = game.length > 2 and not batch.rules[0].solid_tail  # at 2 it is the neck
    stamp = batch.cells[i, batch.neighbours[game.head, direction]]
    return moves_until_free(game, stamp) <= tail_gives_way


@helper
def offset(rules: Record, origin: int, cell: int) -> tuple[int, int]:
    """The shortest (dx, dy) from one cell to another."""
    dx = cell % rules.width - origin % rules.width
    dy = cell // rules.width - origin // rules.width
    if rules.wrap:
        dx = (dx + rules.width // 2) % rules.width - rules.width // 2
        dy = (dy + rules.height // 2) % rules.height - rules.height // 2
    return dx, dy


@helper
def nearest_food(rules: Record, food: np.ndarray, origin: int) -> tuple[int, int, int]:
    """(dx, dy, distance), obstacles and body aside; zeros when there is no food."""
    nearest = 0, 0, 0
    for slot in range(len(food)):
        dx, dy = offset(rules, origin, food[slot])
        if slot == 0 or abs(dx) + abs(dy) < nearest[2]:
            nearest = dx, dy, abs(dx) + abs(dy)
    return nearest


@inlined
def _direction(rules: Record, game: Record, action: int) -> int:
    return (game.heading + TURNS[action]) & 3 if rules.relative else action


@inlined
def _is_over(rules: Record, game: Record) -> bool:
    return game.ending != Ending.NONE.value or game.steps >= rules.max_steps


# Changing a position


@helper
def _direction_to(neighbours: np.ndarray, origin: int, cell: int) -> int:
    direction = 0
    while neighbours[origin, direction] != cell:
        direction += 1
    return direction


@helper
def _rewind_clock(game: Record, cells: np.ndarray) -> None:
    past = game.clock - game.length
    for cell in range(len(cells) - 1):
        if cells[cell] > EMPTY:
            cells[cell] = max(cells[cell] - 4 * past, EMPTY)
    game.clock -= past


@inlined
def _extend_head(game: Record, cells: np.ndarray, cell: int, direction: int) -> None:
    cells[game.head] = 4 * game.clock + direction
    game.clock += 1
    game.head = cell
    cells[cell] = 4 * game.clock


@inlined
def _put_food(game: Record, cells: np.ndarray, food: np.ndarray, cell: int) -> None:
    cells[cell] = FOOD - game.foods
    food[game.foods] = cell
    game.foods += 1


@helper
def _is_free(game: Record, stamp: int) -> bool:
    return stamp >= EMPTY and moves_until_free(game, stamp) <= 0


@helper
def _top_up_food(game: Record, cells: np.ndarray, food: np.ndarray, open_cells: np.ndarray) -> None:
    # Drawing until a cell is free is uniform, and takes ln(cells) draws a food over a whole game.
    while game.foods < min(len(food), len(open_cells) - game.length):
        cell = open_cells[_draw_below(game, len(open_cells))]
        if _is_free(game, cells[cell]):
            _put_food(game, cells, food, cell)


@inlined
def _take_food(game: Record, cells: np.ndarray, food: np.ndarray, cell: int) -> None:
    slot = FOOD - cells[cell]
    game.foods -= 1
    food[slot] = food[game.foods]
    cells[food[slot]] = FOOD - slot


@inlined
def _move(batch: Batch, i: int, action: int) -> float:
    """Play one move in a running game and return its reward."""
    rules, game, cells = batch.rules[0], batch.games[i], batch.cells[i]
    game.steps += 1
    direction = _direction(rules, game, action)
    neck = batch.neighbours[game.head, game.heading ^ 2]
    reverses = (game.length > 1) & (batch.neighbours[game.head, direction] == neck)
    direction = game.heading if reverses & (not rules.fatal_reverse) else direction
    target = batch.neighbours[game.head, direction]
    bites = moves_until_free(game, cells[target]) > (not rules.solid_tail)
    if bites | (reverses & rules.fatal_reverse):
        game.ending = Ending.WALL.value if target == rules.wall else Ending.SELF.value
        return rules.step + rules.death

    reward = rules.step
    if rules.closer:
        food = batch.food[i, : game.foods]
        gained = nearest_food(rules, food, game.head)[2] - nearest_food(rules, food, target)[2]
        reward += rules.closer * gained
    if game.clock > CLOCK_LIMIT:
        _rewind_clock(game, cells)
    game.heading = direction
    if rules.narrow:  # one spelling for each position
        direction = _direction_to(batch.neighbours, game.head, target)

    if cells[target] > FOOD:
        game.tail = batch.neighbours[game.tail, cells[game.tail] & 3] if game.length > 1 else target
        _extend_head(game, cells, target, direction)
        game.hunger += 1
        if game.hunger >= rules.starve_after:
            game.ending = Ending.STARVED.value
        return reward

    _take_food(game, cells, batch.food[i], target)
    _extend_head(game, cells, target, direction)
    game.length += 1
    game.score += 1
    game.hunger = 0
    _top_up_food(game, cells, batch.food[i], batch.open_cells)
    if game.length == len(batch.open_cells):
        game.ending = Ending.WON.value
        return reward + rules.food + rules.win
    return reward + rules.food


@helper
def _lay_random_snake(
    game: Record, cells: np.ndarray, neighbours: np.ndarray, open_cells: np.ndarray, length: int
) -> None:
    while True:
        pick = _draw_below(game, 4 * len(open_cells))
        game.tail, game.heading = open_cells[pick >> 2], pick & 3
        cell, room = game.tail, 0
        while room < length and _is_free(game, cells[cell]):
            cell, room = neighbours[cell, game.heading], room + 1
            if cell == game.tail:  # all the way round a wrapped board
                break
        if room == length:
            break
    game.head = game.tail
    for _ in range(length - 1):
        cell = neighbours[game.head, game.heading]
        _extend_head(game, cells, cell, _direction_to(neighbours, game.head, cell))
    game.length = length


@helper
def _begin(batch: Batch, i: int, snake: np.ndarray, heading: int, first_food: np.ndarray) -> None:
    """Start the game that `game.seed` stands for."""
    game, cells, food = batch.games[i], batch.cells[i], batch.food[i]
    game.random = _scramble(game.seed)
    game.steps = game.hunger = game.score = game.length = 0
    game.ending = Ending.NONE.value
    if game.clock > CLOCK_LIMIT:
        _rewind_clock(game, cells)
    while game.foods:
        game.foods -= 1
        cells[food[game.foods]] = EMPTY
    for slot in range(len(first_food)):
        _put_food(game, cells, food, first_food[slot])

    game.clock += 1
    if len(snake):
        game.head = game.tail = snake[-1]
        game.heading, game.length = heading, len(snake)
        for index in range(len(snake) - 2, -1, -1):
            cell = snake[index]
            _extend_head(game, cells, cell, _direction_to(batch.neighbours, game.head, cell))
    else:
        length = batch.rules[0].start_length
        _lay_random_snake(game, cells, batch.neighbours, batch.open_cells, length)
    cells[game.head] = 4 * game.clock
    _top_up_food(game, cells, food, batch.open_cells)


@inlined
def _mark_safe_actions(batch: Batch, i: int, mask: np.ndarray) -> None:
    for action in range(len(mask)):
        mask[action] = is_safe(batch, i, _direction(batch.rules[0], batch.games[i], action))


# What Python calls. `which` lists games; row k of every other array belongs to game which[k].


@compiled
def reset(
    batch: Batch, which: np.ndarray, snake: np.ndarray, heading: int, food: np.ndarray, seeded: bool
) -> None:
    """Start new games. Unless just `seeded`, each draws its seed from the game before it."""
    for k in range(len(which)):
        game = batch.games[which[k]]
        if not seeded:
            game.seed = _draw(game)
        _begin(batch, which[k], snake, heading, food)


@compiled
def reseed(batch: Batch, i: int, seed: np.uint64) -> None:
    batch.games[i].random = _scramble(seed)


@compiled
def step(batch: Batch, which: np.ndarray, actions: np.ndarray, rewards: np.ndarray) -> None:
    """Move in each game; one that is over starts anew instead."""
    rules = batch.rules[0]
    for k in range(len(which)):
        game = batch.games[which[k]]
        if _is_over(rules, game):
            game.seed = _draw(game)
            _begin(batch, which[k], batch.start_snake, rules.start_heading, batch.start_food)
            rewards[k] = 0.0
        else:
            rewards[k] = _move(batch, which[k], actions[k])


@compiled
def report(batch: Batch, which: np.ndarray, out: Report) -> None:
    for k in range(len(which)):
        game = batch.games[which[k]]
        starved = game.ending == Ending.STARVED.value
        out.terminated[k] = (game.ending != Ending.NONE.value) & (not starved)
        out.truncated[k] = starved | (game.steps >= batch.rules[0].max_steps)
        out.score[k], out.length[k], out.ending[k] = game.score, game.length, game.ending
        out.is_success[k] = game.ending == Ending.WON.value
        _mark_safe_actions(batch, which[k], out.action_mask[k])


@compiled
def step_alone(batch: Batch, action: int, mask: np.ndarray) -> tuple[float, int, int, int]:
    """`step` and `report` for a batch of one, in one call. Action -1 only reports."""
    game = batch.games[0]
    reward = _move(batch, 0, action) if action >= 0 and game.ending == Ending.NONE.value else 0.0
    _mark_safe_actions(batch, 0, mask)
    return reward, game.score, game.length, game.ending


@compiled
def trace(batch: Batch, i: int, out: np.ndarray) -> int:
    """Write the (x, y) of the snake, head first, then of the food. Return a bit a safe direction."""
    game, width = batch.games[i], np.uint32(batch.rules[0].width)
    cell = game.tail
    for index in range(game.length - 1, -1, -1):
        out[index, 1], out[index, 0] = divmod(np.uint32(cell), width)
        cell = batch.neighbours[cell, batch.cells[i, cell] & 3]
    for slot in range(game.foods):
        row = game.length + slot
        out[row, 1], out[row, 0] = divmod(np.uint32(batch.food[i, slot]), width)
    safe = 0
    for direction in range(4):
        safe |= is_safe(batch, i, direction) << direction
    return safe
