"""Where the snake and the first food lie when a game starts."""

from dataclasses import dataclass

import numpy as np

from snake_env.rules import geometry
from snake_env.rules.geometry import DX, DY, RIGHT, Cell
from snake_env.rules.level import Level
from snake_env.rules.presets import Preset


@dataclass(frozen=True)
class Opening:
    snake: tuple[Cell, ...]  # empty: drawn at random in each game
    heading: int
    length: int
    food: tuple[Cell, ...]


def settle_start(start: str | None, level: Level, preset: Preset) -> str | None:
    """The final value of the option `start`. None: where the level or the preset puts the snake."""
    height, width = level.obstacles.shape
    has_own_start = level.snake or (preset.head and preset.size == (width, height))
    return start or (None if has_own_start else "center")


def lay_out(
    start: str | None, wanted_length: int | None, level: Level, preset: Preset, wrap: bool
) -> Opening:
    if start is None and len(level.snake) > 1:
        drawn = len(level.snake)
        if wanted_length not in (None, drawn):
            raise ValueError(
                f"start_length={wanted_length}, but the level draws a snake of {drawn}"
            )
        return Opening(level.snake, level.heading, drawn, level.food)

    height, width = level.obstacles.shape
    head = (width // 2, height // 2)
    heading = RIGHT
    usual_length = preset.length
    if start is None and level.snake:
        head = level.snake[0]
        usual_length = 1
    elif start is None and preset.head:
        head = preset.head
        heading = preset.heading

    free = ~level.obstacles
    leaves_room_for_food = int(free.sum()) - 1
    for x, y in level.food:
        free[y, x] = False
    line: list[Cell] = []
    if start == "random":
        room = geometry.longest_line(free, wrap)
        place = "on this board"
    else:
        line = _line_behind(head, heading, free, wrap)
        room = len(line)
        place = f"behind a head at {head}"
        if not room:
            raise ValueError(
                f"the snake would start at {head}, which the level has filled; "
                "mark a head with '@' or use start='random'"
            )
    length = wanted_length or max(1, min(usual_length, room, leaves_room_for_food))
    if length > room:
        raise ValueError(f"start_length={length} does not fit: there is room for {room} {place}")
    return Opening(tuple(line[:length]), heading, length, level.food)


def _line_behind(head: Cell, heading: int, free: np.ndarray, wrap: bool) -> list[Cell]:
    height, width = free.shape
    line: list[Cell] = []
    for back in range(width if DX[heading] else height):
        x, y = head[0] - back * DX[heading], head[1] - back * DY[heading]
        inside = 0 <= x < width and 0 <= y < height
        if not (wrap or inside) or not free[y % height, x % width]:
            break
        line.append((x % width, y % height))
    return line
