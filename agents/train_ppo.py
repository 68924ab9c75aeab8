"""Train a Snake player with Stable-Baselines3's PPO, masking the moves that kill at once."""

from typing import Any

import click
import numpy as np

from snake_env import training
from snake_env.rules import make_rules
from snake_env.rules.options import VIEWS_OF_FIXED_SIZE
from snake_env.training.curriculum import shrunk

with training.importing("train"):
    import torch
    from gymnasium import spaces
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from stable_baselines3.common.utils import LinearSchedule
    from stable_baselines3.common.vec_env import VecEnvWrapper
    from torch import nn

    import snake_env.sb3
    from snake_env.training.sb3 import adopt_network, learn, start_from


class StarvingIsDying(VecEnvWrapper):
    """SB3 treats a truncated game as one that would go on, which makes circling look safe."""

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observations, rewards, dones, infos = self.venv.step_wait()
        for i in np.flatnonzero(dones):
            if infos[i]["ending"] == snake_env.Ending.STARVED:
                rewards[i] += self.rules.reward_death
                infos[i]["TimeLimit.truncated"] = False
        return observations, rewards, dones, infos


class SharedLayers(BaseFeaturesExtractor):
    """Dense layers that serve the policy and the value alike, which halves the work."""

    use_bfloat16 = False  # only while training: a loaded model computes in float32

    def __init__(self, space: spaces.Box, width: int, depth: int) -> None:
        super().__init__(space, width)
        self.layers = nn.Sequential(nn.Flatten())
        for inputs in [spaces.flatdim(space)] + [width] * (depth - 1):
            self.layers.extend([nn.Linear(inputs, width), nn.ReLU()])

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self.use_bfloat16):
            return self.layers(observations).float()


@training.script(
    "ppo",
    obs_type="egocentric",
    action_type="relative",
    view_radius=2,
    reward_food=0.03,  # small, so that no food is worth a risk
    reward_death=-2,
)
@click.option("--steps", type=click.IntRange(1), default=1_600_000)
@click.option("--warm-up", type=click.FloatRange(0, 1), default=0.4, help="Share played on 6x6.")
@click.option("--games", type=click.IntRange(2), default=256, help="Games played at once.")
@click.option("--rollout", type=click.IntRange(1), default=32, help="Steps a game between updates.")
@click.option("--batch", type=click.IntRange(2), default=1024)
@click.option("--epochs", type=click.IntRange(1), default=1)
@click.option("--gamma", type=click.FloatRange(0, 1), default=0.997)
@click.option("--gae-lambda", type=click.FloatRange(0, 1), default=0.9)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0),
    help="Falls to 0. [0.004; 0.001 for a CNN or more than 64 units]",
)
@click.option("--entropy", type=click.FloatRange(0), default=0.01, help="Falls to 0.")
@click.option("--units", type=click.IntRange(1), default=64, help="Units a layer.")
@click.option("--layers", type=click.IntRange(1), default=2)
@click.option("--cnn", is_flag=True, help="Use a convolutional network, on --obs-type grid.")
@click.option("--bfloat16", is_flag=True, help="Faster products on CPUs that have bfloat16.")
@click.option("--start-from", "earlier", metavar="RUN", help="Fine-tune an earlier run's player.")
@click.option("--threads", type=click.IntRange(1), default=1, help="PyTorch's threads.")
@click.option("--checkpoints", type=click.IntRange(1), default=8)
def train(
    run: training.Run,
    steps: int,
    warm_up: float,
    games: int,
    rollout: int,
    batch: int,
    epochs: int,
    gamma: float,
    gae_lambda: float,
    learning_rate: float | None,
    entropy: float,
    units: int,
    layers: int,
    cnn: bool,
    bfloat16: bool,
    earlier: str | None,
    threads: int,
    checkpoints: int,
) -> None:
    """Train a player with PPO. It sees the egocentric view and turns left or right."""
    torch.set_num_threads(threads)
    torch.distributions.Distribution.set_default_validate_args(False)
    if earlier:
        adopt_network(run, earlier)
        units = run.settings["units"]
        layers = run.settings["layers"]
    if learning_rate is None:
        learning_rate = 0.001 if cnn or units > 64 else 0.004
    network: dict[str, Any] = {"net_arch": [], "activation_fn": nn.ReLU}
    if cnn:
        network["features_extractor_class"] = snake_env.sb3.GridCNN
    else:
        network["features_extractor_class"] = SharedLayers
        network["features_extractor_kwargs"] = {"width": units, "depth": layers}
    model = MaskablePPO(
        "MlpPolicy",
        StarvingIsDying(snake_env.sb3.make_vec_env(games, **run.options)),
        n_steps=rollout,
        batch_size=batch,
        n_epochs=epochs,
        gamma=gamma,
        gae_lambda=gae_lambda,
        learning_rate=LinearSchedule(learning_rate, 0, end_fraction=1),
        policy_kwargs=network | {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
        seed=run.seed,
        device="auto" if cnn else "cpu",
    )
    if isinstance(model.policy.features_extractor, SharedLayers):
        model.policy.features_extractor.use_bfloat16 = bfloat16
    if earlier:
        start_from(run, model, earlier)

    def explore_less(done: float) -> None:
        model.ent_coef = entropy * (1 - done)

    # A run from before this flag has no such setting, and goes on as it began.
    warm_steps = int(steps * warm_up) if "warm_up" in run.settings and not earlier else 0
    rules = make_rules(**run.options)
    if rules.obs_type in VIEWS_OF_FIXED_SIZE and shrunk(rules, 6) != rules:
        small = snake_env.sb3.make_vec_env(games, **shrunk(rules, 6).options)
        learn(run, model, checkpoints, explore_less, (StarvingIsDying(small), warm_steps))
    else:
        learn(run, model, checkpoints, explore_less)


if __name__ == "__main__":
    train()
