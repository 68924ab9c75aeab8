"""Saved arena games, ours and the official CLI's: opening, saving and stepping through one."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from snake_env.api.games import Games
from snake_env.arena.battlesnake import game_file
from snake_env.arena.engine.engine import Engine
from snake_env.arena.render.modes import Display
from snake_env.arena.render.tracks import series_of
from snake_env.arena.replay.deduction import UNKNOWN, End, course_of
from snake_env.arena.replay.last_chance import (
    TURNS_TO_OUTLAST,
    UNDERSTOOD,
    cause_in_words,
    possible_ends,
    verdict,
    way_out,
)
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board, Cause, State, letter_of
from snake_env.arena.rules.options import make_rules
from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.engine.postmortem import DOOMED, GAVE_UP
from snake_env.explanation import Explanation, in_words, without_search
from snake_env.render import page
from snake_env.replay.saved_game import SavedGame, parse
from snake_env.rules.geometry import LETTERS

MAX_TURNS = 200_000
MAX_NAME = 200
FORMATS = ("snake-env", "battlesnake")
_MOST_TURNS_BACK = 30
_STRIDE = 256  # turns between saved states, so going back is quick


class Replay(SavedGame):
    """A game that can be played again: `options`, `start`, `moves`, `names` and `result`.

    `moves` has a text for each snake, with a letter of URDL for each turn; those after it is out
    mean nothing. `replay[n]` is the Board after n turns. A game from a file of the official CLI has
    "?" for a move, and `Cause.UNKNOWN` for a cause, that does not follow from its boards.
    """

    KIND = "arena replay"
    VERSION = 1
    _ARGUMENTS = ("options", "start", "moves", "names")
    _PROVISO = ", had the others kept to their moves while those were safe"
    _first_turn = 0  # what the first board is called
    # Two that are not public.
    unknown_rules: str  # in words, those that no search here understands
    asked: int | None = None  # if this is one request, the snake that it asks to move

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
        self.result = self._result()
        self._origin = f"seed {self.start['seed']}"
        self.unknown_rules = self.rules.unknown_to(UNDERSTOOD)
        self._possible_ends: dict[int, list[End]] = {}

    def __len__(self) -> int:
        """The number of boards: one more than of turns."""
        return len(self._directions) + 1

    def __getitem__(self, turn: int) -> Board:
        return self._state_at(turn).board

    def __repr__(self) -> str:
        return f"<Arena replay {self.result}>"

    @classmethod
    def load(cls, path: files.PathLike) -> "Replay":
        """Read one of our files and check it, or one that the official CLI's `--output` wrote."""
        with files.naming(path):
            return parse_any(files.read_text(path, game_file.MAX_BYTES), cls)

    def save(self, path: files.PathLike, format: str | None = None) -> None:
        """Write it as our JSON, or with `format="battlesnake"` as the official CLI would.

        A game from that CLI can only be saved as it came. A name that ends in .gz is gzipped.
        """
        if checks.choice("format", format or FORMATS[0], FORMATS) == "battlesnake":
            files.write_text(path, game_file.text_of(self, self.names))
        else:
            super().save(path)

    def explanation(self, me: int) -> Explanation | None:
        """Why a snake went out, and its last chance if the others had moved as they did."""
        me = checks.whole_number("me", me, 0, self.rules.num_snakes - 1)
        last = self[-1]
        if not last.causes[me]:
            return None
        end = self._end_of(me)
        cause = cause_in_words(last, me)
        cause = cause[0].upper() + cause[1:]
        if self.unknown_rules:
            explanation = without_search(cause, self._first_turn + end, "turn", self.unknown_rules)
        else:
            turn, found = self._last_chance(me, end)
            is_a_trap = last.causes[me] not in (Cause.STARVED, Cause.HAZARD)
            explanation = in_words(
                cause, end, turn, found, "turn", self._PROVISO, is_a_trap, self._first_turn
            )
        if last.causes[me] == Cause.UNKNOWN:
            guesses = possible_ends(self._possible_ends.get(me, []))
            return explanation._replace(detail=f"{explanation.detail} {guesses}".strip())
        return explanation

    def page_data(self, player: object = None) -> Json:
        rules = self.rules
        tracks, food, hazards = series_of(self, self.names)
        for me, track in enumerate(tracks):
            tracks[me] = track._replace(
                probabilities=page.percents(player, self, me),
                ending=self.explanation(me),
                fatal_move=self._fatal_move(me),
            )
        place = "" if rules.map is None else f" on {rules.map_name.replace('custom', 'a map')}"
        title = f"{rules.ruleset}{place}, {rules.width}×{rules.height}, {self._origin}"
        about = {
            "title": f"The arena: {title}",
            "unit": "turn",
            "speed": 5,
            "first": self._first_turn,
        }
        last = self[-1]
        winner = "" if last.winner is None else f": {self.names[last.winner]}"
        about |= {"verdict": verdict(last) + winner, "hazardDamage": rules.hazard_damage}
        return page.game_data(rules, tracks, food, hazards, about | page.whose(player))

    def _display(self) -> Display:
        return Display(self.rules)

    def _result(self) -> Json:
        last = self[-1]
        return {
            "turns": len(self) - 1,
            "winner": last.winner,
            "lengths": [len(snake) for snake in last.snakes],
            "causes": [cause.name for cause in last.causes],
        }

    def _end_of(self, me: int) -> int:
        """The first board without this snake."""
        return bisect_left(range(len(self)), True, key=lambda turn: me not in self[turn].alive)

    def _fatal_move(self, me: int) -> page.FatalMove | None:
        if not self[-1].causes[me]:
            return None
        end = self._end_of(me)
        direction = int(self._directions[end - 1, me])
        return page.FatalMove(end, None if direction == UNKNOWN else direction)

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


