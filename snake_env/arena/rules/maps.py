"""Maps: where hazards lie, where snakes start, and where food may appear.

The named ones are Battlesnake's (github.com/BattlesnakeOfficial/rules), by its team and
contributors. Their cells are given as that engine counts them, with y pointing up.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snake_env.base import checks
from snake_env.rules.geometry import Cell
from snake_env.rules.map_text import MapText

NAMES = (
    *("arcade_maze", "hz_islands_bridges", "hz_rivers_bridges"),
    *("hz_inner_wall", "hz_rings", "hz_columns", "snail_mode"),
)
MADE_FOR_WALLS = "arcade_maze", "hz_islands_bridges"
MAX_CHARACTERS = 100_000
_DRAWINGS = Path(__file__).with_name("drawings")
_STACKS = "23456789"
_LEGEND = "'#' or '~' hazard, '2' to '9' stacked hazards, '.' empty, '@' start, 'F' food cell"

_ARCADE_STARTS = [(4, 7), (14, 7), (4, 17), (14, 17), (9, 9), (9, 13)]
_ARCADE_FOOD = [(9, 11), (1, 1), (9, 1), (17, 1), (9, 5), (4, 7), (14, 7), (3, 11), (15, 11)]
_ARCADE_FOOD += [(4, 17), (9, 17), (14, 17)]
_ISLANDS_STARTS = [(3, 1), (1, 3), (9, 7), (7, 9), (3, 9), (1, 7), (7, 1), (9, 3)]
_RIVERS_STARTS = [(1, 1), (3, 3), (9, 9), (7, 7), (1, 9), (3, 9), (9, 1), (7, 3)]


class Map(NamedTuple):
    """Cells are numbers, as in compiled code."""

    hazards: np.ndarray  # (height, width): how many lie on each cell
    food_cells: Sequence[int]
    starts: Sequence[int] = ()  # with none, snakes start as they do without a map
    starts_in_pairs: bool = False  # each snake takes one of the next pair
    shuffled_starts: int = 0  # otherwise the first so many are shuffled, and the rest follow
    most_snakes: int | None = None


def checked_source(source: object) -> str | None:
    """A name, or a map's text in a tidy form. Battlesnake's `standard` is no map."""
    if source is None:
        return None
    if not isinstance(source, str):
        raise ValueError(f"map must be a name or a map's text, not {checks.show(source)}")
    if len(source) > MAX_CHARACTERS:
        raise ValueError(f"map has {len(source):,} characters; the limit is {MAX_CHARACTERS:,}")
    if source.lower() == "royale":
        raise ValueError("royale is a ruleset here, and gives the hazards of the map of that name")
    if re.fullmatch(r"[A-Za-z][\w-]*", source):
        name = checks.choice("map", source.lower(), ("standard", *NAMES))
        return None if name == "standard" else name
    if re.fullmatch(r"[^\r\n]*\.(txt|csv|map)", source):
        raise ValueError(f"map takes text, not the name {checks.show(source)}: read the file")
    return own_text(source)


@lru_cache(maxsize=64)
def map_for(source: str | None, width: int, height: int) -> Map:
    """`source` has been checked. The size is only a wish: most maps have their own."""
    match source:
        case None:
            return Map(np.zeros((height, width), np.bool_), range(width * height))
        case "arcade_maze":
            hazards = _drawn_hazards(source)
            food, starts = _numbers(hazards, _ARCADE_FOOD), _numbers(hazards, _ARCADE_STARTS)
            return Map(hazards, food, starts, shuffled_starts=4, most_snakes=len(starts))
        case "hz_islands_bridges":
            return _bridges(source, _ISLANDS_STARTS, most_snakes=4)
        case "hz_rivers_bridges":
            return _bridges(source, _RIVERS_STARTS, most_snakes=8)
        case _ if source in NAMES:
            return Map(_pattern(source, width, height), range(width * height))
    return _own_map(_glyphs(source))


def _drawn_hazards(name: str) -> np.ndarray:
    return _glyphs((_DRAWINGS / f"{name}.txt").read_text(encoding="utf-8")) == "#"


def _bridges(name: str, starts: list[Cell], most_snakes: int) -> Map:
    hazards = _drawn_hazards(name)
    food = np.flatnonzero(~hazards).tolist()
    return Map(hazards, food, _numbers(hazards, starts), True, most_snakes=most_snakes)


def _pattern(name: str, width: int, height: int) -> np.ndarray:
    """The hazards of a map that comes in many sizes."""
    if width != height or width not in range(7, 26, 2):
        raise ValueError(f"{name} needs a square with an odd side of 7 to 25, not {width}x{height}")
    y, x = np.indices((height, width))
    from_the_edge = np.minimum.reduce([x, y, width - 1 - x, height - 1 - y])
    return {
        "hz_inner_wall": from_the_edge == 1,
        "hz_rings": (from_the_edge % 2 == 1) & (from_the_edge + 1 < width // 2),
        "hz_columns": (x % 2 == 1) & (y % 2 == 1),
        "snail_mode": np.zeros((height, width), np.bool_),  # its snakes leave their own
    }[name]


def _own_map(glyphs: np.ndarray) -> Map:
    hazards = np.vectorize(f"#{_STACKS}".find)(glyphs) + 1
    food = np.flatnonzero(glyphs == "F" if "F" in glyphs else hazards == 0).tolist()
    starts = np.flatnonzero(glyphs == "@").tolist()
    return Map(hazards, food, starts, shuffled_starts=len(starts), most_snakes=len(starts))


@lru_cache(maxsize=64)
def own_text(text: str) -> str:
    """A user's drawing, tidied: the same map always has the same text."""
    drawn = MapText(text.replace("~", "#"), "map", _LEGEND, _STACKS)
    for y, row in enumerate(drawn.rows):
        if stray := re.search(f"[^#.@F{_STACKS}]", row):
            raise drawn.error((stray.start(), y), f"{stray[0]!r} is not one of {_LEGEND}")
    return "".join(f"{row}\n" for row in drawn.rows)


def _glyphs(drawing: str) -> np.ndarray:
    return np.array([list(row) for row in drawing.split()])


def _numbers(hazards: np.ndarray, cells: list[Cell]) -> list[int]:
    height, width = hazards.shape
    return [(height - 1 - up) * width + x for x, up in cells]
