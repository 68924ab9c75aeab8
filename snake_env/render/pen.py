"""A board of either game as a picture, and its parts: the floor, food and snakes."""

import copy
import io
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from snake_env.render import palette
from snake_env.render.palette import Colour, Skin
from snake_env.render.screen import Board, Ground, artist_of
from snake_env.rules.geometry import DX, DY, directions_along

DEFAULT_SIZE = 480
DETAILED_FROM = 6  # pixels a cell
_RADIUS = 0.33  # of the body, in cells
_TAPER = 1.5  # the length of the tail's point
_OVERSAMPLE = 2  # Pillow draws hard edges, so draw large and shrink
_MANY_FOODS = 300
_SIZE_IN_A_NOTEBOOK = 320


def draw(
    board: Board,
    size: int | None = None,
    before: Board | None = None,
    progress: float = 1.0,
    frame: Ground | None = None,
) -> Image.Image:
    """Draw a board about `size` pixels along its longer side, and at least one pixel a cell.

    Given the board one move `before`, show the snakes that far along their way.
    Given the rules of a larger board as a `frame`, pad the picture to that board's.
    """
    artist = artist_of(board.rules)
    frame = frame or board.rules
    cell = max(1, (size or DEFAULT_SIZE) // (max(frame.width, frame.height) + 1))
    if before is None or progress >= 1 or not artist.follows(board, before):
        before = board
        progress = 1.0
    border = max(1, cell // 3)
    width, height = (cell * side for side in (frame.width, frame.height))
    even = [side + 2 * border + side % 2 for side in (width, height)]  # video needs even sides
    edge = palette.BACKGROUND if frame.wrap else palette.WALL
    picture = Image.new("RGB", (even[0], even[1]), edge)
    picture.paste(artist.field_of(board, cell, before, progress), (border, border))
    return picture


def png(board: Board, size: int | None = None) -> bytes:
    file = io.BytesIO()
    draw(board, size or _SIZE_IN_A_NOTEBOOK).save(file, "png")
    return file.getvalue()


def _floor(rules: Ground) -> np.ndarray:
    y, x = np.indices(rules.obstacles.shape)
    colours = np.array([palette.FLOOR, palette.FLOOR_ALTERNATE, palette.WALL], np.uint8)
    return colours[np.where(rules.obstacles, 2, (x + y) % 2)]


def enlarge(pixels: np.ndarray, cell: int) -> Image.Image:
    height, width, _ = pixels.shape
    return Image.fromarray(pixels).resize((width * cell, height * cell), Image.Resampling.NEAREST)


@lru_cache(maxsize=2)
def empty_field(rules: Ground, cell: int) -> Image.Image:
    return enlarge(_floor(rules), cell)


class Pen:
    """Draws in cell units, with whole numbers at the cells' centres."""

    def __init__(self, rules: Ground, cell: int) -> None:
        cell *= _OVERSAMPLE
        self.image = empty_field(rules, cell).copy()
        self._draw = ImageDraw.Draw(self.image)
        self._cell = cell
        self._rules = rules

    def finished(self) -> Image.Image:
        return self.image.reduce(_OVERSAMPLE)

    def repeat(self, motif: Callable[["Pen", int, int], None], cells: np.ndarray) -> None:
        """What `motif` puts in one cell, in all of these, at the same cost for any number."""
        rules = self._rules
        cell = self._cell
        stencil = copy.copy(self)
        stencil.image = Image.new("RGBA", (cell, cell))
        stencil._draw = ImageDraw.Draw(stencil.image)
        motif(stencil, 0, 0)
        tiles = np.zeros((rules.height, cell, rules.width, cell, 4), np.uint8)
        tiles[cells[:, 1], :, cells[:, 0]] = np.asarray(stencil.image)
        layer = Image.fromarray(tiles.reshape(rules.height * cell, -1, 4))
        self.image.paste(layer, mask=layer)

    def letter(self, x: float, y: float, text: str, colour: Colour) -> None:
        centre = ((x + 0.5) * self._cell, (y + 0.5) * self._cell)
        font = _font(self._cell // 2)
        self._draw.text(centre, text, colour, font, "mm", stroke_width=self._cell // 64)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        for box in self._boxes(x - radius, y - radius, x + radius, y + radius):
            self._draw.ellipse(box, colour)

    def bar(self, x: float, y: float, dx: float, dy: float, radius: float, colour: Colour) -> None:
        """From (x, y) to (x + dx, y + dy), along an axis."""
        left, right = sorted((x, x + dx))
        top, bottom = sorted((y, y + dy))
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


def draw_food(pen: Pen, food: np.ndarray) -> None:
    if len(food) > _MANY_FOODS:
        pen.repeat(_draw_apple, food)
        return
    for x, y in food.tolist():
        _draw_apple(pen, x, y)


def _draw_apple(pen: Pen, x: int, y: int) -> None:
    pen.disc(x, y + 0.04, 0.32, palette.FOOD)
    pen.disc(x + 0.1, y - 0.3, 0.1, palette.LEAF)


def draw_snake(
    pen: Pen, snake: np.ndarray, before: np.ndarray, progress: float, skin: Skin
) -> None:
    """All but the head, that far along its way from where it was `before`."""
    tail_moves = progress < 1 and len(snake) == len(before)
    trail = np.vstack([snake, before[-1:]]) if tail_moves else snake
    links = list(zip(trail[1:].tolist(), directions_along(trail).tolist(), strict=True))
    for index in reversed(range(len(links))):
        (x, y), way = links[index]
        start = progress if tail_moves and index == len(links) - 1 else 0.0
        reach = (progress if index == 0 else 1.0) - start
        colour = palette.blend(skin.tail, skin.neck, 1 - index / max(len(links) - 1, 6))
        dx, dy = DX[way], DY[way]
        from_tail = len(snake) - 1 - index - (progress if tail_moves else 1.0)
        if from_tail < _TAPER:
            for along in np.linspace(start, start + reach, 16).tolist():
                girth = 0.55 + 0.45 * min(1.0, (from_tail + along) / _TAPER)
                pen.disc(x + dx * along, y + dy * along, _RADIUS * girth, colour)
        else:
            pen.disc(x, y, _RADIUS, colour)
            pen.bar(x, y, dx * reach, dy * reach, _RADIUS, colour)


def draw_head(
    pen: Pen, head: np.ndarray, heading: int, progress: float, skin: Skin, is_alive: bool = True
) -> None:
    dx, dy = DX[heading], DY[heading]
    x, y = head - np.array([dx, dy]) * (1 - progress)
    pen.bar(x, y, 0.56 * dx, 0.56 * dy, 0.045, palette.TONGUE)
    pen.disc(x, y, 0.42, skin.head)
    for side in (-0.21, 0.21):
        eye_x, eye_y = x + 0.13 * dx - side * dy, y + 0.13 * dy + side * dx
        pen.disc(eye_x, eye_y, 0.16, palette.EYE)
        look = 0.05 * is_alive
        (pen.disc if is_alive else pen.cross)(
            eye_x + look * dx, eye_y + look * dy, 0.09, palette.BACKGROUND
        )


@lru_cache(maxsize=4)
def _font(pixels: int) -> Any:
    return ImageFont.load_default(pixels)
