"""A picture of how evaluations went."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from snake_env.base import checks, files
from snake_env.base.extras import needs_extra
from snake_env.evaluation.results import Evaluation

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "black")  # Okabe-Ito


def check_plot_path(path: files.PathLike) -> str:
    """Fail before the games are played. Return the picture's format."""
    with needs_extra("plot"):
        import matplotlib  # noqa: F401

    files.check_writable(path)
    return checks.choice("plot format", Path(path).suffix[1:].lower(), ("png", "svg", "pdf", "jpg"))


@contextmanager
def drawing(path: files.PathLike, inches: tuple[float, float]) -> Iterator[Any]:
    """A figure that is saved after the block. A name with `$` in it stays text there."""
    picture_format = check_plot_path(path)
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context({"text.parse_math": False}):
        figure = Figure(figsize=inches, layout="constrained")
        yield figure
        with files.replacing(path) as file:
            figure.savefig(file, format=picture_format, dpi=120)


def plot(evaluations: Sequence[Evaluation], path: files.PathLike) -> None:
    """Length against steps: the mean, and a band from the 10th to the 90th percentile."""
    options = evaluations[0].options
    with drawing(path, (7, 4)) as figure:
        axes = figure.subplots()
        lines = []
        for result, colour in zip(evaluations, itertools.cycle(COLOURS)):
            steps = np.linspace(0, max(game.moves for game in result.games), 300)
            mean, low, high = _eaten_by(steps, result) + (result.options["start_length"] or 0)
            lines += axes.plot(steps, mean, "-o", color=colour, markevery=[-1])
            axes.fill_between(steps, low, high, color=colour, alpha=0.12, linewidth=0)
        axes.set(xlabel="steps", ylabel="length: mean, and the middle 80% of games")
        games = f"{options['width']}×{options['height']}, {len(evaluations[0].games):,} games"
        axes.set_title(f"{games}. A game that is over keeps its last length.", fontsize=10)
        axes.legend(lines, [checks.in_one_line(result.player) for result in evaluations])


def _eaten_by(steps: np.ndarray, result: Evaluation) -> np.ndarray:
    """Three rows: the mean number of foods, and its 10th and 90th percentile."""
    most = max(game.score for game in result.games)
    eaten = np.empty((len(steps), len(result.games)), np.min_scalar_type(most))
    for column, game in enumerate(result.games):
        eaten[:, column] = game.meals.searchsorted(steps, "right")
    return np.array([(row.mean(), *np.percentile(row, [10, 90])) for row in eaten]).T
