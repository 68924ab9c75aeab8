"""Noting how the first game in each row of a batch goes."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper
from numpy.typing import ArrayLike

from snake_env.api.vector import Step
from snake_env.engine.base_engine import Info
from snake_env.engine.kernel import FORCED
from snake_env.evaluation.outcome import Outcome, ending_name
from snake_env.recording import spelled_out
from snake_env.replay.last_chance import was_trapped
from snake_env.rules.geometry import TURNS
from snake_env.vector import SnakeVectorEnv


class Scorekeeper(VectorWrapper):
    def __init__(self, envs: SnakeVectorEnv, seeds: Sequence[int], record: bool) -> None:
        super().__init__(envs)
        self.games = envs.games
        self.playing = envs.games.all
        self._rules = envs.rules
        self._seeds = seeds
        self._moves = np.zeros(len(seeds), np.int64)
        self._scores = np.zeros(len(seeds), np.int64)
        self._meals: list[list[int]] = [[] for _ in seeds]
        self._directions = [bytearray() for _ in seeds] if record else None
        self._outcomes: dict[int, Outcome] = {}
        # The seconds of a game that is still on. Those that play at once share their time evenly.
        self._thinking = 0.0
        self._cpu = 0.0
        self._clock = time.process_time()

    def __getattr__(self, name: str) -> Any:
        """A user's first wrapper takes this for the batch itself, as it would in training."""
        return getattr(self.env, name)

    def step(self, actions: ArrayLike) -> Step:
        headings = self.games.engine.batch.games["heading"][self.playing]
        step = self.env.step(actions)
        _, _, terminated, truncated, infos = step
        living: Info = {key: infos[key][self.playing] for key in ("score", "moves") if key in infos}
        self._note(np.ravel(actions)[self.playing], headings, living)
        self.finish(terminated | truncated)
        return step

    def step_the_living(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Step only `playing`. Return the observations and masks of those that are still on."""
        headings = self.games.engine.batch.games["heading"][self.playing]
        observations, _, report = self.games.step(actions, self.playing)
        self._note(actions.ravel(), headings, report._asdict())
        ended = report.ended
        if not ended.any():
            return observations, report.action_mask
        self._finish_rows(ended)
        return observations[~ended], report.action_mask[~ended]

    def finish(self, done: np.ndarray) -> None:
        """`done` has a flag for every game of the batch."""
        ended = done[self.playing]
        if ended.any():
            self._finish_rows(ended)

    def add_thinking(self, seconds: float) -> None:
        self._thinking += seconds / len(self.playing)

    def outcomes(self) -> list[Outcome]:
        return [self._outcomes[i] for i in range(self.num_envs)]

    def _note(self, actions: np.ndarray, headings: np.ndarray, infos: Info) -> None:
        """Each has a row for each of `playing`."""
        playing = self.playing
        moves = infos.get("moves", 1)
        self._moves[playing] += moves
        for row in np.flatnonzero(infos["score"] > self._scores).tolist():
            meals = self._meals[playing.item(row)]
            meals += [self._moves.item(playing.item(row))] * (infos["score"].item(row) - len(meals))
        self._scores = infos["score"]
        if self._directions is None:
            return
        if self._rules.action_type == "relative":
            actions = (headings + np.take(TURNS, actions)) % 4
        forced = np.broadcast_to(moves - 1, playing.shape).tolist()
        for i, direction, count in zip(playing.tolist(), actions.tolist(), forced, strict=True):
            self._directions[i].extend([direction] + [FORCED] * count)

    def _finish_rows(self, ended: np.ndarray) -> None:
        now = time.process_time()
        self._cpu += (now - self._clock) / len(self.playing)
        self._clock = now
        for i in self.playing[ended].tolist():
            self._outcomes[i] = self._outcome_of(i)
        self.playing = self.playing[~ended]
        self._scores = self._scores[~ended]

    def _outcome_of(self, i: int) -> Outcome:
        board = self.games.board(i)
        start = {"seed": self._seeds[i]}
        if board.level is not None:
            start["level"] = board.level
        recording = None
        if self._directions is not None:
            recording = start, spelled_out(self._rules, start, self._directions[i])
        return Outcome(
            seed=self._seeds[i],
            score=board.score,
            steps=self._moves.item(i),
            ending=ending_name(board.ending),
            thinking_seconds=self._thinking,
            cpu_seconds=self._cpu,
            meals=np.array(self._meals[i], np.int64),
            recording=recording,
            level=board.level,
            head=tuple(board.snake[0].tolist()),
            was_trapped=was_trapped(board),
        )
