"""Many saved games in one value that never changes."""

import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self, TypeVar, overload

import numpy as np

from snake_env.api.games import EngineT
from snake_env.base import checks
from snake_env.compiler import rng
from snake_env.engine.base_engine import Arrays, BaseEngine, StateT
from snake_env.rules.base_rules import BaseRules

StatesT = TypeVar("StatesT", bound="BaseStates")
_LAYOUT = 1  # of pickles. Raise it when the meaning of an engine's `per_game` changes


class BaseStates(Sequence[StateT]):
    _engine_type: ClassVar[type[BaseEngine]]
    _state_type: ClassVar[type]
    _rules: Any = None  # the BaseRules of all its states, if it has any
    _arrays: tuple[np.ndarray, ...]  # compiled code trusts these, so each lies over immutable bytes

    def __init__(self, parts: Iterable[StateT | Self]) -> None:
        if not isinstance(parts, Iterable) or isinstance(parts, str):
            raise ValueError(f"expected States, or a list of states, not {checks.show(parts)}")
        given = [parts] if isinstance(parts, BaseStates) else parts
        pieces = [part if isinstance(part, type(self)) else self._of_one(part) for part in given]
        pieces = [piece for piece in pieces if len(piece)]
        for piece in pieces:
            self._rules = pieces[0]._rules
            self._rules.refuse_other_game(piece._rules)
        columns = zip(*[piece._arrays for piece in pieces], strict=True)
        self._arrays = tuple(_immutable(np.concatenate(column)) for column in columns)

    def get_arrays(self, *names: str) -> Arrays:
        """As a batch's `get_arrays`, with a row for each state."""
        return loaded(self).arrays(names)

    def __len__(self) -> int:
        return len(self._arrays[0]) if self._arrays else 0

    @overload
    def __getitem__(self, index: int | np.integer) -> StateT: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | Sequence[int]) -> Self: ...
    def __getitem__(self, index: object) -> StateT | Self:
        rows = _rows(index, len(self))
        arrays = [array.take(rows.ravel(), 0) for array in self._arrays]
        picked = _of_arrays(type(self), self._rules, arrays)
        if rows.ndim:
            return picked
        return loaded(picked).get_state(0)

    def __iter__(self) -> Iterator[StateT]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<States of {len(self):,} games>"

    def __reduce__(self) -> tuple[object, ...]:
        arrays = [(array.tobytes(), array.dtype.str, array.shape) for array in self._arrays]
        content = pickle.dumps((type(self), _LAYOUT, self._rules, arrays))
        return _unpickled_if_whole, (content, zlib.crc32(content))

    def _of_one(self, state: Any) -> Self:
        rules = getattr(getattr(state, "board", None), "rules", None)
        if not (isinstance(state, self._state_type) and isinstance(rules, BaseRules)):
            raise ValueError(
                f"expected a state of this game, from get_state(), not {checks.show(state)}"
            )
        spare = self._engine_type.spare(getattr(state, "env_rules", None) or rules)
        spare.set_state(0, state)
        return save(type(self), spare)


def save(kind: type[StatesT], engine: BaseEngine, which: np.ndarray | None = None) -> StatesT:
    """The states of all the engine's games, or of these."""
    arrays = [array if which is None else array.take(which, 0) for array in engine.per_game()]
    return _of_arrays(kind, engine.rules, arrays)


def load(kind: type[BaseStates], given: Any, like: EngineT, seeds: rng.Seeds = None) -> EngineT:
    """The states as games under the rewards, view and step limit of `like`, which stays as it is.

    `seeds` draw their future anew.
    """
    states = given if isinstance(given, kind) else kind(given)
    engine = like.blank(len(states))
    if len(states):
        like.rules.refuse_other_game(states._rules)
        for array, saved in zip(engine.per_game(), states._arrays, strict=True):
            array[:] = saved
    if seeds is not None:
        rng.reseed(engine.batch.games, *rng.seeds_for_each(seeds, len(states)))
    return engine


def loaded(states: BaseStates) -> Any:
    """The states as games under their own rules, in an engine that nobody else has."""
    if states._rules is None:
        raise ValueError("these States were made of an empty list, so they have no board")
    return load(type(states), states, states._engine_type.spare(states._rules))


def _of_arrays(kind: type[StatesT], rules: BaseRules, arrays: Iterable[np.ndarray]) -> StatesT:
    states = kind.__new__(kind)
    states._rules = rules
    states._arrays = tuple(map(_immutable, arrays))
    return states


def _rows(index: object, count: int) -> np.ndarray:
    """The rows that an index picks: one without an axis, or a list."""
    if isinstance(index, slice):
        return np.arange(*index.indices(count))
    rows = np.asarray(index)
    if rows.dtype == np.bool_ and rows.shape == (count,):
        return np.flatnonzero(rows)
    if rows.shape == (0,):
        return np.empty(0, np.int64)
    if rows.dtype.kind not in "iu" or rows.ndim > 1 or isinstance(index, tuple):
        raise IndexError(
            f"pick states by a number, a slice, a list of numbers or {count} bools, "
            f"not {checks.show(index)}"
        )
    for extreme in (int(rows.min()), int(rows.max())):
        if not -count <= extreme < count:
            raise IndexError(f"there is no state {extreme}: there are {count:,}")
    return rows.astype(np.int64)


def _immutable(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def _unpickled_if_whole(content: bytes, checksum: int) -> Any:
    if not isinstance(content, bytes) or zlib.crc32(content) != checksum:
        raise ValueError("these pickled states are damaged")
    return _unpickled(*pickle.loads(content))


def _unpickled(kind: type[StatesT], layout: int, rules: BaseRules, arrays: list[Any]) -> StatesT:
    if layout != _LAYOUT:
        raise ValueError("these states were pickled by another release of gymnasium-snake")
    columns = [np.frombuffer(data, dtype).reshape(shape) for data, dtype, shape in arrays]
    return _of_arrays(kind, rules, columns)
