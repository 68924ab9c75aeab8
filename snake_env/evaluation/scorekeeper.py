"""Beginning a trial's games in the rows of a batch, and noting how they go."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper
from numpy.typing import ArrayLike

from snake_env.api.vector import Step, reset_mask
from snake_env.engine.base_engine import Info
from snake_env.engine.kernel import FORCED
from snake_env.replay.last_chance import was_trapped
from snake_env.replay.recording import Recording, spelled_out
from snake_env.rules import Ending
from snake_env.rules.geometry import TURNS
from snake_env.vector import SnakeVectorEnv

STEP_LIMIT = "STEP_LIMIT"


@dataclass(frozen=True)
class Outcome:
    """How one game went."""

    seed: int
    score: int
    moves: int  # with those that `skip_forced` made
    ending: str  # an Ending's name, or STEP_LIMIT
    thinking_seconds: float = field(repr=False, compare=False)
    cpu_seconds: float = field(repr=False, compare=False)  # the player's and the env's
    meals: np.ndarray = field(repr=False, compare=False)  # when each food was eaten
    recording: Recording | None = field(repr=False, compare=False)  # only where it is wanted
    level: int | None = field(default=None, repr=False)  # only with `levels`
    head: tuple[int, int] = field(default=(0, 0), repr=False, compare=False)  # at the end
    was_trapped: bool = field(default=False, repr=False, compare=False)  # it died with no safe move

    @property
    def steps(self) -> int:
        """Its moves, as `steps_to_win` and the JSON call them."""
        return self.moves


class Scorekeeper(VectorWrapper):
    """It lies inside all wrappers, so it has the true moves, and none can pick other games.

    Its batch counts moves, so each game's own `steps` are those.
    """

    def __init__(
        self,
        envs: SnakeVectorEnv,
        seeds: Sequence[int],
        record: bool,
        thinking_clock: Callable[[], float],
    ) -> None:
        super().__init__(envs)
        self.games = envs.games
        self.engine = envs.games.engine
        self.seeds = seeds
        self.playing = envs.games.all  # the rows whose first games are still on
        self.outcomes: dict[int, Outcome] = {}
        self._is_recording = record
        self._clocks = thinking_clock, time.process_time
        self._read_at = np.array([clock() for clock in self._clocks])
        self._seconds = np.zeros(2)  # of a game that is still on. All those share the time evenly
        self._has_stepped = False
        self._news: object = None

    def __getattr__(self, name: str) -> Any:
        """A user's first wrapper takes this for the batch itself, as it would in training."""
        return getattr(self.env, name)

    def begin(self) -> None:
        if self.engine.batch.pool is not None:
            self.engine.batch.pool.weights[:] = 0  # a curriculum may have set them
        self.games.reset(self.games.all, self.seeds)
        self._scores = np.zeros(self.num_envs, np.int64)
        self._meals: list[list[int]] = [[] for _ in self.seeds]
        self._directions = [bytearray() for _ in self.seeds]
        self._make_room()

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        """Begin the trial's games, whatever a wrapper asks for. A later call ends some."""
        if self._has_stepped:
            self.finish(reset_mask(options, self.num_envs))
            return self.env.reset(seed=seed, options=options)
        if any((options or {}).get(key) is not None for key in ("snake", "food", "level")):
            message = "a trial's games are fixed, so the start that a wrapper asks for is ignored"
            warnings.warn(message, stacklevel=2)
        self.env.reset(seed=self.seeds[0])  # which seeds the `np_random` that wrappers draw from
        self.begin()
        first = self.env.reset(seed=self.seeds)  # type: ignore[arg-type]
        self._first_positions = self._positions()
        return first

    def refuse_other_starts(self) -> None:
        """For after the wrappers' reset, in which they may have made moves or set states."""
        if not self._has_stepped and self._positions() != self._first_positions:
            raise ValueError("a wrapper put other games in place of the trial's: leave it out")

    def step(self, actions: ArrayLike) -> Step:
        """All rows. One whose first game has ended plays on, and counts no more."""
        headings = self.engine.batch.games["heading"][self.playing]
        step = self.env.step(actions)
        self._has_stepped = True
        self._note_directions(np.ravel(actions)[self.playing], headings)
        self._note(step[4]["score"][self.playing], (step[2] | step[3])[self.playing])
        return step

    def move(self, actions: np.ndarray) -> None:
        """Only the rows of `playing`, by checked actions. `masks` then has a row for each."""
        report = self._report
        headings = self.engine.batch.games["heading"][self.playing] if self._is_recording else None
        self.engine.step(self.playing, actions, False, self._rewards, report)
        self._note_directions(actions, headings)
        # Most moves change none of these, and bytes compare far sooner than arrays.
        news = report.score.tobytes(), report.terminated.tobytes(), report.truncated.tobytes()
        if news != self._news:
            self._news = news
            self._note(report.score, report.ended)

    def finish(self, done: np.ndarray) -> None:
        """`done` has a flag for every row, and a wrapper may have ended some games."""
        self._note(self._scores, done[self.playing])

    def recording(self, row: int) -> Recording:
        start = {"seed": self.seeds[row]}
        if (level := self.engine.level_of(row)) is not None:
            start["level"] = level
        return start, spelled_out(self.engine.rules, start, self._directions[row])

    def _positions(self) -> list[bytes]:
        return [array.tobytes() for array in self.engine.per_game()]

    def _make_room(self) -> None:
        self._rewards, self._report = self.engine.blank_results(len(self.playing))
        self.engine.report_in(self.playing, self._report)
        self.masks = self._report.action_mask
        self._news = None

    def _note_directions(self, actions: np.ndarray, headings: Any) -> None:
        if not self._is_recording:
            return
        if self.engine.rules.action_type == "relative":
            actions = (headings + np.take(TURNS, actions)) % 4
        for row, direction in zip(self.playing.tolist(), actions.tolist(), strict=True):
            directions = self._directions[row]
            directions.append(direction)
            directions.extend([FORCED] * (self.engine.steps_made(row) - len(directions)))

    def _note(self, scores: np.ndarray, ended: np.ndarray) -> None:
        """Each has a row for each of `playing`."""
        for place in (scores > self._scores).nonzero()[0].tolist():
            row = self.playing.item(place)
            meals = self._meals[row]
            meals += [self.engine.steps_made(row)] * (scores.item(place) - len(meals))
        self._scores = scores.copy()
        if np.count_nonzero(ended):
            now = np.array([clock() for clock in self._clocks])
            self._seconds += (now - self._read_at) / len(self.playing)
            self._read_at = now
            self.outcomes |= {row: self._outcome_of(row) for row in self.playing[ended].tolist()}
            self.playing = self.playing[~ended]
            self._scores = self._scores[~ended]
            if len(self.playing):
                self._make_room()

    def _outcome_of(self, row: int) -> Outcome:
        board = self.engine.board(row)
        return Outcome(
            seed=self.seeds[row],
            score=board.score,
            moves=self.engine.steps_made(row),
            ending=board.ending.name if board.ending != Ending.NONE else STEP_LIMIT,
            thinking_seconds=self._seconds.item(0),
            cpu_seconds=self._seconds.item(1),
            meals=np.array(self._meals[row], np.int64),
            recording=self.recording(row) if self._is_recording else None,
            level=board.level,
            head=tuple(board.snake[0].tolist()),
            was_trapped=was_trapped(board),
        )
