"""The ground that a game is played on."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from snake_env.rules import geometry


@dataclass(frozen=True)
class Terrain:
    """A board without its snake and food. Cell `(x, y)` has the number `y * width + x`."""

    width: int
    height: int
    wrap: bool
    blocked: bytes = field(repr=False)  # a byte a cell: 1 for an obstacle

    @property
    def area(self) -> int:
        """The number of cells, obstacles included."""
        return self.width * self.height

    @cached_property
    def open_cells(self) -> int:
        """The number of cells that are no obstacle: the length of a snake that has won."""
        return self.blocked.count(0)

    @property
    def has_obstacles(self) -> bool:
        return self.open_cells < self.area

    @property
    def obstacles(self) -> np.ndarray:
        """Read-only bool (height, width)."""
        return np.frombuffer(self.blocked, np.bool_).reshape(self.height, self.width)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """Read-only int32 (area + 1, 4): the cell that each direction leads to.

        One more cell, with the number `area`, stands for every wall and obstacle.
        """
        table = geometry.neighbour_table(self.obstacles, self.wrap)
        # An array over bytes can't be made writable again, and compiled code trusts this one.
        return np.frombuffer(table.tobytes(), np.int32).reshape(table.shape)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Terrain, (self.width, self.height, self.wrap, self.blocked)  # without the table
