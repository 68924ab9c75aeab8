"""Players that are Battlesnake bots, and what the official CLI would say to them in a game."""

import copy
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping

from snake_env.arena.battlesnake import protocol
from snake_env.arena.battlesnake.roster import LOOKS, Roster
from snake_env.arena.rules.board import Board, letter_of
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.players import bot as bots
from snake_env.players.answers import Answer, Question, Starter

_LONGEST_SHOUT = 256
_SECONDS_TO_GREET = 1  # at least, since the first request of all also sets the client up


class Remote:
    """As in the official engine, a server that fails to answer goes straight on.

    `default_moves` counts those moves, as "late", "down" or "nonsense".
    """

    def __init__(self, bot: str | Starter, timeout_ms: int) -> None:
        self.bot = bots.checked(bot)
        self.timeout_ms = checks.whole_number("timeout", timeout_ms, 1, 600_000)
        self.default_moves: Counter[str] = Counter()
        self.reset()

    def __deepcopy__(self, memo: object) -> "Remote":
        other = copy.copy(self)
        other.default_moves = Counter()
        other.reset()
        return other

    def reset(self) -> None:
        self._referees: dict[int, Referee] = {}  # by seat

    def act(self, board: Board, me: int) -> int:
        if me not in self._referees:
            self._referees[me] = Referee({me: self}, board)
        return self._referees[me].moves(board)[me]

    def end(self, board: Board, me: int) -> None:
        if me in self._referees:
            self._referees.pop(me).end(board)

    def note_fault(self, kind: str, detail: str) -> None:
        if not self.default_moves:
            message = f"{self.bot} gave no move, so it goes straight on ({kind}: {detail})"
            warnings.warn(message, stacklevel=2)
        self.default_moves[kind] += 1


class Referee:
    """Leads the servers of one game through it. They are asked at once, and hear of each other."""

    def __init__(self, servers: Mapping[int, Remote], board: Board) -> None:
        """`servers` go by their snakes' numbers. They are greeted, and told of the start."""
        if unknown := board.rules.unknown_to(protocol.UNDERSTOOD):
            warnings.warn(f"Battlesnake's API can't tell a server of {unknown}", stacklevel=2)
        self.servers = servers
        self.answers: dict[int, Answer] = {}  # to the latest `moves`
        names = [letter_of(number) for number in range(board.rules.num_snakes)]
        self._roster = Roster(names, min(server.timeout_ms for server in servers.values()))
        for me, answer in self._ask("", dict.fromkeys(servers)).items():
            looks = {name: answer.fields.get(name) for name in LOOKS}
            self._roster.members[me].looks |= {k: v for k, v in looks.items() if type(v) is str}
        self._ask("start", self._requests(board, servers))

    def moves(self, board: Board) -> dict[int, int]:
        """The direction of each server's snake that is still in."""
        directions = {}
        self.answers = self._ask_to_move(board)
        for me, answer in self.answers.items():
            if answer.fault:
                self.servers[me].note_fault(answer.fault, answer.detail)
                directions[me] = board.headings[me]
            else:
                directions[me] = protocol.MOVES.index(answer.fields["move"])
        return directions

    def end(self, board: Board) -> None:
        """The official CLI sees the end a turn late, so the winner is asked for one more move."""
        if board.is_over:
            self._ask_to_move(board)
        turn = board.turn + board.is_over
        requests = self._requests(board, self.servers)
        self._ask("end", {me: request | {"turn": turn} for me, request in requests.items()})

    def _ask_to_move(self, board: Board) -> dict[int, Answer]:
        requests = self._requests(board, self.servers.keys() & board.alive)
        for request in requests.values():
            request["you"]["latency"] = "0"  # the official CLI has it only in `board`
        answers = {me: _as_a_move(answer) for me, answer in self._ask("move", requests).items()}
        for me, answer in answers.items():
            member = self._roster.members[me]
            member.latency_ms = answer.milliseconds
            member.shout = (answer.fields.get("shout") or "")[:_LONGEST_SHOUT]
        return answers

    def _requests(self, board: Board, snakes: Iterable[int]) -> dict[int, Json]:
        return {me: self._roster.request(board, me) for me in snakes}

    def _ask(self, path: str, bodies: Mapping[int, Json | None]) -> dict[int, Answer]:
        questions = []
        for me, body in bodies.items():
            seconds = max(self.servers[me].timeout_ms / 1000, 0 if body else _SECONDS_TO_GREET)
            questions.append(Question(self.servers[me].bot, path, body, seconds))
        return dict(zip(bodies, bots.ask(questions), strict=True))


def _as_a_move(answer: Answer) -> Answer:
    has_a_move = answer.fields.get("move") in protocol.MOVES
    if answer.fault or (has_a_move and isinstance(answer.fields.get("shout"), str | None)):
        return answer
    wanted = f"a move must be one of {', '.join(protocol.MOVES)}, and a shout text"
    detail = f"{checks.show(answer.fields)}; {wanted}"
    return answer._replace(fields={}, fault="nonsense", detail=detail)
