"""Reading levels: text maps of obstacles, with an optional snake and food."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from snake_env.base import checks
from snake_env.rules.geometry import ARROWS, DX, DY, RIGHT, Cell
from snake_env.rules.map_text import MapText

MIN_SIDE, MAX_SIDE = 2, 1024
MAX_CHARACTERS = 2_000_000
_SHIPPED = Path(__file__).with_name("levels")


@dataclass(frozen=True, eq=False)
class Level:
    text: str  # tidied: the same map always has the same text
    obstacles: np.ndarray
    snake: tuple[Cell, ...]
    heading: int
    food: tuple[Cell, ...]


def open_level(width: int, height: int) -> Level:
    return Level("", np.zeros((height, width), np.bool_), (), RIGHT, ())


def level_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.txt"))


def read_level(level: object, wrap: bool) -> Level:
    """Read a text map, or a shipped level given by name."""
    if not isinstance(level, str):
        raise ValueError(f"level must be a text map or a level's name, not {checks.show(level)}")
    if len(level) > MAX_CHARACTERS:
        raise ValueError(f"level has {len(level):,} characters; the limit is {MAX_CHARACTERS:,}")
    if re.fullmatch(r"[A-Za-z][\w-]*", level):
        name = checks.choice("level", level.lower(), level_names())
        level = (_SHIPPED / f"{name}.txt").read_text(encoding="utf-8")
    elif re.fullmatch(r"[^\r\n]*\.(txt|csv|map|level)", level):
        raise ValueError(
            f"level takes a map's text, not the name {checks.show(level)}: read the file"
        )
    return _Map(level).level(wrap)


class _Map:
    """What a rectangle of glyphs means."""

    def __init__(self, text: str) -> None:
        source = MapText(text)
        self.rows = source.rows
        self.error = source.error
        self.width, self.height = len(self.rows[0]), len(self.rows)
        if not all(MIN_SIDE <= side <= MAX_SIDE for side in (self.width, self.height)):
            size = f"{self.width}x{self.height}"
            raise ValueError(f"level is {size}; each side must be {MIN_SIDE} to {MAX_SIDE}")

    def find(self, glyphs: str) -> list[Cell]:
        pattern = re.compile(f"[{re.escape(glyphs)}]")
        return [(at.start(), y) for y, row in enumerate(self.rows) for at in pattern.finditer(row)]

    def direction(self, cell: Cell) -> int:
        return ARROWS.index(self.rows[cell[1]][cell[0]])

    def snake(self, wrap: bool) -> list[Cell]:
        snake = self.find("@")
        body = self.find(ARROWS)
        if len(snake) > 1:
            raise self.error(snake[1], "a second head '@'; a level has one snake")
        behind: dict[Cell, Cell] = {}
        for cell in body:
            direction = self.direction(cell)
            x, y = cell[0] + DX[direction], cell[1] + DY[direction]
            ahead = (x % self.width, y % self.height) if wrap else (x, y)
            if behind.setdefault(ahead, cell) != cell:
                raise self.error(cell, "two body cells point at the same cell")
        while snake and snake[-1] in behind:
            snake.append(behind.pop(snake[-1]))
        for stray in behind.values():
            raise self.error(stray, "this body cell does not lead to a head '@'")
        return snake

    def level(self, wrap: bool) -> Level:
        snake = self.snake(wrap)
        glyphs = np.frombuffer("".join(self.rows).encode(), np.uint8)
        return Level(
            text="\n".join(self.rows),
            obstacles=glyphs.reshape(self.height, self.width) == ord("#"),
            snake=tuple(snake),
            heading=self.direction(snake[1]) if len(snake) > 1 else RIGHT,
            food=tuple(self.find("F")),
        )
