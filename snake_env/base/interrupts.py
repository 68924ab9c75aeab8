"""Ctrl-C and kills: making them end a program cleanly, wherever it is."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

_KILLS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_ALL = [signal.SIGINT, *_KILLS]


@contextmanager
def stopping_gently() -> Iterator[None]:
    """Treat a kill or a closed terminal as Ctrl-C, so that results are saved and drafts removed."""
    heeded = [kill for kill in _KILLS if signal.getsignal(kill) != signal.SIG_IGN]  # as by nohup
    with _handling(heeded, signal.default_int_handler), ExitStack() as undo:
        undo.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
        sys.unraisablehook = partial(_repeat_if_lost, sys.unraisablehook)
        yield


def _repeat_if_lost(usual_hook: Callable[[Any], object], unraisable: Any) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, so it is sent again once that is over."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.01, _thread.interrupt_main).start()
    else:
        usual_hook(unraisable)


@contextmanager
def unmasked() -> Iterator[None]:
    """A library that is stopped while it loads may raise an error of its own in Ctrl-C's place."""
    try:
        yield
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        raise


@contextmanager
def keeping_handlers() -> Iterator[None]:
    """For a call to a library that installs its own."""
    with ExitStack() as stack:
        for number in _ALL:
            stack.enter_context(_handling([number], signal.getsignal(number)))
        yield


@contextmanager
def deferred() -> Iterator[Callable[[], None]]:
    """Hold interruptions back until the block ends, or until it calls what this gives."""
    came: list[int] = []

    def allow() -> None:
        if came:
            came.clear()
            raise KeyboardInterrupt

    raising = [each for each in _ALL if signal.getsignal(each) is signal.default_int_handler]
    with _handling(raising, lambda number, _: came.append(number)):
        yield allow
    allow()


def is_main_thread() -> bool:
    """No other gets signals."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def _handling(numbers: list[signal.Signals], handler: "signal._HANDLER") -> Iterator[None]:
    with ExitStack() as stack:
        for number in numbers if is_main_thread() and handler is not None else ():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
