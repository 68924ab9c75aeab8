"""What a reward, a view or a network of one's own costs. Prints the tables of docs/ideas.md."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from speed import BATCH, Work, batch, race, table

import snake_env
from snake_env import wrappers

Arrays = dict[str, np.ndarray]


def distance(arrays: Arrays) -> np.ndarray:
    gap = np.abs(arrays["food"][:, 0] - arrays["head"])
    return gap[:, 0] + gap[:, 1]


def closer(before: Arrays, after: Arrays, rewards: np.ndarray) -> np.ndarray:
    return rewards + 0.1 * (distance(before) - distance(after))


def ten_numbers(arrays: Arrays) -> np.ndarray:
    head = arrays["head"]
    tail = arrays["tail"]
    food = arrays["food"][:, 0]
    return np.concatenate([head, tail, food, food - head, tail - head], axis=1) / 10


WRAPPERS: dict[str, Any] = {
    "the bare batch": lambda envs: envs,
    "`ShapeReward`, for getting closer to the food": partial(
        wrappers.ShapeReward, function=closer, fields=["head", "food"]
    ),
    "`CustomObservation`, ten numbers": partial(
        wrappers.CustomObservation,
        function=ten_numbers,
        space=gym.spaces.Box(-1, 1, (10,)),
        fields=["head", "tail", "food"],
    ),
    "`StickyActions`": partial(wrappers.StickyActions, probability=0.25),
    "`RandomSymmetry`": wrappers.RandomSymmetry,
    "`FrameStack`, four frames": partial(wrappers.FrameStack, frames=4),
}


def copying_frames() -> Work:
    frames = wrappers.FrameStack(gym.make_vec("Snake-Egocentric-v0", BATCH), 4).reset(seed=0)[0]
    return lambda: len(frames.copy())


def scoring() -> dict[str, Work]:
    """The network is the shipped `ppo-muon`, so that games are as long as a good player's."""
    weights = snake_env.baselines.load("ppo-muon").weights  # type: ignore[attr-defined]
    layers = [(torch.tensor(weight), torch.tensor(bias)) for weight, bias in weights.layers()]

    def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        values = torch.from_numpy(observations)
        for weight, bias in layers:
            logits = torch.nn.functional.linear(values, weight, bias)
            values = logits.relu()
        return logits.masked_fill(torch.from_numpy(masks) == 0, -1e9).argmax(1).numpy()

    def by_hand() -> int:
        envs = gym.make_vec("Snake-v0", 200, **weights.options)
        observations, infos = envs.reset(seed=0)
        is_on = np.ones(200, np.bool_)
        moves = 0
        while is_on.any():
            step = envs.step(policy(observations, infos["action_mask"]))
            observations, _, terminated, truncated, infos = step
            moves += int(is_on.sum())
            is_on &= ~(terminated | truncated)
        return moves

    def by_evaluate() -> int:
        result = snake_env.evaluate(policy, 200, batched=True, progress=False, **weights.options)
        return sum(game.steps for game in result.games)

    return {"a loop by hand": by_hand, "`evaluate(batched=True)`": by_evaluate}


if __name__ == "__main__":
    torch.set_num_threads(1)
    wrapped = {name: batch("Snake-Egocentric-v0", wrapper=each) for name, each in WRAPPERS.items()}
    rates = race(wrapped | {"only copying four frames": copying_frames()})
    table("1,024 games, `egocentric`", rates, "the bare batch")
    table("scoring a PyTorch network on 200 games", race(scoring()), "a loop by hand")
