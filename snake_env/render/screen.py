"""What a window and a terminal have in common."""

from dataclasses import dataclass
from typing import Any, Protocol

from snake_env.render.palette import Colour

Board = Any  # of one snake, or of the arena. Screens read only its rules' width and height
Inks = dict[tuple[int, int], Colour | None]  # None: the terminal's own colour, in bold

# Keys are lower-case names ("up", "space", "escape", "f3") or characters ("w", "+").
# Closing the window reads as QUIT. Where `show` has a time, it may also report HIDDEN, when the
# board could not be seen for a while, and UNFOCUSED, when keys have begun to go elsewhere.
QUIT, HIDDEN, UNFOCUSED = "escape", "hidden", "unfocused"
SYNONYMS = {"q": QUIT, "p": "space"}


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


class Artist(Protocol):
    """A module that draws one kind of board, as `picture.py` does."""

    def draw(
        self, board: Board, size: int | None, before: Board, progress: float, /, frame: Any = None
    ) -> Any: ...
    def follows(self, board: Board, before: Board) -> bool: ...
    def landmarks(self, board: Board) -> list[int]: ...
    def colours(self) -> list[Colour]: ...


class GlyphSet(Protocol):
    """A module that writes one kind of board as characters, as `glyphs.py` does."""

    def columns(self, board: Board, has_unicode: bool) -> int: ...
    def cells(self, board: Board, has_unicode: bool) -> tuple[list[list[str]], Inks]: ...
