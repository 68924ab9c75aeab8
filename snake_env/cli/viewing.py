"""The commands that show a game."""

import json
import secrets
from functools import partial
from pathlib import Path
from typing import Any

import click

from snake_env.base import files
from snake_env.base.checks import printable
from snake_env.base.files import Json
from snake_env.cli.shared import (
    PAGES,
    PLAYERS,
    SEED,
    SPEED,
    arena_flags,
    env_id,
    options_for,
    output,
    step_limit,
    terminal,
    vec_normalize,
)
from snake_env.flags import game_flags, typed_flags
from snake_env.rules.options import GAME_OPTIONS, OPTIONS, game_in

_ONLY_FOR_AGENTS = OPTIONS.keys() - GAME_OPTIONS | {"starve_after"}
_record = click.option("--record", type=Path, metavar="FILE", help="Save the game as a replay.")
_seed = click.option("--seed", type=SEED, help="The first game's seed.")


@click.command()
@terminal
@_record
@_seed
@click.option("--speed", type=float, help="Moves a second, from 0.5 to 50 [the game's own].")
@click.option(
    "--against",
    metavar="PLAYER",
    multiple=True,
    help="Duel in the arena: a player of `match`, or human. Repeat it for more snakes.",
)
@arena_flags()
@partial(game_flags, without=_ONLY_FOR_AGENTS)
def play(
    terminal: bool,
    record: Path | None,
    seed: int | None,
    speed: float | None,
    against: tuple[str, ...],
    options: Json,
    arena_options: Json,
) -> None:
    """Play with the arrow keys, WASD or hjkl. With no flags, it opens on a menu."""
    if not typed_flags():
        from snake_env.interactive import menu

        if (choice := menu.choose()) is None:
            return
        options = choice.options
        speed = choice.speed
        against = (choice.opponent,) if choice.opponent else ()
    options = options_for(bool(against), "--against", options, arena_options)
    if against:
        from snake_env.interactive import arena

        arena.duel(against, options, _some_seed(seed), speed, terminal, record)
        return
    import gymnasium as gym

    from snake_env.interactive import playing

    env = gym.make("snake_env/Snake-v0", **options)
    playing.play(env, terminal=terminal, seed=seed, record=record, speed=speed)


@click.command(epilog=PLAYERS)
@click.argument("player", default="planner")
@terminal
@_record
@_seed
@click.option("--speed", type=SPEED, default=25, help="Moves a second [25].")
@step_limit
@vec_normalize
@env_id
@game_flags
def watch(terminal: bool, record: Path | None, seed: int | None, speed: float, **how: Any) -> None:
    """Watch a player: the planner, unless you name another."""
    from snake_env.evaluation.running import table_for
    from snake_env.interactive import spectator

    spectator.watch(table_for(seed=_some_seed(seed), **how), speed, terminal, record)


@click.command()
@click.argument("file", type=Path)
@terminal
@click.option("--speed", type=SPEED, help="Moves a second [the game's own].")
@output("--gif", "Write a GIF instead. Needs no display.", ".gif")
@click.option("--gif-size", type=int, default=360, help="Its longer side in pixels [360].")
@output("--html", "Write a page that explains the game.", *PAGES)
@click.option("--player", metavar="PLAYER", help="A network, whose probabilities the page shows.")
@vec_normalize
@click.option("--review", is_flag=True, help="Arena: find each snake's chances and turning points.")
@click.option("--request", type=int, metavar="TURN", help="Arena: print that turn's /move body.")
@click.option("--snake", help="Whose request: a letter or a name [A].")
def replay(
    file: Path,
    terminal: bool,
    speed: float | None,
    gif: Path | None,
    gif_size: int,
    html: Path | None,
    player: str | None,
    vec_normalize: Path | None,
    review: bool,
    request: int | None,
    snake: str | None,
) -> None:
    """Show a saved game, review it, or make a page or a GIF of it.

    FILE may also be a game of Battlesnake's official CLI or hosted engine. Or it may be one /move
    request: then it prints the board, and what each move leads to.
    """
    from snake_env.arena import Replay as ArenaReplay
    from snake_env.interactive import arena, spectator

    if (gif or html or review) and (terminal or speed):
        raise ValueError("--speed and --terminal are for watching, not for a GIF, page or review")
    if request is not None and (gif or html or review or terminal or speed):
        raise ValueError("--request only prints a request, so it takes no flag but --snake")
    if snake and request is None:
        raise ValueError("--snake says whose request to print, so it needs --request")
    if gif and gif.resolve() == file.resolve():
        raise ValueError(f"--gif needs a new name, and {gif} is the game itself")
    if player and not html:
        raise ValueError("--player is for the page, so it needs --html")
    saved = _saved_game(file)
    is_arena = isinstance(saved, ArenaReplay)
    if (review or request is not None) and not is_arena:
        raise ValueError(f"--review and --request are for the arena, and {file} is of one snake")
    if request is not None:
        click.echo(json.dumps(saved.request(request, snake or saved.asked or 0)))
        return
    network = player and _network(player, None if is_arena else saved.options, vec_normalize)
    review = review and saved.asked is None  # one request has its own account
    extras = {"review": arena.show_review(saved)} if review else {}
    if html:
        saved.save_html(html, network, **extras)
        click.echo(printable(f"Saved {html}"))
    if gif:
        saved.save_gif(gif, gif_size)
        click.echo(printable(f"Saved {gif}"))
    if html or gif or review:
        return
    if is_arena and saved.asked is not None:
        arena.show_position(saved)
    else:
        (arena if is_arena else spectator).show_replay(saved, speed=speed, terminal=terminal)


def _saved_game(file: Path) -> Any:
    """Of either game."""
    from snake_env.arena import replay as of_arena
    from snake_env.arena.battlesnake import game_file
    from snake_env.replay import Replay, saved_game

    with files.naming(file):
        text = files.read_text(file, game_file.MAX_BYTES)  # once, since it may be a pipe
        is_arena = f'"snake-env {of_arena.Replay.KIND}"' in text or game_file.is_battlesnakes(text)
        return of_arena.parse_any(text) if is_arena else saved_game.parse(Replay, text)


def _network(name: str, options: Json | None, vec_normalize: Path | None) -> object:
    """Without `options`, for the arena."""
    from snake_env import arena, baselines
    from snake_env.players.seat import Seat, on_boards

    if options is None:
        found: Any = arena.load(name)
    else:
        found = on_boards(
            Seat(baselines.resolve(name, vec_normalize=vec_normalize), game_in(options))
        )
    if not hasattr(found, "chances"):
        raise ValueError(f"--player needs a trained network, and {name} is none")
    found.__name__ = name
    return found


def _some_seed(seed: int | None) -> int:
    return secrets.randbelow(10**6) if seed is None else seed
