"""Scoring a player that runs in a process of its own, while the game stays in this one.

Requests go to it as pickles. Its answers are plain JSON, since nothing from it is trusted.
"""

import json
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from snake_env import ids
from snake_env.base import checks
from snake_env.evaluation.asking import Asker, seed_generators
from snake_env.evaluation.outcome import PlayerError, describe
from snake_env.evaluation.player_setup import OWN_OPTIONS, PlayerSetup
from snake_env.evaluation.results import Evaluation
from snake_env.evaluation.running import evaluate
from snake_env.files import Json
from snake_env.rules import Board, make_rules
from snake_env.rules.options import OPTIONS
from snake_env.workers.process import Worker, WorkerDied

MOST_MEMORY = 2 * 10**9
MOST_OUTPUT = 10**8
_MOST_ANSWER = 2**16
_LONGEST_REASON = 300
_SECONDS_BETWEEN_LOOKS = 0.05


def evaluate_isolated(
    source: str,
    seconds: float,
    *,
    env: str | None,
    sample: bool,
    vec_normalize: object,
    **how: Any,
) -> Evaluation:
    """As `evaluate`. Whatever goes wrong with the player is a PlayerError.

    It has `seconds` in all, to load and to choose its moves.
    """
    env = env or "Snake-v0"  # with an id, a player can't bring a game of its own
    options = {name: value for name, value in how.items() if name in OPTIONS}
    make_rules(**ids.beside(ids.options_of(env)[0], options))  # a bad flag is no player's fault
    with _watched(seconds) as line:
        try:
            line.ask("wake", is_timed=False)  # the time that Python takes to start is not its own
            about = line.ask("load", source, options, env, sample, vec_normalize)
            view = {name: about["view"][name] for name in OWN_OPTIONS}
            make_rules(**view)
            player = (_BoardReader if about["sees_board"] else _Observer)(source, line)
        except (ValueError, KeyError, TypeError) as error:
            reason = str(error).removeprefix(f"can't load {source}: ")
            raise PlayerError(f"{source} failed to load: {reason}") from None
        return evaluate(player, env=env, **view | how)


class _Line:
    """The conversation with a player's process, and the limits that it is held to."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._waited = 0.0
        self._deadline = float("inf")  # of the request that it is answering, if there is one
        self._printed = 0
        self._broken_limit: str | None = None
        self.worker = Worker(_Host(), self._count_output)

    def ask(self, *request: object, is_timed: bool = True) -> Any:
        message = pickle.dumps(request)
        began = time.monotonic()
        if is_timed:
            self._deadline = began + self._seconds - self._waited
        try:
            answer = json.loads(self.worker.ask(message, _MOST_ANSWER))
        except WorkerDied as death:
            raise ValueError(self._broken_limit or str(death)) from None
        except (ValueError, RecursionError):
            answer = None
        self._check_the_clock()
        self._deadline = float("inf")
        if is_timed:
            self._waited += time.monotonic() - began
        match answer:
            case _ if self._broken_limit:
                raise ValueError(self._broken_limit)
            case {"value": value}:
                return value
            case {"error": str(reason)}:
                raise ValueError(reason[:_LONGEST_REASON])
        raise ValueError("its process sent something that is no answer")

    def watch(self, is_done: threading.Event) -> None:
        while not is_done.wait(_SECONDS_BETWEEN_LOOKS):
            self._check_the_clock()
            if self.worker.memory() > MOST_MEMORY:
                self._stop(f"it took more than {MOST_MEMORY / 1e9:g} GB of memory")

    def _check_the_clock(self) -> None:
        if time.monotonic() > self._deadline:
            self._stop(f"it ran past the time limit of {self._seconds:g} s")

    def _count_output(self, piece: bytes) -> None:
        self._printed += len(piece)
        if self._printed > MOST_OUTPUT:
            self._stop(f"it printed more than {MOST_OUTPUT / 1e6:g} MB")

    def _stop(self, reason: str) -> None:
        self._broken_limit = self._broken_limit or reason
        self.worker.kill()


@contextmanager
def _watched(seconds: float) -> Iterator[_Line]:
    line = _Line(seconds)
    is_done = threading.Event()
    threading.Thread(target=line.watch, args=[is_done], daemon=True).start()
    try:
        yield line
    finally:
        is_done.set()
        line.worker.close()


class _StandIn:
    """What `evaluate` takes for the player."""

    def __init__(self, name: str, line: _Line) -> None:
        self.__name__ = name
        self._line = line

    def seed_elsewhere(self, player_seed: bytes) -> None:
        self._line.ask("begin", player_seed)


class _BoardReader(_StandIn):
    def act(self, board: Board) -> Any:
        return self._line.ask("direction", board)


class _Observer(_StandIn):
    def predict(self, observation: np.ndarray, action_masks: np.ndarray) -> Any:
        return self._line.ask("action", observation, action_masks)


class _Host:
    """It runs in the player's process. A request is the name of a method, and its arguments."""

    def __call__(self, message: bytes) -> bytes:
        name, *arguments = pickle.loads(message)
        try:
            answer = {"value": getattr(self, name)(*arguments)}
        except BaseException as error:
            answer = {"error": describe(error)[:_LONGEST_REASON]}
        return json.dumps(answer).encode()

    def wake(self) -> None:
        pass

    def load(self, source: str, options: Json, env: str, sample: bool, statistics: object) -> Json:
        setup = PlayerSetup(source, options, env=env, sample=sample, vec_normalize=statistics)
        self._setup = setup
        self._rules = setup.rules
        view = {name: getattr(setup.rules, name) for name in OWN_OPTIONS}
        return {"view": view, "sees_board": setup.sees_board}

    def begin(self, player_seed: bytes) -> None:
        seed_generators(self._setup, player_seed)
        self._asker = Asker(self._setup)

    def direction(self, board: Board) -> int:
        if board.rules != self._rules:  # players keep what they work out for each set of rules
            self._rules = board.rules
        return self._asker.direction(replace(board, rules=self._rules))

    def action(self, observation: np.ndarray, mask: np.ndarray) -> int:
        choice = self._asker.response(observation, mask)
        return int(checks.actions(choice, 1, len(mask))[0])
