"""The commands that take a method to a table."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from snake_env.base import checks, tables
from snake_env.base.files import Json
from snake_env.cli.shared import COUNT, FAILED, INTERRUPTED, elsewhere, output, settings_in


@click.command()
@click.argument("method")
@click.option(
    "--task",
    "tasks",
    multiple=True,
    metavar="NAME",
    help="grid, hunger, memory or levels. Give it again for more [all].",
)
@click.option("--controls", is_flag=True, help="Run each task's control too.")
@click.option("--budget", type=COUNT, metavar="STEPS", help="For each run [10000000].")
@click.option("--set", "changes", multiple=True, metavar="NAME=VALUE", help="A method's keyword.")
@click.option("--seeds", type=COUNT, default=5, help="Runs on each task [5].")
@click.option("--out", type=Path, metavar="DIR", help="The results' folder [results/METHOD].")
@click.option("--tuning", is_flag=True, help="Test on other games, to choose settings by.")
@elsewhere
def suite(
    method: str,
    tasks: tuple[str, ...],
    changes: tuple[str, ...],
    budget: int | None,
    out: Path | None,
    tuning: bool,
    **how: Any,
) -> None:
    """Run a method on the suite's tasks. The same command carries on after a stop.

    METHOD is builtin, reference, a function of a task and a seed as file.py:name, or a player.
    """
    from snake_env.suite import TASKS, compare, run
    from snake_env.suite.tasks import task_named

    chosen = [task_named(name.lower()) for name in tasks or TASKS]
    if tuning:
        chosen = [task.for_tuning() for task in chosen]
    settings = settings_in(changes)
    out = out or _folder_for(method, settings | ({"budget": budget} if budget else {}), tuning)
    try:
        results = run(method, chosen, out=out, budget=budget, settings=settings, **how)
    except KeyboardInterrupt:
        click.echo("\nStopped. The same command carries on.", err=True)
        sys.exit(INTERRUPTED)
    failed = sum(bool(result.error) for result in results)
    if failed < len(results):
        click.echo(compare(out))
        click.echo(checks.printable(f"The results are in {out}."), err=True)
    if failed:
        click.echo(
            f"{failed} of {len(results)} runs failed. The same command tries them again.", err=True
        )
        sys.exit(FAILED)


def _folder_for(method: str, changes: Json, is_tuning: bool) -> Path:
    """Its name says what is not standard, so that each run of a sweep has a folder of its own."""
    words = [re.sub(r"\W+", "-", Path(method).name.replace(".py:", "-"))]
    words += [re.sub(r"[^\w.-]+", "-", f"{name}-{changes[name]}") for name in sorted(changes)]
    words += ["tuning"] * is_tuning
    return Path("results", "-".join(word.strip("-.") for word in words))


@click.command()
@click.argument("folders", metavar="DIR...", type=Path, nargs=-1, required=True)
@click.option("--plot", type=Path, metavar="FILE", help="Plot the learning curves.")
@output("--csv", "Write a row for each figure.", *tables.SUFFIXES)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
def compare(folders: tuple[Path, ...], plot: Path | None, csv: Path | None, as_json: bool) -> None:
    """Compare methods, with intervals over their runs.

    Each DIR has the results of `snake-env suite`, or is a training run, or holds such folders.
    Runs that differ only in their seed, and in the number that ends their name, are one method.
    """
    from snake_env import suite
    from snake_env.evaluation.plots import check_plot_path

    if plot:
        check_plot_path(plot)
    comparison = suite.compare(folders)
    if plot:
        comparison.save_plot(plot)
    if csv:
        comparison.save_csv(csv)
    click.echo(json.dumps(comparison.to_dict()) if as_json else comparison)
