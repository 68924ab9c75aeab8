"""One arena game, which remembers its moves."""

import numpy as np

from snake_env.arena import positions
from snake_env.arena.batch import Report
from snake_env.arena.board import Board, State
from snake_env.arena.games import Games
from snake_env.arena.options import Rules
from snake_env.arena.replay import Replay
from snake_env.files import Json


class Game:
    def __init__(self, rules: Rules, max_steps: int | None, is_duel: bool = False) -> None:
        self.games, self.rules = Games(rules, 1, max_steps, is_duel), rules
        self._start: Json = {}
        self._directions = bytearray()  # one for each snake and turn

    @property
    def board(self) -> Board:
        return self.games.board(0)

    def reset(self, seed: int | None, options: object = None) -> None:
        position = positions.requested_position(self.rules, options)
        self.games.reset(self.games.all, seed, position)
        self._start = self.board.as_position() if position else {}
        self._directions.clear()

    def step(self, directions: np.ndarray) -> tuple[np.ndarray, Report]:
        """`directions` is (1, snakes). A game that is over stays as it is."""
        steps = self.games.moves_made(0)
        outcome = self.games.step(directions, restarts=False)
        if self.games.moves_made(0) > steps:
            self._directions += bytes(directions[0].tolist())
        return outcome

    def set_state(self, state: State, seed: int | None) -> None:
        self.games.set_state(0, state, seed)
        random = self.games.batch.games["random"].item(0)
        self._start = state.board.as_position() | {"random": random}
        self._directions.clear()

    def replay(self, names: list[str] | None = None) -> Replay:
        self.games.require_start()
        start = {"seed": self.games.batch.games["seed"].item(0), **self._start}
        letters = self._directions.translate(bytes.maketrans(bytes(range(4)), b"URDL")).decode()
        moves = [letters[at :: self.rules.num_snakes] for at in range(self.rules.num_snakes)]
        return Replay(self.rules.options, start, moves, names)
