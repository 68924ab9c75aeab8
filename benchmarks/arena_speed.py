"""Turns a second in the arena, with an observation for every snake, against CartPole."""

from typing import Any

import click
import numpy as np
from speed import BATCH, Work, batch, race, single, table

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


@click.command()
def main() -> None:
    contenders = {"CartPole-v1": batch("CartPole-v1")}
    for view in ("grid", "egocentric"):
        contenders |= {f"{n} snakes, `{view}`": many(num_snakes=n, obs_type=view) for n in (2, 4)}
    contenders["`Snake-Duel-v0`, against `space`"] = batch("Snake-Duel-v0")
    table("1,024 games", race(contenders), "CartPole-v1")
    rates = race({"CartPole-v1": single("CartPole-v1"), "`parallel_env`, 2 snakes": one()})
    table("one env", rates, "CartPole-v1")


if __name__ == "__main__":
    main()
