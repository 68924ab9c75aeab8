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
        self._outcomes = game.reset(seed)
        self.lasted, self.trapped = [0] * len(seats), [False] * len(seats)
        self._alive, self.is_over = list(range(len(seats))), False

    def advance(self, peoples_moves: Mapping[int, int] | None = None) -> None:
        games = self.game.games
        directions = np.zeros((1, len(self._seats)), np.int64)
        for me in self._alive:
            seat = self._seats[me]
            directions[:, me] = (
                seat.directions(games, games.all, me) if seat else (peoples_moves or {})[me]
            )
        before, self._outcomes = self._outcomes, self.game.step(directions)
        for me in list(self._alive):
            if self._outcomes[me][-1]["length"]:
                self.lasted[me] += 1
            else:
                self.trapped[me] = not before[me][-1]["action_mask"].any()
                self._alive.remove(me)
        self.is_over = self.game.is_over
        for me, seat in enumerate(self._seats) if self.is_over else ():
            if seat:
                seat.finish(games, games.all, me)

    def replay(self) -> Replay:
        return self.game.replay(self.names)
