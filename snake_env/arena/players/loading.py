"""The arena's own kinds of player, for the resolver."""

from functools import partial
from pathlib import Path
from typing import Any, Protocol

from snake_env.arena.battlesnake.protocol import USUAL_TIMEOUT_MS
from snake_env.arena.players import champion, scripted
from snake_env.arena.players.native import Minimax, Network, Scripted
from snake_env.arena.players.remote import Remote
from snake_env.arena.rules.board import Board
from snake_env.base import files
from snake_env.players import entrant
from snake_env.players.entrant import PLAYS_ALONE, Entrant
from snake_env.players.errors import UnsupportedBoardError, blaming
from snake_env.players.names import ARENA as NAMES
from snake_env.players.weights import ARENA_KIND, Weights

_SCRIPTED = {"random": scripted.RANDOM, "greedy": scripted.GREEDY, "space": scripted.SPACE}


class Player(Protocol):
    """It may also have `end(board, me)`, to hear how a game ended."""

    def reset(self) -> None:
        """Forget the last game."""

    def act(self, board: Board, me: int) -> int:
        """Return snake `me`'s move: 0 for up, 1 right, 2 down or 3 left."""


def load(source: files.PathLike) -> Player:
    """One of NAMES, a run of `train --arena`, `file.py:Name`, or a Battlesnake bot."""
    return player_of(resolve(source))


def resolve(source: object, timeout_ms: int = USUAL_TIMEOUT_MS) -> Entrant:
    from_bot = partial(Remote, timeout_ms=timeout_ms)
    return entrant.resolve(source, entrant.Catalogue(NAMES, _shipped, _from_weights, from_bot))


def player_of(found: Entrant, as_a_copy: bool = False) -> Any:
    """Each game that runs at the same time as another needs a copy."""
    with blaming(found.name):
        player = None if found.zip_path else found.make(as_a_copy)
        act = getattr(player, "act", None)
        if found.zip_path or (
            entrant.can_take(act, "board") and not entrant.can_take(act, "board", "me")
        ):
            raise UnsupportedBoardError(f"it has no act(board, me), so {PLAYS_ALONE}")
        if not entrant.can_take(act, "board", "me"):
            raise ValueError("it is no player for the arena: it needs a method act(board, me)")
    return player if type(player) is Remote else found.at_home(player)


def _shipped(name: str) -> object:
    if name in _SCRIPTED:
        return Scripted(_SCRIPTED[name])
    if name == "selfplay":
        return Network(Weights.load(Path(__file__).with_name("selfplay.npz")))
    return Minimax() if name == "minimax" else champion.Champion()


def _from_weights(weights: Weights) -> object:
    if weights.kind == champion.KIND:
        return champion.Champion(weights=weights)
    if weights.kind != ARENA_KIND:
        raise UnsupportedBoardError(PLAYS_ALONE)
    return Network(weights)
