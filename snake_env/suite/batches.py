"""The batches that a task hands out. They count their steps, and keep off the task's own seeds."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from numpy.typing import ArrayLike

from snake_env.api.vector import Step, chosen_seeds
from snake_env.compiler.rng import Seeds
from snake_env.engine.base_engine import Info
from snake_env.vector import SnakeVectorEnv

KEPT_SEEDS = range(3 * 10**9, 3 * 10**9 + 10**6)  # for tests and checkpoints


class Simulator(SnakeVectorEnv):
    """A task's batch, with all that any other batch has."""

    def __init__(self, num_envs: int, step_within_budget: Callable[..., Step], **options: Any):
        super().__init__(num_envs, **options)
        self._step_within_budget = step_within_budget

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        if seed is None and not self.games.started:
            seed = KEPT_SEEDS.stop + random.getrandbits(48)  # the run has seeded that generator
        seeds = chosen_seeds(seed, list(range(self.num_envs)), self.num_envs) or []
        if any(isinstance(each, int | np.integer) and int(each) in KEPT_SEEDS for each in seeds):
            first, last = KEPT_SEEDS[0], KEPT_SEEDS[-1]
            raise ValueError(f"the seeds from {first:,} to {last:,} are kept for the test games")
        return super().reset(seed=seed, options=options)

    def step(self, actions: ArrayLike) -> Step:
        return self._step_within_budget(super().step, actions, self.num_envs)


class TaskBatch(VectorEnv):
    """Gymnasium's vector API and no more. It is no wrapper, so `unwrapped` leads no further."""

    def __init__(self, games: Simulator) -> None:
        self._games = games
        self.num_envs = games.num_envs
        self.metadata = games.metadata
        self.single_observation_space = games.single_observation_space
        self.single_action_space = games.single_action_space
        self.observation_space = games.observation_space
        self.action_space = games.action_space

    def reset(self, *, seed: Seeds = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        if isinstance(options, dict) and options.keys() - {"reset_mask"}:
            raise ValueError("a task's games start as its id says. Only a simulator's take options")
        observations, infos = self._games.reset(seed=seed, options=options)
        return observations, _without_masks(infos)

    def step(self, actions: ArrayLike) -> Step:
        observations, rewards, terminated, truncated, infos = self._games.step(actions)
        return observations, rewards, terminated, truncated, _without_masks(infos)

    def __getattr__(self, name: str) -> Any:
        is_withheld = not name.startswith("_") and hasattr(SnakeVectorEnv, name)
        advice = ". It comes with task.make_vec(..., simulator=True)" if is_withheld else ""
        raise AttributeError(f"a task's batch has no {name}{advice}")

    def __repr__(self) -> str:
        return "<a task's batch, no simulator>"


def _without_masks(infos: Info) -> Info:
    for each in (infos, infos.get("final_info", {})):
        each.pop("action_mask", None)
        each.pop("_action_mask", None)
    return infos


class AllActionsAllowed(VectorWrapper):
    """For the test games, whose players may expect a mask but are to learn nothing from it."""

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[np.ndarray, Info]:
        observations, infos = self.env.reset(seed=seed, options=options)
        return observations, _allowing_all(infos)

    def step(self, actions: ArrayLike) -> Step:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        return observations, rewards, terminated, truncated, _allowing_all(infos)


def _allowing_all(infos: Info) -> Info:
    return infos | {"action_mask": np.ones_like(infos["action_mask"])}
