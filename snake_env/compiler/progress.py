"""What a command does while numba compiles: say so, and not lose a Ctrl-C."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from numba.core import event
from tqdm import tqdm

from snake_env.base import interrupts


@contextmanager
def watching_the_compiler() -> Iterator[None]:
    guard = _Guard()
    with ExitStack() as stack:
        stack.enter_context(event.install_listener("numba:compiler_lock", guard))
        stack.enter_context(event.install_listener("numba:run_pass", _OnStart(guard.allow)))
        if sys.stderr.isatty():
            stack.enter_context(event.install_listener("numba:compile", _Announcer()))
        yield


class _Guard(event.Listener):
    """LLVM calls back into Python, where an interruption would be swallowed. So it waits."""

    def __init__(self) -> None:
        self._depth = 0
        self._held = ExitStack()
        self._allow: Callable[[], None] = lambda: None

    def on_start(self, event: object) -> None:
        if interrupts.is_main_thread():
            if not self._depth:
                self._allow = self._held.enter_context(interrupts.deferred())
            self._depth += 1

    def on_end(self, event: object) -> None:
        if interrupts.is_main_thread():
            self._depth -= 1
            if not self._depth:
                self._held.close()

    def allow(self) -> None:
        """Between two passes, it is safe."""
        if interrupts.is_main_thread():
            self._allow()


class _OnStart(event.Listener):
    def __init__(self, act: Callable[[], None]) -> None:
        self._act = act

    def on_start(self, event: object) -> None:
        self._act()

    def on_end(self, event: object) -> None:
        pass


class _Announcer(_OnStart):
    """Compiling would otherwise look like a hang."""

    def __init__(self) -> None:
        super().__init__(self._say)

    def _say(self) -> None:
        self._act = lambda: None
        message = "Compiling. This takes up to half a minute, the first time."
        tqdm.write(message, sys.stderr)  # a print would land in a progress bar's line
