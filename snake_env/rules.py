"""The options of a game, checked once and then fixed."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from snake_env import checks, geometry
from snake_env.geometry import DX, DY, RIGHT, Cell
from snake_env.level import MAX_SIDE, MIN_SIDE, Level, read_level
from snake_env.presets import NO_PRESET, PRESETS, Preset


class Ending(IntEnum):
    """Why a game is over. Obstacles count as WALL."""

    NONE = 0
    WALL = 1
    SELF = 2
    STARVED = 3
    WON = 4


CHOICES = {
    "start": ("center", "random"),
    "reverse": ("ignore", "fatal"),
    "action_type": ("absolute", "relative"),
    "obs_type": ("grid", "cells", "egocentric", "features", "pixels"),
}
MAX_STEPS = 2**62
_DEFAULTS: dict[str, Any] = {
    "preset": None,
    "width": 10,
    "height": 10,
    "level": None,
    "start": None,
    "start_length": None,
    "num_food": None,
    "wrap": False,
    "solid_tail": False,
    "reverse": "ignore",
    "starve_after": "auto",
    "action_type": "absolute",
    "obs_type": "grid",
    "view_radius": 5,
    "reward_food": 1.0,
    "reward_death": -1.0,
    "reward_win": 1.0,
    "reward_step": 0.0,
    "reward_closer": 0.0,
}
OPTIONS = tuple(_DEFAULTS)
VIEW_OPTIONS = ("obs_type", "action_type", "view_radius")  # these change no game


@dataclass(frozen=True)
class Start:
    snake: tuple[Cell, ...]  # empty: drawn at random in each game
    heading: int
    length: int
    food: tuple[Cell, ...]


@dataclass(frozen=True)
class Rules:
    """Every option with its final value. Made by `make_rules`; read it as `board.rules`."""

    preset: str | None
    width: int
    height: int
    level: str | None
    start: str | None  # None: where the level or the preset puts the snake
    start_length: int
    num_food: int
    wrap: bool
    solid_tail: bool
    reverse: str
    starve_after: int | None
    action_type: str
    obs_type: str
    view_radius: int
    reward_food: float
    reward_death: float
    reward_win: float
    reward_step: float
    reward_closer: float
    _obstacles: bytes = field(repr=False)
    _start: Start = field(repr=False)

    @property
    def options(self) -> dict[str, Any]:
        """Plain JSON values that make these rules again."""
        return {name: getattr(self, name) for name in OPTIONS}

    @property
    def obstacles(self) -> np.ndarray:
        """Read-only bool (height, width)."""
        return np.frombuffer(self._obstacles, np.bool_).reshape(self.height, self.width)

    @cached_property
    def open_cells(self) -> int:
        """The length of a snake that has won."""
        return self._obstacles.count(0)

    @cached_property
    def _neighbours(self) -> np.ndarray:
        return geometry.neighbour_table(self.obstacles, self.wrap)

    def __getstate__(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}


def preset_of(rules: Rules) -> Preset:
    return PRESETS[rules.preset] if rules.preset else NO_PRESET


def action_count(rules: Rules) -> int:
    return 3 if rules.action_type == "relative" else 4


def action_toward(rules: Rules, heading: int, direction: int) -> int:
    """The action that asks for an absolute direction. Relative ones can't go back: straight."""
    if rules.action_type == "absolute":
        return direction
    turn = (direction - heading) % 4
    return geometry.TURNS.index(turn) if turn in geometry.TURNS else 0


def direction_of(rules: Rules, heading: int, action: int) -> int:
    """The absolute direction that an action asks for."""
    return action if rules.action_type == "absolute" else (heading + geometry.TURNS[action]) % 4


