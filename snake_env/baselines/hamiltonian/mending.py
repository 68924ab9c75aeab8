"""A beam search for a quick route to food on any map, mending the cycle after each move.

Every partial route carries a whole cycle along its body, so whichever arrives first is safe.
"""

import numpy as np

from snake_env.baselines.hamiltonian.links import (
    LOCK,
    Ground,
    is_linked,
    join_loops,
    lock_link,
    lowest,
    toggle,
)
from snake_env.compiler.jit import Record, allocating, allocating_helper, helper, record_type

NO_WAY = 4  # as a direction
_PER_CELL = 3  # at most this many partial routes end on one cell, which keeps the beam varied
_LAP_WEIGHT = 0.05  # of a move along the cycle, against one of the shortest way

# The end of a partial route. `back` is the direction that its head may not take.
_TIP = record_type([(name, np.int32) for name in ("head", "tail", "back", "parent")])


@allocating
def find_route(
    ground: Ground, links: np.ndarray, snake: np.ndarray, back: int, food: np.ndarray, width: int
) -> np.ndarray:
    """The cells from the head to a food. `links` is a cycle along the snake, before and after.

    With a `width` of 0 it merely follows that cycle. It never takes longer than that would.
    """
    is_food = np.zeros(len(links), np.bool_)
    for cell in food:
        is_food[cell] = True
    room = max(1, width)
    tips = np.zeros((len(ground.cells) + 1, room), _TIP)
    children = np.zeros(4 * room, _TIP)
    cycles = np.empty((room, len(links)), np.uint8)
    mended = np.empty((4 * room, len(links)), np.uint8)
    laps = np.zeros(4 * room)
    ranks = np.zeros(4 * room)
    start = tips[0, 0]
    start.head = snake[0]
    start.tail = snake[-1]
    start.back = back
    _copy(links, cycles[0])
    step = 0
    count = 1
    while True:
        born = 0
        for index in range(count):
            tip = tips[step, index]
            for direction in range(4):
                if not width and direction != _onward(cycles[index], tip.head, tip.back):
                    continue
                child = children[born]
                cycle = mended[born]
                if not _move(ground, is_food, tip, cycles[index], direction, child, cycle):
                    continue
                child.parent = index
                if is_food[child.head]:
                    _copy(cycle, links)
                    return _trace_back(tips, children, born, step + 1)
                if width:
                    laps[born] = _lap(ground, is_food, child, cycle)
                    distance = _distance(ground, is_food, child.head, cycle)
                    ranks[born] = distance + _LAP_WEIGHT * laps[born]
                born += 1
        step += 1
        ranks[np.argmin(laps[:born])] = -1  # the soonest along its cycle stays, to bound the route
        count = _keep_best(children, mended, ranks[:born], tips[step], cycles)


@helper
def _keep_best(
    children: np.ndarray,
    mended: np.ndarray,
    ranks: np.ndarray,
    tips: np.ndarray,
    cycles: np.ndarray,
) -> int:
    """Copy the children of lowest rank, and their cycles, to the tips. Return how many."""
    count = 0
    for _ in range(len(ranks)):
        best = np.argmin(ranks)
        ranks[best] = np.inf
        crowd = 0
        for index in range(count):
            crowd += tips[index].head == children[best].head
        if count < len(tips) and crowd < _PER_CELL:
            tips[count] = children[best]
            _copy(mended[best], cycles[count])
            count += 1
    return count


@helper
def _copy(links: np.ndarray, out: np.ndarray) -> None:
    for cell in range(len(links)):
        out[cell] = links[cell]


@helper
def _onward(links: np.ndarray, cell: int, back: int) -> int:
    return lowest(links[cell] & (15 ^ (1 << int(back))))


@helper
def _move(
    ground: Ground,
    is_food: np.ndarray,
    tip: Record,
    links: np.ndarray,
    direction: int,
    child: Record,
    mended: np.ndarray,
) -> bool:
    """Fill in the child and its cycle, if the move leaves one that can be found."""
    target = ground.sides[tip.head, direction]
    if direction == tip.back or target == len(links) - 1 or links[target] >> LOCK:
        return False
    _copy(links, mended)
    child.head = target
    child.tail = tip.tail
    child.back = direction ^ 2
    is_lone_head = tip.head == tip.tail
    tail_moves = not is_food[target]
    if tail_moves and not is_lone_head:
        _release_tail(ground, mended, child)
    if not lock_link(ground, mended, tip.head, direction):
        return False
    if not is_linked(links, tip.head, direction) and join_loops(ground, mended) > 1:
        return False
    if tail_moves and is_lone_head:
        _release_tail(ground, mended, child)
    return True


@helper
def _release_tail(ground: Ground, links: np.ndarray, tip: Record) -> None:
    direction = lowest(links[tip.tail] >> LOCK)
    toggle(ground, links, tip.tail, direction, LOCK)
    tip.tail = ground.sides[tip.tail, direction]


@helper
def _lap(ground: Ground, is_food: np.ndarray, tip: Record, links: np.ndarray) -> int:
    cell = tip.head
    back = tip.back
    moves = 0
    while not is_food[cell]:
        direction = _onward(links, cell, back)
        cell = ground.sides[cell, direction]
        back = direction ^ 2
        moves += 1
    return moves


@helper
def _distance(ground: Ground, is_food: np.ndarray, head: int, links: np.ndarray) -> int:
    """The moves to food through the cells that are free now. The cycle is one such way."""
    distance = ground.marks
    queue = ground.queue
    distance[:] = -1
    distance[head] = distance[-1] = 0
    queue[0] = head
    done = 0
    queued = 1
    while not is_food[queue[done]]:
        for beside in ground.sides[queue[done]]:
            if distance[beside] < 0 and not links[beside] >> LOCK:
                distance[beside] = distance[queue[done]] + 1
                queue[queued] = beside
                queued += 1
        done += 1
    return distance[queue[done]]


@allocating_helper
def _trace_back(tips: np.ndarray, children: np.ndarray, index: int, steps: int) -> np.ndarray:
    route = np.empty(steps, np.int32)
    route[-1] = children[index].head
    parent = children[index].parent
    for step in range(steps - 1, 0, -1):
        route[step - 1] = tips[step, parent].head
        parent = tips[step, parent].parent
    return route
