"""A batch of games: the arrays that the kernel plays on, and the only door to it."""

import copy
import hashlib
import math
import os
import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from snake_env import checks, kernel, positions
from snake_env.board import Board, State
from snake_env.jit import without_dispatch
from snake_env.kernel import Batch, Report
from snake_env.observations import observer_for
from snake_env.positions import Position
from snake_env.rules import MAX_STEPS, Ending, Rules, action_count

LOOK = object()  # in place of an action: report, and don't move

_SHARE = 4096  # games played at a time: few enough to be in the cache still when they are observed
_ENDINGS = tuple(Ending)
_DIRECTION_SETS = [tuple(way for way in range(4) if bits >> way & 1) for bits in range(16)]
_PLAIN_INTEGERS = (int, np.int64)
_WON, _STARVED = int(Ending.WON), int(Ending.STARVED)
_TERMINAL = frozenset(map(int, (Ending.WALL, Ending.SELF, Ending.WON)))


class Games:
    """`count` games under the same rules. Where a method takes `which`, it lists games by index."""

    _trace = staticmethod(kernel.trace)

    def __init__(
        self, rules: Rules, count: int, max_steps: int | None = None, num_threads: int = 1
    ) -> None:
        self.rules = rules
        self.count = checks.whole_number("num_envs", count, 1)
        self.actions = action_count(rules)
        if max_steps is None or (isinstance(max_steps, int) and max_steps == -1):
            max_steps = MAX_STEPS
        label = "max_episode_steps, unless None or -1,"
        self.max_steps = checks.whole_number(label, max_steps, 1, MAX_STEPS)
        self.num_threads = min(checks.whole_number("num_threads", num_threads, 1, 256), self.count)
        self.observer = observer_for(rules)
        _refuse_if_too_large(self.count, self.bytes_per_game + 4 * self.observation_bytes)
        self.start = positions.default_position(rules)
        self.batch = _allocate(rules, self.count, self.max_steps)
        self.all = np.arange(self.count, dtype=np.int64)
        self.started = False
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        data = {name: value for name, value in self.__dict__.items() if not callable(value)}
        return data | {"_pools": {}, "observer": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state | {"observer": observer_for(state["rules"])}
        # Ray, for one, hands arrays over read-only.
        self.batch, self.start, self.all = copy.deepcopy((self.batch, self.start, self.all))
        self._bind()

    def _bind(self) -> None:
        """Look up the compiled code once, and not on every step."""
        outputs = self.start, np.empty(1), self._blank_report(1)
        self._step = without_dispatch(kernel.step, self.batch, self.all, self.all, *outputs)
        blank = self._blank_observations(0)
        self._fill = without_dispatch(self.observer.fill, self.batch, self.all, blank)

    @property
    def bytes_per_game(self) -> int:
        rules = self.rules
        return kernel.GAME.itemsize + 4 * (rules.width * rules.height + 1 + rules.num_food)

    @property
    def observation_bytes(self) -> int:
        return math.prod(self.observer.shape) * np.dtype(self.observer.dtype).itemsize

    def spaces(self) -> tuple[spaces.Box, spaces.Discrete]:
        """One game's observation space and action space."""
        _, shape, dtype, low, high = self.observer
        return spaces.Box(low, high, shape, dtype), spaces.Discrete(self.actions)

    def reset(
        self,
        which: np.ndarray,
        seeds: Sequence[int | None] | None = None,
        position: Position | None = None,
    ) -> None:
        """Start new games. `seeds` go with `which`; None carries on from the game before."""
        position = position or self.start
        if seeds is not None:
            given = np.array([seed is not None for seed in seeds], np.bool_)
            seeded, which = which[given], which[~given]
            self.batch.games["seed"][seeded] = np.array(
                [_seed_bits(seed) for seed in seeds if seed is not None], np.uint64
            )
            kernel.reset(self.batch, seeded, position, True)
        kernel.reset(self.batch, which, position, False)
        self.started = True

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, Report]:
        """Return observations, rewards and a report. A game that was over starts anew instead."""
        self.require_start()
        actions = checks.actions(actions, self.count, self.actions)
        observations, report = self._blank_observations(self.count), self._blank_report(self.count)
        rewards = np.empty(self.count)

        if self.num_threads == 1 and self.count <= _SHARE:
            self._play(self.all, actions, observations, rewards, *report)
        else:
            self._share_out(self.all, actions, observations, rewards, *report)
        return observations, rewards, report

    def observe(self, which: np.ndarray) -> np.ndarray:
        observations = self._blank_observations(len(which))
        self.observer.fill(self.batch, which, observations)
        return observations

    def report(self, which: np.ndarray) -> Report:
        self.require_start()
        report = self._blank_report(len(which))
        kernel.report(self.batch, which, report)
        return report

    def board(self, i: int) -> Board:
        self.require_start()
        _, _, _, hunger, _, _, heading, length, _, score, foods, ending = self.batch.games[i].item()
        cells = np.empty((length + foods, 2), np.int64)
        safe = _DIRECTION_SETS[self._trace(self.batch, i, cells)]
        cells.setflags(write=False)
        snake, food = cells[:length], cells[length:]
        return Board(self.rules, snake, food, heading, safe, score, hunger, _ENDINGS[ending])

    def get_state(self, i: int) -> State:
        game = self.batch.games[i]
        return State(self.board(i), int(game["seed"]), int(game["random"]))

    def require_start(self) -> None:
        if not self.started:
            raise ResetNeeded("there is no game yet: call reset() first")

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.shutdown()

    def _blank_observations(self, count: int) -> np.ndarray:
        return np.empty((count, *self.observer.shape), self.observer.dtype)

    def _blank_report(self, count: int) -> Report:
        return Report(
            terminated=np.empty(count, np.bool_),
            truncated=np.empty(count, np.bool_),
            score=np.empty(count, np.int64),
            length=np.empty(count, np.int64),
            ending=np.empty(count, np.int64),
            is_success=np.empty(count, np.bool_),
            action_mask=np.empty((count, self.actions), np.int8),
        )

    def _play(self, *columns: np.ndarray) -> None:
        which, actions, observations, rewards, *report = columns
        self._step(self.batch, which, actions, self.start, rewards, Report(*report))
        self._fill(self.batch, which, observations)

    def _share_out(self, *columns: np.ndarray) -> None:
        """Threads take shares as they come free, so that a slow core holds up no other."""
        size = min(_SHARE, -(-self.count // self.num_threads))
        starts = iter(range(0, self.count, size))

        def work() -> None:
            for at in starts:
                self._play(*[column[at : at + size] for column in columns])

        if os.getpid() not in self._pools:  # threads don't survive a fork
            self._pools = {os.getpid(): ThreadPoolExecutor(self.num_threads)}
        others = [self._pools[os.getpid()].submit(work) for _ in range(self.num_threads - 1)]
        work()
        for other in others:
            other.result()


class Game(Games):
    """A batch of one, with a shorter path to the kernel. It never starts anew by itself."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules, 1)

    def _bind(self) -> None:
        batch = self.batch
        self._blank = partial(np.empty, self.observer.shape, np.dtype(self.observer.dtype))
        self._blank_mask = partial(np.empty, self.actions, np.dtype(np.int8))
        self._move = without_dispatch(kernel.step_alone, batch, 0, self._blank_mask())
        self._fill = without_dispatch(self.observer.fill, batch, self.all, self._blank())
        self._reset = without_dispatch(kernel.reset, batch, self.all, self.start, False)
        self._trace = without_dispatch(kernel.trace, batch, 0, np.empty((1, 2), np.int64))

    def restart(self, seed: int | None = None, position: Position | None = None) -> None:
        if seed is not None:
            self.batch.games["seed"] = _seed_bits(seed)
        self._reset(self.batch, self.all, position or self.start, seed is not None)
        self.started = True

    def set_state(self, state: State, seed: int | None = None) -> None:
        position = positions.saved_position(self.rules, state)
        bits = None if seed is None else np.uint64(_seed_bits(seed))
        self.restart(position=position)
        game, board = self.batch.games[0], state.board
        game["seed"], game["random"] = state.seed, state.random
        game["score"], game["hunger"], game["ending"] = board.score, board.hunger, board.ending
        if bits is not None:
            kernel.reseed(self.batch, 0, bits)

    def play(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Return what `Env.step` does. Every Python call here would cost a tenth of the step."""
        if not self.started:
            self.require_start()
        if not (type(action) in _PLAIN_INTEGERS and 0 <= action < self.actions):
            action = -1 if action is LOOK else checks.actions(action, 1, self.actions)[0]
        observation, mask = self._blank(), self._blank_mask()
        reward, score, length, ending = self._move(self.batch, action, mask)
        self._fill(self.batch, self.all, observation)
        info = {
            "score": score,
            "length": length,
            "ending": ending,
            "is_success": ending == _WON,
            "action_mask": mask,
        }
        return observation, reward, ending in _TERMINAL, ending == _STARVED, info

    def action_mask(self) -> np.ndarray:
        self.require_start()
        mask = self._blank_mask()
        self._move(self.batch, -1, mask)
        return mask


def _seed_bits(seed: Any) -> int:
    seed = checks.whole_number("seed", seed, 0)
    if seed < 2**64:
        return seed
    return int.from_bytes(hashlib.sha256(hex(seed).encode()).digest()[:8], "little")


def _allocate(rules: Rules, count: int, max_steps: int) -> Batch:
    wall = rules.width * rules.height
    values = {
        "food": rules.reward_food,
        "death": rules.reward_death,
        "win": rules.reward_win,
        "step": rules.reward_step,
        "closer": rules.reward_closer,
        "starve_after": rules.starve_after or MAX_STEPS,
        "max_steps": max_steps,
        "width": rules.width,
        "height": rules.height,
        "wall": wall,
        "start_length": rules.start_length,
        "wrap": rules.wrap,
        "narrow": rules.wrap and min(rules.width, rules.height) == 2,
        "solid_tail": rules.solid_tail,
        "fatal_reverse": rules.reverse == "fatal",
        "relative": rules.action_type == "relative",
    }
    games = np.zeros(count, kernel.GAME)
    games["random"] = np.frombuffer(secrets.token_bytes(8 * count), np.uint64)
    cells = np.zeros((count, wall + 1), np.int32)
    cells[:, np.flatnonzero(rules.obstacles)] = kernel.OBSTACLE
    cells[:, wall] = kernel.WALL
    return Batch(
        rules=np.array([tuple(values[name] for name in kernel.RULES.names or ())], kernel.RULES),
        neighbours=rules._neighbours,
        open_cells=np.flatnonzero(~rules.obstacles).astype(np.int32),
        games=games,
        cells=cells,
        food=np.zeros((count, rules.num_food), np.int32),
    )


def _refuse_if_too_large(count: int, bytes_each: int) -> None:
    """An observation counts four times: two in the caller's hands, and its space's bounds."""
    if count * bytes_each < 2**28:
        return
    import psutil  # slow to load, and small batches need not ask

    memory = psutil.virtual_memory().available
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (limit := container.read_text().strip()).isdigit():
        memory = min(memory, int(limit))
    if count * bytes_each > memory:
        raise ValueError(
            f"num_envs={count:,} needs {count * bytes_each // 2**20:,} MiB of memory and "
            f"{memory // 2**20:,} MiB is free: at most {memory // bytes_each:,} such games fit. "
            "obs_type='cells' or 'egocentric' takes less on a large board"
        )
