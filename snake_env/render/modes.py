"""The render modes, shared by the three APIs. Nothing is loaded until a frame is wanted."""

import sys
import time
import warnings
from collections import defaultdict
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.render.screen import Board

if TYPE_CHECKING:
    from snake_env.render.window import Window

MODES = ["human", "rgb_array", "ansi"]
LIST_MODES = ["rgb_array_list", "ansi_list"]  # for one env, `gym.make` provides these
METADATA: Json = {"render_modes": MODES, "render_fps": 10}
# Uninstalling `pygame` empties the folder that it shares with `pygame-ce`.
_BROKEN_PYGAME = (
    "a window needs pygame, which failed to load: pip install pygame-ce, or if that is there, "
    "pip install --force-reinstall pygame-ce"
)
Frame = np.ndarray | str


class Games(Protocol):
    def board(self, i: int) -> Board: ...
    def steps_made(self, i: int) -> int: ...


class Display:
    """How an env of either game shows its boards."""

    def __init__(
        self, rules: Any, mode: str | None = None, size: int | None = None, is_batch: bool = False
    ) -> None:
        self._rules = rules
        frames_a_second = 1000 // rules.tick_ms
        modes = MODES + LIST_MODES if is_batch else MODES
        self.metadata: Json = {"render_modes": list(modes), "render_fps": frames_a_second}
        self.size = None if size is None else checks.picture_size("render_size", size)
        self._window: Window | None = None
        self._animation: _Animation | None = None
        self._collected: dict[int, list[Frame]] = defaultdict(list)
        self.set_mode(mode)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_window": None, "_animation": None}

    def set_mode(self, mode: str | None) -> None:
        if mode is not None:
            checks.choice("render_mode", mode, self.metadata["render_modes"])
        self.mode = mode
        self.collects = mode in LIST_MODES

    @property
    def window(self) -> "Window":
        if self._window is None:
            try:
                from snake_env.render.window import Window
            except (ImportError, AttributeError) as error:
                raise ImportError(_BROKEN_PYGAME) from error
            self._window = Window(self.size)
        return self._window

    def picture(self, board: Board) -> np.ndarray:
        from snake_env.render import pen

        return np.array(pen.draw(board, self.size, frame=self._rules))

    def render(self, games: Games, i: int) -> Frame | list[Frame] | None:
        board = games.board(i)
        if self.mode == "human":
            self._viewer().render(board, 1 / self.metadata["render_fps"])
            return None
        if self.mode is None:
            message = "render() shows nothing without a render_mode: 'human', 'rgb_array' or 'ansi'"
            warnings.warn(message, stacklevel=3)
            return None
        return self._collected.pop(i, []) if self.collects else self._frame(board)

    def show_if_human(self, games: Games) -> None:
        """A batch's window follows its first game."""
        if self.mode == "human":
            self.render(games, 0)

    def collect(self, games: Games, which: np.ndarray) -> None:
        """In a list mode, keep a frame of these games. A game's list begins anew when it does."""
        for i in which.tolist() if self.collects else ():
            if games.steps_made(i) == 0:
                self._collected.pop(i, None)
            self._collected[i].append(self._frame(games.board(i)))

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def _viewer(self) -> "Window | _Animation":
        is_first_frame = self._window is None and self._animation is None
        if is_first_frame and _is_in_a_notebook() and not has_display():
            self._animation = _Animation(self.size)
        return self._animation or self.window

    def _frame(self, board: Board) -> Frame:
        return str(board) if self.mode in ("ansi", "ansi_list") else self.picture(board)


def has_display() -> bool:
    try:
        from snake_env.render import window
    except ImportError:
        return False
    except AttributeError:
        raise ImportError(_BROKEN_PYGAME) from None
    return window.has_display()


def _is_in_a_notebook() -> bool:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


class _Animation:
    """The `human` mode in a notebook with no display: one picture, which each frame replaces."""

    def __init__(self, size: int | None) -> None:
        self._size = size
        self._handle: Any = None
        self._cell = None
        self._last_render = 0.0

    def render(self, board: Board, tick: float) -> None:
        from IPython import display, get_ipython

        from snake_env.render.pen import png

        picture = display.Image(png(board, self._size))
        time.sleep(max(0.0, self._last_render + tick - time.monotonic()))
        cell = get_ipython().execution_count
        if cell == self._cell:
            self._handle.update(picture)
        else:
            self._handle = display.display(picture, display_id=True)
            self._cell = cell
        self._last_render = time.monotonic()
