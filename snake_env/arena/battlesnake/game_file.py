"""The game files of Battlesnake's official CLI and hosted engine. See docs/battlesnake.md."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from snake_env.arena.battlesnake import hosted, protocol
from snake_env.arena.battlesnake.hosted import Frame
from snake_env.arena.battlesnake.roster import Roster
from snake_env.arena.rules.board import Board, Boards, Cause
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
    bodies: list[str] = field(default_factory=list)  # a request for each board, as JSON
    # These three go by the snakes' numbers.
    last_heads: dict[int, Cell] = field(default_factory=dict)  # of those that are shown when out
    causes: dict[int, tuple[Cause, int]] = field(default_factory=dict)  # with who did it, or -1
    late: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))  # on these boards
    is_position: bool = False  # it is one request, and no game


def is_battlesnakes(text: str) -> bool:
    """As against one of ours, which names its format."""
    has_its_keys = re.search(r'(?i)"(ruleset|board|frames)"\s*:', text)
    return bool(has_its_keys) and not re.search(r'"format"\s*:\s*"snake-env', text)


def read(text: str, most_boards: int) -> GameFile:
    """A game, with or without its first and last lines; or one request, on any number of lines."""
    record = None
    game_id = None
    for place, frame in _frames(text):
        with files.naming(place):
            if record is None:
                record = GameFile(protocol.from_json(frame.request, [], is_to_move=False))
                game_id = protocol.identity(frame.request)[0]
            if protocol.identity(frame.request)[0] != game_id:
                raise ValueError("another game begins here, and a file holds one")
            if len(record.boards) == most_boards:
                raise ValueError(f"a game may have at most {most_boards:,} boards")
            _add_board(record, frame)
    if record is None:
        raise ValueError("it has no board")
    # Under rules that we don't know, only a snake that lies across an edge shows that edges join.
    rules = max((board.rules for board in record.boards), key=lambda rules: rules.wrap)
    record.boards = [replace(board, rules=rules) for board in record.boards]
    if len(record.boards) == 1 and ["board" in body for _, body in _objects(text)] == [True]:
        record.first = protocol.from_json(frame.request, [])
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


def _frames(text: str) -> Iterator[tuple[str, Frame]]:
    """Each with its place in the file, in words."""
    for line, body in _objects(text):
        if "board" in body:
            yield f"line {line}", Frame(body, [], {}, set())
        elif {"game", "frames"} & set(map(str.lower, body)):
            yield from hosted.frames_of(body)
        elif not body.keys() & {"ruleset", "winnerId"}:
            raise ValueError(f"line {line} is no request, and no game with its frames")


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


def _add_board(record: GameFile, frame: Frame) -> None:
    body = frame.request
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
    numbers = {snake_id: me for me, snake_id in enumerate(first.ids)}
    for snake in (*body["board"]["snakes"], body["you"], *frame.fallen):
        me = numbers.get(snake["id"])
        if me is None or not before:
            continue
        if me not in board.alive:
            record.last_heads[me] = protocol.head_of(snake, board.rules.height)
        is_late = protocol.latency_ms(snake) >= protocol.timeout_ms(body)
        if me in before.alive and (is_late or snake["id"] in frame.failed):
            record.late[me].add(len(record.boards) - 1)
    for snake_id, (cause, by) in frame.causes.items():
        if snake_id in numbers:
            record.causes[numbers[snake_id]] = cause, numbers.get(by, -1)
    record.boards.append(board)
    record.bodies.append(_line(body))
