"""What Stable-Baselines3's PPO learns from each view, untouched. Prints a table of training.md."""

from typing import Any

import click
import gymnasium as gym
import torch
from stable_baselines3 import PPO

import snake_env

GAMES: dict[str, tuple[str, dict[str, Any]]] = {
    "`Snake-v0`": ("Snake-v0", {}),
    '`Snake-v0` with `obs_type="centred"`': ("Snake-v0", {"obs_type": "centred"}),
    "`Snake-Egocentric-v0`": ("Snake-Egocentric-v0", {}),
}
STEPS = 50_000, 200_000
TEST_SEED = 10**9


@click.command()
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--only", default="", help="Leave out the rows whose names lack this text.")
def main(seeds: int, only: str) -> None:
    torch.set_num_threads(1)
    print("| env | after 50,000 steps | after 200,000 |\n|---|---|---|")
    for name, (env, options) in GAMES.items():
        if only not in name:
            continue
        scores: dict[int, list[str]] = {steps: [] for steps in STEPS}
        for seed in range(seeds):
            model = PPO("MlpPolicy", gym.make(env, **options), seed=seed, device="cpu")
            for steps in STEPS:
                model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
                result = snake_env.evaluate(model, 200, TEST_SEED, progress=False)
                scores[steps].append(f"{result.score.mean:.1f}")
        print(f"| {name} | {' | '.join(map(', '.join, scores.values()))} |", flush=True)


if __name__ == "__main__":
    main()
