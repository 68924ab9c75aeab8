"""Watching a player, or a replay."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from snake_env.base import checks, files
from snake_env.evaluation.playing import Round, Table
from snake_env.explanation import Explanation
from snake_env.interactive.stage import (
    PAUSED,
    PLAYBACK_KEYS,
    Playback,
    Quit,
    Recordings,
    level_figure,
    open_screen,
    show,
    shown_speed,
    summary,
)
from snake_env.render.screen import Panel
from snake_env.replay import Replay, compile_a_game
from snake_env.replay.last_chance import explain_recording
from snake_env.replay.saved_game import SavedGame
from snake_env.rules import Board, make_rules


def watch(table: Table, speed: float, terminal: bool, record: files.PathLike | None) -> None:
    """Show games with seeds counting up, or with no screen play one. Print how the last went."""
    name = checks.in_one_line(table.seat.entrant.name)
    seed = table.trial.seeds[0]
    with Recordings(record) as recordings, table.seat.generators:
        game = table.begin([seed])
        game.advance(1)  # so that a player compiles, or refuses, before a screen opens
        compile_a_game(make_rules(obs_type="features"))
        try:
            with suppress(Quit), open_screen(terminal) as screen:
                while screen:
                    speed = _watch_one(Playback(screen, speed), game, name)
                    recordings.add(game.replay)
                    seed += 1
                    table.seat.adopt_new_generators()
                    game = table.begin([seed])
                game.advance(None)
            print(f"{name}, seed {seed}. {summary(game.board, game.moves, _explanation(game))}")
        finally:
            recordings.add(game.replay)


def _watch_one(playback: Playback, game: Round, name: str) -> float:
    """Return the speed for the next game."""

    def panel(*banner: str) -> Panel:
        figures = {"Player": name[-12:], **_figures(game.board, playback.speed)}
        return Panel(figures | {"Steps": game.moves}, PLAYBACK_KEYS, *banner)

    while not game.is_over:
        moves = playback.moves_a_frame
        playback.show(game.board, panel(*PAUSED) if playback.is_paused else panel(), moves)
        if not playback.is_paused:
            game.advance(moves)
    headline = _explanation(game).headline if game.board.ending else "Out of steps"
    show(playback.screen, game.board, panel(headline, "Any key: a new game"), None)
    return playback.speed


def show_replay(replay: Replay, *, speed: float | None = None, terminal: bool = False) -> None:
    """Show a replay if there is a screen. Print how it ended."""
    browse(terminal, replay, speed, _figures, replay.explanation.headline)
    print(summary(replay[-1], len(replay.moves), replay.explanation))


def browse(
    terminal: bool,
    replay: SavedGame,
    speed: float | None,
    figures_of: Callable[[Any, float], dict[str, object]],
    ending: str,
) -> None:
    """Until Esc, if there is a screen. `figures_of` takes a board and the speed."""
    last = len(replay) - 1
    step = 0
    keys_help = {"Left, Right": "one step", "Home, End": "jump"} | PLAYBACK_KEYS
    with suppress(Quit), open_screen(terminal) as screen:
        playback = screen and Playback(screen, speed or 1000 / replay.rules.tick_ms)
        while playback:
            board = replay[step]
            playback.is_paused |= step == last
            moves = 0 if playback.is_paused else playback.moves_a_frame
            figures = figures_of(board, playback.speed) | {"Step": f"{step}/{last}"}
            figures["State"] = "playing" if moves else "paused"
            banner = (ending, "Space: from the start") if step == last else ()
            for key in playback.show(board, Panel(figures, keys_help, *banner), moves):
                jumps = {"left": step - 1, "right": step + 1, "home": 0, "end": last}
                if key in jumps:
                    step = min(max(jumps[key], 0), last)
                    playback.is_paused = True
                elif key == "space" and step == last:
                    step = 0
            if not playback.is_paused:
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
