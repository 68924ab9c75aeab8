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
    return _level_in(MapText(level), wrap)


def _level_in(drawn: MapText, wrap: bool) -> Level:
    width, height = len(drawn.rows[0]), len(drawn.rows)
    if not all(MIN_SIDE <= side <= MAX_SIDE for side in (width, height)):
        raise ValueError(f"level is {width}x{height}; each side must be {MIN_SIDE} to {MAX_SIDE}")
    ways = {(x, y): ARROWS.index(drawn.rows[y][x]) for x, y in _cells_with(ARROWS, drawn)}
    snake = _snake_in(drawn, ways, wrap)
    glyphs = np.frombuffer("".join(drawn.rows).encode(), np.uint8)
    return Level(
        text="\n".join(drawn.rows),
        obstacles=glyphs.reshape(height, width) == ord("#"),
        snake=tuple(snake),
        heading=ways[snake[1]] if len(snake) > 1 else RIGHT,
        food=tuple(_cells_with("F", drawn)),
    )


def _cells_with(glyphs: str, drawn: MapText) -> list[Cell]:
    pattern = re.compile(f"[{re.escape(glyphs)}]")
    return [(at.start(), y) for y, row in enumerate(drawn.rows) for at in pattern.finditer(row)]


def _snake_in(drawn: MapText, ways: dict[Cell, int], wrap: bool) -> list[Cell]:
    """`ways` has the direction in which each cell of the body points."""
    snake = _cells_with("@", drawn)
    if len(snake) > 1:
        raise drawn.error(snake[1], "a second head '@'; a level has one snake")
    behind: dict[Cell, Cell] = {}
    for cell, direction in ways.items():
        x, y = cell[0] + DX[direction], cell[1] + DY[direction]
        ahead = (x % len(drawn.rows[0]), y % len(drawn.rows)) if wrap else (x, y)
        if behind.setdefault(ahead, cell) != cell:
            raise drawn.error(cell, "two body cells point at the same cell")
    while snake and snake[-1] in behind:
        snake.append(behind.pop(snake[-1]))
    for stray in behind.values():
        raise drawn.error(stray, "this body cell does not lead to a head '@'")
    return snake
