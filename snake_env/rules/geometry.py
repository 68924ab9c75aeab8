"""Directions, and which cell lies beside which.

Users see cells as `(x, y)`. Compiled code numbers them `y * width + x`.
"""

import numpy as np

UP, RIGHT, DOWN, LEFT = range(4)
DX = (0, 1, 0, -1)
DY = (-1, 0, 1, 0)
ARROWS = "^>v<"
LETTERS = "URDL"
NAMES = ("up", "right", "down", "left")
TURNS = (0, 3, 1)  # quarter turns clockwise for the relative actions: straight, left, right

Cell = tuple[int, int]


def neighbour_table(obstacles: np.ndarray, wrap: bool) -> np.ndarray:
    """Return int32 (cells + 1, 4): where each direction leads.

    The last cell stands for all that lies outside the open cells, and leads to itself.
    """
    height, width = obstacles.shape
    outside = obstacles.size
    numbers = np.arange(obstacles.size, dtype=np.int32).reshape(height, width)
    numbers[obstacles] = outside
    if wrap:
        padded = np.pad(numbers, 1, mode="wrap")
    else:
        padded = np.pad(numbers, 1, constant_values=outside)
    table = np.full((outside + 1, 4), outside, np.int32)
    for direction, (dx, dy) in enumerate(zip(DX, DY, strict=True)):
        shifted = padded[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
        table[:outside, direction] = shifted.ravel()
    return table


def _room_behind(free: np.ndarray, wrap: bool) -> np.ndarray:
    """Return (H, W): the longest straight snake that fits, facing right, with its head there."""
    width = free.shape[1]
    rows = np.tile(free, 2) if wrap else free
    columns = np.arange(rows.shape[1])
    last_blocked = np.maximum.accumulate(np.where(rows, -1, columns), axis=1)
    return np.minimum(columns - last_blocked, width)[:, -width:]


def longest_line(free: np.ndarray, wrap: bool) -> int:
    """The longest straight snake that fits anywhere."""
    return int(max(_room_behind(free, wrap).max(), _room_behind(free.T, wrap).max()))


def directions_along(snake: np.ndarray) -> np.ndarray:
    """For each segment but the head, the direction to the next one toward the head."""
    offsets = snake[:-1] - snake[1:]
    dx, dy = np.where(np.abs(offsets) > 1, -np.sign(offsets), offsets).T  # far means wrapped
    return np.where(dx, 2 - dx, 1 + dy)
