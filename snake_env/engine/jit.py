"""How this package calls numba."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config

from snake_env.engine.cache import DiskCache

Function = TypeVar("Function", bound=Callable[..., object])
Record = Any  # one element of a structured array
unsigned: Any = np.uint64  # an index of this type spares numba its check for a negative one
signed: Any = np.int64  # sums of signed and unsigned integers would be floats

# With numba's runtime off, passing an array to a helper counts no references, which would
# cost more than the move itself. The price: compiled code can't allocate, so callers do.
_FLAGS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _called_from_python(function, nogil=True)


def brief(function: Function) -> Function:
    """Like `compiled`, for a function that is over too soon to be worth releasing the GIL."""
    return _called_from_python(function)


def allocating(function: Function) -> Function:
    """Like `compiled`, for a function that makes arrays and runs long enough to afford it."""
    return _called_from_python(function, nogil=True, _nrt=True)


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """A helper on a hot path, pasted into its callers."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def without_dispatch(function: Function, *examples: object) -> Function:
    """Skip numba's look at the argument types. Every call must then match the examples' types."""
    if config.DISABLE_JIT:
        return function
    return cast(Any, function).compile(tuple(map(numba.typeof, examples)))


def record_type(fields: Sequence[tuple[str, type]]) -> np.dtype:
    """A dtype whose elements have their fields as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def _compile(function: Function, **flags: bool) -> Any:
    return cast(Any, numba.njit)(**_FLAGS | flags)(function)


def _called_from_python(function: Function, **flags: bool) -> Function:
    if config.DISABLE_JIT:
        return cast(Function, _interpreted(function))
    dispatcher = _compile(function, **flags)
    dispatcher._cache = DiskCache(function)
    return dispatcher


def _interpreted(function: Callable[..., object]) -> Callable[..., object]:
    """For NUMBA_DISABLE_JIT=1. As in compiled code, integers wrap and results are Python's own."""

    def plain(value: object) -> object:
        if type(value) is tuple:
            return tuple(map(plain, value))
        return value.item() if isinstance(value, np.generic) else value

    @functools.wraps(function)
    def run(*arguments: object) -> object:
        with np.errstate(over="ignore"):
            return plain(function(*arguments))

    return run
