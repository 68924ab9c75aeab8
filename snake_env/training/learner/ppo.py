"""Proximal policy optimisation (Schulman and others, 2017).

Play a little, work out which choices went better than expected, and make those a little more
likely. One network gives a logit for each action and, in its last column, the position's value.
"""

from typing import NamedTuple, Protocol

import numpy as np

from snake_env.compiler.jit import compiled, inlined
from snake_env.training.learner.decisions import ACTIONS
from snake_env.training.learner.network import Layer, backward, forward
from snake_env.training.learner.optimizers import Adam, Muon
from snake_env.training.learner.recipes import Recipe

CLIP = 0.2  # a choice gains nothing from becoming more than this much likelier, or less likely
_LOWEST_LOGIT = np.float32(-25)  # below the best: as good as never, but with a logarithm


class Choices(Protocol):
    """Games to learn from, as `Decisions` describes them."""

    def observe(self, observations: np.ndarray, masks: np.ndarray, /) -> None: ...
    def play(self, actions: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> None: ...


class Samples(NamedTuple):
    """A row for each decision."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    probabilities: np.ndarray  # of the action, when it was taken
    advantages: np.ndarray  # how much better it went than expected
    returns: np.ndarray  # what the value should have been


class Learner:
    def __init__(self, layers: list[Layer], recipe: Recipe, rng: np.random.Generator) -> None:
        self.layers = layers
        self._recipe = recipe
        self._rng = rng
        self._optimizers: list[tuple[Adam | Muon, Adam]] = [
            (Muon(weight, recipe.muon_rate, recipe.weight_decay), Adam(bias, recipe.adam_rate))
            for weight, bias in layers[:-1]
        ]
        weight, bias = layers[-1]
        self._optimizers.append((Adam(weight, recipe.adam_rate), Adam(bias, recipe.adam_rate)))

    def collect(self, games: Choices) -> Samples:
        """Make `recipe.rollout` decisions in each game."""
        shape = rollout, count = self._recipe.rollout, self._recipe.games
        observations = np.empty((rollout + 1, count, len(self.layers[0].weight)), np.float32)
        masks = np.empty((rollout + 1, count, ACTIONS), np.int8)
        values = np.empty((rollout + 1, count), np.float32)
        actions = np.empty(shape, np.int64)
        probabilities, rewards, discounts, advantages = np.empty((4, *shape), np.float32)
        draws = self._rng.random(shape, np.float32)
        for t in range(rollout + 1):
            games.observe(observations[t], masks[t])
            outputs = forward(self.layers, observations[t])[-1]
            values[t] = outputs[:, ACTIONS]
            if t < rollout:  # of the last position, only the value is needed
                draw_actions(outputs, masks[t], draws[t], actions[t], probabilities[t])
                games.play(actions[t], rewards[t], discounts[t])
        estimate_advantages(rewards, discounts, values, self._recipe.gae_lambda, advantages)
        returns = advantages + values[:-1]
        columns = observations[:-1], masks[:-1], actions, probabilities, advantages, returns
        return Samples(*[column.reshape(rollout * count, *column.shape[2:]) for column in columns])

    def improve(self, samples: Samples, remaining: float) -> None:
        """Learn from each sample once. Rates and exploration fall with the share `remaining`."""
        recipe = self._recipe
        order = self._rng.permutation(len(samples.actions))
        for rows in order.reshape(-1, recipe.batch):
            batch = Samples(*[column.take(rows, axis=0) for column in samples])
            found = gradients(self.layers, batch, remaining * recipe.entropy, recipe.value_weight)
            for (for_weight, for_bias), gradient in zip(self._optimizers, found, strict=True):
                for_weight.step(gradient.weight, remaining)
                for_bias.step(gradient.bias, remaining)


def gradients(
    layers: list[Layer], batch: Samples, entropy_bonus: float, value_weight: float
) -> list[Layer]:
    """The gradient of PPO's loss, which is the mean over the samples of

        - min(ratio * advantage, clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
        - entropy_bonus * entropy
        + value_weight * (value - return) ** 2 / 2

    where `ratio` is the action's probability now over what it was, and advantages are standardised.
    """
    values = forward(layers, batch.observations)
    outputs = values[-1]
    centred = batch.advantages - batch.advantages.mean()
    advantages = centred / (np.sqrt(centred @ centred / len(centred)) + 1e-8)
    gradient = np.empty_like(outputs)
    _fill_policy_gradient(outputs, batch._replace(advantages=advantages), entropy_bonus, gradient)
    gradient[:, ACTIONS] = value_weight * (outputs[:, ACTIONS] - batch.returns)
    gradient /= len(gradient)
    return backward(layers, values, gradient)


@compiled
def _fill_policy_gradient(
    outputs: np.ndarray, batch: Samples, entropy_bonus: float, gradient: np.ndarray
) -> None:
    for row in range(len(outputs)):
        logits, weights, total = _policy(outputs[row], batch.masks[row])
        taken = batch.actions[row]
        advantage = batch.advantages[row]
        ratio = weights[taken] / total / batch.probabilities[row]
        is_clipped = ratio > 1 + CLIP if advantage > 0 else ratio < 1 - CLIP
        surrogate = 0.0 if is_clipped else ratio * advantage
        mean_logit = np.float32(0)
        for action in range(ACTIONS):
            mean_logit += weights[action] * logits[action] / total
        for action in range(ACTIONS):
            probability = weights[action] / total
            gain = surrogate * ((action == taken) - probability)
            gain += entropy_bonus * probability * (mean_logit - logits[action])
            gradient[row, action] = -gain


@compiled
def draw_actions(
    outputs: np.ndarray,
    masks: np.ndarray,
    draws: np.ndarray,
    actions: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Pick an action in each row by a draw from 0 to 1, and note the probability that it had."""
    for row in range(len(outputs)):
        _, weights, total = _policy(outputs[row], masks[row])
        draw = draws[row] * total
        action = int(draw >= weights[0]) + int(draw >= weights[0] + weights[1])
        actions[row] = action
        probabilities[row] = weights[action] / total


Three = tuple[np.float32, np.float32, np.float32]


@inlined
def _policy(outputs: np.ndarray, mask: np.ndarray) -> tuple[Three, Three, np.float32]:
    """Softmax over the safe actions: logits less the best, their exponentials, and the sum."""
    masked = np.float32(-1e30)
    straight = outputs[0] if mask[0] else masked
    left = outputs[1] if mask[1] else masked
    right = outputs[2] if mask[2] else masked
    best = max(straight, left, right)
    straight = max(straight - best, _LOWEST_LOGIT)
    left = max(left - best, _LOWEST_LOGIT)
    right = max(right - best, _LOWEST_LOGIT)
    weights = np.exp(straight), np.exp(left), np.exp(right)
    return (straight, left, right), weights, weights[0] + weights[1] + weights[2]


@compiled
def estimate_advantages(
    rewards: np.ndarray,
    discounts: np.ndarray,
    values: np.ndarray,
    gae_lambda: float,
    advantages: np.ndarray,
) -> None:
    """Generalised advantage estimation (Schulman and others, 2016). Rows are times."""
    for game in range(rewards.shape[1]):
        advantage = 0.0
        for t in range(len(rewards) - 1, -1, -1):
            discount = discounts[t, game]
            td_error = rewards[t, game] + discount * values[t + 1, game] - values[t, game]
            advantage = td_error + discount * gae_lambda * advantage
            advantages[t, game] = advantage
