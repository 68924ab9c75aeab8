"""Many positions from outside, checked and laid out at once, for `make_states`."""

import numpy as np

from snake_env.base import checks
from snake_env.compiler import rng
from snake_env.compiler.jit import Record, compiled, helper, unsigned
from snake_env.engine import kernel, levels
from snake_env.engine.batch import Batch, neighbour, rules_of
from snake_env.engine.engine import Engine
from snake_env.engine.stamps import WALL
from snake_env.rules import Rules, positions
from snake_env.rules.geometry import RIGHT
from snake_env.rules.positions import DRAWN, Position

_BAD = -1


def games_at(
    like: Engine, snakes: object, food: object, numbers: object, seeds: rng.Seeds
) -> Engine:
    """New games under the rules of `like`. On levels, `numbers` has each one's."""
    rules = like.rules
    snake_cells = _checked_table("snakes", snakes)
    count = len(snake_cells)
    food_cells = _checked_table("food", np.empty((count, 0, 2)) if food is None else food)
    if len(food_cells) != count:
        raise ValueError(f"there are {count} snakes, but {len(food_cells)} rows of food")
    on_levels = _checked_levels(rules, numbers, count)
    bits, is_given = rng.seeds_for_each(seeds, count)
    if not is_given.all():
        raise ValueError(f"every state needs a seed, unlike in {checks.show(seeds)}")

    games = like.take(np.zeros(count, np.int64))
    games.batch.games["seed"] = bits
    for number in np.unique(on_levels).tolist():  # so that their obstacles stand in their cells
        start = games.requested_position({"level": number} if rules.levels else None)
        games.reset(np.flatnonzero(on_levels == number), start, True)
    scratch = np.full((2, rules.terrain.area + 1), _BAD, np.int32)
    row = _place_all(games.batch, snake_cells, food_cells, on_levels, *scratch)
    if row < count:
        own = levels.own_rules(rules, int(on_levels[row]) if rules.levels else None)
        given = {"snake": _unpadded(snake_cells[row]), "food": _unpadded(food_cells[row])}
        try:
            positions.requested_position(own, given)
        except ValueError as error:  # the check for one position has the words
            raise ValueError(f"position {row}: {error}") from None
        raise AssertionError(f"the two checks disagree on {given}")
    return games


def _checked_table(name: str, value: object) -> np.ndarray:
    table = checks.as_array(value)
    if table.ndim != 3 or table.shape[2] != 2 or (table.size and table.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must be whole numbers of shape (games, cells, 2), padded with -1, "
            f"not {checks.show(value)}"
        )
    if table.dtype.kind == "u":
        table = np.minimum(table.astype(np.uint64), 2**62)  # or the largest would turn into -1
    return np.array(table, np.int64, order="C")


def _checked_levels(rules: Rules, numbers: object, count: int) -> np.ndarray:
    given = checks.as_array(DRAWN if numbers is None else numbers)
    if given.shape not in ((), (count,)) or (given.size and given.dtype.kind not in "iu"):
        raise ValueError(f"level must be one whole number, or {count}, not {checks.show(numbers)}")
    if rules.levels and numbers is None:
        raise ValueError("this env has several levels, so positions need their `level` too")
    for number in np.unique(given).tolist():
        if rules.levels:
            levels.checked_level(rules, number)
        elif number != DRAWN:
            raise ValueError("this env was made without `levels`, so positions have no `level`")
    return np.full(count, given, np.int64)


def _unpadded(cells: np.ndarray) -> np.ndarray:
    is_cell = (cells != -1).any(axis=1)
    return cells[: np.flatnonzero(is_cell).max(initial=-1) + 1]


@compiled
def _place_all(
    batch: Batch,
    snakes: np.ndarray,
    food: np.ndarray,
    on_levels: np.ndarray,
    last_seen_in: np.ndarray,
    numbers: np.ndarray,
) -> int:
    """Begin each game at its position, up to the first that is bad. Return how many began."""
    for row in range(len(snakes)):
        i = unsigned(row)
        rules = rules_of(batch, i)
        length = _number_cells(rules, batch.cells[i], snakes[i], row, last_seen_in, numbers)
        if not 0 < length < rules.open_cells:
            return row
        rest = numbers[length:]
        foods = _number_cells(rules, batch.cells[i], food[i], row, last_seen_in, rest)
        if not 0 <= foods <= rules.num_food:
            return row
        for part in range(1, length):
            is_joined = False
            for direction in range(4):
                is_joined |= neighbour(batch, rules, numbers[part], direction) == numbers[part - 1]
            if not is_joined:
                return row
        heading = _heading(snakes[i, 0], snakes[i, 1]) if length > 1 else RIGHT
        kernel.begin(batch, i, Position(numbers[:length], heading, rest[:foods], on_levels[i]))
    return len(snakes)


@helper
def _number_cells(
    rules: Record,
    cells: np.ndarray,
    places: np.ndarray,
    row: int,
    last_seen_in: np.ndarray,
    out: np.ndarray,
) -> int:
    """Write the number of each (x, y) before the padding. Return how many, or _BAD."""
    count = len(places)
    while count and places[count - 1, 0] == -1 and places[count - 1, 1] == -1:
        count -= 1
    for at in range(count):
        x, y = places[at, 0], places[at, 1]
        if not (0 <= x < rules.width and 0 <= y < rules.height):
            return _BAD
        cell = y * rules.width + x
        if cells[cell] == WALL or last_seen_in[cell] == row:
            return _BAD
        last_seen_in[cell] = row
        out[at] = cell
    return count


@helper
def _heading(head: np.ndarray, neck: np.ndarray) -> int:
    """A step of more than one cell went over an edge, and so the other way."""
    dx, dy = head[0] - neck[0], head[1] - neck[1]
    direction = (1 if dx > 0 else 3) if dx else (2 if dy > 0 else 0)
    return direction ^ 2 if abs(dx + dy) > 1 else direction
