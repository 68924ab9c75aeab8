"""A board as a picture. Needs no display."""

import io
import itertools
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw

from snake_env.render import palette
from snake_env.render.palette import Colour
from snake_env.rules import Board, Ending, Rules
from snake_env.rules.geometry import DX, DY, directions_along

DEFAULT_SIZE = 480
_DETAILED_FROM = 6  # pixels a cell; smaller cells are flat squares
_RADIUS, _TAPER = 0.33, 1.5  # in cells: of the body, and the length of the tail's point
_OVERSAMPLE = 2  # Pillow draws hard edges, so draw large and shrink


def draw(
    board: Board,
    size: int | None = None,
    before: Board | None = None,
    progress: float = 1.0,
    frame: Rules | None = None,
) -> Image.Image:
    """Draw a board about `size` pixels along its longer side, and at least one pixel a cell.

    Given the board one move `before`, show the snake that far along its way.
    Given the rules of a larger board as a `frame`, pad the picture to that board's.
    """
    rules = board.rules
    frame = frame or rules
    cell = max(1, (size or DEFAULT_SIZE) // (max(frame.width, frame.height) + 1))
    if cell < _DETAILED_FROM:
        field = _flat_field(board, cell)
    else:
        pen = _Pen(rules, cell * _OVERSAMPLE)
        if before is None or progress >= 1 or not follows(board, before):
            before, progress = board, 1.0
        for x, y in (before if progress < 0.7 else board).food.tolist():
            _draw_food(pen, x, y)
        _draw_snake(pen, board, before, progress)
        field = pen.image.reduce(_OVERSAMPLE)
    border = max(1, cell // 3)
    width, height = (cell * side for side in (frame.width, frame.height))
    even = [side + 2 * border + side % 2 for side in (width, height)]  # video needs even sides
    picture = Image.new(
        "RGB", (even[0], even[1]), palette.BACKGROUND if rules.wrap else palette.WALL
    )
    picture.paste(field, (border, border))
    return picture


def follows(board: Board, before: Board) -> bool:
    """Whether the snake got from `before` to `board` by one move."""
    rules, (x, y) = board.rules, before.snake[0]
    ahead = [(x + DX[board.heading]) % rules.width, (y + DY[board.heading]) % rules.height]
    moved = board.hunger == before.hunger + 1 or board.score == before.score + 1
    return moved and rules is before.rules and board.snake[0].tolist() == ahead


def png(board: Board) -> bytes:
    file = io.BytesIO()
    draw(board, 320).save(file, "png")
    return file.getvalue()


def _floor(rules: Rules) -> np.ndarray:
    y, x = np.indices(rules.obstacles.shape)
    colours = np.array([palette.FLOOR, palette.FLOOR_ALTERNATE, palette.WALL], np.uint8)
    return colours[np.where(rules.obstacles, 2, (x + y) % 2)]


def _enlarge(pixels: np.ndarray, cell: int) -> Image.Image:
    height, width, _ = pixels.shape
    return Image.fromarray(pixels).resize((width * cell, height * cell), Image.Resampling.NEAREST)


@lru_cache(maxsize=2)
def _empty_field(rules: Rules, cell: int) -> Image.Image:
    return _enlarge(_floor(rules), cell)


def _flat_field(board: Board, cell: int) -> Image.Image:
    pixels = np.array(_empty_field(board.rules, 1))
    height, width, _ = pixels.shape

    def blot(cells: np.ndarray, colour: Colour) -> None:
        reach = max(width, height) // 200  # on a huge board, nobody could find a single cell
        for shift in itertools.product(range(-reach, reach + 1), repeat=2):
            x, y = np.clip(cells + shift, 0, (width - 1, height - 1)).T
            pixels[y, x] = colour

    blot(board.food, palette.FOOD)
    shades = np.linspace(palette.NECK, palette.TAIL, len(board.snake))
    pixels[board.snake[:, 1], board.snake[:, 0]] = shades
    blot(board.snake[:1], palette.EYE)
    return _enlarge(pixels, cell)


class _Pen:
    """Draws in cell units, with whole numbers at the cells' centres."""

    def __init__(self, rules: Rules, cell: int) -> None:
        self.image = _empty_field(rules, cell).copy()
        self._draw, self._cell, self._rules = ImageDraw.Draw(self.image), cell, rules

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        for box in self._boxes(x - radius, y - radius, x + radius, y + radius):
            self._draw.ellipse(box, colour)

    def bar(self, x: float, y: float, dx: float, dy: float, radius: float, colour: Colour) -> None:
        """From (x, y) to (x + dx, y + dy), along an axis."""
        (left, right), (top, bottom) = sorted((x, x + dx)), sorted((y, y + dy))
        across, down = (0, radius) if dx else (radius, 0)
        for box in self._boxes(left - across, top - down, right + across, bottom + down):
            self._draw.rectangle(box, colour)

    def cross(self, x: float, y: float, radius: float, colour: Colour) -> None:
        for left, top, right, bottom in self._boxes(x - radius, y - radius, x + radius, y + radius):
            for line in ((left, top, right, bottom), (left, bottom, right, top)):
                self._draw.line(line, colour, max(1, self._cell // 16))

    def _boxes(self, *box: float) -> Iterator[tuple[int, int, int, int]]:
        """The box in pixels, and again at the far side if it crosses an edge that wraps."""
        left, top, right, bottom = (round((edge + 0.5) * self._cell) for edge in box)
        right, bottom = max(left, right - 1), max(top, bottom - 1)
        yield left, top, right, bottom
        if self._rules.wrap:
            width, height = self.image.size
            dx = width * ((left < 0) - (right >= width))
            dy = height * ((top < 0) - (bottom >= height))
            if dx or dy:
                yield left + dx, top + dy, right + dx, bottom + dy


def _draw_food(pen: _Pen, x: int, y: int) -> None:
    pen.disc(x, y + 0.04, 0.32, palette.FOOD)
    pen.disc(x + 0.1, y - 0.3, 0.1, palette.LEAF)


def _draw_snake(pen: _Pen, board: Board, before: Board, progress: float) -> None:
    tail_moves = progress < 1 and len(board.snake) == len(before.snake)
    trail = np.vstack([board.snake, before.snake[-1:]]) if tail_moves else board.snake
    links = list(zip(trail[1:].tolist(), directions_along(trail).tolist(), strict=True))
    for index in reversed(range(len(links))):
        (x, y), way = links[index]
        start = progress if tail_moves and index == len(links) - 1 else 0.0
        reach = (progress if index == 0 else 1.0) - start
        colour = palette.body_colour(1 - index / max(len(links) - 1, 6))
        dx, dy = DX[way], DY[way]
        from_tail = len(board.snake) - 1 - index - (progress if tail_moves else 1.0)
        if from_tail < _TAPER:
            for along in np.linspace(start, start + reach, 16).tolist():
                girth = 0.55 + 0.45 * min(1.0, (from_tail + along) / _TAPER)
                pen.disc(x + dx * along, y + dy * along, _RADIUS * girth, colour)
        else:
            pen.disc(x, y, _RADIUS, colour)
            pen.bar(x, y, dx * reach, dy * reach, _RADIUS, colour)

    dx, dy = DX[board.heading], DY[board.heading]
    x, y = board.snake[0] - np.array([dx, dy]) * (1 - progress)
    is_alive = board.ending in (Ending.NONE, Ending.WON)
    pen.bar(x, y, 0.56 * dx, 0.56 * dy, 0.045, palette.TONGUE)
    pen.disc(x, y, 0.42, palette.HEAD)
    for side in (-0.21, 0.21):
        eye_x, eye_y = x + 0.13 * dx - side * dy, y + 0.13 * dy + side * dx
        pen.disc(eye_x, eye_y, 0.16, palette.EYE)
        look = 0.05 * is_alive
        (pen.disc if is_alive else pen.cross)(
            eye_x + look * dx, eye_y + look * dy, 0.09, palette.BACKGROUND
        )
