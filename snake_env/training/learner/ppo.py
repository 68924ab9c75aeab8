"""Proximal policy optimisation (Schulman and others, 2017).

Play a little, work out which choices went better than expected, and make those a little more
likely. One network gives a logit for each action and, in its last column, the position's value.
"""

from typing import NamedTuple

import numpy as np

from snake_env.compiler.jit import compiled, inlined
from snake_env.training.learner.network import Layer, backward, forward
from snake_env.training.learner.optimizers import Adam, Muon
from snake_env.training.learner.recipes import Recipe
from snake_env.training.learner.rollouts import Actor, Finished, Rollout

CLIP = 0.2  # a choice gains nothing from becoming more than this much likelier, or less likely
_LEAST_UNIT = 0.01  # of the value, for while nothing has been earned
_LOWEST_LOGIT = np.float32(-25)  # below the best: as good as never, but with a logarithm


class Samples(NamedTuple):
    """A row for each step."""

    inputs: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    probabilities: np.ndarray  # of the action, when it was taken
    advantages: np.ndarray  # how much better it went than expected
    returns: np.ndarray  # what the value should have been


class Losses(NamedTuple):
    entropy: float  # of the policy, in nats
    value_loss: float  # half the value's mean squared error


class Learner:
    def __init__(self, layers: list[Layer], recipe: Recipe, rng: np.random.Generator) -> None:
        self.layers = layers
        self._recipe = recipe
        self._rng = rng
        self.value_unit = 1.0  # the return that the network's last output gives as 1
        self._optimizers: list[tuple[Adam | Muon, Adam]] = []
        for layer in layers:
            for_weight: Adam | Muon = Adam(layer.weight, recipe.adam_rate)
            if recipe.optimizer == "muon" and layer is not layers[-1]:
                for_weight = Muon(layer.weight, recipe.muon_rate, recipe.weight_decay)
            self._optimizers.append((for_weight, Adam(layer.bias, recipe.adam_rate)))

    def collect(self, actor: Actor) -> tuple[Samples, Rollout, Finished]:
        """Take `recipe.rollout` steps in each game."""
        shape = self._recipe.rollout, self._recipe.games
        values = np.empty((self._recipe.rollout + 1, self._recipe.games), np.float32)
        actions = np.empty(shape, np.int64)
        probabilities, advantages = np.empty((2, *shape), np.float32)
        draws = self._rng.random(shape, np.float32)

        def choose(t: int, inputs: np.ndarray, masks: np.ndarray) -> np.ndarray:
            outputs = forward(self.layers, inputs)[-1]
            values[t] = outputs[:, -1]
            draw_actions(outputs, masks, draws[t], actions[t], probabilities[t])
            return actions[t].copy()  # a wrapper may write to it

        rollout, finished = actor.play(self._recipe.rollout, choose)
        values[-1] = forward(self.layers, rollout.inputs[-1])[-1][:, -1]
        values *= self.value_unit
        discounts = self._recipe.gamma**rollout.moves * rollout.has_future
        estimate_advantages(rollout, discounts, values, self._recipe.gae_lambda, advantages)
        if not np.isfinite(advantages).all():
            raise ValueError(
                "learning broke down: a reward or an observation is NaN or infinite, "
                "or else the rewards or the rates are far too large"
            )
        returns = advantages + values[:-1]
        seen = rollout.inputs[:-1], rollout.masks[:-1]
        columns = *seen, actions, probabilities, advantages, returns
        samples = Samples(*[column.reshape(actions.size, *column.shape[2:]) for column in columns])
        return samples, rollout, finished

    def improve(self, samples: Samples, decisions: np.ndarray, remaining: float) -> Losses:
        """Learn from rows `decisions`. Rates and exploration fall with the share `remaining`."""
        recipe = self._recipe
        if recipe.scale_values:
            self._fit_value_unit(samples.returns[decisions])
            samples = samples._replace(returns=samples.returns / np.float32(self.value_unit))
        batches = max(1, round(len(decisions) / recipe.batch))
        losses = []
        for _ in range(recipe.epochs):
            for rows in np.array_split(self._rng.permutation(decisions), batches):
                batch = Samples(*[column.take(rows, axis=0) for column in samples])
                entropy_bonus = remaining * recipe.entropy
                found, loss = gradients(self.layers, batch, entropy_bonus, recipe.value_weight)
                losses.append(loss)
                for (for_weight, for_bias), gradient in zip(self._optimizers, found, strict=True):
                    for_weight.step(gradient.weight, remaining)
                    for_bias.step(gradient.bias, remaining)
        return Losses(*np.mean(losses, axis=0).tolist())

    def _fit_value_unit(self, returns: np.ndarray) -> None:
        """Keep the value's targets near 1, or its loss would drown the policy's, or be drowned.

        The value's weights change to match, so no estimate moves (van Hasselt and others, 2016).
        """
        unit = max(float(np.sqrt(np.mean(np.square(returns, dtype=np.float64)))), _LEAST_UNIT)
        weight, bias = self.layers[-1]
        weight[:, -1] *= self.value_unit / unit
        bias[-1] *= self.value_unit / unit
        self.value_unit = unit


