"""From a person's keys to a snake's moves."""

from collections import deque

from snake_env.rules import Board
from snake_env.rules.geometry import DOWN, LEFT, RIGHT, UP

ARROWS = {"up": UP, "right": RIGHT, "down": DOWN, "left": LEFT}
WASD = {"w": UP, "d": RIGHT, "s": DOWN, "a": LEFT}
DIRECTIONS = ARROWS | WASD | {"k": UP, "l": RIGHT, "j": DOWN, "h": LEFT}
_LONGEST_LINE = 3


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
