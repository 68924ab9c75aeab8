"""Dense layers with ReLU between them, and their gradients by the chain rule."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from snake_env.compiler.jit import compiled


class Layer(NamedTuple):
    weight: np.ndarray  # (inputs, outputs)
    bias: np.ndarray  # (outputs,)


def new_layers(sizes: list[int], rng: np.random.Generator) -> list[Layer]:
    """He's initialisation. The last layer starts near 0, so the first policy is uniform."""
    layers = []
    for inputs, outputs in pairwise(sizes):
        weight = rng.normal(0, np.sqrt(2 / inputs), (inputs, outputs))
        layers.append(Layer(weight.astype(np.float32), np.zeros(outputs, np.float32)))
    layers[-1].weight[:] *= 0.01
    return layers


def forward(layers: list[Layer], inputs: np.ndarray) -> list[np.ndarray]:
    """Return what goes into each layer, and then what comes out of the last. A row is a sample."""
    values = [inputs]
    for weight, bias in layers[:-1]:
        values.append(values[-1] @ weight)
        _add_bias_and_rectify(values[-1], bias)
    weight, bias = layers[-1]
    return [*values, values[-1] @ weight + bias]


def backward(layers: list[Layer], values: list[np.ndarray], gradient: np.ndarray) -> list[Layer]:
    """The gradient of a loss, given `forward`'s values and the loss's gradient at each output."""
    ones = np.ones(len(gradient), gradient.dtype)  # a product sums rows faster than `sum` does
    gradients = []
    for index in reversed(range(len(layers))):
        gradients.append(Layer(values[index].T @ gradient, ones @ gradient))
        if index:
            gradient = gradient @ layers[index].weight.T
            _clear_where_inactive(gradient, values[index])
    return gradients[::-1]


@compiled
def _add_bias_and_rectify(values: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(values)):
        for unit in range(len(bias)):
            values[row, unit] = max(values[row, unit] + bias[unit], np.float32(0))


@compiled
def _clear_where_inactive(gradient: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(gradient)):
        for unit in range(gradient.shape[1]):
            gradient[row, unit] *= np.float32(values[row, unit] > 0)
