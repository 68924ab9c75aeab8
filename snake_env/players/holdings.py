"""What a player in memory holds: its code, its values and its generators of random numbers."""

import gc
import hashlib
import pickle
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from snake_env.players.answers import Starter
from snake_env.players.errors import LIBRARIES
from snake_env.players.submission import AtHome
from snake_env.players.weights import Weights
from snake_env.version import __version__

_MOST_PARTS = 100_000
_MOST_NUMBERS = 2**22  # of one array. A larger one, such as a replay buffer, is sampled
# We look inside these libraries' objects, as inside a user's own. All others count as one part.
_SEE_THROUGH: tuple[str, ...] = ("builtins", "types", "functools", "collections", "queue")
_SEE_THROUGH += ("gymnasium", "snake_env.env")
_PLAIN = (str, bytes, bytearray, bool, int, float, complex, range, type(None))
_BOOKKEEPING = {"__builtins__", "__spec__", "__loader__", "__file__", "__cached__", "__path__"}
_BOOKKEEPING |= {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__"}


def parts_of(owners: Iterable[object], longest: int = _MOST_PARTS) -> Iterator[Any]:
    """All that these can reach, in a fixed order, but for what lies in the `longest` lists."""
    parts = list(owners)
    seen = set(map(id, parts))
    for part in parts:
        yield part
        if len(parts) < _MOST_PARTS:
            for inner in _inside(part, longest) or ():
                if type(inner) in _PLAIN or id(inner) not in seen:
                    seen.add(id(inner))
                    parts.append(inner)


def fingerprint(*owners: object) -> str:
    """It changes when their code, their settings or their weights do."""
    digest = hashlib.sha256()
    for part in parts_of(owners):
        digest.update(_content(part) + b"\0")
    return digest.hexdigest()[:16]


def _inside(part: Any, longest: int) -> Iterable[object] | None:
    """None for what we don't look inside."""
    if isinstance(part, FunctionType):
        settings = [part.__closure__, part.__defaults__, part.__kwdefaults__, vars(part)]
        if part.__code__.co_filename.startswith(LIBRARIES):
            return settings[:1]
        used = [part.__globals__.get(name) for name in _names_in(part.__code__)]
        return [part.__code__, *settings, *used]
    if isinstance(part, CodeType):
        return [part.co_code, part.co_names, part.co_consts]
    if isinstance(part, ModuleType | type):
        if not is_the_users(part):
            return None
        members = [value for name, value in vars(part).items() if name not in _BOOKKEEPING]
        return [*members, *getattr(part, "__bases__", ())]
    if isinstance(part, list | tuple | dict | set | frozenset):
        if len(part) > longest:
            return None
        if isinstance(part, dict):
            return [*part, *part.values()]
        return part if isinstance(part, list | tuple) else sorted(part, key=repr)
    if type(part) in _PLAIN:
        return None
    if isinstance(part, AtHome):
        return [part.player, *part.home.own_modules()]
    if isinstance(bot := getattr(part, "__dict__", {}).get("bot"), Starter):
        return bot.submission.own_modules()
    if type(part).__module__.startswith(_SEE_THROUGH) or is_the_users(type(part)):
        # Python makes this only when asked, and lists it from then on.
        getattr(part, "__dict__", None)
        return gc.get_referents(part)
    return None


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def is_the_users(part: ModuleType | type) -> bool:
    """A submission's modules are not loaded outside it, and a notebook's has no file."""
    name = part.__name__ if isinstance(part, ModuleType) else part.__module__
    module = part if isinstance(part, ModuleType) else sys.modules.get(name)
    if module is None or name == "__main__":
        return True
    return not str(vars(module).get("__file__") or LIBRARIES[0]).startswith(LIBRARIES)


def _content(part: Any) -> bytes:
    """What a part adds to a fingerprint, besides the parts inside it."""
    if type(part) in _PLAIN:
        return repr(part).encode()
    if isinstance(part, FunctionType | ModuleType | type):
        is_ours = str(getattr(part, "__module__", "")).startswith("snake_env")
        return f"{part.__name__} {__version__ * is_ours}".encode()
    name = type(part).__name__.encode()
    if isinstance(part, list | tuple | dict | set | frozenset):
        return name + b"%d" % len(part)
    if _inside(part, 0) is not None or "random" in type(part).__module__:
        return name
    with suppress(Exception):  # what can't be read counts by its type alone
        return name + _stored_in(part)
    return name


def _stored_in(part: Any) -> bytes:
    """Of a library's object. Where it is a network, only its weights count."""
    part = getattr(part, "policy", part)
    if hasattr(part, "py_func"):  # compiled by numba
        return fingerprint(part.py_func).encode()
    if hasattr(part, "state_dict"):
        return fingerprint(dict(part.state_dict())).encode()
    if hasattr(part, "__array__"):
        numbers = np.asarray(part.detach().cpu() if hasattr(part, "detach") else part)
        sample = numbers.flat[:: numbers.size // _MOST_NUMBERS + 1]
        return f"{numbers.dtype} {numbers.shape}".encode() + sample.tobytes()
    if isinstance(weights := getattr(part, "weights", part), Weights):
        return fingerprint(weights.arrays, weights.options, weights.settings).encode()
    return pickle.dumps(part)
