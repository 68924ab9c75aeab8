"""Flags and help that several commands have."""

import json
import re
import shutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import click

from snake_env.arena.rules import maps
from snake_env.arena.rules.options import OPTIONS as ARENA_OPTIONS
from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.flags import Command, Flag, flag_for, gathering, map_or_name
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
PAGES = ".html", ".htm"
FAILED = 1
INTERRUPTED = 130  # the exit status that shells give for Ctrl-C
SPEED = click.FloatRange(0.5, 10_000)
terminal = click.option("--terminal", is_flag=True, help="Use the terminal, not a window.")
_ARENA_FLAGS = [
    name
    for name, option in ARENA_OPTIONS.items()
    if option.changes == "game" and name not in (*OPTIONS, "num_snakes", "solo")
]


def arena_flags(num_snakes: str | None = None) -> Flag:
    """Add the flags that only the arena has. The command gets those given as `arena_options`.

    `num_snakes` is the help for that flag, if it is wanted.
    """
    flags: dict[str, Flag] = {}
    if num_snakes:
        flags["num_snakes"] = click.option("--num-snakes", type=int, help=num_snakes)
    for name in _ARENA_FLAGS:
        option = ARENA_OPTIONS[name]
        about = f"A file, or: {', '.join(maps.NAMES)}" if name == "map" else option.about
        flags[name] = flag_for(replace(option, about=f"Arena: {about}"))
    return lambda command: gathering(command, flags, "arena_options", _with_the_map)


def _with_the_map(options: Json) -> Json:
    if "map" in options:
        options["map"] = map_or_name(options["map"], 4 * maps.MAX_CHARACTERS, maps.own_text)
    if options.get("map") in maps.MADE_FOR_WALLS and "hazard_damage" not in options:
        advice = "--ruleset wrapped --hazard-damage 100"
        click.echo(f"Note: a map sets no rules. This one is made for {advice}.", err=True)
    return options


def options_for(is_arena: bool, switch: str, options: Json, arena_options: Json) -> Json:
    """For a command that has both kinds of flags. `switch` is the flag that chooses the arena."""
    misplaced = options.keys() - ARENA_OPTIONS.keys() if is_arena else arena_options.keys()
    for name in sorted(misplaced):
        where = "does not go with" if is_arena else "is for the arena, so it needs"
        raise ValueError(f"--{name.replace('_', '-')} {where} {switch}")
    return options | arena_options


def terminal_columns() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def output(flag: str, about: str, *suffixes: str) -> Flag:
    """A file to write. It is checked before the work, so that a slip costs no replay or player."""

    def checked(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in suffixes:
            raise ValueError(
                f"{flag} needs a name that ends in {' or '.join(suffixes)}, not {path}"
            )
        if path:
            files.check_writable(path)
        return path

    return click.option(flag, type=Path, metavar="FILE", callback=checked, help=about)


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
