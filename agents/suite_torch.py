"""train_torch.py as a method for the suite, and an example of one. See docs/suite.md.

snake-env suite agents/suite_torch.py:ppo --workers 2
"""

from typing import Any, NamedTuple

import torch
from train_torch import GAMES, ROLLOUT, Agent, Player, improve, rollouts

from snake_env.evaluation import Evaluation
from snake_env.suite import Task


class Settings(NamedTuple):
    network: str
    gamma: float
    death: float  # the reward for dying, and for starving
    options: dict[str, Any]
    easier: list[tuple[float, dict[str, Any]]]  # first games, each until a share of the budget


def square(side: int, **options: Any) -> dict[str, Any]:
    return {"width": side, "height": side, **options}


NEAR = {"view_radius": 2, "skip_forced": True}
WIDER = NEAR | {"view_radius": 3}
# Tuned with `snake-env suite --tuning`, on seeds from 100.
SETTINGS = {
    "grid": Settings("cnn", 0.995, -1, {"skip_forced": True}, [(0.5, square(6))]),
    "hunger": Settings(
        "mlp",
        0.999,
        -1,
        WIDER,
        [(0.2, square(6, starve_after=14)), (0.5, square(8, starve_after=21))],
    ),
    "shift": Settings("mlp", 0.997, -1, NEAR, [(0.3, square(6))]),
    "memory": Settings("gru", 0.98, -0.5, {"reward_food": 0.3}, []),
    "scatter": Settings("mlp", 0.999, -3, WIDER, [(0.15, square(6)), (0.45, square(8))]),
}


def ppo(task: Task, seed: int) -> Evaluation:
    settings = SETTINGS[task.name]
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rewards = {"reward_food": 0.03, "reward_death": settings.death, "reward_starve": settings.death}
    options: dict[str, Any] = rewards | settings.options
    agent = Agent(task.make_vec(**options), settings.network)
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5, fused=True)
    budget = task.budget - 8 * GAMES * ROLLOUT  # the last rollout must fit, forced moves and all
    for share, game in [*settings.easier, (1, {})]:
        envs = task.make_vec(GAMES, autoreset_mode="SameStep", **options | game)
        played = rollouts(agent, envs, (seed + 1) * 2**32 + task.moves, settings.gamma)
        while task.moves < share * budget:
            remaining = 1 - task.moves / budget
            rollout, memory, _ = next(played)
            improve(agent, optimizer, rollout, memory, remaining)
    task.help.add("mask")
    return task.evaluate(Player(agent), batched=True, sample=task.name == "memory", **options)
