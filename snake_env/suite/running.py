"""Running a method on tasks and seeds, and keeping each result as it comes."""

import copy
import json
import sys
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import closing, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.base.pool import MOST_WORKERS, pool_for
from snake_env.base.process import WorkerDied
from snake_env.players.entrant import Entrant
from snake_env.players.errors import describe
from snake_env.players.run_record import MAX_SEED
from snake_env.rules import ids, make_rules
from snake_env.suite.methods import call, load_method
from snake_env.suite.results import Result, results_in
from snake_env.suite.tasks import TASKS, Task, task_named

_MOST_SEEDS = 1000
Job = tuple[Task, Result]  # the result is blank, but for its names and its seed


def run(
    method: object,
    tasks: Iterable[str | Task] | str | Task | None = None,
    seeds: int | Sequence[int] = 5,
    out: files.PathLike = "results/mine",
    workers: int = 1,
    ray: str | bool | None = None,
    *,
    controls: bool = False,
    budget: int | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[Result]:
    """Call `method(task, seed, **settings)` for each task and seed, and return the results.

    `method` may also be "builtin", "reference", "file.py:function" or a player. `tasks` are names
    or tasks; by default, all. `seeds` is how many, counting from 0, or a list. `ray` is a
    cluster's address, or True to start Ray here. With `controls`, each task's control is run too.
    `budget` replaces the tasks' own. `settings` are plain JSON values.

    Each result is written to the folder `out` as it comes. Those that the same code has left
    there are not run again, unless they failed. A run that fails has an `error`, and costs no
    other its result.
    """
    workers = checks.whole_number("workers", workers, 1, MOST_WORKERS)
    keywords = _checked_settings(settings or {})
    entrant = load_method(method, keywords)
    chosen = _checked_tasks(tasks, checks.flag("controls", controls), budget)
    jobs = [
        (task, _blank(entrant, task, seed, keywords))
        for seed in _checked_seeds(seeds)
        for task in chosen
    ]
    folder = Path(out)
    folder.mkdir(parents=True, exist_ok=True)
    with files.holding(folder, "writing results"):
        done = _finished_in(folder, [blank for _, blank in jobs])
        pending = [(task, blank) for task, blank in jobs if blank.path_in(folder) not in done]
        earlier = len(jobs) - len(pending)
        if earlier:
            _say(f"{earlier} of these {len(jobs)} results are in {folder} already, and are kept.")
        bar = tqdm(total=len(jobs), initial=earlier, unit="run", disable=None, leave=False)
        with bar, closing(_results_of(entrant, pending, workers, ray or False)) as results:
            for result in results:
                result.save_in(folder)
                done[result.path_in(folder)] = result
                _say(str(result))
                bar.update()
    return [done[blank.path_in(folder)] for _, blank in jobs]


def _results_of(
    method: Entrant, jobs: list[Job], workers: int, ray: str | bool
) -> Generator[Result, None, None]:
    """In the order that they finish."""
    work = partial(_run_one, method)
    if not jobs or (workers == 1 and not ray):
        yield from map(work, jobs)
        return
    with pool_for(lambda: work, workers, ray) as pool:
        blanks = {pool.submit(job): job[1] for job in jobs}
        for future in as_completed(blanks):
            try:
                yield future.result()
            except (WorkerDied, ValueError) as reason:
                yield replace(blanks[future], error=str(reason))


def _run_one(method: Entrant, job: Job) -> Result:
    template, blank = job
    task = replace(template)  # with nothing used yet
    began = time.process_time()
    try:
        with redirect_stdout(sys.stderr):
            evaluation = call(method, task, blank.seed, copy.deepcopy(blank.settings))
        if evaluation is None or evaluation is not task.use.test:
            raise ValueError(
                "a method must return what task.evaluate(...) gave it, "
                f"not {checks.show(evaluation)}"
            )
    except (Exception, SystemExit) as error:
        return replace(blank, error=describe(error) or type(error).__name__)
    return replace(
        blank,
        food=[game.score for game in evaluation.games],
        wins=evaluation.endings["WON"],
        cpu_seconds=round(time.process_time() - began, 1),
        steps=task.steps,
        simulator=task.use.simulator,
        self_counted=task.use.self_counted,
        curve=task.use.curve,
    )


def _blank(method: Entrant, task: Task, seed: int, settings: Json) -> Result:
    most_food = make_rules(**ids.options_of(task.id)[0]).most_food
    about = task.name, seed, task.id, task.budget, task.test_games, task.reference_score, most_food
    return Result(method.name, *about, settings, fingerprint=method.fingerprint)


def _checked_settings(settings: Mapping[str, object]) -> Json:
    """As a result will hold them, so that a stored one can be told to be the same."""
    try:
        return json.loads(json.dumps(dict(settings), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"settings must be a dict of plain JSON values: {error}") from None


def _checked_tasks(
    tasks: Iterable[str | Task] | str | Task | None, controls: bool, budget: int | None
) -> list[Task]:
    if isinstance(tasks, str | Task) or not isinstance(tasks, Iterable | None):
        tasks = [tasks]
    named = TASKS if tasks is None else tasks
    given = [task if isinstance(task, Task) else task_named(task) for task in named]
    if budget is not None:
        given = [replace(task, budget=budget) for task in given]
    if controls:
        given = [each for task in given for each in (task, task.control)]
    if not given:
        raise ValueError("tasks is empty; leave it out to run them all")
    by_name = {task.name: task for task in given}
    if clashing := [task.name for task in given if task != by_name[task.name]]:
        raise ValueError(f"two different tasks are called {clashing[0]}: give each its own folder")
    return list(by_name.values())


def _checked_seeds(seeds: int | Sequence[int]) -> list[int]:
    if not isinstance(seeds, list | tuple | range):
        seeds = range(checks.whole_number("seeds", seeds, 1, _MOST_SEEDS))
    checks.whole_number("the number of seeds", len(seeds), 1, _MOST_SEEDS)
    return list(
        dict.fromkeys(checks.whole_number("each seed", seed, 0, MAX_SEED) for seed in seeds)
    )


def _finished_in(folder: Path, wanted: list[Result]) -> dict[Path, Result]:
    """Refuse a folder whose results are of something else."""
    finished = {each.path_in(folder): each for each in results_in(folder) if not each.error}
    conditions = {blank.task: blank.conditions for blank in wanted}
    for path, result in finished.items():
        if result.method != wanted[0].method:
            raise ValueError(
                f"{folder} has results of {checks.show(result.method)}, and this method is "
                f"{checks.show(wanted[0].method)}: choose another folder"
            )
        if (result.fingerprint, result.settings) != (wanted[0].fingerprint, wanted[0].settings):
            raise ValueError(
                f"{path} is from other code or settings than {checks.show(result.method)} has now, "
                "or from a release that did not note them: choose another folder"
            )
        if result.conditions != conditions.get(result.task, result.conditions):
            raise ValueError(
                f"{path} is from other test games or another budget: choose another folder"
            )
    return finished


def _say(line: str) -> None:
    tqdm.write(checks.printable(line), sys.stderr)
