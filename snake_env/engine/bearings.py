"""Places as a head sees them, in either game."""

import numpy as np

from snake_env.compiler.jit import Record, inlined, unsigned
from snake_env.rules.geometry import DX, DY

STEP_X = np.array(DX)  # compiled code indexes arrays faster than tuples
STEP_Y = np.array(DY)


@inlined
def turned(dx: int, dy: int, heading: int) -> tuple[int, int]:
    """How far ahead, and how far to the right."""
    forward_x, forward_y = STEP_X[unsigned(heading)], STEP_Y[unsigned(heading)]
    return dx * forward_x + dy * forward_y, dy * forward_x - dx * forward_y


@inlined
def strides_in_window(radius: int, heading: int) -> tuple[int, int]:
    """How far a step in x, and one in y, move through a flat window in which the head faces up."""
    forward_x, forward_y = STEP_X[unsigned(heading)], STEP_Y[unsigned(heading)]
    side = 2 * radius + 1
    return -side * forward_x - forward_y, -side * forward_y + forward_x


@inlined
def distances_to_edges(rules: Record, x: int, y: int, heading: int) -> tuple[int, int, int, int]:
    """Ahead, right, behind and left."""
    up, right, down, left = y, rules.width - 1 - x, rules.height - 1 - y, x
    if heading & 1:
        up, right, down, left = right, down, left, up
    if heading & 2:
        up, right, down, left = down, left, up, right
    return up, right, down, left


@inlined
def fill_bearing(rules: Record, heading: int, dx: int, dy: int, out: np.ndarray) -> None:
    """Four numbers: how far ahead and to the right, in sides of the board, and their signs."""
    ahead, right = turned(dx, dy, heading)
    side = np.float32(max(rules.width, rules.height))
    out[0] = np.float32(ahead) / side
    out[1] = np.float32(right) / side
    out[2] = min(max(ahead, -1), 1)
    out[3] = min(max(right, -1), 1)
