"""A board as characters for the terminal."""

from dataclasses import replace

from snake_env.render import palette
from snake_env.render.screen import Inks
from snake_env.rules.board import Board, glyph_rows
from snake_env.rules.geometry import RIGHT, directions_along
from snake_env.rules.presets import Glyphs
from snake_env.rules.ruleset import preset_of

_BLOCKS = Glyphs(wall="▒", food="●", empty="·", columns=2)
_ASCII = Glyphs(empty=".", columns=2)
_PIPES = " ╹╺┗╻┃┏?╸┛━?┓"  # by the sides joined: up 1, right 2, down 4, left 8
_HEADS = "▲▶▼◀"


def columns(board: Board, has_unicode: bool) -> int:
    glyphs = _glyphs(board, has_unicode)
    side = glyphs.side_wall or glyphs.wall * glyphs.columns
    return glyphs.columns * board.rules.width + 2 * len(side)


def cells(board: Board, has_unicode: bool) -> tuple[list[list[str]], Inks]:
    glyphs = _glyphs(board, has_unicode)
    rows = glyph_rows(board, glyphs)
    if board.rules.wrap:  # the border is no wall
        for y, row in enumerate(rows):
            for x in range(len(row)) if y in (0, len(rows) - 1) else (0, -1):
                row[x] = ":".ljust(len(row[x]))
    snake = (board.snake + 1).tolist()
    if glyphs is _BLOCKS:
        for (x, y), text in zip(snake, _joined_body(board), strict=True):
            rows[y][x] = text
    inks: Inks = {(x + 1, y + 1): palette.FOOD for x, y in board.food.tolist()}
    for index, (x, y) in enumerate(snake):
        inks[x, y] = palette.body_colour(round(1 - index / len(snake), 1) * 0.8) if index else None
    return rows, inks


def _glyphs(board: Board, has_unicode: bool) -> Glyphs:
    if board.rules.preset is None:
        return _BLOCKS if has_unicode else _ASCII
    glyphs = preset_of(board.rules).glyphs
    if has_unicode or (glyphs.head + glyphs.body + glyphs.food).isascii():
        return glyphs
    return replace(glyphs, head="@", body="o", food="*")


def _joined_body(board: Board) -> list[str]:
    sides = [0] * len(board.snake)
    for ahead, way in enumerate(directions_along(board.snake).tolist()):
        sides[ahead + 1] |= 1 << way
        sides[ahead] |= 1 << (way ^ 2)
    shapes = [_HEADS[board.heading], *(_PIPES[joined] for joined in sides[1:])]
    fills = ["━" if joined >> RIGHT & 1 else " " for joined in sides]
    return [shape + fill for shape, fill in zip(shapes, fills, strict=True)]
