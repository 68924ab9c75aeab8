"""Several snakes under Battlesnake's rules. docs/arena.md is the manual."""

import importlib as _importlib
import typing as _typing

from snake_env.arena.board import Board, Cause, State
from snake_env.arena.options import Options

if _typing.TYPE_CHECKING:
    from snake_env.arena.matches import match
    from snake_env.arena.parallel import parallel_env
    from snake_env.arena.players.loading import NAMES, Player, load
    from snake_env.arena.players.native import Minimax
    from snake_env.arena.replay import Replay
    from snake_env.arena.states import States
    from snake_env.arena.vector import make_vec

__all__ = [
    "NAMES",
    "Board",
    "Cause",
    "Minimax",
    "Options",
    "Player",
    "Replay",
    "State",
    "States",
    "load",
    "make_vec",
    "match",
    "parallel_env",
]

# Loaded on first use, because they bring in numba, and one of them PettingZoo.
_HOMES = {"match": "matches", "parallel_env": "parallel", "make_vec": "vector"}
_HOMES |= {"Replay": "replay", "States": "states", "Minimax": "players.native"}
_HOMES |= dict.fromkeys(("NAMES", "Player", "load"), "players.loading")


def __getattr__(name: str) -> _typing.Any:
    if name in _HOMES:
        return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
