"""Playing a player's games: one at a time, or on the batch where that gives the same games."""

import time
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager

import numpy as np

from snake_env.env import unwrap
from snake_env.evaluation.asking import (
    Asker,
    OneAtATime,
    seed_the_player,
    sparing_the_callers_generators,
)
from snake_env.evaluation.batched import BatchPlan
from snake_env.evaluation.outcome import Outcome, blaming, ending_name
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.replay import Replay, replay_of
from snake_env.replay.last_chance import was_trapped


class Episode:
    def __init__(self, setup: PlayerSetup, seed: int) -> None:
        self.setup = setup
        self.seed = seed
        self._env = unwrap(setup.recorder)
        self._observation, _ = setup.env.reset(seed=seed)
        self._mask = self._env.action_masks()
        self.board = self._env.board
        self.steps = 0
        self.over = False
        self._meals: list[int] = []
        self._thinking = 0.0
        self._cpu_before = time.process_time()
        with self._blaming_the_player():
            seed_the_player(setup, seed)
            self._asker = Asker(setup)

    def advance(self, moves: int | None) -> None:
        """Play that many moves, or with None to the end."""
        stop = np.inf if moves is None else self.steps + moves
        with self._blaming_the_player():
            while not self.over and self.steps < stop:
                began = time.perf_counter()
                action = self._asker.action(self.board, self._observation, self._mask)
                self._thinking += time.perf_counter() - began
                self._observation, _, terminated, truncated, _ = self.setup.env.step(action)
                self.board = self._env.board
                if self.setup.predict_takes:
                    self._mask = self._env.action_masks()
                self.steps = len(self.setup.recorder.moves)
                self.over = terminated or truncated or self.setup.recorder.is_over
                self._meals += [self.steps] * (self.board.score - len(self._meals))

    def replay(self) -> Replay:
        return replay_of(self.setup.rules, *self.setup.recorder.recording(), self.setup.name)

    def outcome(self, record: bool) -> Outcome:
        return Outcome(
            seed=self.seed,
            score=self.board.score,
            steps=self.steps,
            ending=ending_name(self.board.ending),
            thinking_seconds=self._thinking,
            cpu_seconds=time.process_time() - self._cpu_before,
            meals=np.array(self._meals, np.int64),
            recording=self.setup.recorder.recording() if record else None,
            level=self.board.level,
            head=tuple(self.board.snake[0].tolist()),
            was_trapped=was_trapped(self.board),
        )

    def _blaming_the_player(self) -> AbstractContextManager[None]:
        return blaming(
            self.setup.name, lambda: f"at move {self.steps + 1} of the game with seed {self.seed}"
        )


def play_games(
    setup: PlayerSetup, seeds: Sequence[int], record: bool
) -> Generator[Outcome, None, None]:
    with sparing_the_callers_generators(setup):
        with blaming(setup.name, lambda: f"in the games with seeds {seeds[0]} to {seeds[-1]}"):
            if plan := setup.batch_plan() or _plan_of_one_at_a_time(setup):
                seed_the_player(setup, seeds[0])
                yield from plan.play(seeds, record)
                return
        for seed in seeds:
            episode = Episode(setup, seed)
            episode.advance(None)
            yield episode.outcome(record)


def _plan_of_one_at_a_time(setup: PlayerSetup) -> BatchPlan | None:
    if not setup.vector_wrappers:
        return None
    policy = OneAtATime(setup)
    wrappers = (policy.follow, *setup.vector_wrappers)
    return BatchPlan(policy, setup.rules, setup.max_steps, wrappers, most_games=1)
