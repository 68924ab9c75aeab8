"""A game's boards as the series that a page draws."""

from collections.abc import Sequence

import numpy as np

from snake_env.arena.render.glyphs import skin_of
from snake_env.arena.rules.board import Board, letter_of
from snake_env.render.page import Stay, Track


def track_of(boards: Sequence[Board], me: int, name: str) -> Track:
    trail = _numbers(boards[0], boards[0].snakes[me])[::-1]
    tips = []
    spans = []
    for step, board in enumerate(boards):
        body = _numbers(board, board.snakes[me])
        trail += body[:1] if step else []
        tips.append(len(trail) - 1)
        spans.append(len(body))
    return Track(
        name=name,
        letter=letter_of(me),
        skin=skin_of(me),
        trail=trail,
        tips=tips,
        spans=spans,
        lengths=[len(board.snakes[me]) for board in boards],
        headings=[board.headings[me] for board in boards],
        health=[board.health[me] for board in boards],
        probabilities=[],
        ending=None,
    )


def stays_of(boards: Sequence[Board], name: str) -> list[Stay]:
    """Of the "food" or the "hazards"."""
    stays: list[Stay] = []
    since: dict[int, int] = {}
    for step, board in enumerate(boards):
        present = _numbers(board, getattr(board, name))
        stays += [(cell, since[cell], step) for cell in sorted(since.keys() - present)]
        since = {cell: since.get(cell, step) for cell in present}
    return stays + [(cell, step, len(boards)) for cell, step in since.items()]


def _numbers(board: Board, cells: np.ndarray) -> list[int]:
    """Each once, in order."""
    return list(dict.fromkeys((cells @ (1, board.rules.width)).tolist()))
