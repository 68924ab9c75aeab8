"""Checks on values that users give. Each error names the value and what is allowed."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Collection
from typing import Any

import numpy as np

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 60


def show(value: object) -> str:
    """Quote a user's value: short, and with control characters escaped."""
    return _brief.repr(value)


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    span = f"of {least} or more" if most is None else f"from {least} to {most}"
    raise ValueError(f"{name} must be a whole number {span}, not {show(value)}")


def real_number(name: str, value: Any) -> float:
    # Stable-Baselines3 keeps rewards as float32, which ends at 3e38.
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and abs(value) <= 1e30 and not math.isnan(value):
        return float(value)
    raise ValueError(f"{name} must be a number from -1e30 to 1e30, not {show(value)}")


def flag(name: str, value: Any) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {show(value)}")


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if isinstance(value, str) and value in allowed:
        return str(value)
    close = difflib.get_close_matches(value[:60].lower(), allowed) if isinstance(value, str) else []
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"unknown {name} {show(value)}.{hint} Choose from: {', '.join(allowed)}")


def actions(value: Any, how_many: int, choices: int) -> np.ndarray:
    """Return `how_many` actions as a flat int64 array. Shape (N, 1) counts as (N,)."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0)
    if array.size != how_many or (array.ndim and len(array) != how_many):
        raise ValueError(f"expected {how_many} action(s), one a game, not {show(value)}")
    allowed = f"an action must be a whole number from 0 to {choices - 1}"
    if array.dtype.kind not in "iub":
        raise ValueError(f"{allowed}, not {show(value)}")
    flat = array.astype(np.int64, copy=False).ravel()
    unsigned = flat.view(np.uint64)  # negatives turn huge, so one comparison checks both ends
    if unsigned.max() >= choices:
        game = int((unsigned >= choices).argmax())
        where = f" (game {game})" if how_many > 1 else ""
        raise ValueError(f"{allowed}, not {array.flat[game]}{where}")
    return flat
