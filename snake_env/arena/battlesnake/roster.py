"""Boards as Battlesnake's JSON, as its official CLI writes them. Its y points up, and ours down."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field

from snake_env.arena.battlesnake.protocol import SETTINGS
from snake_env.arena.rules.board import Board
from snake_env.arena.rules.options import MAX_HEALTH, Rules
from snake_env.base.files import Json
from snake_env.rules.geometry import DX, DY

LOOKS = ("color", "head", "tail")
_SQUAD = ("allowBodyCollisions", "sharedElimination", "sharedHealth", "sharedLength")
Cells = list[list[int]]


@dataclass
class Member:
    """What a request says of a snake, beyond the board."""

    name: str
    id: str
    latency_ms: int = 0  # of its last answer
    shout: str = ""
    looks: Json = field(default_factory=lambda: dict.fromkeys(LOOKS, ""))


class Roster:
    """The snakes of one game. Show it the boards in order, so that it knows how each went out."""

    def __init__(
        self, names: Sequence[str], timeout_ms: int, game_id: uuid.UUID | None = None
    ) -> None:
        game_id = game_id or uuid.uuid4()
        ids = (str(uuid.uuid5(game_id, str(number))) for number in range(len(names)))
        self.members = list(map(Member, names, ids))
        self._game_id = str(game_id)
        self._timeout_ms = timeout_ms
        self._last_seen: dict[int, Board] = {}

    def game(self, rules: Rules) -> Json:
        settings = {theirs: getattr(rules, ours) for ours, theirs in SETTINGS.items()}
        settings |= {"hazardMap": "", "hazardMapAuthor": ""}
        settings["royale"] = {"shrinkEveryNTurns": rules.shrink_every}
        settings["squad"] = dict.fromkeys(_SQUAD, False)
        name = "solo" if rules.solo and rules.ruleset == "standard" else rules.ruleset
        return {
            "id": self._game_id,
            "ruleset": {"name": name, "version": "cli", "settings": settings},
            "map": rules.map_name,
            "timeout": self._timeout_ms,
            "source": "",
        }

    def request(self, board: Board, me: int) -> Json:
        """The body of a request to snake `me`, which may be out."""
        rules = board.rules
        self._last_seen |= dict.fromkeys(board.alive, board)
        return {
            "game": self.game(rules),
            "turn": board.turn,
            "board": {
                "height": rules.height,
                "width": rules.width,
                "snakes": [self._snake(board, number) for number in board.alive],
                "food": _points(rules, board.food.tolist()),
                "hazards": _points(rules, board.hazards.tolist() + _notes_of_slime(board)),
            },
            "you": self._snake(board, me),
        }

    def _snake(self, board: Board, me: int) -> Json:
        if me in board.alive:
            cells, health = board.snakes[me].tolist(), board.health[me]
        else:
            cells, health = _as_it_died(self._last_seen[me], me, board.headings[me])
        member = self.members[me]
        body = _points(board.rules, cells)
        about = {"id": member.id, "name": member.name, "latency": str(member.latency_ms)}
        state = {"health": health, "body": body, "head": body[0], "length": len(body)}
        return about | state | {"shout": member.shout, "squad": "", "customizations": member.looks}


def _as_it_died(before: Board, me: int, direction: int) -> tuple[Cells, int]:
    """Its body and health after its last move. The kernel keeps neither."""
    rules = before.rules
    body = before.snakes[me].tolist()
    head = [body[0][0] + DX[direction], body[0][1] + DY[direction]]
    if rules.wrap:
        head = [head[0] % rules.width, head[1] % rules.height]
    body = [head, *body[:-1]]
    if head in before.food.tolist():
        return [*body, body[-1]], MAX_HEALTH
    damage = rules.hazard_damage * before.hazards.tolist().count(head)
    return body, min(max(before.health[me] - 1 - damage, 0), MAX_HEALTH)


def _notes_of_slime(board: Board) -> Cells:
    """In snail_mode, the official engine lists the next turn's hazards above the board."""
    notes = []
    for me in board.alive if board.rules.map == "snail_mode" else ():
        body = board.snakes[me].tolist()
        if body[-2:] != [body[-1]] * 2:
            notes += [[body[-1][0], body[-1][1] - board.rules.height]] * len(body)
    return notes


def _points(rules: Rules, cells: Cells) -> list[Json]:
    return [{"x": x, "y": rules.height - 1 - y} for x, y in cells]
