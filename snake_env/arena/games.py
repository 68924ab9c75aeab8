"""Arena games: this checks what it is given, and lets one thread at a time at the kernel."""

import threading
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.arena import kernel, observations, positions, starts
from snake_env.arena.batch import Batch, Report, allocate, blank_report, bytes_per_game, per_game
from snake_env.arena.board import Board, Cause, State
from snake_env.arena.options import Rules
from snake_env.arena.positions import Position
from snake_env.engine.chance import Seeds, seeds_for_each
from snake_env.engine.games import DIRECTION_SETS, step_limit
from snake_env.engine.jit import without_dispatch
from snake_env.engine.kernel import redraw_futures
from snake_env.engine.layout import refuse_too_many_games
from snake_env.rules.geometry import TURNS

_CAUSES = tuple(Cause)
_TURNS = np.array(TURNS)
Results = tuple[np.ndarray, Report]  # rewards, and a report


class Games:
    """`count` games under the same rules. Where a method takes `which`, it lists games by index.

    Results have a column for each snake; in a duel, only for snake 0.
    """

    def __init__(
        self, rules: Rules, count: int = 1, max_steps: int | None = None, is_duel: bool = False
    ) -> None:
        self.rules, self.is_duel = rules, is_duel
        self.count = checks.whole_number("num_envs", count, 1)
        self.max_steps = step_limit(max_steps)
        self.seats = 1 if is_duel else rules.num_snakes
        space = observations.space_of(rules)
        self._shape, self._dtype = (self.seats, *space.shape), space.dtype
        # An observation counts six times: two in the caller's hands, and its space's bounds.
        bytes_each = bytes_per_game(rules) + 6 * self.seats * space.low.nbytes
        refuse_too_many_games(self.count, bytes_each)
        self.batch = allocate(rules, self.count, self.max_steps, is_duel)
        self.all = np.arange(self.count, dtype=np.int64)
        self._no_seeds = np.zeros(self.count, np.uint64), np.zeros(self.count, np.bool_)
        self.lock = threading.RLock()
        self.started = False

    def __reduce__(self) -> tuple[object, ...]:
        with self.lock:
            state = [array.copy() for array in per_game(self.batch)], self.started
        return Games, (self.rules, self.count, self.max_steps, self.is_duel), state

    def __setstate__(self, state: tuple[list[np.ndarray], bool]) -> None:
        arrays, self.started = state
        for ours, saved in zip(per_game(self.batch), arrays, strict=True):
            ours[:] = saved

    def reset(
        self, which: np.ndarray, seeds: Seeds = None, position: Position | None = None
    ) -> None:
        """Start new games. `seeds` go with `which`; None carries on from the game before."""
        if len(which) < self.count:
            self.require_start()
        bits, is_seeded = self._no_seeds if seeds is None else seeds_for_each(seeds, len(which))
        with self.lock:
            self._compiled_reset(self.batch, which, is_seeded, bits)
            for i in which.tolist() if position else ():
                self._compiled_begin_at(self.batch, i, position)
            self.started = True

    def directions(self, actions: ArrayLike, batch: Batch | None = None) -> np.ndarray:
        """Check an action for each game and seat, and return the directions that they ask for."""
        snakes = (batch or self.batch).snakes
        checked = checks.action_table(actions, len(snakes), self.seats, self.rules.actions)
        return self.directions_of(checked, batch)

    def directions_of(self, checked: np.ndarray, batch: Batch | None = None) -> np.ndarray:
        if self.rules.action_type == "absolute":
            return checked
        headings = (batch or self.batch).snakes["heading"][:, : self.seats]
        return (headings + _TURNS[checked]) & 3

    def step(
        self, directions: np.ndarray, restarts: bool, batch: Batch | None = None
    ) -> tuple[np.ndarray, Report]:
        """Return rewards and a report. `directions` is (games, snakes), for every snake."""
        results = self.blank_results(self.count if batch is None else len(batch.games))
        self.step_into(results, directions, restarts, batch)
        return results

    def step_into(
        self, results: Results, directions: np.ndarray, restarts: bool, batch: Batch | None = None
    ) -> None:
        batch, which = self._whole(batch)
        assert directions.shape == batch.snakes.shape and len(results[0]) == len(which)
        directions = np.ascontiguousarray(directions, np.int64)
        with self.lock:
            self._compiled_step(batch, which, directions, restarts, *results)

    def blank_results(self, count: int) -> Results:
        return np.zeros((count, self.seats)), blank_report(count, self.seats, self.rules.actions)

    def observe(self, batch: Batch | None = None) -> np.ndarray:
        """Of the live games, or of another batch under these rules."""
        batch, which = self._whole(batch)
        out = self._blank_observations(len(which))
        with self.lock:
            self._compiled_fill(batch, which, out)
        return out

    def report(self, into: Report | None = None) -> Report:
        self.require_start()
        report = into or blank_report(self.count, self.seats, self.rules.actions)
        with self.lock:
            self._compiled_report(self.batch, self.all, report)
        return report

    def board(self, i: int) -> Board:
        self.require_start()
        batch = self.batch
        with self.lock:
            snakes, cells = batch.snakes[i], batch.cells[i]
            lengths = snakes["length"].tolist()
            segments = np.empty((sum(lengths), 2), np.int64)
            safe = np.empty(len(lengths), np.int64)
            self._compiled_trace(batch, i, segments, safe)
            food = batch.places[cells["has_food"]].astype(np.int64)
            hazards = batch.places.repeat(cells["hazards"], axis=0).astype(np.int64)
            for array in (segments, food, hazards):
                array.setflags(write=False)
            return Board(
                rules=self.rules,
                snakes=tuple(segments[a:b] for a, b in pairwise([0, *accumulate(lengths)])),
                health=tuple(snakes["health"].tolist()),
                food=food,
                hazards=hazards,
                turn=batch.games["turn"].item(i),
                headings=tuple(snakes["heading"].tolist()),
                safe_directions=tuple(DIRECTION_SETS[bits] for bits in safe.tolist()),
                causes=tuple(_CAUSES[cause] for cause in snakes["cause"].tolist()),
                by=tuple(snakes["by"].tolist()),
            )

    def get_state(self, i: int) -> State:
        with self.lock:
            game = self.batch.games[i]
            return State(self.board(i), int(game.seed), int(game.random), int(game.steps))

    def set_state(self, i: int, state: State, seed: int | None = None) -> None:
        position = positions.saved_position(self.rules, state)
        new_future = None if seed is None else seeds_for_each([seed], 1)
        if self.count > 1:
            self.require_start()
        with self.lock:
            self.set_position(i, position, state.steps)
            game, snakes = self.batch.games[i], self.batch.snakes[i]
            game["seed"], game["random"] = state.seed, state.random
            snakes["heading"] = state.board.headings
            is_out = position.lengths == 0
            snakes["cause"][is_out] = np.array(state.board.causes)[is_out]
            snakes["by"][is_out] = np.array(state.board.by)[is_out]
            if new_future is not None:
                redraw_futures(self.batch.games[i : i + 1], *new_future)

    def set_position(self, i: int, position: Position, steps: int) -> None:
        with self.lock:
            self._compiled_begin_at(self.batch, i, position)
            self.batch.games["steps"][i] = steps
            self.started = True

    def moves_made(self, i: int) -> int:
        return self.batch.games["steps"].item(i)

    def require_start(self) -> None:
        if not self.started:
            raise ResetNeeded("there is no game yet: call reset() first")

    def _whole(self, batch: Batch | None) -> tuple[Batch, np.ndarray]:
        if batch is not None:
            return batch, np.arange(len(batch.games), dtype=np.int64)
        self.require_start()
        return self.batch, self.all

    def _blank_observations(self, count: int) -> np.ndarray:
        return np.empty((count, *self._shape), self._dtype)

    # Compiled code is looked up on its first use, and not on every call.

    @cached_property
    def _compiled_reset(self) -> Callable[..., None]:
        seeds = np.empty(0, np.bool_), np.empty(0, np.uint64)
        return without_dispatch(kernel.reset, self.batch, self.all, *seeds)

    @cached_property
    def _compiled_begin_at(self) -> Callable[..., None]:
        example = Position(self.all, self.all, self.all, self.all, self.all, 0)
        return without_dispatch(starts.begin_at, self.batch, 0, example)

    @cached_property
    def _compiled_step(self) -> Callable[..., None]:
        directions, outputs = np.empty((2, 2), np.int64), (np.empty((2, 2)), blank_report(2, 2, 4))
        return without_dispatch(kernel.step, self.batch, self.all, directions, False, *outputs)

    @cached_property
    def _compiled_report(self) -> Callable[..., None]:
        return without_dispatch(kernel.report, self.batch, self.all, blank_report(2, 2, 4))

    @cached_property
    def _compiled_fill(self) -> Callable[..., None]:
        fill = getattr(observations, self.rules.obs_type)
        return without_dispatch(fill, self.batch, self.all, self._blank_observations(0))

    @cached_property
    def _compiled_trace(self) -> Callable[..., None]:
        outputs = np.empty((2, 2), np.int64), self.all
        return without_dispatch(kernel.trace, self.batch, 0, *outputs)


@lru_cache(maxsize=16)
def spare_game(rules: Rules) -> Games:
    """A spare game, to look at a position through. Hold its lock meanwhile."""
    return Games(rules)