def make_rules(**given: Any) -> Rules:
    """Check the options, fill in the rest, and raise ValueError if no game can be played."""
    if "size" in given:
        raise ValueError("unknown option 'size'. Did you mean 'width' and 'height'?")
    for name in given:
        checks.choice("option", name, OPTIONS)
    preset = NO_PRESET
    if given.get("preset") is not None:
        preset = PRESETS[checks.choice("preset", given["preset"], PRESETS)]
    options = _checked(_DEFAULTS | preset.options | given)

    level = _level(options, given)
    start = _start(options, preset, level)
    open_cells = int((~level.obstacles).sum())
    num_food = options["num_food"] or max(1, len(level.food))
    if len(level.food) > num_food:
        raise ValueError(f"the level has {len(level.food)} foods, but num_food is {num_food}")
    if start.length + num_food > open_cells:
        raise ValueError(
            f"a snake of {start.length} and num_food={num_food} need "
            f"{start.length + num_food} open cells, but the board has {open_cells}"
        )
    if options["starve_after"] == "auto":
        options["starve_after"] = 2 * open_cells
    options["height"], options["width"] = level.obstacles.shape
    options.update(level=level.text or None, start_length=start.length, num_food=num_food)
    return Rules(**options, _obstacles=level.obstacles.tobytes(), _start=start)


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    """Check each option on its own, and turn NumPy's scalars into Python's."""
    for name, value in options.items():
        if value is None and (_DEFAULTS[name] is None or name == "starve_after"):
            continue
        if name in CHOICES:
            options[name] = checks.choice(name, value, CHOICES[name])
        elif name in ("width", "height"):
            options[name] = checks.whole_number(name, value, MIN_SIDE, MAX_SIDE)
        elif name in ("start_length", "num_food"):
            options[name] = checks.whole_number(name, value, 1)
        elif name == "view_radius":
            options[name] = checks.whole_number(name, value, 1, MAX_SIDE)
        elif name in ("wrap", "solid_tail"):
            options[name] = checks.flag(name, value)
        elif name.startswith("reward_"):
            options[name] = checks.real_number(name, value)
        elif name == "starve_after" and not (isinstance(value, str) and value == "auto"):
            label = "starve_after, unless 'auto' or None,"
            options[name] = checks.whole_number(label, value, 1, MAX_STEPS)
    return options


def _level(options: dict[str, Any], given: dict[str, Any]) -> Level:
    if options["level"] is None:
        return Level("", np.zeros((options["height"], options["width"]), np.bool_), (), RIGHT, ())
    level = read_level(options["level"], options["wrap"])
    for side, size in zip(("height", "width"), level.obstacles.shape, strict=True):
        if given.get(side, size) != size:
            raise ValueError(f"{side}={given[side]}, but the level sets the {side} to {size}")
    return level


def _start(options: dict[str, Any], preset: Preset, level: Level) -> Start:
    """Lay out the first snake, and settle the option `start`."""
    wrap, wanted = options["wrap"], options["start_length"]
    height, width = level.obstacles.shape
    head, heading, default_length = (width // 2, height // 2), RIGHT, preset.length
    preset_board = _DEFAULTS | preset.options
    keeps_preset_board = (width, height) == (preset_board["width"], preset_board["height"])
    if options["start"] is None:
        if len(level.snake) > 1:
            if wanted not in (None, len(level.snake)):
                drawn = len(level.snake)
                raise ValueError(f"start_length={wanted}, but the level draws a snake of {drawn}")
            return Start(level.snake, level.heading, len(level.snake), level.food)
        if level.snake:
            head, default_length = level.snake[0], 1
        elif preset.head and keeps_preset_board:
            head, heading = preset.head, preset.heading
        else:
            options["start"] = "center"

    free = ~level.obstacles
    for x, y in level.food:
        free[y, x] = False
    line: list[Cell] = []
    if options["start"] == "random":
        room, place = geometry.longest_line(free, wrap), "on this board"
    else:
        line = _line_behind(head, heading, free, wrap)
        room, place = len(line), f"behind a head at {head}"
        if not room:
            raise ValueError(
                f"the snake would start at {head}, which the level has filled; "
                "mark a head with '@' or use start='random'"
            )
    leaves_room_for_food = int((~level.obstacles).sum()) - 1
    length = wanted or max(1, min(default_length, room, leaves_room_for_food))
    if length > room:
        raise ValueError(f"start_length={length} does not fit: there is room for {room} {place}")
    return Start(tuple(line[:length]), heading, length, level.food)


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
