"""The commands that play many games."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from snake_env.base import checks, tables
from snake_env.base.checks import printable
from snake_env.cli.shared import (
    COUNT,
    FAILED,
    INTERRUPTED,
    PAGES,
    PLAYERS,
    SEED,
    elsewhere,
    env_id,
    output,
    step_limit,
    terminal_columns,
    vec_normalize,
)
from snake_env.flags import game_flags, typed_flags

_USUAL_TIME_LIMIT = 60


@click.command("eval", epilog=PLAYERS)
@click.argument("players", metavar="PLAYER...", nargs=-1, required=True)
@click.option("--episodes", type=COUNT, default=100, help="Games for each player [100].")
@click.option("--seed", type=SEED, default=0, help="Game i has this seed plus i [0].")
@env_id
@click.option("--each-level", is_flag=True, help="Play every level once, in place of --episodes.")
@click.option("--sample", is_flag=True, help="Draw a network's moves from its probabilities.")
@elsewhere
@click.option("--isolate", is_flag=True, help="Run each player in a process of its own.")
@click.option(
    "--time-limit",
    type=click.FloatRange(0, 10**6, min_open=True),
    metavar="SECONDS",
    help=f"With --isolate: each player's CPU time, for all its games [{_USUAL_TIME_LIMIT}].",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
@output("--csv", "Write a row for each player: .csv or .xlsx.", *tables.SUFFIXES)
@click.option("--iqm", is_flag=True, help="The players are runs of one method: sum them up.")
@click.option("--plot", type=Path, metavar="FILE", help="Plot length against steps.")
@output("--report", "Write a page on how games were lost.", *PAGES)
@click.option("--save-lost", type=Path, metavar="FOLDER", help="Save replays of lost games.")
@step_limit
@vec_normalize
@game_flags
def score(
    players: tuple[str, ...],
    isolate: bool,
    time_limit: float | None,
    as_json: bool,
    csv: Path | None,
    iqm: bool,
    plot: Path | None,
    report: Path | None,
    **how: Any,
) -> None:
    """Score players on the same games."""
    from snake_env.evaluation import plots, results, statistics
    from snake_env.evaluation.marking import Marking

    _refuse_clashing_flags(set(typed_flags()))
    if plot:
        plots.check_plot_path(plot)
    if iqm:
        statistics.check_runs(len(players))
    seconds = checks.real_number("--time-limit", time_limit or _USUAL_TIME_LIMIT)
    with redirect_stdout(sys.stderr):  # a player's prints must not get into the results
        marking = Marking(players, seconds if isolate else None, bool(report), **how)
        marking.play(lambda error: click.echo(f"Error: {printable(str(error))}", err=True))
    found = [row for row in marking.rows if isinstance(row, results.Evaluation)]
    status = INTERRUPTED if marking.is_interrupted else FAILED * (len(found) < len(players))
    difference = statistics.PairedDifference(*found) if len(players) == 2 and not status else None
    summary = statistics.Summary(found) if iqm and not status else None
    notes = [str(each) for each in (difference, summary) if each]
    is_worth_saving = not marking.is_interrupted or any(not each.interrupted for each in found)
    shown = marking.rows if isolate else found  # otherwise a failure has had its message
    try:
        if as_json:
            entries = [each.to_dict() for each in (*shown, summary) if each]
            if difference:
                entries[0]["paired_difference"] = difference.to_dict()
            click.echo(json.dumps(entries))
        elif shown:
            click.echo("\n".join([results.table(shown, terminal_columns()), *notes]))
    finally:  # a closed pipe does not cost the files
        if csv and (is_worth_saving or not csv.exists()):
            results.save_table(marking.rows, csv)
        if plot and found and (is_worth_saving or not plot.exists()):
            plots.plot(found, plot)
        if report and found and (is_worth_saving or not report.exists()):
            marking.report.save(report, marking.rows, notes)
            click.echo(printable(f"Saved {report}"), err=True)
    sys.exit(status)


def _refuse_clashing_flags(typed: set[str]) -> None:
    if "time_limit" in typed and "isolate" not in typed:
        raise ValueError("--time-limit needs --isolate")
    for one, other in ("isolate", "workers"), ("isolate", "ray"), ("each_level", "episodes"):
        if {one, other} <= typed:
            raise ValueError(f"--{one.replace('_', '-')} does not go with --{other}")


@click.command(epilog=PLAYERS)
@click.argument("sources", metavar="PLAYER|REPLAY...", nargs=-1, required=True)
@click.option("--id", "dataset_id", required=True, metavar="snake/NAME-v0", help="Minari's id.")
@click.option("--episodes", type=COUNT, help="Games for a player [100].")
@click.option("--seed", type=SEED, help="Game i has this seed plus i [0].")
@click.option("--overwrite", is_flag=True, help="Replace a dataset with that id.")
@step_limit
@vec_normalize
@game_flags
def dataset(sources: tuple[str, ...], dataset_id: str, **how: Any) -> None:
    """Write a Minari dataset from a player's games, or from replay files."""
    from snake_env.datasets import write_dataset

    episodes, steps, folder = write_dataset(sources, dataset_id, **how)
    summary = f"Saved {dataset_id}: {episodes:,} episodes, {steps:,} steps, in {folder}"
    click.echo(printable(summary))
