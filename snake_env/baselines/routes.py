"""Following a planned route from one move to the next."""

from collections import OrderedDict

import numpy as np

from snake_env.board import Board
from snake_env.rules import Rules

_REMEMBERED = 2**16  # positions


class RoutePlayer:
    """Plans some moves ahead, and plans anew at any position that no route of its own led to.

    Halfway along a route there may be no other safe plan. So routes are kept by position, and
    one player can serve a whole batch, or be asked about a board twice.
    """

    def __init__(self) -> None:
        self._ahead: OrderedDict[int, tuple[Rules, list[int], int]] = OrderedDict()

    def reset(self) -> None:
        self._ahead.clear()

    def plan(self, board: Board) -> list[int]:
        """The numbers of the cells to visit, ending at the first food if not before."""
        raise NotImplementedError

    def act(self, board: Board) -> int:
        rules, snake, food = board.rules, board.snake.tobytes(), board.food.tobytes()
        planned_for, route, done = self._ahead.get(hash((snake, food)), (None, [], 0))
        if planned_for is not rules and planned_for != rules:
            route, done = [] if board.ending else self.plan(board), 0
        if not route:
            return board.heading
        if done + 1 < len(route):
            head = np.array(divmod(route[done], rules.width)[::-1], board.snake.dtype).tobytes()
            after = hash((head + snake[: -len(head)], food))
            self._ahead[after] = rules, route, done + 1
            self._ahead.move_to_end(after)
            if len(self._ahead) > _REMEMBERED:
                self._ahead.popitem(last=False)
        beside = rules._neighbours[board.snake.item(1) * rules.width + board.snake.item(0)]
        return beside.tolist().index(route[done])
