"""What a reward or a view of one's own costs. Prints the table of docs/ideas.md."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from speed import BATCH, Work, batch, race, table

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


if __name__ == "__main__":
    wrapped = {name: batch("Snake-Egocentric-v0", wrapper=each) for name, each in WRAPPERS.items()}
    rates = race(wrapped | {"only copying four frames": copying_frames()})
    table("1,024 games, `egocentric`", rates, "the bare batch")
