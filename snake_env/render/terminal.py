"""The full-screen terminal."""

import os
import shutil
import signal
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Self
from unittest.mock import patch

import blessed
from blessed.keyboard import Keystroke

from snake_env.base.interrupts import is_main_thread
from snake_env.render import half_blocks, palette
from snake_env.render.palette import Colour
from snake_env.render.screen import HIDDEN, QUIT, SYNONYMS, Board, Panel, glyphs_of

_PANEL_COLUMNS = 26
_BANNER_ROWS = 4
# A terminal sends letters, not places. These are the steering keys of Cyrillic and Greek layouts.
_BY_PLACE = str.maketrans("цфыівролдзйςασδηξκλπ", "wassdhjklpqwasdhjklp")
_ESCAPE_DELAY = 0.03  # seconds to tell the Esc key from the start of an arrow's sequence
_POLL = 0.1  # seconds between looks at the terminal's size


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


@contextmanager
def open_terminal(full_screen: bool = True) -> Iterator["Terminal"]:
    """Take over the terminal, and give it back as it was however the block ends."""
    # blessed takes NO_COLOR to forbid moving the cursor too. It also quizzes every terminal but
    # Apple's, and stalls for ten seconds on one that does not answer.
    with patch.dict(os.environ, NO_COLOR="", TERM_PROGRAM="Apple_Terminal"):
        term = blessed.Terminal(force_styling=True)
    takeover = Takeover(term, full_screen)
    terminal = Terminal(term, takeover)
    with ExitStack() as stack:
        for stream in ("stderr", "stdout") if full_screen else ():
            stack.enter_context(_holding(stream))
        with takeover:
            yield terminal


@contextmanager
def _holding(stream: str) -> Iterator[None]:
    """Prints and warnings would garble the board and vanish with it, so they come afterwards."""
    with tempfile.SpooledTemporaryFile(2**20, "w+", encoding="utf-8", errors="replace") as held:
        try:
            with patch.object(sys, stream, held):
                yield
        finally:
            held.seek(0)
            shutil.copyfileobj(held, getattr(sys, stream))


class Terminal:
    def __init__(self, term: blessed.Terminal, takeover: "Takeover") -> None:
        self._takeover = takeover
        self._two_tone = cache(
            lambda top, bottom: term.color_rgb(*top) + term.on_color_rgb(*bottom)
        )
        self._term = term
        self._output = sys.stdout
        self._coloured = not os.environ.get("NO_COLOR") and term.number_of_colors >= 8
        self._unicode = "utf" in (sys.stdout.encoding or "").lower() and not _plain_locale()
        self._inks: dict[Colour, str] = {}
        self._lines: list[str] = []
        self._size = (0, 0)

    def show(self, board: Board, panel: Panel | None, seconds: float | None) -> list[str]:
        began = time.monotonic()
        keys: list[str] = []
        fits = self._paint(board, panel)
        while True:
            left = _POLL if seconds is None or not fits else began + seconds - time.monotonic()
            key = self.read_key(max(0.0, min(left, _POLL)))
            key = SYNONYMS.get(key, key)
            if key and (fits or key == QUIT):
                keys.append(key)
            was_away = self._takeover.was_suspended
            self._takeover.was_suspended = False
            if was_away or self._size != (self._term.width, self._term.height):
                self._size = (0, 0)
                was_hidden = was_away or not fits
                fits = self._paint(board, panel)
                if was_hidden and fits and seconds is not None and QUIT not in keys:
                    return [HIDDEN]
            if QUIT in keys or (fits and (bool(keys) if seconds is None else left <= 0)):
                return keys

    def read_key(self, seconds: float | None) -> str:
        """The next key's name, or '' if none comes in time."""
        return _key_name(self._term.inkey(seconds, esc_delay=_ESCAPE_DELAY))

    def _paint(self, board: Board, panel: Panel | None) -> bool:
        """Rewrite only the lines that changed, in one write. Return whether the board fits."""
        term = self._term
        output = ""
        if self._size != (term.width, term.height):
            self._size = (term.width, term.height)
            self._lines = []
            output = term.clear
        fits, lines = self._lay_out(board, panel or Panel({}, {}))
        lines += [""] * (len(self._lines) - len(lines))
        for y, line in enumerate(lines):
            if self._lines[y : y + 1] != [line]:
                output += term.move_xy(0, y) + line + term.clear_eol
        self._lines = lines
        encoding = "utf-8" if self._unicode else "ascii"
        print(output.encode(encoding, "replace").decode(), end="", file=self._output, flush=True)
        return fits

    def _lay_out(self, board: Board, panel: Panel) -> tuple[bool, list[str]]:
        """In the board's own glyphs, or else in half blocks. Also return whether it fits."""
        width, height = self._size
        beside, below = _panel_beside(panel), _panel_below(panel, width - 1)
        own_size = glyphs_of(board.rules).columns(board, self._unicode), board.rules.height + 2
        ways = [(own_size, self._field), (half_blocks.size(board.rules), self._small_field)]
        for (columns, rows), draw in ways:
            if columns + _PANEL_COLUMNS < width and max(rows, len(beside)) <= height:
                field = draw(board) + [" " * columns] * (len(beside) - rows)
                return True, list(map(str.__add__, field, beside + [""] * rows))
            if columns < width and rows + len(below) <= height:
                return True, draw(board) + below
        need = f"{columns + _PANEL_COLUMNS + 1}x{max(rows, len(beside))}"
        if columns < width:
            need += f" or {width}x{rows + len(below)}"
        message = f"The terminal is too small: {width}x{height}. Make it {need}, or press Esc."
        return False, textwrap.wrap(message, max(1, width - 1))[:height]

    def _small_field(self, board: Board) -> list[str]:
        term = self._term
        inks = glyphs_of(board.rules).cells(board, self._unicode)[1]
        if not (self._coloured and self._unicode and term.number_of_colors >= 256):
            return half_blocks.in_shapes(board.rules, inks, self._unicode)
        lines = half_blocks.in_colour(board.rules, inks, self._two_tone)
        return [line + term.normal for line in lines]

    def _field(self, board: Board) -> list[str]:
        rows, inks = glyphs_of(board.rules).cells(board, self._unicode)
        if not self._coloured:
            return ["".join(row) for row in rows]
        plain = self._term.normal
        faint = self._ink(palette.WALL)
        for (x, y), colour in inks.items():
            # The terminal's own colour for a head: it shows on a light background too.
            ink = plain + self._term.bold if colour is None else self._ink(colour)
            rows[y][x] = ink + rows[y][x] + plain + faint
        return [faint + "".join(row) + plain for row in rows]

    def _ink(self, colour: Colour) -> str:
        if colour not in self._inks:
            few = {palette.WALL: self._term.normal, palette.FOOD: self._term.yellow}
            has_many = self._term.number_of_colors >= 256
            ink = self._term.color_rgb(*colour) if has_many else few.get(colour, self._term.cyan)
            self._inks[colour] = str(ink)
        return self._inks[colour]


