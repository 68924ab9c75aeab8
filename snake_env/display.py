"""The render modes, shared by the three APIs. Nothing is loaded until a frame is wanted."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from snake_env import checks
from snake_env.board import Board
from snake_env.game import Games
from snake_env.rules import Rules, preset_of

if TYPE_CHECKING:
    from snake_env.window import Window

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array", "ansi"], "render_fps": 10}


class Display:
    def __init__(self, rules: Rules, mode: str | None, size: int | None) -> None:
        if mode is not None:
            checks.choice("render_mode", mode, METADATA["render_modes"])
        self.mode = mode
        self.size = None if size is None else checks.whole_number("render_size", size, 64, 4096)
        self.metadata = METADATA | {"render_fps": 1000 // (preset_of(rules).tick_ms or 200)}
        self._window: Window | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_window": None}

    @property
    def window(self) -> "Window":
        if self._window is None:
            try:
                from snake_env.window import Window
            except ImportError as error:
                message = "a window needs pygame, which failed to load: pip install pygame-ce"
                raise ImportError(message) from error
            self._window = Window(self.size)
        return self._window

    def picture(self, board: Board) -> np.ndarray:
        from snake_env import rendering

        return np.array(rendering.draw(board, self.size))

    def render(self, board: Board) -> Any:
        if self.mode == "rgb_array":
            return self.picture(board)
        if self.mode == "ansi":
            return str(board)
        if self.mode == "human":
            self.window.render(board, 1 / self.metadata["render_fps"])
        else:
            message = "render() shows nothing without a render_mode: 'human', 'rgb_array' or 'ansi'"
            warnings.warn(message, stacklevel=3)
        return None

    def show_if_human(self, games: Games) -> None:
        """A batch's window follows its first game."""
        if self.mode == "human":
            self.render(games.board(0))

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
