"""What playing, watching and replaying share: choosing a screen, endings, and recording."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from snake_env.base import files
from snake_env.base.checks import printable
from snake_env.explanation import Explanation
from snake_env.render.modes import Display, has_display
from snake_env.render.screen import HIDDEN, QUIT, Panel, Screen
from snake_env.render.terminal import has_terminal, open_terminal
from snake_env.replay.saved_game import SavedGame
from snake_env.rules import Board, make_rules

FASTER_KEYS = ("f3", "+", "=")
SLOWER_KEYS = ("f4", "-")
FREEZE_SECONDS = 0.4  # a last desperate key must not skip the end screen
NO_SCREEN = "playing needs a display or a terminal; only --preset turns reads moves from a pipe"
PAUSED = "Paused", "Space: carry on"
PLAYBACK_KEYS = {"Space, P": "pause", "+ and -": "speed", "Esc, Q": "quit"}


class Quit(Exception):
    """The person has pressed Esc."""


def show(screen: Screen, board: Any, panel: Panel, seconds: float | None) -> list[str]:
    """As `screen.show`, but Esc raises Quit."""
    keys = screen.show(board, panel, seconds)
    if QUIT in keys:
        raise Quit
    return keys


@dataclass
class Playback:
    """Frames at a speed that keys change, and with a pause."""

    screen: Screen
    speed: float  # moves a second
    is_paused: bool = False

    @property
    def moves_a_frame(self) -> int:
        """Past what a screen can show, frames skip moves."""
        return max(1, round(self.speed / 50))

    def show(self, board: Any, panel: Panel, moves: int) -> list[str]:
        """For as long as so many moves take. With none, or in a pause, until a key."""
        seconds = moves / self.speed if moves and not self.is_paused else None
        keys = show(self.screen, board, panel, seconds)
        for key in keys:
            self.speed *= 2 if key in FASTER_KEYS else 0.5 if key in SLOWER_KEYS else 1
            self.speed = min(max(self.speed, 0.5), 10_000)
            self.is_paused = (self.is_paused != (key == "space")) or key == HIDDEN
        return keys


@contextmanager
def open_screen(terminal: bool, refusal: str = "", display: Display | None = None) -> Iterator[Any]:
    """A window, which is that of an env's `display` if given; or else the terminal.

    With neither, it raises the `refusal` if there is one, and otherwise gives None.
    """
    display = display or Display(make_rules())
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
            with open_terminal() as screen:
                yield screen
        elif terminal:
            raise ValueError("a terminal was asked for, but input or output is not one")
        elif refusal:
            raise ValueError(refusal)
        else:
            yield None
    finally:
        display.set_mode(mode)


def summary(board: Board, steps: int, explanation: Explanation) -> str:
    verdict = explanation.headline.rstrip("!") if board.ending else "Stopped"
    if explanation.trapped_since is not None:
        verdict += ", it died"
    size = f"length {len(board.snake)} of {board.rules.open_cells}"
    where = "" if board.level is None else f" on level {board.level}"
    return f"{verdict} after {steps:,} steps{where}: score {board.score}, {size}."


def shown_speed(moves_a_second: float) -> str:
    return f"{moves_a_second:,.1f}".removesuffix(".0")


class Recordings:
    """Each game goes to the file that was named or, if that is taken, beside it, numbered."""

    def __init__(self, path: files.PathLike | None) -> None:
        if path is not None:
            files.check_writable(path)
        self._path = None if path is None else Path(path)
        self.notes: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Its notes wait until the screen has closed."""
        for note in self.notes:
            print(printable(note), file=sys.stderr)

    def add(self, make_replay: Callable[[], SavedGame]) -> None:
        try:
            if self._path is not None and len(replay := make_replay()) > 1:
                self.notes.append(f"Saved {files.save_as_new(self._path, replay.save)}")
        except (OSError, ValueError) as error:  # not worth ending the games for
            self.notes.append(f"A game was not saved in {self._path}: {error}")


def level_figure(board: Board) -> dict[str, object]:
    return {} if board.level is None else {"Level": board.level}
