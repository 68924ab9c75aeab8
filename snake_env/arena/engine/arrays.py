"""All the games of a batch as plain arrays, for `get_arrays`."""

import numpy as np

from snake_env.arena.engine.batch import TURN_MASK, Batch
from snake_env.arena.rules.options import Rules

_NUMBERS = ("heading", "length", "health", "cause")
NAMES = ("head", "tail", *_NUMBERS, "turn", "food", "body", "hazards", "obstacles")


def read(batch: Batch, rules: Rules, name: str) -> np.ndarray:
    snakes = batch.snakes
    if name in _NUMBERS:
        return snakes[name].astype(np.int64)
    if name == "turn":
        return batch.games["turn"].copy()
    if name in ("head", "tail"):
        return _places(batch, snakes[name], snakes["length"] > 0)
    if name == "food":
        return _places(batch, batch.food, np.arange(rules.area) < batch.games["foods"][:, None])
    cells = batch.cells[:, :-1].reshape(len(snakes), rules.height, rules.width)
    if name == "hazards":
        return cells["hazards"].astype(np.int32)
    if name == "obstacles":
        return np.broadcast_to(rules.obstacles, cells.shape).copy()
    ages = (batch.games["turn"][:, None, None] - cells["entered"]) & TURN_MASK
    waits = snakes["length"][:, :, None, None] - ages[:, None].astype(np.int32)
    is_own = cells["owner"][:, None] == np.arange(rules.num_snakes)[:, None, None]
    return np.maximum(waits, 0) * is_own


def _places(batch: Batch, cells: np.ndarray, is_there: np.ndarray) -> np.ndarray:
    """(x, y) of each cell that is there, and -1 for the others."""
    places = np.full((*cells.shape, 2), -1)
    places[is_there] = batch.places[cells[is_there]]
    return places
