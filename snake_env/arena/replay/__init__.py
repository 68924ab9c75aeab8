"""Saved arena games, ours and Battlesnake's: opening, saving and stepping through one."""

import json
import uuid
from bisect import bisect_left
from dataclasses import replace

import numpy as np

from snake_env.api.games import Games
from snake_env.arena.battlesnake import game_file, protocol
from snake_env.arena.battlesnake.roster import Roster
from snake_env.arena.engine.engine import Engine
from snake_env.arena.render.tracks import series_of
from snake_env.arena.replay.deduction import UNKNOWN, End, course_of
from snake_env.arena.replay.endings import cause_in_words, possible_ends, verdict
from snake_env.arena.replay.last_chance import LastChance, explained, last_chance
from snake_env.arena.replay.outlooks import METHOD, Analyst, Outlook
from snake_env.arena.replay.review import Review, review
from snake_env.arena.rules import positions
from snake_env.arena.rules.board import Board, Cause, State, letter_of
from snake_env.arena.rules.options import Rules, make_rules
from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.explanation import Explanation, without_search
from snake_env.render import page
from snake_env.replay.saved_game import SavedGame, parse
from snake_env.rules.geometry import LETTERS

MAX_TURNS = 200_000
MAX_NAME = 200
FORMATS = ("snake-env", "battlesnake")
_REQUESTS_ON_A_PAGE = 1000  # the last so many, since each takes time and room
_STRIDE = 256  # turns between saved states, so going back is quick


