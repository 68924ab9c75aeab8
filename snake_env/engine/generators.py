"""Making levels that can be won: each is built round a Hamiltonian cycle.

A family, a number and a size give the same level for ever, so nothing here may change a result.
A map is an int32 a cell: `BLOCKED`, or anything else for an open cell.
"""

import numpy as np

from snake_env.base import checks
from snake_env.compiler.jit import Record, compiled, helper, inlined
from snake_env.compiler.rng import STREAM, draw_below, scramble
from snake_env.engine.bearings import STEP_X, STEP_Y
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP
from snake_env.rules.level_lists import (
    FIRST_TEST_LEVEL,
    GENERATED_SIDES,
    GENERATORS,
    USUAL_GENERATED_SIDE,
)
from snake_env.rules.options import MAX_LEVEL

BLOCKED = -1
SCRATCH_ROWS = 2  # the map, and room to work in
_TRIES = 64


def generate_level(
    family: str, number: int, width: int = USUAL_GENERATED_SIDE, height: int = USUAL_GENERATED_SIDE
) -> str:
    """The map of level `number` of "blocks" or "scatter". From 10**9 on, they are test levels."""
    is_blocks = checks.choice("generator", family, GENERATORS) == "blocks"
    number = checks.whole_number("a level's number", number, 0, MAX_LEVEL - 1)
    width = checks.whole_number("a generated level's width", width, *GENERATED_SIDES)
    height = checks.whole_number("a generated level's height", height, *GENERATED_SIDES)
    scratch = np.empty((SCRATCH_ROWS, width * height), np.int32)
    _generate_one(is_blocks, number, width, height, np.zeros(1, STREAM), scratch)
    rows = np.where(scratch[0] == BLOCKED, "#", ".").reshape(height, width)
    return "\n".join(map("".join, rows.tolist()))


@compiled
def _generate_one(
    is_blocks: bool, number: int, width: int, height: int, rng: np.ndarray, scratch: np.ndarray
) -> None:
    generate(is_blocks, number, width, height, rng[0], scratch)


@helper
def generate(
    is_blocks: bool, number: int, width: int, height: int, rng: Record, scratch: np.ndarray
) -> None:
    """Write the map in `scratch[0]`. `rng` is any record whose field `random` may be used."""
    kind = np.uint64((int(is_blocks) << 32) + (width << 16) + height)
    rng.random = scramble(scramble(kind) + np.uint64(number))
    for _ in range(_TRIES):  # tiny boards have too few maps to split
        if is_blocks:
            _lay_blocks(rng, width, height, scratch[0], scratch[1])
        else:
            _grow_loop(rng, width, height, scratch[0], scratch[1])
        is_on_its_side = _is_for_testing(width, height, scratch[0]) == (number >= FIRST_TEST_LEVEL)
        if is_on_its_side and _has_obstacles(scratch[0]):  # or the bare board would often recur
            return


@helper
def _has_obstacles(cells: np.ndarray) -> bool:
    count = 0
    for cell in cells:
        count += cell == BLOCKED
    return count > 0


@helper
def _is_for_testing(width: int, height: int, cells: np.ndarray) -> bool:
    """True of half of all maps, and the same for a map that is turned or mirrored."""
    total = np.uint64(0)
    for symmetry in range(8):
        digest = np.uint64(0)
        for y in range(height):
            for x in range(width):
                if cells[y * width + x] == BLOCKED:
                    across = width - 1 - x if symmetry & 1 else x
                    down = height - 1 - y if symmetry & 2 else y
                    place = across * 256 + down if symmetry & 4 else down * 256 + across
                    digest += scramble(np.uint64(place + 1))
        total += scramble(digest)
    return bool(scramble(total) & np.uint64(1))


@inlined
def _step(width: int, height: int, cell: int, direction: int) -> int:
    """The cell beside this one, or -1 off the board."""
    y, x = divmod(cell, width)
    x, y = x + STEP_X[direction], y + STEP_Y[direction]
    return y * width + x if 0 <= x < width and 0 <= y < height else -1


# blocks: open 2x2 blocks that hang together. A cycle runs round any tree that spans them.


@helper
def _lay_blocks(rng: Record, width: int, height: int, cells: np.ndarray, work: np.ndarray) -> None:
    columns, rows = width // 2, height // 2
    count = columns * rows
    blocks = work[:count]  # an open block holds the last search that saw it
    queue = work[count:]
    blocks[:] = 0
    wanted = (count + 2) // 5
    search = 0
    while wanted:
        block = draw_below(rng, count)
        search += 1
        if blocks[block] != BLOCKED:
            blocks[block] = BLOCKED
            if _neighbours_still_meet(columns, rows, blocks, block, search, queue):
                wanted -= 1
            else:
                blocks[block] = 0
    cells[:] = BLOCKED  # an odd side's last line stays so
    for y in range(2 * rows):
        for x in range(2 * columns):
            cells[y * width + x] = blocks[y // 2 * columns + x // 2]


@helper
def _neighbours_still_meet(
    columns: int, rows: int, blocks: np.ndarray, removed: int, search: int, queue: np.ndarray
) -> bool:
    """Search breadth first from one open neighbour of a removed block until the rest are found."""
    missing = 0
    for direction in range(4):
        beside = _step(columns, rows, removed, direction)
        if beside >= 0 and blocks[beside] != BLOCKED:
            missing += 1
            queue[0] = beside
    blocks[queue[0]] = search
    done = 0
    queued = 1
    while done < queued and missing:
        for direction in range(4):
            beside = _step(columns, rows, queue[done], direction)
            if beside == removed:
                missing -= 1
            elif beside >= 0 and blocks[beside] != BLOCKED and blocks[beside] != search:
                blocks[beside] = search
                queue[queued] = beside
                queued += 1
        done += 1
    return missing == 0


# scatter: a loop that grows until it can't. What it misses is obstacles.


@helper
def _grow_loop(
    rng: Record, width: int, height: int, onward: np.ndarray, untried: np.ndarray
) -> None:
    """`onward` gets the direction in which the loop, clockwise, leaves each of its cells."""
    onward[:] = BLOCKED
    top = draw_below(rng, height - 1)
    cell = top * width + draw_below(rng, width - 1)
    for index, direction in enumerate((RIGHT, DOWN, LEFT, UP)):
        onward[cell] = direction
        untried[index] = cell
        cell = _step(width, height, cell, direction)
    count = 4
    while count:
        pick = draw_below(rng, count)
        cell = untried[pick]
        count -= 1
        untried[pick] = untried[count]
        along = onward[cell]
        outward = (along + 3) & 3
        first = _step(width, height, cell, outward)
        if first < 0:
            continue
        second = _step(width, height, first, along)
        if onward[first] == BLOCKED and onward[second] == BLOCKED:
            onward[cell] = outward
            onward[first] = along
            onward[second] = outward ^ 2
            untried[count] = cell
            untried[count + 1] = first
            untried[count + 2] = second
            count += 3
