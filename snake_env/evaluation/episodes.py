"""Playing a player's games: one at a time, or on the batch where that gives the same games."""

import hashlib
import random
import time
from collections.abc import Generator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from snake_env.base import checks
from snake_env.env import unwrap
from snake_env.evaluation.batched import play_batches
from snake_env.evaluation.outcome import Outcome, blaming, ending_name
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.replay import Replay
from snake_env.replay.last_chance import was_trapped
from snake_env.rules.ruleset import action_toward


class Episode:
    def __init__(self, setup: PlayerSetup, seed: int) -> None:
        self.setup = setup
        self.seed = seed
        self._env = unwrap(setup.recorder)
        # A player that moves at random then repeats its game, yet can't work out its seed.
        player_seed = hashlib.sha256(f"player {seed}".encode()).digest()[:4]
        random.seed(player_seed)
        np.random.seed(int.from_bytes(player_seed))
        self._observation, _ = setup.env.reset(seed=seed)
        self.board = self._env.board
        self.steps = 0
        self.over = False
        self._meals: list[int] = []
        self._memory: object = None  # a recurrent policy's
        self._thinking = 0.0
        self._cpu_before = time.process_time()
        with self._blaming_the_player():
            getattr(setup.player, "reset", lambda: None)()

    def advance(self, moves: int | None) -> None:
        """Play that many moves, or with None to the end."""
        stop = np.inf if moves is None else self.steps + moves
        with self._blaming_the_player():
            while not self.over and self.steps < stop:
                began = time.perf_counter()
                action = self._choose()
                self._thinking += time.perf_counter() - began
                self._observation, _, terminated, truncated, _ = self.setup.env.step(action)
                self.board = self._env.board
                self.steps = len(self.setup.recorder.moves)
                self.over = terminated or truncated or self.setup.recorder.is_over
                self._meals += [self.steps] * (self.board.score - len(self._meals))

    def replay(self) -> Replay:
        return Replay(self.setup.options, *self.setup.recorder.recording())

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

    def _choose(self) -> Any:
        setup = self.setup
        if setup.sees_board:
            direction = setup.player.act(self.board)
            if type(direction) is not int or not 0 <= direction < 4:
                direction = int(checks.actions(direction, 1, 4)[0])
            return action_toward(setup.rules, self.board.heading, direction)
        observation = setup.normalizer(self._observation) if setup.normalizer else self._observation
        if not setup.predict_takes:
            return setup.player(observation)
        offered = {"deterministic": True, "state": self._memory}
        offered["action_masks"] = self._env.action_masks()
        taken = {name: value for name, value in offered.items() if name in setup.predict_takes}
        choice = setup.player.predict(observation, **taken)
        if isinstance(choice, tuple):
            choice, self._memory = choice
        return choice

    def _blaming_the_player(self) -> AbstractContextManager[None]:
        return blaming(
            self.setup.name, lambda: f"at move {self.steps + 1} of the game with seed {self.seed}"
        )


def play_games(setup: PlayerSetup, seeds: range, record: bool) -> Generator[Outcome, None, None]:
    with blaming(setup.name, lambda: f"in the games with seeds {seeds[0]} to {seeds[-1]}"):
        if batched := setup.batch_policy():
            yield from play_batches(*batched, seeds, setup.max_steps, record)
            return
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        for seed in seeds:
            episode = Episode(setup, seed)
            episode.advance(None)
            yield episode.outcome(record)
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
