"""The `snake-env` command. Each command loads only what it needs."""

import json
import re
import secrets
import shutil
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from snake_env.flags import game_flags, plain_errors, printable

_PLAYERS = """
PLAYER is random, greedy, search, cycle, planner, optimal, dqn, ppo or champion; or your own, as
file.py:Name or module:Name; or a training run's folder, a .npz, or a Stable-Baselines3 .zip
(which can run code when it is loaded).
"""
_SEED, _COUNT = click.IntRange(min=0), click.IntRange(min=1)
_SPEED = click.FloatRange(0.5, 10_000)
_terminal = click.option("--terminal", is_flag=True, help="Use the terminal, not a window.")
_record = click.option("--record", type=Path, metavar="FILE", help="Save the game as a replay.")
_step_limit = click.option("--max-episode-steps", type=_COUNT, help="Cut games off at this length.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gymnasium-snake")
def main() -> None:
    """Snake for people and for agents."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    if sys.stderr.isatty():
        from snake_env import jit

        jit.announce_compiling()


@main.command()
@_terminal
@_record
@click.option("--seed", type=_SEED, help="The first game's seed.")
@game_flags
def play(terminal: bool, record: Path | None, seed: int | None, options: dict[str, Any]) -> None:
    """Play with the arrow keys or WASD."""
    import gymnasium as gym

    import snake_env

    env = gym.make("snake_env/Snake-v0", **options)
    snake_env.play(env, terminal=terminal, seed=seed, record=record)


@main.command(epilog=_PLAYERS)
@click.argument("player", default="planner")
@_terminal
@_record
@click.option("--seed", type=_SEED, help="The first game's seed.")
@click.option("--speed", type=_SPEED, default=25, help="Moves a second [25].")
@_step_limit
@game_flags
def watch(
    player: str,
    seed: int | None,
    max_episode_steps: int | None,
    options: dict[str, Any],
    **viewing: Any,
) -> None:
    """Watch a player: the planner, unless you name another."""
    from snake_env.evaluation.episodes import Contestant
    from snake_env.interactive import spectator

    seed = secrets.randbelow(10**6) if seed is None else seed
    spectator.watch(Contestant(player, options, max_episode_steps), seed=seed, **viewing)


@main.command()
@click.argument("file", type=Path)
@_terminal
@click.option("--speed", type=_SPEED, help="Moves a second [the game's own].")
@click.option("--gif", type=Path, metavar="OUT", help="Write a GIF instead. Needs no display.")
@click.option("--gif-size", type=int, default=360, help="Its longer side in pixels [360].")
@plain_errors()
def replay(file: Path, gif: Path | None, gif_size: int, **viewing: Any) -> None:
    """Show a saved game, or make a GIF of it."""
    from snake_env.interactive import spectator
    from snake_env.replay import Replay

    saved = Replay.load(file)
    if gif is None:
        spectator.show_replay(saved, **viewing)
        return
    if gif.suffix.lower() != ".gif" or gif.resolve() == file.resolve():
        raise ValueError(f"--gif needs a new name that ends in .gif, not {gif}")
    if any(viewing.values()):
        raise ValueError("--speed and --terminal are for watching; a GIF sets its own pace")
    saved.save_gif(gif, gif_size)
    click.echo(printable(f"Saved {gif}"))


@main.command("eval", epilog=_PLAYERS)
@click.argument("players", metavar="PLAYER...", nargs=-1, required=True)
@click.option("--episodes", type=_COUNT, default=100, help="Games for each player [100].")
@click.option("--seed", type=_SEED, default=0, help="Game i has this seed plus i [0].")
@click.option("--workers", type=_COUNT, default=1, help="Processes [1].")
@click.option("--ray", is_flag=False, flag_value="local", metavar="[ADDRESS]", help="Use Ray.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
@click.option("--plot", type=Path, metavar="FILE", help="Plot length against steps.")
@click.option("--save-lost", type=Path, metavar="FOLDER", help="Save replays of lost games.")
@_step_limit
@game_flags
def score(
    players: tuple[str, ...],
    as_json: bool,
    plot: Path | None,
    save_lost: Path | None,
    ray: str | None,
    options: dict[str, Any],
    **how: Any,
) -> None:
    """Score players on the same games."""
    from snake_env.evaluation import PlayerError, evaluate, results
    from snake_env.evaluation.episodes import shared_options

    if plot:
        results.check_plot_path(plot)
    how["ray"] = ray == "local" or ray or False
    found: list[results.Evaluation] = []
    status = 0
    with redirect_stdout(sys.stderr):  # a player's prints must not get into the results
        options = shared_options(players, options)
        for player in players:
            folder = save_lost and save_lost / re.sub(r"\W+", "-", player).strip("-")[-60:]
            try:
                found.append(evaluate(player, save_lost=folder, **how, **options))
                status = 130 if found[-1].interrupted else status
            except PlayerError as error:
                click.echo(f"Error: {printable(str(error))}", err=True)
                status = 1
            except KeyboardInterrupt:
                status = 130
            if status == 130:
                break
    if as_json:
        click.echo(json.dumps([result.to_dict() for result in found]))
    elif found:
        columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        click.echo(printable(results.table(found, columns)))
    if plot and found:
        results.plot(found, plot)
    sys.exit(status)


@main.command(epilog=_PLAYERS)
@click.argument("sources", metavar="PLAYER|REPLAY...", nargs=-1, required=True)
@click.option("--id", "dataset_id", required=True, metavar="snake/NAME-v0", help="Minari's id.")
@click.option("--episodes", type=_COUNT, help="Games for a player [100].")
@click.option("--seed", type=_SEED, help="Game i has this seed plus i [0].")
@click.option("--overwrite", is_flag=True, help="Replace a dataset with that id.")
@_step_limit
@game_flags
def dataset(sources: tuple[str, ...], dataset_id: str, **how: Any) -> None:
    """Write a Minari dataset from a player's games, or from replay files."""
    from snake_env.datasets import write_dataset

    episodes, steps, folder = write_dataset(sources, dataset_id, **how)
    click.echo(
        printable(f"Saved {dataset_id}: {episodes:,} episodes, {steps:,} steps, in {folder}")
    )
