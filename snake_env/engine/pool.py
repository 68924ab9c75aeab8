"""Moving a game from one level to another, compiled."""

import numpy as np

from snake_env.compiler.jit import Record, compiled, helper, inlined, unsigned
from snake_env.compiler.rng import scramble
from snake_env.engine.batch import Batch, Pool
from snake_env.engine.generators import BLOCKED, generate
from snake_env.engine.stamps import EMPTY, WALL
from snake_env.rules.positions import DRAWN, Position
from snake_env.rules.ruleset import STARVATION_LAPS

LEVEL_STREAM = np.uint64(0xD1B54A32D192ED03)  # any constant that keeps it apart from the food's
# Where the rules of generated levels differ.
GENERATED_FIELDS = "number", "open_cells", "num_food", "starve_after"


@inlined
def enter_level(pool: Pool | None, batch: Batch, i: int, position: Position) -> Position:
    """Put a game with no food on the level that `position` asks for, and return where to start."""
    if pool is None:
        return position
    number = position.level
    if number == DRAWN:
        number = pool.first + _draw_level(pool, batch.games[i].seed)
    _stamp_obstacles(batch, i, batch.rules[pool.slots[i]], EMPTY)
    pool.slots[i] = _load_level(pool.scratch, batch, i, number - pool.first, number)
    rules = batch.rules[pool.slots[i]]
    _stamp_obstacles(batch, i, rules, WALL)
    if position.level != DRAWN:
        return position
    snake_at = rules.first_place + rules.area
    food_at = snake_at + rules.start_cells
    snake, food = (
        batch.places[snake_at:food_at],
        batch.places[food_at : food_at + rules.start_foods],
    )
    return Position(snake, rules.start_heading, food, number)


@inlined
def _draw_level(pool: Pool, seed: np.uint64) -> int:
    """An index into the levels."""
    share = int(scramble(scramble(seed) ^ LEVEL_STREAM) >> np.uint64(11)) / 2.0**53
    total = pool.weights[-1]
    if total == 0:
        return min(int(share * pool.size), pool.size - 1)
    low, high = 0, pool.size - 1
    while low < high:
        middle = (low + high) // 2
        if pool.weights[middle] > share * total:
            high = middle
        else:
            low = middle + 1
    return low


@inlined
def _stamp_obstacles(batch: Batch, i: int, rules: Record, stamp: int) -> None:
    cells = batch.cells[i]
    for at in range(rules.first_place + rules.open_cells, rules.first_place + rules.area):
        cells[unsigned(batch.places[unsigned(at)])] = stamp


@inlined
def _load_level(scratch: np.ndarray | None, batch: Batch, i: int, index: int, number: int) -> int:
    """Return the slot that holds a level. An endless one is generated in the game's own."""
    if scratch is None:
        return index
    batch.rules[i].number = number
    _generate_in(batch.rules[i], batch.places, batch.games[i], scratch[i])
    return np.int64(i)  # type: ignore[return-value]


@helper
def _generate_in(rules: Record, places: np.ndarray, rng: Record, scratch: np.ndarray) -> None:
    generate(rules.levels_is_blocks, rules.number, rules.width, rules.height, rng, scratch)
    front, back = rules.first_place, rules.first_place + rules.area
    for cell in range(rules.area):
        if scratch[0, cell] == BLOCKED:
            back -= 1
            places[back] = cell
        else:
            places[front] = cell
            front += 1
    rules.open_cells = front - rules.first_place
    rules.num_food = min(rules.food_wanted, rules.open_cells - rules.start_length)
    if rules.starves_as_usual:
        rules.starve_after = STARVATION_LAPS * rules.open_cells


@compiled
def generate_all(
    records: np.ndarray, places: np.ndarray, rng: np.ndarray, scratch: np.ndarray
) -> None:
    for slot in range(len(records)):
        _generate_in(records[slot], places, rng[0], scratch)
