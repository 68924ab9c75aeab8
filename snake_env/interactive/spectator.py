"""Watching a player, or a replay."""

from collections.abc import Callable
from typing import Any

from snake_env.base import checks, files
from snake_env.base.interrupts import stopping_gently
from snake_env.evaluation.playing import Round, Table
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
def watch(table: Table, speed: float, terminal: bool, record: files.PathLike | None) -> None:
    """Show games with seeds counting up, or with no screen play one. Print how the last went."""
    recordings = Recordings(record)
    name = checks.in_one_line(table.seat.entrant.name)
    seed = table.trial.seeds[0]
    with table.seat.generators:
        game = table.begin([seed])
        game.advance(1)  # so that a player compiles, or refuses, before a screen opens
        compile_a_game(make_rules(obs_type="features"))
        try:
            with open_screen(Display(game.board.rules), terminal) as screen:
                if screen is None:
                    game.advance(None)
                while screen and (speed := _watch_one(screen, game, name, speed)):
                    recordings.add(game.replay)
                    seed += 1
                    table.seat.has_new_generators()
                    game = table.begin([seed])
            print(f"{name}, seed {seed}. {summary(game.board, game.moves, _explanation(game))}")
        finally:
            recordings.add(game.replay)
            for note in recordings.notes:
                print(checks.printable(note))


def _watch_one(screen: Screen, game: Round, name: str, speed: float) -> float:
    """Return the speed for the next game, or 0 if the viewer quits."""
    paused = False
    while True:
        moves, seconds = frame_pace(speed)
        figures = {"Player": name[-12:], **_figures(game.board, speed)}
        figures["Steps"] = game.moves
        keys_help = {"Space, P": "pause", **_SPEED_KEYS}
        if game.is_over:
            headline = _explanation(game).headline if game.board.ending else "Out of steps"
            panel = Panel(figures, keys_help, headline, "Any key: a new game")
            return 0 if QUIT in screen.show(game.board, panel, None) else speed
        banner = ("Paused", "Space: carry on") if paused else ("", "")
        panel = Panel(figures, keys_help, *banner)
        keys = screen.show(game.board, panel, None if paused else seconds)
        if QUIT in keys:
            return 0
        speed = adjusted(speed, keys)
        if keys.count("space") % 2:
            paused = not paused
        paused |= HIDDEN in keys
        if not paused:
            game.advance(moves)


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


def _explanation(game: Round) -> Explanation:
    return explain_recording(game.board, game.replay)


def _figures(board: Board, speed: float) -> dict[str, object]:
    figures = {
        "Score": board.score,
        "Length": len(board.snake),
        "Moves a second": shown_speed(speed),
    }
    return figures | level_figure(board)
