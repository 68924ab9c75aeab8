"""Tabular Q-learning on a tiny board, with NumPy alone, measured against perfect play."""

from typing import Any

import click
import gymnasium as gym
import numpy as np

import snake_env
from snake_env import training

GAME = snake_env.Options(width=3, height=3, obs_type="cells")
GAMES = 256
CHECKPOINTS = 10


class Table:
    """A row of action values for each observation met so far."""

    def __init__(self, actions: int) -> None:
        self.rows: dict[bytes, int] = {}
        self.values = np.zeros((1024, actions))

    def find(self, observations: np.ndarray) -> np.ndarray:
        found = [self.rows.setdefault(seen.tobytes(), len(self.rows)) for seen in observations]
        while len(self.rows) > len(self.values):
            self.values = np.vstack([self.values, np.zeros_like(self.values)])
        return np.array(found)

    def best(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        rows = self.find(observations)
        return np.where(masks, self.values[rows], -np.inf).argmax(axis=1)


# Each move costs 1 and dying costs 100, so a value is minus the moves left to a full board.
# Values start at 0, better than any true one, which makes the agent try everything.
DEATH = -100
REWARDS = snake_env.Options(reward_step=-1, reward_death=DEATH, reward_food=0, reward_win=0)


@training.script("q-learning", **GAME | REWARDS)
@click.option("--steps", type=click.IntRange(1), default=1_000_000)
@click.option("--learning-rate", type=click.FloatRange(0, 1), default=0.2, help="Falls to 0.")
@click.option("--explore", type=click.FloatRange(0, 1), default=0.1, help="Share of random moves.")
def train(run: training.Run, steps: int, learning_rate: float, explore: float) -> None:
    """Learn a table of action values. 3x3 takes seconds; for 4x4, give it 100 million steps."""
    envs: Any = gym.make_vec("snake_env/Snake-v0", GAMES, **run.options)
    table = Table(envs.single_action_space.n)
    done = 0
    if saved := run.saved_player():
        rows = table.find(saved.arrays["observations"])
        table.values[rows] = saved.arrays["values"]
        done = saved.origin["steps"]
    rng = np.random.default_rng(run.training_seed(done))
    observations, info = envs.reset(seed=run.training_seed(done))
    rows = table.find(observations)
    was_over = np.zeros(GAMES, np.bool_)

    while done < steps:
        random_values = rng.random((GAMES, table.values.shape[1]))
        appeal = np.where(rng.random((GAMES, 1)) < explore, random_values, table.values[rows])
        actions = np.where(info["action_mask"], appeal, -np.inf).argmax(axis=1)
        observations, rewards, terminated, truncated, info = envs.step(actions)
        next_rows = table.find(observations)

        is_trapped = ~info["action_mask"].any(axis=1)
        future = np.where(info["action_mask"], table.values[next_rows], -np.inf).max(axis=1)
        future[is_trapped] = DEATH
        targets = rewards + np.where(terminated, 0, future)
        # The step after a game ends only starts the next one, so it teaches nothing.
        played = rows[~was_over], actions[~was_over]
        rate = learning_rate * (1 - done / steps)
        table.values[played] += rate * (targets[~was_over] - table.values[played])
        rows = next_rows
        was_over = terminated | truncated
        done = done + GAMES

        run.advance(done)
        if done % max(GAMES, steps // CHECKPOINTS) < GAMES or done >= steps:
            seen = np.frombuffer(b"".join(table.rows), observations.dtype)
            arrays = {"observations": seen.reshape(-1, *observations.shape[1:])}
            run.save_player(
                done, "table", arrays | {"values": table.values[: len(table.rows)]}, masked=True
            )
            run.record(done, run.evaluate(table.best))

    for player in (run.folder, "optimal"):
        try:
            print(snake_env.evaluate(player, episodes=2000, **run.options))
        except ValueError as error:  # the board is too large to solve
            print(error)


if __name__ == "__main__":
    train()
