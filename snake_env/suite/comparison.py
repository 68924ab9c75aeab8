"""Comparing methods, as Agarwal and others (2021) advise."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from os import PathLike
from typing import NamedTuple

import numpy as np

from snake_env.base import checks, files, tables
from snake_env.base.files import Json
from snake_env.evaluation import statistics
from snake_env.evaluation.results import Estimate
from snake_env.suite import plots
from snake_env.suite.reading import RUNS, Method, methods_in
from snake_env.suite.tasks import TASKS
from snake_env.version import __version__

VERSION = 1
ALL = "all"  # in place of a task, for a figure over all that the methods share
_ENOUGH_RUNS = 10


class Figure(NamedTuple):
    """One row of the CSV."""

    method: str
    task: str
    measure: str  # score, win_rate, iqm or probability_of_improvement
    over: str  # for the last, the other method
    runs: int
    value: float
    low: float | None
    high: float | None

    def in_words(self, style: str) -> str:
        return Estimate(self.value, self.low, self.high).in_words(style)


def compare(sources: Sequence[files.PathLike] | files.PathLike) -> "Comparison":
    """Compare methods. Each source is a folder of the suite's results, a run, or some runs."""
    if isinstance(sources, str | PathLike):
        sources = [sources]
    folders = list(sources) if isinstance(sources, Iterable) else []
    if not folders:
        raise ValueError(f"compare needs a list of folders, not {checks.show(sources)}")
    return Comparison(methods_in(folders))


class Comparison:
    """Print it for a table. Its `figures` have 95% intervals over the runs."""

    def __init__(self, methods: list[Method]) -> None:
        self._methods = methods
        known = dict.fromkeys(task for each in methods for task in each.runs)
        self._tasks = [task for task in {**TASKS, **known} if task in known]
        self._shared = [t for t in self._tasks if all(t in each.runs for each in methods)]
        if not self._shared:
            raise ValueError("these methods have no task in common, so they can't be compared")
        self._refuse_different_games()
        self.figures = [*self._each_task(), *self._all_tasks()]
        self.notes = list(self._notes())
        """What a reader of the figures should know, such as that the runs are too few."""

    def to_dict(self) -> Json:
        """Plain JSON values."""
        return files.header("comparison", VERSION) | {
            "package_version": __version__,
            "figures": [figure._asdict() for figure in self.figures],
            "help": {each.name: sorted(each.help) for each in self._methods},
            "notes": self.notes,
        }

    def save_csv(self, path: files.PathLike) -> None:
        """A row for each figure."""
        tables.save(path, Figure._fields, [figure._asdict() for figure in self.figures])

    def save_plot(self, path: files.PathLike) -> None:
        """Each task's learning curves against moves, with 95% bands."""
        plots.plot(self._methods, self._tasks, path)

    def __repr__(self) -> str:
        parts = [self._table(), self._contests(), self._help(), self.notes]
        return checks.printable("\n\n".join("\n".join(lines) for lines in parts if lines))

    def _refuse_different_games(self) -> None:
        for task in self._tasks:
            first, *others = (run for each in self._methods for run in each.runs.get(task, []))
            for other in others:
                for name in first.conditions | other.conditions:
                    ours, theirs = first.conditions.get(name), other.conditions.get(name)
                    if ours != theirs:
                        raise ValueError(
                            f"{first.source} and {other.source} were scored on different games: "
                            f"{name} is {checks.show(ours)} and {checks.show(theirs)}"
                        )

    def _each_task(self) -> Iterator[Figure]:
        for method in self._methods:
            for task in filter(method.runs.__contains__, self._tasks):
                scores = _scores(method, task)
                score = statistics.bootstrapped(np.mean, [scores], self._least())
                yield Figure(method.name, task, "score", "", len(scores), *score)
                wins = [run.win_rate for run in method.runs[task]]
                if None not in wins:
                    win_rate = statistics.bootstrapped(np.mean, [np.array(wins)], 0, 1)
                    yield Figure(method.name, task, "win_rate", "", len(wins), *win_rate)

    def _all_tasks(self) -> Iterator[Figure]:
        strata = {e.name: [_scores(e, task) for task in self._shared] for e in self._methods}
        runs = {name: min(map(len, scores)) for name, scores in strata.items()}
        for name, scores in strata.items():
            iqm = statistics.bootstrapped(statistics.middle_half, scores, self._least())
            yield Figure(name, ALL, "iqm", "", runs[name], *iqm)
        for one, other in combinations(strata, 2):
            fewer = min(runs[one], runs[other])
            if fewer >= statistics.FEWEST_RUNS:
                chance = statistics.probability_of_improvement(strata[one], strata[other])
                yield Figure(one, ALL, "probability_of_improvement", other, fewer, *chance)

    def _least(self) -> float:
        """Food can't be negative, but another env's returns can."""
        run = self._methods[0].runs[self._shared[0]][0]
        return -math.inf if "env" in run.conditions else 0.0

    def _notes(self) -> Iterator[str]:
        if self._tasks == [RUNS]:
            yield "Scores are those of each run's last checkpoint. Ranges are 95% intervals."
        else:
            yield "A score of 1 is the reference player's. Ranges are 95% intervals over the runs."
        if len({method.steps for method in self._methods}) > 1:
            each_ones = ", ".join(f"{method.name} {method.steps:,}" for method in self._methods)
            yield f"They trained for different numbers of steps: {each_ones}."
        if self._shared != self._tasks:
            yield f"Overall figures use the tasks that all have: {', '.join(self._shared)}."
        runs = min(len(scored) for each in self._methods for scored in each.runs.values())
        if runs < statistics.FEWEST_RUNS:
            yield f"Too few runs: an interval or a probability needs {statistics.FEWEST_RUNS}."
        elif runs < _ENOUGH_RUNS:
            yield (
                f"{runs} runs are few. A failure that strikes one run in ten is missed "
                f"{0.9**runs:.0%} of the time, and no interval can show what was missed."
            )
        for method in self._methods:
            yield from (f"{method.name}: {note}" for note in method.notes)

    def _table(self) -> list[str]:
        style = ",.1f" if self._tasks == [RUNS] else ".3f"
        wins = {
            (f.method, f.task): f.in_words(".1%") for f in self.figures if f.measure == "win_rate"
        }
        rows = [["task", "method", "runs", "score", "wins"]]
        for task in (*self._tasks, ALL):
            for figure in self.figures:
                if figure.task == task and figure.measure in ("score", "iqm"):
                    label = {ALL: "interquartile mean", RUNS: "mean"}.get(task, task)
                    won = wins.get((figure.method, task), "")
                    rows.append(
                        [label, figure.method, str(figure.runs), figure.in_words(style), won]
                    )
        if self._tasks == [RUNS]:
            rows[0][0] = ""
        return tables.aligned(rows)

    def _contests(self) -> list[str]:
        rows = [
            [f"  {figure.method} beats {figure.over}", figure.in_words(".0%")]
            for figure in self.figures
            if figure.over
        ]
        return ["The probability that a run of", *tables.aligned(rows)] if rows else []

    def _help(self) -> list[str]:
        rows = [[f"  {e.name}", ", ".join(sorted(e.help))] for e in self._methods if e.help]
        return ["Help taken, on one task or more:", *tables.aligned(rows)] if rows else []


def _scores(method: Method, task: str) -> np.ndarray:
    return np.array([run.score for run in method.runs[task]])
