"""The arrays that the kernel plays on."""

import secrets
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snake_env.engine.jit import record_type
from snake_env.engine.stamps import WALL
from snake_env.rules import Rules, geometry
from snake_env.rules.options import MAX_STEPS, OPTIONS

GAME = record_type(
    [(name, np.uint64) for name in ("seed", "random")]
    + [(name, np.int64) for name in ("steps", "hunger")]
    + [(name, np.int32) for name in ("head", "tail", "heading", "length")]
    + [(name, np.int32) for name in ("clock", "score", "foods", "ending")]
)


class Batch(NamedTuple):
    rules: np.ndarray  # one record: see `_rules_record`
    neighbours: np.ndarray  # int32 (area + 1, 4). The last cell is all that lies off the board
    open_cells: np.ndarray  # int32: every cell that is no obstacle
    games: np.ndarray  # GAME (N,)
    cells: np.ndarray  # int32 (N, area + 1): stamps
    food: np.ndarray  # int32 (N, num_food): the first `foods` slots are in use


class Report(NamedTuple):
    """How some games stand: a row for each."""

    terminated: np.ndarray
    truncated: np.ndarray
    score: np.ndarray
    length: np.ndarray
    ending: np.ndarray
    is_success: np.ndarray
    action_mask: np.ndarray

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated


def blank_report(count: int, actions: int) -> Report:
    return Report(
        terminated=np.empty(count, np.bool_),
        truncated=np.empty(count, np.bool_),
        score=np.empty(count, np.int64),
        length=np.empty(count, np.int64),
        ending=np.empty(count, np.int64),
        is_success=np.empty(count, np.bool_),
        action_mask=np.empty((count, actions), np.int8),
    )


def allocate(rules: Rules, count: int, max_steps: int) -> Batch:
    terrain = rules.terrain
    games = np.zeros(count, GAME)
    games["random"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
    cells = np.zeros((count, terrain.area + 1), np.int32)
    cells[:, np.flatnonzero(terrain.obstacles)] = WALL
    cells[:, terrain.area] = WALL
    return Batch(
        rules=_rules_record(rules, max_steps),
        neighbours=geometry.neighbour_table(np.zeros_like(terrain.obstacles), terrain.wrap),
        open_cells=np.flatnonzero(~terrain.obstacles).astype(np.int32),
        games=games,
        cells=cells,
        food=np.zeros((count, rules.num_food), np.int32),
    )


def _rules_record(rules: Rules, max_steps: int) -> np.ndarray:
    """Every option, for compiled code: `rules.wrap`, or for a choice `rules.reverse_is_fatal`."""
    fields: dict[str, object] = {
        "max_steps": max_steps,
        "area": rules.terrain.area,
        # Across a wrapped side of 2, two directions reach the same cell.
        "narrow": rules.wrap and min(rules.width, rules.height) == 2,
    }
    for name, option in OPTIONS.items():
        value = getattr(rules, name)
        if option.kind is str:
            fields |= {f"{name}_is_{word}": value == word for word in option.words}
        else:
            fields[name] = MAX_STEPS if value is None else value  # None: no limit
    widths = {bool: np.bool_, int: np.int64, float: np.float64}
    dtype = record_type([(name, widths[type(value)]) for name, value in fields.items()])
    return np.array([tuple(fields.values())], dtype)


def bytes_per_game(rules: Rules) -> int:
    return GAME.itemsize + 4 * (rules.terrain.area + 1 + rules.num_food)


def refuse_if_too_large(count: int, bytes_each: int) -> None:
    if count * bytes_each < 2**28:
        return
    import psutil  # slow to load, and small batches need not ask

    memory = psutil.virtual_memory().available
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if count * bytes_each > memory:
        raise ValueError(
            f"num_envs={count:,} needs {count * bytes_each // 2**20:,} MiB of memory and "
            f"{memory // 2**20:,} MiB is free: at most {memory // bytes_each:,} such games fit. "
            "obs_type='cells' or 'egocentric' takes less on a large board"
        )
