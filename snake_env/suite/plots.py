"""Learning curves of several methods, with bands."""

import itertools
from typing import Any

import numpy as np

from snake_env.base import files
from snake_env.evaluation.plots import COLOURS, check_plot_path
from snake_env.evaluation.statistics import FEWEST_RUNS
from snake_env.suite.reading import RUNS, Method, ScoredRun

_COLUMNS = 3


def plot(methods: list[Method], tasks: list[str], path: files.PathLike) -> None:
    picture_format = check_plot_path(path)
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import EngFormatter

    columns = min(len(tasks), _COLUMNS)
    rows = -(-len(tasks) // columns)
    colours = list(itertools.islice(itertools.cycle(COLOURS), len(methods)))
    with style.context({"text.parse_math": False}):
        figure = Figure(figsize=(max(7, 3.6 * columns), 1 + 3 * rows), layout="constrained")
        for place, task in enumerate(tasks, 1):
            axes = figure.add_subplot(rows, columns, place)
            for method, colour in zip(methods, colours, strict=True):
                _draw(axes, method.runs.get(task, []), colour)
            axes.set(title="" if task == RUNS else task, xlabel="training moves", ylabel="score")
            axes.set_xlim(left=0)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        lines = [Line2D([], [], color=colour) for colour in colours]
        names = [method.name for method in methods]
        figure.legend(lines, names, loc="outside lower center", ncols=min(len(names), 3))
        solid = "training games on the task's own board"
        if tasks == [RUNS]:
            solid = "during training, on smaller boards at first if there is a curriculum"
        key = f"Solid: {solid}.\nDashed: the final test. Bands: 95% intervals over the runs."
        figure.suptitle(key, fontsize=10)
        with files.replacing(path) as file:
            figure.savefig(file, format=picture_format, dpi=120)


def _draw(axes: Any, scored: list[ScoredRun], colour: str) -> None:
    from scipy import stats

    if scored:
        axes.axhline(np.mean([run.score for run in scored]), color=colour, ls="--", lw=1)
    curves = [np.array(sorted(run.curve)).T for run in scored if run.curve]
    if not curves:
        return
    # Only where every run has a curve, so that the mean never jumps as one begins or ends.
    last = min(moves[-1] for moves, _ in curves)
    first = min(max(moves[0] for moves, _ in curves), last)
    moves = np.linspace(first, last, 100)
    scores = np.array([np.interp(moves, *curve) for curve in curves])
    mean = scores.mean(axis=0)
    axes.plot(moves, mean, color=colour, marker=".", markevery=[-1])
    if len(curves) >= FEWEST_RUNS:
        reach = stats.t.ppf(0.975, len(curves) - 1) * stats.sem(scores)
        floor = 0 if scores.min() >= 0 else None
        axes.fill_between(
            moves, (mean - reach).clip(floor), mean + reach, color=colour, alpha=0.15, lw=0
        )
