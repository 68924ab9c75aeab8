"""Laying rules out as the arrays of a batch."""

import secrets
from collections.abc import Sequence

import numpy as np

from snake_env.base import memory
from snake_env.compiler.jit import records_of
from snake_env.engine import pool, windows
from snake_env.engine.batch import GAME, INVERSE_BITS, Batch, Pool
from snake_env.engine.generators import SCRATCH_ROWS
from snake_env.engine.levels import is_endless, level_numbers, own_rules
from snake_env.engine.stamps import WALL
from snake_env.rules import Rules, geometry, positions

_RECORD_BYTES = 256  # at most


def allocate(rules: Rules, count: int, max_steps: int) -> Batch:
    """The games have not begun. Each stands on the first level, or if endless on none."""
    is_generated = isinstance(rules.levels, str)
    levels = rules.listed or [own_rules(rules, rules.start_level if is_generated else None)]
    outside = rules.terrain.area
    records, neighbours, places = _tables(levels, max_steps, outside)
    most_food = rules.num_food if is_generated else max(own.num_food for own in levels)
    if is_generated:
        records, places = _room_for_generated(rules, records, rules.num_levels or count)
    games = np.zeros(count, GAME)
    games["random"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
    cells = np.zeros((count, outside + 1), np.int32)
    cells[:, outside] = WALL
    food = np.zeros((count, most_food), np.int32)
    table = _window_table(rules, levels)
    batch = Batch(records, neighbours, places, table, games, cells, food, _pool(rules, count))
    if is_generated and rules.num_levels:
        scratch = np.empty((SCRATCH_ROWS, outside), np.int32)
        pool.generate_all(records, places, games[:1].copy(), scratch)
    if not is_endless(rules):
        cells[:, np.flatnonzero(levels[0].obstacles)] = WALL
    return batch


def _tables(
    levels: Sequence[Rules], max_steps: int, outside: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A batch's `rules`, `neighbours` and `places`."""
    records = []
    neighbours = []
    places = []
    first_neighbours: dict[tuple[int, int], int] = {}
    neighbour_count = place_count = 0
    for number, rules in enumerate(levels):
        size = (rules.width, rules.height)
        blocked = rules.obstacles.ravel()
        if size not in first_neighbours:
            table = geometry.neighbour_table(np.zeros_like(rules.obstacles), rules.wrap)[:-1]
            table[table == len(table)] = outside
            neighbours.append(table)
            first_neighbours[size] = neighbour_count
            neighbour_count += len(table)
        start = positions.default_position(rules)
        parts = np.flatnonzero(~blocked), np.flatnonzero(blocked), start.snake, start.food
        places.append(np.concatenate(parts, dtype=np.int32))
        where = {"first_neighbour": first_neighbours[size], "first_place": place_count}
        records.append({"number": number, "max_steps": max_steps, **where, **_fields(rules)})
        place_count += len(places[-1])
    return records_of(records), np.concatenate(neighbours), np.concatenate(places)


def _window_table(rules: Rules, levels: Sequence[Rules]) -> np.ndarray:
    if rules.obs_type not in ("local", "egocentric"):
        return windows.NO_TABLE
    sizes = tuple(dict.fromkeys((own.width, own.height) for own in levels))
    return windows.table_for(sizes, rules.wrap, rules.view_radius, rules.terrain.area)


def _fields(rules: Rules) -> dict[str, object]:
    """What compiled code reads as `rules.NAME`: every option, and what follows from them."""
    return rules.for_kernel() | {
        "area": rules.terrain.area,
        "inverse_width": 2**INVERSE_BITS // rules.width + 1,
        "open_cells": rules.open_cells,
        "start_heading": rules.opening.heading,
        "start_cells": len(rules.opening.snake),
        "start_foods": len(rules.opening.food),
        # Across a wrapped side of 2, two directions reach the same cell.
        "narrow": rules.wrap and min(rules.width, rules.height) == 2,
        "counts_moves": False,  # in `steps` and its limit, forced ones too, as a trial does
        # From these two, each generated level works out its own `starve_after` and `num_food`.
        "starves_as_usual": False,
        "food_wanted": rules.num_food,
    }


def _room_for_generated(
    rules: Rules, first: np.ndarray, slots: int
) -> tuple[np.ndarray, np.ndarray]:
    """Records like the first level's, and `places`, for levels that have no obstacles yet."""
    area = rules.terrain.area
    records = first.repeat(slots)
    records["number"] = rules.start_level + np.arange(slots)
    records["first_place"] = area * np.arange(slots)
    records["open_cells"], records["food_wanted"] = area, rules.num_food
    records["levels_is_blocks"] = rules.levels == "blocks"
    records["starves_as_usual"] = rules.options["starve_after"] == "auto"
    return records, np.zeros(slots * area, np.int32)


def _pool(rules: Rules, count: int) -> Pool | None:
    if not rules.levels:
        return None
    numbers = level_numbers(rules)
    if not is_endless(rules):
        return Pool(
            np.zeros(count, np.int64), np.zeros(len(numbers)), numbers[0], len(numbers), None
        )
    scratch = np.empty((count, SCRATCH_ROWS, rules.terrain.area), np.int32)
    return Pool(np.arange(count, dtype=np.int64), np.zeros(1), numbers[0], len(numbers), scratch)


def blank_like(batch: Batch, count: int) -> Batch:
    """Room for other games on the same levels. Fill all of `per_game`."""
    blank = batch._replace(
        games=np.empty(count, GAME),
        cells=np.empty((count, batch.cells.shape[1]), np.int32),
        food=np.empty((count, batch.food.shape[1]), np.int32),
    )
    if batch.pool is None:
        return blank
    slots = np.arange(count, dtype=np.int64)
    blank = blank._replace(pool=batch.pool._replace(slots=slots))
    if batch.pool.scratch is None:
        return blank
    area = batch.cells.shape[1] - 1
    records = batch.rules[:1].repeat(count)
    records["first_place"] = area * slots
    scratch = np.empty((count, SCRATCH_ROWS, area), np.int32)
    own_levels = batch.pool._replace(slots=slots, scratch=scratch)
    return blank._replace(rules=records, places=np.empty(count * area, np.int32), pool=own_levels)


def bytes_per_game(rules: Rules) -> int:
    area = rules.terrain.area
    own_level = _bytes_per_level(rules) + 4 * SCRATCH_ROWS * area if is_endless(rules) else 0
    foods = max(own.num_food for own in rules.listed or [rules])
    return GAME.itemsize + 4 * (area + 1 + foods) + own_level


def _bytes_per_level(rules: Rules) -> int:
    return _RECORD_BYTES + 4 * rules.terrain.area


def refuse_if_too_large(rules: Rules, count: int, bytes_each: int) -> None:
    advice = "With num_levels=0, each level is made when it is played"
    memory.refuse_too_many("num_levels", rules.num_levels, _bytes_per_level(rules), advice)
    for_levels = rules.num_levels * _bytes_per_level(rules)
    advice = "obs_type='egocentric' takes less on a large board"
    memory.refuse_too_many("num_envs", count, bytes_each, advice, beside=for_levels)
