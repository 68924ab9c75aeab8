"""A batch of games: it checks what it is given, and lets one thread at a time at the kernel."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike

from snake_env import checks
from snake_env.engine import kernel, levels
from snake_env.engine.batch import Report, blank_report
from snake_env.engine.chance import seed_bits, seeds_for_each
from snake_env.engine.jit import without_dispatch
from snake_env.engine.layout import allocate, bytes_per_game, refuse_if_too_large
from snake_env.engine.observations import observer_for
from snake_env.engine.threads import Threads
from snake_env.rules import Board, Ending, Rules, State, positions
from snake_env.rules.options import MAX_STEPS
from snake_env.rules.positions import Position
from snake_env.rules.ruleset import action_count

_ENDINGS = tuple(Ending)
DIRECTION_SETS = [tuple(way for way in range(4) if bits >> way & 1) for bits in range(16)]


class Games:
    """`count` games under the same rules. Where a method takes `which`, it lists games by index.

    Compiled code trusts the arrays in `batch` to agree, so whoever uses them holds `lock`.
    """

    def __init__(
        self, rules: Rules, count: int, max_steps: int | None = None, num_threads: int = 1
    ) -> None:
        self.rules = rules
        self.count = checks.whole_number("num_envs", count, 1)
        self.actions = action_count(rules)
        self.max_steps = step_limit(max_steps)
        self.observer = observer_for(rules)
        self._threads = Threads(checks.whole_number("num_threads", num_threads, 1, 256))
        # An observation counts four times: two in the caller's hands, and its space's bounds.
        bytes_each = bytes_per_game(rules) + 4 * self.observer.bytes_each
        refuse_if_too_large(rules, self.count, bytes_each)
        self.start = positions.default_position(rules)
        self.batch = allocate(rules, self.count, self.max_steps)
        self.all = np.arange(self.count, dtype=np.int64)
        self.lock = threading.RLock()
        self.started = False
        self._latest_rules: dict[int, tuple[int | None, Rules]] = {}
        # A game listed here takes its next seed from that generator, not from the game before.
        self.seed_sources: dict[int, np.random.Generator] = {}

    def __reduce__(self) -> tuple[object, ...]:
        with self.lock:
            arrays = [array.copy() for array in self._changing_arrays()]
            state = arrays, self.started, dict(self.seed_sources)
        return Games, (self.rules, self.count, self.max_steps, self._threads.count), state

    def __setstate__(self, state: tuple[Sequence[np.ndarray], bool, dict]) -> None:
        arrays, self.started, self.seed_sources = state
        for ours, saved in zip(self._changing_arrays(), arrays, strict=True):
            ours[:] = saved

    def reset(
        self,
        which: np.ndarray,
        seeds: Sequence[int | None] | None = None,
        position: Position | None = None,
    ) -> None:
        """Start new games. `seeds` go with `which`; None carries on from the game before."""
        position = position or self.start
        if len(which) < self.count:
            self.require_start()
        with self.lock:
            if seeds is not None or self.seed_sources:
                seeded = self._set_seeds(which, [None] * len(which) if seeds is None else seeds)
                self.compiled_reset(self.batch, which[seeded], position, True)
                which = which[~seeded]
            self.compiled_reset(self.batch, which, position, False)
            self.started = True

    def step(
        self, actions: ArrayLike, which: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, Report]:
        """Return observations, rewards and a report. A game that was over starts anew instead."""
        self.require_start()
        which = self.all if which is None else which
        checked = checks.actions(actions, len(which), self.actions)
        observations = self._blank_observations(len(which))
        rewards, report = np.empty(len(which)), blank_report(len(which), self.actions)
        with self.lock:
            to_reseed = None
            if self.seed_sources:
                to_reseed = self.report(which).ended & np.isin(which, list(self.seed_sources))
            self._threads.share_out(self._play, which, checked, observations, rewards, *report)
            if to_reseed is not None:
                self.restart(which, np.flatnonzero(to_reseed), observations, report)
        return observations, rewards, report

    def restart(
        self, which: np.ndarray, rows: np.ndarray, observations: np.ndarray, report: Report
    ) -> None:
        """Start new games in these rows of a step's results, and write over those rows."""
        with self.lock:
            self.reset(which[rows])
            observations[rows] = self.observe(which[rows])
            for column, fresh in zip(report, self.report(which[rows]), strict=True):
                column[rows] = fresh

    def observe(self, which: np.ndarray) -> np.ndarray:
        self.require_start()
        observations = self._blank_observations(len(which))
        with self.lock:
            self._compiled_fill(self.batch, which, observations)
        return observations

    def report(self, which: np.ndarray) -> Report:
        self.require_start()
        report = blank_report(len(which), self.actions)
        with self.lock:
            kernel.report(self.batch, which, report)
        return report

    def board(self, i: int) -> Board:
        self.require_start()
        with self.lock:
            record = self.batch.games.item(i)
            _, _, _, hunger, _, _, heading, length, _, score, foods, ending = record
            cells = np.empty((length + foods, 2), np.int64)
            safe = self._compiled_trace(self.batch, i, cells)
            level = self.level_of(i)
        if self.rules.action_type == "relative":  # no action turns back, even at length 1
            safe &= ~(1 << (heading ^ 2))
        cells.setflags(write=False)
        snake, food = cells[:length], cells[length:]
        directions = DIRECTION_SETS[safe]
        rules = self._own_rules(i, level)
        return Board(
            rules, snake, food, heading, directions, score, hunger, _ENDINGS[ending], level
        )

    def level_of(self, i: int) -> int | None:
        pool = self.batch.pool
        return None if pool is None else self.batch.rules["number"].item(pool.slots.item(i))

    def levels_of(self, which: np.ndarray) -> np.ndarray:
        """Only for a batch with `levels`."""
        assert self.batch.pool is not None
        return self.batch.rules["number"][self.batch.pool.slots[which]]

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        pool = self.batch.pool
        if pool is None or pool.workshop is not None:
            raise ValueError("level weights need `levels`: a list, or a generator with num_levels")
        totals = 0 if weights is None else checks.weights(weights, pool.size).cumsum()
        with self.lock:
            pool.weights[:] = totals

    def boards(self) -> tuple[Board, ...]:
        with self.lock:
            return tuple(self.board(i) for i in range(self.count))

    def get_state(self, i: int) -> State:
        with self.lock:
            game = self.batch.games[i]
            return State(self.board(i), int(game.seed), int(game.random), self.rules)

    def set_state(self, i: int, state: State, seed: int | None = None) -> None:
        position = levels.saved_position(self.rules, state)
        new_future = None if seed is None else seeds_for_each([seed], 1)
        if self.count > 1:
            self.require_start()
        with self.lock:
            game, board = self.batch.games[i], state.board
            steps = game["steps"]  # a state leaves out the count behind max_episode_steps
            self.compiled_reset(self.batch, self.all[i : i + 1], position, True)
            game["seed"], game["random"], game["steps"] = state.seed, state.random, steps
            game["score"], game["hunger"], game["ending"] = board.score, board.hunger, board.ending
            if new_future is not None:
                kernel.redraw_futures(self.batch.games[i : i + 1], *new_future)
            self.started = True

    def head_of(self, i: int) -> tuple[int, int]:
        pool = self.batch.pool
        width = self.batch.rules["width"].item(0 if pool is None else pool.slots.item(i))
        y, x = divmod(self.batch.games["head"].item(i), width)
        return x, y

    def headings(self, which: np.ndarray) -> np.ndarray:
        return self.batch.games["heading"][which]

    def moves_made(self, i: int) -> int:
        return self.batch.games["steps"].item(i)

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
            self._threads.close()

    def _own_rules(self, i: int, level: int | None) -> Rules:
        """Kept for each game, since making them takes far longer than making a board."""
        known = self._latest_rules.get(i)
        if known is None or known[0] != level:
            known = self._latest_rules[i] = level, levels.own_rules(self.rules, level)
        return known[1]

    def _changing_arrays(self) -> list[np.ndarray]:
        batch, pool = self.batch, self.batch.pool
        arrays = [batch.games, batch.cells, batch.food]
        if pool is not None:
            arrays += [pool.slots, pool.weights]
        if levels.is_endless(self.rules):
            arrays += [batch.rules, batch.places]
        return arrays

    def _set_seeds(self, which: np.ndarray, seeds: Sequence[int | None]) -> np.ndarray:
        """Return which of these games have a new seed."""
        bits = [None if seed is None else seed_bits(seed) for seed in seeds]
        for row, i in enumerate(which.tolist() if self.seed_sources else ()):
            source = self.seed_sources.pop(i, None)
            if source is not None and bits[row] is None:
                bits[row] = int(source.integers(2**63))
        seeded = np.array([each is not None for each in bits], np.bool_)
        given = np.array([each for each in bits if each is not None], np.uint64)
        self.batch.games["seed"][which[seeded]] = given
        return seeded

    def _play(self, *columns: np.ndarray) -> None:
        which, actions, observations, rewards, *report = columns
        self._compiled_step(self.batch, which, actions, self.start, rewards, Report(*report))
        self._compiled_fill(self.batch, which, observations)

    def _blank_observations(self, count: int) -> np.ndarray:
        return np.empty((count, *self.observer.shape), self.observer.dtype)

    # Compiled code is looked up on its first use, and not on every call.

    @cached_property
    def compiled_reset(self) -> Callable[..., None]:
        return without_dispatch(kernel.reset, self.batch, self.all, self.start, False)

    @cached_property
    def _compiled_step(self) -> Callable[..., None]:
        outputs = np.empty(1), blank_report(1, self.actions)
        return without_dispatch(kernel.step, self.batch, self.all, self.all, self.start, *outputs)

    @cached_property
    def _compiled_fill(self) -> Callable[..., None]:
        blank = self._blank_observations(0)
        return without_dispatch(self.observer.fill, self.batch, self.all, blank)

    @cached_property
    def _compiled_trace(self) -> Callable[..., int]:
        return without_dispatch(kernel.trace, self.batch, 0, np.empty((1, 2), np.int64))


def step_limit(max_steps: int | None) -> int:
    if max_steps is None or (isinstance(max_steps, int) and max_steps == -1):
        return MAX_STEPS
    return checks.whole_number("max_episode_steps, unless None or -1,", max_steps, 1, MAX_STEPS)
