"""The commands that make a player."""

import shlex
import sys
from pathlib import Path

import click

from snake_env import files
from snake_env.base import checks
from snake_env.baselines import run_record
from snake_env.cli.shared import COUNT, SEED, arena_flags, options_for
from snake_env.files import Json
from snake_env.flags import game_flags, plain_errors, quoted

_STARTER = Path(__file__).with_name("starter_agent.py")


@click.command()
@click.option("--steps", type=COUNT, help="Decisions to learn from [enough for the board].")
@click.option("--seed", type=SEED, default=0, help="The same seed gives the same run [0].")
@click.option("--out", type=Path, metavar="DIR", help="A new folder for the run [runs/ppo-muon-N].")
@click.option("--resume", type=Path, metavar="DIR", help="Carry on with the run in this folder.")
@click.option("--arena", is_flag=True, help="Learn to duel, against its earlier selves.")
@arena_flags(num_snakes="Arena: Snakes in a game [2].")
@game_flags
def train(
    steps: int | None,
    seed: int,
    out: Path | None,
    resume: Path | None,
    arena: bool,
    options: Json,
    arena_options: Json,
) -> None:
    """Train a player that wins, in seconds.

    It sees the egocentric view, turns left or right, and is kept from moves that kill at once.
    Unless you give them, it picks its own view radius and rewards.
    """
    from snake_env.training import running, scripts
    from snake_env.training.run import new_folder
    from snake_env.training.selfplay import SelfPlay
    from snake_env.training.solo import Solo

    arena = run_record.read_record(resume)["script"] == SelfPlay.NAME if resume else arena
    kind = SelfPlay if arena else Solo
    if resume:
        folder = resume
        record = scripts.reopen(resume, kind.NAME)
    else:
        options = options_for(arena, "--arena", options, arena_options)
        record = running.plan(kind, shlex.join(["snake-env", *sys.argv[1:]]), steps, seed, options)
        folder = new_folder(out, record)
    with scripts.resumable("snake-env train", folder, record, is_new=not resume) as run:
        running.train_in(kind, run, record)
    scripts.say_done(folder, kind.NEXT_COMMANDS)


@click.command()
@click.argument("file", type=Path, default="my_agent.py")
@plain_errors()
def new(file: Path) -> None:
    """Write a player for you to improve: my_agent.py, unless you name a FILE."""
    if file.suffix != ".py":
        raise ValueError(f"the file's name must end in .py, not {checks.show(str(file))}")
    if file.exists() or file.is_symlink():
        raise ValueError(f"{file} already exists; choose another name")
    player = quoted(f"{file}:MyAgent")
    in_a_docstring = player.replace("\\", "\\\\").replace('"', '\\"')
    text = _STARTER.read_text(encoding="utf-8").replace("my_agent.py:MyAgent", in_a_docstring)
    with files.replacing(file) as out:
        out.write(text.encode())
    click.echo(f"Wrote it. Try: snake-env watch {player}   or: snake-env eval {player} greedy")
