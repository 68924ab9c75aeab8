"""How this package calls numba."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from snake_env.compiler.cache import CachedDispatcher

Function = TypeVar("Function", bound=Callable[..., object])
Record = np.record  # one element of a structured array
# An unsigned index spares numba its check for a negative one, but its sum with a signed is a float.
unsigned = cast(Callable[[int | np.integer], int], np.uint64)
signed = cast(Callable[[int | np.integer], int], np.int64)
_WIDTHS = {bool: np.bool_, int: np.int64, float: np.float64}

# With numba's runtime off, passing an array to a helper counts no references, which would
# cost more than the move itself. The price: compiled code can't allocate, so callers do.
_FLAGS: dict[str, object] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return _called_from_python(function, nogil=True)


def holding_gil(function: Function) -> Function:
    """Like `compiled`, for a function that is over too soon to be worth releasing the GIL."""
    return _called_from_python(function)


def allocating(function: Function) -> Function:
    """Like `compiled`, for a function that makes arrays. Leave its hot loops to a `helper`."""
    return _called_from_python(function, nogil=True, _nrt=True)


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _only_linked(function)


def allocating_helper(function: Function) -> Function:
    """A helper that makes arrays, for `allocating` functions."""
    return _only_linked(function, _nrt=True)


def inlined(function: Function) -> Function:
    """A helper on a hot path, pasted into its callers."""
    return _only_linked(function, forceinline=True)


class Direct:
    """Skips numba's look at the argument types, which would cost more than a move.

    Every `call` must have the types that the first one had.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function: Any = function
        self.call = function if config.DISABLE_JIT else self._first_call

    def _first_call(self, *arguments: object) -> Any:
        self.call = self._function.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


def record_type(fields: Sequence[tuple[str, Any]]) -> np.dtype:
    """A dtype whose elements have their fields as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def records_of(rows: Sequence[Mapping[str, object]]) -> np.ndarray:
    """An array with a record for each dict of bools, ints and floats."""
    names = sorted(rows[0], key=lambda name: isinstance(rows[0][name], bool))  # to leave no gaps
    dtype = record_type([(name, _WIDTHS[type(rows[0][name])]) for name in names])
    return np.array([tuple(row[name] for name in names) for row in rows], dtype)


def _only_linked(function: Function, **flags: bool) -> Any:
    options = _FLAGS | flags | {"no_cpython_wrapper": True, "pipeline_class": _HelperCompiler}
    return cast(Any, numba.njit)(**options)(function)


def _called_from_python(function: Function, **flags: bool) -> Function:
    if config.DISABLE_JIT:
        return cast(Function, _interpreted(function))
    return cast(Function, CachedDispatcher(function, _FLAGS | flags))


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


class _OnlyLinked(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _HelperCompiler(Compiler):
    """It compiles a helper only as far as its callers need, through numba's private parts.

    numba would optimise each helper and make machine code for it, and then do both again inside
    every caller. Leaving out the first time shortens the wait.
    """

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _OnlyLinked(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        result = super().compile_extra(function)
        # Callers find a helper by its entry point, which must be a built-in that no other has.
        entry_point = object().__sizeof__
        result.target_context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)


@inlined
def count_bits(word: np.uint64) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
