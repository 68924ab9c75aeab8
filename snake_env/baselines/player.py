"""What a player is."""

from typing import Protocol

from snake_env.rules import Board


class Player(Protocol):
    def reset(self) -> None:
        """Forget the last game."""

    def act(self, board: Board) -> int:
        """Return 0 for up, 1 right, 2 down or 3 left."""


class UnsupportedBoardError(ValueError):
    """A player says why it does not play this board."""
