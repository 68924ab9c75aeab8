"""The commands that play many games."""

import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snake_env.base.checks import printable
from snake_env.baselines import NAMES
from snake_env.cli.shared import (
    COUNT,
    INTERRUPTED,
    PLAYERS,
    SEED,
    check_page_path,
    env_id,
    step_limit,
    terminal_columns,
    vec_normalize,
)
from snake_env.files import Json
from snake_env.flags import game_flags

if TYPE_CHECKING:
    from snake_env.evaluation import Evaluation

_FAILED = 1


@click.command("eval", epilog=PLAYERS)
@click.argument("players", metavar="PLAYER...", nargs=-1, required=True)
@click.option("--episodes", type=COUNT, default=100, help="Games for each player [100].")
@click.option("--seed", type=SEED, default=0, help="Game i has this seed plus i [0].")
@env_id
@click.option("--sample", is_flag=True, help="Draw a network's moves from its probabilities.")
@click.option("--workers", type=COUNT, default=1, help="Processes [1].")
@click.option("--ray", is_flag=False, flag_value="local", metavar="[ADDRESS]", help="Use Ray.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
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
    as_json: bool,
    iqm: bool,
    plot: Path | None,
    report: Path | None,
    ray: str | None,
    options: Json,
    **how: Any,
) -> None:
    """Score players on the same games."""
    from snake_env.evaluation import across_runs, plots
    from snake_env.evaluation.player_setup import shared_options
    from snake_env.evaluation.report import WORST_GAMES

    if plot:
        plots.check_plot_path(plot)
    if report:
        check_page_path("--report", report)
        how["keep_worst"] = WORST_GAMES
    if iqm:
        across_runs.check_runs(len(players))
    how["ray"] = True if ray == "local" else ray or False
    with redirect_stdout(sys.stderr):  # a player's prints must not get into the results
        options = options if how["env"] else shared_options(players, options)
        found, status = _score_each(players, **how, **options)
    summary = across_runs.Summary(found) if iqm and not status else None
    try:
        _print(found, summary, as_json)
    finally:  # a closed pipe does not cost the files
        if plot and found:
            plots.plot(found, plot)
        if report and found:
            _write_report(found, options, how["env"], how["vec_normalize"], report)
    sys.exit(status)


def _print(found: list["Evaluation"], summary: Any, as_json: bool) -> None:
    from snake_env.evaluation import results

    if as_json:
        click.echo(json.dumps([each.to_dict() for each in [*found, summary] if each]))
    elif found:
        click.echo(printable(results.table(found, terminal_columns())))
        if summary:
            click.echo(summary)


def _write_report(
    found: list["Evaluation"],
    options: Json,
    env: str | None,
    vec_normalize: Path | None,
    path: Path,
) -> None:
    from snake_env.evaluation.player_setup import PlayerSetup
    from snake_env.evaluation.probabilities import network_of
    from snake_env.evaluation.report import write_report

    with redirect_stdout(sys.stderr):
        networks = [
            network_of(
                PlayerSetup(name, options, env=env, vec_normalize=_statistics(name, vec_normalize))
            )
            for name in (result.player for result in found)
        ]
        write_report(found, networks, path)
        click.echo(printable(f"Saved {path}"), err=True)


def _statistics(player: str, vec_normalize: Path | None) -> Path | None:
    return None if player.lower() in NAMES else vec_normalize


def _score_each(
    players: tuple[str, ...], save_lost: Path | None, vec_normalize: Path | None, **how: Any
) -> tuple[list["Evaluation"], int]:
    """Return the results and the exit status. One player's failure costs no other its result."""
    from snake_env.evaluation import PlayerError, evaluate

    found = []
    status = 0
    for player in players:
        folder = save_lost and save_lost / re.sub(r"\W+", "-", player).strip("-")[-60:]
        statistics = _statistics(player, vec_normalize)
        try:
            found.append(evaluate(player, save_lost=folder, vec_normalize=statistics, **how))
            if found[-1].interrupted:
                return found, INTERRUPTED
        except PlayerError as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            status = _FAILED
        except KeyboardInterrupt:
            return found, INTERRUPTED
    return found, status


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
