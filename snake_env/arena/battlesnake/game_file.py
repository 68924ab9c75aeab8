"""The files that the official CLI's `--output` writes. docs/battlesnake.md describes them."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from snake_env.arena.battlesnake import protocol
from snake_env.arena.battlesnake.roster import Roster
from snake_env.arena.rules.board import Board, Boards
from snake_env.base import files
from snake_env.base.files import Json
from snake_env.rules.geometry import Cell

MAX_BYTES = 64 * 2**20
_NOT_BLANK = re.compile(r"\S")


@dataclass
class GameFile:
    """All that a file says of a game."""

    first: protocol.Request
    boards: list[Board] = field(default_factory=list)
    last_heads: dict[int, Cell] = field(default_factory=dict)  # of snakes that `you` showed as out
    is_position: bool = False  # it is one request, and no game


def is_battlesnakes(text: str) -> bool:
    """As against one of ours, which names its format."""
    return not re.search(r'"format"\s*:', text) and bool(re.search(r'"(ruleset|board)"\s*:', text))


def read(text: str, most_boards: int) -> GameFile:
    """A game, with or without its first and last lines; or one request, on any number of lines."""
    record = None
    game_id = None
    count = 0
    for line, body in _objects(text):
        count += 1
        with files.naming(f"line {line}"):
            if "board" not in body and body.keys() & {"ruleset", "winnerId"}:
                continue
            if record is None:
                record = GameFile(protocol.from_json(body, []))
                game_id = protocol.identity(body)[0]
            if protocol.identity(body)[0] != game_id:
                raise ValueError("another game begins here, and a file holds one")
            if len(record.boards) == most_boards:
                raise ValueError(f"a game may have at most {most_boards:,} boards")
            _add_board(record, body)
    if record is None:
        raise ValueError("it has no board")
    # Under rules that we don't know, only a snake that lies across an edge shows that edges join.
    rules = max((board.rules for board in record.boards), key=lambda rules: rules.wrap)
    record.boards = [replace(board, rules=rules) for board in record.boards]
    if count == 1:
        record.boards = [record.first.board]
        record.is_position = True
    return record


def text_of(boards: Boards, names: Sequence[str]) -> str:
    """A snake that has gone out is `you` once, so that its last move is in the file."""
    if not boards[0].alive:
        raise ValueError("Battlesnake's format needs a game that begins with a snake")
    roster = Roster(names, protocol.USUAL_TIMEOUT_MS)
    lines = [_line(roster.game(boards[0].rules))]
    unshown = list(boards[0].alive)
    size = 0
    for turn in range(len(boards)):
        board = boards[turn]
        you = next((me for me in unshown if me not in board.alive), None)
        if you is not None:
            unshown.remove(you)
        lines.append(_line(roster.request(board, board.alive[0] if you is None else you)))
        size += len(lines[-1])
        if size > MAX_BYTES - 2**12:  # which leaves room for the first line and the last
            raise ValueError(
                f"in Battlesnake's format, it is over the limit of {MAX_BYTES:,} bytes"
            )
    winner = None if board.winner is None else roster.members[board.winner]
    is_draw = not board.alive and not board.rules.solo
    result = {"winnerId": winner.id if winner else "", "winnerName": winner.name if winner else ""}
    return "".join([*lines, _line(result | {"isDraw": is_draw})])


def _line(value: Json) -> str:
    return json.dumps(value, separators=(",", ":")) + "\n"


def _objects(text: str) -> Iterator[tuple[int, Json]]:
    """Each JSON object, with the number of the line on which it begins."""
    decoder = json.JSONDecoder()
    line = 1
    start = end = 0
    while found := _NOT_BLANK.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"the JSON that begins on line {line} is cut short or damaged ({error})"
            ) from None
        if not isinstance(value, dict):
            raise ValueError(f"line {line} is no JSON object")
        yield line, value


def _add_board(record: GameFile, body: Json) -> None:
    first = record.first
    request = protocol.from_json(body, first.ids, is_to_move=False)
    board = request.board
    before = record.boards[-1] if record.boards else None
    if before and board.turn != before.turn + 1:
        raise ValueError(f"turn {board.turn:,} follows turn {before.turn:,}")
    if before and (request.ids != first.ids or not set(board.alive) <= set(before.alive)):
        raise ValueError("it has a snake that the board before it lacks")
    if before and not before.alive:
        raise ValueError("the game goes on with no snake left")
    if board.rules.but(ruleset=first.board.rules.ruleset) != first.board.rules:
        raise ValueError("its size or settings are not those of the first board")
    if request.me not in board.alive:
        record.last_heads[request.me] = protocol.head_of(body["you"], board.rules.height)
    record.boards.append(board)
