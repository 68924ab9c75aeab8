"""Following a planned route from one move to the next."""

from collections import OrderedDict

import numpy as np

from snake_env.rules import Board, Rules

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
        planned_for, route, done = self._ahead.get(
            hash((rules.terrain, snake, food)), (None, [], 0)
        )
        is_planned = planned_for is rules or planned_for == rules
        if not is_planned or route[done] == barred_cell(board):
            route, done = [] if board.ending else self.plan(board), 0
        if not route:
            return board.heading
        if done + 1 < len(route):
            y, x = divmod(route[done], rules.width)
            head = np.array([x, y], board.snake.dtype).tobytes()
            after = hash((rules.terrain, head + snake[: -len(head)], food))
            self._remember(after, (rules, route, done + 1))
        beside = _beside_head(board)
        if rules.action_type == "relative" and beside[board.heading] == route[done]:
            return board.heading  # across a wrapped side of 2, turning back leads there too
        return beside.index(route[done])

    def _remember(self, position: int, progress: tuple[Rules, list[int], int]) -> None:
        self._ahead[position] = progress
        self._ahead.move_to_end(position)
        if len(self._ahead) > _REMEMBERED:
            self._ahead.popitem(last=False)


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
