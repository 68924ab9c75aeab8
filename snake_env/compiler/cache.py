"""Compiled code on disk, kept so that no accident costs more than compiling again.

numba's own cache trusts its files, shares an index between processes, and misses changes to the
functions that a function calls. Here each file is named by all that shaped it, and carries a
checksum. This uses numba's private parts, which is why pyproject.toml bounds its version.
"""

import functools
import gc
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import numba
import numpy as np
from numba.core import caching, config, serialize
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from snake_env.base import files

PACKAGE = Path(__file__).parents[1]
_OWN_IMPORT = re.compile(rb"^from (snake_env[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_CHECKSUM_BYTES = 32
_LONGEST_WAIT = 60  # seconds


class CachedDispatcher(CPUDispatcher):
    """A function that Python calls."""

    def __init__(self, function: Callable[..., object], flags: dict[str, object]) -> None:
        super().__init__(function, targetoptions={"nopython": True, **flags})
        self._cache = DiskCache(function)

    def compile(self, sig: object) -> object:
        with global_compiler_lock, self._cache.locks, ExitStack() as undo:
            if gc.isenabled():  # it would take a tenth of the time, and find next to nothing
                undo.callback(gc.enable)
                gc.disable()
            return super().compile(sig)


class DiskCache(caching.NullCache):
    """The cache of one function, which numba's dispatcher asks before it compiles."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._module = function.__module__
        self._name = function.__qualname__
        self.locks = ExitStack()  # held until the dispatcher has compiled, or failed to

    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        name = self._file_name(sig, target_context)
        if found := self._load(name, target_context):
            return found
        self._wait_for_others(name)
        return self._load(name, target_context)

    def _wait_for_others(self, name: str) -> None:
        """Of processes that start together, one compiles and the rest load what it saved."""
        from filelock import FileLock, Timeout  # most starts never get this far

        for folder in _cache_folders():
            try:
                self.locks.enter_context(FileLock(folder / f"{name}.lock", _LONGEST_WAIT))
            except Timeout:  # whoever has it may have been suspended
                return
            except (OSError, NotImplementedError):
                continue
            return

    def _load(self, name: str, target_context: BaseContext) -> CompileResult | None:
        for folder in _cache_folders():
            try:
                stored = (folder / name).read_bytes()
            except OSError:
                continue
            checksum = stored[:_CHECKSUM_BYTES]
            content = stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(name, content):
                rtsys.initialize(target_context)  # not all of the compiler, which loads slowly
                return CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: object, result: CompileResult) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        name = self._file_name(sig, result.target_context)
        content = serialize.dumps(result._reduce())
        for folder in _cache_folders():
            with suppress(OSError, ValueError):  # read-only or full: try the next, or do without
                folder.mkdir(parents=True, exist_ok=True)
                self._remove_outdated(folder)
                with files.replacing(folder / name) as file:
                    file.write(_checksum(name, content) + content)
                return

    def _file_name(self, sig: object, context: BaseContext) -> str:
        processor = context.codegen().magic_tuple()
        tools = sys.version, numba.__version__, np.__version__, config.OPT, config.BOUNDSCHECK
        return f"{self._prefix}{_short_hash([self._name, sig, processor, tools])}.nbc"

    @property
    def _prefix(self) -> str:
        return f"{self._module}-{_sources_hash(self._module)}-"

    def _remove_outdated(self, folder: Path) -> None:
        """Those of other sources of this module, and of modules that are no more."""
        for path in folder.glob("*.nb[ci]*"):
            module = path.name.lstrip(".").partition("-")[0]
            if self._prefix not in path.name and (module == self._module or not _exists(module)):
                with suppress(OSError):
                    path.unlink()


def _cache_folders() -> Iterator[Path]:
    """In order of preference. Each install has its own, so that none removes another's files."""
    own_name = f"gymnasium-snake-{_short_hash(PACKAGE)}"
    if config.CACHE_DIR:
        yield Path(config.CACHE_DIR, own_name)
    else:
        yield PACKAGE / "__pycache__"
    import platformdirs  # most starts never get this far

    yield platformdirs.user_cache_path(own_name, appauthor=False)


@functools.cache
def _sources_hash(module: str) -> str:
    """Compiled code takes functions and constants only from what its module imports."""
    return _short_hash([_read(each)[0] for each in sorted(modules_behind(module))])


def modules_behind(module: str) -> set[str]:
    """This module, and those of the package that it imports at its top, directly or not."""
    found = {module}
    pending = [module]
    while pending:
        new = _read(pending.pop())[1] - found
        found |= new
        pending += new
    return found


@functools.cache
def _read(module: str) -> tuple[bytes, set[str]]:
    """The digest of a module's source, and the modules that it imports from."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imported = set()
    for package, names in _OWN_IMPORT.findall(source):
        for name in re.findall(rb"(\w+)(?: as \w+)?", names.partition(b"  #")[0]):
            submodule = (package + b"." + name).decode()
            imported.add(submodule if submodule in sys.modules else package.decode())
    return hashlib.sha256(source).digest(), imported


def _exists(module: str) -> bool:
    return (PACKAGE.parent / f"{module.replace('.', '/')}.py").is_file()


def _checksum(name: str, content: bytes) -> bytes:
    """It covers the name, so a whole file in the wrong place is damage too."""
    return hashlib.sha256(name.encode() + content).digest()


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
