"""Saved arena games: the file format, and stepping through one."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from snake_env.api.games import Games
from snake_env.arena.engine.engine import Engine
from snake_env.arena.render.modes import Display
from snake_env.arena.render.tracks import stays_of, track_of
from snake_env.arena.replay.last_chance import (
    TURNS_TO_OUTLAST,
    UNDERSTOOD,
    cause_in_words,
    verdict,
    way_out,
)
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board, Cause, letter_of
from snake_env.arena.rules.options import make_rules
from snake_env.base import checks
from snake_env.engine.postmortem import DOOMED, GAVE_UP
from snake_env.explanation import Explanation, in_words, without_search
from snake_env.files import Json
from snake_env.render import page
from snake_env.replay.saved_game import SavedGame
from snake_env.rules.geometry import LETTERS

MAX_TURNS = 200_000
MAX_NAME = 200
_MOST_TURNS_BACK = 30
_STRIDE = 256  # turns between saved states, so going back is quick


class Replay(SavedGame):
    """A game that can be played again: `options`, `start`, `moves`, `names` and `result`.

    `moves` has a text for each snake, with a letter of URDL for each turn; those after it is out
    mean nothing. `replay[n]` is the Board after n turns.
    """

    KIND = "arena replay"
    VERSION = 1
    _ARGUMENTS = ("options", "start", "moves", "names")

    def __init__(
        self, options: Json, start: Json, moves: list[str], names: list[str] | None = None
    ) -> None:
        if not (isinstance(options, dict) and isinstance(start, dict)):
            raise ValueError("a replay needs options and start as objects")
        self.rules = make_rules(**options)
        self._env_rules = self.rules
        self.options = self.rules.options
        count = self.rules.num_snakes
        self.moves = _texts("moves", moves, count, MAX_TURNS)
        names = [letter_of(number) for number in range(count)] if names is None else names
        self.names = _texts("names", names, count, MAX_NAME)
        self._directions = _directions(self.moves)
        self._engine = Engine(self.rules)
        self.start = self._begin(start)
        self._play_through(_STRIDE)
        last = self[-1]
        self.result = {
            "turns": len(self) - 1,
            "winner": last.winner,
            "lengths": [len(snake) for snake in last.snakes],
            "causes": [cause.name for cause in last.causes],
        }

    def __len__(self) -> int:
        """The number of boards: one more than of turns."""
        return len(self._directions) + 1

    def __getitem__(self, turn: int) -> Board:
        return self._state_at(turn).board

    def __repr__(self) -> str:
        return f"<Arena replay {self.result}>"

    def explanation(self, me: int) -> Explanation | None:
        """Why a snake went out, and its last chance if the others had moved as they did."""
        me = checks.whole_number("me", me, 0, self.rules.num_snakes - 1)
        last = self[-1]
        if not last.causes[me]:
            return None
        end = bisect_left(range(len(self)), True, key=lambda turn: me not in self[turn].alive)
        cause = cause_in_words(last, me)
        cause = cause[0].upper() + cause[1:]
        if unknown := self.rules.beyond(UNDERSTOOD):
            return without_search(cause, unknown)
        turn, found = self._last_chance(me, end)
        proviso = ", had the others kept to their moves while those were safe"
        explanation = in_words(cause, end, turn, found, "turn", proviso)
        if last.causes[me] in (Cause.STARVED, Cause.HAZARD):  # which is no trap
            return explanation._replace(headline=cause, trapped_since=None)
        return explanation

    def page_data(self, player: object = None) -> Json:
        boards = [self[turn] for turn in range(len(self))]
        rules = self.rules
        tracks = [
            track_of(boards, me, name)._replace(
                probabilities=page.percents(player, boards, me), ending=self.explanation(me)
            )
            for me, name in enumerate(self.names)
        ]
        food, hazards = (stays_of(boards, name) for name in ("food", "hazards"))
        title = f"{rules.ruleset}, {rules.width}×{rules.height}, seed {self.start['seed']}"
        about = {"title": f"The arena: {title}", "unit": "turn", "speed": 5}
        return page.game_data(
            rules, tracks, food, hazards, about | {"verdict": verdict(boards[-1])}
        )

    def _display(self) -> Display:
        return Display(self.rules)

    def _last_chance(self, me: int, end: int) -> tuple[int, int]:
        """The latest turn that is not doomed, and what the search found for it."""
        earliest = max(0, end - _MOST_TURNS_BACK)
        for turn in range(end, earliest, -1):
            turns = end - turn + TURNS_TO_OUTLAST
            found = way_out(self._state_at(turn - 1), self._directions[turn - 1 :], me, turns)
            if found != DOOMED:
                return turn, found
        return earliest, GAVE_UP if earliest else DOOMED

    def _begin(self, given: Json) -> Json:
        """Start the game, and return its start in plain values."""
        engine = self._engine
        start: Json = {"seed": checks.whole_number("seed", given.get("seed"), 0, 2**64 - 1)}
        has_position = given.get("snakes") is not None
        position = positions.checked_position(self.rules, given) if has_position else None
        Games(engine).reset(engine.all, [start["seed"]], position)
        if has_position:
            start |= engine.board(0).as_position()
        if "random" in given:  # it began with `set_state`
            engine.set_state(0, replace(engine.get_state(0), random=given["random"]))
            start["random"] = int(given["random"])
        return start

    def _play_to(self, turn: int) -> None:
        engine = self._engine
        results = engine.blank_results(1)
        while self._at < turn:
            engine.step(engine.all, self._directions[self._at : self._at + 1], False, *results)
            if engine.steps_made(0) == self._at:
                turns = f"{self._at:,} turns, but there are moves for {len(self) - 1:,}"
                raise ValueError(f"the game is over after {turns}")
            self._at += 1


def _texts(name: str, value: object, count: int, longest: int) -> list[str]:
    if not isinstance(value, list) or [type(text) for text in value] != [str] * count:
        raise ValueError(f"{name} must be {count} texts, one a snake, not {checks.show(value)}")
    if max(map(len, value)) > longest:
        raise ValueError(f"each of {name} may have at most {longest:,} characters")
    return list(value)


def _directions(moves: list[str]) -> np.ndarray:
    """Int8 (turns, snakes)."""
    if len(set(map(len, moves))) > 1:
        raise ValueError("every snake needs the same number of moves")
    if strange := set("".join(moves)) - set(LETTERS):
        raise ValueError(f"a move is {min(strange)!r}, not U, R, D or L")
    return np.array([list(map(LETTERS.index, text)) for text in moves], np.int8).T
