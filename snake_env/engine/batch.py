"""The arrays that the kernel plays on."""

from typing import NamedTuple

import numpy as np

from snake_env.compiler.jit import Record, inlined, record_type, unsigned

INVERSE_BITS = 40
GAME = record_type(
    [(name, np.uint64) for name in ("seed", "random")]
    + [(name, np.int64) for name in ("steps", "hunger")]
    + [(name, np.int32) for name in ("head", "tail", "heading", "length")]
    + [(name, np.int32) for name in ("clock", "score", "foods", "ending")]
)


class Pool(NamedTuple):
    """What a batch with `levels` has besides."""

    slots: np.ndarray  # int64 (N,): each game's row in `Batch.rules`
    weights: np.ndarray  # float64: their running total over the levels, or zeros for equal ones
    first: int  # the levels have the numbers from `first` to `first + size - 1`
    size: int
    # For endless levels, which each game generates in a row of its own: scratch for each game.
    scratch: np.ndarray | None


class Batch(NamedTuple):
    rules: np.ndarray  # a record for each level: see `layout.py`
    # int32 (cells, 4), for each size of level in turn. Off the board is the last of `cells`.
    neighbours: np.ndarray
    # int32 cells, for each level in turn: the open ones, obstacles, the first snake and its food
    places: np.ndarray
    windows: np.ndarray  # four rows for each of `neighbours`, or none: see `windows.py`
    games: np.ndarray  # GAME (N,)
    cells: np.ndarray  # int32 (N, the largest area + 1): stamps
    food: np.ndarray  # int32 (N, the most foods): the first `foods` slots are in use
    pool: Pool | None  # numba compiles for each case, so one level pays nothing for many


@inlined
def rules_of(batch: Batch, i: int) -> Record:
    return batch.rules[_slot_of(batch.pool, i)]


@inlined
def _slot_of(pool: Pool | None, i: int) -> int:
    if pool is None:
        return unsigned(0)
    return unsigned(pool.slots[i])


@inlined
def xy_of(rules: Record, cell: int) -> tuple[int, int]:
    y = (cell * rules.inverse_width) >> INVERSE_BITS  # exact, and far quicker than dividing
    return cell - y * rules.width, y


@inlined
def neighbour(batch: Batch, rules: Record, cell: int, direction: int) -> int:
    return batch.neighbours[unsigned(rules.first_neighbour + cell), unsigned(direction)]


class Report(NamedTuple):
    """How some games stand: a row for each."""

    terminated: np.ndarray
    truncated: np.ndarray
    score: np.ndarray
    length: np.ndarray
    ending: np.ndarray
    is_success: np.ndarray
    action_mask: np.ndarray
    moves: np.ndarray  # that the step made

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
        moves=np.empty(count, np.int64),
    )
