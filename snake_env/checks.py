"""Checks on values that users give. Each error names the value and what is allowed."""

import difflib
import numbers
import re
import reprlib
from collections.abc import Collection

import numpy as np

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60


def show(value: object) -> str:
    """Quote a user's value: short, and with control characters escaped."""
    return _brief.repr(value)


def printable(text: str) -> str:
    """Escape whatever a terminal would take as a command."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    span = f"of {least} or more" if most is None else f"from {least} to {most}"
    raise ValueError(f"{name} must be a whole number {span}, not {show(value)}")


def picture_size(name: str, value: object) -> int:
    return whole_number(name, value, 64, 4096)


def real_number(name: str, value: object) -> float:
    # Stable-Baselines3 keeps rewards as float32, which ends at 3e38.
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and abs(value) <= 1e30:  # type: ignore[arg-type]
        return float(value)  # type: ignore[arg-type]
    raise ValueError(f"{name} must be a number from -1e30 to 1e30, not {show(value)}")


def flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {show(value)}")


def choice(name: str, value: object, allowed: Collection[str]) -> str:
    if isinstance(value, str) and value in allowed:
        return str(value)
    meant = likely_meant(value, allowed) if isinstance(value, str) else None
    hint = f" Did you mean {meant!r}?" if meant else ""
    raise ValueError(f"unknown {name} {show(value)}.{hint} Choose from: {', '.join(allowed)}")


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


def actions(value: object, how_many: int, choices: int) -> np.ndarray:
    """Return `how_many` actions as a flat int64 array. Shape (N, 1) counts as (N,)."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0)
    if array.size != how_many or (array.ndim and len(array) != how_many):
        raise ValueError(f"expected {how_many} action(s), one a game, not {show(value)}")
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
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0)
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
    try:
        picked = np.array(which, ndmin=1)
    except ValueError:
        picked = np.empty(1)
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
    try:
        array = np.array(value)
    except ValueError:
        array = np.empty(0)
    if array.shape != (how_many,) or array.dtype.kind not in "iufb":
        raise ValueError(
            f"expected {how_many:,} weights, a number for each level, not {show(value)}"
        )
    array = array.astype(np.float64)
    if not (np.isfinite(array).all() and array.min() >= 0 and array.max() > 0):
        raise ValueError(f"weights must be finite, 0 or more, and not all 0, unlike {show(value)}")
    return array / array.max()
