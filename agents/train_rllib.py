"""Train with RLlib's PPO and its stock model. Remote env runners each step a native batch."""

import shutil
from typing import Any

import click
import numpy as np

from snake_env import training
from snake_env.players.weights import arrays_of
from snake_env.vector import SnakeVectorEnv

with training.importing("ray"):
    import torch
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
    from ray.tune.registry import register_env

    from snake_env.base import cluster

BATCH = 4096


class SeparateGames(SnakeVectorEnv):
    """RLlib gives runner n the seed `seed + n`, and a batch gives game i its seed plus i.

    So runners would share all but one of their games. This spreads their seeds out.
    """

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        return super().reset(seed=None if seed is None else seed * self.num_envs, options=options)


def configure(run: training.Run, runners: int, games: int) -> Any:
    register_env("snake", lambda options: SeparateGames(**options))
    return (
        PPOConfig()
        .environment("snake", env_config=run.options)
        .env_runners(
            num_env_runners=runners,
            num_envs_per_env_runner=games,
            gym_env_vectorize_mode="vector_entry_point",
        )
        .training(
            train_batch_size_per_learner=BATCH,
            minibatch_size=512,
            num_epochs=3,
            lr=1e-3,
            gamma=0.97,
            lambda_=0.9,
            entropy_coeff=0.01,
            use_kl_loss=False,
            clip_param=0.2,
        )
        .rl_module(model_config=DefaultModelConfig(fcnet_activation="relu", vf_share_layers=True))
        .debugging(seed=run.seed + 2**30)
    )


def checkpoint(run: training.Run, algorithm: Any, steps: int) -> None:
    draft = run.folder / "checkpoint-draft"
    shutil.rmtree(draft, ignore_errors=True)
    algorithm.save_to_path(draft.resolve())
    older = list(run.folder.glob("checkpoint-[0-9]*"))
    draft.rename(run.folder / f"checkpoint-{steps:012}")
    for folder in older:
        shutil.rmtree(folder)

    module = algorithm.get_module()
    parts = [*module.encoder.modules(), *module.pi.modules()]
    layers = [part for part in parts if isinstance(part, torch.nn.Linear)]
    arrays = arrays_of((each.weight.detach(), each.bias.detach()) for each in layers)
    run.save_player(steps, "network", arrays, masked=False)

    def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        output = module.forward_inference({"obs": torch.from_numpy(observations)})
        return output["action_dist_inputs"].argmax(dim=1).numpy()

    run.record(steps, run.evaluate(policy))


@training.script("rllib", obs_type="egocentric", action_type="relative")
@click.option("--steps", type=click.IntRange(1), default=300_000)
@click.option("--runners", type=click.IntRange(1), default=1, help="Remote env runners.")
@click.option("--games", type=click.IntRange(1), default=64, help="Games in each runner's batch.")
@click.option("--address", help="A Ray cluster to join. Without it, Ray starts here.")
@click.option("--checkpoints", type=click.IntRange(1), default=10)
def train(
    run: training.Run, steps: int, runners: int, games: int, address: str | None, checkpoints: int
) -> None:
    """Train a player with RLlib's PPO. It gets no mask."""
    if run.options["obs_type"] not in ("egocentric", "features"):
        raise ValueError("RLlib's stock model needs --obs-type egocentric or features")
    torch.set_num_threads(1)
    with cluster.connected(address):
        if runners > (cpus := cluster.ray.cluster_resources().get("CPU", 0)):
            raise ValueError(f"--runners {runners} needs a CPU each, and Ray has {cpus:g}")
        algorithm = configure(run, runners, games).build_algo()
        done = 0
        if saved := max(run.folder.glob("checkpoint-[0-9]*"), default=None):
            algorithm.restore_from_path(str(saved.resolve()))
            done = int(saved.name.removeprefix("checkpoint-"))
        while done < steps:
            algorithm.train()
            done += BATCH
            run.advance(done)
            if done % max(BATCH, steps // checkpoints) < BATCH or done >= steps:
                checkpoint(run, algorithm, done)
        algorithm.stop()


if __name__ == "__main__":
    train()
