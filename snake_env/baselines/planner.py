"""The strongest player that has learned nothing."""

import numpy as np

from snake_env.baselines.hamiltonian import measures
from snake_env.baselines.hamiltonian.beam import Effort, find_routes
from snake_env.baselines.hamiltonian.cycle import CyclePlayer
from snake_env.baselines.hamiltonian.streets import Streets, cycle_through
from snake_env.rules import Board

PRICES = np.zeros(measures.MEASURES)  # in moves
PRICES[[measures.MEAL_TIME, measures.EXPOSED_SIDES]] = 1.5, 0.05
_FULL_EFFORT_CELLS = 4096  # larger boards get a narrower beam, to bound time and memory


class Planner(CyclePlayer):
    """Of many routes to the food, takes the best that leaves the snake on a Hamiltonian cycle."""

    effort = Effort(width=256, per_cell=4, slack=12, arrivals=8)
    maze_beam = 8

    def future_cost(self, board: Board, measured: np.ndarray) -> np.ndarray:
        """For each row of measures, the moves that it will cost later, give or take a constant."""
        return measured @ PRICES

    def route(
        self, board: Board, streets: Streets, cycle: np.ndarray, snake: np.ndarray, food: np.ndarray
    ) -> np.ndarray:
        rules = board.rules
        cells = len(cycle)
        width = max(8, self.effort.width * _FULL_EFFORT_CELLS // max(cells, _FULL_EFFORT_CELLS))
        longest = cells if rules.starve_after is None else rules.starve_after - board.hunger
        position = streets, rules.terrain.neighbours, snake
        routes, lengths = find_routes(
            *position,
            food,
            rules.solid_tail,
            min(max(longest, 1), cells),
            self.effort._replace(width=width),
        )
        measured = measures.measure(*position, routes, lengths, rules.solid_tail)
        for k in np.argsort(lengths + self.future_cost(board, measured), kind="stable"):
            route = routes[k, : lengths[k]]
            # The beam makes only legal moves, but merely estimates which routes end on a cycle.
            if len(cycle_through(streets, np.concatenate([route[::-1], snake])[: len(snake) + 1])):
                return route
        return super().route(board, streets, cycle, snake, food)
