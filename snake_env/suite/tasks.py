"""The tasks: their games, what a method may not change, and how it is tested.

Results are cited, so nothing here may change what a released task measures.
"""

from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.evaluation import Evaluation, evaluate
from snake_env.rules import Rules, ids, make_rules
from snake_env.rules.level_lists import FIRST_TEST_LEVEL
from snake_env.rules.options import GAME_OPTIONS, OPTIONS
from snake_env.suite.ledger import TEST_SEEDS, AccountedEngine, Ledger
from snake_env.vector import SnakeVectorEnv

_FRESH_SEEDS: Json = {"episodes": 1000, "seed": TEST_SEEDS.start}
_EACH_LEVEL: Json = {"each_level": 1, "seed": TEST_SEEDS.start}
_NATIVE = gym.VectorizeMode.VECTOR_ENTRY_POINT
_TUNING_START = 10**8  # of the seeds and the levels that `for_tuning` tests on
_NOT_THE_METHODS = {*GAME_OPTIONS, "env", "episodes", "seed", "each_level", "max_episode_steps"}


@dataclass
class Task:
    """A game to learn within a `budget` of moves, and fixed games to be tested on."""

    name: str
    id: str
    test_games: Json
    """The arguments of `evaluate` that make them."""
    reference: str
    """The scripted player whose score counts as 1."""
    reference_score: float
    budget: int = 10_000_000
    fixed_options: tuple[str, ...] = ()
    """Those that must stay as the id has them."""
    has_even_sides: bool = False
    hides_the_board: bool = False

    _ledger: Ledger = field(init=False, repr=False, compare=False)
    _tests: list[Evaluation] = field(init=False, repr=False, compare=False, default_factory=list)

    def __post_init__(self) -> None:
        self._ledger = Ledger(checks.whole_number("budget", self.budget, 1))

    @property
    def moves(self) -> int:
        """How many all its batches have made, with forced and simulated ones."""
        return self._ledger.moves

    @property
    def help(self) -> set[str]:
        """What the method has taken, beyond the id's own game. It may add what no task can see."""
        return self._ledger.help

    def make_vec(self, num_envs: int = 1, **options: Any) -> VectorEnv:
        """A batch to learn from. The arguments of `gym.make_vec` win over the id's."""
        of_id, limit = ids.options_of(self.id)
        mode = options.pop("vectorization_mode", None) or _NATIVE
        if mode not in (_NATIVE, _NATIVE.value) or options.pop("wrappers", None):
            raise ValueError("a task counts the moves of the native batch: use vector wrappers")
        options = ids.overridden(of_id | {"max_episode_steps": limit}, options)
        return self.track(gym.make_vec("Snake-v0", num_envs, **options))

    def track(self, envs: VectorEnv) -> VectorEnv:
        """Make any batch one of this task's. It can go in a list of `vector_wrappers`."""
        batch = envs.unwrapped
        if not isinstance(batch, SnakeVectorEnv):
            raise ValueError(f"a task needs a batch of one snake's games, not {checks.show(envs)}")
        engine = batch.games.engine
        if isinstance(engine, AccountedEngine) and engine.ledger is not self._ledger:
            raise ValueError("this batch counts toward another task or run already")
        rules = engine.rules
        self._refuse_forbidden(rules)
        changed = self._changed_in(rules, self._own_rules())
        self.help.update(map(_kind_of_help, changed))
        limit = checks.step_limit(ids.options_of(self.id)[1])
        has_own_limit = engine.batch.rules["max_steps"][0] != limit
        if has_own_limit:
            self.help.add("other games")
        if not isinstance(engine, AccountedEngine):
            is_real = not (changed & set(GAME_OPTIONS) or has_own_limit)
            batch.games.engine = AccountedEngine(engine, self._ledger, self._take, is_real)
        return envs

    def evaluate(self, player: object, **how: Any) -> Evaluation:
        """Play the test games. It takes those of `evaluate`'s arguments that change no game."""
        if fixed := how.keys() & _NOT_THE_METHODS:
            raise ValueError(f"the test games of {self.name} are fixed, so leave out {min(fixed)}")
        if self.hides_the_board and how.get("wrappers"):
            raise ValueError(f"the task {self.name} takes vector_wrappers, and no wrappers")
        how.setdefault("progress", False)
        result = evaluate(player, env=self.id, **self.test_games, **how)
        if result.interrupted:
            raise KeyboardInterrupt
        self._check_entrant(result.entrant)
        self._tests.append(result)
        return result

    def for_tuning(self) -> "Task":
        """This task with other test games and a budget of its own, to choose settings by."""
        self.help.add("tuning within the run")
        other = {name: _TUNING_START for name in ("seed", "start_level") if name in self.test_games}
        return replace(self, test_games=self.test_games | other)

    def account(self, result: object) -> Json:
        """What the method used, given the `result` that it returned."""
        if not any(result is test for test in self._tests):
            raise ValueError(
                f"a method must return what task.evaluate(...) gave it, not {checks.show(result)}"
            )
        more = {f"{len(self._tests)} tests"} if len(self._tests) > 1 else set()
        if not self.moves:
            more.add("made outside the task")
        return {
            "moves": self.moves,
            "help": sorted(self.help | more),
            "curve": self._ledger.curve(),
        }

    def _own_rules(self) -> Rules:
        return make_rules(**ids.options_of(self.id)[0])

    @staticmethod
    def _changed_in(rules: Rules, own: Rules) -> set[str]:
        return {name for name in OPTIONS if getattr(rules, name) != getattr(own, name)}

    def _take(self, help: str) -> None:
        if self.hides_the_board and help in ("arrays", "boards", "saved states"):
            raise ValueError(f"the task {self.name} shows only observations, and no {help}")
        self.help.add(help)

    def _refuse_forbidden(self, rules: Rules) -> None:
        own = self._own_rules()
        boards = rules.listed or [rules]
        is_open = not isinstance(rules.levels, str) and not any(
            each.terrain.has_obstacles for each in boards
        )
        # An open board is an easier game, and gives nothing away about any level.
        excused = {"levels", "level", "num_levels"} if is_open else set()
        self._refuse_changes(self._changed_in(rules, own) - excused, own)
        if self.has_even_sides and (
            not is_open or any(each.width % 2 or each.height % 2 for each in boards)
        ):
            raise ValueError(f"the task {self.name} trains only on open boards with even sides")

    def _refuse_changes(self, changed: set[str], own: Rules) -> None:
        if forbidden := changed.intersection(self.fixed_options):
            name = min(forbidden)
            raise ValueError(f"the task {self.name} keeps {name}={getattr(own, name)!r}")

    def _check_entrant(self, entrant: Json) -> None:
        own = self._own_rules()
        changed = {
            name for name, value in entrant["options"].items() if value != getattr(own, name)
        }
        self._refuse_changes(changed, own)
        if "obs_type" in self.fixed_options and "CustomObservation" in entrant["wrappers"]:
            raise ValueError(f"the task {self.name} keeps its view, so it has no CustomObservation")
        if entrant["reads_boards"]:
            self._take("boards")
        if {"CustomObservation", "ShapeReward"}.intersection(entrant["wrappers"]):
            self._take("arrays")
        self.help.update(map(_kind_of_help, changed), entrant["wrappers"])
        if entrant["sample"]:
            self.help.add("sampled actions")


