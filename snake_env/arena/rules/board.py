"""A position as players and renderers see it."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from string import ascii_lowercase
from typing import Protocol

import numpy as np

from snake_env.arena.rules.options import Rules
from snake_env.base.files import Json
from snake_env.rules.base_rules import BaseBoard


class Cause(IntEnum):
    """Why a snake is out."""

    NONE = 0
    WALL = 1
    SELF = 2
    BODY = 3
    HEAD = 4
    STARVED = 5
    HAZARD = 6
    UNKNOWN = 7
    """Only in a game from Battlesnake's files, which don't say."""


@dataclass(frozen=True, eq=False, repr=False)
class Board(BaseBoard):
    """A read-only snapshot of a game, with no random state. Its constructor is not public."""

    rules: Rules
    snakes: tuple[np.ndarray, ...]
    """Int (length, 2): x and y, head first; empty once out."""
    health: tuple[int, ...]
    """0 once out."""
    food: np.ndarray
    """Int (foods, 2), row by row."""
    hazards: np.ndarray
    """Int (hazards, 2); a cell with several is listed again."""
    turn: int
    headings: tuple[int, ...]
    """Each snake's last move; up before its first."""
    safe_directions: tuple[tuple[int, ...], ...]
    """For each snake: those with no wall or body."""
    causes: tuple[Cause, ...]
    by: tuple[int, ...]
    """The other snake, after BODY or HEAD; otherwise -1."""

    @property
    def alive(self) -> tuple[int, ...]:
        """The numbers of the snakes that are still in."""
        return tuple(number for number, snake in enumerate(self.snakes) if len(snake))

    @cached_property
    def snake_cells(self) -> frozenset[tuple[int, int]]:
        """Of all snakes, for `(x, y) in board.snake_cells`. NumPy's `in` is another test."""
        return frozenset(tuple(cell) for snake in self.snakes for cell in snake.tolist())

    @property
    def is_over(self) -> bool:
        return len(self.alive) < (1 if self.rules.solo else 2)

    @property
    def winner(self) -> int | None:
        return self.alive[0] if self.is_over and self.alive else None

    def as_position(self) -> Json:
        """Plain values for `reset(options=...)`."""
        snakes = [
            {"body": body.tolist(), "health": health} if len(body) else None
            for body, health in zip(self.snakes, self.health, strict=True)
        ]
        cells = {"food": self.food.tolist(), "hazards": self.hazards.tolist()}
        return {"snakes": snakes, **cells, "turn": self.turn}

    def __str__(self) -> str:
        """Snake 0 is `a` with the head `A`, and so on. Food is `*`, and a hazard `~`."""
        rules = self.rules
        grid = np.full((rules.height, rules.width), ".")
        grid[self.hazards[:, 1], self.hazards[:, 0]] = "~"
        grid[self.food[:, 1], self.food[:, 0]] = "*"
        for number in self.alive:
            x, y = self.snakes[number].T
            grid[y, x] = ascii_lowercase[number]
            grid[y[0], x[0]] = letter_of(number)
        edge = ":" if rules.wrap else "#"
        rows = [edge * rules.width, *map("".join, grid.tolist()), edge * rules.width]
        return "".join(f"{edge}{row}{edge}\n" for row in rows)

    def __repr__(self) -> str:
        size = f"{self.rules.width}x{self.rules.height}"
        lengths = list(map(len, self.snakes))
        return f"<Arena board {size}, turn {self.turn}, lengths {lengths}>"

    def _key(self) -> tuple[object, ...]:
        cells = tuple(each.tobytes() for each in (*self.snakes, self.food, self.hazards))
        return self.rules, cells, self.health, self.turn, self.causes, self.by


class Boards(Protocol):
    """A game's boards in order, which may be made as they are asked for."""

    def __len__(self) -> int: ...
    def __getitem__(self, turn: int) -> Board: ...


@dataclass(frozen=True)
class State:
    """All of a game, from `get_state`: the board, and the random stream that lies behind it."""

    board: Board
    seed: int
    """`reset(seed=seed)` starts this episode again."""
    random: int
    steps: int
    """The count behind `max_episode_steps`."""


def letter_of(number: int) -> str:
    """What a snake is called in pictures and on screens."""
    return ascii_lowercase[number].upper()
