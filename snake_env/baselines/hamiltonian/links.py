"""Hamiltonian cycles on any map, found and mended by exchanging links.

`links` has a byte a cell: a low bit for each direction in which it is linked to its neighbour,
and a high bit for each link that is locked, as the snake's body is. If every open cell has two
links, they form loops. Two loops that run side by side can be joined, and one loop is a cycle.

`sides` is a table of neighbours in which every move changes the colour of a chessboard, and
whose last row stands for walls and obstacles.
"""

from typing import NamedTuple

import numpy as np

from snake_env.compiler.jit import Record, allocating, helper, inlined
from snake_env.compiler.rng import STREAM, draw_below
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP

LOCK = 4  # the shift from a link's bit to its lock's
_LINKS_IN = np.array([(bits & 15).bit_count() for bits in range(256)], np.int8)
_LOWEST = np.array([max(0, (bits & -bits).bit_length() - 1) for bits in range(16)], np.int8)


class Ground(NamedTuple):
    """A map, and room to work in."""

    sides: np.ndarray  # int32 (area + 1, 4)
    cells: np.ndarray  # int32: the open ones
    squares: np.ndarray  # int32 (n, 4): open 2x2 squares, clockwise from the top left
    marks: np.ndarray  # the rest is scratch, int32 (area + 1,)
    queue: np.ndarray


@inlined
def is_linked(links: np.ndarray, cell: int, direction: int) -> bool:
    return bool(links[cell] >> direction & 1)


@inlined
def is_locked(links: np.ndarray, cell: int, direction: int) -> bool:
    return bool(links[cell] >> (direction + LOCK) & 1)


@inlined
def _is_loose(links: np.ndarray, cell: int, direction: int) -> bool:
    return is_linked(links, cell, direction) & (not is_locked(links, cell, direction))


@inlined
def lowest(directions: int) -> int:
    """The first direction in a set of four bits."""
    return int(_LOWEST[directions & 15])


@inlined
def toggle(ground: Ground, links: np.ndarray, cell: int, direction: int, shift: int) -> None:
    """Switch a link, or with the shift LOCK its lock, at both of its ends."""
    links[cell] ^= 1 << (direction + shift)
    links[ground.sides[cell, direction]] ^= 1 << ((direction ^ 2) + shift)


@helper
def _shift_links(ground: Ground, links: np.ndarray, start: int) -> bool:
    """Bring a cell one link nearer to two, along a path of links and gaps by turns.

    The path ends at a cell of the other colour with the same fault, and switching it mends both.
    """
    sides = ground.sides
    came_by = ground.marks
    queue = ground.queue
    has_too_many = _LINKS_IN[links[start]] > 2
    came_by[:] = -1
    came_by[start] = came_by[-1] = 0
    queue[0] = 2 * start  # the low bit: an odd number of steps from the start
    done = 0
    queued = 1
    while done < queued:
        cell = queue[done] >> 1
        is_odd = queue[done] & 1
        done += 1
        for direction in range(4):
            beside = sides[cell, direction]
            fits = is_linked(links, cell, direction) == (has_too_many != bool(is_odd))
            if not fits or came_by[beside] >= 0 or is_locked(links, cell, direction):
                continue
            came_by[beside] = direction
            count = _LINKS_IN[links[beside]]
            if not is_odd and (count > 2 if has_too_many else count < 2):
                while beside != start:
                    back = int(came_by[beside]) ^ 2
                    toggle(ground, links, beside, back, 0)
                    beside = sides[beside, back]
                return True
            queue[queued] = 2 * beside + 1 - is_odd
            queued += 1
    return False


@helper
def lock_link(ground: Ground, links: np.ndarray, cell: int, direction: int) -> bool:
    """Link two cells for good, and mend the rest into loops. If that fails, `links` is spoiled."""
    toggle(ground, links, cell, direction, LOCK)
    if is_linked(links, cell, direction):
        return True
    toggle(ground, links, cell, direction, 0)
    return _shift_links(ground, links, cell)


