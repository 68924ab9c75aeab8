"""Calling one function on many arguments, in several processes."""

import codecs
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import cloudpickle

from snake_env.base import checks, interrupts
from snake_env.base.process import Handler, Worker, WorkerDied

MOST_WORKERS = 256


class Pool(NamedTuple):
    size: int
    # A result raises the function's ValueError, or WorkerDied. Other calls go on.
    submit: Callable[[Any], Future[Any]]


@contextmanager
def pool_for(
    make: Callable[[], Callable[[Any], Any]], workers: int, ray: str | bool
) -> Iterator[Pool]:
    """`ray` is a cluster's address, True to start Ray here, or False for local `workers`.

    Each process calls `make` once, for its function. Leaving the block ends any running calls.
    """
    handler = _Calling(make)
    with ExitStack() as stack:
        backend: Any  # each thread of the pool makes one call at a time on it
        if ray:
            from snake_env.base import cluster

            stack.enter_context(cluster.connected(None if ray is True else ray))
            backend = cluster.OnRay(handler)
        else:
            backend = _Local(handler, workers)
        threads = ThreadPoolExecutor(backend.size)
        try:
            yield Pool(backend.size, lambda argument: threads.submit(_call, backend, argument))
        finally:
            with interrupts.deferred():
                threads.shutdown(wait=False, cancel_futures=True)
                backend.stop()
                threads.shutdown()


def _call(backend: Any, argument: object) -> Any:
    value, error = pickle.loads(backend.ask(cloudpickle.dumps(argument)))
    if error:
        raise error
    return value


class _Calling:
    """A handler that makes its function only when it can report a failure to."""

    def __init__(self, make: object) -> None:
        try:
            self._pickled = cloudpickle.dumps(make)
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"your code can't be sent to another process: {error}") from None
        self._function: Callable[[Any], Any] | None = None

    def __call__(self, request: bytes) -> bytes:
        try:
            self._function = self._function or pickle.loads(self._pickled)()
            return cloudpickle.dumps((self._function(pickle.loads(request)), None))
        except ValueError as error:
            return cloudpickle.dumps((None, error))
        except Exception as error:
            return cloudpickle.dumps((None, WorkerDied(f"it raised {checks.show(error)}")))


class _Local:
    def __init__(self, handler: Handler, size: int) -> None:
        self.size = size
        self._start = partial(Worker, handler)
        self._workers: dict[int, Worker] = {}  # by the thread that talks to each
        self._lock = threading.Lock()
        self._is_stopped = False

    def ask(self, request: bytes) -> bytes:
        thread = threading.get_ident()
        with self._lock:
            if self._is_stopped:
                raise WorkerDied("the pool was closed")
            if thread not in self._workers:
                decode = codecs.getincrementaldecoder("utf-8")("replace").decode
                self._workers[thread] = self._start(lambda piece: sys.stderr.write(decode(piece)))
            worker = self._workers[thread]
        try:
            return worker.ask(request)
        except WorkerDied:
            with self._lock:
                self._workers.pop(thread).close()
            raise

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for worker in self._workers.values():
                worker.close()
