"""A game's boards as the series that a page draws."""

from collections.abc import Sequence

import numpy as np

from snake_env.arena.render.glyphs import HAZARD_LAYERS, hazard_layers, skin_of
from snake_env.arena.rules.board import Board, Boards, letter_of
from snake_env.render.page import Stay, Track


def series_of(boards: Boards, names: Sequence[str]) -> tuple[list[Track], list[Stay], list[Stay]]:
    """The snakes' tracks, the food and the hazards. It holds one board at a time."""
    trails: list[list[int]] = [[] for _ in names]
    tips, spans, lengths, headings, health = np.zeros((5, len(names), len(boards)), np.int32)
    food = _Stays()
    hazards = [_Stays() for _ in HAZARD_LAYERS]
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
        for layer, cells in zip(hazards, hazard_layers(board), strict=True):
            layer.note(step, _numbers(board, cells))
    series = zip(names, trails, tips, spans, lengths, headings, health, strict=True)
    tracks = [
        Track(name, letter_of(me), skin_of(me), *own) for me, (name, *own) in enumerate(series)
    ]
    for stays in (food, *hazards):
        stays.note(len(boards), [])
    return tracks, food.ended, [stay for layer in hazards for stay in layer.ended]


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
