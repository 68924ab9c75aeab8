"""A pool's calls as tasks on a Ray cluster."""

import os
import pickle
import sys
import threading

import cloudpickle

from snake_env.cluster import ray
from snake_env.workers.process import Handler, WorkerDied

_RETRIES = 5  # of a call whose worker died, since machines come and go
_MOST_CALLS = 1024  # at once, each with a thread of ours that waits for it


class OnRay:
    def __init__(self, handler: Handler) -> None:
        self.size = min(max(1, int(ray.cluster_resources().get("CPU", 1))), _MOST_CALLS)
        self._task = ray.remote(_answer).options(max_retries=_RETRIES)
        self._job = os.urandom(16), list(sys.path), ray.put(cloudpickle.dumps(handler))
        self._running: set[ray.ObjectRef] = set()
        self._lock = threading.Lock()
        self._is_stopped = False

    def ask(self, request: bytes) -> bytes:
        with self._lock:
            if self._is_stopped:
                raise WorkerDied("the pool was closed")
            reference = self._task.remote(*self._job, request)
            self._running.add(reference)
        try:
            return ray.get(reference)
        except ray.exceptions.RayError as error:
            raise WorkerDied(f"Ray could not finish it: {error}") from None
        finally:
            with self._lock:
                self._running.discard(reference)

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for reference in self._running:
                ray.cancel(reference, force=True)


_handlers: dict[bytes, Handler] = {}  # a worker's current one, so that it is loaded only once


def _answer(job: bytes, paths: list[str], handler: bytes, request: bytes) -> bytes:
    if job not in _handlers:
        # A user's file may import what lies beside it.
        sys.path += [path for path in paths if path not in sys.path]
        _handlers.clear()
        _handlers[job] = pickle.loads(handler)
    return _handlers[job](request)
