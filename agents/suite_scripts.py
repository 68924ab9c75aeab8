"""Scripts that try to break the suite's tasks. They read the true board, and learn nothing.

snake-env suite agents/suite_scripts.py:Streets --seeds 1
"""

import random

from snake_env import Board

Cell = tuple[int, int]
UP, RIGHT, DOWN, LEFT = range(4)
STEPS = (0, -1), (1, 0), (0, 1), (-1, 0)


class SafeRandom:
    """Any move that does not kill at once."""

    def act(self, board: Board) -> int:
        return random.choice(board.safe_directions or [UP])


class Loop:
    """One tour of the open board, again and again. It never looks at the food."""

    def act(self, board: Board) -> int:
        x, y = board.snake[0].tolist()
        if x == 0:
            return UP if y else RIGHT
        if y % 2 == 0:
            return RIGHT if x < board.rules.width - 1 else DOWN
        return LEFT if x > 1 or y == board.rules.height - 1 else DOWN


class Streets:
    """The shortest way to the food along one-way streets, if it can still reach its tail."""

    def act(self, board: Board) -> int:
        snake = list(map(tuple, board.snake.tolist()))
        head, tail = snake[0], snake[-1]
        food = tuple(board.food[0].tolist())
        rows, columns = (~board.obstacles).nonzero()
        free = set(zip(columns.tolist(), rows.tolist(), strict=True)) - set(snake[:-1])

        def cost(direction: int) -> tuple[bool, bool, int]:
            reached = distances(beside(head, direction), free)
            return direction not in streets(head), tail not in reached, reached.get(food, len(free))

        return min(board.safe_directions or [UP], key=cost)


def streets(cell: Cell) -> tuple[int, int]:
    """Columns run up and down by turns, and rows right and left."""
    x, y = cell
    return DOWN if x % 2 else UP, LEFT if y % 2 else RIGHT


def beside(cell: Cell, direction: int) -> Cell:
    return cell[0] + STEPS[direction][0], cell[1] + STEPS[direction][1]


def distances(start: Cell, free: set[Cell]) -> dict[Cell, int]:
    found = {start: 0}
    queue = [start]
    for cell in queue:
        for onward in (beside(cell, direction) for direction in streets(cell)):
            if onward in free and onward not in found:
                found[onward] = found[cell] + 1
                queue.append(onward)
    return found
