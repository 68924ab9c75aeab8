"""Checks on values that users give. Each error names the value and what is allowed."""

import difflib
import numbers
import re
import reprlib
import warnings
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

MAX_STEPS = 2**62
# Python calls these unprintable, but names in Persian, Hindi or Japanese need the last four.
_PART_OF_TEXT = "\n\N{ZWNJ}\N{ZWJ}\N{NBSP}\N{IDEOGRAPHIC SPACE}"
_INT64 = np.dtype(np.int64)
_NUMBERING = (
    ". An action is one number: 0 up, 1 right, 2 down or 3 left; "
    "or with action_type='relative', 0 straight, 1 left or 2 right"
)
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 60


def show(value: object) -> str:
    """Quote a user's value: short, and with control characters escaped."""
    return _short.repr(value)


def printable(text: str) -> str:
    """Escape whatever a terminal would take as a command."""
    return "".join(c if c.isprintable() or c in _PART_OF_TEXT else repr(c)[1:-1] for c in text)


def in_one_line(text: str) -> str:
    """For a name, which must not begin a row of its own in a table."""
    return printable(text).replace("\n", r"\n")


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    span = f"of {least} or more" if most is None else f"from {least} to {most}"
    raise ValueError(f"{name} must be a whole number {span}, not {show(value)}")


def picture_size(name: str, value: object) -> int:
    return whole_number(name, value, 64, 4096)


def real_number(
    name: str, value: Any, least: float | None = None, most: float | None = None
) -> float:
    # Stable-Baselines3 keeps rewards as float32, which ends at 3e38.
    least = -1e30 if least is None else least
    most = 1e30 if most is None else most
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and least <= value <= most:
        return float(value)
    span = f"from {least:g} to {most:g}".replace("e+", "e")
    raise ValueError(f"{name} must be a number {span}, not {show(value)}")


def flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {show(value)}")


def callables(name: str, value: object) -> tuple[Callable[..., Any], ...]:
    """A list of them, or None for an empty one."""
    given = () if value is None else value
    if not isinstance(given, list | tuple) or not all(map(callable, given)):
        raise ValueError(f"{name} must be a list of callables, not {show(value)}")
    return tuple(given)


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if isinstance(value, str) and value in allowed:
        return str(value)
    raise ValueError(unknown(name, value, allowed))


def unknown(name: str, value: object, allowed: Collection[str]) -> str:
    meant = likely_meant(value, allowed) if isinstance(value, str) else None
    hint = f" Did you mean {meant!r}?" if meant else ""
    return f"unknown {name} {show(value)}.{hint} Choose from: {', '.join(allowed)}"


def likely_meant(typed: str, known: Collection[str]) -> str | None:
    """The known name with the same words, give or take their order, case and a slip in each."""
    scored = [(_likeness(typed[:60], name), name) for name in known]
    likeness, name = max(scored, default=(0, None))
    return name if likeness >= 0.8 else None


def _likeness(one: str, other: str) -> float:
    """Word by word, since a shared word such as `reward_` makes unlike names look alike."""
    ours, theirs = (re.findall(r"[^\W_]+", name.lower()) for name in (one, other))
    if "".join(ours) == "".join(theirs) or sorted(ours) == sorted(theirs):
        return 1
    if len(ours) != len(theirs):
        return 0
    return min(
        difflib.SequenceMatcher(None, a, b).ratio() for a, b in zip(ours, theirs, strict=True)
    )


def step_limit(max_steps: int | None) -> int:
    if max_steps is None or (isinstance(max_steps, int) and max_steps == -1):
        return MAX_STEPS
    return whole_number("max_episode_steps, unless None or -1,", max_steps, 1, MAX_STEPS)


