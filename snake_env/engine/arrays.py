"""All the games of a batch as plain arrays, for `get_arrays`."""

import numpy as np

from snake_env.compiler.jit import Direct, holding_gil, unsigned
from snake_env.engine import stamps
from snake_env.engine.batch import Batch, rules_of, xy_of
from snake_env.rules import Rules

_NUMBERS = ("heading", "length", "score", "hunger", "ending")
NAMES = ("head", "tail", *_NUMBERS, "level", "food", "body", "obstacles")


class Reader:
    def __init__(self, rules: Rules) -> None:
        self._board_shape = rules.height, rules.width
        self._fill_ends = Direct(_fill_ends)
        self._fill_food = Direct(_fill_food)

    def read(self, batch: Batch, name: str) -> np.ndarray:
        count = len(batch.games)
        if name in _NUMBERS:
            return batch.games[name].astype(np.int64)
        if name == "level":
            pool = batch.pool
            return np.full(count, -1) if pool is None else batch.rules["number"][pool.slots]
        if name in ("head", "tail"):
            ends = np.empty((count, 2), np.int64)
            self._fill_ends.call(batch, name == "head", ends)
            return ends
        if name == "food":
            food = np.empty((count, batch.food.shape[1], 2), np.int64)
            self._fill_food.call(batch, food)
            return food
        waits = np.full((count, *self._board_shape), -1, np.int32)
        _fill_waits(batch, waits)
        return waits < 0 if name == "obstacles" else np.maximum(waits, 0, out=waits)


@holding_gil
def _fill_ends(batch: Batch, is_head: bool, out: np.ndarray) -> None:
    for k in range(len(out)):
        i = unsigned(k)
        game = batch.games[i]
        out[i, 0], out[i, 1] = xy_of(rules_of(batch, i), game.head if is_head else game.tail)


@holding_gil
def _fill_food(batch: Batch, out: np.ndarray) -> None:
    for k in range(len(out)):
        i = unsigned(k)
        foods = batch.games[i].foods
        for slot in range(foods):
            out[i, slot, 0], out[i, slot, 1] = xy_of(rules_of(batch, i), batch.food[i, slot])
        for slot in range(foods, out.shape[1]):
            out[i, slot, 0] = out[i, slot, 1] = -1


@holding_gil
def _fill_waits(batch: Batch, out: np.ndarray) -> None:
    """The moves until each cell is free. Obstacles get -1, and what lies off a level is left."""
    for k in range(len(out)):
        i = unsigned(k)
        rules = rules_of(batch, i)
        cleared = stamps.cleared_until(batch.games[i])
        for y in range(rules.height):
            row = batch.cells[i, y * rules.width :]
            for x in range(rules.width):
                wait = max(stamps.moves_until_free(row[x], cleared), np.int32(0))
                out[i, y, x] = -1 if row[x] == stamps.WALL else wait
