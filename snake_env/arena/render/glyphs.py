"""An arena board as characters for the terminal, and each snake's colours."""

import numpy as np

from snake_env.arena.rules.board import Board
from snake_env.render import palette
from snake_env.render.palette import HAZARD, Colour, Skin
from snake_env.render.screen import Inks

_NECKS: list[Colour] = [(240, 130, 190), (110, 214, 140), (226, 220, 110), (176, 150, 250)]
_NECKS += [(214, 218, 226), (250, 120, 96), (80, 214, 206)]
SKINS = [palette.SKIN] + [
    Skin(palette.blend(neck, palette.BACKGROUND, 0.4), neck, palette.blend(neck, palette.EYE, 0.45))
    for neck in _NECKS
]


def skin_of(number: int) -> Skin:
    return SKINS[number % len(SKINS)]


def hazard_depths(board: Board) -> dict[int, int]:
    """How many hazards lie on each cell that has any, by the cell's number."""
    cells, depths = np.unique(board.hazards @ (1, board.rules.width), return_counts=True)
    return dict(zip(cells.tolist(), depths.tolist(), strict=True))


def columns(board: Board, has_unicode: bool) -> int:
    return 2 * (board.rules.width + 2)


def cells(board: Board, has_unicode: bool) -> tuple[list[list[str]], Inks]:
    wide = {"#": "▒▒", "*": "● ", ".": "· "} if has_unicode else {"#": "##"}
    rows = [[wide.get(each, each + " ") for each in line] for line in str(board).splitlines()]
    inks: Inks = {(x + 1, y + 1): HAZARD for x, y in board.hazards.tolist()}
    inks |= {(x + 1, y + 1): palette.FOOD for x, y in board.food.tolist()}
    for number in board.alive:
        head, *body = (board.snakes[number] + 1).tolist()
        inks |= {(x, y): skin_of(number).neck for x, y in body}
        inks[head[0], head[1]] = None
    return rows, inks
