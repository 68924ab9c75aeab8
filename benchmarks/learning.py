"""How soon the built-in learner wins. Prints the table of docs/training.md.

Machines differ, so each time is also given as the steps that Stable-Baselines3's stock PPO takes
in it, measured between the runs. Each run has one core, and its code is compiled already.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Unpack

import click
import gymnasium as gym
import torch
from stable_baselines3 import PPO
from threadpoolctl import threadpool_limits

import snake_env
from snake_env import Options

GAMES = 1000
Trial = Callable[[int], tuple[float, float]]  # seed -> seconds, win rate


def stock_steps_a_second() -> float:
    model = PPO("MlpPolicy", gym.make("Snake-v0"), device="cpu")
    began = time.perf_counter()
    model.learn(model.n_steps)
    return model.n_steps / (time.perf_counter() - began)


def win_rate(player: object, **options: Unpack[Options]) -> float:
    return snake_env.evaluate(player, GAMES, progress=False, **options).win_rate.mean


def command(flags: str, seed: int) -> tuple[float, float]:
    """From the command's start to its end, so with start-up, checkpoints, scoring and the plot."""
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-m", "snake_env", "train", *flags.split(), "--seed", str(seed)]
        began = time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began, win_rate(Path(folder, "runs", "ppo-muon-1"))


TRIALS: dict[str, Trial] = {
    "`snake-env train`": partial(command, ""),
    "`snake-env train --size 20`": partial(command, "--size 20"),
    "`snake-env train --wrap`": partial(command, "--wrap"),
    "`snake-env train --size 9`": partial(command, "--size 9"),
}


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=5, show_default=True)
@click.option("--only", default="", help="Leave out the rows whose names lack this text.")
def main(seeds: int, only: str) -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
    command("--steps 1", 0)  # compiles
    stock_steps_a_second()
    print("| run | wins, for each seed | most seconds | in stock PPO's steps |\n|---|---|--:|--:|")
    for name, trial in TRIALS.items():
        if only not in name:
            continue
        wins = []
        seconds = []
        stock_steps = []
        for seed in range(seeds):
            speed = stock_steps_a_second()
            spent, won = trial(seed)
            wins.append(f"{won:.1%}")
            seconds.append(spent)
            stock_steps.append(spent * speed)
        figures = f"{', '.join(wins)} | {max(seconds):.1f} | {round(max(stock_steps), -2):,.0f}"
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
