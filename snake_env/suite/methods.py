"""The methods that come with the suite, and finding the one that a user names."""

import warnings
from dataclasses import asdict, replace
from typing import Any

from threadpoolctl import threadpool_limits

from snake_env import baselines
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.evaluation import Evaluation
from snake_env.players.entrant import Entrant, can_take, takes_a_batch
from snake_env.players.generators import Generators
from snake_env.players.holdings import fingerprint
from snake_env.suite.explorer import Explorer
from snake_env.suite.tasks import Task
from snake_env.training.learner import recipes
from snake_env.training.running import train

_USUAL_BUDGET = 10_000_000
# Tuned on `for_tuning` games. Their `steps` come to a little under the budget in moves.
_IMPATIENT = replace(recipes.MAZE, curriculum=False, reward_food=0.1, reward_death=-1)
RECIPES = {
    "grid": replace(_IMPATIENT, steps=8_800_000, gamma=0.995),
    "hunger": replace(
        recipes.MAZE,
        steps=7_300_000,
        boards=((0, 4), (0.05, 6), (0.25, 8), (0.5, 10)),
        reward_death=-1,
    ),
    # A patient learner finds the streets of even boards, which lead it astray on odd ones.
    "shift": replace(_IMPATIENT, steps=7_500_000, gamma=0.99, reward_food=0.05, view_radius=4),
    "memory": replace(
        recipes.STEADY,
        steps=9_700_000,
        curriculum=False,
        skip_forced=False,
        gamma=0.97,
        entropy=0.03,
        reward_food=0.3,
        reward_death=-0.5,
    ),
    "scatter": replace(recipes.MAZE, steps=7_100_000),
}


def builtin(task: Task, seed: int) -> Evaluation:
    """The built-in learner."""
    usual = RECIPES[task.name]
    steps = max(1, usual.steps * task.budget // _USUAL_BUDGET)
    games = max(1, min(usual.games, task.budget // 5000))
    recipe = asdict(replace(usual, steps=steps, games=games))

    view: Any = {"obs_type": "grid", "view_radius": 5} if task.name == "grid" else {}

    def has_moves_left(record: Json) -> bool:
        return task.moves < 0.98 * task.budget  # the next rollout must fit

    with warnings.catch_warnings(action="ignore"):  # that its usual recipes don't suit these games
        player = train(
            seed=seed,
            env=task.id,
            recipe=recipe,
            vector_wrappers=[task.track],
            callback=has_moves_left,
            **view,
        )
    task.help.add("mask")
    return task.evaluate(player, sample=task.name == "memory")


def reference(task: Task, seed: int) -> Evaluation:
    """The scripted player that sets each task's scale. It plays the same with any seed."""
    return task.evaluate(Explorer() if task.reference == "explorer" else task.reference)


def load_method(source: object) -> Entrant:
    """Whatever it is called, its player is a function of a task and a seed, or is only tested."""
    if isinstance(source, str) and source.lower() in ("builtin", "reference"):
        method = builtin if source.lower() == "builtin" else reference
        return baselines.resolve(method)
    try:
        entrant = baselines.resolve(source)
        found = entrant.make_seeded()
    except ValueError as error:
        others = "builtin, reference, a function of a task and a seed as file.py:name, or a player"
        raise ValueError(f"{error}\nA method is {others}.") from None
    if _is_method(found):
        named = getattr(found, "func", found)  # a partial has no name
        name = (
            f"{getattr(named, '__module__', '')}:{getattr(named, '__name__', type(named).__name__)}"
        )
        if home := entrant.submission:  # the files that a method names are mostly its output
            entrant = replace(entrant, fingerprint=fingerprint(*home.digests(with_data=False)))
        return replace(entrant, name=name)
    if not (callable(found) or hasattr(found, "act") or hasattr(found, "predict")):
        raise ValueError(f"a method is a function of a task and a seed, not {checks.show(source)}")
    return entrant


def call(method: Entrant, task: Task, seed: int) -> Evaluation:
    """The same for a seed in any process: more threads than one would round otherwise."""
    found = method.make_seeded()
    with Generators(lambda: [method.at_home(found)]) as generators, threadpool_limits(1):
        generators.seed(seed)
        if not _is_method(found):
            return task.evaluate(method)
        with method.home:
            return found(task, seed)


def _is_method(found: Any) -> bool:
    """A policy is callable too, but with an observation alone, or with masks."""
    plays = any(hasattr(found, name) for name in ("act", "predict", "forward"))
    return can_take(found, "task", "seed") and not (plays or takes_a_batch(found))
