"""The suite's plain learner: untuned PPO (Schulman and others, 2017). Copy it and change it.

snake-env suite agents/suite_ppo.py:ppo --controls --workers 2
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from gymnasium.wrappers.vector import NormalizeReward
from torch import Tensor, nn

from snake_env.evaluation import Evaluation
from snake_env.suite import Task

GAMES = 256
ROLLOUT = 32  # steps of each game between updates
MINIBATCHES = 8
CHECKPOINTS = 10


def dense_network(shape: tuple[int, ...], actions: int) -> nn.Module:
    """It gives a logit for each action, and then the position's value."""
    head = nn.Linear(64, actions + 1)
    head.weight.data *= 0.01  # so that the first policy is uniform
    hidden = nn.Linear(math.prod(shape), 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *hidden, head)


def ppo(
    task: Task,
    seed: int,
    learning_rate: float = 0.0025,
    gamma: float = 0.99,
    gae_lambda: float = 0.9,
    entropy: float = 0.01,
    make_network: Callable[..., nn.Module] = dense_network,
) -> Evaluation:
    torch.set_num_threads(1)  # more are slower on matrices this small
    torch.manual_seed(seed)
    envs: Any = NormalizeReward(task.make_vec(GAMES), gamma)
    network = make_network(envs.single_observation_space.shape, envs.single_action_space.n)
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, eps=1e-5, fused=True)

    @torch.no_grad()
    def policy(observations: Any) -> Tensor:
        return network(torch.from_numpy(observations))[:, :-1]

    # Rows are times and columns are games. The last row is where the next rollout begins.
    seen = torch.zeros(ROLLOUT + 1, *envs.observation_space.shape)
    was_over = torch.zeros(ROLLOUT + 1, GAMES, dtype=torch.bool)
    values = torch.zeros(ROLLOUT + 1, GAMES)
    actions = torch.zeros(ROLLOUT, GAMES, 1, dtype=torch.long)
    log_probabilities, rewards, has_future = torch.zeros(3, ROLLOUT, GAMES)
    seen[-1] = torch.from_numpy(envs.reset(seed=seed * GAMES)[0])

    updates = task.budget // (GAMES * ROLLOUT)
    for update in range(updates):
        seen[0], was_over[0] = seen[-1], was_over[-1]
        with torch.no_grad():
            for t in range(ROLLOUT):
                outputs = network(seen[t])
                log_policy = outputs[:, :-1].log_softmax(1)
                actions[t] = log_policy.exp().multinomial(1)
                log_probabilities[t] = log_policy.gather(1, actions[t])[:, 0]
                values[t] = outputs[:, -1]
                observations, paid, terminated, truncated, _ = envs.step(actions[t, :, 0].numpy())
                seen[t + 1] = torch.from_numpy(observations)
                rewards[t] = torch.from_numpy(paid)
                has_future[t] = torch.from_numpy(~terminated)  # a step limit only stops us watching
                was_over[t + 1] = torch.from_numpy(terminated | truncated)
            values[-1] = network(seen[-1])[:, -1]

        advantages = rewards + gamma * has_future * values[1:] - values[:-1]
        for t in reversed(range(ROLLOUT - 1)):  # generalised advantage estimation
            advantages[t] += gamma * gae_lambda * ~was_over[t + 1] * advantages[t + 1]
        rollout = seen, actions, log_probabilities, advantages, advantages + values[:-1]

        optimizer.param_groups[0]["lr"] = learning_rate * (1 - update / updates)
        # The step after a game ends only starts the next one, so it teaches nothing.
        played = (~was_over[:-1]).flatten().nonzero()[:, 0]
        for rows in played[torch.randperm(len(played))].chunk(MINIBATCHES):
            batch = [column.flatten(0, 1).index_select(0, rows) for column in rollout]
            optimizer.zero_grad()
            loss(network, entropy, *batch).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
        if (update + 1) * CHECKPOINTS % updates < CHECKPOINTS:
            task.checkpoint(policy, batched=True, sample=True)
    return task.evaluate(policy, batched=True, sample=True)


def loss(network: nn.Module, entropy_bonus: float, *batch: Tensor) -> Tensor:
    seen, actions, old_log_probabilities, advantages, returns = batch
    outputs = network(seen)
    log_policy = outputs[:, :-1].log_softmax(1)
    ratio = (log_policy.gather(1, actions)[:, 0] - old_log_probabilities).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    entropy = -(log_policy.exp() * log_policy).sum(1)
    return (0.5 * (outputs[:, -1] - returns) ** 2 - gain - entropy_bonus * entropy).mean()
