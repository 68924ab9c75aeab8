"""Keeping a server's answers in time."""

import asyncio
import ctypes
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from snake_env.arena.battlesnake import protocol
from snake_env.base.files import Json
from snake_env.players.errors import describe

_LONGEST_TIMEOUT_MS = 60_000
_ANSWERS_REMEMBERED = 8
_FIRST_GUESS = 0.25  # of the timeout, for a network whose delay has not been reported yet
_LEAST_TO_ANSWER = 0.6  # of the timeout: most players can't be told to hurry
_SECONDS_OF_GRACE = 3
_SECONDS_TO_PREPARE = 60  # for a start, a first move, which may compile, and an end


class Clock:
    """How long one snake may think.

    A request reports how long the last answer took in all. What the server itself did not spend
    of that was the network's.
    """

    def __init__(self) -> None:
        self._delays: deque[float] = deque(maxlen=_ANSWERS_REMEMBERED)
        self._spent: float | None = None

    def deadlines(self, body: Json, arrival: float) -> tuple[float, float]:
        """By `time.monotonic`: when a search should stop, and when the answer must leave."""
        timeout = timeout_of(body)
        latency = _reported_latency(body)
        if latency and self._spent is not None:
            self._delays.append(max(latency - self._spent, 0))
        delay = max(self._delays, default=_FIRST_GUESS * timeout)
        margin = 0.05 + timeout / 10
        to_stop = max(timeout - delay - margin, timeout / 10)
        to_answer = max(timeout - delay - margin / 2, _LEAST_TO_ANSWER * timeout)
        return arrival + to_stop, arrival + to_answer

    def note_answer(self, arrival: float) -> None:
        self._spent = time.monotonic() - arrival


def timeout_of(body: Json) -> float:
    """In seconds."""
    return min(protocol.timeout_ms(body), _LONGEST_TIMEOUT_MS) / 1000


def _reported_latency(body: Json) -> float:
    """In seconds, or 0. The official CLI has it in the board's snakes, and not in `you`."""
    own = [snake for snake in body["board"]["snakes"] if snake["id"] == body["you"]["id"]]
    return max(map(protocol.latency_ms, (*own, body["you"]))) / 1000


class Worker:
    """Runs one player's calls in threads, one at a time, so that a hang holds up no other game.

    Python runs one thread at a time, so a call that loops would slow every game for ever. One that
    is long overdue is stopped, and its player makes no more moves.
    """

    def __init__(self) -> None:
        self._busy = threading.Lock()
        self._is_retired = False
        self._has_moved = False

    async def run(self, work: Callable[[], object], deadline: float, is_a_move: bool = True) -> Any:
        """Raise TimeoutError at the deadline, or a ValueError that describes what `work` raised."""
        if self._is_retired and is_a_move:
            raise ValueError("it was stopped earlier in this game, for taking far too long")
        grace = _SECONDS_OF_GRACE if is_a_move and self._has_moved else _SECONDS_TO_PREPARE
        self._has_moved |= is_a_move
        outcome: Future[object] = Future()
        seconds = max(deadline - time.monotonic(), 0)
        thread = threading.Thread(target=self._work, args=(work, outcome, seconds), daemon=True)
        thread.start()
        try:
            return await asyncio.wait_for(asyncio.wrap_future(outcome), seconds)
        except TimeoutError:
            asyncio.get_running_loop().call_later(grace, self._stop, thread)
            raise

    def _work(self, work: Callable[[], object], outcome: Future[object], seconds: float) -> None:
        with suppress(_Stopped):
            if outcome.set_running_or_notify_cancel() and self._busy.acquire(timeout=seconds):
                try:
                    outcome.set_result(work())
                except (Exception, SystemExit) as error:
                    outcome.set_exception(ValueError(describe(error)))
                finally:
                    self._busy.release()

    def _stop(self, thread: threading.Thread) -> None:
        if thread.is_alive():
            self._is_retired = True
            identity = ctypes.c_ulong(thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(identity, ctypes.py_object(_Stopped))


class _Stopped(BaseException):
    """No `except Exception` of a player's catches it."""
