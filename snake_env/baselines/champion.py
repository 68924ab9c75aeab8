"""The planner's search, with a learned judgement of positions."""

import math

import numpy as np

from snake_env.baselines.hamiltonian import measures
from snake_env.baselines.hamiltonian.beam import Effort
from snake_env.baselines.hamiltonian.cycle import UNDERSTOOD, find_cycle, on_streets
from snake_env.baselines.planner import Planner
from snake_env.players.errors import UnsupportedBoardError
from snake_env.players.weights import Weights
from snake_env.rules import Board, positions

STAGES = 5  # prices are learned for this many lengths, from empty to full, and blended between


class Champion(Planner):
    """Its weights only choose among routes that are already safe, so no training can lose a game.

    `prices` is (boards, STAGES, MEASURES). It uses the board in `cells` that is nearest in size.
    """

    effort = Effort(width=512, per_cell=6, slack=12, arrivals=12)

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.weights = weights
        self._cells = weights.arrays["cells"]
        self._prices = weights.arrays["prices"]
        if self._cells.ndim != 1 or not self._cells.size or self._cells.min() < 1:
            raise ValueError("its cells are not the sizes of boards")
        if self._prices.shape != (self._cells.size, STAGES, measures.MEASURES):
            raise ValueError(f"its prices have the shape {self._prices.shape}")

    def plan(self, board: Board) -> list[int]:
        rules = board.rules
        if unknown := rules.unknown_to(UNDERSTOOD):
            raise UnsupportedBoardError(
                f"the champion plays only where it can't lose, and does not understand {unknown}"
            )
        may_starve = (rules.starve_after or math.inf) < 2 * rules.open_cells
        if rules.terrain.has_obstacles or may_starve or (rules.open_cells % 2 and rules.solid_tail):
            raise UnsupportedBoardError(
                "the champion plays only where it can't lose: on a board without obstacles, "
                "with an even side or a safe tail, and no less than the default starve_after; "
                "try the planner"
            )
        route = self.sure_route(board)
        if not route or board.hunger + len(route) > (rules.starve_after or math.inf):
            raise UnsupportedBoardError(
                "the champion plays only where it can't lose, and it sees no sure win from this "
                "position; try the planner, or start with a shorter snake"
            )
        return route

    def future_cost(self, board: Board, measured: np.ndarray) -> np.ndarray:
        cells = board.rules.open_cells
        prices = self._prices[np.abs(np.log(self._cells / cells)).argmin()]
        return measured @ (stage_shares((len(board.snake) + 1) / cells) @ prices)


def stage_shares(fill: float) -> np.ndarray:
    """How much each stage counts when the snake fills this share of the board."""
    return np.maximum(0, 1 - np.abs(fill * (STAGES - 1) - np.arange(STAGES)))


def features(board: Board) -> np.ndarray:
    """(STAGES, MEASURES) for a snake that has just eaten. Weighed by prices: its cost."""
    rules = board.rules
    snake = positions.board_cells(board)[0]
    found = find_cycle(rules, snake) if len(snake) > 1 else None
    if found is None:
        return np.zeros((STAGES, measures.MEASURES))
    cells = on_streets(rules, snake)
    last_move = cells[None, :1], np.ones(1, np.int64)
    measured = measures.measure(
        found[0], rules.terrain.neighbours, cells[1:], *last_move, rules.solid_tail
    )
    return np.outer(stage_shares(len(snake) / rules.open_cells), measured[0])