class Replay(SavedGame):
    """A game that can be played again: `options`, `start`, `moves`, `names` and `result`.

    `moves` has a text for each snake, with a letter of URDL for each turn; those after it is out
    mean nothing. `replay[n]` is the Board after n turns. A game from a file of the official CLI has
    "?" for a move, and `Cause.UNKNOWN` for a cause, that does not follow from its boards.
    `default_moves` lists, for each snake, the n of each board to which it gave no move in time.
    """

    KIND = "arena replay"
    VERSION = 1
    _ARGUMENTS = ("options", "start", "moves", "names", "default_moves")
    _OPTIONAL = ("default_moves",)
    rules: Rules
    # Two that are not public.
    unknown_rules: str  # in words, those that no search here understands
    asked: int | None = None  # if this is one request, the snake that it asks to move

    def __init__(
        self,
        options: Json,
        start: Json,
        moves: list[str],
        names: list[str] | None = None,
        default_moves: list[list[int]] | None = None,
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
        self.default_moves = _steps_of_each(default_moves, count, len(self._directions))
        self._engine = Engine(self.rules)
        self.start = self._begin(start)
        self._play_through(_STRIDE)
        self.result = self._result()
        self._origin = f"seed {self.start['seed']}"
        self.unknown_rules = self.rules.unknown_to(protocol.UNDERSTOOD)
        self._possible_ends: dict[int, list[End]] = {}

    def __getitem__(self, turn: int) -> Board:
        return self._state_at(turn).board

    def __repr__(self) -> str:
        return f"<Arena replay {self.result}>"

    @classmethod
    def load(cls, path: files.PathLike) -> "Replay":
        """Read and check one of our files, or a game of the official CLI or the hosted engine."""
        with files.naming(path):
            return parse_any(files.read_text(path, game_file.MAX_BYTES), cls)

    def save(self, path: files.PathLike, format: str | None = None) -> None:
        """Write it as our JSON, or with `format="battlesnake"` as the official CLI would.

        A game from Battlesnake can only be saved as it came. A name that ends in .gz is gzipped.
        """
        if checks.choice("format", format or FORMATS[0], FORMATS) == "battlesnake":
            files.write_text(path, game_file.text_of(self, self.names))
        else:
            super().save(path)

    def request(self, turn: int, snake: int | str) -> Json:
        """The `/move` body that a snake got on a turn. Give its number, letter or name."""
        first = self[0].turn
        step = checks.whole_number("turn", turn, first, first + len(self) - 1) - first
        me = self._number_of(snake)
        if me not in self[step].alive:
            raise ValueError(f"snake {letter_of(me)} is out on turn {turn:,}, so it is not asked")
        body, ids = self._request_at(step)
        you = next(each for each in body["board"]["snakes"] if each["id"] == ids[me])
        return json.loads(json.dumps(body | {"you": you}))  # so that no two parts are one object

    def review(self, progress: bool = True) -> Review:
        """Each snake's chance of winning at each turn, and the turning points. It takes seconds."""
        if self.rules.solo:
            raise ValueError("a review gives chances of winning, and a solo game has no winner")
        losers = [me for me in self[0].alive if self[-1].causes[me] and not self.unknown_rules]
        last_chances = filter(None, (self._last_chance(me).point for me in losers))
        return review(self, self._directions, last_chances, not self.unknown_rules, progress)

    def explanation(self, me: int) -> Explanation | None:
        """Why a snake went out, and its last move that had an alternative not proved to lose."""
        me = checks.whole_number("me", me, 0, self.rules.num_snakes - 1)
        last = self[-1]
        if not last.causes[me]:
            return None
        if self.unknown_rules:
            cause = cause_in_words(last, me)
            turn = self[self._end_of(me)].turn
            explanation = without_search(
                cause[0].upper() + cause[1:], turn, "turn", self.unknown_rules
            )
        else:
            explanation = explained(self, me, self._last_chance(me))
        if last.causes[me] == Cause.UNKNOWN:
            guesses = possible_ends(self._possible_ends.get(me, []))
            return explanation._replace(detail=f"{explanation.detail} {guesses}".strip())
        return explanation

    def outlooks(self, me: int) -> list[Outlook]:
        """What each move leads to from the first board, the best first. Not public."""
        return Analyst(self.rules.area, not self.unknown_rules).outlooks(self[0], me)

    def save_html(
        self, path: files.PathLike, player: object = None, review: Review | None = None
    ) -> None:
        """Write a page to step through the game, which explains its end.

        It also shows the probabilities of `player`, a loaded network, and this game's `review`.
        """
        data = self.page_data(player)
        if review is not None:
            if not isinstance(review, Review) or len(review.turns) != len(self):
                raise ValueError("review must be what this game's review() gave")
            data |= {"review": review.page_data(self.rules.width), "notes": [METHOD]}
        files.write_text(path, page.document(data["title"], [data]))

    def page_data(self, player: object = None) -> Json:
        rules = self.rules
        tracks, food, hazards = series_of(self, self.names)
        for me, track in enumerate(tracks):
            tracks[me] = track._replace(
                probabilities=page.percents(player, self, me),
                ending=self.explanation(me),
                fatal_move=self._fatal_move(me),
                default_moves=self.default_moves[me] if self.default_moves else (),
            )
        place = "" if rules.map is None else f" on {rules.map_name.replace('custom', 'a map')}"
        title = f"{rules.ruleset}{place}, {rules.width}×{rules.height}, {self._origin}"
        about = {"title": f"The arena: {title}", "unit": "turn", "speed": 5, "first": self[0].turn}
        last = self[-1]
        winner = "" if last.winner is None else f": {self.names[last.winner]}"
        about |= {"verdict": verdict(last) + winner, "hazardDamage": rules.hazard_damage}
        if self.asked is not None:
            about |= {"verdict": f"{letter_of(self.asked)} is to move", "chosen": self.asked}
            about["notes"] = [*map(str, self.outlooks(self.asked)), METHOD]
        about |= self._requests_for_the_page() | page.whose(player)
        return page.game_data(rules, tracks, food, hazards, about)

    def _requests_for_the_page(self) -> Json:
        """Each without its `you`, which the page takes from the board's snakes."""
        steps = [step for step in range(len(self))[-_REQUESTS_ON_A_PAGE:] if self[step].alive]
        bodies = (self._request_at(step)[0] | {"you": None} for step in steps)
        if not steps:
            return {}
        ids = self._request_at(steps[0])[1]
        return {"requests": {"from": steps[0], "ids": ids, "lines": page.packed_lines(bodies)}}

    def _request_at(self, step: int) -> tuple[Json, list[str]]:
        """One to any snake, and each snake's id."""
        letters = list(map(letter_of, range(self.rules.num_snakes)))
        game_id = uuid.uuid5(uuid.NAMESPACE_OID, str(self.start["seed"]))
        roster = Roster(letters, protocol.USUAL_TIMEOUT_MS, game_id)
        board = self[step]
        return roster.request(board, board.alive[0]), [member.id for member in roster.members]

    def _number_of(self, snake: int | str) -> int:
        if not isinstance(snake, str):
            return checks.whole_number("snake", snake, 0, len(self.names) - 1)
        names = [name.lower() for name in self.names]
        known = {name: me for me, name in enumerate(names) if names.count(name) == 1}
        known |= {letter_of(me).lower(): me for me in range(len(self.names))}
        return known[checks.choice("snake", snake.lower(), known)]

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

    def _last_chance(self, me: int) -> LastChance:
        end = self._end_of(me)
        possible = [each.direction for each in self._possible_ends.get(me, [])]
        fatal = possible or self._directions[end - 1 : end, me].tolist()
        return last_chance(self, self._directions, me, end, fatal)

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
    """A game from Battlesnake's engine. Its chance is not ours, so it keeps every board."""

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
        self.default_moves = [sorted(record.late[me]) for me in range(len(self.names))]
        self._bodies = record.bodies
        self._ids = record.first.ids
        self.unknown_rules = record.first.unknown

    def __reduce__(self) -> tuple[object, ...]:
        return _FromBoards, (self._text,)

    def save(self, path: files.PathLike, format: str | None = None) -> None:
        if checks.choice("format", format or "battlesnake", FORMATS) != "battlesnake":
            raise ValueError("our format needs a seed, and a game from Battlesnake's has none")
        files.write_text(path, self._text)

    def _request_at(self, step: int) -> tuple[Json, list[str]]:
        return json.loads(self._bodies[step]), self._ids

    def _state_at(self, turn: int) -> State:
        return State(self._boards[self._checked_step(turn)], 0, 0, 0)


def parse_any(text: str, kind: type[Replay] = Replay) -> Replay:
    return _FromBoards(text) if game_file.is_battlesnakes(text) else parse(kind, text)


def _steps_of_each(given: object, count: int, turns: int) -> list[list[int]] | None:
    if given is None:
        return None
    steps = files.checked(given, list[list[int]])
    if len(steps) != count or not all(0 <= step < turns for own in steps for step in own):
        raise ValueError(f"default_moves must be {count} lists of numbers below {turns:,}")
    return steps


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
