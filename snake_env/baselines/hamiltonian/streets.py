"""One-way streets: a few moves a cell, among which a Hamiltonian cycle is easy to find.

The board is tiled with 2x2 blocks, each a small loop; an odd row or column makes its blocks 3
long. Where two blocks touch, two *partner* cells share two exits: both stay in their blocks, or
both cross over. Swapping them joins two loops or splits one. docs/players.md has the argument.

An odd x odd board has no cycle, so its last corner is left out. It is the *twin* of its diagonal
neighbour, which has the same cells before and after it, and stands in for it when it has food.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from snake_env.baselines.hamiltonian.links import root
from snake_env.compiler.jit import allocating, helper

NOBODY = -1
_LOOPS = {  # clockwise round a block of each width and height
    (2, 2): ((0, 0), (1, 0), (1, 1), (0, 1)),
    (3, 2): ((0, 0), (1, 0), (2, 0), (2, 1), (1, 1), (0, 1)),
    (2, 3): ((0, 0), (1, 0), (1, 1), (1, 2), (0, 2), (0, 1)),
    (3, 3): ((0, 0), (1, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2), (0, 1)),
}


class Streets(NamedTuple):
    """Tables over the cells, without the corner that an odd x odd board leaves out."""

    exits: np.ndarray  # (cells, 2): on round the block, and across; the same if it has no partner
    entries: np.ndarray  # (cells, 2): exits, reversed
    partner: np.ndarray
    faces: np.ndarray  # (cells, 2): the loop that always taking that exit would go round
    face_count: int
    rim: int  # the face that runs round the board's edge
    width: int
    height: int


@lru_cache(maxsize=8)
def lay_streets(width: int, height: int, clockwise: bool) -> Streets:
    count = width * height - (width * height) % 2
    exits = np.empty((count, 2), np.int32)
    partner = np.full(count, NOBODY, np.int32)
    for top in range(0, height - 1, 2):
        for left in range(0, width - 1, 2):
            shape = 2 + (left + 3 == width), 2 + (top + 3 == height)
            loop = [(top + y) * width + left + x for x, y in _LOOPS[shape]]
            loop = loop if clockwise else loop[::-1]
            exits[loop, 0] = exits[loop, 1] = loop[1:] + loop[:1]
            corner = top * width + left
            for is_inner, across, along in ((left > 0, 1, width), (top > 0, width, 1)):
                if is_inner:
                    ours = corner
                    theirs = corner + along - across
                    if exits[ours, 0] != corner + along:
                        ours = corner + along
                        theirs = corner - across
                    partner[ours], partner[theirs] = theirs, ours
                    exits[ours, 1], exits[theirs, 1] = exits[theirs, 0], exits[ours, 0]
    (blocks, block_count), (others, other_count) = (_loops(exits[:, k].copy()) for k in (0, 1))
    faces = np.stack([blocks, block_count + others], axis=1).astype(np.int32)
    entries = exits.argsort(axis=0).astype(np.int32)
    total = block_count + other_count
    return Streets(exits, entries, partner, faces, total, int(faces[0, 1]), width, height)


@allocating
def _loops(following: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the loops of a permutation. Return each cell's loop, and how many there are."""
    loops = np.full(len(following), NOBODY, np.int32)
    count = 0
    for first in range(len(following)):
        if loops[first] == NOBODY:
            cell = first
            while loops[cell] == NOBODY:
                loops[cell] = count
                cell = following[cell]
            count += 1
    return loops, count


@allocating
def cycle_through(streets: Streets, snake: np.ndarray) -> np.ndarray:
    """Each cell's successor on a Hamiltonian cycle along the snake; empty if there is none."""
    following = streets.exits[:, 0].copy()
    fixed = np.zeros(len(following), np.bool_)
    for index in range(1, len(snake)):
        cell = snake[index]
        ahead = snake[index - 1]
        if fixed[cell] and following[cell] != ahead:
            return following[:0]
        if following[cell] != ahead:
            if streets.exits[cell, 1] != ahead:
                return following[:0]
            _swap(streets, following, cell)
        fixed[cell] = True
        if streets.partner[cell] != NOBODY:
            fixed[streets.partner[cell]] = True

    loops, count = _loops(following)
    joined = np.arange(count)
    for cell in range(len(following)):
        if streets.partner[cell] > cell and not fixed[cell]:
            ours = root(joined, loops[cell])
            theirs = root(joined, loops[streets.partner[cell]])
            if ours != theirs:
                _swap(streets, following, cell)
                joined[ours] = theirs
                count = count - 1
    return following if count == 1 else following[:0]


@helper
def _swap(streets: Streets, following: np.ndarray, cell: int) -> None:
    partner = streets.partner[cell]
    following[cell], following[partner] = following[partner], following[cell]


@allocating
def ride_cycle(
    streets: Streets, following: np.ndarray, snake: np.ndarray, food: np.ndarray
) -> np.ndarray:
    """The cells from the head to a food along a cycle, which shortcuts change on the way.

    A shortcut skips a stretch of free cells, which closes into a loop of its own. It is taken
    only if that loop can be joined on again past the food, so the cycle stays whole.
    """
    count = len(following)
    place = np.empty(count, np.int32)  # moves from the head along the cycle as it was given
    cell = snake[0]
    for ahead in range(1, count + 1):
        cell = following[cell]
        place[cell] = ahead
    food_place = count
    for cell in food:
        food_place = min(food_place, place[cell])

    route = np.empty(count, np.int32)
    head = snake[0]
    passed = 0
    steps = 0
    while passed < food_place:
        partner = streets.partner[head]
        last_free = count - len(snake) + steps
        if partner != NOBODY and passed < place[partner] < min(food_place, last_free):
            cell = following[head]
            while cell != partner:
                other = streets.partner[cell]
                if other != NOBODY and food_place <= place[other] <= last_free:
                    skipped = following[head]
                    _swap(streets, following, head)
                    while place[skipped] < food_place:
                        place[skipped] = food_place
                        skipped = following[skipped]
                    _swap(streets, following, cell)
                    break
                cell = following[cell]
        head = route[steps] = following[head]
        passed = place[head]
        steps = steps + 1
    return route[:steps]
