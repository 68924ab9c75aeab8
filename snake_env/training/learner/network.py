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
    activations = [inputs]
    for weight, bias in layers[:-1]:
        activations.append(activations[-1] @ weight)
        _add_bias_and_rectify(activations[-1], bias)
    weight, bias = layers[-1]
    return [*activations, activations[-1] @ weight + bias]


def backward(
    layers: list[Layer], activations: list[np.ndarray], gradient: np.ndarray
) -> list[Layer]:
    """The gradient of a loss, given `forward`'s activations and its gradient at each output."""
    ones = np.ones(len(gradient), gradient.dtype)  # a product sums rows faster than `sum` does
    gradients = []
    for index in reversed(range(len(layers))):
        gradients.append(Layer(activations[index].T @ gradient, ones @ gradient))
        if index:
            gradient = gradient @ layers[index].weight.T
            _clear_where_inactive(gradient, activations[index])
    return gradients[::-1]


@compiled
def _add_bias_and_rectify(activations: np.ndarray, bias: np.ndarray) -> None:
    for row in range(len(activations)):
        for unit in range(len(bias)):
            activations[row, unit] = max(activations[row, unit] + bias[unit], np.float32(0))


@compiled
def _clear_where_inactive(gradient: np.ndarray, activations: np.ndarray) -> None:
    for row in range(len(gradient)):
        for unit in range(gradient.shape[1]):
            gradient[row, unit] *= np.float32(activations[row, unit] > 0)
