"""Saved games: the file format, and stepping through one."""

import json
import operator
import re
import zlib
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from snake_env import checks, files
from snake_env.engine import frozen, hindsight, levels
from snake_env.engine.game import Game
from snake_env.engine.layout import bytes_per_game
from snake_env.engine.states import States
from snake_env.explanation import Explanation, explain
from snake_env.files import Json
from snake_env.render import page, palette
from snake_env.rules import Board, State, make_rules, positions
from snake_env.rules.geometry import LETTERS
from snake_env.rules.ruleset import preset_of

VERSION = 1
MAX_BYTES = 16 * 2**20
MAX_MOVES = 5_000_000
_BYTES_OF_STATES = 2**25
_DIRECTION_OF_LETTER = bytes.maketrans(LETTERS.encode(), bytes(range(4)))


class Replay:
    """A game that can be played again: `options`, `start`, `moves` and `result`.

    `start` has the `seed`, the `level` if there are several, and `snake` and `food` if reset was
    given them. `moves` has a letter of URDL for each direction asked for. `replay[n]` is the
    Board after n moves.
    """

    def __init__(self, options: Json, start: Json, moves: str) -> None:
        if not (isinstance(options, dict) and isinstance(start, dict) and isinstance(moves, str)):
            raise ValueError("a replay needs options and start as objects, and moves as text")
        if len(moves) > MAX_MOVES:
            raise ValueError(f"it has {len(moves):,} moves; the limit is {MAX_MOVES:,}")
        if rest := moves.lstrip(LETTERS):
            raise ValueError(f"move {len(moves) - len(rest) + 1} is {rest[0]!r}, not U, R, D or L")
        self._env_rules = make_rules(**options)
        self.options = self._env_rules.options
        self.moves = moves
        self.start: Json = {"seed": checks.whole_number("seed", start.get("seed"), 0)}
        if self._env_rules.levels:
            self.start["level"] = levels.checked_level(self._env_rules, start.get("level"))
        self.rules = levels.own_rules(self._env_rules, self.start.get("level"))
        self._tick_ms = preset_of(self.rules).tick_ms or 200
        position = positions.requested_position(self.rules, start)
        for key in ("snake", "food"):
            if start.get(key) is not None:
                self.start[key] = np.asarray(start[key]).tolist()
        self._directions = np.frombuffer(moves.encode().translate(_DIRECTION_OF_LETTER), np.uint8)
        self._game = Game.alone(self.rules.but(reward_closer=0.0))  # which only costs time here
        self._game.restart(self.start["seed"], position)
        # Saved states make going back quick. They are as close together as memory allows.
        self._stride = max(256, len(moves) * bytes_per_game(self.rules) // _BYTES_OF_STATES)
        self._states: list[States] = []
        self._at, games = 0, self._game.games
        for step in range(0, len(moves) + 1, self._stride):
            self._play_to(step)
            self._states.append(frozen.take(States, games, games.all))
        last = self[-1]
        self.result = {
            "steps": len(moves),
            "score": last.score,
            "length": len(last.snake),
            "ending": last.ending.name,
        }

    def __len__(self) -> int:
        """The number of boards: one more than of moves."""
        return len(self.moves) + 1

    def __getitem__(self, step: int) -> Board:
        if not -len(self) <= operator.index(step) < len(self):
            raise IndexError(f"there is no step {step}: this replay has 0 to {len(self.moves)}")
        self._go_to(step % len(self))
        return replace(self._game.board(), rules=self.rules, level=self.start.get("level"))

    def __repr__(self) -> str:
        return f"<Replay {self.result}>"

    def _repr_html_(self) -> str:
        return page.in_a_frame(page.document("Snake", [self.page_data()]))

    @cached_property
    def explanation(self) -> Explanation:
        """How the game ended. After a death: since when it was trapped, and its last way out."""
        return explain(self[-1], self._directions, self._state_at)

    def save(self, path: files.PathLike) -> None:
        start = self.start | {"seed": str(self.start["seed"])}  # many JSON tools round big numbers
        game = {"options": self.options, "start": start, "result": self.result, "moves": self.moves}
        checksum = self._checksum(self.options)
        files.write_json(path, files.header("replay", VERSION) | game | {"checksum": checksum})

    def save_html(self, path: files.PathLike, player: object = None) -> None:
        """A page to step through the game. With a trained `player`, it shows that one's chances."""
        data = self.page_data(player)
        page.save(path, page.document(data["title"], [data]))

    def page_data(self, player: object = None, name: str = "Snake") -> Json:
        """What `render/page` draws."""
        first, rules, end = self[0], self.rules, len(self.moves)
        body, food = positions.board_cells(first)
        notes = np.empty((end + 1, 4), np.int32)
        notes[0] = body[0], first.heading, len(body), -1
        with self._game.games.lock:
            hindsight.note_moves(self._game.games.batch, self._directions, notes[1:])
        self._at = end
        heads, headings, lengths, new_food = notes.T
        has_moved = np.diff(heads, prepend=body[0]) != 0
        since = dict.fromkeys(food.tolist(), 0)
        stays = []
        for step in (np.flatnonzero(np.diff(lengths)) + 1).tolist():
            stays.append((heads[step], since.pop(heads[step]), step))
            since |= {new_food[step]: step} if new_food[step] >= 0 else {}
        stays += [(cell, step, end + 1) for cell, step in since.items()]
        track = page.Track(
            name=name,
            letter="",
            skin=palette.SKIN,
            trail=np.append(body[::-1], heads[has_moved]),
            tips=len(body) - 1 + has_moved.cumsum(),
            spans=lengths,
            lengths=lengths,
            headings=headings,
            health=[],
            chances=page.percents(player, self),
            ending=self.explanation,
        )
        level = f", level {self.start['level']}" if "level" in self.start else ""
        title = f"{rules.width}×{rules.height}{level}, seed {self.start['seed']}"
        about = {"title": f"{title}: score {self.result['score']}", "unit": "move", "speed": 10}
        return page.game_data(rules, [track], stays, [], about | {"verdict": track.ending.headline})

    def save_gif(self, path: files.PathLike, size: int = 360) -> None:
        """At most 1,000 frames and about 40 seconds: a long game speeds up and skips moves."""
        from snake_env.render import gif, picture

        size = checks.whole_number("size", size, 64, 4096)
        with files.replacing(path) as file:
            gif.write_gif(file, self, self._tick_ms, size, picture)

    @classmethod
    def load(cls, path: files.PathLike) -> "Replay":
        """Read a file, play its moves, and check that they give the result that it states."""
        with files.naming(path):
            stored = files.parse_versioned(files.read_text(path, MAX_BYTES), "replay", VERSION)
            for key in ("options", "start", "moves", "result", "checksum"):
                if key not in stored:
                    raise ValueError(f"it has no {key!r}")
            start = stored["start"]
            if isinstance(start, dict) and re.fullmatch(r"[0-9]{1,999}", str(start.get("seed"))):
                start["seed"] = int(start["seed"])
            replay = cls(stored["options"], start, stored["moves"])
            if stored["result"] != replay.result:
                raise ValueError(
                    f"it has been changed: its moves give {replay.result}, "
                    f"but it states {checks.show(stored['result'])}"
                )
            if stored["checksum"] != replay._checksum(stored["options"]):
                raise ValueError("it has been changed: its checksum does not match")
            return replay

    def _checksum(self, names: Iterable[str]) -> int:
        """Of the checked values, so that 1.0 may be saved again as 1."""
        game = [{name: getattr(self._env_rules, name) for name in names}, self.start, self.moves]
        return zlib.crc32(json.dumps(game, sort_keys=True).encode())

    def _state_at(self, step: int) -> State:
        self._go_to(step)
        return self._game.get_state()

    def _go_to(self, step: int) -> None:
        nearest = step - step % self._stride
        if not nearest <= self._at <= step:
            games = self._game.games
            frozen.put(self._states[step // self._stride], games, games.all)
            self._at = nearest
        self._play_to(step)

    def _play_to(self, step: int) -> None:
        self._at += self._game.follow(self._directions[self._at : step])
        if self._at < step:
            raise ValueError(
                f"the game ends ({self._game.board().ending.name}) at move {self._at:,}, "
                f"but there are {len(self.moves):,} moves"
            )
