"""The arrays that the arena's kernel plays on, and how to read a position from them.

A body cell knows its snake, the turn on which the head entered it, and the way on to the head.
So a snake grows by one number, and a stacked tail is just a cell that waits longer.
"""

import secrets
from typing import NamedTuple

import numpy as np

from snake_env.arena.rules.options import Rules
from snake_env.compiler.jit import (
    Record,
    inlined,
    record_type,
    records_of,
    signed,
    unsigned,
)
from snake_env.rules import geometry

NOBODY = -1  # these two are owners of a cell that are no snake
WALL = 127
TURN_MASK = 2**31 - 1  # a cell keeps only these bits of a turn
CELL = record_type(
    [
        ("entered", np.int32),
        ("owner", np.int8),
        ("way", np.int8),
        ("has_food", np.bool_),
        ("hazards", np.uint8),
    ]
)
SNAKE = record_type(  # `length` is 0 once it is out
    [(name, np.int32) for name in ("head", "tail", "heading", "length", "health", "cause", "by")]
    + [("has_eaten", np.bool_)]
    + [("slime", np.uint8), ("slimed_cell", np.int16)]  # what it leaves in snail_mode's next turn
)
GAME = record_type(
    [(name, np.uint64) for name in ("seed", "random")]
    + [(name, np.int64) for name in ("turn", "steps")]
    + [(name, np.int16) for name in ("living", "foods")]
    + [(name, np.int16) for name in ("left", "top", "right", "bottom")]  # royale's safe cells
    + [("has_hazards", np.bool_)]
)
GROUND = record_type([("hazards", np.uint8), ("grows_food", np.bool_)])  # a cell of the map


class Batch(NamedTuple):
    rules: np.ndarray  # one record
    neighbours: np.ndarray  # int32 (area + 1, 4). The last cell is all that is off the board
    places: np.ndarray  # int32 (area + 1, 2): x and y
    ground: np.ndarray  # GROUND (area,)
    landmarks: np.ndarray  # int32: the map's `num_starts` starts, and then its food cells
    games: np.ndarray  # GAME (N,)
    snakes: np.ndarray  # SNAKE (N, snakes)
    cells: np.ndarray  # CELL (N, area + 1)
    food: np.ndarray  # int16 (N, area): the first `foods` slots are in use


class Report(NamedTuple):
    """How the snakes stand: a row for each game, and but for a duel a column for each snake."""

    terminated: np.ndarray
    truncated: np.ndarray
    cause: np.ndarray
    by: np.ndarray
    length: np.ndarray
    is_success: np.ndarray
    action_mask: np.ndarray

    @property
    def ended(self) -> np.ndarray:
        """For each game, whether it is over for every snake in the report."""
        done = self.terminated | self.truncated
        return done if done.ndim == 1 else done.all(axis=1)


def blank_report(shape: tuple[int, ...], actions: int) -> Report:
    return Report(
        terminated=np.empty(shape, np.bool_),
        truncated=np.empty(shape, np.bool_),
        cause=np.empty(shape, np.int64),
        by=np.empty(shape, np.int64),
        length=np.empty(shape, np.int64),
        is_success=np.empty(shape, np.bool_),
        action_mask=np.empty((*shape, actions), np.int8),
    )


