"""A player in a process of its own, within limits, while its games stay in this one.

Requests go to it as pickles. Its answers are plain JSON, since nothing from it is trusted.
"""

import json
import pickle
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import cloudpickle
import numpy as np

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.base.process import Worker, WorkerDied
from snake_env.engine.batch import GAME
from snake_env.players.adapters import Rows, Shown
from snake_env.players.entrant import Entrant
from snake_env.players.errors import PlayerError, UnsupportedBoardError, blaming, describe
from snake_env.players.fitting import Fit
from snake_env.players.seat import Seat
from snake_env.rules import make_rules
from snake_env.rules.options import GAME_OPTIONS
from snake_env.vector import batch_of

MOST_MEMORY = 2 * 10**9
MOST_OUTPUT = 10**8
_MOST_ANSWER = 2**20
_LONGEST_REASON = 500
_MOST_MOVES_AHEAD = 1000
_SECONDS_BETWEEN_LOOKS = 0.1
_IDLE_SHARE = 0.15  # of a core. A player that uses less between two looks is waiting
_ERRORS = {kind.__name__: kind for kind in (PlayerError, UnsupportedBoardError, ValueError)}


@contextmanager
def isolated_seat(entrant: Entrant, game: Json, limit: int | None, seconds: float) -> Iterator[Any]:
    """It has `seconds` of CPU time, and may spend as many again in waiting."""
    line = _Line(seconds)
    is_done = threading.Event()
    try:
        with blaming(entrant.name):
            line.ask("wake", game)
            threading.Thread(target=line.watch, args=[is_done], daemon=True).start()
            seat = IsolatedSeat(entrant, game, line, line.ask("load", entrant, game, limit))
        yield seat
    finally:
        is_done.set()
        line.worker.close()


class IsolatedSeat:
    """It stands in for the `Seat` in the player's process."""

    generators = nullcontext()

    def __init__(self, entrant: Entrant, game: Json, line: "_Line", found: list[Any]) -> None:
        self.entrant = entrant
        fit = Fit(*found)
        self.fit = fit._replace(options=_under(game, fit.options), rows=Rows(fit.rows))
        self.rules = make_rules(**_under(game, fit.shown))
        self._line = line
        self._planned: deque[Any] = deque()

    @property
    def seconds(self) -> float:
        return self._line.own_seconds

    def begin(self, player_seed: bytes) -> None:
        self._planned.clear()
        self._line.tell("begin", player_seed)

    def reset(self, done: np.ndarray) -> None:
        self._line.tell("reset", done.tolist())

    def act(self, games: Shown) -> Any:
        if not self._planned:
            records, *others = (array.take(games.which, 0) for array in games.engine.per_game())
            fields = records.view(GAME)
            fields["seed"] = fields["random"] = 0  # they tell the future
            arrays = [array.tobytes() for array in (records, *others)]
            self._planned.extend(self._line.ask("act", len(games.which), arrays))
        return self._planned.popleft()

    def adopt_new_generators(self) -> bool:
        return bool(self._line.ask("adopt_new_generators"))


def _under(game: Json, options: Json) -> Json:
    """A player has no say in the game."""
    return {name: value for name, value in options.items() if name not in GAME_OPTIONS} | game


