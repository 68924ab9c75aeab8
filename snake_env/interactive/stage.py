"""What playing, watching and replaying share: choosing a screen, endings, and recording."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

from snake_env import files
from snake_env.render.modes import Display
from snake_env.render.screen import Screen
from snake_env.render.terminal import has_terminal, open_terminal
from snake_env.rules import Board, Ending

FASTER_KEYS, SLOWER_KEYS = ("f3", "+", "="), ("f4", "-")
HEADLINES = {
    Ending.NONE: "Out of steps",
    Ending.WALL: "Hit a wall",
    Ending.SELF: "Bit its own body",
    Ending.STARVED: "Starved",
    Ending.WON: "Won: the board is full!",
}


@contextmanager
def open_screen(display: Display, terminal: bool) -> Iterator[Screen | None]:
    """The display's window; else the terminal; else None."""
    if not terminal and _has_display():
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
            with open_terminal(typist=display.typist) as screen:
                yield screen
        elif terminal:
            raise ValueError("a terminal was asked for, but input or output is not one")
        else:
            yield None
    finally:
        display.set_mode(mode)


@contextmanager
def stopping_gently() -> Iterator[None]:
    """Treat a kill or a closed terminal as Ctrl-C, so that scores and replays are saved."""
    with ExitStack() as stack:
        for name in ("SIGTERM", "SIGHUP"):
            if hasattr(signal, name) and threading.current_thread() is threading.main_thread():
                previous = signal.signal(getattr(signal, name), signal.default_int_handler)
                stack.callback(signal.signal, getattr(signal, name), previous)
        yield


def _has_display() -> bool:
    try:
        from snake_env.render.window import has_display
    except ImportError:
        return False
    return has_display()


def summary(board: Board, steps: int) -> str:
    verdict = HEADLINES[board.ending] if board.ending else "Stopped"
    size = f"length {len(board.snake)} of {board.rules.open_cells}"
    where = "" if board.level is None else f" on level {board.level}"
    return f"{verdict.rstrip('!')} after {steps:,} steps{where}: score {board.score}, {size}."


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
        if self._path is None or len(replay := make_replay()) == 1:
            return
        path = files.claim_name(self._path)
        replay.save(path)
        self.notes.append(f"Saved {path}")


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
