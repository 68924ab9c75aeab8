"""Snake for Gymnasium. Importing this package registers its ids."""

from typing import Any as _Any

import gymnasium as _gym
import lazy_loader as _lazy_loader

from snake_env.rules.presets import PRESETS as _PRESETS

__getattr__, __dir__, _names = _lazy_loader.attach_stub(__name__, __file__)  # see __init__.pyi
__all__ = [name for name in _names if name not in ("arena", "jax", "sb3")]  # these need extras

_EGOCENTRIC = {"obs_type": "egocentric", "action_type": "relative"}
_NEAR_SIGHTED = {"obs_type": "local", "view_radius": 2, "action_type": "relative"}
_GENERATED = {"width": 12, "height": 12, "num_levels": 1000, **_EGOCENTRIC}
_SUITE = {"width": 8, "height": 8, "starve_after": None, "max_episode_steps": 400}
_SUITE_NEAR = {**_SUITE, **_EGOCENTRIC, "view_radius": 2}
_SUITE_HUNGER = {**_SUITE_NEAR, "starve_terminates": True, "reward_starve": -1.0}
_SUITE_HUNGER["max_episode_steps"] = None
_SUITE_LEVELS = {**_SUITE, "obs_type": "centred", "levels": "blocks", "max_episode_steps": 200}
_IDS: dict[str, dict[str, _Any]] = {
    "Snake-v0": {},
    "snake_env/Snake-v0": {},
    "Snake-Egocentric-v0": {**_EGOCENTRIC},
    "Snake-Blocks-v0": {"levels": "blocks", **_GENERATED},
    "Snake-Scatter-v0": {"levels": "scatter", **_GENERATED},
    "Snake-Hunger-v0": {"starve_after": 30, **_EGOCENTRIC},
    "Snake-Shift-v0": {"levels": ["8x8", "10x10"], **_EGOCENTRIC},
    "Snake-Memory-v0": {"width": 16, "height": 16, "max_episode_steps": 300, **_NEAR_SIGHTED},
    "Snake-Features-v0": {"obs_type": "features", "action_type": "relative"},
    **{f"Snake-{name.title()}-v0": {"preset": name} for name in _PRESETS},
    **{f"Snake-{side}x{side}-v0": {"width": side, "height": side} for side in (6, 20, 30)},
    "SnakeSuite/Grid-v0": {**_SUITE},
    "SnakeSuite/GridControl-v0": {**_SUITE, "obs_type": "centred"},
    "SnakeSuite/Hunger-v0": {**_SUITE_HUNGER, "starve_after": 26},
    "SnakeSuite/HungerControl-v0": {**_SUITE_HUNGER, "starve_after": "auto"},
    "SnakeSuite/Memory-v0": {**_SUITE_NEAR, "hide_body": True},
    "SnakeSuite/MemoryControl-v0": {**_SUITE_NEAR},
    "SnakeSuite/Levels-v0": {**_SUITE_LEVELS, "num_levels": 5},
    "SnakeSuite/LevelsControl-v0": {**_SUITE_LEVELS, "num_levels": 0},
}
for _id, _options in _IDS.items():
    _gym.register(
        _id,
        entry_point="snake_env.env:SnakeEnv",
        vector_entry_point="snake_env.vector:SnakeVectorEnv",
        max_episode_steps=_options.pop("max_episode_steps", None),
        kwargs=_options,
    )
_gym.register(
    "Snake-Duel-v0",
    entry_point="snake_env.arena.duel:DuelEnv",
    vector_entry_point="snake_env.arena.duel:DuelVectorEnv",
)
