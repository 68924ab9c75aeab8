"""One game between players."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from snake_env.arena.game import Game
from snake_env.arena.players.remote import Referee
from snake_env.arena.players.seats import Seat
from snake_env.arena.replay import MAX_NAME, Replay
from snake_env.base.files import Json
from snake_env.players.errors import PlayerError


class Record(NamedTuple):
    """All that is kept of a contest. The lists go by snake."""

    seed: int
    names: list[str]
    moves: list[str]
    lasted: list[int]  # the turns that it came through
    causes: list[str]
    trapped: list[bool]  # it went out with no safe move
    winner: int | None
    faults: list[dict[int, str]]  # why a bot gave no move, by the turn
    milliseconds: list[np.ndarray]  # that each of its moves took
    error: PlayerError | None  # that ended the game early

    def replay(self, options: Json) -> Replay:
        played = len(self.moves[0])  # an error may have kept a last turn from being played
        missed = [[turn for turn in own if turn < played] for own in self.faults]
        default_moves = missed if any(missed) else None
        return Replay(options, {"seed": self.seed}, self.moves, self.names, default_moves)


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
        self.error: PlayerError | None = None
        self._seed = seed
        self._seats = seats
        self._alive = list(range(len(seats)))
        self._faults: list[dict[int, str]] = [{} for _ in seats]
        self._milliseconds: list[list[float]] = [[] for _ in seats]
        self._servers = {me: seat.server for me, seat in enumerate(seats) if seat and seat.server}
        game.restart(seed)
        self._referee = Referee(self._servers, game.board()) if self._servers else None

    def advance(self, peoples_moves: Mapping[int, int] | None = None) -> None:
        try:
            self._play(self._directions(peoples_moves or {}))
        except PlayerError as error:
            self.error = error
            raise

    def record(self) -> Record:
        board = self.game.board()
        ends = [cause.name for cause in board.causes], self.trapped, board.winner
        times = [np.array(own, np.float32) for own in self._milliseconds]
        game = self._seed, self.names, self.game.moves(), self.lasted
        return Record(*game, *ends, self._faults, times, self.error)

    def replay(self) -> Replay:
        return self.record().replay(self.game.rules.options)

    def _directions(self, peoples_moves: Mapping[int, int]) -> np.ndarray:
        game = self.game
        directions = np.zeros((1, len(self._seats)), np.int64)
        given = dict(peoples_moves)
        if self._referee:
            given |= self._referee.moves(game.board())
            for me, answer in self._referee.answers.items():
                self._milliseconds[me].append(answer.milliseconds)
                if answer.fault:
                    self._faults[me][self.lasted[me]] = answer.fault
        for me in self._alive:
            seat = self._seats[me]
            if seat and not seat.server:
                began = time.perf_counter()
                directions[:, me] = seat.directions(game.engine, game.which, me)
                self._milliseconds[me].append(1000 * (time.perf_counter() - began))
            else:
                directions[:, me] = given[me]
        return directions

    def _play(self, directions: np.ndarray) -> None:
        game = self.game
        # Finding the safe moves is slow, and only a snake whose mask is all ones can have none.
        may_be_trapped = any(map(all, game.report.action_mask.tolist()[0]))
        safe = game.engine.safe_directions(game.index) if may_be_trapped else ()
        game.play(directions)
        for me in list(self._alive):
            if game.report.length.item(me):
                self.lasted[me] += 1
            else:
                self.trapped[me] = may_be_trapped and not safe[me]
                self._alive.remove(me)
        self.is_over = game.is_over()
        if self.is_over and self._referee:
            self._referee.end(game.board())
        for me, seat in enumerate(self._seats) if self.is_over else ():
            if seat:
                seat.finish(game.engine, game.which, me)


def compile_for(game: Game, seats: Sequence[Seat | None]) -> None:
    """Let the players of our own move once, so that no pause to compile falls in a game."""
    game.restart(0)
    for seat in seats:
        if seat and seat.is_native:
            seat.directions(game.engine, game.which, 0)
    game.play(np.zeros((1, game.rules.num_snakes), np.int64))
    game.board()
