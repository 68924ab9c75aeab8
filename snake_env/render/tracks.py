"""One snake's game as the series that a page draws."""

import numpy as np

from snake_env.render import palette
from snake_env.render.page import Stay, Track


def track_of(body: np.ndarray, notes: np.ndarray) -> Track:
    """From the first body's cells, and a row of `hindsight.note_moves` for each board."""
    heads, headings, lengths, _ = notes.T
    has_moved = np.diff(heads, prepend=body[0]) != 0
    return Track(
        name="Snake",
        letter="",
        skin=palette.SKIN,
        trail=np.append(body[::-1], heads[has_moved]),
        tips=len(body) - 1 + has_moved.cumsum(),
        spans=lengths,
        lengths=lengths,
        headings=headings,
        health=[],
        chances=[],
        ending=None,
    )


def stays_of(first_food: np.ndarray, notes: np.ndarray) -> list[Stay]:
    heads, _, lengths, new_food = notes.T
    since, stays = dict.fromkeys(first_food.tolist(), 0), []
    for meal in (np.flatnonzero(np.diff(lengths)) + 1).tolist():
        stays.append((heads[meal], since.pop(heads[meal]), meal))
        if new_food[meal] >= 0:
            since[new_food[meal]] = meal
    return stays + [(cell, step, len(notes)) for cell, step in since.items()]
