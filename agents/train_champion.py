"""Teach the planner's search which positions are good, by fitted value iteration. NumPy only.

Each round plays games with the current prices, notes some measures of the position after every
meal, and fits new prices so that they predict how many moves the following meals took.
"""

from typing import Any

import click
import gymnasium as gym
import numpy as np

from snake_env import training
from snake_env.baselines import champion, planner
from snake_env.players.weights import Weights
from snake_env.rules import make_rules

DISCOUNT = 0.97  # for a meal
TRACE = 0.6  # TD's lambda
RIDGE = 2e-4  # pulls the prices toward the planner's
ROUNDS_REMEMBERED = 4


def play(weights: Weights, options: dict[str, Any], games: int, seed: int) -> tuple[Any, Any]:
    """Return (games, meals): the moves that each meal took, and the features right after it."""
    envs: Any = gym.make_vec("snake_env/Snake-v0", games, **options)
    players = [champion.Champion(weights) for _ in range(games)]
    meals: list[list[tuple[int, np.ndarray]]] = [[] for _ in range(games)]
    envs.reset(seed=seed)
    playing = set(range(games))
    actions = np.zeros(games, np.int64)
    step = 0
    while playing:
        boards = envs.boards
        for i in sorted(playing):
            if boards[i].score > len(meals[i]):
                meals[i].append((step, champion.features(boards[i]).ravel()))
            if boards[i].ending:
                playing.remove(i)
            else:
                actions[i] = players[i].act(boards[i])
        envs.step(actions)
        step += 1
    moves = np.diff([[step for step, _ in game] for game in meals], prepend=0)
    return moves, np.array([[features for _, features in game] for game in meals])


def fit(moves: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Prices from games of equal length. Only differences between games at one length matter."""
    costs = moves - moves.mean(axis=0)
    features = features - features.mean(axis=0)
    scale = features.std(axis=(0, 1)) + 1e-9
    rows = (features / scale).reshape(-1, len(scale))
    normal = rows.T @ rows + RIDGE * len(rows) * np.eye(len(scale))
    prices = prior = np.tile(planner.PRICES, champion.STAGES)
    for _ in range(12):
        values = features @ prices
        targets = np.zeros(costs.shape)
        for meal in reversed(range(costs.shape[1] - 1)):
            later = TRACE * targets[:, meal + 1] + (1 - TRACE) * values[:, meal + 1]
            targets[:, meal] = costs[:, meal + 1] + DISCOUNT * later
        surprises = (targets - features @ prior).ravel()
        prices = prior + np.linalg.solve(normal, rows.T @ surprises) / scale
    return prices.reshape(champion.STAGES, -1)


@training.script("champion", start="random", start_length=1)
@click.option("--steps", type=click.IntRange(1), default=30_000_000, help="Roughly, in all.")
@click.option("--rounds", type=click.IntRange(1), default=4)
def train(run: training.Run, steps: int, rounds: int) -> None:
    """Train a champion: for 10x10, 20x20 and 30x30, or else for the one board that you give."""
    is_given = run.options.keys() & {"width", "preset", "level"}
    sizes = [{}] if is_given else [{"width": side, "height": side} for side in (10, 20, 30)]
    view = {"obs_type": "features", "action_type": "absolute"}  # it reads the board instead
    boards: list[dict[str, Any]] = [run.options | size | view for size in sizes]
    cells = np.array([make_rules(**options).open_cells for options in boards])
    prices = np.tile(planner.PRICES, (len(boards), champion.STAGES, 1))
    first_round = done = 0
    if saved := run.saved_player():
        prices = saved.arrays["prices"]
        first_round = saved.settings["rounds"]
        done = saved.origin["steps"]

    memory: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in boards]
    for number in range(first_round, rounds):
        results = {}
        for index, options in enumerate(boards):
            usual_steps = 0.45 * cells[index] ** 1.68
            games = max(4, round(steps / rounds / len(boards) / usual_steps))
            weights = Weights("champion", {"cells": cells, "prices": prices}, {}, {}, {})
            moves, features = play(weights, options, games, run.training_seed(done))
            results[f"steps_to_fill_{cells[index]}_cells"] = moves.sum(axis=1).mean()
            memory[index] = [*memory[index], (moves, features)][-ROUNDS_REMEMBERED:]
            prices[index] = fit(*map(np.concatenate, zip(*memory[index], strict=True)))
            done += int(moves.sum())
            run.advance(done)
        run.save_player(done, "champion", {"cells": cells, "prices": prices}, rounds=number + 1)
        run.record(done, results)


if __name__ == "__main__":
    train()
