"""A person's keys: the moves that they make, and the pace, which sets what a food is worth."""

import math
from collections import deque

from snake_env.interactive.stage import FASTER_KEYS, SLOWER_KEYS
from snake_env.rules import Board
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP

ARROWS = {"up": UP, "right": RIGHT, "down": DOWN, "left": LEFT}
WASD = {"w": UP, "d": RIGHT, "s": DOWN, "a": LEFT}
DIRECTIONS = ARROWS | WASD | {"k": UP, "l": RIGHT, "j": DOWN, "h": LEFT}
_LONGEST_LINE = 3
_STEP_MS = 30
_FASTER_ABOVE_MS = 80
_USUAL_POINTS = 10
_POINTS_A_STEP = 2
_ROUNDING_MS = 5  # so that a rounded speed, such as 7 for 7.14, counts as the same


class KeyQueue:
    """A few presses wait in line, and take effect one a tick."""

    def __init__(self) -> None:
        self._queue: deque[int] = deque()

    def __len__(self) -> int:
        return len(self._queue)

    def press(self, direction: int, board: Board, lone: bool) -> None:
        """Where reversing is fatal it takes a `lone` press: never a slip among quick ones."""
        cannot_turn_back = len(board.snake) > 1 or board.rules.action_type == "relative"
        means_it = lone and not self._queue and board.rules.reverse == "fatal"
        self.enqueue(direction, board.heading, means_it or not cannot_turn_back)

    def enqueue(self, direction: int, heading: int | None, may_turn_back: bool) -> None:
        """A snake that has not moved yet may have no `heading`."""
        last = self._queue[-1] if self._queue else heading
        is_a_turn = direction != last and (may_turn_back or direction ^ 2 != last)
        if is_a_turn and len(self._queue) < _LONGEST_LINE:
            self._queue.append(direction)

    def pop(self, heading: int) -> int:
        return self._queue.popleft() if self._queue else heading


class Pace:
    """Points follow from the tick alone, however it was set, so that best scores compare."""

    def __init__(self, usual_tick_ms: int, speed: float | None = None) -> None:
        self._usual = usual_tick_ms
        self.tick_ms = usual_tick_ms if speed is None else 1000 / speed

    @property
    def points(self) -> int:
        """For a food: 2 more for each full step faster than usual, as far as the keys go."""
        most_steps = max(0, math.ceil((self._usual - _FASTER_ABOVE_MS) / _STEP_MS))
        gained_ms = self._usual - self.tick_ms + _ROUNDING_MS
        steps = min(math.floor(gained_ms / _STEP_MS), most_steps)
        return max(1, _USUAL_POINTS + _POINTS_A_STEP * steps)

    def press(self, key: str) -> None:
        if key in FASTER_KEYS and self.tick_ms > _FASTER_ABOVE_MS:
            self.tick_ms -= _STEP_MS
        elif key in SLOWER_KEYS and self.points > _POINTS_A_STEP:
            self.tick_ms += _STEP_MS
