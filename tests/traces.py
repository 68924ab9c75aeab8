"""Games played across the options, and a digest of all that they show.

`data/traces.json` holds what the first release gave. To pin a new option, add a case and run this
file: it records the cases that are missing, and never changes one that is there.
"""

import json
import random
import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np

import snake_env

STORED = Path(__file__).with_name("data") / "traces.json"
REWARDS = {"reward_food": 3, "reward_death": -7, "reward_win": 20, "reward_step": -0.25}
GAMES = {
    "default": {},
    "random start": {"start": "random", "width": 7, "height": 5, "start_length": 4},
    "length 1": {"start": "random", "start_length": 1, "width": 3, "height": 3, **REWARDS},
    "wrapped": {"wrap": True, "width": 6, "height": 5, "start": "random", "reward_closer": 0.5},
    "wrapped, 2 wide": {"wrap": True, "width": 2, "height": 4, "start": "random"},
    "many foods": {"num_food": 9, "width": 4, "height": 4, "reward_closer": 0.1, **REWARDS},
    "harsh": {"solid_tail": True, "reverse": "fatal", "starve_after": 12, "width": 5, "height": 4},
    "relative": {"action_type": "relative", "view_radius": 2, "width": 6, "height": 6},
    "drawn level": {"level": "#...F.\n.v<..#\n.>@.F.\n...#..", "num_food": 3, "view_radius": 1},
    "rooms": {"level": "rooms", "start": "random", "num_food": 12, "view_radius": 9},
    "portals": {"level": "portals", "wrap": True, "num_food": 20, "view_radius": 7},
    "arcade": {"preset": "arcade", "num_food": 60, "starve_after": None},
    "listed": {"levels": ["3x4", "pillars", "@.F\n#..", "6x2"], "num_food": 2, "view_radius": 2},
    "blocks": {"levels": "blocks", "num_levels": 30, "width": 7, "height": 6, "start_length": 3},
    "endless": {"levels": "scatter", "start_level": 10**9, "width": 6, "height": 8, "num_food": 5},
}
VIEWS = ["grid", "cells", "egocentric", "features", "pixels", "local"]
CASES = {
    f"{name}, {view}": options | {"obs_type": view}
    for name, options in GAMES.items()
    for view in VIEWS
}


class Digests(dict):
    """A running checksum for each thing that is seen, so that a failure says what changed."""

    def add(self, **seen):
        for name, value in seen.items():
            if isinstance(value, dict):
                self.add(**{f"{name}.{key}": part for key, part in value.items()})
            elif value is not None:
                array = np.asarray(value)
                if array.dtype == object:
                    array = np.array([part for part in array if part is not None])
                content = f"{array.dtype}{array.shape}".encode() + array.tobytes()
                self[name] = zlib.crc32(content, self.get(name, 0))


def mostly_safe(mask, chance):
    safe = np.flatnonzero(mask).tolist()
    choices = safe if safe and chance.random() < 0.97 else range(len(mask))
    return choices[int(chance.random() * len(choices))]


def single_trace(options, seed):
    env, chance, digests = gym.make("Snake-v0", **options), random.Random(1), Digests()
    observation, info = env.reset(seed=seed)
    for _ in range(600):
        board = env.unwrapped.board
        digests.add(observation=observation, info=info, snake=board.snake, food=board.food)
        action = mostly_safe(info["action_mask"], chance)
        observation, reward, terminated, truncated, info = env.step(action)
        digests.add(reward=reward, terminated=terminated, truncated=truncated)
        if terminated or truncated:
            digests.add(observation=observation, info=info)
            observation, info = env.reset()
    return digests


def batch_trace(options, mode):
    envs = gym.make_vec("Snake-v0", 5, autoreset_mode=mode, max_episode_steps=40, **options)
    chance, digests = random.Random(2), Digests()
    observations, infos = envs.reset(seed=2**40)
    for _ in range(100):
        digests.add(observations=observations, infos=infos)
        actions = [mostly_safe(mask, chance) for mask in infos["action_mask"]]
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        digests.add(rewards=rewards, terminated=terminated, truncated=truncated)
    return zlib.crc32(json.dumps(digests, sort_keys=True).encode())


def trace(options):
    digests = single_trace(options, 2026)
    digests["huge seed"] = single_trace(options, 2**70)["food"]
    return digests | {mode: batch_trace(options, mode) for mode in ("NextStep", "SameStep")}


if __name__ == "__main__":
    gym.register_envs(snake_env)
    stored = json.loads(STORED.read_text()) if STORED.exists() else {}
    stored |= {name: trace(options) for name, options in CASES.items() if name not in stored}
    lines = [f"{json.dumps(name)}: {json.dumps(digests)}" for name, digests in stored.items()]
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
