"""Elo ratings from who outlasted whom, by Bradley and Terry's model (1952)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations, permutations

import numpy as np

from snake_env.evaluation.results import Estimate

_ELO = 400 / np.log(10)
_RESAMPLES = 1000
_MOST_STEPS = 100
Pairs = tuple[tuple[int, int, float], ...]  # two players, and the first one's score


def ratings(players: int, games: Iterable[Mapping[int, int]]) -> list[Estimate]:
    """Each game gives the turns that its players lasted. The ratings' mean is 0.

    Half an imagined win and half a loss against each rival keep a rating finite after a sweep.
    The 95% intervals are from Rubin's Bayesian bootstrap (1981) over whole games.
    """
    counts: list[tuple[Pairs, float]] = list(Counter(map(_pairs, games)).items())
    counts += [(((*pair, 1.0),), 0.5) for pair in permutations(range(players), 2)]
    rng = np.random.default_rng(0)
    points = np.zeros((1 + _RESAMPLES, players, players))  # the first is the games as they were
    for pairs, count in counts:
        weights = np.append(count, rng.gamma(count, size=_RESAMPLES))
        for one, other, score in pairs:
            points[:, one, other] += score * weights
            points[:, other, one] += (1 - score) * weights
    fitted = _ELO * _fit(points)
    lows, highs = np.percentile(fitted[1:], [2.5, 97.5], axis=0)
    return [Estimate(*each) for each in np.stack([fitted[0], lows, highs], axis=1).tolist()]


def _pairs(lasted: Mapping[int, int]) -> Pairs:
    return tuple(
        (one, other, (1 + int(np.sign(lasted[one] - lasted[other]))) / 2)
        for one, other in combinations(sorted(lasted), 2)
    )


def _fit(points: np.ndarray) -> np.ndarray:
    """Newton's method on the likelihood, for each table of points at once."""
    met = points + points.transpose(0, 2, 1)
    players = points.shape[1]
    strengths = np.zeros(points.shape[:2])
    for _ in range(_MOST_STEPS):
        expected = 1 / (1 + np.exp(strengths[:, None, :] - strengths[:, :, None]))
        gradient = (points - met * expected).sum(axis=2, keepdims=True)
        spread = met * expected * (1 - expected)
        curvature = np.eye(players) * spread.sum(axis=2, keepdims=True) - spread
        steps = np.linalg.solve(curvature + 1, gradient)[..., 0]  # the 1 holds the mean at 0
        longest = np.abs(steps).max(axis=1, keepdims=True)
        strengths += steps / np.maximum(longest, 1)
        if longest.max() < 1e-6:
            break
    return strengths
