"""One game behind Gymnasium's Env API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Unpack

from numpy.typing import ArrayLike

from snake_env.api.env import BaseEnv
from snake_env.api.games import Games
from snake_env.api.one_snake import Game
from snake_env.engine import levels
from snake_env.engine.engine import Engine
from snake_env.render.modes import METADATA, Display
from snake_env.rules import Board, Options, State, make_rules


class SnakeEnv(BaseEnv[Board, State]):
    """Steer a snake to food until it fills the board. docs/environment.md lists the options.

    Actions: 0 up, 1 right, 2 down, 3 left; or, if relative, 0 straight, 1 left, 2 right.
    Observations: by default float32 (4, height, width): body, head, food, obstacles.
    Rewards: by default 1 a food, -1 for dying, and 1 more for filling the board.
    Start: a snake of 3 in the middle, facing right, and one food on a random free cell.
    `reset(options=...)` may give another `snake` and `food` as [[x, y], ...], and a `level`.
    End: `terminated` at a wall, at its own body or on a full board; `truncated` when starved.
    Info: `score`, `length`, `ending`, `is_success` and `action_mask`, at reset and every step.
    """

    metadata = METADATA
    _game_type = Game
    game: Game

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        render_size: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        rules = make_rules(**options)
        self._attach(Games(Engine(rules)), Display(rules, render_mode, render_size))
        levels.warn_of_flaws(rules)

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """From the next episode on, draw levels in these proportions; with None, evenly."""
        with self.game.games.lock:
            self.game.engine.set_level_weights(weights)

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """W, A, S and D, for `gymnasium.utils.play.play`."""
        keys = "wad" if self.game.rules.action_type == "relative" else "wdsa"
        return {(ord(key),): action for action, key in enumerate(keys)}


@contextmanager
def for_a_person(env: SnakeEnv) -> Iterator[None]:
    """Nobody starves, and no move is skipped. Afterwards the env has its own game back."""
    game = env.game
    env.game = Game.alone(game.rules.but(starve_after=None, skip_forced=False))
    try:
        yield
    finally:
        env.game = game


def unwrap(env: object) -> SnakeEnv:
    unwrapped = getattr(env, "unwrapped", None)
    if not isinstance(unwrapped, SnakeEnv):
        raise ValueError(f"expected an env from gym.make('Snake-v0'), not {type(env).__name__}")
    return unwrapped
