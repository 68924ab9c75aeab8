"""Making a command of a training function."""

import functools
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

import click

from snake_env.base import checks, files, interrupts
from snake_env.base.extras import needs_extra
from snake_env.base.files import Json
from snake_env.flags import as_a_command, game_flags, quoted, typed_flags
from snake_env.players import run_record
from snake_env.rules import Options, make_rules
from snake_env.training.run import MAX_SEED, Run, opened


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """Wrap a script's imports, so that it says how to install them and shows no traceback."""
    try:
        with needs_extra(extra):
            yield
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}")


def script(
    name: str, **default_options: Unpack[Options]
) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of `train(run, steps, ...)`, adding the flags that all scripts have."""

    def decorate(train: Callable[..., None]) -> click.Command:
        @click.command(
            context_settings={"show_default": True, "help_option_names": ["-h", "--help"]}
        )
        @click.option("--seed", type=click.IntRange(0, MAX_SEED), default=0)
        @click.option("--out", type=Path, help=f"A new folder for the run [runs/{name}-N].")
        @click.option("--resume", type=Path, help="Carry on with the run in this folder.")
        @functools.partial(game_flags, defaults=default_options)
        @functools.wraps(train)
        def command(
            seed: int, out: Path | None, resume: Path | None, options: Json, **settings: object
        ) -> None:
            click.get_current_context().with_resource(as_a_command())
            if resume:
                record = _reopened(resume, name)
            else:
                options = {**default_options, **options}
                make_rules(**options)
                typed = shlex.join(["python", *sys.argv])
                record = run_record.new_record(name, typed, seed, options, settings)
            with resumable(f"python {sys.argv[0]}", record, out, resume) as run:
                train(run, **{name: run.settings.get(name, settings[name]) for name in settings})

        return command

    return decorate


@contextmanager
def resumable(program: str, record: Json, out: Path | None, resume: Path | None) -> Iterator[Run]:
    """A command's run. It says what to try next, or after Ctrl-C or a kill how to carry on."""
    with opened(record, resume or out, is_new=not resume) as run:
        folder = quoted(run.folder)
        try:
            with interrupts.unmasked():
                yield run
        except KeyboardInterrupt:
            click.echo(f"\nStopped. Carry on with: {program} --resume {folder}", err=True)
            sys.exit(130)
    if record["script"] == "selfplay":
        click.echo(
            f"Done. Try: snake-env match {folder} space   or: snake-env play --against {folder}"
        )
    elif run.has_a_checkpoint() and "env" not in record:
        click.echo(f"Done. Try: snake-env watch {folder}   or: snake-env eval {folder}")


def _reopened(folder: Path, name: str) -> Json:
    """The record of the run that --resume names."""
    if typed_flags() != ["resume"]:
        raise ValueError("--resume takes every setting from the run, so give no other flag")
    record = run_record.read_record(folder)
    if record["script"] != name:
        raise ValueError(f"{folder} is a {record['script']} run, not a {name} run")
    with files.naming(folder / run_record.FILE_NAME):
        _check_settings(record["settings"])
    return record


def _check_settings(settings: Json) -> None:
    """Each that is a flag of this command must be what that flag would give."""
    context = click.get_current_context()
    for flag in context.command.params:
        value = settings.get(flag.name or "")
        is_unset = value is None and context.params.get(flag.name or "") is None
        if flag.name not in settings or is_unset or flag.callback:  # which may give anything
            continue
        try:
            given = flag.type_cast_value(context, value)
        except (click.BadParameter, TypeError, AttributeError):
            given = None
        if given is None or value != (list(given) if isinstance(given, tuple) else given):
            raise ValueError(f"its setting {flag.name!r} can't be {checks.show(value)}")
