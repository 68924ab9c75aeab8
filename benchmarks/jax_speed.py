"""The JAX engine beside the native batch and, if it is installed, Jumanji's Snake."""

import importlib.util
import os
from collections.abc import Callable
from functools import cache
from typing import Any

if hasattr(os, "sched_setaffinity"):  # one core, as for the native batch, before XLA counts them
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

import click
import jax
import numpy as np
from speed import BATCH, Work, race, real_play, table

import snake_env.jax

UNROLL = 50
GAMES = (2**10, 2**13, 2**16, 2**19)


def scanned(step: Callable[..., tuple[Any, Any]], states: Any, actions: np.ndarray) -> Work:
    """Many steps in one compiled call. The loop carries the observations, so it must make them."""
    rows = jax.numpy.asarray(actions, np.int32)

    @jax.jit
    def unrolled(carry: tuple[Any, Any], rows: Any) -> tuple[Any, Any]:
        return jax.lax.scan(lambda carry, row: (step(carry[0], row), None), carry, rows)[0]

    start = states, jax.jit(step)(states, rows[0])[1]

    def work() -> int:
        jax.block_until_ready(unrolled(start, rows))
        return rows.size

    return work


def random_moves(games: int) -> np.ndarray:
    return np.random.default_rng(0).integers(3, size=(UNROLL, games))


def ours(obs_type: Any, games: int = BATCH, is_real: bool = True) -> Work:
    env = snake_env.jax.make("Snake-v0", obs_type=obs_type, action_type="relative")

    def step(states: Any, row: Any) -> tuple[Any, Any]:
        return jax.vmap(env.step)(states, row)[:2]

    if not is_real:
        states = jax.vmap(env.reset)(np.arange(games, dtype=np.uint32))[0]
        return scanned(step, states, random_moves(games))
    states, moves = real_positions()
    copies = np.arange(games) % BATCH
    return scanned(step, jax.tree.map(lambda each: each[copies], states), moves[:, copies])


@cache
def real_positions() -> tuple[Any, np.ndarray]:
    """States from all through the games of `ppo-muon`, and its next moves from each."""
    player: Any = snake_env.baselines.load("ppo-muon")
    radius = player.weights.options["view_radius"]
    env = snake_env.jax.make("Snake-Egocentric-v0", view_radius=radius)
    step = jax.jit(jax.vmap(env.step))
    states, observations, infos = jax.vmap(env.reset)(np.arange(BATCH, dtype=np.uint32))
    begins_at = np.random.default_rng(0).integers(1000, size=BATCH)
    moves = []
    for turn in range(1000 + UNROLL):
        if turn == 1000:
            saved = states
        actions = player.choose(np.array(observations), np.array(infos["action_mask"]))
        moves.append(np.where(turn < begins_at, 0, actions))  # until then, it runs into the wall
        states, observations, *_, infos = step(states, moves[-1])
    return saved, np.array(moves[-UNROLL:])


def jumanji(games: int) -> Work:
    from jumanji.environments import Snake
    from jumanji.wrappers import AutoResetWrapper

    env = AutoResetWrapper(Snake(num_rows=10, num_cols=10))

    def step(states: Any, row: Any) -> tuple[Any, Any]:
        states, timestep = jax.vmap(env.step)(states, row)
        return states, timestep.observation.grid

    states = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), games))[0]
    return scanned(step, states, random_moves(games))


@click.command()
@click.option("--scaling", is_flag=True, help="Speed against the number of games, for a GPU.")
def main(scaling: bool) -> None:
    has_jumanji = importlib.util.find_spec("jumanji")
    device = jax.devices()[0].device_kind
    for games in GAMES if scaling else [BATCH]:
        contenders = {"native `cells`, 1,024 games": real_play(obs_type="cells")}
        views = ["cells", "grid"] + ([] if scaling else ["features", "local", "egocentric"])
        contenders |= {f"JAX `{view}`": ours(view, games) for view in views}
        contenders["JAX `grid`, at random"] = ours("grid", games, is_real=False)
        if has_jumanji:
            contenders["Jumanji's Snake (a grid), at random"] = jumanji(games)
        table(f"{games:,} games, JAX on {device}", race(contenders), next(iter(contenders)))


if __name__ == "__main__":
    main()
