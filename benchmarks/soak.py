"""Play a billion steps across the options, checking invariants and watching memory."""

import time
from typing import Any

import click
import gymnasium as gym
import numpy as np
import psutil

from snake_env import Ending, arena
from snake_env.arena import Cause

GAMES = 1024
CHECK_EVERY = 16
ROUNDS = 10
SETUPS: list[dict[str, Any]] = [
    {},
    {"width": 2, "height": 2, "obs_type": "features"},
    {"width": 2, "height": 5, "wrap": True, "obs_type": "cells", "reverse": "fatal"},
    {"width": 4, "height": 4, "num_food": 6, "obs_type": "egocentric", "view_radius": 2},
    {"width": 3, "height": 3, "start": "random", "start_length": 1, "solid_tail": True},
    {"level": "portals", "wrap": True, "num_food": 20, "obs_type": "cells", "starve_after": None},
    {"preset": "arcade", "action_type": "relative", "obs_type": "features", "reward_closer": 0.5},
    {
        "obs_type": "cells",
        "max_episode_steps": 500,
        "starve_after": 99,
        "autoreset_mode": "SameStep",
    },
    {"width": 200, "height": 150, "num_food": 3000, "obs_type": "features", "share": 0.01},
    {"width": 6, "height": 6, "obs_type": "pixels", "num_threads": 2, "share": 0.1},
]
ARENAS: list[dict[str, Any]] = [
    {"num_snakes": 2},
    {"map": "snail_mode"},
    {"map": "arcade_maze", "ruleset": "wrapped", "hazard_damage": 100},
    {"num_snakes": 8, "ruleset": "royale", "width": 19, "height": 19, "shrink_every": 3},
    {"ruleset": "wrapped", "width": 3, "height": 4, "min_food": 9, "obs_type": "egocentric"},
    {"ruleset": "wrapped_constrictor", "solo": True, "action_type": "relative"},
    {"num_snakes": 1, "width": 4, "height": 4, "max_episode_steps": 300, "food_chance": 100},
]
ARENA_SHARE = 0.02  # of the steps, for each of those


def check_board(board: Any, info: dict[str, Any], i: int) -> None:
    rules = board.rules
    snake = board.snake
    food = board.food
    size = np.array([rules.width, rules.height])
    taken = np.vstack([snake, food])
    gaps = np.abs(np.diff(snake, axis=0))
    assert ((taken >= 0) & (taken < size)).all(), "a cell is off the board"
    assert len(np.unique(taken, axis=0)) == len(taken), "two things share a cell"
    assert not board.obstacles[taken[:, 1], taken[:, 0]].any(), "something is on an obstacle"
    assert (np.minimum(gaps, size - gaps if rules.wrap else gaps).sum(axis=1) == 1).all(), "a gap"
    assert len(food) == min(rules.num_food, rules.open_cells - len(snake)), "food is missing"
    assert len(snake) == info["length"][i] == rules.start_length + info["score"][i], "wrong length"


def soak(envs: Any, steps: int, rng: np.random.Generator, endings: np.ndarray) -> int:
    """Play mostly safe moves, so that snakes grow long and small boards fill."""
    masks = envs.action_masks()
    rows = np.arange(GAMES)
    choices = masks.shape[1]
    count = -(-steps // GAMES)
    for step in range(count):
        actions = rng.integers(choices, size=GAMES)
        for _ in range(choices - 1):
            actions = (actions + 1 - masks[rows, actions]) % choices
        was_safe = masks[rows, actions] == 1
        observations, rewards, terminated, truncated, info = envs.step(actions)
        masks = info["action_mask"]
        if step % CHECK_EVERY == 0:
            ending = np.maximum(info["ending"], info.get("final_info", info)["ending"])
            crashed = (ending == Ending.WALL) | (ending == Ending.SELF)
            assert not (crashed & was_safe).any(), "the mask allowed a fatal move"
            assert (terminated == (crashed | (ending == Ending.WON))).all(), "wrong terminated"
            assert truncated[ending == Ending.STARVED].all(), "wrong truncated"
            assert np.isfinite(rewards).all(), "a reward is not finite"
            assert observations[step % GAMES] in envs.single_observation_space, "outside its space"
            endings += np.bincount(ending, minlength=len(Ending))
    for i, board in enumerate(envs.boards):
        check_board(board, info, i)
    return count * GAMES


def soak_arena(envs: Any, turns: int, rng: np.random.Generator, causes: np.ndarray) -> int:
    masks = envs.action_masks()
    count = -(-turns // GAMES)
    for turn in range(count):
        actions = (rng.random(masks.shape, np.float32) + masks).argmax(axis=2)
        was_safe = masks.any(axis=2) & ~masks.all(axis=2)  # a trapped snake has all ones
        observations, rewards, terminated, _, info = envs.step(actions)
        masks = info["action_mask"]
        if turn % CHECK_EVERY == 0:
            crashed = np.isin(info["cause"], [Cause.WALL, Cause.SELF, Cause.BODY])
            assert not (crashed & was_safe).any(), "the mask allowed a fatal move"
            assert (terminated == ((info["cause"] > 0) | info["is_success"])).all(), "terminated"
            assert ((rewards > 0) == info["is_success"]).all(), "a win went unpaid"
            assert observations[turn % GAMES] in envs.single_observation_space, "outside its space"
            causes += np.bincount(info["cause"][rewards < 0], minlength=len(Cause))
    states = envs.get_states()
    # Joining single states checks each position, and lays it out anew.
    assert (envs.observe(arena.States(list(states))) == observations).all(), "a board is damaged"
    return count * GAMES


@click.command()
@click.option("--steps", type=click.IntRange(1), default=10**9, show_default=True)
def main(steps: int) -> None:
    shares = np.array([setup.get("share", 1) for setup in SETUPS])
    batches = [
        gym.make_vec("Snake-v0", GAMES, **{k: v for k, v in setup.items() if k != "share"})
        for setup in SETUPS
    ]
    arenas = [arena.make_vec(GAMES, **setup) for setup in ARENAS]
    causes = np.zeros(len(Cause), np.int64)
    for seed, envs in enumerate([*batches, *arenas]):
        envs.reset(seed=seed * GAMES)
    rng = np.random.default_rng(0)
    endings = np.zeros(len(Ending), np.int64)
    done = 0
    memory = []
    began = time.monotonic()
    for _ in range(ROUNDS):
        for envs, share in zip(batches, shares / shares.sum(), strict=True):
            done += soak(envs, 1 + int(share * steps / ROUNDS), rng, endings)
        for each in arenas:
            done += soak_arena(each, 1 + int(ARENA_SHARE * steps / ROUNDS), rng, causes)
        memory.append(psutil.Process().memory_info().rss / 2**20)
        print(
            f"{done:>13,} steps  {time.monotonic() - began:4.0f} s  {memory[-1]:.1f} MiB",
            flush=True,
        )
    print("Endings checked:", {ending.name: int(endings[ending]) for ending in list(Ending)[1:]})
    print("Causes checked:", {cause.name: int(causes[cause]) for cause in list(Cause)[1:-1]})
    # Pages that no snake has touched yet are not resident, so allow for the first rounds.
    if memory[-1] > 1.05 * memory[ROUNDS // 2]:
        raise click.ClickException("memory grew by more than 5% in the second half")


if __name__ == "__main__":
    main()
