"""The one protocol by which a player of one snake is asked, and an adapter to it for each kind."""

import enum
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from snake_env.base import checks
from snake_env.engine.engine import Engine
from snake_env.players.entrant import can_take, parameters
from snake_env.players.networks import TrainedPlayer
from snake_env.players.policy import Policy
from snake_env.players.sb3_models import Lens
from snake_env.rules.ruleset import action_toward

Call = Callable[..., Any]  # `call(function, *arguments)` runs a player's own code, and times it


class Shown(NamedTuple):
    """Some games as they stand, with a row for each."""

    engine: Engine
    which: np.ndarray
    masks: np.ndarray
    wrapped: Any = None  # their observations, if those came through wrappers

    @property
    def observations(self) -> Any:
        return self.engine.observe(self.which) if self.wrapped is None else self.wrapped


class Rows(enum.StrEnum):
    """How many games a player is shown at once."""

    ONE = "one"
    ANY = "any"  # a move follows from its own row alone, so games may be shared out in any way
    FIXED = "fixed"  # each game keeps its row, and its batch, until all have ended


class Adapter:
    rows = Rows.ONE
    gives_logits = False  # if it is to sample

    def __init__(self, player: Any, call: Call, sample: bool, lens: Lens) -> None:
        self.player = player
        self.call = call
        self.sample = sample
        self.lens = lens

    def reset(self, done: np.ndarray) -> None:
        """Forget these rows. All are flagged before a batch's first move."""
        if hasattr(self.player, "reset"):
            self.call(self.player.reset)

    def act(self, games: Shown) -> Any:
        """An action for each row, or a row of logits for each."""
        raise NotImplementedError


class BoardReader(Adapter):
    def act(self, games: Shown) -> Any:
        board = games.engine.board(0)
        direction = self.call(self.player.act, board)
        if type(direction) is not int or not 0 <= direction < 4:
            direction = checks.actions(direction, 1, 4).item()
        return [action_toward(board.rules, board.heading, direction)]


class Function(Adapter):
    def act(self, games: Shown) -> Any:
        return _as_a_batch(self.call(self.player, self.lens(games.observations)[0]))


class Predictor(Adapter):
    """It has `predict`, as Stable-Baselines3's models do, and perhaps a memory."""

    def reset(self, done: np.ndarray) -> None:
        super().reset(done)
        self._takes = parameters(self.player.predict)
        self._memory = None

    def act(self, games: Shown) -> Any:
        offered = {"deterministic": not self.sample, "state": self._memory}
        offered["action_masks"] = games.masks[0].copy()
        taken = {name: value for name, value in offered.items() if name in self._takes}
        choice = self.call(partial(self.player.predict, **taken), self.lens(games.observations)[0])
        if isinstance(choice, tuple):
            choice, self._memory = choice
        return _as_a_batch(choice)


class BatchFunction(Adapter):
    """It may remember, or draw one number for each row, so its batches are always the same."""

    rows = Rows.FIXED
    gives_logits = True

    def reset(self, done: np.ndarray) -> None:
        if hasattr(self.player, "reset"):
            self.call(self.player.reset, done)

    def act(self, games: Shown) -> Any:
        masks = [games.masks.copy()] if self._takes_masks else []
        return self.call(self.player, self.lens(games.observations), *masks)

    @cached_property
    def _takes_masks(self) -> bool:
        """A module of PyTorch's is called with anything, and its `forward` says what it takes."""
        return can_take(getattr(self.player, "forward", self.player), "observations", "masks")


class Network(Adapter):
    """Ours, or a stock model of Stable-Baselines3's."""

    rows = Rows.ANY
    gives_logits = True
    player: Policy

    def act(self, games: Shown) -> Any:
        ask = self.player.masked_logits if self.sample else self.player.choose
        return self.call(ask, *self.look_at(games))

    def look_at(self, games: Shown) -> tuple[np.ndarray, np.ndarray]:
        return self.lens(games.observations), games.masks


class NetworkOfBoards(Network):
    """For a game that can't be shown as the network knows it. It then makes its own view."""

    rows = Rows.ONE
    player: TrainedPlayer

    def look_at(self, games: Shown) -> tuple[np.ndarray, np.ndarray]:
        observation, mask = self.player.look_at(games.engine.board(0))
        return observation[None], mask[None]


def _as_a_batch(action: Any) -> Any:
    """Some return their one action in a list or an array."""
    return np.ravel(action) if np.ndim(action) else [action]
