"""The commands that play many games."""

import json
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snake_env.base import checks
from snake_env.base.checks import printable
from snake_env.baselines import NAMES
from snake_env.cli.shared import (
    COUNT,
    FAILED,
    INTERRUPTED,
    PLAYERS,
    SEED,
    check_file_path,
    elsewhere,
    env_id,
    step_limit,
    terminal_columns,
    vec_normalize,
)
from snake_env.files import Json
from snake_env.flags import game_flags, typed_flags

if TYPE_CHECKING:
    from snake_env.evaluation.results import Evaluation, Failure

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
    help=f"With --isolate: each player's time, for all its games [{_USUAL_TIME_LIMIT}].",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
@click.option("--csv", type=Path, metavar="FILE", help="Write a row for each player.")
@click.option("--iqm", is_flag=True, help="The players are runs of one method: sum them up.")
@click.option("--plot", type=Path, metavar="FILE", help="Plot length against steps.")
@click.option(
    "--report", type=Path, metavar="OUT.html", help="Write a page on how games were lost."
)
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
    options: Json,
    **how: Any,
) -> None:
    """Score players on the same games."""
    from snake_env.evaluation import across_runs, evaluate, isolation, plots, results
    from snake_env.evaluation.player_setup import shared_options
    from snake_env.evaluation.report import WORST_GAMES

    _refuse_clashing_flags(set(typed_flags()))
    if plot:
        plots.check_plot_path(plot)
    if csv:
        check_file_path("--csv", csv, ".csv")
    if report:
        check_file_path("--report", report, ".html", ".htm")
        how["keep_worst"] = WORST_GAMES
    if iqm:
        across_runs.check_runs(len(players))
    with redirect_stdout(sys.stderr):  # a player's prints must not get into the results
        scorer: Callable[..., Evaluation] = evaluate
        if isolate:
            seconds = checks.real_number("--time-limit", time_limit or _USUAL_TIME_LIMIT)
            scorer = partial(isolation.evaluate_isolated, seconds=seconds)
        elif not how["env"]:
            options = shared_options(players, options)
        rows, status = _score_each(scorer, players, **how, **options)
    found = [row for row in rows if isinstance(row, results.Evaluation)]
    summary = across_runs.Summary(found) if iqm and not status else None
    try:
        _print(rows if isolate else found, summary, as_json)
    finally:  # a closed pipe does not cost the files
        if csv:
            results.save_csv(rows, csv)
        if plot and found:
            plots.plot(found, plot)
        if report and found:
            _write_report(found, options, how["env"], how["vec_normalize"], report, isolate)
    sys.exit(status)


def _refuse_clashing_flags(typed: set[str]) -> None:
    if "time_limit" in typed and "isolate" not in typed:
        raise ValueError("--time-limit needs --isolate")
    for one, other in ("isolate", "workers"), ("isolate", "ray"), ("each_level", "episodes"):
        if {one, other} <= typed:
            raise ValueError(f"--{one.replace('_', '-')} does not go with --{other}")


def _print(rows: Sequence["Evaluation | Failure"], summary: Any, as_json: bool) -> None:
    from snake_env.evaluation import results
    from snake_env.evaluation.paired import PairedDifference

    difference = None
    match rows:
        case [results.Evaluation() as first, results.Evaluation(interrupted=False) as second]:
            difference = PairedDifference(first, second)
    if as_json:
        entries = [each.to_dict() for each in [*rows, summary] if each]
        if difference:
            entries[0]["paired_difference"] = difference.to_dict()
        click.echo(json.dumps(entries))
    elif rows:
        for part in filter(None, (results.table(rows, terminal_columns()), difference, summary)):
            click.echo(printable(str(part)))


def _write_report(
    found: list["Evaluation"],
    options: Json,
    env: str | None,
    vec_normalize: Path | None,
    path: Path,
    are_isolated: bool,
) -> None:
    from snake_env.evaluation.player_setup import PlayerSetup
    from snake_env.evaluation.probabilities import probabilities_of
    from snake_env.evaluation.report import write_report

    def network_named(name: str) -> Any:
        statistics = _statistics(name, vec_normalize)
        return probabilities_of(PlayerSetup(name, options, env=env, vec_normalize=statistics))

    with redirect_stdout(sys.stderr):
        networks = [None if are_isolated else network_named(result.player) for result in found]
        write_report(found, networks, path)
        click.echo(printable(f"Saved {path}"), err=True)


def _statistics(player: str, vec_normalize: Path | None) -> Path | None:
    return None if player.lower() in NAMES else vec_normalize


def _score_each(
    scorer: Callable[..., "Evaluation"],
    players: tuple[str, ...],
    save_lost: Path | None,
    vec_normalize: Path | None,
    **how: Any,
) -> tuple[list["Evaluation | Failure"], int]:
    """Return the results and the exit status. One player's failure costs no other its result."""
    from snake_env.evaluation import PlayerError
    from snake_env.evaluation.results import Failure

    rows: list[Evaluation | Failure] = []
    status = 0
    for player in players:
        folder = save_lost and save_lost / re.sub(r"\W+", "-", player).strip("-")[-60:]
        statistics = _statistics(player, vec_normalize)
        try:
            rows.append(result := scorer(player, save_lost=folder, vec_normalize=statistics, **how))
            if result.interrupted:
                return rows, INTERRUPTED
        except PlayerError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            rows.append(Failure(player, str(error).removeprefix(f"{player} ")))
            status = FAILED
        except KeyboardInterrupt:
            return rows, INTERRUPTED
    return rows, status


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
