"""What a Battlesnake bot is asked and answers, and a bot that needs no server."""

import inspect
import json
import time
import warnings
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.players.errors import describe
from snake_env.players.submission import Submission

_OTHER_FUNCTIONS = {"info", "start", "end"}


class Question(NamedTuple):
    bot: "str | Starter"  # a text is a URL
    path: str
    body: Json | None
    seconds: float


class Answer(NamedTuple):
    milliseconds: int
    fields: Json  # by their names in lower case, since the official client ignores case
    fault: str = ""  # "late", "down" or "nonsense"
    detail: str = ""


class Starter:
    """A file in the form of Battlesnake's Python starter. It answers as its server would."""

    def __init__(self, submission: Submission) -> None:
        self.submission = submission

    def __str__(self) -> str:
        return str(Path(*self.submission.path.parts[-2:]))

    @staticmethod
    def fits(module: ModuleType, can_be_a_policy: bool) -> bool:
        """In the game of one snake, a function called `move` may also take observations."""
        functions = {name for name, value in vars(module).items() if inspect.isfunction(value)}
        if "move" not in functions:
            return False
        parameters = inspect.signature(module.move).parameters.values()
        needed = [each.name for each in parameters if each.default is each.empty]
        is_plainly_one = needed == ["game_state"] or bool(functions & _OTHER_FUNCTIONS)
        return len(needed) == 1 and (is_plainly_one or not can_be_a_policy)

    def answer(self, question: Question) -> Answer:
        function = getattr(self.submission.module, question.path or "info", lambda *_: None)
        bodies = [json.loads(json.dumps(question.body))] if question.body else []  # its own copy
        with self.submission:
            began = time.monotonic()
            try:
                returned = function(*bodies)
                is_heeded = question.path == "move" or isinstance(returned, dict)
                answer = Answer(0, fields_in(json.dumps(returned)) if is_heeded else {})
            except (Exception, SystemExit) as error:
                answer = Answer(0, {}, "nonsense", describe(error))
            seconds = time.monotonic() - began
        if answer.fault and question.path != "move":  # a server would have logged it
            warnings.warn(f"{self} failed in {function.__name__}: {answer.detail}", stacklevel=2)
        if seconds > question.seconds:
            return Answer(int(1000 * question.seconds), {}, "late", "no answer in time")
        return answer._replace(milliseconds=int(1000 * seconds))


def fields_in(content: bytes | str) -> Json:
    try:
        return {name.lower(): value for name, value in json.loads(content).items()}
    except (ValueError, RecursionError, AttributeError):
        raise ValueError(f"{checks.show(content)} is no JSON object") from None
