"""Writing a GIF a frame at a time. Pillow's own `save` would hold every frame in memory."""

from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image

from snake_env.render import pen
from snake_env.render.palette import Colour
from snake_env.render.screen import artist_of

_MOST_FRAMES = 1000
_MOST_MILLISECONDS = 40_000
_UNCHANGED = 255  # the transparent index


def write_gif(file: IO[bytes], boards: Any, size: int) -> None:
    """A long game speeds up and skips moves. Each frame holds only the pixels that changed."""
    rules = boards[0].rules
    moves = len(boards) - 1
    steps = range(0, moves, max(1, -(-moves // (_MOST_FRAMES - 1))))
    tick_ms = min(rules.tick_ms, _MOST_MILLISECONDS // max(1, len(steps)))
    colours = _palette(artist_of(rules).colours())
    shown = None
    for step in [*steps, moves]:
        milliseconds = tick_ms if step < moves else 1500
        image = pen.draw(boards[step], size)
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


def _palette(colours: list[Colour]) -> Image.Image:
    table = np.array(colours, np.uint8)
    image = Image.new("P", (1, 1))
    # Padding repeats the first colour, which Pillow prefers, so no pixel gets the last index.
    image.putpalette(np.vstack([table, table[[0] * (256 - len(table))]]).tobytes())
    return image
