"""What an agent sees. Each observer fills the k-th part of `out` from game `which[k]`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from snake_env.engine import pixels, round_the_head, whole_board
from snake_env.engine.batch import Batch
from snake_env.engine.round_the_head import EGOCENTRIC_EXTRAS
from snake_env.engine.whole_board import HEAD_CODE
from snake_env.rules import Rules

Fill = Callable[[Batch, np.ndarray, np.ndarray], None]
_MIN_PIXELS = 36  # the least that Stable-Baselines3's CnnPolicy takes


class Observer(NamedTuple):
    fill: Fill
    shape: tuple[int, ...]
    dtype: type
    low: int
    high: int

    @property
    def bytes_each(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize

    def space(self) -> spaces.Box:
        return spaces.Box(self.low, self.high, self.shape, self.dtype)


def observer_for(rules: Rules) -> Observer:
    height, width = rules.height, rules.width
    scale = -(-_MIN_PIXELS // min(height, width))
    side = 2 * rules.view_radius + 1
    numbers = 2 * side**2 + EGOCENTRIC_EXTRAS
    picture = (height * scale, width * scale, 3)
    return {
        "grid": Observer(whole_board.grid, (4, height, width), np.float32, 0, 1),
        "centred": Observer(
            whole_board.centred, (3, 2 * height - 1, 2 * width - 1), np.float32, 0, 1
        ),
        "cells": Observer(whole_board.codes, (height, width), np.uint8, 0, HEAD_CODE + 3),
        "pixels": Observer(pixels.pixels, picture, np.uint8, 0, 255),
        "local": Observer(round_the_head.local, (side, side), np.uint8, 0, HEAD_CODE + 3),
        "egocentric": Observer(round_the_head.egocentric, (numbers,), np.float32, -1, 1),
        "features": Observer(round_the_head.features, (11,), np.float32, 0, 1),
    }[rules.obs_type]
