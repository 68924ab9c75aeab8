"""What `play` opens on when it has no flags."""

import itertools
from contextlib import suppress
from typing import NamedTuple

from snake_env.api.one_snake import Game
from snake_env.base.files import Json
from snake_env.interactive.controls import DIRECTIONS
from snake_env.interactive.scores import BestScore
from snake_env.interactive.stage import NO_SCREEN, Quit, Recordings, open_screen, show
from snake_env.players import names
from snake_env.render.screen import Panel, Screen
from snake_env.render.terminal import has_terminal
from snake_env.rules import Board, make_rules
from snake_env.rules.geometry import DX, DY
from snake_env.rules.level import level_names
from snake_env.rules.presets import PRESETS

_BEST = "Best points"
_KEYS = {"Up, Down": "pick", "Left, Right": "change", "Enter": "play", "Esc, Q": "quit"}
_STARTS = ("enter", "space")
_MOST_LISTED = 8
_ARENA_SIDE = 11


class Choice(NamedTuple):
    options: Json
    speed: float | None
    opponent: str | None


def choose() -> Choice | None:
    """None if the person quits."""
    with Recordings(None) as kept, suppress(Quit), open_screen(False, NO_SCREEN) as screen:
        return _Menu(kept.notes).run(screen)
    return None


class _Menu:
    def __init__(self, notes: list[str]) -> None:
        self.notes = notes  # on trouble with the file of best points
        games = [name for name, preset in PRESETS.items() if preset.tick_ms or has_terminal()]
        # The first entry of each row is its default.
        self._entries = {
            "Game": ["snake", *games],
            "Level": ["open", *level_names()],
            "Speed": ["usual", "3", "5", "10", "15"],
            "Opponent": ["none", *names.ARENA, "human"],
        }
        self._picked = dict.fromkeys(self._entries, 0)
        self._rows = [*self._entries, _BEST]
        self._row = 0

    def run(self, screen: Screen) -> Choice:
        while True:
            choice = self._choice()
            board = _start_of(choice)
            for key in show(screen, board, self._panel(choice, board), None):
                if key in _STARTS and self._rows[self._row] != _BEST:
                    return self._choice()
                if key in _STARTS:
                    show(screen, board, self._best_of_all(), None)
                if key in DIRECTIONS:
                    self._move(DX[DIRECTIONS[key]], DY[DIRECTIONS[key]])

    def _move(self, dx: int, dy: int) -> None:
        self._row = (self._row + dy) % len(self._rows)
        row = self._rows[self._row]
        if row in self._picked:
            self._picked[row] = (self._picked[row] + dx) % len(self._entries[row])
            if dx and row in ("Game", "Level"):  # the arena has neither
                self._picked["Opponent"] = 0

    def _value(self, row: str) -> str | None:
        """None for the default."""
        return self._entries[row][self._picked[row]] if self._picked[row] else None

    def _choice(self) -> Choice:
        opponent, speed, game = map(self._value, ("Opponent", "Speed", "Game"))
        options = {} if opponent else _options(game, self._value("Level"))
        has_a_pace = opponent or not game or PRESETS[game].tick_ms
        return Choice(options, float(speed) if speed and has_a_pace else None, opponent)

    def _panel(self, choice: Choice, board: Board) -> Panel:
        values: dict[str, object] = {
            row: self._entries[row][at] for row, at in self._picked.items()
        }
        values[_BEST] = BestScore(board.rules, self.notes).points
        if choice.speed:
            values["Speed"] = f"{choice.speed:g} / s"
        if choice.opponent:
            values |= {"Game": "arena", "Level": "-", _BEST: "-"}
        current = self._rows[self._row]
        figures = {("> " if row == current else "  ") + row: value for row, value in values.items()}
        return Panel(figures, _KEYS | ({"Enter": "see the top"} if current == _BEST else {}))

    def _best_of_all(self) -> Panel:
        games, levels = ([None, *self._entries[row][1:]] for row in ("Game", "Level"))
        found = {
            " ".join(filter(None, (game, level))) or "snake": points
            for game, level in itertools.product(games, levels)
            if (points := BestScore(make_rules(**_options(game, level)), self.notes).points)
        }
        best = sorted(found.items(), key=lambda entry: -entry[1])[:_MOST_LISTED]
        return Panel(
            {_BEST: "" if best else "none yet", **dict(best)},
            {"Any other key": "back", "Esc, Q": "quit"},
        )


def _options(game: str | None, level: str | None) -> Json:
    return {name: value for name, value in (("preset", game), ("level", level)) if value}


def _start_of(choice: Choice) -> Board:
    options: Json = (
        {"width": _ARENA_SIDE, "height": _ARENA_SIDE} if choice.opponent else choice.options
    )
    game = Game.alone(make_rules(**options))
    game.restart(0)
    return game.board()
