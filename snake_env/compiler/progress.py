"""What a command does while numba compiles: say so, and not lose a Ctrl-C."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from numba.core.event import Event, Listener, install_listener
from tqdm import tqdm

from snake_env.base import interrupts

_NOTICE = "Compiling. This takes up to half a minute, the first time."


@contextmanager
def watching_the_compiler() -> Iterator[None]:
    watcher = _Watcher()
    with ExitStack() as stack:
        for kind in ("numba:compiler_lock", "numba:run_pass", "numba:compile"):
            stack.enter_context(install_listener(kind, watcher))
        yield


class _Watcher(Listener):
    """LLVM calls back into Python, where an interruption would be swallowed. So it waits."""

    def __init__(self) -> None:
        self._depth = 0  # of the compiler's lock
        self._held = ExitStack()
        self._allow: Callable[[], None] = lambda: None
        self._has_to_tell = sys.stderr.isatty()  # compiling would otherwise look like a hang

    def on_start(self, event: Event) -> None:
        if event.kind == "numba:compile" and self._has_to_tell:
            self._has_to_tell = False
            tqdm.write(_NOTICE, sys.stderr)  # a print would land in a progress bar's line
        if event.kind == "numba:run_pass" and interrupts.is_main_thread():
            self._allow()  # between two passes, it is safe
        if event.kind == "numba:compiler_lock" and interrupts.is_main_thread():
            if not self._depth:
                self._allow = self._held.enter_context(interrupts.deferred())
            self._depth += 1

    def on_end(self, event: Event) -> None:
        if event.kind == "numba:compiler_lock" and interrupts.is_main_thread():
            self._depth -= 1
            if not self._depth:
                self._held.close()
