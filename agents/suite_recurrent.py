"""The suite's plain learner with a memory: a GRU, which is also told its last action.

snake-env suite agents/suite_recurrent.py:ppo --workers 2
"""

import math
from typing import Any

import torch
from gymnasium.wrappers.vector import NormalizeReward
from torch import Tensor, nn

from snake_env.evaluation import Evaluation
from snake_env.suite import Task

GAMES = 512
ROLLOUT = 16  # steps of each game between updates, and as far back as gradients go
MINIBATCHES = 8
CHECKPOINTS = 10
UNITS = 64


class Network(nn.Module):
    def __init__(self, shape: tuple[int, ...], actions: int) -> None:
        super().__init__()
        self.sight = nn.Linear(math.prod(shape), UNITS)
        self.last_action = nn.Linear(actions, UNITS, bias=False)
        self.gru = nn.GRUCell(UNITS, UNITS)
        self.hidden = nn.Linear(2 * UNITS, UNITS)
        self.head = nn.Linear(UNITS, actions + 1)
        self.head.weight.data *= 0.01  # so that the first policy is uniform

    def forward(self, seen: Tensor, last: Tensor, is_first: Tensor, memory: Tensor) -> Any:
        """Rows are times. Return the logits, the values and the memory after the last row."""
        carries_on = ~is_first[..., None]
        done_last = nn.functional.one_hot(last, self.last_action.in_features).float() * carries_on
        features = (self.sight(seen.flatten(2)) + self.last_action(done_last)).relu()
        memories = []
        for now, kept in zip(features, carries_on.float(), strict=True):
            memory = self.gru(now, memory * kept)
            memories.append(memory)
        outputs = self.head(self.hidden(torch.cat([features, torch.stack(memories)], 2)).relu())
        return outputs[..., :-1], outputs[..., -1], memory


class Player:
    """It draws its own actions, since it must know what they were."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def reset(self, done: Any) -> None:
        self.is_first = torch.tensor(done)
        if done.all():
            self.last = torch.zeros(len(done), dtype=torch.long)
            self.memory = torch.zeros(len(done), UNITS)

    @torch.no_grad()
    def __call__(self, observations: Any) -> Tensor:
        now = torch.from_numpy(observations)[None], self.last[None], self.is_first[None]
        logits, _, self.memory = self.network(*now, self.memory)
        self.last = logits[0].softmax(1).multinomial(1)[:, 0]
        self.is_first = torch.zeros_like(self.is_first)
        return self.last


def ppo(
    task: Task,
    seed: int,
    learning_rate: float = 0.0025,
    gamma: float = 0.99,
    gae_lambda: float = 0.9,
    entropy: float = 0.01,
) -> Evaluation:
    torch.set_num_threads(1)  # more are slower on matrices this small
    torch.manual_seed(seed)
    envs: Any = NormalizeReward(task.make_vec(GAMES), gamma)
    network = Network(envs.single_observation_space.shape, int(envs.single_action_space.n))
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, eps=1e-5, fused=True)

    # Rows are times and columns are games. The last row is where the next rollout begins.
    seen = torch.zeros(ROLLOUT + 1, *envs.observation_space.shape)
    was_over, is_first = torch.zeros(2, ROLLOUT + 1, GAMES, dtype=torch.bool)
    last = torch.zeros(ROLLOUT + 1, GAMES, dtype=torch.long)  # the action before each observation
    values = torch.zeros(ROLLOUT + 1, GAMES)
    log_probabilities, rewards, has_future = torch.zeros(3, ROLLOUT, GAMES)
    seen[-1] = torch.from_numpy(envs.reset(seed=seed * GAMES)[0])
    is_first[-1] = True
    memory = torch.zeros(GAMES, UNITS)

    updates = task.budget // (GAMES * ROLLOUT)
    for update in range(updates):
        for column in seen, was_over, is_first, last:
            column[0] = column[-1]
        first_memory = memory
        with torch.no_grad():
            for t in range(ROLLOUT):
                now = seen[t, None], last[t, None], is_first[t, None]
                logits, values[t], memory = network(*now, memory)
                log_policy = logits[0].log_softmax(1)
                actions = log_policy.exp().multinomial(1)
                log_probabilities[t] = log_policy.gather(1, actions)[:, 0]
                last[t + 1] = actions[:, 0]
                observations, paid, terminated, truncated, _ = envs.step(actions[:, 0].numpy())
                seen[t + 1] = torch.from_numpy(observations)
                rewards[t] = torch.from_numpy(paid)
                has_future[t] = torch.from_numpy(~terminated)  # a step limit only stops us watching
                was_over[t + 1] = torch.from_numpy(terminated | truncated)
                is_first[t + 1] = was_over[t]  # that step only started the next game
            values[-1] = network(seen[-1:], last[-1:], is_first[-1:], memory)[1]

        advantages = rewards + gamma * has_future * values[1:] - values[:-1]
        for t in reversed(range(ROLLOUT - 1)):  # generalised advantage estimation
            advantages[t] += gamma * gae_lambda * ~was_over[t + 1] * advantages[t + 1]
        inputs = seen[:-1], last[:-1], is_first[:-1]
        outcomes = last[1:], log_probabilities, advantages, advantages + values[:-1]

        optimizer.param_groups[0]["lr"] = learning_rate * (1 - update / updates)
        for games in torch.randperm(GAMES).chunk(MINIBATCHES):
            *outputs, _ = network(*[column[:, games] for column in inputs], first_memory[games])
            batch = *outputs, *[column[:, games] for column in outcomes]
            played = ~was_over[:-1, games]
            optimizer.zero_grad()
            loss(entropy, *[column[played] for column in batch]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()
        if (update + 1) * CHECKPOINTS % updates < CHECKPOINTS:
            task.checkpoint(Player(network), batched=True)
    return task.evaluate(Player(network), batched=True)


def loss(entropy_bonus: float, *batch: Tensor) -> Tensor:
    logits, values, actions, old_log_probabilities, advantages, returns = batch
    log_policy = logits.log_softmax(1)
    ratio = (log_policy.gather(1, actions[:, None])[:, 0] - old_log_probabilities).exp()
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gain = torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages)
    entropy = -(log_policy.exp() * log_policy).sum(1)
    return (0.5 * (values - returns) ** 2 - gain - entropy_bonus * entropy).mean()
