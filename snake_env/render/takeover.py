"""Taking the terminal over, and handing it back: at the end, and for as long as Ctrl-Z lasts."""

import os
import signal
import sys
from contextlib import ExitStack
from typing import Any, Self

import blessed

from snake_env.base.interrupts import is_main_thread


class Takeover:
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
