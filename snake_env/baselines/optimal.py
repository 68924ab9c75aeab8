"""Perfect play on tiny boards, by dynamic programming."""

import heapq
import math
from collections import defaultdict
from functools import lru_cache

import numpy as np

from snake_env.api.one_snake import Game
from snake_env.baselines.search import SearchPlayer
from snake_env.players.errors import UnsupportedBoardError
from snake_env.rules import Board, Rules, positions
from snake_env.rules.options import LAYOUT_OPTIONS
from snake_env.rules.positions import Position

UNDERSTOOD = (*LAYOUT_OPTIONS, "num_food", "wrap", "solid_tail", "reverse", "starve_after")
MAX_SIDE = 4
MAX_WRAPPED_CELLS = 12  # a wrapped 4x4 has 50 times the positions of a walled one
Snake = tuple[int, ...]  # cell numbers, head first


class OptimalPlayer:
    """Fills the board in the fewest expected moves of any player that never loses.

    Where no sure win is left, values are infinite and it plays as `search` does.
    The values leave starvation out.
    """

    def __init__(self) -> None:
        self._fallback = SearchPlayer()

    def reset(self) -> None:
        self._fallback.reset()

    def act(self, board: Board) -> int:
        values = self.action_values(board)
        return int(values.argmin()) if values.min() < math.inf else self._fallback.act(board)

    def value(self, board: Board) -> float:
        """The expected moves from here to a full board; infinite if a win is not sure."""
        is_full = len(board.snake) == board.rules.open_cells
        return 0.0 if is_full else float(self.action_values(board).min())

    def action_values(self, board: Board) -> np.ndarray:
        """The same for each of the four directions, that move included. Unsafe ones: infinite."""
        rules = board.rules
        if unknown := rules.unknown_to(UNDERSTOOD):
            raise UnsupportedBoardError(f"optimal does not understand {unknown}")
        if max(rules.width, rules.height) > MAX_SIDE or rules.num_food > 1:
            raise UnsupportedBoardError(
                f"optimal solves boards up to {MAX_SIDE}x{MAX_SIDE} with one food, not "
                f"{rules.width}x{rules.height} with {rules.num_food}; try the planner"
            )
        if rules.wrap and rules.open_cells > MAX_WRAPPED_CELLS:
            raise UnsupportedBoardError(
                f"optimal solves wrapped boards of up to {MAX_WRAPPED_CELLS} cells"
            )
        solution = _solve(rules)
        snake, food = (tuple(cells.tolist()) for cells in positions.board_cells(board))
        values = np.full(4, math.inf)
        for way in () if board.ending else board.safe_directions:
            cell = rules.terrain.neighbours.item(snake[0], way)
            if len(snake) == 1 and rules.action_type == "relative" and cell != food[0]:
                values[way] = 1 + solution.without_turning_back(cell, way, food[0])
            else:
                values[way] = 1 + solution.after(snake, cell, food[0])
        return values


class _Solution:
    """Works back from the full board, a length at a time."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._game = Game.alone(rules.but(action_type="absolute"))
        self._open = np.flatnonzero(~rules.obstacles).tolist()
        self._to_go: dict[int, dict[Snake, float]] = {food: {} for food in self._open}
        self._after_meal: dict[Snake, float] = {}
        neighbours = rules.terrain.neighbours.tolist()
        outside = rules.terrain.area
        layers: list[list[Snake]] = [[(cell,) for cell in self._open]]
        while len(layers) < rules.open_cells:
            grown = ((cell, *snake) for snake in layers[-1] for cell in {*neighbours[snake[0]]})
            layers.append([new for new in grown if new[0] != outside and new[0] not in new[1:]])
        self._after_meal.update(dict.fromkeys(layers.pop(), 0.0))
        for layer in reversed(layers):
            self._solve_length(layer)

    def after(self, snake: Snake, cell: int, food: int) -> float:
        if cell == food:
            return self._after_meal[(cell, *snake)]
        return self._to_go[food].get((cell, *snake[:-1]), math.inf)

    def without_turning_back(self, head: int, heading: int, food: int) -> float:
        """The moves to go for a snake of length 1 that has relative actions."""
        terrain = self._rules.terrain
        best = math.inf
        seen = set()
        frontier = {(head, heading)}
        moves = 0
        while frontier:
            seen |= frontier
            moves += 1
            reached = set()
            for cell, facing in frontier:
                for way in {0, 1, 2, 3} - {facing ^ 2}:
                    ahead = terrain.neighbours.item(cell, way)
                    if ahead == food:
                        best = min(best, moves + self._after_meal[food, cell])
                    elif ahead != terrain.area:
                        reached.add((ahead, way))
            frontier = reached - seen
        return best

    def _solve_length(self, snakes: list[Snake]) -> None:
        """Between meals nothing is left to chance, so each food is a shortest-path problem."""
        came_from: dict[Snake, list[Snake]] = defaultdict(list)
        meals: dict[int, list[tuple[float, Snake]]] = defaultdict(list)
        for snake in snakes:
            for cell in self._safe_cells(snake):
                came_from[(cell, *snake[:-1])].append(snake)
                if cell not in snake and (rest := self._after_meal[(cell, *snake)]) < math.inf:
                    meals[cell].append((1 + rest, snake))
        for food, frontier in meals.items():
            to_go = self._to_go[food]
            heapq.heapify(frontier)
            while frontier:
                moves, snake = heapq.heappop(frontier)
                if snake not in to_go and food not in snake:
                    to_go[snake] = moves
                    for earlier in came_from[snake]:
                        heapq.heappush(frontier, (moves + 1, earlier))
        for snake in snakes:
            futures = [self._to_go[f].get(snake, math.inf) for f in self._open if f not in snake]
            self._after_meal[snake] = sum(futures) / len(futures)

    def _safe_cells(self, snake: Snake) -> set[int]:
        neighbours = self._rules.terrain.neighbours
        cells = np.array(snake, np.int32)
        heading = neighbours[snake[1]].tolist().index(snake[0]) if len(snake) > 1 else 0
        self._game.restart(position=Position(cells, heading, cells[:0]))
        return {neighbours.item(snake[0], way) for way in self._game.board().safe_directions}


_solve = lru_cache(maxsize=4)(_Solution)
