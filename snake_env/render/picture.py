"""How the game of one snake looks in a picture. `pen.draw` puts it in a frame."""

import itertools

import numpy as np
from PIL import Image

from snake_env.render import palette
from snake_env.render import pen as parts
from snake_env.render.palette import Colour
from snake_env.rules import Board, Ending
from snake_env.rules.geometry import DX, DY


def field_of(board: Board, cell: int, before: Board, progress: float) -> Image.Image:
    """At `cell` pixels a cell, with the snake that far along its way from the board `before`."""
    if cell < parts.DETAILED_FROM:
        return _flat_field(board, cell)
    pen = parts.Pen(board.rules, cell)
    parts.draw_food(pen, (before if progress < 0.7 else board).food)
    is_alive = board.ending in (Ending.NONE, Ending.WON)
    parts.draw_snake(pen, board.snake, before.snake, progress, palette.SKIN)
    parts.draw_head(pen, board.snake[0], board.heading, progress, palette.SKIN, is_alive)
    return pen.finished()


def follows(board: Board, before: Board) -> bool:
    """Whether the snake got from `before` to `board` by one move."""
    rules = board.rules
    x, y = before.snake[0]
    ahead = [(x + DX[board.heading]) % rules.width, (y + DY[board.heading]) % rules.height]
    moved = board.hunger == before.hunger + 1 or board.score == before.score + 1
    return moved and rules is before.rules and board.snake[0].tolist() == ahead


def landmarks(board: Board) -> list[int]:
    """The rows that a banner should keep clear of."""
    return [y for _, y in [board.snake[0], *board.food[:2]]]


def colours() -> list[Colour]:
    """For a GIF: every colour that is drawn, and the blends at their edges."""
    body = [palette.body_colour(step / 15) for step in range(16)]
    ground = [palette.FLOOR_ALTERNATE, palette.WALL, palette.BACKGROUND]
    details = [palette.FLOOR, palette.HEAD, palette.EYE, palette.TONGUE, palette.FOOD, palette.LEAF]
    edges = itertools.product([*body[::5], *details], [palette.FLOOR, palette.HEAD])
    blends = [palette.blend(one, other, step / 4) for one, other in edges for step in (1, 2, 3)]
    return [*body, *ground, *details, *blends]


def _flat_field(board: Board, cell: int) -> Image.Image:
    pixels = np.array(parts.empty_field(board.rules, 1))
    height, width, _ = pixels.shape

    def blot(cells: np.ndarray, colour: Colour) -> None:
        reach = max(width, height) // 200  # on a huge board, nobody could find a single cell
        if len(cells) * (2 * reach + 1) ** 2 < width * height:
            for shift in itertools.product(range(-reach, reach + 1), repeat=2):
                x, y = np.clip(cells + shift, 0, (width - 1, height - 1)).T
                pixels[y, x] = colour
        else:  # so many need no help to be found
            pixels[cells[:, 1], cells[:, 0]] = colour

    blot(board.food, palette.FOOD)
    shades = np.linspace(palette.NECK, palette.TAIL, len(board.snake))
    pixels[board.snake[:, 1], board.snake[:, 0]] = shades
    blot(board.snake[:1], palette.EYE)
    return parts.enlarge(pixels, cell)
