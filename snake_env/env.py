"""One game behind Gymnasium's Env API."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Unpack

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import levels
from snake_env.engine.game import Game, Info
from snake_env.render.modes import METADATA, Display
from snake_env.rules import Board, Ending, Options, State, make_rules
from snake_env.rules.options import OPTIONS


class Settings:
    """What a user can and can't change on an env or a batch, once it is made."""

    declared = OPTIONS
    rules: Any
    display: Display

    @property
    def render_mode(self) -> str | None:
        return self.display.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.display.set_mode(mode)

    def __setattr__(self, name: str, value: object) -> None:
        # A subclass may keep a copy of an option, so only another value earns the warning.
        if name in self.declared and hasattr(self, "rules") and getattr(self.rules, name) != value:
            message = f"options are fixed once an env is made: setting {name} changes no game"
            warnings.warn(f"{message}. Make a new env with {name}=...", stacklevel=2)
        super().__setattr__(name, value)


@dataclass
class _Ends:
    """Kept apart from the env, whose own attributes are slow to set."""

    is_over: bool = False
    has_warned: bool = False


class SnakeEnv(Settings, gym.Env[np.ndarray, Any]):
    """Steer a snake to food until it fills the board. docs/environment.md lists the options.

    Actions: 0 up, 1 right, 2 down, 3 left; or, if relative, 0 straight, 1 left, 2 right.
    Observations: by default float32 (4, height, width): body, head, food, obstacles.
    Rewards: by default 1 a food, -1 for dying, and 1 more for filling the board.
    Start: a snake of 3 in the middle, facing right, and one food on a random free cell.
    End: `terminated` at a wall, at its own body or on a full board; `truncated` when starved.
    Info: `score`, `length`, `ending`, `is_success` and `action_mask`, at reset and every step.
    """

    metadata = METADATA

    def __init__(
        self,
        *,
        render_mode: str | None = None,
        render_size: int | None = None,
        **options: Unpack[Options],
    ) -> None:
        rules = make_rules(**options)
        display = Display(rules, render_mode, render_size)
        self._attach(Game.alone(rules), display)
        levels.warn_of_flaws(rules)

    @classmethod
    def over(cls, game: Game, display: Display) -> "SnakeEnv":
        """An env for a game that exists already, in a batch."""
        env = cls.__new__(cls)
        env._attach(game, display)
        return env

    def _attach(self, game: Game, display: Display) -> None:
        self.game, self.display, self.rules = game, display, game.rules
        self.metadata = display.metadata
        self.observation_space = game.games.observer.space()
        self.action_space = gym.spaces.Discrete(game.games.actions)
        self._ends = _Ends()

    @property
    def board(self) -> Board:
        """A read-only snapshot of the position."""
        return self.game.board()

    @property
    def np_random(self) -> np.random.Generator:
        """Assign a generator, and the next reset without a seed draws its seed from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.game.games.draw_next_seeds_from(generator, [self.game.index])
        self._np_random, self._np_random_seed = generator, -1

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[np.ndarray, Info]:
        """Start a game. `options` may give its `level`, and `snake` and `food` as [[x, y], ...]."""
        game = self.game
        position = levels.requested_position(game.rules, options)
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
            super().reset(seed=seed)
        elif not game.games.started:
            seed = int(self.np_random.integers(2**63))
        game.restart(seed, position)
        self._ends.is_over = False
        if self.display.mode == "human":
            self.render()
        return game.observe()

    def step(self, action: ArrayLike) -> tuple[np.ndarray, float, bool, bool, Info]:
        outcome = self.game.step(action)
        if self.display.mode == "human":
            self.render()
        if outcome[2] or outcome[3]:
            ends = self._ends
            if ends.is_over and not ends.has_warned:
                ends.has_warned = True
                message = "step() after the game ended changes nothing; call reset()"
                warnings.warn(message, stacklevel=2)
            ends.is_over = True
        return outcome

    def action_masks(self) -> np.ndarray:
        """Int8: 1 for each action that does not kill at once. A reversal is never marked."""
        return self.game.action_mask()

    def observe(self) -> np.ndarray:
        """The observation of the game as it stands, as after `set_state`."""
        return self.game.observe()[0]

    def get_state(self) -> State:
        """Everything that decides the rest of the game, future food included."""
        return self.game.get_state()

    def set_state(self, state: State, seed: int | None = None) -> None:
        """Go back to a saved state. With a `seed`, future food is drawn anew."""
        self.game.set_state(state, seed)
        self._ends.is_over = state.board.ending != Ending.NONE

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        """From the next episode on, draw levels in these proportions; with None, evenly."""
        self.game.games.set_level_weights(weights)

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """W, A, S and D, for `gymnasium.utils.play.play`."""
        keys = "wad" if self.game.rules.action_type == "relative" else "wdsa"
        return {(ord(key),): action for action, key in enumerate(keys)}

    def render(self) -> Any:
        return self.display.render(self.game.games, self.game.index)

    def close(self) -> None:
        self.display.close()


@contextmanager
def never_starving(env: SnakeEnv) -> Iterator[None]:
    """For a person's games. Afterwards the env has its own game back."""
    game = env.game
    env.game = Game.alone(game.rules.but(starve_after=None))
    try:
        yield
    finally:
        env.game = game


def unwrap(env: object) -> SnakeEnv:
    unwrapped = getattr(env, "unwrapped", None)
    if not isinstance(unwrapped, SnakeEnv):
        raise ValueError(f"expected an env from gym.make('Snake-v0'), not {type(env).__name__}")
    return unwrapped
