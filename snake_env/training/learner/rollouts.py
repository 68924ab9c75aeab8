"""Playing a batch of games, through nothing but Gymnasium's vector API.

With `skip_forced`, a step is a decision and all the forced moves after it. That keeps a choice and
its result a few steps apart, which matters more to learning than anything else.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gymnasium import Space, spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from snake_env.players.policy import Encoding
from snake_env.rules import Ending

_MOST_CODES = 16


class Rollout(NamedTuple):
    """A row for each time, and a column for each game."""

    inputs: np.ndarray  # these two have one more row, for where the games stand at the end
    masks: np.ndarray
    rewards: np.ndarray
    moves: np.ndarray  # 0 where the step only restarted a game, and so was no decision
    has_future: np.ndarray  # False where nothing more could have been earned


class Finished(NamedTuple):
    """The games that ended in a rollout."""

    scores: np.ndarray  # or returns, where the env has no score
    wins: np.ndarray  # empty where the env has no wins


def encoding_for(space: Space[object]) -> Encoding:
    """Small whole numbers are taken for codes, as in `local` and `cells`, and bytes for pixels."""
    if isinstance(space, spaces.Discrete):
        return Encoding(codes=int(space.start + space.n))
    if isinstance(space, spaces.MultiDiscrete):
        return Encoding(codes=int((space.start + space.nvec).max()))
    if isinstance(space, spaces.MultiBinary):
        return Encoding()
    if not isinstance(space, spaces.Box):
        raise ValueError(f"the learner needs observations that are one array, not {space}")
    if np.issubdtype(space.dtype, np.integer) and space.low.min() >= 0 and space.high.max() > 1:
        highest = int(space.high.max())
        if highest < _MOST_CODES:
            return Encoding(codes=highest + 1)
        if space.dtype == np.uint8:
            return Encoding(scale=1 / highest)
    return Encoding()


def count_actions(envs: VectorEnv) -> int:
    """Raise ValueError for a batch that the learner can't play."""
    space = envs.single_action_space
    if not isinstance(space, spaces.Discrete) or space.start:
        raise ValueError(f"the learner needs Discrete actions that count from 0, not {space}")
    if envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP) != AutoresetMode.NEXT_STEP:
        raise ValueError("the learner needs Gymnasium's usual autoreset, on the next step")
    return int(space.n)


class Actor:
    def __init__(self, envs: VectorEnv, seed: int, uses_masks: bool) -> None:
        self.envs = envs
        self._encoding = encoding_for(envs.single_observation_space)
        self._uses_masks = uses_masks
        self._all_allowed = np.ones((envs.num_envs, count_actions(envs)), np.int8)
        self._look(*envs.reset(seed=seed))
        self._has_ended = np.zeros(envs.num_envs, np.bool_)
        self._returns = np.zeros(envs.num_envs)

    def play(
        self, steps: int, choose: Callable[[int, np.ndarray, np.ndarray], np.ndarray]
    ) -> tuple[Rollout, Finished]:
        """`choose(t, inputs, masks)` gives the actions of step `t`."""
        inputs = np.empty((steps + 1, *self._inputs.shape), np.float32)
        masks = np.empty((steps + 1, *self._masks.shape), np.int8)
        rewards = np.empty((steps, self.envs.num_envs), np.float32)
        terminated, truncated = np.empty((2, *rewards.shape), np.bool_)
        infos: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(rewards.shape))
        for t in range(steps + 1):
            inputs[t] = self._inputs
            masks[t] = self._masks
            if t < steps:
                step = self.envs.step(choose(t, inputs[t], masks[t]))
                observations, rewards[t], terminated[t], truncated[t], info = step
                self._look(observations, info)
                for key in ("moves", "ending", "score", "is_success"):
                    if key in info:
                        infos[key][t] = info[key]

        ended = terminated | truncated
        is_decision = ~np.vstack([self._has_ended, ended[:-1]])
        self._has_ended = ended[-1]
        moves = is_decision * infos.get("moves", 1.0)
        # A time limit only stops us watching. Starving is a truncation too, but it is the end.
        has_future = ~terminated & (infos["ending"] != Ending.STARVED)
        scores = infos["score"] if "score" in infos else self._returns_so_far(rewards, ended)
        wins = infos["is_success"][ended] if "is_success" in infos else np.empty(0)
        return Rollout(inputs, masks, rewards, moves, has_future), Finished(scores[ended], wins)

    def _look(self, observations: np.ndarray, info: dict[str, np.ndarray]) -> None:
        self._inputs = self._encoding.inputs_of(observations)
        has_masks = self._uses_masks and "action_mask" in info
        self._masks = info["action_mask"] if has_masks else self._all_allowed

    def _returns_so_far(self, rewards: np.ndarray, ended: np.ndarray) -> np.ndarray:
        returns = np.empty(rewards.shape)
        for t in range(len(rewards)):
            returns[t] = self._returns + rewards[t]
            self._returns = returns[t] * ~ended[t]
        return returns