def reset_options(options: object, keys: Collection[str]) -> Mapping[str, object]:
    """Libraries pass keys of their own, so one that looks like a slip only earns a warning."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"reset's options must be a dict or None, not {show(options)}")
    for key in options.keys() - {*keys, "reset_mask"}:
        if meant := likely_meant(str(key), keys):
            message = f"reset's option {key!r} is ignored. Did you mean {meant!r}?"
            warnings.warn(message, stacklevel=5)
    return options


def as_array(value: object) -> np.ndarray:
    """Lists of uneven lengths give an array of one None, which every check then refuses."""
    try:
        return np.asarray(value)
    except ValueError:
        return np.array([None])


def cells(name: str, value: object, width: int, height: int) -> np.ndarray:
    """Return [[x, y], ...] as the int32 numbers of those cells, in an array of our own."""
    pairs = as_array(value).copy()  # which no other thread can change after the checks
    if pairs.shape in ((0,), (0, 2)):
        return np.empty(0, np.int32)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise ValueError(f"{name} must be [[x, y], ...] in whole numbers, not {show(value)}")
    x, y = pairs.T
    try:
        return np.asarray(np.ravel_multi_index((y, x), (height, width)), np.int32)
    except ValueError:
        is_outside = ((pairs < 0) | (pairs >= (width, height))).any(axis=1)
        raise ValueError(
            f"{name} has cell {pairs[is_outside][0].tolist()}, which is off the board: "
            f"x is 0 to {width - 1} and y is 0 to {height - 1}"
        ) from None


def actions(value: object, how_many: int, choices: int) -> np.ndarray:
    """Return `how_many` actions as a flat int64 array. Shape (N, 1) counts as (N,)."""
    array = as_array(value)
    if array.shape == (how_many,) == (1,) and array.dtype == _INT64 and 0 <= array.item() < choices:
        return array  # as below, in a quarter of the time
    if array.size != how_many or (array.ndim and len(array) != how_many):
        is_one_hot = array.shape[-1:] in ((3,), (4,)) and array.size == how_many * array.shape[-1]
        hint = _NUMBERING if is_one_hot else ""
        raise ValueError(f"expected {how_many} action(s), one a game, not {show(value)}{hint}")
    allowed = f"an action must be a whole number from 0 to {choices - 1}"
    if array.dtype.kind not in "iub" and how_many:
        raise ValueError(f"{allowed}, not {show(value)}")
    flat = array.astype(np.int64, copy=False).ravel()
    unsigned = flat.view(np.uint64)  # negatives turn huge, so one comparison checks both ends
    if how_many and unsigned[unsigned.argmax()] >= choices:  # `max` takes longer to set out
        game = int((unsigned >= choices).argmax())
        where = f" (game {game})" if how_many > 1 else ""
        raise ValueError(f"{allowed}, not {array.flat[game]}{where}")
    return flat


def action_table(value: object, games: int, seats: int, choices: int) -> np.ndarray:
    """Return int64 (games, seats). With one seat, shape (games,) counts too."""
    if seats == 1:
        return actions(value, games, choices)[:, None]
    array = as_array(value)
    if array.shape != (games, seats) and (games or array.size):
        raise ValueError(f"expected actions of shape ({games}, {seats}), not {show(value)}")
    table = array.astype(np.int64, "C") if array.dtype.kind in "iub" else np.full(array.shape, -1)
    if table.view(np.uint64).max(initial=0) >= choices:  # negatives turn huge
        raise ValueError(
            f"an action must be a whole number from 0 to {choices - 1}, unlike in {show(value)}"
        )
    return table.reshape(games, seats)


def games(which: object, count: int) -> np.ndarray:
    """Return as int64 the games that numbers, a slice or a mask pick. None picks them all."""
    if which is None or isinstance(which, slice):
        return np.arange(*(which or slice(None)).indices(count), dtype=np.int64)
    picked = np.atleast_1d(as_array(which))
    if picked.dtype == np.bool_ and picked.shape == (count,):
        return np.flatnonzero(picked)
    if picked.ndim > 1 or (picked.size and picked.dtype.kind not in "iu"):
        raise ValueError(f"`which` must be games' numbers or {count} bools, not {show(which)}")
    missing = picked[(picked < 0) | (picked >= count)]
    if len(missing):
        raise ValueError(f"there is no game {missing[0]}: they go from 0 to {count - 1}")
    return picked.astype(np.int64)


def weights(value: object, how_many: int) -> np.ndarray:
    """Return `how_many` weights as float64, scaled so that the largest is 1."""
    array = as_array(value)
    if array.shape != (how_many,) or array.dtype.kind not in "iufb":
        raise ValueError(
            f"expected {how_many:,} weights, a number for each level, not {show(value)}"
        )
    array = array.astype(np.float64)
    if not (np.isfinite(array).all() and array.min() >= 0 and array.max() > 0):
        raise ValueError(f"weights must be finite, 0 or more, and not all 0, unlike {show(value)}")
    return array / array.max()
