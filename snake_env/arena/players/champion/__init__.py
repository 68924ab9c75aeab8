"""The arena's strongest player: a search, with an evaluation that was learned by self-play."""

import copy
import time
from functools import cache
from math import inf
from pathlib import Path

import numpy as np

from snake_env.api import states as bulk
from snake_env.arena.engine.batch import Batch
from snake_env.arena.players.champion import evaluation, search
from snake_env.arena.players.champion.evaluation import FEATURES, HIDDEN, LEAK, Layers
from snake_env.arena.players.champion.ordering import ANY_MOVE
from snake_env.arena.players.native import NativePlayer, batch_of
from snake_env.arena.rules.board import Board
from snake_env.arena.vector import States
from snake_env.base import checks, files
from snake_env.compiler.jit import Direct, Record
from snake_env.players.weights import Weights

__all__ = ["FEATURES", "HIDDEN", "KIND", "LEAK", "Champion", "features"]
KIND = "arena champion"
USUAL_NODES = 10_000
_CELLS_A_SLICE = 100_000  # nodes times cells between two looks at the clock
_ENDLESS = 10**12


class Champion(NativePlayer):
    """Searches `nodes` positions a move, or for `seconds`; given both, until either is spent.

    By nodes, its games repeat. `weights` is a file from agents/train_arena_champion.py.
    """

    _run = Direct(search.run)

    def __init__(
        self,
        nodes: int | None = None,
        seconds: float | None = None,
        *,
        weights: files.PathLike | Weights | None = None,
    ) -> None:
        super().__init__()
        if seconds is not None and not 0 < checks.real_number("seconds", seconds) <= 3600:
            raise ValueError(f"seconds must be above 0 and at most 3600, not {seconds}")
        self._nodes = None if nodes is None else checks.whole_number("nodes", nodes, 1, _ENDLESS)
        self._seconds = seconds
        self._layers = _shipped() if weights is None else _read(weights)

    def __deepcopy__(self, memo: object) -> "Champion":
        return copy.copy(self)  # the weights never change

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        return self._search_each(batch, which, me, needs_value=False)[:, 0]

    def appraise(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        """Each snake's best direction and its log-odds of winning, both (states, snakes)."""
        engine = bulk.loaded(States(states))
        seats = range(engine.rules.num_snakes)
        found = np.stack([self._search_each(engine.batch, engine.all, me, True) for me in seats], 1)
        return found[..., 0], found[..., 1] / search.PER_LOG_ODDS

    def act_until(self, board: Board, me: int, deadline: float) -> int:
        """As `act`, but it stops by this `time.monotonic`. Not public."""
        task = search.Task(int(me), ANY_MOVE, needs_value=False)
        return int(self._search(batch_of(board, me), 0, task, deadline).move)

    def outlook(
        self, board: Board, me: int, direction: int, draw: int = 0
    ) -> tuple[int, np.ndarray]:
        """A move's value, and the line that leads to it as (turns, snakes). Not public."""
        task = search.Task(int(me), 1 << direction, True, draw)
        progress = self._search(batch_of(board, me), 0, task)
        return int(progress.value), search.directions_in(progress.line, board.rules.num_snakes)

    def value_of(self, board: Board, me: int) -> int:
        """That of the snake's best move. Not public."""
        return int(self._search_each(batch_of(board, me), np.zeros(1, np.int64), me, True)[0, 1])

    def _search_each(
        self, batch: Batch, which: np.ndarray, me: int, needs_value: bool
    ) -> np.ndarray:
        """A row of a direction and its value for each game."""
        task = search.Task(int(me), ANY_MOVE, needs_value)
        nodes = self._nodes or USUAL_NODES
        if self._seconds or nodes > USUAL_NODES:
            each = [self._search(batch, i, task) for i in which.tolist()]
            return np.array([(one.move, one.value) for one in each], np.int64).reshape(-1, 2)
        found = np.empty((len(which), 2), np.int64)
        work = search.new_search(batch, self._layers, nodes)
        self._run.call(batch, which, task, nodes, work, found)
        return found

    def _search(self, batch: Batch, i: int, task: search.Task, deadline: float = inf) -> Record:
        """In slices, between which it reads the clock, and Ctrl-C can stop it."""
        deadline = min(deadline, time.monotonic() + (self._seconds or inf))
        nodes = self._nodes or (USUAL_NODES if deadline == inf else _ENDLESS)
        work = search.new_search(batch, self._layers, nodes)
        progress = work.progress[0]
        which = np.array([i], np.int64)
        found = np.empty((1, 2), np.int64)
        while True:
            more = min(_CELLS_A_SLICE // len(batch.ground), nodes - int(progress.nodes))
            self._run.call(batch, which, task, more, work, found)
            if progress.is_done or progress.nodes >= nodes or time.monotonic() >= deadline:
                return progress
            task = task._replace(moves=search.GO_ON)


def features(states: States) -> np.ndarray:
    """What the evaluation sees: float32 (states, snakes, FEATURES); 0 for a snake that is out."""
    engine = bulk.loaded(States(states))
    found = np.zeros((len(engine.all), engine.rules.num_snakes, FEATURES), np.float32)
    judge = evaluation.new_judge(_shipped(), engine.rules.area)
    evaluation.describe_all(engine.batch, judge, found)
    return found


@cache
def _shipped() -> Layers:
    return _read(Path(__file__).with_name("weights.npz"))


def _read(source: files.PathLike | Weights) -> Layers:
    if not isinstance(source, Weights):
        weights = Weights.load(source)
        with files.naming(source):
            return _read(weights)
    layers = source.dense_layers(FEATURES, 1) if source.kind == KIND else []
    if [len(bias) for _, bias in layers] != [HIDDEN, 1]:
        raise ValueError("it is not from agents/train_arena_champion.py")
    return layers
