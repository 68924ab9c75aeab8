"""The rules of Snake, compiled. Nothing here checks a bound: `game.py` does that first.

A game has a clock that ticks with each move. The head stamps each cell with the time it
entered and the direction it left by, so the body is the cells with the `length` newest stamps.
Nothing is ever erased, which makes a move and a reset cost the same on any board.
"""

from typing import Any, NamedTuple

import numpy as np

from snake_env.geometry import TURNS
from snake_env.jit import compiled, helper, inlined
from snake_env.positions import Position
from snake_env.rules import Ending

Record = Any  # one element of a structured array
unsigned: Any = np.uint64  # an index of this type spares numba its check for a negative one

RULES = np.dtype(
    [(name, np.float64) for name in ("food", "death", "win", "step", "closer")]
    + [(name, np.int64) for name in ("starve_after", "max_steps")]
    + [(name, np.int64) for name in ("width", "height", "wall", "start_length")]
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
_TURNS = np.array(TURNS)
CLOCK_LIMIT = 2**28  # a stamp is the time * 4 + a direction, and must fit an int32


class Batch(NamedTuple):
    rules: np.ndarray  # RULES (1,). `narrow`: wrapped with a side of 2, so two ways reach one cell
    neighbours: np.ndarray  # int32 (cells + 1, 4)
    open_cells: np.ndarray  # int32: every cell that is no obstacle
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
def safe_directions(batch: Batch, i: int) -> int:
    """A bit for each direction that does not kill at once."""
    game, cells = batch.games[i], batch.cells[i]
    tail_gives_way = (game.length > 2) & (not batch.rules[0].solid_tail)  # at 2 it is the neck
    beside, safe = batch.neighbours[unsigned(game.head)], 0
    for direction in range(4):
        wait = moves_until_free(game, cells[unsigned(beside[direction])])
        safe |= (wait <= tail_gives_way) << direction
    return safe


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
    return (game.heading + _TURNS[action]) & 3 if rules.relative else action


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
    clock = game.clock
    cells[unsigned(game.head)], cells[unsigned(cell)] = 4 * clock + direction, 4 * clock + 4
    game.head, game.clock = cell, clock + 1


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
    beside = batch.neighbours[unsigned(game.head)]
    reverses = (game.length > 1) & (beside[direction & 3] == beside[(game.heading ^ 2) & 3])
    # Arithmetic in place of an `if`, which the processor would often guess wrongly.
    direction += (reverses & (not rules.fatal_reverse)) * (game.heading - direction)
    target = beside[direction & 3]
    stamp = cells[unsigned(target)]
    bites = moves_until_free(game, stamp) > (not rules.solid_tail)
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

    if stamp > FOOD:
        tail = unsigned(game.tail)
        game.tail = batch.neighbours[tail, cells[tail] & 3] if game.length > 1 else target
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


@inlined
def _begin(batch: Batch, i: int, position: Position) -> None:
    """Start the game that `game.seed` stands for."""
    game, cells, food = batch.games[i], batch.cells[i], batch.food[i]
    snake, heading, first_food = position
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
    rules, game, safe = batch.rules[0], batch.games[i], safe_directions(batch, i)
    if rules.relative:
        for action in range(3):
            mask[action] = safe >> _direction(rules, game, action) & 1
    else:
        for action in range(4):
            mask[action] = safe >> action & 1


@inlined
def _report(batch: Batch, i: int, out: Report, k: int) -> None:
    game = batch.games[i]
    ending, out_of_steps = game.ending, game.steps >= batch.rules[0].max_steps
    out.score[k], out.length[k], out.ending[k] = game.score, game.length, ending
    out.terminated[k] = (ending != Ending.NONE.value) & (ending != Ending.STARVED.value)
    out.truncated[k] = (ending == Ending.STARVED.value) | out_of_steps
    out.is_success[k] = ending == Ending.WON.value
    _mark_safe_actions(batch, i, out.action_mask[k])


# What Python calls. `which` lists games; row k of every other array belongs to game which[k].


@compiled
def reset(batch: Batch, which: np.ndarray, position: Position, seeded: bool) -> None:
    """Start new games. Unless just `seeded`, each draws its seed from the game before it."""
    for k in range(len(which)):
        i = unsigned(which[k])
        if not seeded:
            batch.games[i].seed = _draw(batch.games[i])
        _begin(batch, i, position)


@compiled
def reseed(batch: Batch, i: int, seed: np.uint64) -> None:
    batch.games[i].random = _scramble(seed)


@compiled
def step(
    batch: Batch,
    which: np.ndarray,
    actions: np.ndarray,
    start: Position,
    rewards: np.ndarray,
    out: Report,
) -> None:
    """Move in each game, and report. One that is over starts anew instead."""
    for k in range(len(which)):
        i = unsigned(which[k])
        game = batch.games[i]
        if _is_over(batch.rules[0], game):
            game.seed, rewards[k] = _draw(game), 0.0
            _begin(batch, i, start)
        else:
            rewards[k] = _move(batch, i, actions[k])
        _report(batch, i, out, k)


@compiled
def report(batch: Batch, which: np.ndarray, out: Report) -> None:
    for k in range(len(which)):
        _report(batch, unsigned(which[k]), out, k)


@compiled
def step_alone(batch: Batch, action: int, mask: np.ndarray) -> tuple[float, int, int, int]:
    """`step` for a batch of one, in one call. Action -1 only reports."""
    game, i = batch.games[0], unsigned(0)
    reward = _move(batch, i, action) if action >= 0 and game.ending == Ending.NONE.value else 0.0
    _mark_safe_actions(batch, i, mask)
    return reward, game.score, game.length, game.ending


@compiled
def trace(batch: Batch, i: int, out: np.ndarray) -> int:
    """Write the (x, y) of the snake, head first, then of the food. Return `safe_directions`."""
    game, width = batch.games[i], np.uint32(batch.rules[0].width)
    cell = game.tail
    for index in range(game.length - 1, -1, -1):
        out[index, 1], out[index, 0] = divmod(np.uint32(cell), width)
        cell = batch.neighbours[cell, batch.cells[i, cell] & 3]
    for slot in range(game.foods):
        row = game.length + slot
        out[row, 1], out[row, 0] = divmod(np.uint32(batch.food[i, slot]), width)
    return safe_directions(batch, unsigned(i))
