"""The commands that show a game."""

import secrets
from pathlib import Path
from typing import Any

import click

from snake_env import files
from snake_env.cli.shared import (
    PLAYERS,
    SEED,
    SPEED,
    arena_flags,
    options_for,
    step_limit,
    terminal,
    vec_normalize,
)
from snake_env.files import Json
from snake_env.flags import game_flags, plain_errors, printable

_record = click.option("--record", type=Path, metavar="FILE", help="Save the game as a replay.")
_seed = click.option("--seed", type=SEED, help="The first game's seed.")


@click.command()
@terminal
@_record
@_seed
@click.option(
    "--against",
    metavar="PLAYER",
    multiple=True,
    help="Duel in the arena: a player of `match`, or human. Repeat it for more snakes.",
)
@arena_flags()
@game_flags
def play(
    terminal: bool,
    record: Path | None,
    seed: int | None,
    against: tuple[str, ...],
    options: Json,
    arena_options: Json,
) -> None:
    """Play with the arrow keys or WASD."""
    options = options_for(bool(against), "--against", options, arena_options)
    if against:
        from snake_env.interactive import arena

        arena.duel(against, options, _some_seed(seed), terminal, record)
        return
    import gymnasium as gym

    from snake_env.interactive import person

    env = gym.make("snake_env/Snake-v0", **options)
    person.play(env, terminal=terminal, seed=seed, record=record)


@click.command(epilog=PLAYERS)
@click.argument("player", default="planner")
@terminal
@_record
@_seed
@click.option("--speed", type=SPEED, default=25, help="Moves a second [25].")
@step_limit
@vec_normalize
@game_flags
def watch(
    player: str,
    terminal: bool,
    record: Path | None,
    seed: int | None,
    speed: float,
    max_episode_steps: int | None,
    vec_normalize: Path | None,
    options: Json,
) -> None:
    """Watch a player: the planner, unless you name another."""
    from snake_env.evaluation.player_setup import PlayerSetup
    from snake_env.interactive import spectator

    setup = PlayerSetup(player, options, max_episode_steps, vec_normalize=vec_normalize)
    spectator.watch(setup, seed=_some_seed(seed), speed=speed, terminal=terminal, record=record)


@click.command()
@click.argument("file", type=Path)
@terminal
@click.option("--speed", type=SPEED, help="Moves a second [the game's own].")
@click.option("--gif", type=Path, metavar="OUT", help="Write a GIF instead. Needs no display.")
@click.option("--gif-size", type=int, default=360, help="Its longer side in pixels [360].")
@plain_errors()
def replay(
    file: Path, terminal: bool, speed: float | None, gif: Path | None, gif_size: int
) -> None:
    """Show a saved game, or make a GIF of it."""
    from snake_env.arena import replay as of_arena
    from snake_env.interactive import arena, spectator
    from snake_env.replay import MAX_BYTES, Replay

    with files.naming(file):
        is_arena = f'"snake-env {of_arena.KIND}"' in files.read_text(file, MAX_BYTES)
    saved: Any = (of_arena.Replay if is_arena else Replay).load(file)
    if gif is None:
        (arena if is_arena else spectator).show_replay(saved, speed=speed, terminal=terminal)
        return
    if gif.suffix.lower() != ".gif" or gif.resolve() == file.resolve():
        raise ValueError(f"--gif needs a new name that ends in .gif, not {gif}")
    if terminal or speed:
        raise ValueError("--speed and --terminal are for watching; a GIF sets its own pace")
    saved.save_gif(gif, gif_size)
    click.echo(printable(f"Saved {gif}"))


def _some_seed(seed: int | None) -> int:
    return secrets.randbelow(10**6) if seed is None else seed
