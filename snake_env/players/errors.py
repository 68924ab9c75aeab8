"""How a player fails, in the same words for every command."""

import site
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Where all code lies that is no user's own: Python's, what is installed, and this package.
LIBRARIES = (
    "<frozen",
    sysconfig.get_path("stdlib"),
    *(folder for folder in site.getsitepackages() if folder.endswith("-packages")),
    site.getusersitepackages(),
    str(Path(__file__).parents[1] / "_").removesuffix("_"),
)


class PlayerError(ValueError):
    """A player can't be loaded, can't play this game, raised, or returned a bad action.

    If that was in a game, the message has the seed that reproduces it.
    """


class UnsupportedBoardError(ValueError):
    """A player says why it does not play this board."""


@contextmanager
def blaming(player_name: str, where: Callable[[], str] | None = None) -> Iterator[None]:
    """Turn whatever a player raises into a PlayerError. With no `where`, it is being loaded."""
    try:
        yield
    except PlayerError:
        raise
    except UnsupportedBoardError as refusal:
        raise PlayerError(f"{player_name} does not play here: {refusal}") from None
    except (Exception, SystemExit) as error:
        what = f"{player_name} failed {where()}" if where else f"can't load {player_name}"
        reason = describe(error).removeprefix(f"{player_name}: ")
        raise PlayerError(f"{what}: {reason}") from error


def describe(error: BaseException) -> str:
    """An exception from a user's code in one line, with the place that raised it."""
    # Code that was sent to a worker has lost its own file name, and kept its module's.
    places = [
        (str(frame.f_globals.get("__file__") or frame.f_code.co_filename), line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(LIBRARIES)
    ]
    if places:
        return "{}: {} ({}, line {})".format(type(error).__name__, error, *places[-1])
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
