"""Learning curves of several methods, with bands."""

import itertools
from typing import Any

from snake_env.base import checks, files
from snake_env.evaluation.plots import COLOURS, drawing
from snake_env.suite.figures import Figure
from snake_env.suite.reading import RUNS
from snake_env.suite.tasks import CONTROL

# For each version of the suite, and for training runs: the axes, and what a curve shows.
_LABELS = {
    None: ("training moves", "score", "training games, on smaller boards at first in a curriculum"),
    1: ("training moves", "score", "training games on the task's own board"),
    2: ("training steps", "food", "checkpoints on the task. Dashed: on its control"),
}


def plot(figures: list[Figure], tasks: list[str], version: Any, path: files.PathLike) -> None:
    columns = min(len(tasks), 2 if len(tasks) <= 4 else 3)
    rows = -(-len(tasks) // columns)
    names = dict.fromkeys(figure.method for figure in figures)
    colours = dict(zip(names, itertools.cycle(COLOURS), strict=False))
    across, up, solid = _LABELS[version]
    with drawing(path, (max(7.5, 4.4 * columns), 1 + 3.2 * rows)) as picture:
        from matplotlib.lines import Line2D
        from matplotlib.ticker import EngFormatter

        for place, task in enumerate(tasks, 1):
            axes = picture.add_subplot(rows, columns, place)
            for name, colour in colours.items():
                for each, line in (task, "-"), (task + CONTROL, "--"):
                    _draw(axes, [f for f in figures if f[:2] == (name, each)], colour, line)
            axes.set(
                title="" if task == RUNS else checks.in_one_line(task), xlabel=across, ylabel=up
            )
            axes.set_xlim(left=0)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        lines = [Line2D([], [], color=colour) for colour in colours.values()]
        with_one = {figure.method for figure in figures if figure.simulator}
        labels = [checks.in_one_line(name) + " (simulator)" * (name in with_one) for name in names]
        picture.legend(lines, labels, loc="outside lower center", ncols=min(len(names), 4))
        key = "A dot, or a dotted line where there is no curve: the final test."
        picture.suptitle(f"Solid: {solid}.\n{key}\nMedians, with 95% bands.", fontsize=10)


def _draw(axes: Any, figures: list[Figure], colour: str, line: str) -> None:
    """These are of one method on one task."""
    finals = [figure.value for figure in figures if figure.measure == "median"]
    curve = [figure for figure in figures if figure.measure == "curve"]
    if not curve:
        if finals and line == "-":
            axes.axhline(finals[0], color=colour, ls=":")
        return
    steps = [point.steps for point in curve]
    axes.plot(steps, [point.value for point in curve], color=colour, ls=line)
    axes.plot(steps[-1:], finals, color=colour, marker="o", markersize=4)
    lows = [point.value if point.low is None else point.low for point in curve]
    highs = [point.value if point.high is None else point.high for point in curve]
    axes.fill_between(steps, lows, highs, color=colour, alpha=0.15, lw=0)
