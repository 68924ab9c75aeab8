"""Following a planned route from one move to the next."""

import numpy as np
from cachetools import LRUCache

from snake_env.rules import Board, Rules

_REMEMBERED = 2**16  # positions


class RoutePlayer:
    """Plans some moves ahead, and plans anew at any position that no route of its own led to.

    Halfway along a route there may be no other safe plan. So routes are kept by position, and
    one player can serve a whole batch, or be asked about a board twice.
    """

    def __init__(self) -> None:
        self._ahead: LRUCache[int, tuple[Rules, list[int], int]] = LRUCache(_REMEMBERED)

    def reset(self) -> None:
        self._ahead.clear()

    def plan(self, board: Board) -> list[int]:
        """The numbers of the cells to visit, ending at the first food if not before."""
        raise NotImplementedError

    def act(self, board: Board) -> int:
        rules = board.rules
        snake = board.snake.tobytes()
        food = board.food.tobytes()
        planned_for, route, done = self._ahead.get(
            hash((rules.terrain, snake, food)), (None, [], 0)
        )
        is_planned = planned_for is rules or planned_for == rules
        if not is_planned or route[done] == barred_cell(board):
            route = [] if board.ending else self.plan(board)
            done = 0
        if not route:
            return board.heading
        # With skip_forced, the next question may come anywhere along the route.
        stop = len(route) if rules.skip_forced and not done else min(done + 2, len(route))
        for made in range(done + 1, stop):
            y, x = divmod(route[made - 1], rules.width)
            head = np.array([x, y], board.snake.dtype).tobytes()
            snake = head + snake[: -len(head)]
            self._ahead[hash((rules.terrain, snake, food))] = rules, route, made
        beside = _beside_head(board)
        if rules.action_type == "relative" and beside[board.heading] == route[done]:
            return board.heading  # across a wrapped side of 2, turning back leads there too
        return beside.index(route[done])


def barred_cell(board: Board) -> int:
    """The cell behind a snake of length 1 that has relative actions, and so can't turn back.

    In any other position it is the number that stands for the walls.
    """
    terrain = board.terrain
    if len(board.snake) > 1 or board.rules.action_type == "absolute":
        return terrain.area
    beside = _beside_head(board)
    behind = beside.pop(board.heading ^ 2)
    return terrain.area if behind in beside else behind


def _beside_head(board: Board) -> list[int]:
    x, y = board.snake[0].tolist()
    return board.terrain.neighbours[y * board.terrain.width + x].tolist()
