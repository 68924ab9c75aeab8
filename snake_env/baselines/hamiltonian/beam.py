"""A beam search for routes along the streets that reach food and leave no cell cut off."""

from typing import NamedTuple

import numpy as np

from snake_env.baselines.hamiltonian.streets import NOBODY, Streets
from snake_env.baselines.hamiltonian.timing import NEVER, count_back, due, time_body, time_meals
from snake_env.compiler.jit import (
    Record,
    allocating,
    allocating_helper,
    helper,
    inlined,
    record_type,
)

_CONTACT = 0.3  # what it is worth, in moves, to lie against the body or the edge for one cell


class Effort(NamedTuple):
    width: int  # partial routes kept at each step
    per_cell: int  # of which at most this many end on one cell, which keeps the beam varied
    slack: int  # how many moves longer than the quickest a route may be
    arrivals: int  # routes returned of each length


class _Scene(NamedTuple):
    streets: Streets
    neighbours: np.ndarray
    wait: np.ndarray  # the move on which the tail leaves each cell
    dues: np.ndarray  # (cells, 2): see timing.due
    rest: np.ndarray  # moves from each cell to food
    length: int
    solid_tail: bool
    soonest: int  # the likely length of the quickest route


# The end of a partial route. With it goes a bit set: the cells that it used, then their faces.
_TIP = record_type([(name, np.int32) for name in ("cell", "parent", "due", "rim_time", "contacts")])


@allocating
def find_routes(
    streets: Streets,
    neighbours: np.ndarray,
    snake: np.ndarray,
    food: np.ndarray,
    solid_tail: bool,
    longest: int,
    effort: Effort,
) -> tuple[np.ndarray, np.ndarray]:
    """Return routes of at most `longest` moves as padded rows, and their lengths. Maybe none."""
    cells = len(streets.exits)
    wait = np.empty(cells, np.int32)
    face_wait = np.empty(streets.face_count, np.int32)
    time_body(streets, snake, wait, face_wait)
    dues = np.empty((cells, 2), np.int32)
    for cell in range(cells):
        for exit_ in range(2):
            dues[cell, exit_] = due(streets, wait, face_wait, cell, exit_)
    meal = np.empty(cells, np.int32)
    scratch = np.empty((4, 3 * cells + 4), np.int32)
    time_meals(streets, snake[0], wait, face_wait, solid_tail, scratch, meal)
    soonest = NEVER
    for cell in food:
        soonest = min(soonest, int(meal[cell]))

    rest = np.empty(cells, np.int32)
    scene = _Scene(streets, neighbours, wait, dues, rest, len(snake), solid_tail, soonest)
    margin = effort.slack + 3
    while True:
        horizon = min(soonest + margin, longest)
        count_back(streets, food, wait, dues, horizon, scratch[0], rest)
        routes, lengths = _sweep(scene, snake[0], horizon, effort)
        if len(lengths) or horizon == longest:
            return routes, lengths
        margin = 2 * margin + 4


