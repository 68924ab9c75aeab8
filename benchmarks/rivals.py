"""Time whichever other Snake packages are installed, and print JSON. speed.py runs this."""

import importlib.util
import json
import os
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

BATCH = 1024
UNROLL = 50


def rate(work: Callable[[], int]) -> float:
    work()
    rates = []
    for _ in range(7):
        began = time.perf_counter()
        rates.append(work() / (time.perf_counter() - began))
    return statistics.median(rates)


def jumanji_rate() -> float:
    """At its best: many steps in one compiled call, with no return to Python between them."""
    import jax
    from jumanji.environments import Snake
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(Snake(num_rows=10, num_cols=10))
    states, _ = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), BATCH))
    actions = np.random.default_rng(0).integers(4, size=(UNROLL, BATCH))

    def step(states: Any, row: Any) -> tuple[Any, Any]:
        states, timestep = jax.vmap(env.step)(states, row)
        return states, timestep.observation.grid

    unrolled = jax.jit(lambda: jax.lax.scan(step, states, actions))
    return rate(lambda: jax.block_until_ready(unrolled()) and actions.size)


def snake_game_rate() -> float:
    import gymnasium as gym

    env = gym.make("gymnasium_snake_game:Snake-v1", width=10, height=10, disable_env_checker=True)
    env.reset()
    actions = np.random.default_rng(0).integers(4, size=5000).tolist()

    def work() -> int:
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()
        return len(actions)

    return rate(work)


if __name__ == "__main__":
    if hasattr(os, "sched_setaffinity"):  # one core, as for the others
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    found: dict[str, dict[str, float]] = {"batch": {}, "single": {}}
    if importlib.util.find_spec("jumanji"):
        found["batch"]["Jumanji's Snake (a grid)"] = jumanji_rate()
    if importlib.util.find_spec("gymnasium_snake_game"):
        found["single"]["gymnasium-snake-game"] = snake_game_rate()
    print(json.dumps(found))
