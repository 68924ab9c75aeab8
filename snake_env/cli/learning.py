"""The commands that make a player."""

import shlex
import sys
from functools import partial
from pathlib import Path

import click

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.cli.shared import COUNT, SEED, arena_flags, env_id, options_for, settings_in
from snake_env.flags import game_flags, quoted, typed_flags

_STARTER = Path(__file__).with_name("starter_agent.py")
# For the help. The recipes take too long to load, so a test holds these to them.
_DEFAULTS = {
    "obs_type": "egocentric",
    "action_type": "relative",
    "skip_forced": True,
    "view_radius": "2 on the usual board",
    "reward_food": 0.03,
    "reward_death": "-3 on the usual board",
    "reward_starve": "as for death",
}


@click.command()
@click.option("--steps", type=COUNT, help="Decisions to learn from [enough for the board].")
@click.option("--seed", type=SEED, default=0, help="The same seed gives the same run [0].")
@click.option("--out", type=Path, metavar="DIR", help="A new folder for the run [runs/ppo-muon-N].")
@click.option("--resume", type=Path, metavar="DIR", help="Carry on with a run, or extend it.")
@env_id
@click.option(
    "--set",
    "changes",
    multiple=True,
    metavar="NAME=VALUE",
    help="Change a setting, such as gamma=0.99, hidden=[128,128] or curriculum=false.",
)
@click.option("--arena", is_flag=True, help="Learn to duel, against its earlier selves.")
@arena_flags(num_snakes="Arena: Snakes in a game [2].")
@partial(game_flags, defaults=_DEFAULTS)
def train(
    steps: int | None,
    seed: int,
    out: Path | None,
    resume: Path | None,
    env: str | None,
    changes: tuple[str, ...],
    arena: bool,
    options: Json,
    arena_options: Json,
) -> None:
    """Train a player that wins, in seconds.

    It sees the egocentric view, turns left or right, and is kept from moves that kill at once.
    Unless you give them, it picks its own view radius and rewards. A run's run.json lists the
    settings that --set can change.
    """
    from snake_env.training import running, scripts

    if resume:
        if not set(typed_flags()) <= {"resume", "steps"}:
            raise ValueError("--resume takes the run's settings, so give no other flag but --steps")
        record = running.resumed(resume, steps)
    else:
        if arena and env:
            raise ValueError("--env does not go with --arena")
        options = options_for(arena, "--arena", options, arena_options)
        command = shlex.join(["snake-env", *sys.argv[1:]])
        env = None if arena else env or "Snake-v0"
        record = running.plan(
            command, env, steps, seed, options, settings_in(map(str.lower, changes))
        )
    with scripts.resumable("snake-env train", record, out, resume) as run:
        running.train_in(run, record)


@click.command()
@click.argument("file", type=Path, default="my_agent.py")
def new(file: Path) -> None:
    """Write a player for you to improve: my_agent.py, unless you name a FILE."""
    if file.suffix != ".py":
        raise ValueError(f"the file's name must end in .py, not {checks.show(str(file))}")
    if file.exists() or file.is_symlink():
        raise ValueError(f"{file} already exists; choose another name")
    player = quoted(f"{file}:MyAgent")
    in_a_docstring = player.replace("\\", "\\\\").replace('"""', '\\"' * 3)
    text = _STARTER.read_text(encoding="utf-8").replace("my_agent.py:MyAgent", in_a_docstring)
    files.write_text(file, text)
    click.echo(f"Wrote it. Try: snake-env watch {player}   or: snake-env eval {player} greedy")
