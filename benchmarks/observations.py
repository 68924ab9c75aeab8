"""What Stable-Baselines3's stock PPO learns from each observation type in a fixed budget."""

import time
from typing import Any

import click
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

import snake_env
from snake_env.sb3 import GridCNN, HeadCentred, make_vec_env

SETUPS: dict[str, tuple[Any, str, dict[str, Any]]] = {
    "`features`": ("features", "MlpPolicy", {}),
    "`egocentric`": ("egocentric", "MlpPolicy", {}),
    "`local`": ("local", "MlpPolicy", {}),
    "`cells`": ("cells", "MlpPolicy", {}),
    "`grid`": ("grid", "MlpPolicy", {}),
    "`grid`, with `GridCNN`": ("grid", "CnnPolicy", {"features_extractor_class": GridCNN}),
    "`grid`, with `HeadCentred`": ("grid", "MlpPolicy", {"features_extractor_class": HeadCentred}),
    "`pixels`": ("pixels", "CnnPolicy", {}),
}


class Timed(BaseCallback):
    """Adds up the time inside the env's step."""

    seconds = 0.0

    def _on_training_start(self) -> None:
        venv = self.training_env.unwrapped
        step_wait = venv.step_wait

        def timed() -> Any:
            began = time.process_time()
            outcome = step_wait()
            self.seconds += time.process_time() - began
            return outcome

        venv.step_wait = timed  # type: ignore[method-assign]

    def _on_step(self) -> bool:
        return True


@click.command()
@click.argument("only", default="")
@click.option("--steps", type=click.IntRange(1), default=500_000, show_default=True)
def main(only: str, steps: int) -> None:
    """Train on each view, or on those whose names have ONLY in them."""
    torch.set_num_threads(1)
    print("| observation | mean score | CPU seconds | of which the env |\n|---|--:|--:|--:|")
    for name, (obs_type, policy, network) in SETUPS.items():
        if only not in name:
            continue
        venv = make_vec_env(16, obs_type=obs_type, action_type="relative")
        model = PPO(policy, venv, n_steps=128, policy_kwargs=network, seed=10**6, device="cpu")
        timer = Timed()
        began = time.process_time()
        model.learn(steps, timer)
        seconds = time.process_time() - began
        mean, _, high = snake_env.evaluate(model, episodes=100, progress=False).score
        score = f"{mean:.1f} ± {(high or mean) - mean:.1f}"
        print(f"| {name} | {score} | {seconds:.0f} | {timer.seconds / seconds:.1%} |", flush=True)


if __name__ == "__main__":
    main()
