"""Snake for Gymnasium. Importing this package registers its ids."""

import gymnasium as _gym
import lazy_loader as _lazy_loader

from snake_env.rules.presets import PRESETS as _PRESETS

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
__all__ = [name for name in _names if name not in ("arena", "jax", "sb3")]  # these need extras

_EGOCENTRIC = {"obs_type": "egocentric", "action_type": "relative"}
_NEAR_SIGHTED = {"obs_type": "local", "view_radius": 2, "action_type": "relative"}
_GENERATED = {"width": 12, "height": 12, "num_levels": 1000, **_EGOCENTRIC}
_IDS: dict[str, dict[str, object]] = {
    "Snake-v0": {},
    "snake_env/Snake-v0": {},
    "Snake-Egocentric-v0": {**_EGOCENTRIC},
    "Snake-Blocks-v0": {"levels": "blocks", **_GENERATED},
    "Snake-Scatter-v0": {"levels": "scatter", **_GENERATED},
    "Snake-Hunger-v0": {"starve_after": 30, **_EGOCENTRIC},
    "Snake-Shift-v0": {"levels": ["8x8", "10x10"], **_EGOCENTRIC},
    "Snake-Memory-v0": {"width": 16, "height": 16, **_NEAR_SIGHTED},
    "Snake-Features-v0": {"obs_type": "features", "action_type": "relative"},
    **{f"Snake-{name.title()}-v0": {"preset": name} for name in _PRESETS},
    **{f"Snake-{side}x{side}-v0": {"width": side, "height": side} for side in (6, 20, 30)},
}
for _id, _options in _IDS.items():
    _gym.register(
        _id,
        entry_point="snake_env.env:SnakeEnv",
        vector_entry_point="snake_env.vector:SnakeVectorEnv",
        max_episode_steps=300 if _id == "Snake-Memory-v0" else None,
        kwargs=_options,
    )
_gym.register(
    "Snake-Duel-v0",
    entry_point="snake_env.arena.duel:DuelEnv",
    vector_entry_point="snake_env.arena.duel:DuelVectorEnv",
)
