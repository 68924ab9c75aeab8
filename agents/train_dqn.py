"""Train the tutorial agent: Stable-Baselines3's DQN on the 11 features."""

import click

from snake_env import training

with training.importing("train"):
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.utils import LinearSchedule

    import snake_env.sb3
    from snake_env.training.sb3 import learn


@training.script("dqn", obs_type="features", action_type="relative")
@click.option("--steps", type=click.IntRange(1), default=3_000_000)
@click.option("--games", type=click.IntRange(1), default=256, help="Games played at once.")
@click.option("--gamma", type=click.FloatRange(0, 1), default=0.99)
@click.option("--look-ahead", type=click.IntRange(1), default=40, help="Real rewards in a target.")
@click.option("--learning-rate", type=click.FloatRange(0), default=1e-3, help="Falls to 0.")
@click.option("--checkpoints", type=click.IntRange(1), default=10)
def train(
    run: training.Run,
    steps: int,
    games: int,
    gamma: float,
    look_ahead: int,
    learning_rate: float,
    checkpoints: int,
) -> None:
    """Train a player with DQN. It sees one cell ahead, so sooner or later it traps itself."""
    torch.set_num_threads(1)
    model = DQN(
        "MlpPolicy",
        snake_env.sb3.make_vec_env(games, **run.options),
        learning_rate=LinearSchedule(learning_rate, 0, end_fraction=1),
        buffer_size=200_000,
        batch_size=512,
        gamma=gamma,
        n_steps=look_ahead,  # many positions look alike, so one-step targets mislead
        train_freq=1,
        target_update_interval=20_000,
        exploration_fraction=0.3,
        exploration_final_eps=0.01,
        policy_kwargs={"net_arch": [64, 64]},
        seed=run.seed,
        device="cpu",
    )
    learn(run, model, checkpoints)


if __name__ == "__main__":
    train()
