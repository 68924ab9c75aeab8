"""The `snake-env` command. Each command imports its own heavy parts, so `--help` is quick."""

import click

from snake_env.cli import arena, compiling, learning, scoring, suite, viewing
from snake_env.flags import as_a_command, plain_errors
from snake_env.version import __version__


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        with plain_errors():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Snake for people and for agents."""
    click.get_current_context().with_resource(as_a_command())


for command in (
    *(viewing.play, viewing.watch, viewing.replay),
    *(learning.train, learning.new),
    *(scoring.score, suite.suite, suite.compare, scoring.dataset),
    *(arena.match, arena.serve),
    compiling.compile_all,
):
    main.add_command(command)
