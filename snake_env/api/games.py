"""Guarding an engine: no game is read before it has begun, and one thread at a time is let in."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from snake_env.base import checks
from snake_env.compiler import rng
from snake_env.compiler.threads import Threads
from snake_env.engine.base_engine import BaseEngine, Info, Report

EngineT = TypeVar("EngineT", bound=BaseEngine)


class Games(Generic[EngineT]):
    """Compiled code trusts the engine's arrays to agree, so whoever uses `engine` holds `lock`."""

    def __init__(self, engine: EngineT, num_threads: int = 1) -> None:
        engine.threads = Threads(checks.whole_number("num_threads", num_threads, 1, 256))
        self.engine = engine
        self.all = engine.all
        self.count = len(engine.all)
        self.lock = threading.RLock()
        self.started = False
        self.fills_observations = True
        # A game listed here takes its next seed from that generator, not from the game before.
        self.seed_sources: dict[int, np.random.Generator] = {}

    def __reduce__(self) -> tuple[object, ...]:
        with self.lock:
            arrays = [array.copy() for array in self.engine.changing_arrays()]
            state = {"started": self.started, "seed_sources": dict(self.seed_sources)}
        return _restored, (self.engine.make_again, self.engine.threads.count, arrays), state

    def reset(
        self, which: np.ndarray, seeds: Sequence[int | None] | None = None, position: object = None
    ) -> None:
        """Start new games. `seeds` go with `which`; None carries on from the game before."""
        if len(which) < self.count:
            self.require_start()
        with self.lock:
            if seeds is not None or self.seed_sources:
                is_seeded = self._set_seeds(which, [None] * len(which) if seeds is None else seeds)
                self.engine.reset(which[is_seeded], position, True)
                which = which[~is_seeded]
            self.engine.reset(which, position, False)
            self.started = True

    def step(
        self, actions: ArrayLike, which: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """Return observations, rewards and a report. A game that was over starts anew instead."""
        self.require_start()
        engine = self.engine
        which = self.all if which is None else which
        observations = engine.blank_observations(len(which))
        rewards, report = engine.blank_results(len(which))
        with self.lock:
            moves = engine.checked_moves(which, actions)
            to_reseed = None
            if self.seed_sources:
                to_reseed = engine.report(which).ended & np.isin(which, list(self.seed_sources))
            to_fill = observations if self.fills_observations else None
            engine.step(which, moves, True, rewards, report, to_fill)
            if to_reseed is not None:
                self.restart(which, np.flatnonzero(to_reseed), observations, report)
        return observations, rewards, report

    def restart(
        self, which: np.ndarray, rows: np.ndarray, observations: np.ndarray, report: Report
    ) -> None:
        """Start new games in these rows of a step's results, and write over those rows."""
        with self.lock:
            self.reset(which[rows])
            observations[rows] = self.engine.observe(which[rows])
            for column, fresh in zip(report, self.engine.report(which[rows]), strict=True):
                column[rows] = fresh

    def __enter__(self) -> EngineT:
        """`with games as engine:` is the way to read or change games that have begun."""
        self.require_start()
        self.lock.acquire()
        return self.engine

    def __exit__(self, *_: object) -> None:
        self.lock.release()

    def observe(self, which: np.ndarray) -> tuple[np.ndarray, Info]:
        """The observations and infos of these games."""
        with self as engine:
            return engine.observe(which), engine.infos(which, engine.report(which))

    def report(self, which: np.ndarray) -> Any:
        with self as engine:
            return engine.report(which)

    def board(self, i: int) -> Any:
        with self as engine:
            return engine.board(i)

    def boards(self) -> tuple[Any, ...]:
        with self as engine:
            return tuple(map(engine.board, range(self.count)))

    def steps_made(self, i: int) -> int:
        return self.engine.steps_made(i)

    @contextmanager
    def unobserved(self) -> Iterator[None]:
        """Meanwhile a step's observations are blank, for a wrapper that makes its own."""
        with self.lock:
            self.fills_observations = False
            try:
                yield
            finally:
                self.fills_observations = True

    def draw_next_seeds_from(self, generator: np.random.Generator, which: Iterable[int]) -> None:
        if not isinstance(generator, np.random.Generator):
            raise ValueError(f"np_random must be a NumPy Generator, not {checks.show(generator)}")
        with self.lock:
            self.seed_sources |= dict.fromkeys(which, generator)

    def require_start(self) -> None:
        if not self.started:
            raise ResetNeeded("there is no game yet: call reset() first")

    def close(self) -> None:
        with self.lock:
            self.engine.threads.close()

    def _set_seeds(self, which: np.ndarray, seeds: Sequence[int | None]) -> np.ndarray:
        """Return which of these games have a new seed."""
        bits, is_seeded = rng.seeds_for_each(seeds, len(which))
        for row, i in enumerate(which.tolist() if self.seed_sources else ()):
            source = self.seed_sources.pop(i, None)
            if source is not None and not is_seeded[row]:
                bits[row] = source.integers(2**63)
                is_seeded[row] = True
        self.engine.batch.games["seed"][which[is_seeded]] = bits[is_seeded]
        return is_seeded


class BaseGame(Generic[EngineT]):
    """Game `index` of a batch, most often of a batch of one. It never starts anew by itself."""

    def __init__(self, games: Games[EngineT], index: int = 0) -> None:
        self.games = games
        self.engine = games.engine
        self.index = index
        self.which = games.all[index : index + 1]

    def restart(self, seed: int | None = None, position: object = None) -> None:
        games = self.games
        if games.seed_sources or not games.started:
            games.reset(self.which, [seed], position)
            return
        with games.lock:  # the same, in a third of the time
            if seed is not None:
                self.engine.batch.games["seed"][self.index] = rng.seed_bits(seed)
            self.engine.reset(self.which, position, seed is not None)

    def board(self) -> Any:
        return self.games.board(self.index)

    def get_state(self) -> Any:
        with self.games as engine:
            return engine.get_state(self.index)

    def set_state(self, state: object, seed: int | None = None) -> None:
        new_future = None if seed is None else rng.seeds_for_each([seed], 1)
        if self.games.count > 1:
            self.games.require_start()
        with self.games.lock:
            self.engine.set_state(self.index, state)
            if new_future is not None:
                rng.reseed(self.engine.batch.games[self.index : self.index + 1], *new_future)
            self.games.started = True

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.games, self.index)


def _restored(make_engine: Any, num_threads: int, arrays: list[np.ndarray]) -> Games:
    games = Games(make_engine(), num_threads)
    for ours, saved in zip(games.engine.changing_arrays(), arrays, strict=True):
        ours[:] = saved
    return games
