"""The two lowest rungs of the ladder."""

import random

import numpy as np

from snake_env.rules import Board
from snake_env.rules.geometry import DX, DY

_STEPS = np.array([DX, DY])


class RandomPlayer:
    """Any of the four directions, as `action_space.sample()` would pick."""

    def __init__(self) -> None:
        self._random = random.Random()

    def reset(self) -> None:
        self._random = random.Random(random.getrandbits(64))  # `evaluate` seeds the module

    def act(self, board: Board) -> int:
        return self._random.randrange(4)


class GreedyPlayer:
    """The move that ends nearest to a food, of those that don't kill at once."""

    def reset(self) -> None:
        pass

    def act(self, board: Board) -> int:
        if not board.safe_directions or not len(board.food):
            return board.heading
        gaps = np.abs(board.food.T[:, None, :] - (board.snake[0, :, None] + _STEPS)[:, :, None])
        if board.rules.wrap:
            sides = np.array([board.rules.width, board.rules.height])[:, None, None]
            gaps = np.minimum(gaps, sides - gaps)
        distances = (gaps[0] + gaps[1]).min(axis=1).tolist()
        return min(board.safe_directions, key=distances.__getitem__)
