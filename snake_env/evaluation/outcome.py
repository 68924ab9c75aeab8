"""How one game went, or how its player failed."""

import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from snake_env.baselines import UnsupportedBoardError
from snake_env.recording import Recording
from snake_env.rules import Ending

STEP_LIMIT = "STEP_LIMIT"


@dataclass(frozen=True)
class Outcome:
    seed: int
    score: int
    steps: int  # moves, with those that `skip_forced` made
    ending: str  # an Ending's name, or STEP_LIMIT
    thinking_seconds: float = field(repr=False, compare=False)
    cpu_seconds: float = field(repr=False, compare=False)  # the player's and the env's
    meals: np.ndarray = field(repr=False, compare=False)  # when each food was eaten
    recording: Recording | None = field(repr=False, compare=False)  # only where it is wanted
    level: int | None = field(default=None, repr=False)  # only with `levels`
    head: tuple[int, int] = field(default=(0, 0), repr=False, compare=False)  # at the end
    was_trapped: bool = field(default=False, repr=False, compare=False)  # it died with no safe move


class PlayerError(ValueError):
    """A player raised, or returned a bad action. The message has the seed that reproduces it."""


def ending_name(ending: int) -> str:
    """For a game that is over."""
    return Ending(ending).name if ending else STEP_LIMIT


@contextmanager
def blaming(player_name: str, where: Callable[[], str]) -> Iterator[None]:
    """Turn whatever a player raises into a PlayerError."""
    try:
        yield
    except UnsupportedBoardError as reason:
        raise PlayerError(f"{player_name} does not play here: {reason}") from None
    except (Exception, SystemExit) as error:
        raise PlayerError(f"{player_name} failed {where()}: {describe(error)}") from error


def describe(error: BaseException) -> str:
    """An exception from a user's code in one line, with the place that raised it."""
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "purelib"))
    not_theirs = str(Path(__file__).parents[1]), *libraries
    # Code that was sent to a worker has lost its own file name, and kept its module's.
    places = [
        (str(frame.f_globals.get("__file__") or frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith("<frozen")
    ]
    theirs = [f" ({file}, line {line})" for file, line in places if not file.startswith(not_theirs)]
    if not theirs and isinstance(error, ValueError):
        return str(error)
    place = theirs[-1] if theirs else ""
    return f"{type(error).__name__}: {error}{place}"
