"""Many saved games in one value that never changes. Each kernel has its own kind."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, overload

import numpy as np

from snake_env import checks
from snake_env.engine.chance import Seeds, seeds_for_each
from snake_env.engine.kernel import redraw_futures

One = TypeVar("One")
Many = TypeVar("Many", bound="Frozen")
Rules = Any  # of either kernel


class Kind(NamedTuple):
    layout: int  # of pickles. Raise it when the meaning of `per_game`'s arrays changes
    game_options: Sequence[str]  # those that must agree
    per_game: Callable[[Any], list[np.ndarray]]  # a batch's arrays that have a row for each game
    spare: Callable[[Rules], Any]  # a spare game, through which a single state goes in or out
    from_one: Callable[[object], Any]
    blank_like: Callable[[Any, int], Any]


class Frozen(Sequence[One]):
    _kind: ClassVar[Kind]
    _rules: Rules  # None only if there are no states
    _arrays: tuple[np.ndarray, ...]  # compiled code trusts these, so each lies over immutable bytes

    def __init__(self, parts: Iterable[One | Self]) -> None:
        if not isinstance(parts, Iterable) or isinstance(parts, str):
            raise ValueError(f"expected States, or a list of states, not {checks.show(parts)}")
        kind, ours = self._kind, type(self)
        given = [parts] if isinstance(parts, Frozen) else parts
        pieces = [part if isinstance(part, ours) else kind.from_one(part) for part in given]
        pieces = [piece for piece in pieces if len(piece)]
        self._rules = pieces[0]._rules if pieces else None
        for piece in pieces:
            refuse_other_rules(piece._rules, self._rules, kind.game_options)
        columns = zip(*[piece._arrays for piece in pieces], strict=True)
        self._arrays = tuple(_immutable(np.concatenate(column)) for column in columns)

    def __len__(self) -> int:
        return len(self._arrays[0]) if self._arrays else 0

    @overload
    def __getitem__(self, index: int | np.integer) -> One: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | Sequence[int]) -> Self: ...
    def __getitem__(self, index: object) -> One | Self:
        rows = _rows(index, len(self))
        arrays = [array.take(rows.ravel(), 0) for array in self._arrays]
        picked = freeze(type(self), self._rules, arrays)
        if rows.ndim:
            return picked
        spare = self._kind.spare(self._rules)
        with spare.lock:
            put(picked, spare, spare.all)
            return spare.get_state(0)

    def __iter__(self) -> Iterator[One]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<States of {len(self):,} games>"

    def __reduce__(self) -> tuple[object, ...]:
        arrays = [(array.tobytes(), array.dtype.str, array.shape) for array in self._arrays]
        return _unpickled, (type(self), self._kind.layout, self._rules, arrays)


def freeze(kind: type[Many], rules: Rules, arrays: Iterable[np.ndarray]) -> Many:
    states = kind.__new__(kind)
    states._rules, states._arrays = rules, tuple(map(_immutable, arrays))
    return states


def take(kind: type[Many], games: Any, which: np.ndarray) -> Many:
    games.require_start()
    with games.lock:
        arrays = [array.take(which, 0) for array in kind._kind.per_game(games.batch)]
    return freeze(kind, games.rules, arrays)


def put(states: Frozen, games: Any, which: np.ndarray) -> None:
    """Put the states in place of these games, or change nothing."""
    if len(states) != len(which):
        raise ValueError(f"expected {len(which)} states, one a game, not {len(states)}")
    if len(which) > 1 and len(np.unique(which)) < len(which):
        raise ValueError("`which` names a game twice")
    if len(which) < games.count:
        games.require_start()
    with games.lock:
        thaw(states, games.rules, games.batch, which)
        games.started = True


def thaw(states: Frozen, rules: Rules, batch: Any, rows: np.ndarray | slice = slice(None)) -> None:
    """Write the states into a batch that has these rules."""
    if len(states):
        refuse_other_rules(states._rules, rules, states._kind.game_options)
        for array, saved in zip(states._kind.per_game(batch), states._arrays, strict=True):
            array[rows] = saved


def in_own_batch(kind: type[Frozen], games: Any, given: Any, seeds: Seeds) -> Any:
    """The states under the rewards, view and step limit of `games`. `seeds` redraw their future."""
    states = given if isinstance(given, kind) else kind(given)
    batch = kind._kind.blank_like(games.batch, len(states))
    thaw(states, games.rules, batch)
    if seeds is not None:
        redraw_futures(batch.games, *seeds_for_each(seeds, len(states)))
    return batch


def refuse_other_rules(theirs: Rules, ours: Rules, names: Iterable[str]) -> None:
    for name in names if theirs is not ours else ():
        their_value, our_value = getattr(theirs, name), getattr(ours, name)
        if their_value != our_value:
            raise ValueError(
                f"a state is from other rules: it has {name}={checks.show(their_value)}, "
                f"not {checks.show(our_value)}"
            )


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


def _unpickled(
    kind: type[Many], layout: int, rules: Rules, arrays: list[tuple[bytes, str, tuple[int, ...]]]
) -> Many:
    if layout != kind._kind.layout:
        raise ValueError("these states were pickled by another release of gymnasium-snake")
    return freeze(
        kind, rules, [np.frombuffer(data, dtype).reshape(shape) for data, dtype, shape in arrays]
    )
