"""Compiled code on disk, kept so that no accident costs more than compiling again.

numba's own cache trusts its files, shares an index between processes, and misses changes to the
functions that a function calls. Here each file is named by all that shaped it, and carries a
checksum. This uses numba's private parts, which is why pyproject.toml bounds its version.
"""

import functools
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numba
import numpy as np
from numba.core import caching, config, serialize
from numba.core.base import BaseContext
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from snake_env import files

PACKAGE = Path(__file__).parents[1]
# Compiled code takes functions and constants only from these folders and from its own.
SHARED_FOLDERS = ("rules", "engine")
_CHECKSUM_BYTES = 32


class DiskCache(caching.NullCache):
    """The cache of one function, which numba's dispatcher asks before it compiles."""

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = f"{function.__module__}.{function.__qualname__}"
        self._folder_name = function.__module__.split(".")[1]
        digests = [_sources_digest(name) for name in (*SHARED_FOLDERS, self._folder_name)]
        self._prefix = f"{self._folder_name}-{_short_hash(digests)}-"

    def load_overload(self, sig: object, target_context: BaseContext) -> CompileResult | None:
        name = self._file_name(sig, target_context)
        for folder in _cache_folders():
            try:
                stored = (folder / name).read_bytes()
            except OSError:
                continue
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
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
        return f"{self._prefix}{_short_hash([self._function, sig, processor, tools])}.nbc"

    def _remove_outdated(self, folder: Path) -> None:
        of_other_sources = [
            path
            for path in folder.glob(f"*{self._folder_name}-*.nbc*")
            if self._prefix not in path.name
        ]
        of_numbas_own_cache = PACKAGE.glob("**/__pycache__/*.py3*.nb[ic]")
        for path in [*of_other_sources, *of_numbas_own_cache]:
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
def _sources_digest(folder_name: str) -> bytes:
    digest = hashlib.sha256()
    for path in sorted((PACKAGE / folder_name).rglob("[!.]*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def _checksum(name: str, content: bytes) -> bytes:
    """It covers the name, so a whole file in the wrong place is damage too."""
    return hashlib.sha256(name.encode() + content).digest()


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
