"""The command that compiles everything ahead of its first use."""

import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import click
import gymnasium as gym
import numpy as np

import snake_env


@click.command("compile")
def compile_all() -> None:
    """Compile everything once, for a container image, CI or a cluster.

    The code is kept in NUMBA_CACHE_DIR, or else beside the package. It serves only this kind of
    processor, and these versions of Python, NumPy and numba.
    """
    began = time.monotonic()
    parts = {"one snake": _one_snake, "players": _players, "arena": _arena, "learner": _learner}
    for name, use in parts.items():
        with warnings.catch_warnings(action="ignore"):
            use()
        click.echo(f"{name}: ready after {time.monotonic() - began:.0f} s")


def _one_snake() -> None:
    from snake_env.rules.options import OPTIONS
    from snake_env.wrappers import RandomSymmetry

    # numba compiles apart for one level, for a pool of them, and for endless ones.
    pool = {"levels": "blocks", "num_levels": 1}
    games: list[dict[str, Any]] = [{"level": "rooms"}, pool, {"levels": "blocks"}]
    for game in games:
        for view in OPTIONS["obs_type"].words:
            _step(gym.make_vec("Snake-v0", 1, obs_type=view, **game))
            _step(gym.make("Snake-v0", obs_type=view, **game))
        envs: Any = gym.make_vec("Snake-v0", 1, **game)
        _step(RandomSymmetry(envs))
        snakes = envs.boards[0].snake[None]
        level = envs.get_arrays()["level"] if "levels" in game else None
        envs.simulate(envs.make_states(snakes, level=level), [0], seeds=0)
    snake_env.generate_level("blocks", 0)


def _players() -> None:
    for name in snake_env.baselines.NAMES:
        snake_env.evaluate(name, 1, progress=False, width=3, height=2)
    for name in ("cycle", "planner", "champion"):
        snake_env.evaluate(name, 1, progress=False, width=5, height=5)
    snake_env.evaluate("planner", 1, progress=False, levels="scatter", width=6, height=6)
    with tempfile.TemporaryDirectory() as folder:
        lost = snake_env.evaluate("greedy", 5, progress=False, keep_worst=5, skip_forced=True)
        for replay in lost.worst:
            replay.save_html(Path(folder, "game.html"))


def _arena() -> None:
    from snake_env import arena
    from snake_env.arena.players import champion

    for view in ("grid", "egocentric"):
        _step(arena.make_vec(2, obs_type=view))
    for name in arena.NAMES:
        env: Any = gym.make("Snake-Duel-v0", opponent=name)
        _step(env)
        env.unwrapped.set_state(env.unwrapped.get_state())
    _step(gym.make_vec("Snake-Duel-v0", 2))
    champion.features(arena.States([env.unwrapped.get_state()]))


def _learner() -> None:
    snake_env.train(1)


def _step(env: Any) -> None:
    env.reset(seed=0)
    env.step(np.zeros(env.action_space.shape, np.int64))
