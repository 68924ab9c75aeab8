"""Starting Ray on this machine alone, or joining a cluster, and making a pool's calls there."""

import logging
import os
import pickle
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import cloudpickle

from snake_env.base import checks, interrupts
from snake_env.base.extras import needs_extra
from snake_env.base.process import Handler, WorkerDied

with needs_extra("ray"):
    import ray
    from ray._private import node, ray_constants

_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
_SECONDS_TO_ANSWER = 10
_RETRIES = 5  # of a call whose worker died, since machines come and go
_MOST_CALLS = 1024  # at once, each with a thread of ours that waits for it
_WAYS_TO_JOIN = (
    "HOST:PORT and auto work only on a machine that is itself a node of the cluster; "
    "from any other, give its client server as ray://HOST:10001"
)


@contextmanager
def connected(address: str | None = None) -> Iterator[None]:
    """Use the Ray that is running in this program, or the one at `address`, or else start one."""
    if ray.is_initialized():
        yield
        return
    if address not in (None, "auto") and ":" not in str(address):
        raise ValueError(
            f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {checks.show(address)}"
        )
    if address not in (None, "auto"):
        _refuse_if_silent(str(address))
    is_here = address is None or address.removeprefix("ray://").startswith(("127.", "localhost:"))
    with ExitStack() as stack:
        stack.enter_context(_loopback_only() if is_here else patch.dict(os.environ, _QUIET))
        stack.callback(ray.shutdown)
        local = {} if address else {"include_dashboard": False}
        try:
            with interrupts.keeping_handlers():
                ray.init(
                    address or "local", logging_level=logging.ERROR, log_to_driver=False, **local
                )
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            if address is None:
                raise
            raise ValueError(f"can't join Ray at {address}. {_WAYS_TO_JOIN} ({error})") from None
        yield


def _refuse_if_silent(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    try:
        place = urlsplit("//" + address.removeprefix("ray://"))
        socket.create_connection((place.hostname, place.port or 0), _SECONDS_TO_ANSWER).close()
    except (OSError, ValueError) as error:
        raise ValueError(f"nothing answers at {address} ({error}). {_WAYS_TO_JOIN}") from None


@contextmanager
def _loopback_only() -> Iterator[None]:
    """Ray started in this block listens on loopback, and contacts no other machine."""
    no_cluster = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # despite its name, also for Linux
    with (
        patch.dict(os.environ, _QUIET | no_cluster),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage statistics off, this server asks three clouds'
        # metadata services where it runs. Ray has no setting for that, and we don't need it.
        patch.object(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield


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
