"""The tasks: an id, a budget, and fixed games to be tested on.

Results are cited, so nothing here may change what a released task measures.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv

from snake_env import baselines
from snake_env.api.vector import Step
from snake_env.api.wrapping import VectorWrappers, wrapped
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.evaluation import Evaluation, evaluate
from snake_env.rules import ids, make_rules
from snake_env.rules.level_lists import FIRST_TEST_LEVEL
from snake_env.rules.options import VIEW_OPTIONS
from snake_env.suite.batches import KEPT_SEEDS, AllActionsAllowed, Simulator, TaskBatch
from snake_env.suite.results import Point

BUDGET = 10_000_000
CONTROL = "-control"  # ends the name of a task's control
_MOST_GAMES = 65_536  # in a batch, which bounds how far the last step can pass the budget
_CHECKPOINT_GAMES = 200
_MOST_CHECKPOINTS = 1000
_TEST_GAMES: Json = {"episodes": 1000, "seed": KEPT_SEEDS.start}
_TUNING_GAMES: Json = {"episodes": 1000, "seed": KEPT_SEEDS.start + 500_000}


@dataclass
class Use:
    """What one run has done with its task."""

    steps: int = 0
    simulator: bool = False
    self_counted: bool = False
    curve: list[Point] = field(default_factory=list)
    test: Evaluation | None = None


@dataclass
class Task:
    """A game to learn within a `budget` of steps, and fixed games to be tested on."""

    name: str
    id: str
    reference: str
    """The scripted player that sets the task's scale."""
    reference_score: float
    budget: int = BUDGET
    test_games: Json = field(default_factory=_TEST_GAMES.copy)
    """The arguments of `evaluate` that make them."""
    tuning_games: Json = field(default_factory=_TUNING_GAMES.copy)

    use: Use = field(init=False, repr=False, compare=False, default_factory=Use)

    def __post_init__(self) -> None:
        self.budget = checks.whole_number("budget", self.budget, 1, checks.MAX_STEPS)

    @property
    def steps(self) -> int:
        """How many of the budget are spent. Each `step` of a batch spends one for each game."""
        return self.use.steps

    @property
    def control(self) -> "Task":
        """The same game without its difficulty, under the same budget and tests."""
        if self.name.endswith(CONTROL):
            return replace(self)
        return replace(self, name=self.name + CONTROL, id=self.id.replace("-v", "Control-v"))

    def for_tuning(self) -> "Task":
        """This task with other test games and a budget of its own, to choose settings by."""
        return replace(self, test_games=self.tuning_games)

    def make_vec(
        self,
        num_envs: int = 1,
        *,
        simulator: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **options: object,
    ) -> VectorEnv:
        """A batch of the id's games, with no mask, arrays, boards or states. It takes no options.

        A `simulator` has them all, and puts the result in a column of its own.
        """
        if options:
            raise ValueError(
                f"a task is one id, so it takes no options: leave out {checks.show(min(options))}"
            )
        count = checks.whole_number("num_envs", num_envs, 1, _MOST_GAMES)
        of_id, limit = ids.options_of(self.id)

        def step_within_budget(step: Callable[[Any], Step], actions: Any, games: int) -> Step:
            """A copy of the batch shares this function, so its steps count too."""
            self._refuse_if_spent()
            results = step(actions)
            self.use.steps += games
            return results

        how: Json = {"autoreset_mode": autoreset_mode, "max_episode_steps": limit}
        games = Simulator(count, step_within_budget, **how, **of_id)
        self.use.simulator |= checks.flag("simulator", simulator)
        return games if simulator else TaskBatch(games)

    def count(self, steps: int) -> None:
        """Spend steps that a learner took in an env of its own. The result says that it did."""
        total = self.steps + checks.whole_number("steps", steps, 0)
        self._refuse_if_spent()
        if total > 1.01 * self.budget:
            raise ValueError(
                f"{total:,} steps pass the task's budget of {self.budget:,} by over 1%"
            )
        self.use.steps = total
        self.use.self_counted = True

    def checkpoint(self, player: object, **how: Any) -> Evaluation:
        """Add a point to the curve, from 200 tuning games. It takes what `evaluate` takes."""
        earlier = [point for point in self.use.curve if point["steps"] < self.steps]
        if len(earlier) >= _MOST_CHECKPOINTS:
            raise ValueError(f"a run has at most {_MOST_CHECKPOINTS:,} checkpoints")
        result = self._play(player, self.tuning_games | {"episodes": _CHECKPOINT_GAMES}, how)
        self.use.curve = [*earlier, {"steps": self.steps, "score": result.score.mean}]
        return result

    def evaluate(self, player: object, **how: Any) -> Evaluation:
        """Play the test games, once. Without a simulator, masks allow every action.

        Of the arguments of `snake_env.evaluate`, it takes `batched`, `sample`, `vec_normalize`,
        and the `vector_wrappers` that the player learned under.
        """
        if self.use.test is not None:
            raise ValueError("a run plays the test games once. For a curve, use task.checkpoint")
        self.use.test = self._play(player, self.test_games, how)
        return self.use.test

    def _refuse_if_spent(self) -> None:
        if self.steps >= self.budget:
            raise ValueError(
                f"the task's budget of {self.budget:,} steps is spent. "
                "Take a step only while task.steps < task.budget"
            )

    def _play(self, player: object, games: Json, how: Json) -> Evaluation:
        if fixed := how.keys() - {"batched", "sample", "vec_normalize", "vector_wrappers"}:
            raise ValueError(f"a task's games are fixed, so leave out {checks.show(min(fixed))}")
        wrappers: VectorWrappers = checks.callables("vector_wrappers", how.get("vector_wrappers"))
        entrant = baselines.resolve(player)
        self.use.simulator |= hasattr(entrant.origin, "act") and not how.get("batched")  # a board
        if not self.use.simulator:
            wrapped(self.make_vec(), wrappers)  # one that reads the games refuses this batch
            wrappers = (AllActionsAllowed, *wrappers)
        how = how | {"vector_wrappers": wrappers, "progress": False}
        result = evaluate(entrant, env=self.id, **games, **how)
        if result.interrupted:
            raise KeyboardInterrupt
        if changes := result.trial["wrappers"]:
            raise ValueError(f"a task's games are fixed, so leave out {changes[0]}")
        if not self.use.simulator:
            self._refuse_another_view(result.entrant["options"])
        return result

    def _refuse_another_view(self, shown: Json) -> None:
        rules = make_rules(**ids.options_of(self.id)[0])
        for name in (*VIEW_OPTIONS, "action_type", "skip_forced"):
            if shown[name] != getattr(rules, name):
                raise ValueError(
                    f"this player has {name}={shown[name]!r}, and the task {getattr(rules, name)!r}"
                    f". To score it outside the suite: snake-env eval PLAYER --env {self.id}"
                )


_TASKS = (
    Task("grid", "SnakeSuite/Grid-v0", "planner", 50.131),
    Task("hunger", "SnakeSuite/Hunger-v0", "planner", 58.998),
    Task("memory", "SnakeSuite/Memory-v0", "planner", 50.131),
    Task(
        "levels",
        "SnakeSuite/Levels-v0",
        "search",
        23.997,
        test_games={
            "seed": KEPT_SEEDS.start,
            "each_level": 1,
            "start_level": FIRST_TEST_LEVEL,
            "num_levels": 1000,
        },
        # The first 200 training levels in a row that repeat none of the task's five.
        tuning_games=_TUNING_GAMES | {"start_level": 14_544, "num_levels": 200},
    ),
)
TASKS = MappingProxyType({task.name: task for task in _TASKS})
TASKS_AND_CONTROLS = {each.name: each for task in _TASKS for each in (task, task.control)}


def task_named(name: object) -> Task:
    return TASKS_AND_CONTROLS[checks.choice("task", name, TASKS_AND_CONTROLS)]
