"""One arena game, which remembers its moves."""

import numpy as np

from snake_env.arena import positions
from snake_env.arena.board import Board, State
from snake_env.arena.games import Games
from snake_env.arena.options import Rules
from snake_env.arena.replay import Replay
from snake_env.engine.game import Info
from snake_env.files import Json
from snake_env.rules.geometry import LETTERS

Outcome = tuple[float, bool, bool, Info]  # a seat's reward, terminated, truncated and info


class Game:
    def __init__(self, rules: Rules, max_steps: int | None, is_duel: bool = False) -> None:
        self.games, self.rules = Games(rules, 1, max_steps, is_duel), rules
        self._results = self.games.blank_results(1)  # used again, since making them takes time
        self._start: Json = {}
        self._directions = bytearray()  # one for each snake and turn
        self._is_over = False

    @property
    def board(self) -> Board:
        return self.games.board(0)

    @property
    def is_over(self) -> bool:
        self.games.require_start()
        return self._is_over

    def reset(self, seed: int | None, options: object = None) -> list[Outcome]:
        position = positions.requested_position(self.rules, options, self.games.is_duel)
        self.games.reset(self.games.all, seed, position)
        return self._begun(self.board.as_position() if position else {})

    def step(self, directions: np.ndarray) -> list[Outcome]:
        """`directions` is (1, snakes). A game that is over stays as it is."""
        self.games.step_into(self._results, directions, False)
        if not self._is_over:
            self._directions.extend(directions.tolist()[0])
        return self._outcomes()

    def set_state(self, state: State, seed: int | None) -> list[Outcome]:
        self.games.set_state(0, state, seed)
        random = self.games.batch.games["random"].item(0)
        return self._begun(self.board.as_position() | {"random": random})

    def replay(self, names: list[str] | None = None) -> Replay:
        self.games.require_start()
        start = {"seed": self.games.batch.games["seed"].item(0), **self._start}
        letters = self._directions.translate(
            bytes.maketrans(bytes(range(4)), LETTERS.encode())
        ).decode()
        moves = [letters[at :: self.rules.num_snakes] for at in range(self.rules.num_snakes)]
        return Replay(self.rules.options, start, moves, names)

    def _begun(self, start: Json) -> list[Outcome]:
        """Its rewards mean nothing."""
        self._start = start
        self._directions.clear()
        self.games.report(self._results[1])
        return self._outcomes()

    def _outcomes(self) -> list[Outcome]:
        rewards, report = self._results
        outcomes, masks, self._is_over = [], report.action_mask.copy(), True
        for me in range(self.games.seats):
            info = {
                "cause": report.cause.item(me),
                "by": report.by.item(me),
                "length": report.length.item(me),
                "is_success": report.is_success.item(me),
                "action_mask": masks[0, me],
            }
            terminated, truncated = report.terminated.item(me), report.truncated.item(me)
            self._is_over &= terminated or truncated
            outcomes.append((rewards.item(me), terminated, truncated, info))
        return outcomes
