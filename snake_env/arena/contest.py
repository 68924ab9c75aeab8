"""One game between players."""

from collections.abc import Mapping, Sequence

import numpy as np

from snake_env.arena.game import Game
from snake_env.arena.players.seats import Seat
from snake_env.arena.replay import MAX_NAME, Replay


class Contest:
    """A seat of None is a person's. `lasted` has the turns that each snake has come through."""

    def __init__(
        self, game: Game, seats: Sequence[Seat | None], names: Sequence[str], seed: int
    ) -> None:
        self.game, self.seed, self._seats = game, seed, seats
        self.names = [name[-MAX_NAME:] for name in names]
        game.reset(seed)
        self.lasted = [0] * len(seats)
        self._alive, self.is_over = list(range(len(seats))), False

    def advance(self, peoples_moves: Mapping[int, int] | None = None) -> None:
        games = self.game.games
        directions = np.zeros((1, len(self._seats)), np.int64)
        for me in self._alive:
            seat = self._seats[me]
            directions[:, me] = (
                seat.directions(games, games.all, me) if seat else (peoples_moves or {})[me]
            )
        outcomes = self.game.step(directions)
        self._alive = [me for me, (*_, info) in enumerate(outcomes) if info["length"]]
        for me in self._alive:
            self.lasted[me] += 1
        self.is_over = self.game.is_over
        for me, seat in enumerate(self._seats) if self.is_over else ():
            if seat:
                seat.finish(games, games.all, me)

    def replay(self) -> Replay:
        return self.game.replay(self.names)
