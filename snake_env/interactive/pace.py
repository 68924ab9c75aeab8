"""How fast a person's game runs, and what a food is then worth."""

import math

from snake_env.interactive.stage import FASTER_KEYS, SLOWER_KEYS

_STEP_MS = 30
_FASTER_ABOVE_MS = 80
_USUAL_POINTS = 10
_POINTS_A_STEP = 2
_ROUNDING_MS = 5  # so that a rounded speed, such as 7 for 7.14, counts as the same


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
