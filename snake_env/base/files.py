"""Reading users' files within limits, and writing files whole or not at all."""

import gzip
import json
import os
import sys
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import IO, Annotated, Any, TypeVar

import msgspec

from snake_env.base import checks

LOCK_NAME = ".lock"
PathLike = str | os.PathLike[str]
Json = dict[str, Any]  # a JSON object, whose values only its reader can check
Record = TypeVar("Record")
# For `checked`:
Count = Annotated[int, msgspec.Meta(ge=0, le=checks.MAX_STEPS)]
Finite = Annotated[float, msgspec.Meta(ge=-1e30, le=1e30)]
_GZIP = b"\x1f\x8b"
_CHUNK = 2**16
_WAITS = (0.01, 0.05, 0.2, 0.5, 1, 2)


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only once it is complete."""
    target = Path(path).resolve()
    check_writable(path)
    draft = target.with_name(f".{target.name[:64]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, target)
    except OSError as error:
        if error.errno:  # a failed write names no file
            error.filename = error.filename or str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while another process has the target open, which is seldom for long."""
    for seconds in _WAITS if sys.platform == "win32" else ():
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(seconds)
    draft.replace(target)


def check_writable(path: PathLike) -> None:
    """Fail now, and not after the work whose result is to go there."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"can't write {path}: it is not a plain file")
    if not target.parent.is_dir():
        raise ValueError(f"can't write {path}: there is no folder {Path(path).parent}")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"can't write {path}: its folder is read-only")


def save_as_new(path: Path, save: Callable[[Path], object]) -> Path:
    """Call `save` with `path`, or with the first free one of name-2, name-3 and so on. Return it.

    A hidden file keeps other processes off the name meanwhile, so a kill leaves no empty one there.
    """
    candidate = path
    for number in count(2):
        claim = candidate.with_name(f".{candidate.name}.claim")
        with suppress(FileExistsError), ExitStack() as stack:
            claim.touch(exist_ok=False)
            stack.callback(claim.unlink)
            if not os.path.lexists(candidate):
                save(candidate)
                break
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def to_json(value: object, indent: int | None = None) -> str:
    """NumPy's numbers and arrays are written as Python's."""
    return json.dumps(value, indent=indent, default=lambda numpys: numpys.tolist())


def write_json(path: PathLike, value: object, indent: int | None = None) -> None:
    write_text(path, to_json(value, indent) + "\n")


def read_text(path: PathLike, max_bytes: int) -> str:
    """Read UTF-8, or the UTF-16 that Windows tools write. It may be gzipped."""
    try:
        with Path(path).open("rb") as stored:
            file: Any = gzip.open(stored) if stored.peek(2).startswith(_GZIP) else stored  # noqa: SIM115
            chunks = iter(partial(file.read, _CHUNK), b"")  # one read would reserve all the limit
            data = b"".join(islice(chunks, max_bytes // _CHUNK + 1))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"it is gzipped, but cut short or damaged ({error})") from None
    if len(data) > max_bytes:
        raise ValueError(f"it is larger than the limit of {max_bytes:,} bytes")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None


def write_text(path: PathLike, text: str) -> None:
    """As UTF-8, and gzipped if the name ends in .gz."""
    data = text.encode()
    with replacing(path) as file:
        file.write(gzip.compress(data) if Path(path).suffix.lower() == ".gz" else data)


def parse_versioned(text: str, kind: str, version: int) -> Json:
    """Parse one of our JSON formats, of this `version` or an older one."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is cut short or not JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != f"snake-env {kind}":
        raise ValueError(f"it is not a snake-env {kind} file")
    if checks.whole_number("its version", document.get("version"), 1) > version:
        raise NewerFormatError(
            f"it has format version {checks.show(document['version'])}, and this release reads "
            f"up to {version}; upgrade gymnasium-snake"
        )
    return document


def checked(document: object, kind: type[Record]) -> Record:
    """As a dataclass or a TypedDict, whose annotations say what it must hold."""
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"it is damaged: {error}") from None


def header(kind: str, version: int) -> Json:
    return {"format": f"snake-env {kind}", "version": version}


@contextmanager
def holding(folder: Path, doing: str) -> Iterator[None]:
    """Keep other processes from `doing` the same in this folder meanwhile."""
    from filelock import FileLock, Timeout  # it loads asyncio, which most commands never need

    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / LOCK_NAME, timeout=0))
        except Timeout:
            raise ValueError(f"another process is {doing} in {folder}") from None
        yield


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def only_warning(what: str) -> Iterator[None]:
    """For a file that is not worth losing a run or its results for."""
    try:
        yield
    except (OSError, ValueError) as error:
        warnings.warn(f"{what}: {error}", stacklevel=3)


class NewerFormatError(ValueError):
    pass