class _Line:
    """The conversation with a player's process, and the limits that it is held to."""

    def __init__(self, seconds: float) -> None:
        self.own_seconds = 0.0  # of CPU time in the player's code, up to its latest answer
        self._seconds = seconds
        self._answers = 0
        self._is_asking = False
        self._printed = 0
        self._unsent: list[tuple[object, ...]] = []
        self._broken_limit: str | None = None
        self.worker = Worker(_Host(), self._count_output)

    def tell(self, *request: object) -> None:
        """It needs no answer, so it goes with the next that does."""
        self._unsent.append(request)

    def ask(self, *request: object) -> Any:
        message = (cloudpickle if request[0] == "load" else pickle).dumps([*self._unsent, request])
        self._unsent.clear()
        self._is_asking = True
        try:
            answer = json.loads(self.worker.ask(message, _MOST_ANSWER))
        except WorkerDied as death:
            raise ValueError(self._broken_limit or str(death)) from None
        except (ValueError, RecursionError):
            answer = None
        self._is_asking = False
        self._answers += 1
        match answer:
            case {"value": value, "seconds": float(seconds)}:
                self.own_seconds = max(self.own_seconds, seconds)
                self._check_the_time(self.own_seconds)
                if not self._broken_limit:
                    return value
            case {"error": str(reason), "kind": str(kind)} if not self._broken_limit:
                raise _ERRORS.get(kind, ValueError)(reason[:_LONGEST_REASON])
        raise ValueError(self._broken_limit or "its process sent something that is no answer")

    def watch(self, is_done: threading.Event) -> None:
        """For what its answers don't tell: a call that never returns, and its other processes."""
        waited = unanswered = 0.0
        answers = self._answers
        before = self.worker.cpu_seconds()
        while not is_done.wait(_SECONDS_BETWEEN_LOOKS):
            used = self.worker.cpu_seconds()
            if self._is_asking and sum(used) - sum(before) < _IDLE_SHARE * _SECONDS_BETWEEN_LOOKS:
                waited += _SECONDS_BETWEEN_LOOKS
            unanswered = unanswered + used.own - before.own if answers == self._answers else 0
            answers, before = self._answers, used
            self._check_the_time(self.own_seconds + unanswered + used.descendants)
            if waited > self._seconds:
                self._stop(f"it slept or waited past the time limit of {self._seconds:g} s")
            if self.worker.holds_more_than(MOST_MEMORY):
                self._stop(f"it took more than {MOST_MEMORY / 1e9:g} GB of memory")

    def _check_the_time(self, seconds: float) -> None:
        if seconds > self._seconds:
            self._stop(f"it ran past the time limit of {self._seconds:g} s")

    def _count_output(self, piece: bytes) -> None:
        self._printed += len(piece)
        if self._printed > MOST_OUTPUT:
            self._stop(f"it printed more than {MOST_OUTPUT / 1e6:g} MB")

    def _stop(self, reason: str) -> None:
        self._broken_limit = self._broken_limit or reason
        self.worker.kill()


class _Host:
    """It runs in the player's process. A request is the name of a method, and its arguments."""

    def __init__(self) -> None:
        self._seat: Any = None
        self._failure: BaseException | None = None  # that came up in a move ahead

    def __call__(self, message: bytes) -> bytes:
        try:
            for name, *arguments in pickle.loads(message):
                value = (getattr(self, name, None) or getattr(self._seat, name))(*arguments)
            answer = {"value": value, "seconds": self._seat.seconds if self._seat else 0.0}
        except BaseException as error:
            is_worded = isinstance(error, PlayerError | UnsupportedBoardError)
            reason = str(error) if is_worded else describe(error)
            answer = {"error": reason[:_LONGEST_REASON], "kind": type(error).__name__}
        return json.dumps(answer).encode()

    def wake(self, game: Json) -> None:
        """The time that the engine takes to load or to compile is not the player's."""
        envs = batch_of(make_rules(**game), 1, None)
        envs.reset(seed=0)
        envs.step([0])
        envs.games.board(0)

    def load(self, entrant: Entrant, game: Json, limit: int | None) -> Fit:
        seat = self._seat = Seat(entrant, game, clock=time.process_time)
        seat.generators.__enter__()  # for as long as the process lasts
        self._engine = batch_of(seat.rules, 1, limit, counts_moves=True).games.engine.blank(0)
        return seat.fit

    def reset(self, done: list[bool]) -> None:
        self._seat.reset(np.array(done))

    def act(self, count: int, arrays: list[bytes]) -> list[Any]:
        """Its next answers. Nothing is left to chance before a meal, so it plays on until then.

        That spares most of the messages, each of which would take longer than a quick move.
        """
        if self._failure:
            raise self._failure
        if len(self._engine.all) != count:
            self._engine = self._engine.blank(count)
            self._results = self._engine.blank_results(count)
        engine = self._engine
        for array, content in zip(engine.per_game(), arrays, strict=True):
            array[:] = np.frombuffer(content, array.dtype).reshape(array.shape)
        rewards, report = self._results
        engine.report_in(engine.all, report)
        games = Shown(engine, engine.all, report.action_mask)
        if self._seat.fit.rows != Rows.ONE or self._seat.fit.draws_from_logits:
            return [checks.as_array(self._seat.act(games)).tolist()]
        answers: list[Any] = []
        score = report.score.item()
        while len(answers) < _MOST_MOVES_AHEAD and report.score.item() == score:
            try:
                actions = engine.checked_moves(engine.all, self._seat.act(games))
            except BaseException as error:
                if not answers:
                    raise
                self._failure = error
                break
            answers.append(actions.tolist())
            engine.step(engine.all, actions, False, rewards, report)
            if report.terminated.item() or report.truncated.item():
                break
        return answers
