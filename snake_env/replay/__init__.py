"""Saved games: the file format, and stepping through one."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from snake_env.api.one_snake import Game
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.engine import kernel, levels, postmortem
from snake_env.engine.engine import Engine
from snake_env.engine.layout import bytes_per_game
from snake_env.explanation import Explanation
from snake_env.render import page
from snake_env.replay.last_chance import explain
from snake_env.replay.saved_game import SavedGame
from snake_env.rules import Board, Rules, make_rules, positions
from snake_env.rules.geometry import LETTERS

MAX_MOVES = 5_000_000
MOST_LEVELS_KEPT = 20
_LONGEST_NAME = 200
_BYTES_OF_COPIES = 2**25
_DIRECTION_OF_LETTER = bytes.maketrans(LETTERS.encode(), bytes(range(4)))


class Replay(SavedGame):
    """A game that can be played again: `options`, `start`, `moves` and `result`.

    `start` has the `seed`, the `level` if there are several, and `snake` and `food` if reset was
    given them. `moves` has a letter of URDL for each direction asked for. `replay[n]` is the
    Board after n moves. `player` is the name of who played, if that is known.
    """

    rules: Rules
    KIND = "replay"
    VERSION = 1
    _ARGUMENTS = ("options", "start", "moves", "player")
    _OPTIONAL = ("player",)

    def __init__(self, options: Json, start: Json, moves: str, player: str | None = None) -> None:
        if not isinstance(player, str | None):
            raise ValueError(f"player must be a name or None, not {checks.show(player)}")
        self.player = player and player[-_LONGEST_NAME:]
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
        position = positions.requested_position(self.rules, start)
        for key in ("snake", "food"):
            if start.get(key) is not None:
                self.start[key] = np.asarray(start[key]).tolist()
        directions = bytearray(moves.encode()).translate(_DIRECTION_OF_LETTER)
        self._directions = np.frombuffer(directions, np.uint8)
        game = Game.alone(self.rules.but(reward_closer=0.0))  # which only costs time here
        game.restart(self.start["seed"], position)
        self._engine: Engine = game.engine
        self._play_through(max(256, len(moves) * bytes_per_game(self.rules) // _BYTES_OF_COPIES))
        last = self[-1]
        self.result = {
            "steps": len(moves),
            "score": last.score,
            "length": len(last.snake),
            "ending": last.ending.name,
        }

    def __getitem__(self, step: int) -> Board:
        board = self._state_at(step).board
        return replace(board, rules=self.rules, level=self.start.get("level"))

    def __repr__(self) -> str:
        return f"<Replay {self.result}>"

    @cached_property
    def explanation(self) -> Explanation:
        """How the game ended. After a death: since when it was trapped, and its last way out."""
        return explain(self[-1], self._directions, self._state_at)

    def page_data(self, player: object = None) -> Json:
        rules = self.rules
        with self._lock:
            first = self[0]
            game = self._engine.take(self._engine.all)
        body, food = positions.board_cells(first)
        notes = np.empty(len(self), postmortem.NOTE)
        postmortem.note_moves(game.batch, self._directions, notes)
        track = page.track_of(body, notes)._replace(
            name=self.player or "Snake",
            probabilities=page.percents(player, self),
            ending=self.explanation,
            fatal_move=self._fatal_move(),
        )
        level = f", level {self.start['level']}" if "level" in self.start else ""
        who = f"{self.player} on " if self.player else ""
        title = f"{who}{rules.width}×{rules.height}{level}, seed {self.start['seed']}"
        about = {"title": f"{title}: score {self.result['score']}", "unit": "move", "speed": 10}
        about["verdict"] = self.explanation.headline
        return page.game_data(
            rules, [track], page.stays_of(food, notes), [], about | page.whose(player)
        )

    def _fatal_move(self) -> page.FatalMove | None:
        """A snake that crashes keeps its heading, and so does one whose reversal is ignored."""
        last = self[-1]
        if not last.ending.is_death:
            return None
        asked = int(self._directions[-1])
        is_ignored = (
            asked == last.heading ^ 2 and self.rules.reverse == "ignore" and len(last.snake) > 1
        )
        return page.FatalMove(len(self.moves), last.heading if is_ignored else asked)

    def _play_to(self, step: int) -> None:
        self._at += kernel.follow(self._engine.batch, self._directions[self._at : step])
        if self._at < step:
            raise ValueError(
                f"the game ends ({self._engine.board(0).ending.name}) at move {self._at:,}, "
                f"but there are {len(self.moves):,} moves"
            )


def replay_of(rules: Rules, start: Json, moves: str, player: str | None = None) -> Replay:
    """Of a game under an env's rules. From a long list of levels, it keeps only its own."""
    if len(rules.listed) > MOST_LEVELS_KEPT:
        rules = rules.listed[start["level"]]
    return Replay(rules.options, start, moves, player)


def compile_a_game(rules: Rules) -> None:
    """Before a screen opens, so that neither the first move nor the first death waits."""
    game = Game.alone(rules)
    game.restart(0)
    game.step(0)
    _ = Replay({}, {"seed": 0}, "RRRRR").explanation
