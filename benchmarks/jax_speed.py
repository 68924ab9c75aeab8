"""The JAX engine beside the native batch and, if it is installed, Jumanji's Snake."""

import importlib.util
import os
from collections.abc import Callable
from typing import Any

if hasattr(os, "sched_setaffinity"):  # one core, as for the native batch, before XLA counts them
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import click
import jax
import numpy as np
from speed import BATCH, Work, batch, race, table

import snake_env.jax

UNROLL = 50


def scanned(step: Callable[..., tuple[Any, Any]], states: Any) -> Work:
    """Many steps in one compiled call. The loop carries the observations, so it must make them."""
    actions = jax.numpy.asarray(np.random.default_rng(0).integers(4, size=(UNROLL, BATCH)))

    @jax.jit
    def unrolled(carry: tuple[Any, Any], actions: Any) -> tuple[Any, Any]:
        return jax.lax.scan(lambda carry, row: (step(carry[0], row), None), carry, actions)[0]

    latest = [jax.jit(step)(states, actions[0])]

    def work() -> int:
        latest[0] = jax.block_until_ready(unrolled(latest[0], actions))
        return actions.size

    return work


def ours(obs_type: Any) -> Work:
    env = snake_env.jax.make("Snake-v0", obs_type=obs_type)
    states = jax.vmap(env.reset)(np.arange(BATCH, dtype=np.uint32))[0]
    return scanned(lambda states, row: jax.vmap(env.step)(states, row)[:2], states)


def jumanji() -> Work:
    from jumanji.environments import Snake
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(Snake(num_rows=10, num_cols=10))

    def step(states: Any, row: Any) -> tuple[Any, Any]:
        states, timestep = jax.vmap(env.step)(states, row)
        return states, timestep.observation.grid

    return scanned(step, jax.vmap(env.reset)(jax.random.split(jax.random.key(0), BATCH))[0])


@click.command()
def main() -> None:
    contenders = {"native `cells`": batch("Snake-v0", obs_type="cells")}
    for view in ("cells", "features", "grid", "local", "egocentric"):
        contenders[f"JAX `{view}`"] = ours(view)
    if importlib.util.find_spec("jumanji"):
        contenders["Jumanji's Snake (a grid)"] = jumanji()
    table(f"1,024 games, JAX on {jax.default_backend()}", race(contenders), "native `cells`")


if __name__ == "__main__":
    main()
