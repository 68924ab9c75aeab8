"""One arena game, which remembers its moves."""

from typing import TYPE_CHECKING

import numpy as np

from snake_env.api.env import OneGame
from snake_env.api.games import BaseGame, Games
from snake_env.arena.engine.engine import Engine
from snake_env.arena.rules.board import Board, State
from snake_env.arena.rules.options import Rules
from snake_env.base.files import Json
from snake_env.engine.base_engine import Info
from snake_env.rules.geometry import LETTERS

if TYPE_CHECKING:
    from snake_env.arena.replay import Replay

_LETTER_OF_DIRECTION = bytes.maketrans(bytes(range(4)), LETTERS.encode())


class Game(BaseGame[Engine]):
    """`rewards` and `report` are those of its latest turn, with one row."""

    def __init__(self, games: Games[Engine], index: int = 0) -> None:
        super().__init__(games, index)
        self.rules = self.engine.rules
        self.rewards, self.report = self.engine.blank_results(1)  # used again, which saves time
        self.keeps_moves = True
        self._masks = self.report.action_mask.reshape(self.engine.seats, -1)
        self._start: Json = {}
        self._directions = bytearray()  # one for each snake and turn

    @classmethod
    def alone(cls, rules: Rules, max_steps: int | None) -> "Game":
        return cls(Games(Engine(rules, 1, max_steps)))

    def __reduce__(self) -> tuple[object, ...]:
        state = {name: getattr(self, name) for name in ("keeps_moves", "_start", "_directions")}
        return *super().__reduce__(), state

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state)
        if self.games.started:
            self.look()

    def restart(self, seed: int | None = None, position: object = None) -> None:
        super().restart(seed, position)
        self._begin(self.board().as_position() if position else {})

    def set_state(self, state: object, seed: int | None = None) -> None:
        super().set_state(state, seed)
        self._begin(self.board().as_position() | {"random": self.get_state().random})

    def play(self, directions: np.ndarray) -> None:
        """`directions` is (1, snakes). A game that is over stays as it is."""
        with self.games as engine:
            turns = engine.steps_made(self.index)
            engine.step(self.which, directions, False, self.rewards, self.report)
            if engine.steps_made(self.index) > turns:
                self._directions.extend(directions.tolist()[0])

    def look(self) -> None:
        """Bring `report` up to date."""
        with self.games as engine:
            engine.report_in(self.which, self.report)

    def is_over(self) -> bool:
        return self.report.ended.item(0)

    def outcome(self, me: int) -> tuple[float, bool, bool, Info]:
        """A seat's reward, terminated, truncated and info."""
        report = self.report
        info = {
            "cause": report.cause.item(me),
            "by": report.by.item(me),
            "length": report.length.item(me),
            "is_success": report.is_success.item(me),
            "action_mask": self._masks[me].copy(),
        }
        return self.rewards.item(me), report.terminated.item(me), report.truncated.item(me), info

    def moves(self) -> list[str]:
        """A letter a turn for each snake."""
        letters = self._directions.translate(_LETTER_OF_DIRECTION).decode()
        return [letters[at :: self.rules.num_snakes] for at in range(self.rules.num_snakes)]

    def replay(self) -> "Replay":
        from snake_env.arena.replay import Replay  # with its reviews, it is slow to load

        seed = self.get_state().seed
        if not self.keeps_moves:
            raise ValueError("a batch keeps no moves, so its games have no replay")
        return Replay(self.rules.options, {"seed": seed, **self._start}, self.moves())

    def _begin(self, start: Json) -> None:
        self._start = start
        self._directions.clear()
        self.look()


class ArenaGameEnv(OneGame[Board, State]):
    """What `parallel_env` and the duel have in common."""

    game: Game

    def replay(self) -> "Replay":
        """The game since the last `reset` or `set_state`."""
        return self.game.replay()

    def catch_up(self, seed: int | None) -> None:
        super().catch_up(seed)
        self.game.keeps_moves = False
        if self.game.games.started:
            self.game.look()
