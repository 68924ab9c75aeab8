"""Many saved games in one value, and what a batch can do with them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import kernel
from snake_env.engine.batch import Batch, Report, blank_report
from snake_env.engine.chance import Seeds, seeds_for_each
from snake_env.engine.games import Games
from snake_env.engine.layout import blank_like, per_game
from snake_env.rules import Board, Rules, State
from snake_env.rules.options import OPTIONS

_LAYOUT = 1  # of pickled states. Raise it when `per_game` or the meaning of a stamp changes
_GAME_OPTIONS = [name for name, option in OPTIONS.items() if option.changes == "game"]


class States(Sequence[State]):
    """Saved games under the same rules, from a batch's `get_states`. They never change.

    `states[3]` is a `State`. A slice, an array of indices or a mask picks `States`, as in NumPy.
    `States([...])` joins any mix of the two.
    """

    _rules: Rules | None  # None only if there are no states
    # As `per_game` lists them. Compiled code trusts these, so each lies over immutable bytes.
    _arrays: tuple[np.ndarray, ...]

    def __init__(self, parts: Iterable["State | States"]) -> None:
        if not isinstance(parts, Iterable) or isinstance(parts, str):
            raise ValueError(f"expected States, or a list of states, not {checks.show(parts)}")
        each = [parts] if isinstance(parts, States) else map(_as_states, parts)
        pieces = [piece for piece in each if len(piece)]
        self._rules = pieces[0]._rules if pieces else None
        for piece in pieces:
            _refuse_other_rules(piece._rules, self._rules)
        columns = zip(*[piece._arrays for piece in pieces], strict=True)
        self._arrays = tuple(_frozen(np.concatenate(column)) for column in columns)

    def __len__(self) -> int:
        return len(self._arrays[0]) if self._arrays else 0

    @overload
    def __getitem__(self, index: int | np.integer) -> State: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | Sequence[int]) -> "States": ...
    def __getitem__(self, index: object) -> "State | States":
        rows = _rows(index, len(self))
        picked = _made_of(self._rules, [array.take(rows.ravel(), 0) for array in self._arrays])
        if rows.ndim:
            return picked
        desk = _desk(self._rules)
        with desk.lock:
            restore(desk, picked, desk.all, None)
            return desk.get_state(0)

    def __iter__(self) -> Iterator[State]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, States) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<States of {len(self):,} games>"

    def __reduce__(self) -> tuple[object, ...]:
        contents = [array.tobytes() for array in self._arrays]
        return _unpickled, (_LAYOUT, self._rules, len(self), contents)


def save(games: Games, which: np.ndarray) -> States:
    games.require_start()
    with games.lock:
        return _made_of(games.rules, [array.take(which, 0) for array in per_game(games.batch)])


def restore(games: Games, states: States, which: np.ndarray, seeds: Seeds) -> None:
    """Put the states in place of these games, or change nothing."""
    if len(np.unique(which)) < len(which):
        raise ValueError("`which` names a game twice")
    if len(which) < games.count:
        games.require_start()
    loaded = _loaded(games, states, seeds)
    if len(loaded.games) != len(which):
        raise ValueError(f"expected {len(which)} states, one a game, not {len(loaded.games)}")
    with games.lock:
        for live, saved in zip(per_game(games.batch), per_game(loaded), strict=True):
            live[which] = saved
        games.started = True


def simulate(
    games: Games, states: States, actions: ArrayLike, seeds: Seeds
) -> tuple[States, np.ndarray, Report, np.ndarray | None]:
    """Return the states after a move, the rewards, a report, and the levels if there are any."""
    batch = _loaded(games, states, seeds)
    count = len(batch.games)
    checked = checks.actions(actions, count, games.actions)
    rewards, report = np.empty(count), blank_report(count, games.actions)
    kernel.advance(batch, checked, rewards, report)
    levels = None if batch.pool is None else batch.rules["number"][batch.pool.slots]
    return _made_of(games.rules, per_game(batch)), rewards, report, levels


def observe(games: Games, states: States) -> np.ndarray:
    batch = _loaded(games, states, None)
    count, observer = len(batch.games), games.observer
    observations: np.ndarray = np.empty((count, *observer.shape), observer.dtype)
    observer.fill(batch, np.arange(count, dtype=np.int64), observations)
    return observations


def _loaded(games: Games, given: States, seeds: Seeds) -> Batch:
    """A batch of its own for the states, under the rewards, view and step limit of `games`."""
    states = States(given) if type(given) is not States else given
    batch = blank_like(games.batch, len(states))
    if len(states):
        _refuse_other_rules(states._rules, games.rules)
        for blank, saved in zip(per_game(batch), states._arrays, strict=True):
            blank[:] = saved
    if seeds is not None:
        kernel.redraw_futures(batch.games, *seeds_for_each(seeds, len(states)))
    return batch


def _refuse_other_rules(theirs: Rules | None, ours: Rules | None) -> None:
    if theirs is ours:
        return
    for name in _GAME_OPTIONS:
        their_value, our_value = getattr(theirs, name), getattr(ours, name)
        if their_value != our_value:
            raise ValueError(
                f"these states are from other rules: they have {name}={checks.show(their_value)}, "
                f"not {checks.show(our_value)}"
            )


def _as_states(part: object) -> States:
    if isinstance(part, States):
        return part
    if not isinstance(part, State) or not isinstance(part.board, Board):
        raise ValueError(f"a state must come from get_state(), not be {checks.show(part)}")
    desk = _desk(part.env_rules or part.board.rules)
    with desk.lock:
        desk.set_state(0, part)
        desk.batch.games["steps"] = 0
        return save(desk, desk.all)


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


@lru_cache(maxsize=8)
def _desk(rules: Rules) -> Games:
    """A spare game, through which a single state goes in or out."""
    return Games(rules, 1)


def _frozen(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def _made_of(rules: Rules | None, arrays: Iterable[np.ndarray]) -> States:
    states = States.__new__(States)
    states._rules, states._arrays = rules, tuple(map(_frozen, arrays))
    return states


def _unpickled(layout: int, rules: Rules | None, count: int, contents: list[bytes]) -> States:
    if layout != _LAYOUT:
        raise ValueError("these states were pickled by another release of gymnasium-snake")
    if rules is None:
        return States([])
    examples = per_game(_desk(rules).batch)
    arrays = [
        np.frombuffer(content, example.dtype).reshape(count, *example.shape[1:])
        for content, example in zip(contents, examples, strict=True)
    ]
    return _made_of(rules, arrays)
