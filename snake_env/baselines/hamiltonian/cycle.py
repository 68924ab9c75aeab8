"""Players that keep their body on a Hamiltonian cycle, and so can't lose."""

from collections import deque

import numpy as np

from snake_env.baselines.hamiltonian.streets import Streets, cycle_through, lay_streets, ride_cycle
from snake_env.baselines.routes import RoutePlayer, barred_cell
from snake_env.baselines.search import search_route
from snake_env.rules import Board, Rules, positions

_SHORT_SNAKE = 5  # up to this length, a snake off the streets looks for a way onto them


class CyclePlayer(RoutePlayer):
    """Rides a Hamiltonian cycle, with shortcuts that leave it whole.

    With obstacles, or from a position that lies on no cycle, it plays as `search` does.
    """

    def route(
        self, board: Board, streets: Streets, cycle: np.ndarray, snake: np.ndarray, food: np.ndarray
    ) -> np.ndarray:
        """Cells that lead to a food and leave the snake on a cycle again."""
        return ride_cycle(streets, cycle, snake, food)

    def plan(self, board: Board) -> list[int]:
        rules = board.rules
        snake, food = positions.board_cells(board)
        has_cycle = not rules.terrain.has_obstacles and len(food)
        boxed_in = rules.solid_tail and len(snake) == rules.open_cells - rules.open_cells % 2
        if not has_cycle or boxed_in:
            return search_route(board)
        if not (found := find_cycle(rules, snake, barred_cell(board))):
            return _way_onto_streets(rules, snake.tolist(), food.tolist()) or search_route(board)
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
