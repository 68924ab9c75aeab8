"""Two ways to turn a gradient into a step. Each changes its array in place."""

import numpy as np

from snake_env.compiler.jit import compiled, inlined

_MOMENTUM = np.float32(0.9)
_SMALLEST = np.float32(1e-20)


class Adam:
    """Kingma and Ba (2015): each number moves by its gradient's mean over its gradient's size."""

    def __init__(self, parameters: np.ndarray, rate: float) -> None:
        self._parameters = parameters.reshape(-1)
        self._rate = rate
        self._mean, self._square = np.zeros((2, parameters.size), np.float32)
        self._steps = 0

    def step(self, gradient: np.ndarray, share: float) -> None:
        """`share` scales the rate."""
        self._steps += 1
        # Both averages start at 0, and so are too small at first.
        correction = (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        rate = share * self._rate * correction
        _adam_step(self._parameters, gradient.reshape(-1), self._mean, self._square, rate)


class Muon:
    """Jordan and others (2024): a matrix moves equally far in each direction of its momentum."""

    def __init__(self, matrix: np.ndarray, rate: float, decay: float) -> None:
        self._matrix = matrix
        self._rate = rate
        self._decay = decay
        self._momentum = np.zeros_like(matrix)

    def step(self, gradient: np.ndarray, share: float) -> None:
        """`share` scales the rate."""
        _look_ahead(gradient.reshape(-1), self._momentum.reshape(-1))
        rate = share * self._rate
        self._matrix *= 1 - rate * self._decay
        self._matrix -= rate * orthogonalised(gradient)


def orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """The matrix with its singular values all moved near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] < matrix.shape[1]:  # the square below is then the smaller of the two
        return orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        square = matrix.T.copy() @ matrix  # without the copy, NumPy picks a slower routine
        polynomial = square @ square
        _add_lower_powers(polynomial, square)
        matrix = matrix @ polynomial
    return matrix


@compiled
def _add_lower_powers(fourth: np.ndarray, square: np.ndarray) -> None:
    for row in range(len(square)):
        for column in range(len(square)):
            term = np.float32(2.0315) * fourth[row, column]
            fourth[row, column] = term - np.float32(4.7750) * square[row, column]
        fourth[row, row] += np.float32(3.4445)


@compiled
def _look_ahead(gradient: np.ndarray, momentum: np.ndarray) -> None:
    """Nesterov's momentum, written over the gradient."""
    for at in range(len(gradient)):
        momentum[at] = _flushed(_MOMENTUM * momentum[at] + gradient[at])
        gradient[at] += _MOMENTUM * momentum[at]


@compiled
def _adam_step(
    parameters: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: float
) -> None:
    for at in range(len(parameters)):
        mean[at] = _flushed(0.9 * mean[at] + 0.1 * gradient[at])
        square[at] = _flushed(0.999 * square[at] + 0.001 * gradient[at] ** 2)
        parameters[at] -= rate * mean[at] / (np.sqrt(square[at]) + 1e-8)


@inlined
def _flushed(value: np.float32) -> np.float32:
    """An idle unit's average decays for ever, and processors are slow on the tiniest floats."""
    return value if abs(value) > _SMALLEST else np.float32(0)
