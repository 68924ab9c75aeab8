"""One game behind Gymnasium's Env API."""

import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from snake_env import checks, positions
from snake_env.board import Board, State
from snake_env.display import METADATA, Display
from snake_env.game import LOOK, Game
from snake_env.rules import Ending, make_rules


class SnakeEnv(gym.Env[np.ndarray, Any]):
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
        self, *, render_mode: str | None = None, render_size: int | None = None, **options: Any
    ) -> None:
        rules = make_rules(**options)
        self._display = Display(rules, render_mode, render_size)
        self._game = Game(rules)
        self.render_mode = render_mode
        self.metadata = self._display.metadata
        self.observation_space, self.action_space = self._game.spaces()
        self._over = False
        self._warned = False

    @property
    def board(self) -> Board:
        """A read-only snapshot of the position."""
        return self._game.board(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a game; from `options={"snake": [[x, y], ...], "food": [[x, y], ...]}` if given."""
        game = self._game
        position = positions.requested_position(game.rules, options)
        if seed is not None:
            seed = checks.whole_number("seed", seed, 0)
            super().reset(seed=seed)
        elif not game.started:
            seed = int(self.np_random.integers(2**63))
        game.restart(seed, position)
        self._over = False
        self._display.show_if_human(game)
        observation, _, _, _, info = game.play(LOOK)
        return observation, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        outcome = self._game.play(action)
        if self._display.mode == "human":
            self.render()
        if outcome[2] or outcome[3]:
            if self._over and not self._warned:
                self._warned = True
                message = "step() after the game ended changes nothing; call reset()"
                warnings.warn(message, stacklevel=2)
            self._over = True
        return outcome

    def action_masks(self) -> np.ndarray:
        """Int8: 1 for each action that does not kill at once. A reversal is never marked."""
        return self._game.action_mask()

    def get_state(self) -> State:
        """Everything that decides the rest of the game, future food included."""
        return self._game.get_state(0)

    def set_state(self, state: State, seed: int | None = None) -> None:
        """Go back to a saved state. With a `seed`, future food is drawn anew."""
        self._game.set_state(state, seed)
        self._over = state.board.ending != Ending.NONE

    def get_keys_to_action(self) -> dict[tuple[int, ...], int]:
        """W, A, S and D, for `gymnasium.utils.play.play`."""
        keys = "wad" if self._game.rules.action_type == "relative" else "wdsa"
        return {(ord(key),): action for action, key in enumerate(keys)}

    def render(self) -> Any:
        return self._display.render(self.board)

    def close(self) -> None:
        self._display.close()
