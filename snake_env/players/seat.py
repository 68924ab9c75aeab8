"""An entrant for one snake, loaded and fitted to one game."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.engine.engine import Engine
from snake_env.players.adapters import Network, Shown
from snake_env.players.entrant import Entrant
from snake_env.players.errors import blaming
from snake_env.players.fitting import fitted
from snake_env.players.generators import Generators
from snake_env.players.networks import by_direction
from snake_env.players.renewal import Renewal
from snake_env.rules import Board, State, make_rules
from snake_env.rules.ruleset import direction_of


class Seat:
    """All that the loop knows of a player. `isolation.IsolatedSeat` stands in for one."""

    def __init__(
        self,
        entrant: Entrant,
        game: Json,
        game_wrappers: VectorWrappers = (),
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.entrant = entrant
        self.seconds = 0.0  # that the player's own code has taken, by the clock
        self.generators: Any = Generators(lambda: [entrant.at_home(self.player)])
        self._clock = clock
        self._home = entrant.home
        self._renewal = Renewal(entrant)
        self.player = self._call(entrant.make_seeded)
        with blaming(entrant.name):
            self.adapter, self.fit = fitted(entrant, self.player, game, game_wrappers, self._call)
        self.rules = make_rules(**self.fit.shown | game)

    def begin(self, player_seed: bytes) -> None:
        """Before each game or batch."""
        player = self._renewal.renewed(self.player)
        if player is not self.player:
            self.player = self.adapter.player = player
            self.generators.adopt_new()
        self.generators.seed(player_seed)

    def reset(self, done: np.ndarray) -> None:
        if done.all():
            self.adapter.lens.reset()
        self.adapter.reset(done)

    def act(self, games: Shown) -> Any:
        """An action for each row, or a row of logits for each."""
        return self.adapter.act(games)

    def adopt_new_generators(self) -> bool:
        """Return whether there were any, which the games just played did not seed."""
        return self.generators.adopt_new()

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        with self._home:
            began = self._clock()
            answer = function(*arguments)
            self.seconds += self._clock() - began
        return answer


class OnBoards:
    """Any seat as a `Player`: it is handed the boards of its game in turn, and gives directions."""

    def __init__(self, seat: Seat) -> None:
        self.__name__ = seat.entrant.name
        self._seat = seat
        self.reset()

    def reset(self) -> None:
        self._seat.reset(np.ones(1, np.bool_))

    def act(self, board: Board) -> int:
        rules = self._seat.rules
        answer = checks.as_array(self._seat.act(self._shown(board)))
        action = answer.argmax() if answer.size == rules.num_actions else answer
        return direction_of(rules, board.heading, checks.actions(action, 1, 4).item())

    def _shown(self, board: Board) -> Shown:
        engine = self._engine
        engine.set_state(0, State(board, 0, 0))
        return Shown(engine, engine.all, engine.report(engine.all).action_mask)

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._seat.rules)


class _NetworkOnBoards(OnBoards):
    def chances(self, board: Board) -> np.ndarray:
        """Its probability for each direction."""
        network: Any = self._seat.adapter
        with self._seat.entrant.home:
            observations, masks = network.look_at(self._shown(board))
            probabilities = network.player.probabilities(observations[0], masks[0])
        return by_direction(probabilities, board.heading)


def on_boards(seat: Seat) -> Any:
    """Its own player if that reads boards. A network also has `chances(board)`."""
    if hasattr(seat.player, "act"):
        return seat.entrant.at_home(seat.player)
    return (_NetworkOnBoards if isinstance(seat.adapter, Network) else OnBoards)(seat)
