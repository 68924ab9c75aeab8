"""Keeping account of what a method takes from its games.

It is done in the engine, so no way into a batch goes round it by mistake.
"""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from snake_env.base.files import Json
from snake_env.compiler.jit import Direct
from snake_env.engine.base_engine import Arrays
from snake_env.engine.batch import Report
from snake_env.engine.engine import Engine
from snake_env.rules import Board
from snake_env.rules.positions import Position

TEST_SEEDS = range(2 * 10**9, 2 * 10**9 + 10**6)
MOST_GAMES = 65_536  # in one step, which bounds how far the last step can pass the budget
_POINTS = 100


class Ledger:
    """What all the batches of one run have used."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.moves = 0
        self.help: set[str] = set()
        # For each hundredth of the budget: the games that ended in it, and their total score.
        self._games = np.zeros(_POINTS, np.int64)
        self._scores = np.zeros(_POINTS, np.int64)

    def note_scores(self, scores: np.ndarray) -> None:
        point = min((self.moves - 1) * _POINTS // self.budget, _POINTS - 1)
        self._games[point] += len(scores)
        self._scores[point] += scores.sum()

    def curve(self) -> list[Json]:
        """Only of whole hundredths, since the few games that end in a part of one mislead."""
        whole = self.moves * _POINTS // self.budget
        return [
            {
                "moves": (point + 1) * self.budget // _POINTS,
                "score": round(self._scores.item(point) / self._games.item(point), 2),
            }
            for point in np.flatnonzero(self._games[:whole]).tolist()
        ]


class AccountedEngine(Engine):
    def __init__(
        self, engine: Engine, ledger: Ledger, take: Callable[[str], None], is_real_game: bool
    ) -> None:
        """It takes over the games of `engine`. `take(help)` notes that help, or refuses it."""
        vars(self).update(vars(engine))
        self.ledger = ledger
        self._take = take
        self._is_real_game = is_real_game

    def step(
        self,
        which: np.ndarray,
        moves: np.ndarray,
        restarts: bool,
        rewards: np.ndarray,
        report: Report,
        observations: np.ndarray | None = None,
    ) -> None:
        ledger = self.ledger
        if ledger.moves >= ledger.budget:
            raise ValueError(
                f"the task's budget of {ledger.budget:,} moves is spent. "
                "Train only while task.moves < task.budget"
            )
        if len(which) > MOST_GAMES:
            raise ValueError(f"a task steps at most {MOST_GAMES:,} games at once")
        super().step(which, moves, restarts, rewards, report, observations)
        ledger.moves += int(report.moves.sum())
        if self._is_real_game and restarts:  # simulated games make no curve
            ledger.note_scores(report.score[report.ended])

    def reset(self, which: np.ndarray, position: Position | None, is_seeded: bool) -> None:
        if position is not None:
            self._take("own positions")
        seeds = self.batch.games["seed"][which]
        if is_seeded and ((seeds >= TEST_SEEDS.start) & (seeds < TEST_SEEDS.stop)).any():
            first, last = TEST_SEEDS[0], TEST_SEEDS[-1]
            raise ValueError(f"the seeds from {first:,} to {last:,} are kept for the test games")
        super().reset(which, position, is_seeded)

    def arrays(self, names: Sequence[str]) -> Arrays:
        self._take("arrays")
        return super().arrays(names)

    def board(self, i: int) -> Board:
        self._take("boards")
        return super().board(i)

    def before_saving(self) -> None:
        self._take("saved states")

    def set_level_weights(self, weights: Any) -> None:
        self._take("level weights")
        super().set_level_weights(weights)

    def calls_for_one_game(self) -> tuple[Direct, Direct]:
        step, observe = super().calls_for_one_game()
        step.call = _refuse_one_game
        return step, observe

    def changing_arrays(self) -> NoReturn:
        raise ValueError("a task's batch can't be copied, since a copy's moves would not count")


def _refuse_one_game(*arguments: object) -> NoReturn:
    raise ValueError("a task counts a batch's moves, so step the whole batch and not one game")
