"""The env's options as command-line flags, for `snake-env` and the training scripts."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from snake_env import checks, files
from snake_env.level import MAX_CHARACTERS, level_names, read_level
from snake_env.presets import PRESETS
from snake_env.rules import CHOICES, OPTIONS

_REWARDS = {
    "food": "for a food [1]",
    "death": "for dying [-1]",
    "win": "for a full board [1]",
    "step": "for every step [0]",
    "closer": "for each cell nearer the food [0]",
}


def _choice(name: str, about: str) -> Any:
    allowed = click.Choice(CHOICES[name], case_sensitive=False)
    return click.option(f"--{name.replace('_', '-')}", type=allowed, help=about)


_GAME_FLAGS = [
    click.option("--preset", metavar="NAME", help=f"A classic game: {', '.join(PRESETS)}."),
    click.option("--size", metavar="WxH", help="Board size, such as 12x8 or 12 [10x10]."),
    click.option("--level", metavar="FILE|NAME", help=f"A map, or: {', '.join(level_names())}."),
    _choice("start", "Where the snake starts [center]."),
    click.option("--start-length", type=int, help="Length at the start [3]."),
    click.option("--num-food", type=int, help="Foods on the board [1]."),
    click.option("--wrap/--no-wrap", default=None, help="Edges join."),
    click.option("--solid-tail/--safe-tail", default=None, help="The cell the tail leaves kills."),
    _choice("reverse", "What moving into the neck does [ignore]."),
    click.option("--starve-after", metavar="N|auto|never", help="Steps without food [auto]."),
    _choice("action_type", "How actions are numbered."),
    _choice("obs_type", "What an agent sees."),
    click.option("--view-radius", type=int, help="Reach of the egocentric view [5]."),
    *[click.option(f"--reward-{k}", type=float, help=f"Reward {v}.") for k, v in _REWARDS.items()],
]


def game_flags(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add a flag for each option. The command gets those that were given, as `options`."""

    @functools.wraps(command)
    def with_options(**flags: Any) -> Any:
        given = {name: flags.pop(name, None) for name in (*OPTIONS, "size")}
        with plain_errors():
            options = _options({name: value for name, value in given.items() if value is not None})
            return command(options=options, **flags)

    for flag in reversed(_GAME_FLAGS):
        with_options = flag(with_options)
    return with_options


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a user's mistake into one message and a non-zero exit."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise click.ClickException(printable(message)) from None
    except (ValueError, ImportError) as error:
        raise click.ClickException(printable(str(error))) from None


def printable(text: str) -> str:
    """Escape whatever a terminal would take as a command."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def _options(flags: dict[str, Any]) -> dict[str, Any]:
    if "size" in flags:
        size = flags.pop("size")
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX×]\s*(\d{1,9})\s*)?", size)):
            raise ValueError(f"--size must look like 12x8 or 12, not {checks.show(size)}")
        flags["width"], flags["height"] = int(match[1]), int(match[2] or match[1])
    if "preset" in flags:
        flags["preset"] = flags["preset"].lower()
    if "starve_after" in flags:
        word = flags["starve_after"].lower()
        if not re.fullmatch(r"\d{1,18}|auto|never|none", word):
            raise ValueError(
                f"--starve-after takes a number, auto or never, not {checks.show(word)}"
            )
        flags["starve_after"] = int(word) if word.isdigit() else "auto" if word == "auto" else None
    if "level" in flags:
        flags["level"] = _level(flags["level"], flags.get("wrap", False))
    return flags


def _level(source: str, wrap: bool) -> str:
    if re.fullmatch(r"[A-Za-z][\w-]*", source) and not Path(source).is_file():
        return source
    with files.naming(source):
        return read_level(files.read_text(source, 2 * MAX_CHARACTERS), wrap).text
