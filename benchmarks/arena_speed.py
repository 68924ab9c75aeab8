"""Turns a second in the arena, with an observation for every snake, against CartPole."""

import time
from typing import Any

import click
import gymnasium as gym
import numpy as np
from speed import (
    BATCH,
    RECORDED_MOVES,
    Work,
    batch,
    race,
    real_and_random,
    replaying,
    single,
    table,
)

from snake_env import arena


def many(**options: Any) -> Work:
    envs: Any = arena.make_vec(BATCH, **options)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(4, size=(64, *envs.action_space.shape))

    def work() -> int:
        for row in actions:
            envs.step(row)
        return len(actions) * BATCH

    return work


def real_play(envs: Any) -> Work:
    """The moves of `space` in every seat, once the games have drifted apart."""
    player: Any = arena.load("space")
    games = envs.games
    envs.reset(seed=0)
    moves = []
    for turn in range(500 + RECORDED_MOVES):
        if turn == 500:
            states = envs.get_states()
        seats = range(games.engine.seats)
        by_seat = [player.act_in(games.engine.batch, games.all, me) for me in seats]
        moves.append(np.stack(by_seat, axis=1).reshape(envs.action_space.shape))
        envs.step(moves[-1])
    return replaying(envs, states, np.array(moves[-RECORDED_MOVES:]))


def one() -> Work:
    env = arena.parallel_env(num_snakes=2)
    env.reset(seed=0)
    rows = np.random.default_rng(0).integers(4, size=(2000, 2)).tolist()
    actions = [dict(zip(env.agents, row, strict=True)) for row in rows]

    def work() -> int:
        for each in actions:
            env.step(each)
            if not env.agents:
                env.reset()
        return len(actions)

    return work


def turns_a_second(workers: int) -> float:
    arena.match(["minimax", "minimax"], 1, max_episode_steps=1)  # compiles
    began = time.perf_counter()
    result = arena.match(["minimax", "minimax"], 200, workers=workers)
    return sum(max(game.lasted) for game in result.games) / (time.perf_counter() - began)


@click.command()
def main() -> None:
    pairs = {}
    for view in ("grid", "egocentric"):
        for snakes in (2, 4):
            options: dict[str, Any] = {"num_snakes": snakes, "obs_type": view}
            real = real_play(arena.make_vec(BATCH, **options))
            pairs[f"{snakes} snakes, `{view}`"] = real, many(**options)
    duels = real_play(gym.make_vec("Snake-Duel-v0", BATCH))
    pairs["`Snake-Duel-v0`, against `space`"] = duels, batch("Snake-Duel-v0")
    real_and_random("1,024 games", pairs)
    rates = race({"CartPole-v1": single("CartPole-v1"), "`parallel_env`, 2 snakes": one()})
    table("one env", rates, "CartPole-v1")
    rates = {f"{workers} worker(s)": turns_a_second(workers) for workers in (1, 2)}
    table("a match of 200 games of `minimax`, with start-up", rates, "1 worker(s)")


if __name__ == "__main__":
    main()
