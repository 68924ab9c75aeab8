"""Calling one function on many arguments, in several processes."""

import codecs
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Protocol

import cloudpickle

from snake_env.base import checks, interrupts
from snake_env.base.process import Handler, Worker, WorkerDied

MOST_WORKERS = 256


class Backend(Protocol):
    """Where the calls run. Each thread of the pool makes one call at a time."""

    size: int

    def ask(self, request: bytes) -> bytes: ...
    def stop(self) -> None: ...


class Pool:
    def __init__(self, backend: Backend, threads: ThreadPoolExecutor) -> None:
        self.size = backend.size
        self._backend = backend
        self._threads = threads

    def submit(self, argument: object) -> Future[Any]:
        """Its result raises the function's ValueError, or WorkerDied. Other calls go on."""
        return self._threads.submit(self._call, argument)

    def _call(self, argument: object) -> Any:
        value, error = pickle.loads(self._backend.ask(cloudpickle.dumps(argument)))
        if error:
            raise error
        return value


@contextmanager
def pool_for(function: Callable[[Any], Any], workers: int, ray: str | bool) -> Iterator[Pool]:
    """`ray` is a cluster's address, True to start Ray here, or False for local `workers`.

    Each process gets `function` once. Leaving the block ends the calls that are still running.
    """
    handler = _Calling(function)
    with ExitStack() as stack:
        backend: Backend
        if ray:
            from snake_env.base import cluster

            stack.enter_context(cluster.connected(None if ray is True else ray))
            backend = cluster.OnRay(handler)
        else:
            backend = _Local(handler, workers)
        threads = ThreadPoolExecutor(backend.size)
        try:
            yield Pool(backend, threads)
        finally:
            with interrupts.deferred():
                threads.shutdown(wait=False, cancel_futures=True)
                backend.stop()
                threads.shutdown()


class _Calling:
    """A handler that unpickles its function only when it can report a failure to."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        try:
            self._pickled = cloudpickle.dumps(function)
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"your code can't be sent to another process: {error}") from None
        self._function: Callable[[Any], Any] | None = None

    def __call__(self, request: bytes) -> bytes:
        try:
            self._function = self._function or pickle.loads(self._pickled)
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
