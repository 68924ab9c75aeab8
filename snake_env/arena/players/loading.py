"""From what a user names to something that plays in the arena."""

import copy
import inspect
import os
from pathlib import Path
from typing import Any, Protocol

from snake_env import files
from snake_env.arena.battlesnake.protocol import USUAL_TIMEOUT_MS
from snake_env.arena.players import champion, scripted
from snake_env.arena.players.native import Minimax, Network, Scripted
from snake_env.arena.players.remote import Remote
from snake_env.arena.rules.board import Board
from snake_env.base import checks
from snake_env.baselines.weights import Weights
from snake_env.evaluation.loading import imported

NAMES = ("random", "greedy", "space", "minimax", "selfplay", "champion")
_SCRIPTED = {"random": scripted.RANDOM, "greedy": scripted.GREEDY, "space": scripted.SPACE}


class Player(Protocol):
    """It may also have `end(board, me)`, to hear how a game ended."""

    def reset(self) -> None:
        """Forget the last game."""

    def act(self, board: Board, me: int) -> int:
        """Return snake `me`'s move: 0 for up, 1 right, 2 down or 3 left."""


def load(source: files.PathLike) -> Player:
    """One of NAMES, a run of `train --arena`, `file.py:Name`, or a Battlesnake server's URL."""
    return Entrant(source).take()


class Entrant:
    """A player, and a way to get another for each game that runs at the same time."""

    def __init__(self, source: object, timeout_ms: int = USUAL_TIMEOUT_MS) -> None:
        if isinstance(source, str | os.PathLike):
            self.name = str(source)
            self._origin, self._first = _find(self.name, timeout_ms)
        else:
            self.name = getattr(source, "__name__", type(source).__name__)
            self._origin = source
            self._first = source() if inspect.isclass(source) else source
        self._is_taken = False
        try:
            inspect.signature(self._first.act).bind("board", "me")
        except (AttributeError, TypeError):
            raise ValueError(
                f"{self.name} is no player for the arena: it needs a method act(board, me)"
            ) from None

    def take(self) -> Any:
        """The player itself the first time, and after that another."""
        was_taken = self._is_taken
        self._is_taken = True
        return self.another() if was_taken else self._first

    def another(self) -> Any:
        return self._origin() if inspect.isclass(self._origin) else copy.deepcopy(self._origin)


def _find(name: str, timeout_ms: int) -> tuple[Any, Any]:
    """A class or a player to copy, and a player."""
    word = name.lower()
    path = Path(name)
    player: object
    if word in _SCRIPTED:
        player = Scripted(_SCRIPTED[word])
    elif word == "minimax":
        player = Minimax()
    elif word == "champion":
        player = champion.Champion()
    elif word == "selfplay":
        player = Network.load(Path(__file__).with_name("selfplay.npz"))
    elif word.startswith(("http://", "https://")):
        player = Remote(name, timeout_ms)
    elif path.is_dir():
        if not (path / "player.npz").exists():
            raise ValueError(f"{name} has no player.npz: give a run of `snake-env train --arena`")
        player = Network.load(path / "player.npz")
    elif path.suffix.lower() == ".npz":
        is_champion = Weights.load(path).kind == champion.KIND
        player = champion.Champion(weights=path) if is_champion else Network.load(path)
    elif path.suffix == ".py":
        raise ValueError(f"say which player in the file to use, as in {name}:MySnake")
    elif name.rpartition(":")[2].isidentifier() and ":" in name:
        return imported(name)
    else:
        try:
            checks.choice("player for the arena", name, NAMES)
        except ValueError as error:
            others = "file.py:Name, a run's folder, or a URL that begins with http://"
            raise ValueError(f"{error}; or give {others}") from None
    return player, player
