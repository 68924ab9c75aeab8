"""Steps a second, as ratios measured in one run. Prints the tables of docs/speed.md.

Resets and fresh observations are included. Contenders take turns over several rounds and each
keeps its median, so that a busy moment hurts them alike.
"""

import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import click
import gymnasium as gym
import numpy as np

import snake_env
from snake_env.engine.engine import Engine
from snake_env.rules import make_rules

BATCH = 1024
LARGE_BATCH = 65_536
ROUNDS = 7
SECONDS = 0.25
RECORDED_MOVES = 200
VIEWS: dict[str, dict[str, Any]] = {
    **{
        f"`{name}`": {"obs_type": name}
        for name in ("cells", "features", "grid", "centred", "pixels")
    },
    **{
        f"`{name}`, radius {radius}": {"obs_type": name, "view_radius": radius}
        for name in ("local", "egocentric")
        for radius in (5, 2)
    },
}
Work = Callable[[], int]  # does a little, and returns how many steps that was


def rate(work: Work, seconds: float = SECONDS) -> float:
    began = time.perf_counter()
    steps = 0
    while (spent := time.perf_counter() - began) < seconds:
        steps += work()
    return steps / spent


def race(contenders: dict[str, Work]) -> dict[str, float]:
    for work in contenders.values():
        work()
    rounds = [{name: rate(work) for name, work in contenders.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(each[name] for each in rounds) for name in contenders}


def single(env_id: str, **options: Any) -> Work:
    env: Any = gym.make(env_id, **options)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=5000).tolist()

    def work() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return work


def batch(env_id: str, count: int = BATCH, wrapper: Any = None, **options: Any) -> Work:
    envs: Any = gym.make_vec(env_id, count, **options)
    envs = wrapper(envs) if wrapper else envs
    envs.reset(seed=0)
    shape = max(8, 2**18 // count), count  # too many for the CPU to learn the branches by heart
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=shape)

    def work() -> int:
        for row in actions[:1024]:
            envs.step(row)
        return actions[:1024].size

    return work


@cache
def real_games() -> tuple[Any, np.ndarray]:
    """Positions from all through the games of `ppo-muon`, and its next moves from each."""
    player: Any = snake_env.baselines.load("ppo-muon")
    view = {name: player.weights.options[name] for name in ("obs_type", "view_radius")}
    envs: Any = gym.make_vec("Snake-v0", BATCH, action_type="relative", **view)
    observations, _ = envs.reset(seed=0)
    restarts_at = np.random.default_rng(0).integers(1000, size=BATCH)
    moves = []
    for turn in range(1000 + RECORDED_MOVES):
        if turn == 1000:
            states = envs.get_states()
        if (restarts_at == turn).any():
            observations, _ = envs.reset(options={"reset_mask": restarts_at == turn})
        moves.append(player.choose(observations, envs.action_masks()))
        observations = envs.step(moves[-1])[0]
    return states, np.array(moves[-RECORDED_MOVES:])


def replaying(envs: Any, states: Any, moves: np.ndarray) -> Work:
    def work() -> int:
        envs.set_states(states)
        for row in moves:
            envs.step(row)
        return len(moves) * envs.num_envs

    return work


def real_play(**view: Any) -> Work:
    return replaying(gym.make_vec("Snake-v0", BATCH, action_type="relative", **view), *real_games())


def searching() -> Work:
    """A tree search's round: pick states, simulate a move in each, and observe the results."""
    envs: Any = gym.make_vec("Snake-v0", BATCH, obs_type="cells")
    envs.reset(seed=0)
    states = envs.get_states()
    rng = np.random.default_rng(0)
    picks = rng.integers(BATCH, size=(64, BATCH))
    actions = rng.integers(4, size=(64, BATCH))

    def work() -> int:
        for picked, row in zip(picks, actions, strict=True):
            envs.observe(envs.simulate(states[picked], row)[0])
        return actions.size

    return work


def on_levels(family: str) -> dict[str, Work]:
    start: dict[str, Any] = {"start": "random", "start_length": 1}
    env_id = f"Snake-{family.title()}-v0"
    level = snake_env.generate_level(family, 0)
    return {
        "one level": batch("Snake-Egocentric-v0", level=level, **start),
        "1,000 levels": batch(env_id),
        "no limit": batch(env_id, num_levels=0),
    }


def seconds_to_make(env_id: str) -> float:
    began = time.perf_counter()
    gym.make_vec(env_id, BATCH).reset(seed=0)
    return time.perf_counter() - began


def copying(view: str) -> Work:
    observations = gym.make_vec("Snake-v0", BATCH, obs_type=view).reset(seed=0)[0]
    return lambda: len(observations.copy())


