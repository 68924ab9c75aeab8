"""Comparing methods, as a table, a plot, CSV and JSON."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike

from snake_env.base import checks, files, tables
from snake_env.base.files import Json
from snake_env.evaluation.statistics import FEWEST_FOR_A_MEDIAN, FEWEST_RUNS
from snake_env.evaluation.trial import first_difference
from snake_env.suite import plots
from snake_env.suite.figures import ALL, Figure, of_one_task, over_tasks
from snake_env.suite.reading import RUNS, Method, methods_in
from snake_env.suite.tasks import CONTROL, TASKS_AND_CONTROLS
from snake_env.version import __version__

VERSION = 2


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
        tasks = [task for task in {**TASKS_AND_CONTROLS, **known} if task in known]
        self._refuse_different_games(tasks)
        shared = [task for task in tasks if all(task in each.runs for each in methods)]
        meetings = [sum(task in each.runs for each in methods) for task in tasks]
        if max(meetings) < min(len(methods), 2):
            raise ValueError("these methods have no task in common, so they can't be compared")
        self._tasks = list(dict.fromkeys(task.removesuffix(CONTROL) for task in tasks))
        self._shared = [task for task in shared if not task.endswith(CONTROL)]
        self._version, *others = {
            runs[0].conditions.get("version") for each in methods for runs in each.runs.values()
        }
        if others:
            raise ValueError("training runs, and each version of the suite, compare only apart")
        self.figures = [
            figure
            for method in methods
            for task in filter(method.runs.__contains__, tasks)
            for figure in of_one_task(method, task)
        ]
        if self._shared:
            self.figures += over_tasks(methods, self._shared)
        self.notes = list(self._notes())
        """What a reader of the figures should know, such as that a budget was not the standard."""

    def to_dict(self) -> Json:
        """Plain JSON values."""
        return files.header("comparison", VERSION) | {
            "package_version": __version__,
            "figures": [figure._asdict() for figure in self.figures],
            "help": {each.name: sorted(each.help) for each in self._methods if each.help},
            "notes": self.notes,
        }

    def save_csv(self, path: files.PathLike) -> None:
        """A row for each figure, with the notes on its method."""
        notes = {method.name: " ".join(method.notes) for method in self._methods}
        rows = [figure._asdict() | {"notes": notes[figure.method]} for figure in self.figures]
        tables.save(path, [*Figure._fields, "notes"], rows)

    def save_plot(self, path: files.PathLike) -> None:
        """Each task's learning curves beside those of its control, with 95% bands."""
        plots.plot(self.figures, self._tasks, self._version, path)

    def __repr__(self) -> str:
        parts = [self._table(), self._overall(), self._contests(), self.notes]
        return "\n\n".join("\n".join(map(checks.in_one_line, lines)) for lines in parts if lines)

    def _refuse_different_games(self, tasks: list[str]) -> None:
        for task in tasks:
            first, *others = (run for each in self._methods for run in each.runs.get(task, []))
            for other in others:
                if name := first_difference([first.conditions, other.conditions]):
                    ours, theirs = first.conditions.get(name), other.conditions.get(name)
                    raise ValueError(
                        f"{first.source} and {other.source} were scored on different games: "
                        f"{name} is {checks.show(ours)} and {checks.show(theirs)}"
                    )

    def _notes(self) -> Iterator[str]:
        scores = {
            None: "Scores are those of each run's last checkpoint.",
            1: "These are of the suite's version 1, where the reference player scores 1.",
        }.get(self._version, "A score is the mean food of a run's test games.")
        yield f"{scores} Ranges are 95% intervals over the runs."
        if any(figure.measure == "gap" for figure in self.figures):
            yield "A control is its task without the difficulty. The gap is between their medians."
        if len({method.steps for method in self._methods}) > 1:
            each_ones = ", ".join(f"{method.name} {method.steps:,}" for method in self._methods)
            yield f"They trained for different numbers of steps: {each_ones}."
        if self._shared and self._shared != self._tasks:
            yield f"Overall figures use the tasks that all have: {', '.join(self._shared)}."
        counts = {len(runs) for method in self._methods for runs in method.runs.values()}
        if min(counts) < FEWEST_FOR_A_MEDIAN:
            yield (
                f"Too few runs for some figures: a median's interval needs {FEWEST_FOR_A_MEDIAN}, "
                f"and any other, or a probability, needs {FEWEST_RUNS}."
            )
        if FEWEST_FOR_A_MEDIAN in counts:
            yield "Of five runs, a median's interval is from the worst to the best, and holds 94%."
        if any(figure.measure == "score" and figure.low is not None for figure in self.figures):
            yield "A mean's interval is wide, since it allows for outcomes that no run has met."
        for method in self._methods:
            yield from (f"{method.name}: {note}" for note in method.notes)
            if method.help:
                yield f"{method.name}: it took help: {', '.join(sorted(method.help))}."

    def _table(self) -> list[str]:
        """Columns that no row needs are left out."""
        style = ".3f" if self._version == 1 else ",.1f"
        words = {(f.method, f.task, f.measure): f.in_words(style) for f in self.figures}
        for figure in self.figures:
            if figure.measure == "win_rate":
                words[figure[:3]] = f"{figure.value:.1%}"
        rows = [
            [
                "task",
                "method",
                "runs",
                "mean",
                "median",
                "with a simulator",
                "control",
                "gap",
                "wins",
            ]
        ]
        for task in self._tasks:
            for method in self._methods:
                runs = method.runs.get(task) or method.runs.get(task + CONTROL)
                mean, median, gap, wins = (
                    words.get((method.name, task, measure), "")
                    for measure in ("score", "median", "gap", "win_rate")
                )
                scores = ["", "", median] if method.simulator else [mean, median, ""]
                control = words.get((method.name, task + CONTROL, "median"), "")
                if runs:
                    label = "" if task == RUNS else task
                    rows.append([label, method.name, str(len(runs)), *scores, control, gap, wins])
        columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
        return tables.aligned([list(row) for row in zip(*columns, strict=True)])

    def _overall(self) -> list[str]:
        is_of_runs = self._tasks == [RUNS]
        rows = [
            [
                f"  {figure.method}" + ", with a simulator" * figure.simulator,
                figure.in_words(",.1f" if is_of_runs else ".3f"),
            ]
            for figure in self.figures
            if (figure.task, figure.measure) == (ALL, "iqm")
        ]
        scale = "" if is_of_runs else " over the tasks, where the reference player scores 1"
        return [f"The interquartile mean{scale}", *tables.aligned(rows)] if rows else []

    def _contests(self) -> list[str]:
        rows = [
            [f"  {figure.method} beats {figure.over}", figure.in_words(".0%")]
            for figure in self.figures
            if figure.over
        ]
        return ["The probability that a run of", *tables.aligned(rows)] if rows else []
