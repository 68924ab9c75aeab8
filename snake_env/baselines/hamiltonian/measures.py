"""Measures of the position that a route leads to, from which a player judges its future."""

import numpy as np

from snake_env.baselines.hamiltonian.streets import Streets
from snake_env.baselines.hamiltonian.timing import time_body, time_meals
from snake_env.compiler.jit import allocating, helper

# Saved champions have a weight for each, in this order, so add only at the end.
# "Lasting" measures count each body cell by the share of the snake's length for which it will stay.
MEASURES = 12
(
    MEAL_TIME,  # mean moves to the next food
    MEAL_TIME_RMS,
    FREE_EDGE,  # sides of free cells on the board's edge
    EXPOSED_SIDES,  # sides between body and free cells
    LASTING_EXPOSED_SIDES,
    LASTING_EDGE,  # sides of body cells on the board's edge
    LASTING_FOLDS,  # sides where the body lies against itself
    LASTING_OFF_CENTRE,
    SHADED_BLOCKS,  # free cells whose block the body touches
    LASTING_SHADED_BLOCKS,
    SHADED_CROSSINGS,  # the same for their other face
    LASTING_SHADED_CROSSINGS,
) = range(MEASURES)


@allocating
def measure(
    streets: Streets,
    neighbours: np.ndarray,
    snake: np.ndarray,
    routes: np.ndarray,
    lengths: np.ndarray,
    solid_tail: bool,
) -> np.ndarray:
    """Return a row of MEASURES for each route, taken just after its meal."""
    cells = len(streets.exits)
    out = np.zeros((len(routes), MEASURES))
    after = np.empty(len(snake) + 1, np.int32)
    wait = np.empty(cells, np.int32)
    face_wait = np.empty(streets.face_count, np.int32)
    meal = np.empty(cells, np.int32)
    scratch = np.empty((4, 3 * cells + 4), np.int32)
    for k in range(len(routes) if len(after) < cells else 0):
        steps = lengths[k]
        for index in range(len(after)):
            after[index] = routes[k, steps - 1 - index] if index < steps else snake[index - steps]
        time_body(streets, after, wait, face_wait)
        time_meals(streets, after[0], wait, face_wait, solid_tail, scratch, meal)
        _measure_free_cells(streets, neighbours, wait, face_wait, meal, len(after), out[k])
        _measure_body(streets, neighbours, wait, after, out[k])
    return out


@helper
def _measure_free_cells(
    streets: Streets,
    neighbours: np.ndarray,
    wait: np.ndarray,
    face_wait: np.ndarray,
    meal: np.ndarray,
    length: int,
    out: np.ndarray,
) -> None:
    times = squares = edge = blocks = block_waits = crossings = crossing_waits = 0
    for cell in range(len(wait)):
        if wait[cell]:
            continue
        times += meal[cell]
        squares += meal[cell] * meal[cell]
        block = streets.faces[cell, 0]
        crossing = streets.faces[cell, 1]
        blocks += face_wait[block] > 0
        block_waits += face_wait[block]
        if crossing == streets.rim:
            for side in range(4):
                edge += neighbours[cell, side] >= len(wait)
        else:
            crossings += face_wait[crossing] > 0
            crossing_waits += face_wait[crossing]
    free = len(wait) - length
    out[MEAL_TIME] = times / free
    out[MEAL_TIME_RMS] = np.sqrt(squares / free)
    out[FREE_EDGE] = edge
    out[SHADED_BLOCKS], out[LASTING_SHADED_BLOCKS] = blocks, block_waits / length
    out[SHADED_CROSSINGS], out[LASTING_SHADED_CROSSINGS] = crossings, crossing_waits / length


@helper
def _measure_body(
    streets: Streets, neighbours: np.ndarray, wait: np.ndarray, snake: np.ndarray, out: np.ndarray
) -> None:
    exposed = lasting_exposed = edge = folds = off_centre = 0
    for cell in snake:
        stays = wait[cell]
        for side in range(4):
            beside = neighbours[cell, side]
            if beside >= len(wait):
                edge += stays
            else:
                is_free = wait[beside] == 0
                exposed += is_free
                lasting_exposed += stays * is_free
                folds += wait[beside] * (wait[beside] < stays - 1)
        y, x = divmod(cell, streets.width)
        off_centre += stays * (abs(2 * x + 1 - streets.width) + abs(2 * y + 1 - streets.height))
    out[EXPOSED_SIDES], out[LASTING_EXPOSED_SIDES] = exposed, lasting_exposed / len(snake)
    out[LASTING_EDGE], out[LASTING_FOLDS] = edge / len(snake), folds / len(snake)
    out[LASTING_OFF_CENTRE] = off_centre / len(snake) / streets.width
