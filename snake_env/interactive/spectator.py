"""Watching a player, or a replay."""

from collections.abc import Callable
from typing import Any

from snake_env import files
from snake_env.base.checks import printable
from snake_env.base.interrupts import stopping_gently
from snake_env.evaluation.episodes import Episode
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.explanation import Explanation
from snake_env.interactive.stage import (
    Recordings,
    adjusted,
    frame_pace,
    level_figure,
    open_screen,
    shown_speed,
    summary,
)
from snake_env.render.gif import Boards
from snake_env.render.modes import Display
from snake_env.render.screen import HIDDEN, QUIT, Panel, Screen
from snake_env.replay import Replay, compile_a_game
from snake_env.replay.last_chance import explain_recording
from snake_env.rules import Board, make_rules

_SPEED_KEYS = {"+ and -": "speed", "Esc, Q": "quit"}


@stopping_gently()
def watch(
    setup: PlayerSetup,
    *,
    seed: int,
    speed: float,
    terminal: bool = False,
    record: files.PathLike | None = None,
) -> None:
    """Show games with seeds counting up, or with no screen play one. Print how the last went."""
    recordings = Recordings(record)
    episode = Episode(setup, seed)
    episode.advance(1)  # so that a player compiles, or refuses, before a screen opens
    compile_a_game(make_rules(obs_type="features"))
    try:
        with open_screen(Display(episode.board.rules), terminal) as screen:
            if screen is None:
                episode.advance(None)
            while screen and (speed := _watch_one(screen, episode, speed)):
                recordings.add(episode.replay)
                episode = Episode(setup, episode.seed + 1)
        ending = summary(episode.board, episode.steps, _explanation(episode))
        print(printable(f"{setup.name}, seed {episode.seed}. {ending}"))
    finally:
        recordings.add(episode.replay)
        for note in recordings.notes:
            print(printable(note))


def _watch_one(screen: Screen, episode: Episode, speed: float) -> float:
    """Return the speed for the next game, or 0 if the viewer quits."""
    paused = False
    while True:
        moves, seconds = frame_pace(speed)
        figures = {"Player": printable(episode.setup.name)[-12:], **_figures(episode.board, speed)}
        figures["Steps"] = episode.steps
        keys_help = {"Space, P": "pause", **_SPEED_KEYS}
        if episode.over:
            headline = _explanation(episode).headline if episode.board.ending else "Out of steps"
            panel = Panel(figures, keys_help, headline, "Any key: a new game")
            return 0 if QUIT in screen.show(episode.board, panel, None) else speed
        banner = ("Paused", "Space: carry on") if paused else ("", "")
        panel = Panel(figures, keys_help, *banner)
        keys = screen.show(episode.board, panel, None if paused else seconds)
        if QUIT in keys:
            return 0
        speed = adjusted(speed, keys)
        if keys.count("space") % 2:
            paused = not paused
        paused |= HIDDEN in keys
        if not paused:
            episode.advance(moves)


@stopping_gently()
def show_replay(replay: Replay, *, speed: float | None = None, terminal: bool = False) -> None:
    """Show a replay if there is a screen. Print how it ended."""
    display = Display(replay.rules)
    headline = replay.explanation.headline
    with open_screen(display, terminal) as screen:
        if screen:
            browse(screen, replay, speed or 1000 / display.tick_ms, _figures, headline)
    print(summary(replay[-1], len(replay.moves), replay.explanation))


def browse(
    screen: Screen,
    replay: Boards,
    speed: float,
    figures_of: Callable[[Any, float], dict[str, object]],
    ending: str,
) -> None:
    """`figures_of` takes a board and the speed."""
    last = len(replay) - 1
    step = 0
    paused = False
    keys_help = {"Space, P": "pause", "Left, Right": "one step", "Home, End": "jump", **_SPEED_KEYS}
    while True:
        board = replay[step]
        moves, seconds = frame_pace(speed)
        figures = {**figures_of(board, speed), "Step": f"{step}/{last}"}
        figures["State"] = "paused" if paused or step == last else "playing"
        banner = (ending, "Space: from the start") if step == last else ("", "")
        panel = Panel(figures, keys_help, *banner)
        waits = paused or step == last
        keys = screen.show(board, panel, None if waits else seconds)
        if QUIT in keys:
            return
        speed = adjusted(speed, keys)
        for key in keys:
            jumps = {"left": step - 1, "right": step + 1, "home": 0, "end": last}
            if key in jumps:
                step = min(max(jumps[key], 0), last)
                paused = True
            elif key == HIDDEN:
                paused = True
            elif key == "space":
                step, paused = (0, False) if step == last else (step, not paused)
        if not (paused or waits):
            step = min(step + moves, last)


def _explanation(episode: Episode) -> Explanation:
    return explain_recording(episode.board, episode.replay)


def _figures(board: Board, speed: float) -> dict[str, object]:
    figures = {
        "Score": board.score,
        "Length": len(board.snake),
        "Moves a second": shown_speed(speed),
    }
    return figures | level_figure(board)
