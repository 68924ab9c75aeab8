"""Writing a GIF a frame at a time. Pillow's own `save` would hold every frame in memory."""

import itertools
from collections.abc import Iterable
from typing import IO

import numpy as np
from PIL import GifImagePlugin, Image

from snake_env.render import palette, picture
from snake_env.rules import Board

_UNCHANGED = 255  # the transparent index


def write_gif(file: IO[bytes], frames: Iterable[tuple[Board, int]], size: int) -> None:
    """Write (board, milliseconds) pairs. Each frame holds only the pixels that changed."""
    colours, shown = _colours(), None
    for board, milliseconds in frames:
        image = picture.draw(board, size)
        image.thumbnail((size, size))
        frame = image.quantize(palette=colours, dither=Image.Dither.NONE)
        indices = np.array(frame)
        if shown is None:
            file.writelines(GifImagePlugin.getheader(frame, info={"loop": 0})[0])
        else:
            frame.frombytes(np.where(indices == shown, np.uint8(_UNCHANGED), indices).tobytes())
        how = {"duration": milliseconds, "transparency": _UNCHANGED, "disposal": 1}
        file.writelines(GifImagePlugin.getdata(frame, **how))  # type: ignore[arg-type]
        shown = indices
    file.write(b";")


def _colours() -> Image.Image:
    """Every colour that is drawn, and the blends at their edges."""
    body = [palette.body_colour(step / 15) for step in range(16)]
    ground = [palette.FLOOR_ALTERNATE, palette.WALL, palette.BACKGROUND]
    details = [palette.FLOOR, palette.HEAD, palette.EYE, palette.TONGUE, palette.FOOD, palette.LEAF]
    edges = itertools.product([*body[::5], *details], [palette.FLOOR, palette.HEAD])
    blends = [np.linspace(one, other, 5)[1:-1] for one, other in edges]
    table = np.vstack([body, ground, details, *blends]).astype(np.uint8)
    image = Image.new("P", (1, 1))
    # Padding repeats the first colour, which Pillow prefers, so no pixel gets the last index.
    image.putpalette(np.vstack([table, table[[0] * (256 - len(table))]]).tobytes())
    return image
