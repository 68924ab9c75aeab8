"""Starting Ray on this machine alone, or joining a cluster."""

import logging
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from snake_env.base import checks, interrupts, patching
from snake_env.base.extras import needs_extra

with needs_extra("ray"):
    import ray
    from ray._private import node, ray_constants

_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0"}
_SECONDS_TO_ANSWER = 10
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
        stack.enter_context(_loopback_only() if is_here else patching.environment(**_QUIET))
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
        patching.environment(**_QUIET, **no_cluster),
        patching.attribute(ray_constants, "ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage statistics off, this server asks three clouds'
        # metadata services where it runs. Ray has no setting for that, and we don't need it.
        patching.attribute(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield
