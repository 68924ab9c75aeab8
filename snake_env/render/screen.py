"""What a window and a terminal have in common."""

from dataclasses import dataclass
from typing import Protocol

from snake_env.rules import Board

# Keys are lower-case names ("up", "space", "escape", "f3") or characters ("w", "+").
# Closing the window reads as QUIT. HIDDEN says that the board could not be seen for a while.
QUIT, HIDDEN = "escape", "hidden"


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
