"""The figures of a comparison: of each method on each task, and over the tasks that all share."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from snake_env.evaluation import statistics
from snake_env.evaluation.results import Estimate
from snake_env.evaluation.statistics import Runs
from snake_env.suite.reading import Method, ScoredRun
from snake_env.suite.tasks import CONTROL

ALL = "all"  # in place of a task, for a figure over all that the methods share


class Figure(NamedTuple):
    """One row of the CSV."""

    method: str
    task: str
    measure: str  # score (the mean), median, win_rate, gap, curve, iqm, probability_of_improvement
    over: str  # for the last, the other method
    runs: int
    value: float
    low: float | None
    high: float | None
    steps: int | None = None  # for a point of the curve
    simulator: bool = False

    def in_words(self, style: str) -> str:
        return Estimate(self.value, self.low, self.high).in_words(style)


def of_one_task(method: Method, task: str) -> Iterator[Figure]:
    runs = method.runs[task]
    figure = partial(Figure, method.name, task, simulator=method.simulator)
    median = statistics.median(_scores(runs))
    yield figure("score", "", len(runs), *statistics.mean(Runs(_scores(runs), *runs[0].limits)))
    yield figure("median", "", len(runs), *median)
    wins = [run.win_rate for run in runs]
    if None not in wins:
        yield figure("win_rate", "", len(runs), *statistics.mean(Runs(np.array(wins), 0, 1)))
    if controls := method.runs.get(task + CONTROL):
        gap = statistics.difference(statistics.median(_scores(controls)), median)
        yield figure("gap", "", min(len(runs), len(controls)), *gap)
    for steps, scores in _curve(runs):
        yield figure("curve", "", len(scores), *statistics.median(scores), steps)


def over_tasks(methods: Sequence[Method], tasks: Sequence[str]) -> Iterator[Figure]:
    """A method with a simulator is never set against one without."""
    shares = {each.name: [_shares(each.runs[task]) for task in tasks] for each in methods}
    scores = {name: [runs.values for runs in shares[name]] for name in shares}
    fewest = {name: min(map(len, scores[name])) for name in shares}
    for method in methods:
        iqm = statistics.iqm(shares[method.name])
        yield Figure(method.name, ALL, "iqm", "", fewest[method.name], *iqm, None, method.simulator)
    for one, other in combinations(methods, 2):
        runs = min(fewest[one.name], fewest[other.name])
        if runs >= statistics.FEWEST_RUNS and one.simulator == other.simulator:
            chance = statistics.probability_of_improvement(scores[one.name], scores[other.name])
            contest = one.name, ALL, "probability_of_improvement", other.name
            yield Figure(*contest, runs, *chance, None, one.simulator)


def _scores(runs: Sequence[ScoredRun]) -> np.ndarray:
    return np.array([run.score for run in runs])


def _shares(runs: Sequence[ScoredRun]) -> Runs:
    """Of the reference's score, which puts all tasks on one scale."""
    least, most = runs[0].limits
    reference = runs[0].reference
    return Runs(_scores(runs) / reference, least / reference, most / reference)


def _curve(runs: Sequence[ScoredRun]) -> Iterator[tuple[int, np.ndarray]]:
    """Only where every run has a curve, so that it never jumps as one begins or ends."""
    curves = [np.array(sorted(run.curve)).T for run in runs if run.curve]
    if not curves:
        return
    first = max(steps[0] for steps, _ in curves)
    last = min(steps[-1] for steps, _ in curves)
    for steps in np.unique(curves[0][0].clip(first, last)):
        yield int(steps), np.array([np.interp(steps, *curve) for curve in curves])
