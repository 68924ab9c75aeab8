"""The methods that come with the suite, and finding the one that a user names."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.wrappers.vector import NormalizeReward
from threadpoolctl import threadpool_limits

from snake_env import baselines
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.evaluation import Evaluation
from snake_env.players.entrant import Entrant, can_take, parameters
from snake_env.players.generators import Generators
from snake_env.players.holdings import fingerprint
from snake_env.suite.tasks import Task
from snake_env.training.learner.network import forward, new_layers
from snake_env.training.learner.ppo import Learner
from snake_env.training.learner.recipes import Recipe
from snake_env.training.learner.rollouts import Actor, count_actions
from snake_env.training.run import training_seed

_GAMES = 256
_ROLLOUT = 32
_CHECKPOINTS = 10


def builtin(
    task: Task,
    seed: int,
    optimizer: str = "muon",
    hidden: Sequence[int] = (64, 64),
    gamma: float = 0.99,
    entropy: float = 0.01,
    epochs: int = 1,
) -> Evaluation:
    """The built-in learner's PPO, with the plain learner's sizes and none of its usual help."""
    rollout = min(_ROLLOUT, task.budget)
    games = min(_GAMES, task.budget // rollout)
    chosen: Json = {"optimizer": optimizer, "hidden": hidden, "gamma": gamma, "entropy": entropy}
    rates: Json = {"muon_rate": 0.02, "weight_decay": 0.05, "adam_rate": 0.0025, "value_weight": 1}
    recipe = Recipe(games=games, rollout=rollout, batch=1024, epochs=epochs, **chosen, **rates)
    envs = NormalizeReward(task.make_vec(games), gamma)
    rng = np.random.default_rng(seed)
    inputs = int(np.prod(envs.single_observation_space.shape or ()))
    layers = new_layers([inputs, *recipe.hidden, count_actions(envs) + 1], rng)
    learner = Learner(layers, recipe, rng)
    actor = Actor(envs, training_seed(seed, 0), uses_masks=False)

    def policy(observations: np.ndarray) -> np.ndarray:
        return forward(layers, observations.reshape(-1, inputs))[-1][:, :-1]

    updates = task.budget // (games * rollout)
    for update in range(updates):
        samples, played, _ = learner.collect(actor)
        learner.improve(samples, np.flatnonzero(played.moves), 1 - update / updates)
        if (update + 1) * _CHECKPOINTS % updates < _CHECKPOINTS:
            task.checkpoint(policy, batched=True, sample=True)
    return task.evaluate(policy, batched=True, sample=True)


def reference(task: Task, seed: int) -> Evaluation:
    """The scripted player that sets each task's scale. It plays the same with any seed."""
    return task.evaluate(task.reference)


def load_method(source: object, settings: Json) -> Entrant:
    """Whatever it is called, its player is a function of a task and a seed, or is only tested."""
    if isinstance(source, str) and source.lower() in ("builtin", "reference"):
        method = builtin if source.lower() == "builtin" else reference
        _check_settings(method, settings)
        return replace(baselines.resolve(method), name=source.lower())
    try:
        entrant = baselines.resolve(source)
        found = entrant.make_seeded()
    except ValueError as error:
        others = "builtin, reference, a function of a task and a seed as file.py:name, or a player"
        raise ValueError(f"{error}\nA method is {others}.") from None
    if _is_method(found):
        _check_settings(found, settings)
        named = getattr(found, "func", found)  # a partial has no name
        name = (
            f"{getattr(named, '__module__', '')}:{getattr(named, '__name__', type(named).__name__)}"
        )
        if home := entrant.submission:  # the files that a method names are mostly its output
            entrant = replace(entrant, fingerprint=fingerprint(*home.digests(with_data=False)))
        return replace(entrant, name=name)
    if not (callable(found) or hasattr(found, "act") or hasattr(found, "predict")):
        raise ValueError(f"a method is a function of a task and a seed, not {checks.show(source)}")
    if settings:
        raise ValueError(f"{entrant.name} is a player and is only tested, so it takes no settings")
    return entrant


def call(method: Entrant, task: Task, seed: int, settings: Json) -> Evaluation:
    """The same for a seed in any process: more threads than one would round otherwise."""
    found = method.make_seeded()
    with Generators(lambda: [method.at_home(found)]) as generators, threadpool_limits(1):
        generators.seed(seed)
        if not _is_method(found):
            return task.evaluate(method)
        with method.home:
            return found(task, seed, **settings)


def _is_method(found: Any) -> bool:
    """A policy is callable too, but with an observation alone, or with masks."""
    names = parameters(found)
    plays = any(hasattr(found, name) for name in ("act", "predict", "forward"))
    if plays or not callable(found) or any("mask" in name for name in names[1:2]):
        return False
    if len(names) > 1 and can_take(found, "observation"):  # its other arguments have defaults
        return names[0] == "task" or names[1] == "seed"
    return can_take(found, "task", "seed") or names[:2] == ["task", "seed"]


def _check_settings(method: Any, settings: Json) -> None:
    """Before any run begins."""
    try:
        inspect.signature(method).bind("task", "seed", **settings)
    except TypeError as error:
        known = ", ".join(parameters(method)[2:]) or "none"
        message = f"the settings don't fit the method: {error}. Those that it takes are: {known}"
        raise ValueError(message) from None
