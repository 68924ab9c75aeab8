"""How this package calls numba: flags, and a disk cache that can't go stale."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent
# Files with no compiled code of their own that still shape the machine code.
_CONSTANTS = ("geometry.py", "jit.py", "positions.py", "rules.py")

# With numba's runtime off, passing an array to a helper counts no references, which would
# cost more than the move itself. The price: compiled code can't allocate, so callers do.
_FLAGS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_FLAGS: dict[str, Any] = _FLAGS | {"no_cpython_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _cached(function, _FLAGS)


def allocating(function: Function) -> Function:
    """Like `compiled`, for a function that makes arrays and runs long enough to afford it."""
    return _cached(function, _FLAGS | {"_nrt": True})


def _cached(function: Function, flags: dict[str, Any]) -> Function:
    # numba checks only the function's own file, and would keep running a stale helper from
    # another. It names cache files after the function, so the name carries every source.
    function.__qualname__ += "_" + _sources_digest(Path(function.__code__.co_filename).parent)
    dispatcher = numba.njit(nogil=True, **flags)(function)
    with suppress(RuntimeError):  # nowhere to write a cache
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


class _QuickCache(caching.FunctionCache):
    """Loads machine code without importing numba's whole compiler, which is slow to load."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh = lambda: rtsys.initialize(target_context)
        try:
            return super().load_overload(sig, target_context)
        finally:
            del target_context.refresh


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(Function, numba.njit(**_HELPER_FLAGS)(function))


def inlined(function: Function) -> Function:
    """A helper on a hot path, pasted into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_HELPER_FLAGS)(function))


def without_dispatch(function: Function, *examples: Any) -> Function:
    """Skip numba's look at the argument types. Every call must then match the examples' types."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, examples))))


@cache
def _sources_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted({*_PACKAGE.glob("*.py"), *folder.glob("*.py")}):
        source = path.read_bytes()
        if path.name in _CONSTANTS or b"snake_env.jit" in source:
            digest.update(source)
    return digest.hexdigest()[:12]


def announce_compiling() -> None:
    """Say so, once, if numba has to compile: it would otherwise look like a hang."""

    class Announcer(event.Listener):
        said = False

        def on_start(self, event: Any) -> None:
            if not self.said:
                self.said = True
                print("Compiling. This takes up to half a minute, the first time.", file=sys.stderr)

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
