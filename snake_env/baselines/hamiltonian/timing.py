"""When a snake on the streets can be where. Times count moves from now.

Each move enters one new face. If the body already touches that face elsewhere, the move closes
a ring that cuts off free cells, until the tail has left the face. That is harmless while the
snake does not grow, so such a move only sets a *due* time before which it must not eat.
"""

import numpy as np

from snake_env.baselines.hamiltonian.streets import NOBODY, Streets
from snake_env.compiler.jit import helper

NEVER = 2**30


@helper
def time_body(streets: Streets, snake: np.ndarray, wait: np.ndarray, face_wait: np.ndarray) -> None:
    """Fill in the move on which the tail leaves each cell and each face; 0 where it has."""
    wait[:] = 0
    face_wait[:] = 0
    for index in range(len(snake) - 1, -1, -1):
        cell = snake[index]
        moves = len(snake) - index
        wait[cell] = face_wait[streets.faces[cell, 0]] = face_wait[streets.faces[cell, 1]] = moves


@helper
def due(streets: Streets, wait: np.ndarray, face_wait: np.ndarray, cell: int, exit_: int) -> int:
    """The first move on which the snake may eat, if it leaves `cell` by this exit."""
    partner = streets.partner[cell]
    if partner == NOBODY:
        return 0
    clears = face_wait[streets.faces[streets.exits[cell, exit_], 1 - exit_]]
    return 0 if clears == wait[partner] else clears + 1  # going back in where the body came out


@helper
def time_meals(
    streets: Streets,
    head: int,
    wait: np.ndarray,
    face_wait: np.ndarray,
    solid_tail: bool,
    scratch: np.ndarray,
    meal: np.ndarray,
) -> None:
    """Estimate the first move on which the snake could eat at each cell.

    This is Dijkstra's search with a list for each time, supposing that the snake can dawdle.
    `scratch` is int32 (4, 3 * cells + 4).
    """
    arrival = scratch[0]
    first = scratch[1]
    link = scratch[2]
    entry = scratch[3]
    meal[:] = NEVER
    first[: 2 * len(meal) + 2] = NOBODY
    meal[head] = arrival[head] = first[0] = 0
    entry[0] = head
    link[0] = NOBODY
    entries = 1
    pending = 1
    now = 0
    while pending:
        index = first[now]
        if index == NOBODY:
            now += 1
            continue
        cell = entry[index]
        first[now] = link[index]
        pending -= 1
        if meal[cell] != now or arrival[cell] < 0:
            continue
        left = arrival[cell]
        arrival[cell] = NOBODY
        for exit_ in range(2):
            ahead = streets.exits[cell, exit_]
            reached = max(left + 1, wait[ahead] + solid_tail)
            eaten = max(reached, now, due(streets, wait, face_wait, cell, exit_))
            if eaten < meal[ahead]:
                meal[ahead] = eaten
                arrival[ahead] = reached
                entry[entries] = ahead
                link[entries] = first[eaten]
                first[eaten] = entries
                entries += 1
                pending += 1
            elif eaten == meal[ahead] and reached < arrival[ahead]:
                arrival[ahead] = reached


@helper
def count_back(
    streets: Streets,
    food: np.ndarray,
    wait: np.ndarray,
    dues: np.ndarray,
    horizon: int,
    queue: np.ndarray,
    rest: np.ndarray,
) -> None:
    """Fill in each cell's distance to food, by ways that could end in a meal within `horizon`."""
    rest[:] = NEVER
    count = done = 0
    for cell in food:
        if rest[cell]:
            rest[cell] = 0
            queue[count] = cell
            count += 1
    while done < count:
        cell = queue[done]
        done += 1
        for exit_ in range(2):
            behind = streets.entries[cell, exit_]
            in_time = max(dues[behind, exit_], wait[behind] + rest[cell] + 1) <= horizon
            if rest[behind] == NEVER and in_time:
                rest[behind] = rest[cell] + 1
                queue[count] = behind
                count += 1