def gradients(
    layers: list[Layer], batch: Samples, entropy_bonus: float, value_weight: float
) -> tuple[list[Layer], Losses]:
    """The gradient of PPO's loss, which is the mean over the samples of

        - min(ratio * advantage, clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
        - entropy_bonus * entropy
        + value_weight * (value - return) ** 2 / 2

    where `ratio` is the action's probability now over what it was, and advantages are standardised.
    """
    activations = forward(layers, batch.inputs)
    outputs = activations[-1]
    centred = batch.advantages - batch.advantages.mean()
    advantages = centred / (np.sqrt(centred @ centred / len(centred)) + 1e-8)
    gradient = np.empty_like(outputs)
    standardised = batch._replace(advantages=advantages)
    entropy = _fill_policy_gradient(outputs, standardised, entropy_bonus, gradient)
    errors = outputs[:, -1] - batch.returns
    gradient[:, -1] = value_weight * errors
    gradient /= len(gradient)
    losses = Losses(entropy, errors @ errors / len(errors) / 2)
    return backward(layers, activations, gradient), losses


@compiled
def _fill_policy_gradient(
    outputs: np.ndarray, batch: Samples, entropy_bonus: float, gradient: np.ndarray
) -> float:
    """Return the mean entropy. The logits in `outputs` become log-probabilities."""
    entropies = 0.0
    for row in range(len(outputs)):
        logits = outputs[row, :-1]
        policy = gradient[row, :-1]  # until each probability gives way to its gradient
        log_total = np.log(_softmax(logits, batch.masks[row], policy))
        taken = batch.actions[row]
        advantage = batch.advantages[row]
        ratio = policy[taken] / batch.probabilities[row]
        is_clipped = ratio > 1 + CLIP if advantage > 0 else ratio < 1 - CLIP
        surrogate = 0.0 if is_clipped else ratio * advantage
        entropy = np.float32(0)
        for action in range(len(logits)):
            logits[action] -= log_total
            entropy -= policy[action] * logits[action]
        for action in range(len(logits)):
            gain = surrogate * ((action == taken) - policy[action])
            gain -= entropy_bonus * policy[action] * (entropy + logits[action])
            gradient[row, action] = -gain
        entropies += float(entropy)
    return entropies / len(outputs)


@compiled
def draw_actions(
    outputs: np.ndarray,
    masks: np.ndarray,
    draws: np.ndarray,
    actions: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Pick an action in each row by a draw from 0 to 1, and note the probability that it had.

    The logits in `outputs` become probabilities.
    """
    for row in range(len(outputs)):
        policy = outputs[row, :-1]
        _softmax(policy, masks[row], policy)
        action = 0
        likeliest = 0
        below = np.float32(0)
        for other in range(len(policy)):
            below += policy[other]
            action += draws[row] >= below
            likeliest = other if policy[other] > policy[likeliest] else likeliest
        action = likeliest if action == len(policy) else action  # rounding can leave a gap at 1
        actions[row] = action
        probabilities[row] = policy[action]


@inlined
def _softmax(logits: np.ndarray, mask: np.ndarray, out: np.ndarray) -> np.float32:
    """Over the allowed actions. It lowers `logits` by the best, and returns its divisor."""
    best = np.float32(-np.inf)
    for action in range(len(logits)):
        logits[action] = logits[action] if mask[action] else np.float32(-1e30)
        best = max(best, logits[action])
    total = np.float32(0)
    for action in range(len(logits)):
        logits[action] = max(logits[action] - best, _LOWEST_LOGIT)
        out[action] = np.exp(logits[action])
        total += out[action]
    for action in range(len(logits)):
        out[action] /= total
    return total


@compiled
def estimate_advantages(
    rollout: Rollout,
    discounts: np.ndarray,
    values: np.ndarray,
    gae_lambda: float,
    advantages: np.ndarray,
) -> None:
    """Generalised advantage estimation (Schulman and others, 2016). Rows are times.

    A step that only restarts a game gets 0, so nothing leaks from one game into the one before.
    """
    for game in range(discounts.shape[1]):
        advantage = 0.0
        for t in range(len(discounts) - 1, -1, -1):
            discount = discounts[t, game]
            td_error = rollout.rewards[t, game] + discount * values[t + 1, game] - values[t, game]
            advantage = td_error + discount * gae_lambda * advantage
            advantage = advantage if rollout.moves[t, game] else 0.0
            advantages[t, game] = advantage
