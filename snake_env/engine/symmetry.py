"""Games as they would stand if they had been played turned or mirrored.

A symmetry has three bits. Bit 0 swaps left and right, bit 1 swaps up and down, and bit 2 then
swaps x and y, which only a square board allows.
"""

import copy

import numpy as np

from snake_env.compiler import rng
from snake_env.compiler.jit import Record, compiled, inlined, unsigned
from snake_env.engine import stamps
from snake_env.engine.batch import Batch, neighbour, rules_of, xy_of
from snake_env.engine.engine import Engine
from snake_env.rules.geometry import DX, DY


def _turned_directions(symmetry: int) -> list[int]:
    steps = list(zip(DX, DY, strict=True))
    turned = [(-dx if symmetry & 1 else dx, -dy if symmetry & 2 else dy) for dx, dy in steps]
    return [steps.index((dy, dx) if symmetry & 4 else (dx, dy)) for dx, dy in turned]


_DIRECTIONS = np.array([_turned_directions(symmetry) for symmetry in range(8)])
# For each symmetry, the real action that each action in the turned game stands for.
REAL_ACTIONS = {
    "absolute": _DIRECTIONS.argsort(axis=1),
    "relative": np.array([[0, 2, 1] if n.bit_count() % 2 else [0, 1, 2] for n in range(8)]),
}


def symmetries_of(games: Engine) -> np.ndarray:
    """Each episode's own, which follows from its seed."""
    batch = games.batch
    slots = 0 if batch.pool is None else batch.pool.slots
    is_square = batch.rules["width"][slots] == batch.rules["height"][slots]
    draws = rng.side_draws(batch.games, "symmetry", each_step=False)[:, 0]
    return (draws * np.where(is_square, 8, 4)).astype(np.int64)


def turned(games: Engine, symmetries: np.ndarray | None = None) -> Engine:
    """A copy to look at. It can't be played on, since its levels' lists of cells are as before."""
    batch = games.batch
    other = copy.copy(games)
    own = {name: np.empty_like(getattr(batch, name)) for name in ("games", "cells", "food")}
    other.batch = batch._replace(**own)
    _turn(batch, symmetries_of(games) if symmetries is None else symmetries, other.batch)
    return other


@compiled
def _turn(batch: Batch, symmetries: np.ndarray, out: Batch) -> None:
    """Old stamps mean nothing, so only the obstacles, the food and the body are moved."""
    for k in range(len(symmetries)):
        i = unsigned(k)
        rules = rules_of(batch, i)
        symmetry = symmetries[i]
        directions = _DIRECTIONS[symmetry]
        game = batch.games[i]
        cells = batch.cells[i]
        moved = out.cells[i]
        for cell in range(len(moved)):
            moved[cell] = stamps.EMPTY if cell < rules.area else stamps.WALL
        for cell in range(rules.area if rules.open_cells < rules.area else 0):
            if cells[cell] == stamps.WALL:
                moved[unsigned(_turned_cell(rules, symmetry, cell))] = stamps.WALL
        for slot in range(game.foods):
            out.food[i, slot] = _turned_cell(rules, symmetry, batch.food[i, slot])
            moved[unsigned(out.food[i, slot])] = cells[unsigned(batch.food[i, slot])]
        part = game.tail
        for _ in range(game.length):
            stamp = cells[unsigned(part)]
            way = stamps.left_by(stamp)
            moved[unsigned(_turned_cell(rules, symmetry, part))] = stamp - way + directions[way]
            part = neighbour(batch, rules, part, way)
        out.games[i] = game
        out.games[i].head = _turned_cell(rules, symmetry, game.head)
        out.games[i].tail = _turned_cell(rules, symmetry, game.tail)
        out.games[i].heading = directions[game.heading]


@compiled
def turn_masks(real_actions: np.ndarray, symmetries: np.ndarray, masks: np.ndarray) -> None:
    for k in range(len(masks)):
        bits = 0
        for action in range(masks.shape[1]):
            bits |= int(masks[k, action]) << action
        for action in range(masks.shape[1]):
            masks[k, action] = bits >> real_actions[unsigned(symmetries[k]), action] & 1


@inlined
def _turned_cell(rules: Record, symmetry: int, cell: int) -> int:
    x, y = xy_of(rules, cell)
    x = rules.width - 1 - x if symmetry & 1 else x
    y = rules.height - 1 - y if symmetry & 2 else y
    return x * rules.width + y if symmetry & 4 else y * rules.width + x
