"""The engine of the game for one snake."""

from functools import partial
from operator import itemgetter

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from snake_env.base import checks
from snake_env.compiler.jit import Direct
from snake_env.engine import arrays, kernel, layout, levels
from snake_env.engine.base_engine import DIRECTION_SETS, BaseEngine, Info
from snake_env.engine.batch import GAME, Batch, Report, blank_report
from snake_env.engine.observations import observer_for
from snake_env.engine.pool import GENERATED_FIELDS
from snake_env.rules import Board, Ending, Rules, State, positions
from snake_env.rules.positions import Position

_ENDINGS = tuple(Ending)
_SHOWN_FIELDS = itemgetter(
    *map(list(GAME.fields or ()).index, ("length", "foods", "heading", "score", "hunger", "ending"))
)


class Engine(BaseEngine[Board, State, Report]):
    ARRAYS = arrays.NAMES
    rules: Rules
    batch: Batch

    def __init__(self, rules: Rules, count: int = 1, max_steps: int | None = None) -> None:
        count = checks.whole_number("num_envs", count, 1)
        self.observer = observer_for(rules)
        # An observation counts four times: two in the caller's hands, and its space's bounds.
        bytes_each = layout.bytes_per_game(rules) + 4 * self.observer.bytes_each
        layout.refuse_if_too_large(rules, count, bytes_each)
        super().__init__(count, self.observer.fill, kernel.report)
        self.rules = rules
        self.batch = layout.allocate(rules, count, checks.step_limit(max_steps))
        self.observation_space = self.observer.space()
        self.action_space = spaces.Discrete(rules.num_actions)
        self.make_again = partial(Engine, rules, count, max_steps)
        self.start = positions.default_position(rules)
        self._reset = Direct(kernel.reset)
        self._step = Direct(kernel.step)
        self._trace = Direct(kernel.trace)
        self._reader = arrays.Reader(rules)
        # For each game, its latest level and that level's rules, which take long to make.
        self._own_rules: dict[int, tuple[int | None, Rules]] = {}

    def per_game(self) -> list[np.ndarray]:
        batch = self.batch
        count = len(batch.games)
        records = batch.games.view(np.uint64).reshape(count, GAME.itemsize // 8)  # quicker to copy
        own = [records, batch.cells, batch.food]
        if batch.pool is None:
            return own
        if batch.pool.scratch is None:
            return [*own, batch.pool.slots]
        places = batch.places.reshape(count, batch.cells.shape[1] - 1)
        return [*own, places, *(batch.rules[name] for name in GENERATED_FIELDS)]

    def changing_arrays(self) -> list[np.ndarray]:
        pool = self.batch.pool
        return self.per_game() if pool is None else [*self.per_game(), pool.weights]

    def requested_position(self, options: object) -> Position | None:
        return levels.requested_position(self.rules, options)

    def reset(self, which: np.ndarray, position: Position | None, is_seeded: bool) -> None:
        self._reset.call(self.batch, which, position or self.start, is_seeded)

    def checked_moves(self, which: np.ndarray, actions: ArrayLike) -> np.ndarray:
        return checks.actions(actions, len(which), self.rules.num_actions)

    def blank_results(self, count: int) -> tuple[np.ndarray, Report]:
        return np.empty(count), blank_report(count, self.rules.num_actions)

    def infos(self, which: np.ndarray, report: Report) -> Info:
        infos = super().infos(which, report)
        if not self.rules.skip_forced:
            del infos["moves"]
        if self.batch.pool is not None:
            infos["level"] = self.batch.rules["number"][self.batch.pool.slots[which]]
        return infos

    def board(self, i: int) -> Board:
        length, foods, heading, score, hunger, ending = _SHOWN_FIELDS(self.batch.games.item(i))
        cells = np.empty((length + foods, 2), np.int64)
        safe = self._trace.call(self.batch, i, cells)
        if self.rules.action_type == "relative":  # no action turns back, even at length 1
            safe &= ~(1 << (heading ^ 2))
        cells.setflags(write=False)
        level = self.level_of(i)
        if i not in self._own_rules or self._own_rules[i][0] != level:
            self._own_rules[i] = level, levels.own_rules(self.rules, level)
        board = Board.__new__(Board)  # a frozen class's constructor would take half of the time
        vars(board).update(
            rules=self._own_rules[i][1],
            snake=cells[:length],
            food=cells[length:],
            heading=heading,
            safe_directions=DIRECTION_SETS[safe],
            score=score,
            hunger=hunger,
            ending=_ENDINGS[ending],
            level=level,
        )
        return board

    def get_state(self, i: int) -> State:
        game = self.batch.games[i]
        return State(self.board(i), int(game.seed), int(game.random), self.rules)

    def set_state(self, i: int, state: State) -> None:
        position = levels.saved_position(self.rules, state)
        game = self.batch.games[i]
        steps = game["steps"]  # a state leaves out the count behind max_episode_steps
        self.reset(self.all[i : i + 1], position, True)
        game["steps"] = steps
        for name in ("seed", "random"):
            game[name] = getattr(state, name)
        for name in ("score", "hunger", "ending"):
            game[name] = getattr(state.board, name)

    def array(self, name: str) -> np.ndarray:
        return self._reader.read(self.batch, name)

    def level_of(self, i: int) -> int | None:
        pool = self.batch.pool
        return None if pool is None else self.batch.rules["number"].item(pool.slots.item(i))

    def set_level_weights(self, weights: ArrayLike | None) -> None:
        pool = self.batch.pool
        if pool is None or pool.scratch is not None:
            raise ValueError("level weights need `levels`: a list, or a generator with num_levels")
        pool.weights[:] = 0 if weights is None else checks.weights(weights, pool.size).cumsum()

    def _blank_batch(self, count: int) -> Batch:
        return layout.blank_like(self.batch, count)

    def _move(
        self, which: np.ndarray, moves: np.ndarray, restarts: bool, rewards: np.ndarray, out: Report
    ) -> None:
        self._step.call(self.batch, which, moves, restarts, self.start, rewards, out)