def _plain_locale() -> bool:
    """Python writes UTF-8 even where the user has asked for the C locale."""
    return os.environ.get("LC_ALL") in ("C", "POSIX")


def _panel_beside(panel: Panel) -> list[str]:
    def table(entries: dict[str, object] | dict[str, str]) -> list[str]:
        return [f"{k}{v!s:>{_PANEL_COLUMNS - 2 - len(k)}}" for k, v in entries.items()]

    banner = [
        line
        for text in (panel.headline, panel.hint)
        for line in textwrap.wrap(text, _PANEL_COLUMNS - 2)
    ]
    banner = [*banner, *[""] * _BANNER_ROWS][:_BANNER_ROWS]  # always, so that nothing jumps
    lines = [*table(panel.figures), "", *table(panel.keys), "", *banner]
    return [f"  {line}"[:_PANEL_COLUMNS] for line in lines]


def _panel_below(panel: Panel, width: int) -> list[str]:
    def listed(entries: dict[str, object] | dict[str, str]) -> list[str]:
        return textwrap.wrap("  ".join(f"{k}: {v}" for k, v in entries.items()), max(1, width))

    banner = f"{panel.headline}  {panel.hint}"[:width]
    return [*listed(panel.figures), *listed(panel.keys), banner]


def _key_name(key: Keystroke) -> str:
    if key.is_sequence and key.name:
        return key.name.removeprefix("KEY_").lower()
    return "space" if key == " " else str(key).lower().translate(_BY_PLACE)


class Takeover:
    """It hands the terminal back at the end, and for as long as Ctrl-Z lasts."""

    def __init__(self, term: blessed.Terminal, full_screen: bool) -> None:
        self.was_suspended = False
        self._term = term
        self._output = sys.stdout.fileno()
        self._on = term.enter_fullscreen + term.hide_cursor if full_screen else ""
        self._off = term.normal + term.normal_cursor + term.exit_fullscreen if full_screen else ""
        self._held = ExitStack()
        self._handlers = ExitStack()

    def __enter__(self) -> Self:
        sys.stdout.flush()
        self._take()
        if hasattr(signal, "SIGTSTP") and is_main_thread():
            previous = signal.signal(signal.SIGTSTP, self._suspend)
            self._handlers.callback(signal.signal, signal.SIGTSTP, previous)
        return self

    def __exit__(self, *_: object) -> None:
        self._handlers.close()
        self._held.close()

    def _take(self) -> None:
        self._held.enter_context(self._term.cbreak())
        # Not through sys.stdout, since Ctrl-Z may come in the middle of a write to that.
        self._held.callback(os.write, self._output, self._off.encode())
        os.write(self._output, self._on.encode())

    def _suspend(self, *_: Any) -> None:
        # Under make, the shell may have the terminal already, and tidying it would stop us.
        previous = signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        self._held.close()
        signal.signal(signal.SIGTTOU, previous)
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)  # this returns after `fg`
        signal.signal(signal.SIGTSTP, self._suspend)
        self._take()
        self.was_suspended = True
