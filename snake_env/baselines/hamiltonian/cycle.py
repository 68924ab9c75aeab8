"""Players that keep their body on a Hamiltonian cycle, and so can't lose."""

import warnings
from collections import deque

import numpy as np

from snake_env.baselines.hamiltonian.mazes import MazeCycles, cycle_of
from snake_env.baselines.hamiltonian.streets import Streets, cycle_through, lay_streets, ride_cycle
from snake_env.baselines.routes import RoutePlayer, barred_cell
from snake_env.baselines.search import search_route
from snake_env.rules import Board, Rules, positions
from snake_env.rules.options import LAYOUT_OPTIONS

# The proof that these players can't lose, in docs/players.md, takes account of these.
UNDERSTOOD = (*LAYOUT_OPTIONS, "num_food", "wrap", "solid_tail", "reverse", "starve_after")
_SHORT_SNAKE = 5  # up to this length, a snake off the streets looks for a way onto them
_FULL_BEAM_CELLS = 512  # larger mazes get a narrower beam, to bound the time


class CyclePlayer(RoutePlayer):
    """Rides a Hamiltonian cycle; on an open board, with shortcuts that leave it whole.

    From a position for which it finds no cycle, it plays as `search` does.
    """

    maze_beam = 0  # partial routes kept among obstacles; 0 merely follows the cycle

    def __init__(self) -> None:
        super().__init__()
        self._mazes = MazeCycles()

    def reset(self) -> None:
        super().reset()
        self._mazes.clear()

    def route(
        self, board: Board, streets: Streets, cycle: np.ndarray, snake: np.ndarray, food: np.ndarray
    ) -> np.ndarray:
        """Cells that lead to a food and leave the snake on a cycle again."""
        return ride_cycle(streets, cycle, snake, food)

    def plan(self, board: Board) -> list[int]:
        if not board.score and (unknown := board.rules.unknown_to(UNDERSTOOD)):
            warnings.warn(f"this player does not understand {unknown}, and may lose", stacklevel=2)
        return self.sure_route(board) or search_route(board)

    def sure_route(self, board: Board) -> list[int]:
        """Cells that end with the snake on a cycle, at a food if it is on one now. Maybe none."""
        snake, food = positions.board_cells(board)
        if not len(food):
            return []
        if board.terrain.has_obstacles:
            return self._among_obstacles(board, snake, food)
        return self._on_open_board(board, snake, food)

    def _among_obstacles(self, board: Board, snake: np.ndarray, food: np.ndarray) -> list[int]:
        terrain = board.terrain
        if cycle_of(terrain) is None:
            return []
        narrowed = self.maze_beam * _FULL_BEAM_CELLS // max(terrain.open_cells, _FULL_BEAM_CELLS)
        width = max(narrowed, min(self.maze_beam, 2))
        route = self._mazes.route(board, snake, food, width)
        return route or self._mazes.way_onto_cycle(terrain, snake, food)

    def _on_open_board(self, board: Board, snake: np.ndarray, food: np.ndarray) -> list[int]:
        rules = board.rules
        if rules.solid_tail and len(snake) == rules.open_cells - rules.open_cells % 2:
            return []  # boxed in
        if not (found := find_cycle(rules, snake, barred_cell(board))):
            return _way_onto_streets(rules, snake.tolist(), food.tolist())
        route = self.route(
            board, *found, on_streets(rules, snake), on_streets(rules, food)
        ).tolist()
        corner = rules.open_cells - 1
        if rules.open_cells % 2 and corner in food and route[-1] == corner - rules.width - 1:
            route[-1] = corner
        return route


def on_streets(rules: Rules, cells: np.ndarray) -> np.ndarray:
    """Put the twin in place of the corner that an odd x odd board's streets leave out."""
    if rules.open_cells % 2 == 0:
        return cells
    corner = rules.open_cells - 1
    return np.where(cells == corner, corner - rules.width - 1, cells).astype(np.int32)


def find_cycle(
    rules: Rules, snake: np.ndarray, barred: int | None = None
) -> tuple[Streets, np.ndarray] | None:
    """Streets that don't lead from the head into `barred`, and a cycle along the snake."""
    if rules.terrain.has_obstacles:
        return None
    cells = on_streets(rules, snake)
    if rules.open_cells % 2 and (cells == rules.open_cells - rules.width - 2).sum() > 1:
        return None  # on both twins
    for clockwise in (True, False):
        streets = lay_streets(rules.width, rules.height, clockwise)
        if barred in streets.exits[cells[0]] or _leads_to_corner(rules, streets, cells[0], barred):
            continue
        if len(cycle := cycle_through(streets, cells)):
            return streets, cycle
    return None


def _leads_to_corner(rules: Rules, streets: Streets, head: int, barred: int | None) -> bool:
    """Whether `barred` is the corner that is left out, and the streets lead into its twin."""
    corner = rules.open_cells - 1
    is_left_out = rules.open_cells % 2 == 1 and barred == corner
    return is_left_out and corner - rules.width - 1 in streets.exits[head]


def _way_onto_streets(rules: Rules, snake: list[int], food: list[int]) -> list[int]:
    """The fewest moves that leave a short snake on a cycle. It eats on none but the last."""
    routes: deque[list[int]] = deque([[]] if len(snake) <= _SHORT_SNAKE else [])
    while routes:
        route = routes.popleft()
        body = [*route[::-1], *snake][: len(snake)]
        for cell in rules.terrain.neighbours[body[0]].tolist():
            if cell == rules.open_cells or cell in body:
                continue
            after = [cell, *body][: len(snake) + (cell in food)]
            if find_cycle(rules, np.array(after, np.int32)):
                return [*route, cell]
            if cell not in food and len(route) <= len(snake):
                routes.append([*route, cell])
    return []
