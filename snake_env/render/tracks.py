"""One snake's game as the series that a page draws."""

import numpy as np

from snake_env.render import palette
from snake_env.render.page import Stay, Track


def track_of(body: np.ndarray, notes: np.ndarray) -> Track:
    """From the first body's cells, and a `postmortem.NOTE` for each board."""
    heads = notes["head"]
    has_moved = np.diff(heads, prepend=body[0]) != 0
    return Track(
        name="Snake",
        letter="",
        skin=palette.SKIN,
        trail=np.append(body[::-1], heads[has_moved]),
        tips=len(body) - 1 + has_moved.cumsum(),
        spans=notes["length"],
        lengths=notes["length"],
        headings=notes["heading"],
        health=[],
    )


def stays_of(first_food: np.ndarray, notes: np.ndarray) -> list[Stay]:
    heads = notes["head"]
    new_food = notes["new_food"]
    since = dict.fromkeys(first_food.tolist(), 0)
    stays = []
    for meal in (np.flatnonzero(np.diff(notes["length"])) + 1).tolist():
        stays.append((heads[meal], since.pop(heads[meal]), meal))
        if new_food[meal] >= 0:
            since[new_food[meal]] = meal
    return stays + [(cell, step, len(notes)) for cell, step in since.items()]
