"""One game between players."""

from collections.abc import Mapping, Sequence

import numpy as np

from snake_env.arena.game import Game
from snake_env.arena.players.remote import Referee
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
        self._servers = {me: seat.server for me, seat in enumerate(seats) if seat and seat.server}
        game.restart(seed)
        self._referee = Referee(self._servers, game.board()) if self._servers else None

    def advance(self, peoples_moves: Mapping[int, int] | None = None) -> None:
        game = self.game
        directions = np.zeros((1, len(self._seats)), np.int64)
        given = dict(peoples_moves or {})
        if self._referee:
            given |= self._referee.moves(game.board())
        for me in self._alive:
            seat = self._seats[me]
            if seat and not seat.server:
                directions[:, me] = seat.directions(game.engine, game.which, me)
            else:
                directions[:, me] = given[me]
        safe = game.engine.safe_directions(game.index)
        game.play(directions)
        for me in list(self._alive):
            if game.report.length.item(me):
                self.lasted[me] += 1
            else:
                self.trapped[me] = not safe[me]
                self._alive.remove(me)
        self.is_over = game.is_over()
        if self.is_over and self._referee:
            self._referee.end(game.board())
        for me, seat in enumerate(self._seats) if self.is_over else ():
            if seat:
                seat.finish(game.engine, game.which, me)

    def replay(self) -> Replay:
        return self.game.replay(self.names)
