"""A game's boards as the series that a page draws."""

from collections.abc import Sequence

import numpy as np

from snake_env.arena.render.glyphs import hazard_depths, skin_of
from snake_env.arena.rules.board import Board, Boards, letter_of
from snake_env.render.page import Stay, Track


def series_of(boards: Boards, names: Sequence[str]) -> tuple[list[Track], list[Stay], list[Stay]]:
    """The snakes' tracks, the food and the hazards. It holds one board at a time.

    A hazard's number is its cell's, plus the board's area for each further one on that cell.
    """
    trails: list[list[int]] = [[] for _ in names]
    series = np.zeros((6, len(names), len(boards)), np.int32)
    tips, spans, lengths, headings, health, safe = series
    food = _Stays()
    hazards = _Stays()
    for step in range(len(boards)):
        board = boards[step]
        for me in board.alive:
            body = _numbers(board, board.snakes[me])[::-1]
            _extend(trails[me], body)
            tips[me, step] = len(trails[me]) - 1
            spans[me, step] = len(body)
            lengths[me, step] = len(board.snakes[me])
        headings[:, step] = board.headings
        health[:, step] = board.health
        food.note(step, _numbers(board, board.food))
        safe[:, step] = [sum(1 << way for way in ways) for ways in board.safe_directions]
        stacks = hazard_depths(board).items()
        hazards.note(step, [cell + (depth - 1) * board.rules.area for cell, depth in stacks])
    tracks = [
        Track(name, letter_of(me), skin_of(me), trails[me], *series[:, me])
        for me, name in enumerate(names)
    ]
    for stays in (food, hazards):
        stays.note(len(boards), [])
    return tracks, food.ended, hazards.ended


def _extend(trail: list[int], body: list[int]) -> None:
    """Make the trail end in this body, tail first. Under rules that we don't know, it may leap."""
    trail.append(body[-1])
    if trail[-len(body) :] != body:
        trail[-1:] = body


class _Stays:
    def __init__(self) -> None:
        self.ended: list[Stay] = []
        self._since: dict[int, int] = {}

    def note(self, step: int, cells: list[int]) -> None:
        since = self._since
        self.ended += [(cell, since[cell], step) for cell in sorted(since.keys() - cells)]
        self._since = {cell: since.get(cell, step) for cell in cells}


def _numbers(board: Board, cells: np.ndarray) -> list[int]:
    """Each once, in order."""
    return list(dict.fromkeys((cells @ (1, board.rules.width)).tolist()))
