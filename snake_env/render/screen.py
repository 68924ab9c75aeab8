"""What a window and a terminal have in common."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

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

    width: int
    height: int

    @property
    def wrap(self) -> bool: ...
    @property
    def obstacles(self) -> np.ndarray: ...
    def __hash__(self) -> int: ...


class Board(Protocol):
    """Of either game. Screens leave all else about it to an Artist or a GlyphSet."""

    @property
    def rules(self) -> Ground: ...


BoardT = TypeVar("BoardT", bound=Board, contravariant=True)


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


class Artist(Protocol[BoardT]):
    """A module that draws one kind of board, as `picture.py` does."""

    def draw(
        self,
        board: BoardT,
        size: int | None,
        before: BoardT | None,
        progress: float,
        /,
        frame: Any = None,
    ) -> Any: ...
    def follows(self, board: BoardT, before: BoardT) -> bool: ...
    def landmarks(self, board: BoardT) -> list[int]: ...
    def colours(self) -> list[Colour]: ...


class GlyphSet(Protocol[BoardT]):
    """A module that writes one kind of board as characters, as `glyphs.py` does."""

    def columns(self, board: BoardT, has_unicode: bool) -> int: ...
    def cells(self, board: BoardT, has_unicode: bool) -> tuple[list[list[str]], Inks]: ...
