"""The commands for several snakes."""

import json
import sys
from contextlib import closing, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import click

from snake_env.base.checks import printable
from snake_env.base.files import Json
from snake_env.cli.shared import (
    COUNT,
    INTERRUPTED,
    PAGES,
    SEED,
    SPEED,
    arena_flags,
    output,
    step_limit,
    terminal,
    terminal_columns,
)
from snake_env.flags import parse_size_flag, quoted

PLAYERS = """
PLAYER is random, greedy, space, minimax, selfplay or champion; or your own, as file.py,
file.py:Name or module:Name; or a run of `snake-env train --arena`; or a Battlesnake bot's URL or
its main.py.
"""


@click.command(epilog=PLAYERS)
@click.argument("players", metavar="PLAYER PLAYER...", nargs=-1, required=True)
@click.option("--games", "--episodes", type=COUNT, default=100, help="Games in all [100].")
@click.option("--seed", type=SEED, default=0, help="Game i has this seed plus i [0].")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not a table.")
@output("--report", "Write a page, with the worst losses.", *PAGES)
@click.option("--workers", type=COUNT, default=1, help="Processes [1].")
@click.option("--save", type=Path, metavar="FOLDER", help="Save a replay of each game.")
@click.option(
    "--format",
    type=click.Choice(["snake-env", "battlesnake"], case_sensitive=False),
    help="Of the saved games: ours, or the official CLI's [snake-env].",
)
@click.option("--show", is_flag=True, help="Show the games, until Esc.")
@terminal
@click.option("--speed", type=SPEED, help="Turns a second, with --show [10].")
@click.option("--timeout", type=COUNT, default=500, help="Milliseconds for a server's move [500].")
@step_limit
@click.option("--size", metavar="WxH", help="Board size, such as 11x7 or 19 [11x11].")
@arena_flags(num_snakes="Snakes in a game. With fewer than all, each group meets in turn [all].")
def match(
    players: tuple[str, ...],
    games: int,
    seed: int,
    as_json: bool,
    report: Path | None,
    workers: int,
    save: Path | None,
    format: str | None,
    show: bool,
    terminal: bool,
    speed: float | None,
    timeout: int,
    max_episode_steps: int | None,
    size: str | None,
    arena_options: Json,
) -> None:
    """Play seeded games in the arena, with seats rotated, and rate the players."""
    from snake_env.arena import matches
    from snake_env.arena.matches.report import save_report
    from snake_env.interactive import arena

    options: Json = arena_options | (parse_size_flag(size) if size else {})
    is_shown = bool(show or terminal or speed)
    if is_shown and as_json:
        raise ValueError("--json is for programs, and --show for people: give one of them")
    if format and not save:
        raise ValueError("--format is for the saved games, so it needs --save")
    if is_shown and workers > 1:
        raise ValueError("--show shows one game at a time, so it does not go with --workers")
    with redirect_stdout(sys.stderr):  # a player's prints must not get into the results
        planned = matches.Match(players, max_episode_steps, timeout, options)
    planned.plan(games, seed, save, format or "snake-env")
    try:
        if is_shown:
            with suppress(KeyboardInterrupt), closing(planned.contests()) as contests:
                arena.watch(contests, speed or 10, terminal)
        else:
            with redirect_stdout(sys.stderr):
                planned.play(workers)
    finally:  # a player's failure does not cost the games that were finished
        result = planned.result()
        if result.games:
            click.echo(
                json.dumps(result.to_dict())
                if as_json
                else printable(result.table(terminal_columns()))
            )
        if result.games and report:
            others = {"size": size, "max_episode_steps": max_episode_steps, "timeout": timeout}
            save_report(report, planned, partial(_command_for, players, arena_options | others))
            click.echo(printable(f"Saved {report}"), err=True)
    sys.exit(INTERRUPTED if result.interrupted and not is_shown else 0)


def _command_for(players: tuple[str, ...], flags: Json, seed: int) -> str:
    """That plays one game of a match again, and saves it."""
    words = ["snake-env", "match", *players]
    for name, value in (flags | {"seed": seed, "games": 1, "save": "."}).items():
        if value is not None:
            words += [f"--{name.replace('_', '-')}", getattr(value, "file", value)]
    return quoted(*words)


@click.command(epilog=PLAYERS)
@click.argument("player", default="champion")
@click.option("--host", default="127.0.0.1", help="0.0.0.0 lets other machines in [127.0.0.1].")
@click.option("--port", type=click.IntRange(0, 65_535), default=8000, help="0 is any [8000].")
def serve(player: str, host: str, port: int) -> None:
    """Answer Battlesnake's HTTP API with a player, or else the champion, until Ctrl-C."""
    from snake_env.arena.battlesnake import server

    if not host.strip():
        raise ValueError("--host is empty; give an address, such as 127.0.0.1")
    with suppress(KeyboardInterrupt):
        server.serve(
            player, host, port, lambda url: click.echo(printable(f"Serving {player} at {url}"))
        )
