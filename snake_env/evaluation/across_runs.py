"""One figure for several training runs of one method."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from snake_env import files
from snake_env.base import checks
from snake_env.base.extras import needs_extra
from snake_env.evaluation.results import Estimate, Evaluation
from snake_env.files import Json

VERSION = 1
FEWEST_RUNS = 3
Measure = Literal["win_rate", "score", "steps_to_win"]
MEASURES: tuple[Measure, ...] = get_args(Measure)


def interquartile_mean(runs: Sequence[Evaluation], measure: Measure = "score") -> Estimate:
    """The mean of the middle half of the runs, with a 95% percentile bootstrap over the runs.

    Agarwal and others (2021) advise it: one lucky or failed run hardly moves it.
    """
    check_runs(len(runs))
    from scipy import stats

    estimates = [getattr(run, checks.choice("measure", measure, MEASURES)) for run in runs]
    if None in estimates:
        raise ValueError("steps_to_win needs a win in every run")
    means = np.array([estimate.mean for estimate in estimates])

    def middle_half(values: np.ndarray, axis: int = 0) -> np.ndarray:
        return stats.trim_mean(values, 0.25, axis)

    centre = float(middle_half(means))
    if np.ptp(means) == 0:
        return Estimate(centre, centre, centre)
    resampled = stats.bootstrap([means], middle_half, method="percentile", rng=0)
    low, high = resampled.confidence_interval
    return Estimate(centre, float(low), float(high))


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
        lines = [f"Interquartile mean of {self._runs} runs, with a 95% bootstrap interval:"]
        for measure, estimate in self._estimates.items():
            style = ".1%" if measure == "win_rate" else ",.1f"
            mean, low, high = (format(value, style) for value in estimate)
            lines.append(f"  {measure.replace('_', ' '):14}{mean} ({low}-{high})")
        return "\n".join(lines)


def check_runs(count: int) -> None:
    """Fail before the games are played."""
    if count < FEWEST_RUNS:
        raise ValueError(f"an interquartile mean needs {FEWEST_RUNS} runs or more, not {count}")
    with needs_extra("stats"):
        import scipy  # noqa: F401
