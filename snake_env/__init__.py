"""Snake for Gymnasium. Importing this package registers its ids."""

import importlib as _importlib
import typing as _typing

import gymnasium as _gym

from snake_env.rules import Board, Ending, Options, State, Terrain
from snake_env.rules.presets import PRESETS as _PRESETS
from snake_env.version import __version__

if _typing.TYPE_CHECKING:
    from snake_env import baselines
    from snake_env.engine.generators import generate_level
    from snake_env.engine.states import States
    from snake_env.env import SnakeEnv
    from snake_env.evaluation import evaluate
    from snake_env.interactive.person import play
    from snake_env.recording import RecordReplays
    from snake_env.replay import Replay
    from snake_env.training.learner.running import train

__all__ = [
    "Board",
    "Ending",
    "Options",
    "RecordReplays",
    "Replay",
    "SnakeEnv",
    "State",
    "States",
    "Terrain",
    "__version__",
    "baselines",
    "evaluate",
    "generate_level",
    "play",
    "train",
]

# Loaded on first use, because they bring in numba.
_HOMES = {
    "evaluate": "evaluation",
    "generate_level": "engine.generators",
    "play": "interactive.person",
    "RecordReplays": "recording",
    "Replay": "replay",
    "SnakeEnv": "env",
    "States": "engine.states",
    "train": "training.learner.running",
}

_EGOCENTRIC = {"obs_type": "egocentric", "action_type": "relative"}
_GENERATED = {"width": 12, "height": 12, "num_levels": 1000, **_EGOCENTRIC}
_IDS: dict[str, dict[str, object]] = {
    "Snake-v0": {},
    "snake_env/Snake-v0": {},
    "Snake-Egocentric-v0": {**_EGOCENTRIC},
    "Snake-Blocks-v0": {"levels": "blocks", **_GENERATED},
    "Snake-Scatter-v0": {"levels": "scatter", **_GENERATED},
    "Snake-Features-v0": {"obs_type": "features", "action_type": "relative"},
    **{f"Snake-{name.title()}-v0": {"preset": name} for name in _PRESETS},
    **{f"Snake-{side}x{side}-v0": {"width": side, "height": side} for side in (6, 20, 30)},
}
for _id, _options in _IDS.items():
    _gym.register(
        _id,
        entry_point="snake_env.env:SnakeEnv",
        vector_entry_point="snake_env.vector:SnakeVectorEnv",
        kwargs=_options,
    )
_gym.register(
    "Snake-Duel-v0",
    entry_point="snake_env.arena.duel:DuelEnv",
    vector_entry_point="snake_env.arena.duel:DuelVectorEnv",
)


def _board_as_png(board: Board) -> bytes:
    from snake_env.render.picture import png

    return png(board)


# Notebooks show a board as a picture. That is added here, since the rules know nothing of pictures.
Board._repr_png_ = _board_as_png  # type: ignore[attr-defined]


def __getattr__(name: str) -> _typing.Any:
    if name in ("arena", "baselines", "jax", "sb3"):
        return _importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(_importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
