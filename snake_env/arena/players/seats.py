"""Asking any player for its moves in a batch of games."""

from typing import Any

import numpy as np

from snake_env.arena.engine.engine import Engine
from snake_env.arena.players.loading import player_of
from snake_env.arena.players.native import NativePlayer
from snake_env.arena.players.remote import Remote
from snake_env.arena.rules.board import Board
from snake_env.base import checks
from snake_env.players.entrant import Entrant
from snake_env.players.errors import blaming
from snake_env.players.renewal import Renewal
from snake_env.players.submission import AtHome


class Seat:
    """One snake in each game. A player that reads boards may remember, so each game has its own."""

    def __init__(self, entrant: Entrant, games: int = 1, as_a_copy: bool = False) -> None:
        first = player_of(entrant, as_a_copy)
        self.is_native = isinstance(first, NativePlayer) and type(first).act is NativePlayer.act
        self.server = first if type(first) is Remote else None
        self.players = [first]
        if not self.is_native:
            self.players += [player_of(entrant, as_a_copy=True) for _ in range(games - 1)]
        self._renewals = [Renewal(entrant) for _ in self.players]
        self._entrant = entrant
        self._next_steps: dict[int, int] = {}  # of each game in which its player has moved

    def directions(self, engine: Engine, which: np.ndarray, me: int) -> np.ndarray:
        if self.is_native:
            return self.players[0].act_in(engine.batch, which, me)
        return np.array([self._ask(engine, i, me) for i in which.tolist()], np.int64)

    def finish(self, engine: Engine, which: np.ndarray, me: int) -> None:
        """These games are over. A player hears that once."""
        for i in which.tolist() if self._next_steps else ():
            if self._next_steps.pop(i, None) and hasattr(self.players[i], "end"):
                with blaming(self._entrant.name, lambda: "at the end of a game"):
                    self.players[i].end(engine.board(i), me)

    def _ask(self, engine: Engine, i: int, me: int) -> int:
        state = engine.get_state(i)
        if me not in state.board.alive:
            return 0
        is_new_game = self._next_steps.get(i) != state.steps
        self._next_steps[i] = state.steps + 1
        with blaming(
            self._entrant.name, lambda: f"on turn {state.board.turn} of seed {state.seed}"
        ):
            if is_new_game:
                self._begin(i)
            return checked_move(self.players[i], state.board, me)

    def _begin(self, i: int) -> None:
        player = self.players[i]
        if hasattr(player, "reset"):
            player.reset()
        else:
            bare = player.player if isinstance(player, AtHome) else player
            self.players[i] = self._entrant.at_home(self._renewals[i].renewed(bare))


def checked_move(player: Any, board: Board, me: int) -> int:
    return int(checks.actions(player.act(board, me), 1, 4)[0])
