"""The arena's engine."""

from functools import partial
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from snake_env.arena.engine import batch as layout
from snake_env.arena.engine import kernel, observations, starts
from snake_env.arena.engine.batch import TURN_MASK, Batch, Report
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board, Cause, State
from snake_env.arena.rules.options import Rules
from snake_env.arena.rules.positions import Position
from snake_env.base import checks, memory
from snake_env.compiler.jit import Direct
from snake_env.engine.base_engine import DIRECTION_SETS, BaseEngine
from snake_env.rules.geometry import TURNS

Directions = tuple[tuple[int, ...], ...]  # some for each snake
_CAUSES = tuple(Cause)
_TURNS = np.array(TURNS)
_NUMBERS = ("heading", "length", "health", "cause")
_ARRAYS = ("head", "tail", *_NUMBERS, "turn", "food", "body", "hazards", "obstacles")


class Engine(BaseEngine[Board, State, Report]):
    """Results have an axis for the snakes. In a duel they have none, and are only snake 0's."""

    ARRAYS = _ARRAYS
    rules: Rules
    batch: Batch
    _latest_view: tuple[Any, Any] = None, None

    def __init__(
        self, rules: Rules, count: int = 1, max_steps: int | None = None, is_duel: bool = False
    ) -> None:
        count = checks.whole_number("num_envs", count, 1)
        self.rules = rules
        self.is_duel = is_duel
        self.seats = 1 if is_duel else rules.num_snakes
        seen = observations.space_of(rules)
        choices = spaces.Discrete(rules.num_actions)
        self.observation_space = (
            seen if is_duel else cast(spaces.Box, batch_space(seen, self.seats))
        )
        self.action_space = choices if is_duel else batch_space(choices, self.seats)
        # An observation counts six times: two in the caller's hands, and its space's bounds.
        bytes_each = layout.bytes_per_game(rules) + 6 * self.observation_space.low.nbytes
        memory.refuse_too_many("num_envs", count, bytes_each, "A smaller view takes less")
        super().__init__(count, observations.fill_for(rules), kernel.report)
        self.batch = layout.allocate(rules, count, checks.step_limit(max_steps), is_duel)
        self.make_again = partial(Engine, rules, count, max_steps, is_duel)
        self._reset = Direct(kernel.reset)
        self._begin_at = Direct(starts.begin_at)
        self._step = Direct(kernel.step)
        self._trace = Direct(kernel.trace)

    def per_game(self) -> list[np.ndarray]:
        batch = self.batch
        arrays = batch.games[:, None], batch.snakes, batch.cells, batch.food
        return [array.view(np.uint8) for array in arrays]

    def requested_position(self, options: object) -> Position | None:
        return positions.requested_position(self.rules, options, self.is_duel)

    def reset(self, which: np.ndarray, position: Position | None, is_seeded: bool) -> None:
        self._reset.call(self.batch, which, is_seeded)
        for i in which.tolist() if position else ():
            self._begin_at.call(self.batch, i, position)

    def checked_moves(self, which: np.ndarray, actions: ArrayLike) -> np.ndarray:
        """The direction that each seat asks for."""
        checked = checks.action_table(actions, len(which), self.seats, self.rules.num_actions)
        return self.directions_of(which, checked)

    def directions_of(self, which: np.ndarray, actions: np.ndarray) -> np.ndarray:
        if self.rules.action_type == "absolute":
            return actions
        return (self.batch.snakes["heading"][which, : self.seats] + _TURNS[actions]) & 3

    def blank_results(self, count: int) -> tuple[np.ndarray, Report]:
        shape = (count,) if self.is_duel else (count, self.seats)
        return np.empty(shape), layout.blank_report(shape, self.rules.num_actions)

    def board(self, i: int) -> Board:
        batch = self.batch
        snakes = batch.snakes[i]
        cells = batch.cells[i]
        lengths = snakes["length"].tolist()
        segments, safe = self._traced(i)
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
            safe_directions=safe,
            causes=tuple(_CAUSES[cause] for cause in snakes["cause"].tolist()),
            by=tuple(snakes["by"].tolist()),
        )

    def safe_directions(self, i: int) -> Directions:
        return self._traced(i)[1]

    def array(self, name: str) -> np.ndarray:
        batch, rules = self.batch, self.rules
        snakes = batch.snakes
        if name in _NUMBERS:
            return snakes[name].astype(np.int64)
        if name == "turn":
            return batch.games["turn"].copy()
        if name in ("head", "tail"):
            return _places(batch, snakes[name], snakes["length"] > 0)
        if name == "food":
            return _places(batch, batch.food, np.arange(rules.area) < batch.games["foods"][:, None])
        cells = batch.cells[:, :-1].reshape(len(snakes), rules.height, rules.width)
        if name == "hazards":
            return cells["hazards"].astype(np.int32)
        if name == "obstacles":
            return np.broadcast_to(rules.obstacles, cells.shape).copy()
        ages = (batch.games["turn"][:, None, None] - cells["entered"]) & TURN_MASK
        waits = snakes["length"][:, :, None, None] - ages[:, None].astype(np.int32)
        is_own = cells["owner"][:, None] == np.arange(rules.num_snakes)[:, None, None]
        return np.maximum(waits, 0) * is_own

    def get_state(self, i: int) -> State:
        game = self.batch.games[i]
        return State(self.board(i), int(game.seed), int(game.random), int(game.steps))

    def set_state(self, i: int, state: State) -> None:
        position = positions.saved_position(self.rules, state)
        self.set_position(i, position)
        for name in ("seed", "random", "steps"):
            self.batch.games[name][i] = getattr(state, name)
        snakes = self.batch.snakes[i]
        snakes["heading"] = state.board.headings
        is_out = position.lengths == 0
        snakes["cause"][is_out] = np.array(state.board.causes)[is_out]
        snakes["by"][is_out] = np.array(state.board.by)[is_out]

    def set_position(self, i: int, position: Position) -> None:
        self._begin_at.call(self.batch, i, position)

    def _traced(self, i: int) -> tuple[np.ndarray, Directions]:
        """The segments of each snake in turn, and its safe directions."""
        lengths = self.batch.snakes[i]["length"].tolist()
        segments = np.empty((sum(lengths), 2), np.int64)
        safe = np.empty(len(lengths), np.int64)
        self._trace.call(self.batch, i, segments, safe)
        return segments, tuple(DIRECTION_SETS[bits] for bits in safe.tolist())

    def _blank_batch(self, count: int) -> Batch:
        return layout.blank_like(self.batch, count)

    def _move(
        self, which: np.ndarray, moves: np.ndarray, restarts: bool, rewards: np.ndarray, out: Report
    ) -> None:
        """`moves` has a direction for every snake, in a duel too."""
        assert moves.shape == (len(which), self.rules.num_snakes)
        moves = np.ascontiguousarray(moves, np.int64)
        if self.is_duel:
            rewards = rewards[:, None]
            out = self._with_seat(out)
        self._step.call(self.batch, which, moves, restarts, rewards, out)

    def _fill_in(self, which: np.ndarray, observations: np.ndarray) -> None:
        self._fill.call(self.batch, which, observations[:, None] if self.is_duel else observations)

    def report_in(self, which: np.ndarray, report: Report) -> None:
        self._report.call(self.batch, which, self._with_seat(report) if self.is_duel else report)

    def _with_seat(self, report: Report) -> Report:
        """A view of a duel's report with the axis that the kernel expects."""
        seen, view = self._latest_view
        if report is not seen:  # a single game uses the same report again and again
            view = Report(*[column[:, None] for column in report])
            self._latest_view = report, view
        return view


def _places(batch: Batch, cells: np.ndarray, is_there: np.ndarray) -> np.ndarray:
    """(x, y) of each cell that is there, and -1 for the others."""
    places = np.full((*cells.shape, 2), -1)
    places[is_there] = batch.places[cells[is_there]]
    return places
