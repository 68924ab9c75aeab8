"""Flags and help that several commands have."""

import functools
import json
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import click

from snake_env.arena.rules import maps
from snake_env.arena.rules.options import OPTIONS as ARENA_OPTIONS
from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.flags import Command, MapFromFile, flag_for, is_a_name, plain_errors
from snake_env.players.names import ONE_SNAKE as NAMES
from snake_env.rules.options import OPTIONS

PLAYERS = f"""
PLAYER is {", ".join(NAMES[:-1])} or {NAMES[-1]}; or your own, as file.py, file.py:Name or
module:Name; or a training run's folder, a .npz, a Stable-Baselines3 .zip (which can run code when
it is loaded), or the URL of a Battlesnake server.
"""
SEED = click.IntRange(min=0)
COUNT = click.IntRange(min=1)
step_limit = click.option(
    "--max-episode-steps", type=COUNT, help="Cut games off after so many moves."
)
env_id = click.option("--env", metavar="ID", help="A registered id. Flags beside it win.")
vec_normalize = click.option(
    "--vec-normalize", type=Path, metavar="FILE", help="The statistics that an SB3 model needs."
)
FAILED = 1
INTERRUPTED = 130  # the exit status that shells give for Ctrl-C
SPEED = click.FloatRange(0.5, 10_000)
terminal = click.option("--terminal", is_flag=True, help="Use the terminal, not a window.")
_ARENA_FLAGS = [
    name
    for name, option in ARENA_OPTIONS.items()
    if option.changes == "game" and name not in (*OPTIONS, "num_snakes", "solo")
]


def arena_flags(num_snakes: str | None = None) -> Callable[[Command], Command]:
    """Add the flags that only the arena has. The command gets those given as `arena_options`.

    `num_snakes` is the help for that flag, if it is wanted.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_options(**flags: object) -> None:
            values = {name: flags.pop(name, None) for name in (*_ARENA_FLAGS, "num_snakes")}
            given = {name: value for name, value in values.items() if value is not None}
            if "map" in given:
                with plain_errors():
                    given["map"] = _map(str(given["map"]))
            if given.get("map") in maps.MADE_FOR_WALLS and "hazard_damage" not in given:
                advice = "--ruleset wrapped --hazard-damage 100"
                click.echo(f"Note: a map sets no rules. This one is made for {advice}.", err=True)
            command(arena_options=given, **flags)

        with_flags: Command = with_options
        for name in reversed(_ARENA_FLAGS):
            option = ARENA_OPTIONS[name]
            about = f"A file, or: {', '.join(maps.NAMES)}" if name == "map" else option.about
            with_flags = flag_for(replace(option, about=f"Arena: {about}"))(with_flags)
        if num_snakes:
            with_flags = click.option("--num-snakes", type=int, help=num_snakes)(with_flags)
        return with_flags

    return decorate


def _map(source: str) -> str | None:
    if is_a_name(source):
        return source
    with files.naming(source):
        drawn = MapFromFile(maps.own_text(files.read_text(source, 4 * maps.MAX_CHARACTERS)))
    drawn.file = source
    return drawn


def options_for(is_arena: bool, switch: str, options: Json, arena_options: Json) -> Json:
    """For a command that has both kinds of flags. `switch` is the flag that chooses the arena."""
    misplaced = options.keys() - ARENA_OPTIONS.keys() if is_arena else arena_options.keys()
    for name in sorted(misplaced):
        where = "does not go with" if is_arena else "is for the arena, so it needs"
        raise ValueError(f"--{name.replace('_', '-')} {where} {switch}")
    return options | arena_options


def terminal_columns() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def check_file_path(flag: str, path: Path, *suffixes: str) -> None:
    """Before the work, and so that no replay or player is written over by a slip."""
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{flag} needs a name that ends in {' or '.join(suffixes)}, not {path}")
    files.check_writable(path)


def elsewhere(command: Command) -> Command:
    """Add --workers and --ray. The command gets them as `evaluate` takes them."""

    def as_argument(context: click.Context, flag: click.Parameter, address: str | None) -> object:
        return True if address == "local" else address or False

    ray = click.option(
        "--ray",
        is_flag=False,
        flag_value="local",
        metavar="[ADDRESS]",
        callback=as_argument,
        help="Use Ray.",
    )
    return click.option("--workers", type=COUNT, default=1, help="Processes [1].")(ray(command))


def settings_in(flags: Iterable[str]) -> Json:
    """What was given to --set. A value is JSON, in any letter case, or else a word."""
    settings: Json = {}
    for text in flags:
        name, is_split, value = (part.strip() for part in text.partition("="))
        if not (name and is_split):
            raise ValueError(f"--set needs NAME=VALUE, as in gamma=0.99, not {checks.show(text)}")
        as_json = value if '"' in value else re.sub(r"(?<!\d)\.(?=\d)", "0.", value.lower())
        try:
            settings[name.replace("-", "_")] = json.loads(as_json)
        except (ValueError, RecursionError):
            settings[name.replace("-", "_")] = value
    return settings
