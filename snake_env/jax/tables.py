"""The native engine's levels, laid out for JAX.

Cell `(x, y)` has the number `y * width + x`, by the width of the widest level. Round a smaller
level lie obstacles, so a view needs no padding.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from snake_env.base.checks import MAX_STEPS
from snake_env.engine.layout import allocate
from snake_env.rules import Rules, geometry
from snake_env.rules.options import GAME_OPTIONS

NOWHERE = -1  # for a cell: off the board, or a slot without food
MAX_COUNT = 2**31 - 1  # counters stop here

# A body cell holds 4 * wait + direction: the moves until it is free, and the way to the head.
EMPTY = 0


@jax.tree_util.register_static
@dataclass(frozen=True)
class GameOptions:
    """It rides in a state at no cost, so that one from other rules is refused while tracing."""

    values: tuple[object, ...]


class Level(NamedTuple):
    """One level's rules and opening. Each is a scalar, but for the last two."""

    width: Array
    height: Array
    open_cells: Array
    num_food: Array
    start_length: Array
    most_hunger: Array  # that is not yet starving
    starve_after: Array  # float, since it may be too large for an int32
    narrow: Array
    heading: Array
    head: Array  # NOWHERE for a random start
    tail: Array
    cells: Array
    food: Array


class Tables:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.game = GameOptions(tuple(getattr(rules, name) for name in GAME_OPTIONS))
        self.width = rules.width
        self.area = rules.terrain.area
        self.dtype = np.int16 if 4 * self.area + 4 < 2**15 else np.int32
        self.wall = int(np.iinfo(self.dtype).max)
        batch = allocate(rules, 1, MAX_STEPS)
        self.count = len(batch.rules)
        self.most_food = batch.food.shape[1]
        laid_out = [self._lay_out(record, batch.places) for record in batch.rules]
        self._levels = Level(*map(np.stack, zip(*[level for level, _ in laid_out], strict=True)))
        self._places = np.stack([places for _, places in laid_out])
        self.longest_start = int(self._levels.start_length.max())
        self.has_random_starts = bool((self._levels.head == NOWHERE).any())
        self.is_bare = bool((self._levels.open_cells == self.area).all())

    def level(self, index: Array) -> Level:
        return Level(*(_row(column, index) for column in self._levels))

    def open_cell(self, index: Array, place: Array) -> Array:
        """The open cells of a level, in the order in which a draw picks among them."""
        return place if self.is_bare else jnp.asarray(self._places)[index, place]

    def _lay_out(self, record: np.record, places: np.ndarray) -> tuple[Level, np.ndarray]:
        own_area = record["area"]
        snake_cells = record["start_cells"]
        own = places[record["first_place"] :][: own_area + snake_cells + record["start_foods"]]
        y, x = np.divmod(own, record["width"])
        numbers = (y * self.width + x).astype(np.int32)
        open_cells = numbers[: record["open_cells"]]
        snake, food = np.split(numbers[own_area:], [snake_cells])

        cells = np.full(self.area, self.wall, self.dtype)
        cells[open_cells] = EMPTY
        if len(snake):
            xy = np.stack([x, y], axis=1)[own_area:][:snake_cells]
            directions = stored_direction(
                geometry.directions_along(xy), record["width"], record["height"], self.rules.wrap
            )
            cells[snake] = 4 * np.arange(len(snake), 0, -1) + np.append(0, directions)
        head, tail = snake[[0, -1]] if len(snake) else (NOWHERE, NOWHERE)
        slots = np.full(self.most_food, NOWHERE, np.int32)
        slots[: len(food)] = food
        whole = {
            name: record[name]
            for name in ("width", "height", "open_cells", "num_food", "start_length")
        }
        whole |= {"heading": record["start_heading"], "head": head, "tail": tail}
        whole["most_hunger"] = min(record["starve_after"] - 1, MAX_COUNT)
        level = Level(
            **{name: np.int32(value) for name, value in whole.items()},
            starve_after=np.float32(record["starve_after"]),
            narrow=record["narrow"],
            cells=cells,
            food=slots,
        )
        return level, np.resize(open_cells, self.area)


def stored_direction(direction: Array, width: Array, height: Array, wrap: bool) -> Array:
    """Across a wrapped side of 2, two directions reach the same cell. The body stores the first."""
    if not wrap:
        return direction
    is_across = (direction & 1) == 1
    has_twin = (is_across & (width == 2)) | (~is_across & (height == 2))
    return direction - has_twin * (direction & 2)


def _row(column: np.ndarray, index: Array) -> Array:
    """What all levels share is a constant, which the compiler can work with."""
    return jnp.asarray(column[0]) if (column == column[0]).all() else jnp.asarray(column)[index]