def cruising(side: int, length: int) -> Work:
    """One snake on a wrapped board that fills each row in turn, and so never dies."""
    options: dict[str, Any] = {"width": side, "height": side, "wrap": True, "starve_after": None}
    env = gym.make("Snake-v0", obs_type="egocentric", **options)
    index = np.arange(length)
    body = np.stack([(index - index // side) % side, index // side], axis=1)
    lap = np.roll([1] * (side - 1) + [2], 1 - length).tolist() * (1000 // side)
    env.reset(seed=0, options={"snake": body[::-1]})

    def work() -> int:
        for steps, action in enumerate(lap, 1):
            if env.step(action)[2]:  # a small board fills up
                env.reset(options={"snake": body[::-1]})
                return steps
        return len(lap)

    return work


def run_half(barrier: Any, rates: Any) -> None:
    work = batch("Snake-v0", LARGE_BATCH // 2, obs_type="cells")
    work()
    for _ in range(ROUNDS):
        barrier.wait()
        rates.put(rate(work, 2 * SECONDS))


def threads_against_processes() -> dict[str, float]:
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(3)
    rates = context.Queue()
    for _ in range(2):
        context.Process(target=run_half, args=(barrier, rates)).start()
    one, two = (batch("Snake-v0", LARGE_BATCH, obs_type="cells", num_threads=n) for n in (1, 2))
    rounds = []
    for _ in range(ROUNDS):
        barrier.wait()
        rounds.append([rates.get() + rates.get(), rate(two, 2 * SECONDS), rate(one)])
    return dict(
        zip(("2 processes", "2 threads", "1 thread"), np.median(rounds, axis=0), strict=True)
    )


def bytes_per_game(side: int) -> float:
    def held(count: int) -> int:
        tracemalloc.start()
        engine = Engine(make_rules(width=side, height=side, obs_type="egocentric"), count)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        del engine
        return size

    return (held(192) - held(64)) / 128


def start_up_seconds() -> list[float]:
    code = (
        "import time; began = time.perf_counter(); import gymnasium as gym, snake_env;"
        "env = gym.make('Snake-v0'); env.reset(); env.step(0); print(time.perf_counter() - began)"
    )
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.check_output, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        first, *later = (float(run([sys.executable, "-c", code])) for _ in range(6))
    return [first, statistics.median(later)]


def table(title: str, rates: dict[str, float], yardstick: str) -> None:
    print(f"| {title} | steps a second | ratio |\n|---|--:|--:|")
    for name, value in rates.items():
        print(f"| {name} | {value / 1e6:.3g}M | {value / rates[yardstick]:.2f} |")
    print(flush=True)


def real_and_random(title: str, pairs: dict[str, tuple[Work, Work]]) -> None:
    """A table of real play, with random play beside it."""
    contenders = {"CartPole-v1": batch("CartPole-v1")}
    for name, (real, random) in pairs.items():
        contenders |= {name: real, f"{name} at random": random}
    rates = race(contenders)
    yardstick = rates["CartPole-v1"]
    print(f"| {title} | steps a second | ratio | ratio at random |\n|---|--:|--:|--:|")
    for name in ("CartPole-v1", *pairs):
        at_random = rates.get(f"{name} at random", yardstick) / yardstick
        ratios = f"{rates[name] / yardstick:.2f} | {at_random:.2f}"
        print(f"| {name} | {rates[name] / 1e6:.3g}M | {ratios} |")
    print(flush=True)


@click.command()
@click.option("--rivals", metavar="PYTHON", help="A Python with jumanji or gymnasium-snake-game.")
def main(rivals: str | None) -> None:
    others = [rivals or sys.executable, str(Path(__file__).with_name("rivals.py"))]
    rival_rates = json.loads(subprocess.check_output(others).splitlines()[-1])

    pairs = {name: (real_play(**view), batch("Snake-v0", **view)) for name, view in VIEWS.items()}
    real_and_random("1,024 games", pairs)
    if rival_rates["batch"]:
        rates = race({"CartPole-v1": batch("CartPole-v1")})
        table("1,024 games, at random", rates | rival_rates["batch"], "CartPole-v1")
    rates = race({"CartPole-v1": batch("CartPole-v1"), "pick, simulate, observe": searching()})
    table("1,024 states, `cells`", rates, "CartPole-v1")
    for view in ("grid", "centred", "pixels"):
        rates = race({"copying its output": copying(view), f"`{view}`": real_play(obs_type=view)})
        table("1,024 games", rates, "copying its output")
    rates = race({"CartPole-v1": single("CartPole-v1"), "Snake-v0": single("Snake-v0")})
    table("one env, through `gym.make`", rates | rival_rates["single"], "CartPole-v1")
    for family in ("blocks", "scatter"):
        table(f"1,024 games, {family}", race(on_levels(family)), "one level")
    table("65,536 games, `cells`", threads_against_processes(), "2 processes")

    sides = {
        f"{side}×{side}, {bytes_per_game(side):,.0f} bytes a game": side for side in (10, 100, 1000)
    }
    of_size = partial(batch, "Snake-v0", 256, obs_type="egocentric")
    rates = race({name: of_size(width=side, height=side) for name, side in sides.items()})
    table("256 games, `egocentric`", rates, next(iter(sides)))
    cases = [(10, 3), (100, 3), (1000, 3), (1000, 1000), (1000, 500_000)]
    rates = race({f"{side}×{side}, from length {n:,}": cruising(side, n) for side, n in cases})
    table("one env, `egocentric`", rates, next(iter(rates)))
    print(f"Making a batch with 1,000 levels: {seconds_to_make('Snake-Scatter-v0'):.3f} s.")
    print(
        "Import to first step: {:.1f} s the first time, {:.2f} s later.".format(*start_up_seconds())
    )


if __name__ == "__main__":
    main()
