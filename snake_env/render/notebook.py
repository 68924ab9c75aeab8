"""The `human` mode in a notebook that has no display."""

import sys
import time
from typing import Any

from snake_env.render.screen import Artist, Board

_USUAL_SIZE = 320


def is_running() -> bool:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


class Animation:
    """One picture under the running cell, which each frame replaces."""

    def __init__(self, size: int | None, artist: Artist) -> None:
        self._size = size or _USUAL_SIZE
        self._artist = artist
        self._handle: Any = None
        self._cell = None
        self._last_render = 0.0

    def render(self, board: Board, tick: float) -> None:
        from IPython import display, get_ipython

        from snake_env.render.pen import as_png

        picture = display.Image(as_png(self._artist.draw(board, self._size, None, 1.0)))
        time.sleep(max(0.0, self._last_render + tick - time.monotonic()))
        cell = get_ipython().execution_count
        if cell == self._cell:
            self._handle.update(picture)
        else:
            self._handle = display.display(picture, display_id=True)
            self._cell = cell
        self._last_render = time.monotonic()
