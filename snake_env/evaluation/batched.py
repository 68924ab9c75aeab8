"""Scoring a policy on the native batch: many games for each call of the policy."""

import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import ArrayLike

from snake_env.api.wrapping import VectorWrappers, wrapped
from snake_env.base import checks
from snake_env.compiler import rng
from snake_env.engine.layout import bytes_per_game
from snake_env.engine.observations import observer_for
from snake_env.evaluation.outcome import Outcome
from snake_env.evaluation.scorekeeper import Scorekeeper
from snake_env.rules import Rules
from snake_env.vector import batch_of

# From observations and masks to an action for each game, or to a row of logits for each.
BatchPolicy = Callable[[np.ndarray, np.ndarray], ArrayLike]
MOST_GAMES = 1024
_MOST_BYTES = 2**26


@dataclass(frozen=True)
class BatchPlan:
    """A policy, and the games that it is to play."""

    policy: BatchPolicy
    rules: Rules
    max_steps: int | None
    wrappers: VectorWrappers = ()
    sample: bool = False  # whether actions are drawn from the policy's logits
    is_stateless: bool = False  # if so, the policy is not shown the games that have ended
    most_games: int = MOST_GAMES  # at once
    on_step: Callable[[], object] = lambda: None  # for a sign of progress

    def batch(self, seeds: Sequence[int], record: bool = False) -> tuple[Scorekeeper, VectorEnv]:
        """The scorekeeper is innermost, so it has the true moves whatever the wrappers do."""
        envs = batch_of(self.rules, len(seeds), self.max_steps)
        keeper = Scorekeeper(envs, seeds, record)
        return keeper, wrapped(keeper, self.wrappers)

    def play(self, seeds: Sequence[int], record: bool = False) -> Generator[Outcome, None, None]:
        """Play the game of each seed to its end, and give the outcomes in the seeds' order."""
        bytes_each = bytes_per_game(self.rules) + observer_for(self.rules).bytes_each
        size = max(1, min(self.most_games, _MOST_BYTES // bytes_each))
        for first in range(0, len(seeds), size):
            share = seeds[first : first + size]
            keeper, envs = self.batch(share, record)
            # Gymnasium's own wrappers may expect one number, so a range goes as its first.
            start: Any = share[0] if isinstance(share, range) else share
            observations, infos = envs.reset(seed=start)
            if self.is_stateless and not self.wrappers:
                self._play_the_living(keeper, observations, infos["action_mask"])
            else:
                self._play_all_rows(keeper, envs, observations, infos["action_mask"])
            yield from keeper.outcomes()

    def _play_the_living(
        self, keeper: Scorekeeper, observations: np.ndarray, masks: np.ndarray
    ) -> None:
        while len(keeper.playing):
            actions = self._ask(keeper, keeper.playing, observations, masks)
            observations, masks = keeper.step_the_living(actions)

    def _play_all_rows(
        self, keeper: Scorekeeper, envs: VectorEnv, observations: np.ndarray, masks: np.ndarray
    ) -> None:
        """Each game keeps its row. One that has ended plays on, and counts no more."""
        forget = getattr(self.policy, "reset", lambda done: None)
        forget(np.ones(envs.num_envs, np.bool_))
        while len(keeper.playing):
            actions = self._ask(keeper, keeper.games.all, observations, masks)
            observations, _, terminated, truncated, infos = envs.step(actions)
            masks = infos["action_mask"]
            done = terminated | truncated
            if done.any():
                keeper.finish(done)  # a wrapper may have ended some
                forget(done)

    def _ask(
        self, keeper: Scorekeeper, which: np.ndarray, observations: np.ndarray, masks: np.ndarray
    ) -> np.ndarray:
        self.on_step()
        began = time.perf_counter()
        answer: Any = self.policy(observations, masks)
        keeper.add_thinking(time.perf_counter() - began)
        answer = checks.as_array(answer)
        are_logits = answer.shape == masks.shape and answer.dtype.kind == "f"
        if are_logits and not (answer < np.inf).all():
            raise ValueError("some of its logits are NaN or infinite")
        if are_logits and self.sample:
            games = keeper.games.engine.batch.games[which]
            draws = rng.side_draws(games, "sample", each_step=True, count=masks.shape[1])
            gumbel = -np.log(-np.log(np.maximum(draws, 1e-300)))
            return (answer + gumbel).argmax(axis=1)  # which draws from the logits' softmax
        if self.sample:
            raise ValueError(
                f"with sample=True, a batched policy must return logits of shape {masks.shape}"
            )
        return answer.argmax(axis=1) if are_logits else answer
