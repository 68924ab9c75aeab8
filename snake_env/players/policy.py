"""From observations to actions, by saved weights and with NumPy alone."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

from snake_env.base import checks
from snake_env.players.weights import Weights

_WORK_FOR_THREADS = 9000  # multiplications, below which OpenBLAS uses one thread anyway
_CLOSE_CALL = 1e-4  # of the largest logit: far more than rounding can move a float32 sum


class Encoding(NamedTuple):
    """How an observation becomes a network's inputs. It is always flattened."""

    codes: int = 0  # if its numbers stand for so many kinds of thing, each gets a one-hot vector
    scale: float = 1.0

    def size_of(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape) * max(self.codes, 1)

    def inputs_of(self, observations: np.ndarray) -> np.ndarray:
        if self.codes:
            if observations.size and not 0 <= observations.min() <= observations.max() < self.codes:
                raise ValueError(
                    f"observations have numbers from {observations.min()} to {observations.max()}, "
                    f"but their space allows only 0 to {self.codes - 1}"
                )
            observations = observations[..., None] == np.arange(self.codes)
        rows = observations.reshape(len(observations), math.prod(observations.shape[1:]))
        rows = rows.astype(np.float32, copy=False)
        return rows if self.scale == 1 else rows * np.float32(self.scale)


class Policy:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.learned_with = weights.learned_with  # `evaluate` takes its game for the default
        self._masked = bool(weights.settings["masked"])

    def logits_of(self, observations: np.ndarray) -> np.ndarray:
        """A row for each observation: its logits, or its action values."""
        raise NotImplementedError

    def choose(self, observations: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        """The best action for each row of a batch's observations, and of its masks if given."""
        if masks is None or not self._masked:
            return self._choose_among(observations, None)
        actions = masks.argmax(axis=1)
        has_choice = np.flatnonzero(masks @ np.ones(masks.shape[1], np.int32) > 1)
        if len(has_choice):
            actions[has_choice] = self._choose_among(observations[has_choice], masks[has_choice])
        return actions

    def predict(self, observation: ArrayLike, action_masks: np.ndarray | None = None) -> int:
        """The best action for one observation."""
        return self._choose_alone(np.asarray(observation), action_masks)

    def masked_logits(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """For drawing actions. Those that it is kept from have minus infinity."""
        logits = self.logits_of(observations)
        return np.where(masks, logits, -np.inf) if self._masked else logits

    def probabilities(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The softmax of its logits, over the allowed actions if it has a mask that allows any."""
        logits = self.logits_of(observation[None])[0]
        allowed = np.where(mask, logits, -np.inf) if self._masked and mask.any() else logits
        weights = np.exp(allowed - allowed.max())
        return weights / weights.sum()

    def _choose_among(self, observations: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        """A product of matrices rounds differently for one row than for many.

        So each close call is asked again alone, and a game goes the same way in any batch.
        """
        logits = self.logits_of(observations)
        margin = _CLOSE_CALL * (1 + np.abs(logits).max(initial=0))
        by_action = np.where(True if masks is None else masks.T, logits.T, -np.inf).copy()
        contenders = (by_action > by_action.max(axis=0) - margin).sum(axis=0)
        actions = by_action.argmax(axis=0)
        for row in np.flatnonzero(contenders > 1).tolist():
            actions[row] = self._choose_alone(
                observations[row], None if masks is None else masks[row]
            )
        return actions

    def _choose_alone(self, observation: np.ndarray, mask: np.ndarray | None) -> int:
        logits = self.logits_of(observation[None])[0]
        if self._masked and mask is not None:
            logits = np.where(mask, logits, -np.inf)
        return int(logits.argmax())


class DensePolicy(Policy):
    """Dense layers with ReLU between them."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        settings = weights.settings
        self.encoding = Encoding(
            checks.whole_number("its setting 'codes'", settings.get("codes", 0), 0, 2**20),
            checks.real_number("its setting 'scale'", settings.get("scale", 1.0)),
        )
        layers = weights.layers()
        self._inputs = layers[0][0].shape[-1] if layers[0][0].ndim else 0
        self._layers = weights.dense_layers(self._inputs, layers[-1][1].size)
        self._largest_layer = max(weight.size for weight, _ in layers)

    def logits_of(self, observations: np.ndarray) -> np.ndarray:
        if self.encoding.size_of(observations.shape[1:]) != self._inputs:
            raise ValueError(
                f"observations of shape {observations.shape[1:]} are not those that it learned from"
            )
        inputs = self.encoding.inputs_of(observations)
        if len(inputs) * self._largest_layer < _WORK_FOR_THREADS:
            return _dense_outputs(self._layers, inputs)
        with _blas().limit(limits=1):  # on a busy machine, its threads would mostly wait
            return _dense_outputs(self._layers, inputs)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _dense_outputs(layers: list[tuple[np.ndarray, np.ndarray]], units: np.ndarray) -> np.ndarray:
    for weight, bias in layers[:-1]:
        units = units @ weight.T
        units += bias
        np.maximum(units, 0, out=units)
    weight, bias = layers[-1]
    return units @ weight.T + bias
