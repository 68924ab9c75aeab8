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
        self.game = game
        self.names = [name[-MAX_NAME:] for name in names]
        self.lasted = [0] * len(seats)
        self.trapped = [False] * len(seats)
        self.is_over = False
        self._seats = seats
        self._alive = list(range(len(seats)))
        game.restart(seed)

    def advance(self, peoples_moves: Mapping[int, int] | None = None) -> None:
        game = self.game
        directions = np.zeros((1, len(self._seats)), np.int64)
        for me in self._alive:
            if seat := self._seats[me]:
                directions[:, me] = seat.directions(game.engine, game.which, me)
            else:
                directions[:, me] = (peoples_moves or {})[me]
        masks = game.report.action_mask[0].copy()
        game.play(directions)
        for me in list(self._alive):
            if game.report.length.item(me):
                self.lasted[me] += 1
            else:
                self.trapped[me] = not masks[me].any()
                self._alive.remove(me)
        self.is_over = game.is_over()
        for me, seat in enumerate(self._seats) if self.is_over else ():
            if seat:
                seat.finish(game.engine, game.which, me)

    def replay(self) -> Replay:
        return self.game.replay(self.names)
