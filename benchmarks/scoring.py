"""What scoring a player costs, in moves a second. Prints the tables of docs/scoring.md."""

from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from speed import Work, race, table

import snake_env
from snake_env import Board
from snake_env.evaluation.running import score
from snake_env.evaluation.trial import settle
from snake_env.players.isolation import isolated_seat
from snake_env.players.seat import Seat


class Loop:
    """As quick as a player can be. It wins 10x10 by going round one fixed loop."""

    def act(self, board: Board) -> int:
        x, y = board.snake[0].tolist()
        if x == 0:
            return 2 if y < 9 else 1
        if y % 2:
            return 1 if x < 9 else 0
        return 3 if x > 1 or y == 0 else 0


def isolation(player: object) -> dict[str, float]:
    """As `snake-env eval` plays 100 games with `--isolate` and without, once both have started."""
    entrant = snake_env.baselines.resolve(player)
    trial = settle({}, episodes=100)

    def work(seat: Seat) -> int:
        return sum(game.moves for game in score(trial, seat, progress=False).games)

    with isolated_seat(entrant, trial.options, trial.max_moves, seconds=3600) as isolated:
        seats = {"in one process": Seat(entrant, trial.options), "`--isolate`": isolated}
        return race({name: partial(work, seat) for name, seat in seats.items()})


def a_network() -> dict[str, float]:
    """A wrapper for one game keeps it off the batch."""

    def work(episodes: int, **how: Any) -> int:
        result = snake_env.evaluate("ppo-muon", episodes, progress=False, **how)
        return sum(game.moves for game in result.games)

    alone = partial(work, 2, wrappers=[gym.Wrapper])
    return race({"one game at a time": alone, "100 games on the batch": partial(work, 100)})


def a_policy() -> dict[str, Work]:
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
        return sum(game.moves for game in result.games)

    return {"a loop by hand": by_hand, "`evaluate(batched=True)`": by_evaluate}


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name, player in {"a fixed loop": Loop, "`greedy`": "greedy", "`random`": "random"}.items():
        table(f"{name}, 100 games", isolation(player), "in one process")
    table("`ppo-muon`", a_network(), "one game at a time")
    table("a PyTorch network, 200 games", race(a_policy()), "a loop by hand")
