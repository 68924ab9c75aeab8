"""The view that is a small picture. It pads a smaller level with obstacles.

Each cell's shade is found first, then one line of pixels for each row, and that is copied down.
"""

import numpy as np

from snake_env.compiler.blocks import BLOCK, copy_block
from snake_env.compiler.jit import allocating, helper, inlined, unsigned
from snake_env.engine import stamps
from snake_env.engine.batch import Batch, rules_of
from snake_env.engine.whole_board import pad

# Not the picture's palette: a trained agent must keep seeing the same colours.
_GREENS = 160  # the body's shades, from its tail. The head's comes next
_OBSTACLE, _FOOD, _EMPTY = range(_GREENS + 1, _GREENS + 4)
_COLOURS = [(0, 64 + green, 255) for green in range(_GREENS)]
_COLOURS += [(255, 255, 255), (96, 96, 96), (255, 160, 0), (0, 0, 0)]
_BLOCKS = np.array([np.resize(colour, BLOCK) for colour in _COLOURS], np.uint8).ravel()
_WHOLE_PIXELS = BLOCK - BLOCK % 3  # bytes of a block


@allocating
def pixels(batch: Batch, which: np.ndarray, out: np.ndarray) -> None:
    area = batch.cells.shape[1] - 1
    scale = round(np.sqrt(out.shape[-3] * out.shape[-2] / area))
    shades = np.empty(area, np.uint8)
    lines = np.empty(3 * scale * area + BLOCK, np.uint8)
    pictures = out.reshape((len(which), 3 * area * scale * scale))
    _paint_all(batch, which, out.shape[-2] // scale, scale, shades, lines, pictures)


@helper
def _paint_all(
    batch: Batch,
    which: np.ndarray,
    width: int,
    scale: int,
    shades: np.ndarray,
    lines: np.ndarray,
    pictures: np.ndarray,
) -> None:
    for k in range(len(which)):
        _find_shades(batch, unsigned(which[k]), width, shades)
        _draw_lines(shades, 3 * scale, lines)
        _copy_down(lines, 3 * scale * width, scale, pictures[k])


@inlined
def _find_shades(batch: Batch, i: int, width: int, shades: np.ndarray) -> None:
    rules = rules_of(batch, i)
    cells = batch.cells[i]
    cleared = stamps.hidden_until(rules, batch.games[i])
    length = stamps.shown_length(rules, batch.games[i])
    for cell in range(rules.area):
        stamp = cells[cell]
        wait = min(stamps.moves_until_free(stamp, cleared), length)
        green = np.int32(np.float64(wait) * _GREENS / length)  # floats divide many at once
        taken = np.int32(_OBSTACLE) if stamp == stamps.WALL else green
        free = np.int32(_FOOD if stamps.is_food(stamp) else _EMPTY)
        shades[cell] = taken if wait > 0 else free
    if rules.area < len(shades):
        pad(shades, rules, width, _OBSTACLE)


@inlined
def _draw_lines(shades: np.ndarray, cell_bytes: int, lines: np.ndarray) -> None:
    """Each block runs on into the next cell, which is drawn after it."""
    at = 0
    for shade in shades:
        copy_block(lines, at, _BLOCKS, BLOCK * shade)
        done = _WHOLE_PIXELS
        while done < cell_bytes:
            copy_block(lines, at + done, _BLOCKS, BLOCK * shade)
            done += _WHOLE_PIXELS
        at += cell_bytes


@inlined
def _copy_down(lines: np.ndarray, line_bytes: int, scale: int, picture: np.ndarray) -> None:
    """A line is longer than a block, and its last block overlaps the one before."""
    last = line_bytes - BLOCK
    source = target = 0
    while target < len(picture):
        for _ in range(scale):
            at = 0
            while at < last:
                copy_block(picture, target + at, lines, source + at)
                at += BLOCK
            copy_block(picture, target + last, lines, source + last)
            target += line_bytes
        source += line_bytes
