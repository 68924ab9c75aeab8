"""What a registered id stands for."""

import gymnasium as gym

from snake_env.base import checks
from snake_env.base.files import Json

_ENTRY_POINT = "snake_env.env:SnakeEnv"


def snake_ids() -> list[str]:
    """Those of the game for one snake, with any that a user has registered for it."""
    specs = gym.registry.values()
    return [s.id for s in specs if s.entry_point == _ENTRY_POINT and not s.additional_wrappers]


def is_snake_id(id: object) -> bool:
    return _plain(id) in snake_ids()


def options_of(id: object, name: str = "env") -> tuple[Json, int | None]:
    """The options that an id for one snake sets, and its limit on an episode's steps."""
    spec = gym.spec(checks.choice(name, _plain(id), snake_ids()))
    return dict(spec.kwargs), spec.max_episode_steps


def overridden(of_id: Json, options: Json) -> Json:
    """An id's options under those given beside it. A board of one's own replaces its list."""
    has_own_board = options.keys() & {"width", "height", "level"}
    if has_own_board and isinstance(of_id.get("levels"), list):
        return {name: value for name, value in of_id.items() if name != "levels"} | options
    return of_id | options


def _plain(id: object) -> object:
    return id.removeprefix("snake_env:") if isinstance(id, str) else id