@allocating_helper
def _sweep(scene: _Scene, head: int, horizon: int, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
    streets = scene.streets
    rest = scene.rest
    tips = np.empty((horizon + 1, effort.width), _TIP)
    bits = np.zeros((2, effort.width, (len(rest) + streets.face_count) // 64 + 1), np.int64)
    children = np.empty(2 * effort.width, _TIP)
    ranks = np.empty(2 * effort.width, np.float32)
    order = np.empty(2 * effort.width, np.int32)
    bins = np.empty(257, np.int32)
    crowd = np.zeros(len(rest), np.int32)
    routes = np.empty(((effort.slack // 2 + 1) * effort.arrivals, horizon), np.int32)
    lengths = np.empty(len(routes), np.int64)

    root = tips[0, 0]
    root.cell = head
    root.due = 0
    root.rim_time = 0
    root.contacts = 0
    _mark(streets, bits[0, 0], head)
    step = 0
    count = 1
    found = 0
    while count and step < horizon:
        before, after = bits[step & 1], bits[~step & 1]
        step += 1
        born = _branch(scene, tips[step - 1, :count], before, step, horizon, children, ranks)
        _sort(ranks[:born], bins, order)
        count = 0
        room = min(found + effort.arrivals, len(routes))
        for position in range(born):
            child = children[order[position]]
            if rest[child.cell] == 0 and found < room:
                horizon = min(horizon, step + effort.slack)
                _trace_back(tips, child, routes[found, :step])
                lengths[found] = step
                found += 1
            elif rest[child.cell] and count < effort.width and crowd[child.cell] < effort.per_cell:
                crowd[child.cell] += 1
                tips[step, count] = child
                for word in range(after.shape[1]):
                    after[count, word] = before[child.parent, word]
                _mark(streets, after[count], child.cell)
                count += 1
        for index in range(count):
            crowd[tips[step, index].cell] = 0
    return routes[:found], lengths[:found]


@helper
def _branch(
    scene: _Scene,
    tips: np.ndarray,
    bits: np.ndarray,
    step: int,
    horizon: int,
    children: np.ndarray,
    ranks: np.ndarray,
) -> int:
    """Extend each route by every move that could still end in time. Return how many there are."""
    streets = scene.streets
    born = 0
    for index in range(len(tips)):
        tip = tips[index]
        used = bits[index]
        for exit_ in range(1 if streets.partner[tip.cell] == NOBODY else 2):
            cell = streets.exits[tip.cell, exit_]
            rest = scene.rest[cell]
            opens_at = scene.wait[cell] + (scene.solid_tail or rest == 0)
            if step + rest > horizon or opens_at > step or _has(used, cell):
                continue
            due_time = max(tip.due, _due_after(scene, tip, used, exit_))
            if due_time > (horizon if rest else step):
                continue
            child = children[born]
            child.cell = cell
            child.parent = index
            child.due = due_time
            child.rim_time = step if streets.faces[cell, 1] == streets.rim else tip.rim_time
            child.contacts = tip.contacts + _contacts(scene, used, cell)
            ranks[born] = max(step + rest, due_time, scene.soonest) - _CONTACT * child.contacts
            born += 1
    return born


@inlined
def _due_after(scene: _Scene, tip: Record, used: np.ndarray, exit_: int) -> int:
    """`timing.due`, with the route's own cells counted as body."""
    streets = scene.streets
    partner = streets.partner[tip.cell]
    if partner == NOBODY or _has(used, partner):
        return 0
    face = streets.faces[streets.exits[tip.cell, exit_], 1 - exit_]
    if not _has(used, len(scene.rest) + face):
        return scene.dues[tip.cell, exit_]
    return tip.rim_time + scene.length + 1 if face == streets.rim else NEVER


@inlined
def _contacts(scene: _Scene, used: np.ndarray, cell: int) -> int:
    """The sides of a cell that lie against the edge, or against body that outlasts the route."""
    contacts = 0
    for side in range(4):
        beside = scene.neighbours[cell, side]
        if beside >= len(scene.rest):
            contacts += 1
        else:
            contacts += _has(used, beside) | (scene.wait[beside] >= scene.soonest)
    return contacts


@inlined
def _has(bits: np.ndarray, index: int) -> bool:
    return bool(bits[index >> 6] >> (index & 63) & 1)


@inlined
def _mark(streets: Streets, bits: np.ndarray, cell: int) -> None:
    cells = len(streets.exits)
    for index in (np.int64(cell), cells + streets.faces[cell, 0], cells + streets.faces[cell, 1]):
        bits[index >> 6] |= 1 << (index & 63)


@helper
def _trace_back(tips: np.ndarray, tip: Record, route: np.ndarray) -> None:
    for step in range(len(route) - 1, -1, -1):
        route[step] = tip.cell
        tip = tips[step, tip.parent]


@helper
def _sort(ranks: np.ndarray, bins: np.ndarray, order: np.ndarray) -> None:
    """A counting sort on rounded ranks, since an exact sort would take most of the time."""
    low, high = np.inf, -np.inf
    for rank in ranks:
        low, high = min(low, rank), max(high, rank)
    scale = (len(bins) - 2) / (high - low + 1e-3)
    bins[:] = 0
    for rank in ranks:
        bins[int((rank - low) * scale) + 1] += 1
    for index in range(1, len(bins)):
        bins[index] += bins[index - 1]
    for index in range(len(ranks)):
        slot = int((ranks[index] - low) * scale)
        order[bins[slot]] = index
        bins[slot] += 1
