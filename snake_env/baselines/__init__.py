"""Players to measure against. Each has `reset()`, and `act(board)` for an absolute direction."""

import importlib
from pathlib import Path

from snake_env import files
from snake_env.base import checks
from snake_env.baselines.player import Player, UnsupportedBoardError

__all__ = ["NAMES", "Player", "UnsupportedBoardError", "load"]

_SCRIPTED = {
    "random": "simple.RandomPlayer",
    "greedy": "simple.GreedyPlayer",
    "search": "search.SearchPlayer",
    "cycle": "hamiltonian.cycle.CyclePlayer",
    "planner": "planner.Planner",
    "optimal": "optimal.OptimalPlayer",
}
_TRAINED = ("dqn", "ppo", "ppo-muon", "ppo-blocks", "ppo-scatter", "champion")
NAMES = (*_SCRIPTED, *_TRAINED)


def load(name: files.PathLike) -> Player:
    """Return the player with one of NAMES, or the one in a training run's folder or player.npz."""
    if str(name).lower() not in NAMES and (saved := Path(str(name), "player.npz")).is_file():
        name = saved
    if not str(name).lower().endswith(".npz"):
        name = checks.choice("player", name, NAMES)
        if name in _SCRIPTED:
            module, player = _SCRIPTED[name].rsplit(".", 1)
            return getattr(importlib.import_module(f"{__name__}.{module}"), player)()
        name = Path(__file__).with_name("trained_weights") / f"{name}.npz"
    from snake_env.baselines import trained

    return trained.load(name)
