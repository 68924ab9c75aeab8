"""A position as players and renderers see it, and its text form."""

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from snake_env.rules.base_rules import BaseBoard
from snake_env.rules.geometry import directions_along
from snake_env.rules.presets import Glyphs
from snake_env.rules.ruleset import Rules, preset_of
from snake_env.rules.terrain import Terrain


class Ending(IntEnum):
    """Why a game is over. Obstacles count as WALL."""

    NONE = 0
    WALL = 1
    SELF = 2
    STARVED = 3
    WON = 4

    @property
    def is_death(self) -> bool:
        return self in (Ending.WALL, Ending.SELF)


@dataclass(frozen=True, eq=False, repr=False)
class Board(BaseBoard):
    """A read-only snapshot of a game. It has no random state, so it can't give away future food.

    Envs make boards; its constructor is not public.
    """

    rules: Rules
    snake: np.ndarray
    """Int (length, 2): x and y, head first."""
    food: np.ndarray
    """Int (foods, 2)."""
    heading: int
    """0 up, 1 right, 2 down, 3 left."""
    safe_directions: tuple[int, ...]
    """Those that don't kill at once; never a reversal."""
    score: int
    hunger: int
    """Moves since the last food."""
    ending: Ending
    level: int | None = None
    """Its number, if the env has `levels`."""

    @cached_property
    def snake_cells(self) -> frozenset[tuple[int, int]]:
        """For `(x, y) in board.snake_cells`. NumPy's `in` is true if an x or a y alone matches."""
        return frozenset(map(tuple, self.snake.tolist()))

    @property
    def terrain(self) -> Terrain:
        return self.rules.terrain

    @property
    def obstacles(self) -> np.ndarray:
        """Bool (height, width)."""
        return self.rules.obstacles

    def as_level(self) -> str:
        """This position as a map, for the option `level`. A lone head faces right there."""
        rows = glyph_rows(self, Glyphs(empty="."))
        return "\n".join("".join(row[1:-1]) for row in rows[1:-1])

    def __str__(self) -> str:
        rows = glyph_rows(self, preset_of(self.rules).glyphs)
        return "".join("".join(row) + "\n" for row in rows)

    def __repr__(self) -> str:
        size = f"{self.rules.width}x{self.rules.height}"
        return f"<Board {size}, length {len(self.snake)}, ending {Ending(self.ending).name}>"

    def _key(self) -> tuple[object, ...]:
        cells = self.snake.tobytes(), self.food.tobytes()
        return self.rules, cells, self.heading, self.score, self.hunger, self.ending, self.level


@dataclass(frozen=True)
class State:
    """All of a game, from `get_state`: the board, and the random stream that lies behind it."""

    board: Board
    seed: int
    """`reset(seed=seed)` starts this episode again."""
    random: int
    # With `levels`, the board has only its own level's rules.
    env_rules: Rules | None = field(default=None, compare=False, repr=False)


def glyph_rows(board: Board, glyphs: Glyphs) -> list[list[str]]:
    """The board with its walls, as one string for each cell."""
    gap = " " * (glyphs.columns - 1)
    wall = glyphs.wall * glyphs.columns
    grid = np.where(board.obstacles, wall, glyphs.empty + gap)
    body = np.array([glyphs.body[way % len(glyphs.body)] + gap for way in range(4)])
    grid[board.food[:, 1], board.food[:, 0]] = glyphs.food + gap
    grid[board.snake[1:, 1], board.snake[1:, 0]] = body[directions_along(board.snake)]
    grid[board.snake[0, 1], board.snake[0, 0]] = glyphs.head + gap
    side = glyphs.side_wall or wall
    corner = glyphs.wall * len(side)
    edge = [corner, *[wall] * board.rules.width, corner]
    return [edge, *([side, *row, side] for row in grid.tolist()), list(edge)]
