"""Untuned PQN (Gallici and others, 2025): Q-learning with no replay and no target network.

snake-env suite agents/suite_pqn.py:pqn --workers 2
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from snake_env.evaluation import Evaluation
from snake_env.suite import Task

GAMES = 256
ROLLOUT = 32  # steps of each game between updates
MINIBATCHES = 8
CHECKPOINTS = 10


def layer(inputs: int, outputs: int) -> nn.Module:
    """The normalisation is what keeps the values from running away."""
    return nn.Sequential(nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU())


def pqn(
    task: Task,
    seed: int,
    learning_rate: float = 0.0025,
    gamma: float = 0.99,
    q_lambda: float = 0.65,
    exploring: float = 0.1,  # the share of the run in which random moves grow rare
    least_epsilon: float = 0.001,
) -> Evaluation:
    torch.set_num_threads(1)  # more are slower on matrices this small
    torch.manual_seed(seed)
    envs: Any = task.make_vec(GAMES)
    inputs, choices = math.prod(envs.single_observation_space.shape), envs.single_action_space.n
    network = nn.Sequential(nn.Flatten(), layer(inputs, 64), layer(64, 64), nn.Linear(64, choices))
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)

    @torch.no_grad()
    def policy(observations: Any) -> Tensor:
        return network(torch.from_numpy(observations)).argmax(1)

    # Rows are times and columns are games. The last row is where the next rollout begins.
    seen = torch.zeros(ROLLOUT + 1, *envs.observation_space.shape)
    was_over = torch.zeros(ROLLOUT + 1, GAMES, dtype=torch.bool)
    values = torch.zeros(ROLLOUT + 1, GAMES)
    actions = torch.zeros(ROLLOUT, GAMES, dtype=torch.long)
    rewards, has_future = torch.zeros(2, ROLLOUT, GAMES)
    seen[-1] = torch.from_numpy(envs.reset(seed=seed * GAMES)[0])

    updates = task.budget // (GAMES * ROLLOUT)
    for update in range(updates):
        epsilon = max(1 - update / (exploring * updates), least_epsilon)
        explores = torch.rand(ROLLOUT, GAMES) < epsilon
        random_actions = torch.randint(choices, (ROLLOUT, GAMES))
        seen[0], was_over[0] = seen[-1], was_over[-1]
        with torch.no_grad():
            for t in range(ROLLOUT):
                values[t], best = network(seen[t]).max(1)
                actions[t] = torch.where(explores[t], random_actions[t], best)
                observations, paid, terminated, truncated, _ = envs.step(actions[t].numpy())
                seen[t + 1] = torch.from_numpy(observations)
                rewards[t] = torch.from_numpy(paid)
                has_future[t] = torch.from_numpy(~terminated)  # a step limit only stops us watching
                was_over[t + 1] = torch.from_numpy(terminated | truncated)
            values[-1] = network(seen[-1]).amax(1)

        targets = rewards + gamma * has_future * values[1:]
        for t in reversed(range(ROLLOUT - 1)):  # Peng's Q(lambda)
            targets[t] += gamma * q_lambda * ~was_over[t + 1] * (targets[t + 1] - values[t + 1])

        optimizer.param_groups[0]["lr"] = learning_rate * (1 - update / updates)
        # The step after a game ends only starts the next one, so it teaches nothing.
        played = (~was_over[:-1]).flatten().nonzero()[:, 0]
        for rows in played[torch.randperm(len(played))].chunk(MINIBATCHES):
            outputs = network(seen.flatten(0, 1).index_select(0, rows))
            estimates = outputs.gather(1, actions.flatten()[rows, None])[:, 0]
            optimizer.zero_grad()
            nn.functional.mse_loss(estimates, targets.flatten()[rows]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 10)
            optimizer.step()
        if (update + 1) * CHECKPOINTS % updates < CHECKPOINTS:
            task.checkpoint(policy, batched=True)
    return task.evaluate(policy, batched=True)
