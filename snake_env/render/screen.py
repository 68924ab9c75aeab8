"""What a window and a terminal have in common."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import ClassVar, Protocol

import numpy as np

from snake_env.render.palette import Colour

Inks = dict[tuple[int, int], Colour | None]  # None: the terminal's own colour, in bold

# Keys are lower-case names ("up", "space", "escape", "f3") or characters ("w", "+").
# Closing the window reads as QUIT. Where `show` has a time, it may also report HIDDEN, when the
# board could not be seen for a while, and UNFOCUSED, when keys have begun to go elsewhere.
QUIT = "escape"
HIDDEN = "hidden"
UNFOCUSED = "unfocused"
SYNONYMS = {"q": QUIT, "p": "space"}


class Ground(Protocol):
    """What is drawn of either game's rules."""

    drawn_by: ClassVar[str]
    width: int
    height: int

    @property
    def wrap(self) -> bool: ...
    @property
    def obstacles(self) -> np.ndarray: ...
    def __hash__(self) -> int: ...


class Board(Protocol):
    """Of either game. Screens leave all else about it to its artist or its glyphs."""

    @property
    def rules(self) -> Ground: ...


@dataclass(frozen=True)
class Panel:
    figures: dict[str, object]
    keys: dict[str, str]
    headline: str = ""
    hint: str = ""


class Screen(Protocol):
    def show(self, board: Board, panel: Panel | None, seconds: float | None) -> list[str]:
        """Show a board for that long, or with None until a key. Return the keys pressed."""
        ...


def artist_of(rules: Ground) -> ModuleType:
    """The module that draws this game's boards. Each has the functions that `picture.py` has."""
    return import_module(f"{rules.drawn_by}.picture")


def glyphs_of(rules: Ground) -> ModuleType:
    """The module that writes this game's boards as characters, as `glyphs.py` does."""
    return import_module(f"{rules.drawn_by}.glyphs")