def _kind_of_help(option: str) -> str:
    if option == "skip_forced":
        return "forced moves skipped"
    if option == "action_type":
        return "other actions"
    kinds = {"game": "other games", "rewards": "own rewards", "view": "another view"}
    kinds["steps"] = "own endings"
    return kinds[OPTIONS[option].changes]


_TASKS = (
    Task("grid", "Snake-v0", _FRESH_SEEDS, "planner", 97.0, fixed_options=("obs_type",)),
    Task("hunger", "Snake-Hunger-v0", _FRESH_SEEDS, "planner", 64.424),
    Task(
        "shift",
        "Snake-Shift-v0",
        _EACH_LEVEL | {"levels": ["9x10", "7x12", "9x9", "11x11"], "each_level": 250},
        "planner",
        91.0,
        has_even_sides=True,
    ),
    Task(
        "memory",
        "Snake-Memory-v0",
        _FRESH_SEEDS,
        "explorer",
        10.733,
        fixed_options=("obs_type", "view_radius"),
        hides_the_board=True,
    ),
    Task(
        "scatter",
        "Snake-Scatter-v0",
        _EACH_LEVEL | {"start_level": FIRST_TEST_LEVEL},
        "planner",
        138.256,
        fixed_options=("levels", "level", "num_levels", "start_level"),
    ),
)
TASKS = MappingProxyType({task.name: task for task in _TASKS})
