"""An arena board as a picture. Each snake wears its letter, so colour is not all that differs."""

import numpy as np
from PIL import Image

from snake_env.arena.render.glyphs import SKINS, hazard_depths, skin_of
from snake_env.arena.rules.board import Board, letter_of
from snake_env.render import palette, picture
from snake_env.render import pen as parts
from snake_env.render.palette import HAZARD, Colour

_HAZARD_FLOORS = [palette.blend(palette.FLOOR, HAZARD, share) for share in (0.4, 0.58, 0.76)]


def field_of(board: Board, cell: int, before: Board, progress: float) -> Image.Image:
    rules = board.rules
    pen = parts.Pen(rules, max(cell, parts.DETAILED_FROM))
    for number, depth in hazard_depths(board).items():
        y, x = divmod(number, rules.width)
        pen.bar(x - 0.5, y, 1, 0, 0.5, _HAZARD_FLOORS[min(depth, 4) // 2])
        if depth > 1:
            pen.letter(x, y, str(depth), palette.EYE)
        else:
            pen.cross(x, y, 0.16, HAZARD)
    parts.draw_food(pen, (before if progress < 0.7 else board).food)
    for number in board.alive:
        snake = _unstacked(board.snakes[number])
        skin = skin_of(number)
        parts.draw_snake(pen, snake, _unstacked(before.snakes[number]), progress, skin)
        for x, y in snake[1:-1].tolist():
            pen.letter(x, y, letter_of(number), palette.BACKGROUND)
        parts.draw_head(pen, snake[0], board.headings[number], progress, skin)
        if len(snake) < 3:  # no body to write on yet, so beside the head
            x, y = snake[0]
            pen.letter(x + (0.7 if x == 0 else -0.7), y - 0.25, letter_of(number), skin.head)
    return pen.finished().resize((cell * rules.width, cell * rules.height))


def follows(board: Board, before: Board) -> bool:
    is_next = board.rules is before.rules and board.turn == before.turn + 1
    return is_next and all(
        np.array_equal(board.snakes[number][1:2], before.snakes[number][:1])
        for number in board.alive
    )


def landmarks(board: Board) -> list[int]:
    return [board.snakes[number][0, 1] for number in board.alive] or [0]


def colours() -> list[Colour]:
    found = [*picture.colours(), HAZARD, *_HAZARD_FLOORS]
    for skin in SKINS[1:]:
        found += [palette.blend(skin.tail, skin.neck, step / 7) for step in range(8)]
        found += [palette.blend(skin.neck, palette.FLOOR, step / 5) for step in range(1, 5)]
        found.append(skin.head)
    return found


def _unstacked(snake: np.ndarray) -> np.ndarray:
    return snake[np.append(True, (snake[1:] != snake[:-1]).any(axis=1))]
