"""RLlib's multi-agent PPO in the arena, through its PettingZoo wrapper. One network plays all."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from snake_env import arena, files, training
from snake_env.flags import as_a_command, plain_errors
from snake_env.players.weights import ARENA_KIND, Weights, arrays_of

with training.importing("ray,arena"):
    import torch
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
    from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
    from ray.tune.registry import register_env

    from snake_env.arena import parallel_env
    from snake_env.base import cluster

BATCH = 2048
OPTIONS: dict[str, Any] = {"num_snakes": 2, "obs_type": "egocentric", "action_type": "relative"}
OPTIONS |= {"view_radius": 2, "reward_food": 0.1, "reward_draw": -1}


def configure(runners: int, seed: int) -> Any:
    register_env("arena", lambda options: ParallelPettingZooEnv(parallel_env(**options)))
    return (
        PPOConfig()
        .environment("arena", env_config=OPTIONS)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=16)
        .multi_agent(policies={"snake"}, policy_mapping_fn=lambda *_, **__: "snake")
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=256,
            num_epochs=4,
            lr=1e-3,
            gamma=0.95,
            lambda_=0.8,
            use_kl_loss=False,
            clip_param=0.2,
        )
        .rl_module(model_config=DefaultModelConfig(fcnet_activation="relu", vf_share_layers=True))
        .debugging(seed=seed)
    )


def policy_arrays(module: Any) -> dict[str, Any]:
    parts = [*module.encoder.modules(), *module.pi.modules()]
    layers = [part for part in parts if isinstance(part, torch.nn.Linear)]
    return arrays_of((each.weight.detach(), each.bias.detach()) for each in layers)


@click.command(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
@click.option("--steps", type=click.IntRange(1), default=60_000, help="Turns to learn from.")
@click.option("--runners", type=click.IntRange(0), default=0, help="Remote env runners.")
@click.option("--seed", type=click.IntRange(0, 2**30), default=0)
@click.option("--out", type=Path, default="rllib-arena.npz", help="A new file for the player.")
@as_a_command()
@plain_errors()
def train(steps: int, runners: int, seed: int, out: Path) -> None:
    """Train a player for `snake-env match`. It learns with no mask, and then plays with one."""
    if out.suffix != ".npz" or out.exists():
        raise ValueError(f"--out needs a new name that ends in .npz, not {out}")
    files.check_writable(out)
    torch.set_num_threads(1)
    with cluster.connected():
        algorithm = configure(runners, seed + 2**30).build_algo()
        for done in range(BATCH, steps + BATCH, BATCH):
            turns = algorithm.train()["env_runners"]["episode_len_mean"]
            click.echo(f"step {done:>9,}  turns a game {turns:.1f}")
        arrays = policy_arrays(algorithm.get_module("snake"))
        algorithm.stop()
    origin = {"command": shlex.join(["python", *sys.argv]), "seed": seed, "steps": done}
    Weights(ARENA_KIND, arrays, OPTIONS, {"masked": True}, origin).save(out)
    click.echo(arena.match([out, "random"]))


if __name__ == "__main__":
    train()
