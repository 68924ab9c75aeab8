"""The `snake-env` command. Each command loads only what it needs."""

import sys
import warnings

import click

from snake_env.cli import arena, learning, scoring, viewing
from snake_env.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Snake for people and for agents."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    if sys.stderr.isatty():
        from snake_env.engine import jit

        jit.announce_compiling()


for command in (
    *(viewing.play, viewing.watch, viewing.replay),
    *(learning.train, learning.new),
    *(scoring.score, scoring.dataset),
    *(arena.match, arena.serve),
):
    main.add_command(command)