class _FromBoards(Replay):
    """A game from the official engine. Its chance is not ours, so it keeps every board."""

    _PROVISO = f"{Replay._PROVISO}, and with new food drawn at random"

    def __init__(self, text: str) -> None:
        record = game_file.read(text, MAX_TURNS + 1)
        self._text = text
        self._boards, self._directions, self._possible_ends = course_of(record)
        self.rules = self._boards[0].rules
        self.options = self.rules.options
        self.start = self._boards[0].as_position()
        self.moves = ["".join(f"{LETTERS}?"[way] for way in ways) for ways in self._directions.T]
        self.names = [name[:MAX_NAME] for name in record.first.names]
        self.result = self._result()
        self.asked = record.first.me if record.is_position else None
        self._origin = "from Battlesnake"
        self._first_turn = self._boards[0].turn
        self.unknown_rules = record.first.unknown

    def __reduce__(self) -> tuple[object, ...]:
        return _FromBoards, (self._text,)

    def save(self, path: files.PathLike, format: str | None = None) -> None:
        if checks.choice("format", format or "battlesnake", FORMATS) != "battlesnake":
            raise ValueError("our format needs a seed, and a game from Battlesnake's has none")
        files.write_text(path, self._text)

    def explanation(self, me: int) -> Explanation | None:
        found = super().explanation(me)
        if found is None or found.last_chance is None:
            return found
        turn = self[found.last_chance - 1].turn
        return found._replace(
            detail=f'{found.detail} The request for that chance has "turn": {turn}.'
        )

    def page_data(self, player: object = None) -> Json:
        from snake_env.arena.players.champion.analysis import METHOD, analysis  # it loads slowly

        data = super().page_data(player)
        if self.asked is None:
            return data
        notes = [*analysis(self[0], self.asked), METHOD]
        return data | {"verdict": f"{letter_of(self.asked)} is to move", "notes": notes}

    def _state_at(self, turn: int) -> State:
        return State(self._boards[self._checked_step(turn)], 0, 0, 0)


def parse_any(text: str, kind: type[Replay] = Replay) -> Replay:
    return _FromBoards(text) if game_file.is_battlesnakes(text) else parse(kind, text)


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
