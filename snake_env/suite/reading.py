"""Reading what is to be compared: the suite's results, or training runs."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.players import run_record
from snake_env.rules import make_rules
from snake_env.suite.results import Result, has_results, results_in
from snake_env.suite.tasks import BUDGET, TASKS_AND_CONTROLS

RUNS = "runs"  # the name of the one task that training runs have
_VERSION_1_SEED = 2 * 10**9  # of its first test game
_MOST_DEPTH = 5  # of the folders that are searched


class ScoredRun(NamedTuple):
    """One seed on one task."""

    source: str  # for messages
    seed: int
    conditions: Json  # what it was scored on
    score: float
    win_rate: float | None
    curve: Sequence[tuple[int, float]]  # steps or moves, and a score
    limits: tuple[float, float]  # of any run's score
    reference: float = 1  # the score that counts as 1 in figures over several tasks


@dataclass
class Method:
    """A method, with its runs on each task."""

    name: str
    runs: dict[str, list[ScoredRun]] = field(default_factory=lambda: defaultdict(list))
    simulator: bool = False
    help: set[str] = field(default_factory=set)  # in results of version 1
    notes: list[str] = field(default_factory=list)
    steps: int | None = None  # that each of its training runs was to take


def methods_in(sources: Sequence[files.PathLike]) -> list[Method]:
    """A folder of the suite's results is one method, and so are runs that differ only in seed."""
    methods = []
    runs: list[tuple[str, Path]] = []  # each with what the user calls its method
    found = [each for source in sources for each in _folders_in(Path(source))]
    for folder in dict.fromkeys(found):
        if _is_run(folder):
            unnumbered = re.sub(r"[-_. ]*(seed)?[-_ ]*\d+$", "", folder.name)
            runs.append((str(folder.parent / unnumbered), folder))
        else:
            methods.append(_of_results(folder, results_in(folder)))
    if methods and runs:
        raise ValueError("the suite's results and training runs are scored on different games")
    methods += _of_runs(runs)
    short = [Path(each.name).resolve().name for each in methods]
    for method, name in zip(methods, short, strict=True):
        method.name = name if short.count(name) == 1 else method.name
        _refuse_repeats(method)
    return methods


def _folders_in(source: Path) -> list[Path]:
    if not source.is_dir():
        raise ValueError(f"there is no folder {source}")
    if not (found := _found_in(source, _MOST_DEPTH)):
        raise ValueError(f"{source} has no results of the suite, and no training runs")
    return found


def _found_in(folder: Path, depth: int) -> list[Path]:
    """The folder if it is a run or has results, and otherwise all those inside it that are."""
    if _is_run(folder) or has_results(folder):
        return [folder]
    inside = sorted(folder.glob("[!.]*/")) if depth else []
    return [found for each in inside for found in _found_in(each, depth - 1)]


def _is_run(folder: Path) -> bool:
    return (folder / run_record.FILE_NAME).is_file()


def _of_results(folder: Path, results: list[Result]) -> Method:
    scored = [result for result in results if result.food]
    if not scored:
        raise ValueError(f"every run in {folder} failed, as in {results[0]}")
    kinds = [(each.method, each.fingerprint, each.settings, each.version) for each in scored]
    if any(kind != kinds[0] for kind in kinds):
        raise ValueError(f"{folder} has results of different methods: give each its own folder")
    method = Method(str(folder), simulator=any(result.simulator for result in scored))
    for result in scored:
        unit = result.unit
        run = ScoredRun(
            source=str(result.path_in(folder)),
            seed=result.seed,
            conditions=result.conditions,
            score=result.score or 0,
            win_rate=result.wins / len(result.food),
            curve=[(point["steps"], point["score"] / unit) for point in result.curve],
            limits=(0, result.most_food / unit),
            reference=result.reference_score / unit,
        )
        method.runs[result.task].append(run)
        method.help.update(result.help)
    method.notes = list(dict.fromkeys(note for result in results for note in _notes_on(result)))
    return method


def _notes_on(result: Result) -> Iterator[str]:
    """Whatever sets it apart from a standard result."""
    if not result.food:
        yield f"{result.task}, seed {result.seed}, failed, and is left out."
        return
    if result.budget != BUDGET:
        yield f"it had a budget of {result.budget:,} steps, and not the standard {BUDGET:,}."
    if not _is_of_the_standard_test(result):
        yield "it was scored on tuning games or others of its own, so it is no result to cite."
    if result.settings:
        listed = ", ".join(f"{name}={json.dumps(value)}" for name, value in result.settings.items())
        yield f"it had the settings {listed}."
    if result.self_counted:
        yield "it learned in an env of its own, and counted its steps for itself."
    if not (result.steps or result.simulator):
        yield "it took no steps in the task, so it is scripted or learned elsewhere."


def _is_of_the_standard_test(result: Result) -> bool:
    if result.version == 1:
        return result.test_games.get("seed") == _VERSION_1_SEED
    task = TASKS_AND_CONTROLS.get(result.task)
    return task is not None and (task.id, task.test_games) == (result.id, result.test_games)


def _of_runs(runs: list[tuple[str, Path]]) -> list[Method]:
    groups: dict[tuple[str, str], list[tuple[Path, Json]]] = defaultdict(list)
    for label, folder in runs:
        record = run_record.read_record(folder)
        recipe = [
            record.get(key) for key in ("script", "options", "settings", "wrappers", "changes")
        ]
        groups[label, json.dumps(recipe, sort_keys=True)].append((folder, record))
    labels = Counter(label for label, _ in groups)
    methods = []
    for (label, _), group in groups.items():
        is_clear = labels[label] == 1 and len(group) > 1
        method = Method(label if is_clear else str(group[0][0]))
        method.steps = group[0][1]["settings"]["steps"]
        for folder, record in group:
            with files.naming(folder):
                method.runs[RUNS].append(_of_run(folder, record, method.notes))
        methods.append(method)
    return methods


def _of_run(folder: Path, record: Json, notes: list[str]) -> ScoredRun:
    scored = [point for point in record["curve"] if "score" in point]
    if not scored:
        raise ValueError("it has no score to compare, as a run of one snake has at a checkpoint")
    last = scored[-1]
    if last["steps"] < record["settings"]["steps"]:
        notes.append(f"{folder} stopped after {last['steps']:,} of its steps.")
    if "env" in record:
        conditions = {"env": record["env"], **record["options"]}
        limits = -math.inf, math.inf
    else:
        rules = make_rules(**record["options"])
        conditions, limits = rules.game_options, (0, rules.most_food)
    conditions["max_episode_steps"] = record.get("max_episode_steps")
    # The first release noted only the wrappers' classes.
    sticky = [name for name in record.get("wrappers", []) if name == "StickyActions"]
    conditions["what wrappers do to the game"] = record.get("changes", sticky)
    # Training games give far more points than checkpoints do, but only our learner notes them.
    key = "training_score" if any("training_score" in each for each in record["curve"]) else "score"
    curve = [
        (each.get("moves", each["steps"]), each[key]) for each in record["curve"] if key in each
    ]
    return ScoredRun(
        str(folder), record["seed"], conditions, last["score"], last.get("win_rate"), curve, limits
    )


def _refuse_repeats(method: Method) -> None:
    for scored in method.runs.values():
        by_seed: dict[int, ScoredRun] = {}
        for run in scored:
            if (first := by_seed.setdefault(run.seed, run)) is not run:
                raise ValueError(
                    f"{first.source} and {run.source} look like one method with the seed "
                    f"{checks.show(run.seed)} twice. Give each method a folder of its own"
                )
