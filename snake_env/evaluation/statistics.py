"""Figures of several results: two players' difference, and summaries that hold for few runs."""

import math
from collections.abc import Callable, Sequence
from typing import Literal, get_args

import numpy as np

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.evaluation.results import Z_95, Estimate, Evaluation, mean_of, wilson_interval
from snake_env.evaluation.trial import first_difference

VERSION = 1
FEWEST_RUNS = 3
Measure = Literal["win_rate", "score", "steps_to_win"]
MEASURES: tuple[Measure, ...] = get_args(Measure)


def interquartile_mean(runs: Sequence[Evaluation], measure: Measure = "score") -> Estimate:
    """The mean of the middle half of the runs, with a 95% bootstrap interval over the runs.

    Agarwal and others (2021) advise it: one lucky or failed run hardly moves it.
    """
    check_runs(len(runs))
    conditions = [
        {
            **run.trial.get("options", {}),
            **{key: run.trial.get(key) for key in ("max_moves", "wrappers")},
        }
        for run in runs
    ]
    if name := first_difference(conditions):
        raise ValueError(f"these runs were scored on different games, which differ in {name}")
    estimates = [getattr(run, checks.choice("measure", measure, MEASURES)) for run in runs]
    if None in estimates:
        raise ValueError("steps_to_win needs a win in every run")
    means = np.array([estimate.mean for estimate in estimates])
    return bootstrapped(middle_half, [means], 0, 1 if measure == "win_rate" else math.inf)


def middle_half(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """Without the lowest and the highest quarter, in whole runs. Of three, that is one each."""
    count = values.shape[axis]
    cut = max(count // 4, count >= FEWEST_RUNS)
    return np.sort(values, axis).take(range(cut, count - cut), axis).mean(axis)


def bootstrapped(
    statistic: Callable[..., np.ndarray],
    strata: Sequence[np.ndarray],
    least: float = -math.inf,
    most: float = math.inf,
) -> Estimate:
    """A statistic of all the runs of some tasks. Each task's runs are resampled apart.

    With few runs, the resamples' own percentiles lie far too close together. So the interval
    takes their standard error, and widens it as Student's does (Hesterberg, 2015).
    """
    from scipy import stats  # it takes half a second to load

    def of_all(*samples: np.ndarray, axis: int = -1) -> np.ndarray:
        return statistic(np.concatenate(samples, axis), axis=axis)

    centre = float(of_all(*strata))
    runs = min(map(len, strata))
    if runs < FEWEST_RUNS or not any(map(np.ptp, strata)):  # runs that are alike show no spread
        return Estimate(centre, None, None)
    ordered = [np.sort(stratum) for stratum in strata]  # so that the runs' order changes nothing
    resampled = stats.bootstrap(ordered, of_all, n_resamples=2000, method="percentile", rng=0)
    error = resampled.standard_error * math.sqrt(runs / (runs - 1))
    reach = float(stats.t.ppf(0.975, runs - 1) * error)
    return Estimate(centre, max(centre - reach, least), min(centre + reach, most))


def probability_of_improvement(
    ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]
) -> Estimate:
    """That a run of ours beats a run of theirs, on a task drawn at random. A tie counts half.

    Each has the runs of each task. A bootstrap has no width where one method always won, so the
    interval is Wilson's for as many contests as there are separate pairs of runs. The estimate
    varies no more than theirs would (Birnbaum and Klose, 1957).
    """
    from scipy import stats

    tasks = list(zip(ours, theirs, strict=True))
    shares = [stats.mannwhitneyu(a, b).statistic / (len(a) * len(b)) for a, b in tasks]
    share = float(np.mean(shares))
    contests = min(map(len, [*ours, *theirs])) * len(tasks)
    return wilson_interval(share * contests, contests)._replace(mean=share)


class Summary:
    """Every measure that the runs have, for `snake-env eval --iqm`."""

    def __init__(self, runs: Sequence[Evaluation]) -> None:
        self._runs = len(runs)
        self._estimates = {
            measure: interquartile_mean(runs, measure)
            for measure in MEASURES
            if all(getattr(run, measure) for run in runs)
        }

    def to_dict(self) -> Json:
        figures: Json = {
            measure: estimate._asdict() for measure, estimate in self._estimates.items()
        }
        return files.header("summary", VERSION) | {"runs": self._runs, **figures}

    def __str__(self) -> str:
        lines = [f"Interquartile mean of {self._runs} runs, with 95% intervals where they differ:"]
        for measure, estimate in self._estimates.items():
            style = ".1%" if measure == "win_rate" else ",.1f"
            lines.append(f"  {measure.replace('_', ' '):14}{estimate.in_words(style)}")
        return "\n".join(lines)


def check_runs(count: int) -> None:
    """Fail before the games are played."""
    if count < FEWEST_RUNS:
        raise ValueError(f"an interquartile mean needs {FEWEST_RUNS} runs or more, not {count}")


class PairedDifference:
    """The first player's figures less the second's.

    Comparing game by game cancels the luck that they share, such as the level that a seed draws.
    """

    def __init__(self, first: Evaluation, second: Evaluation) -> None:
        assert first.trial == second.trial
        self._names = checks.in_one_line(first.player), checks.in_one_line(second.player)
        pairs = list(zip(first.games, second.games, strict=True))
        self._games = len(pairs)
        self.score = mean_of([ours.score - theirs.score for ours, theirs in pairs])
        wins = [(ours.ending == "WON") - (theirs.ending == "WON") for ours, theirs in pairs]
        self.win_rate = _difference_of_shares(wins.count(1), wins.count(-1), len(pairs))

    def to_dict(self) -> Json:
        figures = {"score": self.score._asdict(), "win_rate": self.win_rate._asdict()}
        return {"minus": self._names[1], **figures}

    def __str__(self) -> str:
        lines = [f"{' minus '.join(self._names)}, paired over the same {self._games:,} games:"]
        for name, estimate, style in ("wins", self.win_rate, "+.1%"), ("score", self.score, "+.2f"):
            lines.append(f"  {name:7}{estimate.in_words(style)}")
        return "\n".join(lines)


def _difference_of_shares(only_first: int, only_second: int, count: int) -> Estimate:
    """Bonett and Price's interval (2012), which keeps a width where the two never differ."""
    first = (only_first + 1) / (count + 2)
    second = (only_second + 1) / (count + 2)
    centre = first - second
    reach = Z_95 * math.sqrt((first + second - centre**2) / (count + 2))
    mean = (only_first - only_second) / count
    return Estimate(mean, max(centre - reach, -1.0), min(centre + reach, 1.0))
