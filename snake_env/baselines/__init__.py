"""Players to measure against. Each has `reset()`, and `act(board)` for an absolute direction."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from snake_env.base import files
from snake_env.base.files import Json
from snake_env.players import entrant, networks
from snake_env.players.bot import SoloBot
from snake_env.players.errors import UnsupportedBoardError
from snake_env.players.names import ONE_SNAKE as NAMES
from snake_env.players.policy import Policy
from snake_env.players.seat import Seat, on_boards
from snake_env.players.weights import Weights
from snake_env.rules import Board, ids
from snake_env.rules.options import GAME_OPTIONS, game_in

__all__ = ["NAMES", "Player", "UnsupportedBoardError", "load"]

_SCRIPTED = {
    "random": "simple:RandomPlayer",
    "greedy": "simple:GreedyPlayer",
    "search": "search:SearchPlayer",
    "cycle": "hamiltonian.cycle:CyclePlayer",
    "planner": "planner:Planner",
    "optimal": "optimal:OptimalPlayer",
}


class Player(Protocol):
    def reset(self) -> None:
        """Forget the last game."""

    def act(self, board: Board) -> int:
        """Return 0 for up, 1 right, 2 down or 3 left."""


def load(name: files.PathLike) -> Player:
    """Return the player with one of NAMES, or any other that `evaluate` takes.

    One that needs observations is shown those of the game that it learned on, or of Snake-v0.
    """
    found = resolve(name)
    player = found.make()
    if isinstance(player, Policy) or entrant.can_take(getattr(player, "act", None), "board"):
        return found.at_home(player)
    return on_boards(Seat(found, game_in(found.learned_with)))


def resolve(
    source: object, env: str | None = None, options: Json | None = None, **how: Any
) -> entrant.Entrant:
    """An entrant for one snake. It is seen by the `options`, its own, and those of `env`, in turn.

    `how` has further fields of it.
    """
    found = entrant.resolve(source, _CATALOGUE)
    given = (ids.options_of(env)[0] if env else {}) | found.learned_with | (options or {})
    own = {name: given[name] for name in given if name not in (*GAME_OPTIONS, "max_episode_steps")}
    return replace(found, options=own, **how)


def _shipped(name: str) -> object:
    if name in _SCRIPTED:
        return pkgutil.resolve_name(f"{__name__}.{_SCRIPTED[name]}")()
    player = _from_weights(
        Weights.load(Path(__file__).with_name("trained_weights") / f"{name}.npz")
    )
    player.learned_with = {}  # a baseline is there for whatever game the user has
    return player


def _from_weights(weights: Weights) -> Any:
    if weights.kind.startswith("arena"):
        raise UnsupportedBoardError(entrant.PLAYS_IN_THE_ARENA)
    try:
        if weights.kind == "champion":
            return pkgutil.resolve_name(f"{__name__}.champion:Champion")(weights)
        return (
            networks.network_of(weights) if weights.kind == "network" else networks.Table(weights)
        )
    except KeyError as missing:
        raise ValueError(f"it has no {missing}") from None


_CATALOGUE = entrant.Catalogue(NAMES, _shipped, _from_weights, SoloBot)
