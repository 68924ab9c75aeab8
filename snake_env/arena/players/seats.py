"""Asking any player for its moves in a batch of games."""

from typing import Any

import numpy as np

from snake_env import checks
from snake_env.arena.board import Board
from snake_env.arena.games import Games
from snake_env.arena.players.loading import Entrant
from snake_env.arena.players.native import NativePlayer
from snake_env.evaluation.outcome import blaming


class Seat:
    """One snake in each game. A player that reads boards may remember, so each game has its own."""

    def __init__(self, entrant: Entrant) -> None:
        self._entrant = entrant
        self.players: dict[int, Any] = {0: entrant.take()}
        first = type(self.players[0])
        self._is_native = issubclass(first, NativePlayer) and first.act is NativePlayer.act

    def directions(self, games: Games, which: np.ndarray, me: int) -> np.ndarray:
        if self._is_native:
            with games.lock:
                return self.players[0].act_in(games.batch, which, me)
        return np.array([self._ask(games, i, me) for i in which.tolist()], np.int64)

    def finish(self, games: Games, which: np.ndarray, me: int) -> None:
        """These games are over."""
        for i in which.tolist() if hasattr(self.players[0], "end") else ():
            with blaming(self._entrant.name, lambda: "at the end of a game"):
                self.players.get(i, self.players[0]).end(games.board(i), me)

    def _ask(self, games: Games, i: int, me: int) -> int:
        board, seed = games.board(i), games.batch.games["seed"].item(i)
        if me not in board.alive:
            return 0
        with blaming(self._entrant.name, lambda: f"on turn {board.turn} of seed {seed}"):
            is_new = i not in self.players or games.moves_made(i) == 0
            if i not in self.players:
                self.players[i] = self._entrant.another()
            return asked(self.players[i], board, me, is_new)


def asked(player: Any, board: Board, me: int, is_new_game: bool) -> int:
    if is_new_game and hasattr(player, "reset"):
        player.reset()
    return int(checks.actions(player.act(board, me), 1, 4)[0])
