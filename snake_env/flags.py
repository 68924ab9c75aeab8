"""The env's options as command-line flags, for `snake-env` and the training scripts."""

import functools
import os
import re
import shlex
import subprocess
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from snake_env.base import checks, files, interrupts
from snake_env.base.checks import printable
from snake_env.base.files import Json
from snake_env.rules.level import MAX_CHARACTERS, level_names, read_level
from snake_env.rules.level_lists import GENERATORS, parse_size
from snake_env.rules.option import Option
from snake_env.rules.options import OPTIONS

Command = Callable[..., None]
Flag = Callable[[Command], Command]
_OFF_FLAGS = {"solid_tail": "--safe-tail"}  # any other switch is turned off by --no-NAME


def game_flags(
    command: Command, without: Collection[str] = (), defaults: Mapping[str, object] | None = None
) -> Command:
    """Add a flag for each option. The command gets those that were given, as `options`.

    `defaults` are for the help: those that the command uses in place of the env's.
    """

    flags = {
        "size" if name == "width" else name: flag_for(
            replace(option, default=(defaults or {}).get(name, option.default))
        )
        for name, option in OPTIONS.items()
        if name not in ("height", *without)  # --size gives both sides
    }
    return gathering(command, flags, "options", _options)


def gathering(
    command: Command, flags: Mapping[str, Flag], argument: str, parse: Callable[[Json], Json]
) -> Command:
    """Add the flags. Those that are given are parsed together, into one `argument`."""

    @functools.wraps(command)
    def with_argument(**values: object) -> None:
        given = {name: value for name in flags if (value := values.pop(name)) is not None}
        with plain_errors():
            command(**values, **{argument: parse(given)})

    with_flags: Command = with_argument
    for flag in reversed(list(flags.values())):
        with_flags = flag(with_flags)
    return with_flags


@contextmanager
def as_a_command() -> Iterator[None]:
    """Set the process up so that it ends cleanly, however it was started or is stopped."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed
            setattr(sys, name, Path(os.devnull).open("r" if name == "stdin" else "w"))  # noqa: SIM115
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {printable(str(message))}\n"
    from snake_env.compiler.progress import watching_the_compiler

    with interrupts.stopping_gently(), watching_the_compiler():
        yield


def quoted(*words: object) -> str:
    """As the user's own shell would have them typed."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return printable(join(list(map(str, words))))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a user's mistake into one message and a non-zero exit."""
    try:
        with interrupts.unmasked():
            yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise click.ClickException(printable(message)) from None
    except (ValueError, ImportError) as error:
        raise click.ClickException(printable(str(error))) from None


def typed_flags() -> list[str]:
    """Those that the user gave, as against defaults that stand in."""
    context = click.get_current_context()
    sources = {name: context.get_parameter_source(name) for name in context.params}
    return [name for name, source in sources.items() if source is ParameterSource.COMMANDLINE]


def flag_for(option: Option) -> Flag:
    flag = "--" + option.name.replace("_", "-")
    about = option.about.split(". ")[0].removesuffix(".").replace("`", "")
    if option.name == "width":
        return click.option("--size", metavar="WxH", help="Board size, such as 12x8 or 12 [10x10].")
    if option.name == "level":
        names = ", ".join(level_names())
        return click.option(flag, metavar="FILE|NAME", help=f"A map, or: {names}.")
    if option.name == "levels":
        about = "blocks, scatter, or a list such as 6x6,rooms,FILE,FOLDER. Each game draws one."
        return click.option(flag, metavar="GENERATOR|LIST", help=about)
    if option.kind is bool:
        off = _OFF_FLAGS.get(option.name, f"--no-{flag[2:]}")
        return click.option(
            f"{flag}/{off}", default=None, help=about + (" [on]." if option.default else ".")
        )
    default = option.usually if option.default is None else option.default
    about += "." if default is None else f" [{default}]."
    if option.kind is str and not option.words:
        return click.option(flag, metavar="FILE|NAME", help=about)
    if option.kind is str:
        choices = click.Choice(option.words, case_sensitive=False)
        return click.option(flag, type=choices, help=about)
    if option.words:
        return click.option(flag, metavar="|".join(["N", *option.words, "never"]), help=about)
    return click.option(flag, type=option.kind, help=about)


def _options(flags: Json) -> Json:
    options = dict(flags)
    if "size" in flags:
        options |= parse_size_flag(options.pop("size"))
    if "level" in flags:
        options["level"] = _level(flags["level"], flags.get("wrap", False))
    if "levels" in flags:
        options["levels"] = _levels(flags["levels"], flags.get("wrap", False))
    for name, option in OPTIONS.items():
        if name in flags and option.kind is int and option.words:
            options[name] = _number_or_word(option, flags[name].lower())
    return options


def parse_size_flag(text: str) -> dict[str, int]:
    if not (size := parse_size(text) or parse_size(f"{text}x{text}")):
        raise ValueError(f"--size must look like 12x8 or 12, not {checks.show(text)}")
    return {"width": size[0], "height": size[1]}


def _number_or_word(option: Option, text: str) -> int | str | None:
    if re.fullmatch(r"\d{1,18}", text):
        return int(text)
    if text in ("never", "none"):
        return None
    if text not in option.words:
        flag = option.name.replace("_", "-")
        words = ", ".join(option.words)
        raise ValueError(f"--{flag} takes a number, {words} or never, not {checks.show(text)}")
    return text


class MapFromFile(str):
    file: str  # which a report calls it by


def map_or_name(source: str, most_bytes: int, tidied: Callable[[str], str]) -> str:
    """A name as it is, or else the map in that file."""
    if re.fullmatch(r"[A-Za-z][\w-]*", source) and not Path(source).is_file():
        return source
    with files.naming(source):
        drawn = MapFromFile(tidied(files.read_text(source, most_bytes)))
    drawn.file = source
    return drawn


def _level(source: str, wrap: bool) -> str:
    return map_or_name(source, 2 * MAX_CHARACTERS, lambda text: read_level(text, wrap).text)


def _levels(text: str, wrap: bool) -> str | list[str]:
    """A folder stands for its .txt and .csv files, in order of name."""
    if text.lower() in GENERATORS:
        return text.lower()
    if re.fullmatch(r"[A-Za-z]+", text) and not Path(text).exists():
        checks.choice("level", text.lower(), [*GENERATORS, *level_names()])
    levels = []
    for source in [text] if Path(text).exists() else filter(None, map(str.strip, text.split(","))):
        if source.isdigit() and not Path(source).exists():
            source = f"{source}x{source}"
        if source in level_names() or not Path(source).is_dir():
            levels.append(source if parse_size(source) else _level(source, wrap))
            continue
        maps = [path for path in Path(source).iterdir() if path.suffix.lower() in (".txt", ".csv")]
        if not maps:
            raise ValueError(f"{source} has no .txt or .csv file")
        levels += [_level(str(path), wrap) for path in sorted(maps)]
    return levels
