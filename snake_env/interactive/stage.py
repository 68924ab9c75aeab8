"""What playing, watching and replaying share: choosing a screen, endings, and recording."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol
from unittest.mock import patch

from snake_env.base import files
from snake_env.explanation import Explanation
from snake_env.render.modes import Display, has_display
from snake_env.render.screen import Screen
from snake_env.render.terminal import has_terminal, open_terminal
from snake_env.rules import Board

FASTER_KEYS = ("f3", "+", "=")
SLOWER_KEYS = ("f4", "-")
FREEZE_SECONDS = 0.4  # a last desperate key must not skip the end screen
NO_SCREEN = "playing needs a display or a terminal; only --preset turns reads moves from a pipe"


@contextmanager
def open_screen(display: Display, terminal: bool) -> Iterator[Screen | None]:
    """The display's window; else the terminal; else None."""
    if not terminal and has_display():
        display.window.driven = True
        try:
            yield display.window
        finally:
            display.close()
        return
    mode = display.mode
    if mode == "human":
        display.set_mode(None)
    try:
        if has_terminal():
            with _holding_warnings(), open_terminal(glyph_set=display.glyph_set) as screen:
                yield screen
        elif terminal:
            raise ValueError("a terminal was asked for, but input or output is not one")
        else:
            yield None
    finally:
        display.set_mode(mode)


@contextmanager
def _holding_warnings() -> Iterator[None]:
    """They would garble the board and vanish with it, so they come afterwards."""
    held: list[tuple[object, ...]] = []
    try:
        with patch.object(warnings, "showwarning", lambda *parts: held.append(parts)):
            yield
    finally:
        for parts in held:
            warnings.showwarning(*parts)  # type: ignore[arg-type]


def summary(board: Board, steps: int, explanation: Explanation) -> str:
    verdict = explanation.headline.rstrip("!") if board.ending else "Stopped"
    if explanation.trapped_since is not None:
        verdict += ", it died"
    size = f"length {len(board.snake)} of {board.rules.open_cells}"
    where = "" if board.level is None else f" on level {board.level}"
    return f"{verdict} after {steps:,} steps{where}: score {board.score}, {size}."


def shown_speed(moves_a_second: float) -> str:
    return f"{moves_a_second:,.1f}".removesuffix(".0")


class Replay(Protocol):
    def __len__(self) -> int: ...
    def save(self, path: files.PathLike) -> None: ...


class Recordings:
    """Each game goes to the file that was named or, if that is taken, beside it, numbered."""

    def __init__(self, path: files.PathLike | None) -> None:
        if path is not None:
            files.check_writable(path)
        self._path = None if path is None else Path(path)
        self.notes: list[str] = []

    def add(self, make_replay: Callable[[], Replay]) -> None:
        try:
            if self._path is not None and len(replay := make_replay()) > 1:
                self.notes.append(f"Saved {files.save_as_new(self._path, replay.save)}")
        except (OSError, ValueError) as error:  # not worth ending the games for
            self.notes.append(f"A game was not saved in {self._path}: {error}")


def frame_pace(moves_a_second: float) -> tuple[int, float]:
    """Moves a frame and seconds a frame. Past what a screen can show, frames skip moves."""
    moves = max(1, round(moves_a_second / 50))
    return moves, moves / moves_a_second


def adjusted(speed: float, keys: list[str]) -> float:
    for key in keys:
        speed *= 2 if key in FASTER_KEYS else 0.5 if key in SLOWER_KEYS else 1
        speed = min(max(speed, 0.5), 10_000)
    return speed


def level_figure(board: Board) -> dict[str, object]:
    return {} if board.level is None else {"Level": board.level}