@helper
def join_loops(ground: Ground, links: np.ndarray) -> int:
    """Join loops wherever two run side by side unlocked. Return how many are left."""
    loop_of = ground.marks
    joined = ground.queue
    loops = before = _number_loops(ground, links)
    for loop in range(loops):
        joined[loop] = loop
    while loops > 1:
        for k in range(len(ground.squares)):
            top_left = ground.squares[k, 0]
            bottom_right = ground.squares[k, 2]
            across = _is_loose(links, top_left, RIGHT) & _is_loose(links, bottom_right, LEFT)
            upright = _is_loose(links, top_left, DOWN) & _is_loose(links, bottom_right, UP)
            if not (across | upright):
                continue
            ours = root(joined, loop_of[top_left])
            theirs = root(joined, loop_of[bottom_right])
            if ours != theirs:
                for side in range(4):
                    toggle(ground, links, ground.squares[k, side], (RIGHT + side) & 3, 0)
                joined[ours] = theirs
                loops -= 1
        if loops == before:
            break
        before = loops
    return loops


@helper
def _number_loops(ground: Ground, links: np.ndarray) -> int:
    loop_of = ground.marks
    loops = 0
    loop_of[:] = -1
    for first in ground.cells:
        if loop_of[first] < 0:
            cell = first
            direction = lowest(links[first])
            while loop_of[cell] < 0:
                loop_of[cell] = loops
                cell = ground.sides[cell, direction]
                direction = lowest(links[cell] ^ 1 << (direction ^ 2))
            loops += 1
    return loops


@helper
def root(joined: np.ndarray, loop: int) -> int:
    """The loop that stands for all that this one has been joined to."""
    while joined[loop] != loop:
        joined[loop] = joined[joined[loop]]
        loop = joined[loop]
    return loop


@allocating
def make_loops(ground: Ground, links: np.ndarray) -> bool:
    """Give every open cell two links, if that can be done."""
    for cell in ground.cells:
        for direction in range(4):  # most links need no search
            beside = ground.sides[cell, direction]
            has_room = max(_LINKS_IN[links[cell]], _LINKS_IN[links[beside]]) < 2
            if beside < len(links) - 1 and has_room and not is_linked(links, cell, direction):
                toggle(ground, links, cell, direction, 0)
    for cell in ground.cells:
        while _LINKS_IN[links[cell]] < 2:
            if not _shift_links(ground, links, cell):
                return False
    return True


@allocating
def make_cycle(ground: Ground, links: np.ndarray, snake: np.ndarray, tries: int) -> bool:
    """Turn loops into one cycle that runs along the snake, with its body locked."""
    for index in range(1, len(snake)):
        direction = 0
        while direction < 4 and ground.sides[snake[index], direction] != snake[index - 1]:
            direction += 1
        if direction == 4 or not lock_link(ground, links, snake[index], direction):
            return False
    loops = join_loops(ground, links)
    rng = np.zeros(1, STREAM)
    trial = links.copy()
    for _ in range(tries):
        if loops == 1:
            break
        trial[:] = links
        if not _disturb(ground, trial, rng[0]):
            continue
        left = join_loops(ground, trial)
        may_step_back = draw_below(rng[0], 8) == 0  # which gets it out of dead ends
        if left <= loops + may_step_back:
            links[:] = trial
            loops = left
    return loops == 1


@helper
def _disturb(ground: Ground, links: np.ndarray, rng: Record) -> bool:
    """Force a link at random, most often between two loops."""
    _number_loops(ground, links)
    for _ in range(8 * len(ground.cells)):
        cell = ground.cells[draw_below(rng, len(ground.cells))]
        direction = draw_below(rng, 4)
        beside = ground.sides[cell, direction]
        if beside == len(links) - 1 or is_linked(links, cell, direction):
            continue
        if ground.marks[cell] != ground.marks[beside] or draw_below(rng, 32) == 0:
            is_mended = lock_link(ground, links, cell, direction)
            toggle(ground, links, cell, direction, LOCK)
            return is_mended
    return False