def allocate(rules: Rules, count: int, max_steps: int, is_duel: bool) -> Batch:
    """In a duel, the game is over once snake 0 is out."""
    fields = rules.for_kernel() | {"area": rules.area, "wrap": rules.wrap}
    fields |= {"max_steps": max_steps, "is_duel": is_duel}
    fields["is_constrictor"] = rules.ruleset.endswith("constrictor")
    layout = rules.layout
    fields |= {f"map_is_{name}": rules.map == name for name in ("arcade_maze", "snail_mode")}
    fields |= {"has_map": rules.map is not None, "num_starts": len(layout.starts)}
    fields |= {"starts_in_pairs": layout.starts_in_pairs, "shuffled_starts": layout.shuffled_starts}
    ground = np.zeros(rules.area, GROUND)
    ground["hazards"] = layout.hazards.ravel()
    ground["grows_food"][layout.food_cells] = True
    y, x = np.divmod(np.arange(rules.area + 1, dtype=np.int32), rules.width)
    shared = Batch(
        records_of([fields]),
        geometry.neighbour_table(rules.obstacles, rules.wrap),
        np.stack([x, y], axis=1),
        ground,
        np.array([*layout.starts, *layout.food_cells], np.int32),
        **_blank_games(rules.num_snakes, rules.area, count),
    )
    shared.games["random"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
    return shared


def blank_like(batch: Batch, count: int) -> Batch:
    """Room for other games under the same rules."""
    return batch._replace(**_blank_games(batch.snakes.shape[1], batch.food.shape[1], count))


def bytes_per_game(rules: Rules) -> int:
    return GAME.itemsize + SNAKE.itemsize * rules.num_snakes + (CELL.itemsize + 2) * rules.area


def _blank_games(snakes: int, area: int, count: int) -> dict[str, np.ndarray]:
    cells = np.zeros((count, area + 1), CELL)
    cells["owner"] = NOBODY
    cells["owner"][:, area] = WALL
    arrays = {"games": np.zeros(count, GAME), "snakes": np.zeros((count, snakes), SNAKE)}
    return arrays | {"cells": cells, "food": np.zeros((count, area), np.int16)}


@inlined
def copy_game(source: Batch, i: int, target: Batch, j: int) -> None:
    target.games[j] = source.games[i]
    for number in range(source.snakes.shape[1]):
        target.snakes[j, number] = source.snakes[i, number]
    from_cells = source.cells[i]
    to_cells = target.cells[j]
    for cell in range(len(from_cells)):
        to_cells[cell] = from_cells[cell]
    for slot in range(source.games[i].foods):
        target.food[j, slot] = source.food[i, slot]


@inlined
def beside(batch: Batch, cell: int, direction: int) -> int:
    return unsigned(batch.neighbours[unsigned(cell), unsigned(direction)])


@inlined
def wait_of(game: Record, snake: Record, cell: Record) -> int:
    """The turns until a snake's cell is free, if it does not eat: `length` for its head."""
    return snake.length - ((game.turn - cell.entered) & TURN_MASK)


@inlined
def is_free_after(batch: Batch, i: int, cell: int, turns: int) -> bool:
    held = batch.cells[i, unsigned(cell)]
    is_body = (held.owner != NOBODY) & (held.owner != WALL)  # no `if`, which is hard to predict
    wait = wait_of(batch.games[i], batch.snakes[i, unsigned(held.owner * is_body)], held)
    return (held.owner == NOBODY) | (is_body & (wait <= turns))


@inlined
def safe_directions(batch: Batch, i: int, me: int) -> int:
    """A bit for each direction with no wall or body. Another head may get there too."""
    snake = batch.snakes[i, unsigned(me)]
    safe = 0
    for direction in range(4):
        safe |= is_free_after(batch, i, beside(batch, snake.head, direction), 1) << direction
    return safe * (snake.length > 0)


@inlined
def is_deadly(batch: Batch, i: int, me: int, cell: int) -> bool:
    """Whether the hazards there would take all of a snake's health in one turn."""
    held = batch.cells[i, unsigned(cell)]
    damage = held.hazards * batch.rules[0].hazard_damage
    return (damage > 0) & (damage >= batch.snakes[i, unsigned(me)].health - 1) & (not held.has_food)


@inlined
def viable_directions(batch: Batch, i: int, me: int) -> int:
    """The `safe_directions` with no deadly hazard; or all of them, if each has one."""
    safe = safe_directions(batch, i, me)
    if not batch.games[i].has_hazards:
        return safe
    head = batch.snakes[i, unsigned(me)].head
    viable = safe
    for direction in range(4):
        viable &= ~(is_deadly(batch, i, me, beside(batch, head, direction)) << direction)
    return viable or safe


@inlined
def offset(batch: Batch, origin: int, cell: int) -> tuple[int, int]:
    """The shortest (dx, dy) from one cell to another."""
    rules = batch.rules[0]
    places = batch.places
    dx = places[unsigned(cell), 0] - places[unsigned(origin), 0]
    dy = places[unsigned(cell), 1] - places[unsigned(origin), 1]
    if rules.wrap:
        dx = (dx + rules.width // 2) % rules.width - rules.width // 2
        dy = (dy + rules.height // 2) % rules.height - rules.height // 2
    return dx, dy


@inlined
def distance(batch: Batch, origin: int, cell: int) -> int:
    """The length of `offset`, without its slow divisions."""
    rules = batch.rules[0]
    places = batch.places
    dx = abs(places[unsigned(cell), 0] - places[unsigned(origin), 0])
    dy = abs(places[unsigned(cell), 1] - places[unsigned(origin), 1])
    return min(dx, rules.width - dx) + min(dy, rules.height - dy) if rules.wrap else dx + dy


@inlined
def nearest_rival(batch: Batch, i: int, me: int) -> int:
    """By their heads, and the longer of two that are as near. NOBODY if it is alone."""
    snakes = batch.snakes[i]
    nearest = NOBODY
    least = 2**40
    for other in range(len(snakes)):
        if other != me and snakes[other].length:
            gap = distance(batch, snakes[me].head, snakes[other].head)
            rank = (gap << 20) - snakes[other].length
            if rank < least:
                nearest = other
                least = rank
    return nearest


@inlined
def nearest_food(batch: Batch, i: int, origin: int) -> int:
    """Bodies aside, and the lowest cell of two that are as near. `origin` if there is none."""
    nearest = signed(origin)
    least = 2**40
    for slot in range(batch.games[i].foods):
        cell = signed(batch.food[i, slot])
        rank = (distance(batch, origin, cell) << 20) + cell
        if rank < least:
            nearest = cell
            least = rank
    return nearest
