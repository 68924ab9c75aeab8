"""Figures of several results: two players' difference, and summaries that hold for few runs."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.evaluation.results import Z_95, Estimate, Evaluation, mean_of, wilson_interval
from snake_env.evaluation.trial import first_difference
from snake_env.rules import make_rules
from snake_env.rules.options import OPTIONS

VERSION = 1
FEWEST_RUNS = 3
FEWEST_FOR_A_MEDIAN = 5
_DRAWS = 4000
Measure = Literal["win_rate", "score", "steps_to_win"]
MEASURES: tuple[Measure, ...] = get_args(Measure)


def interquartile_mean(runs: Sequence[Evaluation], measure: Measure = "score") -> Estimate:
    """The mean of the middle half of the runs, with a 95% interval over the runs.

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
    options = {name: value for name, value in runs[0].options.items() if name in OPTIONS}
    most = {"win_rate": 1, "score": make_rules(**options).most_food}.get(measure, math.inf)
    return iqm([Runs(means, 0, most)])


def middle_half(values: np.ndarray) -> float:
    """Without the lowest and the highest quarter, in whole runs. Of three, that is one each."""
    count = len(values)
    cut = max(count // 4, count >= FEWEST_RUNS)
    return float(np.sort(values)[cut : count - cut].mean())


class Runs(NamedTuple):
    """A figure of each run on one task, and the least and the most that any run could have."""

    values: np.ndarray
    least: float = -math.inf
    most: float = math.inf


def mean(runs: Runs) -> Estimate:
    return _bounded(float(runs.values.mean()), [runs], trimmed=0)


def iqm(tasks: Sequence[Runs]) -> Estimate:
    """Of all the runs of all these tasks."""
    centre = middle_half(np.concatenate([runs.values for runs in tasks]))
    return _bounded(centre, tasks, trimmed=0.25)


def _bounded(centre: float, tasks: Sequence[Runs], trimmed: float) -> Estimate:
    """Gaffke's interval (2005), for a mean without the share `trimmed` at each end.

    Five good runs don't show that a method never fails, and no resampling of them can say so. So
    each task gets one more run, the worst or the best possible, and all get random weights.
    """
    is_alike = not any(np.ptp(runs.values) for runs in tasks)  # then nothing shows their spread
    if is_alike or min(len(runs.values) for runs in tasks) < FEWEST_RUNS:
        return Estimate(centre, None, None)
    rng = np.random.default_rng(0)
    counts = [len(runs.values) for runs in tasks]
    draws = [count * rng.dirichlet(np.ones(count + 1), _DRAWS) for count in counts]
    weights = np.hstack(draws) / sum(counts)

    def limit(extremes: list[float], quantile: float) -> float:
        each = zip(tasks, extremes, strict=True)
        values = np.concatenate([[*np.sort(runs.values), extreme] for runs, extreme in each])
        order = values.argsort(kind="stable")
        edges = weights[:, order].cumsum(axis=1).clip(trimmed, 1 - trimmed)
        kept = np.diff(edges, prepend=trimmed) / (1 - 2 * trimmed)
        means = (kept * np.where(kept > 0, values[order], 0)).sum(axis=1)
        return float(np.quantile(means, quantile, method="nearest"))

    with np.errstate(invalid="ignore"):
        low = limit([runs.least for runs in tasks], 0.025)
        high = limit([runs.most for runs in tasks], 0.975)
    if not math.isfinite(high - low):
        return Estimate(centre, None, None)
    return Estimate(centre, min(low, centre), max(high, centre))


def median(values: np.ndarray) -> Estimate:
    """Between two of the runs, which holds whatever their distribution.

    From the worst to the best of five runs is a 94% interval. More runs give 95% at least.
    """
    from scipy import stats  # it takes half a second to load

    centre = float(np.median(values))
    if len(values) < FEWEST_FOR_A_MEDIAN:
        return Estimate(centre, None, None)
    outside = max(0, int(stats.binom.ppf(0.025, len(values), 0.5)) - 1)
    low, high = np.sort(values)[[outside, -1 - outside]].tolist()
    return Estimate(centre, low, high) if low < high else Estimate(centre, None, None)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Its interval leaves out 0 just if theirs don't overlap."""
    centre = first.mean - second.mean
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(centre, None, None)
    return Estimate(centre, first.low - second.high, first.high - second.low)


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
        lines = [
            f"Interquartile mean of {self._runs} runs, with 95% intervals where they allow one:"
        ]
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
    lead = (only_first - only_second) / count
    return Estimate(lead, max(centre - reach, -1.0), min(centre + reach, 1.0))
