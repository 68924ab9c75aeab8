"""Following a planned route from one move to the next."""

from snake_env.board import Board


class RoutePlayer:
    """Plans some moves ahead, and plans anew when they run out or the board is not as expected."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._route: list[int] = []  # last cell first
        self._expected: tuple[object, ...] = ()

    def plan(self, board: Board) -> list[int]:
        """The numbers of the cells to visit, ending at the first food if not before."""
        raise NotImplementedError

    def act(self, board: Board) -> int:
        rules, snake, food = board.rules, board.snake.tobytes(), board.food.tobytes()
        if not self._route or (rules, snake, food) != self._expected:
            self._route = [] if board.ending else self.plan(board)[::-1]
        if not self._route:
            return board.heading
        cell = self._route.pop()
        y, x = divmod(cell, rules.width)
        head = board.snake[:1].copy()
        beside = rules._neighbours[head.item(1) * rules.width + head.item(0)].tolist()
        head[0, 0], head[0, 1] = x, y
        self._expected = rules, head.tobytes() + snake[: -head.nbytes], food
        return beside.index(cell)
