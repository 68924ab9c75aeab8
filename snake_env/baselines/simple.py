"""The two lowest rungs of the ladder."""

import random

from snake_env.rules import Board
from snake_env.rules.geometry import DX, DY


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
        rules, (x, y), food = board.rules, board.snake[0].tolist(), board.food.tolist()

        def gap(a: int, b: int, side: int) -> int:
            return min((a - b) % side, (b - a) % side) if rules.wrap else abs(a - b)

        def distance(way: int) -> int:
            return min(
                gap(x + DX[way], food_x, rules.width) + gap(y + DY[way], food_y, rules.height)
                for food_x, food_y in food
            )

        return min(board.safe_directions if food else (), key=distance, default=board.heading)
