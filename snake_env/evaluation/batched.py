"""Scoring a policy on the native batch: many games for each call of the policy."""

import time
from collections.abc import Callable, Generator

import numpy as np

from snake_env.api.games import Games
from snake_env.engine.engine import Engine
from snake_env.engine.layout import bytes_per_game
from snake_env.engine.observations import observer_for
from snake_env.evaluation.outcome import Outcome, ending_name
from snake_env.rules import Ending, Rules
from snake_env.rules.geometry import LETTERS, TURNS

BatchPolicy = Callable[[np.ndarray, np.ndarray], np.ndarray]  # observations, masks -> actions
MOST_GAMES = 1024
_MOST_BYTES = 2**26


def play_batches(
    policy: BatchPolicy, rules: Rules, seeds: range, max_steps: int | None, record: bool = False
) -> Generator[Outcome, None, None]:
    """Play the game of each seed to its end, and give the outcomes in the seeds' order."""
    bytes_each = bytes_per_game(rules) + observer_for(rules).bytes_each
    size = max(1, min(MOST_GAMES, _MOST_BYTES // bytes_each))
    for first in range(0, len(seeds), size):
        yield from _Batch(rules, seeds[first : first + size], max_steps, record).play(policy)


class _Batch:
    def __init__(self, rules: Rules, seeds: range, max_steps: int | None, record: bool) -> None:
        self._games = Games(Engine(rules, len(seeds), max_steps))
        self._seeds = seeds
        self._meals: list[list[int]] = [[] for _ in seeds]
        self._moves = [bytearray() for _ in seeds] if record else None
        self._outcomes: dict[int, Outcome] = {}

    def play(self, policy: BatchPolicy) -> list[Outcome]:
        games = self._games
        games.reset(games.all, self._seeds)
        playing = games.all
        observations = games.engine.observe(playing)
        masks = games.report(playing).action_mask
        scores = np.zeros(games.count, np.int64)
        step = 0
        thinking = 0.0
        cpu = 0.0  # the seconds are those of one game that is still on
        while len(playing):
            began = time.perf_counter()
            cpu_began = time.process_time()
            actions = policy(observations, masks)
            thinking += (time.perf_counter() - began) / len(playing)
            self._note_moves(playing, actions)
            observations, _, report = games.step(actions, playing)
            step += 1
            for i in playing[report.score > scores].tolist():
                self._meals[i].append(step)
            masks = report.action_mask
            scores = report.score
            ended = report.ended
            cpu += (time.process_time() - cpu_began) / len(playing)
            if ended.any():
                for row in np.flatnonzero(ended).tolist():
                    i = playing.item(row)
                    ending = report.ending.item(row)
                    self._finish(i, step, ending, not masks[row].any(), thinking, cpu)
                playing = playing[~ended]
                scores = scores[~ended]
                observations = observations[~ended]
                masks = masks[~ended]
        return [self._outcomes[i] for i in range(games.count)]

    def _note_moves(self, playing: np.ndarray, actions: np.ndarray) -> None:
        if self._moves is None:
            return
        directions = actions
        if self._games.engine.rules.action_type == "relative":
            directions = (
                self._games.engine.batch.games["heading"][playing] + np.take(TURNS, actions)
            ) % 4
        for i, direction in zip(playing.tolist(), directions.tolist(), strict=True):
            self._moves[i].append(ord(LETTERS[direction]))

    def _finish(
        self, i: int, steps: int, ending: int, is_stuck: bool, thinking: float, cpu: float
    ) -> None:
        seed = self._seeds[i]
        meals = np.array(self._meals[i], np.int64)
        level = self._games.engine.level_of(i)
        start = {"seed": seed} if level is None else {"seed": seed, "level": level}
        recording = None if self._moves is None else (start, self._moves[i].decode())
        self._outcomes[i] = Outcome(
            seed=seed,
            score=len(meals),
            steps=steps,
            ending=ending_name(ending),
            thinking_seconds=thinking,
            cpu_seconds=cpu,
            meals=meals,
            recording=recording,
            level=level,
            head=tuple(self._games.board(i).snake[0].tolist()),
            was_trapped=is_stuck and Ending(ending).is_death,
        )
