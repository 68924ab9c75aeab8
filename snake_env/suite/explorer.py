"""The reference player of the task `memory`: scripted, and shown no more than a learner is."""

from collections import deque

import numpy as np

from snake_env.engine.whole_board import FOOD_CODE
from snake_env.rules import ids, make_rules
from snake_env.rules.geometry import DX, DY, TURNS

Cell = tuple[int, int]  # row and column
_DETOUR = 0.5  # moves that are added to each distance, so that near cells are not overrated


class Explorer:
    """It follows its own place by its moves, and remembers what it has seen since its last meal.

    It goes to the food if it has seen it, and otherwise to where it would see the most new cells
    for the distance.
    """

    def __init__(self) -> None:
        self._rules = make_rules(**ids.options_of("Snake-Memory-v0")[0])
        self._radius = self._rules.view_radius
        lines = np.arange(self._rules.width)  # the board is a square
        gaps = abs(lines[:, None] - lines)
        self._in_sight = (gaps <= self._radius).astype(float)  # of one line from another
        # From the cell of the first two axes to that of the last two.
        self._nearness = 1 / (gaps[:, None, :, None] + gaps[None, :, None, :] + _DETOUR)

    def reset(self) -> None:
        opening = self._rules.opening
        self._body = deque((y, x) for x, y in opening.snake)
        self._heading = opening.heading
        self._forget()

    def predict(self, observation: np.ndarray, action_masks: np.ndarray) -> int:
        self._look(observation)
        allowed = np.flatnonzero(action_masks).tolist()
        if not allowed:
            return 0
        worth = self._worth_of_cells()
        action = max(allowed, key=lambda action: self._merit(action, worth))
        self._advance(action)
        return action

    def _forget(self) -> None:
        """A new food may be anywhere but under the snake."""
        self._food: Cell | None = None
        self._unseen = np.ones_like(self._in_sight)
        for cell in self._body:
            self._unseen[cell] = 0

    def _look(self, observation: np.ndarray) -> None:
        row, column = self._body[0]
        radius = self._radius
        rows = slice(max(row - radius, 0), row + radius + 1)
        self._unseen[rows, max(column - radius, 0) : column + radius + 1] = 0
        upright = np.rot90(observation, -self._heading)
        for down, right in np.argwhere(upright == FOOD_CODE).tolist():
            self._food = row + down - radius, column + right - radius

    def _worth_of_cells(self) -> np.ndarray:
        """For each cell: whether it has the food, or else how many new cells are seen from it."""
        if self._food:
            worth = np.zeros_like(self._unseen)
            worth[self._food] = 1
            return worth
        return self._in_sight @ self._unseen @ self._in_sight

    def _merit(self, action: int, worth: np.ndarray) -> tuple[bool, float, bool]:
        cell = self._cell_after(action)
        return self._has_room(cell), (worth * self._nearness[cell]).max(), action == 0

    def _has_room(self, start: Cell) -> bool:
        """Whether as many cells as the snake is long can be reached from there."""
        taken = set(self._body) | {start}
        reached = [start]
        for row, column in reached:
            for cell in ((row + dy, column + dx) for dx, dy in zip(DX, DY, strict=True)):
                is_inside = 0 <= cell[0] < self._rules.height and 0 <= cell[1] < self._rules.width
                if is_inside and cell not in taken:
                    taken.add(cell)
                    reached.append(cell)
            if len(reached) >= len(self._body):
                return True
        return False

    def _cell_after(self, action: int) -> Cell:
        direction = (self._heading + TURNS[action]) % 4
        row, column = self._body[0]
        return row + DY[direction], column + DX[direction]

    def _advance(self, action: int) -> None:
        self._body.appendleft(self._cell_after(action))
        self._heading = (self._heading + TURNS[action]) % 4
        if self._body[0] == self._food:
            self._forget()
        else:
            self._body.pop()
