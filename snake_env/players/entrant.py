"""Entrants, and the one resolver that makes them of whatever a user names, for both games."""

import copy
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.players import names, run_record, sb3_models
from snake_env.players.answers import Starter
from snake_env.players.errors import PlayerError, UnsupportedBoardError, blaming
from snake_env.players.generators import Generators
from snake_env.players.holdings import fingerprint, is_the_users
from snake_env.players.policy import Policy
from snake_env.players.submission import AtHome, Submission
from snake_env.players.weights import Weights
from snake_env.version import __version__

PLAYS_ALONE = "it plays alone: try `snake-env eval` with it"
PLAYS_IN_THE_ARENA = "it plays in the arena: try `snake-env match` with it and a rival"


class Catalogue(NamedTuple):
    """What one game supplies to the resolver: how to make each of its own kinds of player."""

    names: tuple[str, ...]
    shipped: Callable[[str], object]
    from_weights: Callable[[Weights], object]
    from_bot: Callable[[str | Starter], object]  # a text is a URL


@dataclass(frozen=True, eq=False)
class Entrant:
    """A player, and how it sees and acts. Nothing here changes a game.

    None of its code has run until `origin` is first read.
    """

    name: str
    find: Callable[[], object]  # gives its `origin`
    fingerprint: str  # of its code or its weights
    submission: Submission | None = None
    learned_with: Json = field(default_factory=dict)  # all the options, and `max_episode_steps`
    # The rest is for the game of one snake.
    options: Json = field(default_factory=dict)  # its view, its actions, skipping and rewards
    wrappers: VectorWrappers = ()
    batched: bool = False
    sample: bool = False
    vec_normalize: object = None
    zip_path: Path | None = None  # of an SB3 model, beside which its statistics may lie

    def __getstate__(self) -> Json:
        """Another process finds the origin for itself."""
        return {name: value for name, value in vars(self).items() if name != "origin"}

    @property
    def home(self) -> AbstractContextManager[None]:
        """All of its code is to run inside this."""
        return self.submission or nullcontext()

    @cached_property
    def origin(self) -> Any:
        """Its class, its object or its function."""
        with blaming(self.name), self.home:
            return self.find()

    def make(self, as_a_copy: bool = False) -> Any:
        """A new instance of a class. Of anything else, itself or a copy."""
        origin = self.origin
        with blaming(self.name), self.home:
            if inspect.isclass(origin):
                return origin()
            return copy.deepcopy(origin) if as_a_copy else origin

    def make_seeded(self, as_a_copy: bool = False) -> Any:
        """So that random weights are the same in every process."""
        with Generators() as generators:
            generators.seed(0)
            return self.make(as_a_copy)

    def at_home(self, player: object) -> Any:
        """One that it has made, for a caller who will not enter its `home`."""
        return AtHome(player, self.submission) if self.submission else player


def resolve(source: object, catalogue: Catalogue) -> Entrant:
    """`source` is a name, a path, a URL, a class, an object or a function."""
    if isinstance(source, Entrant):
        return source
    if isinstance(source, AtHome):
        find = partial(getattr, source, "player")
        return Entrant(_name_of(source.player), find, fingerprint(source.player), source.home)
    if not isinstance(source, str | os.PathLike):
        find = partial(_itself, source)  # unlike a lambda, it can be pickled with an env
        learned_with = source.learned_with if isinstance(source, Policy) else {}
        return Entrant(_name_of(source), find, fingerprint(source), None, learned_with)
    with blaming(str(source)):
        return _named(str(source), catalogue)


def _itself(player: object) -> object:
    return player


def _name_of(player: object) -> str:
    return getattr(player, "__name__", type(player).__name__)


def _named(name: str, catalogue: Catalogue) -> Entrant:
    word = name.lower()
    path = Path(name)
    where, _, attribute = name.rpartition(":")
    if word in catalogue.names:
        return Entrant(word, partial(catalogue.shipped, word), fingerprint(word, __version__))
    if word.startswith(("http://", "https://")):
        return Entrant(name, partial(catalogue.from_bot, name), fingerprint(name))
    if path.is_dir():
        return _of_a_folder(name, catalogue)
    if word.endswith((".npz", ".zip")):
        return _of_a_checkpoint(name, path, catalogue)
    if word.endswith(".py"):
        return _of_a_file(name, path, "", catalogue)
    if where.lower().endswith(".py"):
        return _of_a_file(name, Path(where), attribute, catalogue)
    if all(part.isidentifier() for part in (*where.split("."), attribute)):
        find = partial(_imported, where, attribute, str(Path.cwd()))
        return Entrant(name, find, fingerprint(name, *_digests_of(where.partition(".")[0])))
    if word in (*names.ONE_SNAKE, *names.ARENA):
        raise UnsupportedBoardError(PLAYS_IN_THE_ARENA if word in names.ARENA else PLAYS_ALONE)
    if word.endswith(".json"):
        raise ValueError(f"it is no player. To see a saved game: snake-env replay {name}")
    others = "file.py, file.py:Name, module:Name, a run's folder, a .npz, an SB3 .zip, or a URL"
    raise PlayerError(f"{checks.unknown('player', name, catalogue.names)}; or give {others}")


def _of_a_folder(name: str, catalogue: Catalogue) -> Entrant:
    folder = Path(name)
    saved = [folder / each for each in run_record.CHECKPOINTS if (folder / each).exists()]
    if not saved and (folder / run_record.FILE_NAME).exists():
        raise ValueError("it has no checkpoint yet")
    if not saved:
        raise ValueError(f"it is no run. For players' files, give {folder / '*.py'}")
    return _of_a_checkpoint(name, saved[0], catalogue)


def _of_a_checkpoint(name: str, path: Path, catalogue: Catalogue) -> Entrant:
    """Its run's record says what an SB3 model or an older checkpoint does not."""
    is_of_a_run = path.name in (*run_record.CHECKPOINTS, "best.npz")
    record: Json = {"options": {}}
    if is_of_a_run and path.with_name(run_record.FILE_NAME).exists():
        record = run_record.read_record(path.parent)
    limit = {key: record[key] for key in record.keys() & {"max_episode_steps"}}
    if path.suffix.lower() == ".npz":
        weights = Weights.load(path)
        find: Callable[[], object] = partial(catalogue.from_weights, weights)
        return Entrant(name, find, fingerprint(weights), None, limit | weights.learned_with)
    content = path.read_bytes()
    find = partial(sb3_models.load, content, path.resolve())
    learned_with = limit | record["options"]
    return Entrant(name, find, fingerprint(content), None, learned_with, zip_path=path.resolve())


def _of_a_file(name: str, path: Path, attribute: str, catalogue: Catalogue) -> Entrant:
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    submission = Submission(path.resolve(), path.read_bytes())
    find = partial(_submitted, submission, attribute, str(path), catalogue)
    return Entrant(name, find, fingerprint(attribute, *submission.digests()), submission)


def _submitted(submission: Submission, attribute: str, typed: str, catalogue: Catalogue) -> object:
    module = submission.module
    has_a_class = any(hasattr(vars(module)[name], "act") for name in _own_names(module))
    may_be_a_starter = attribute == "move" or not (attribute or has_a_class)
    if may_be_a_starter and Starter.fits(module, can_be_a_policy=catalogue.names != names.ARENA):
        return catalogue.from_bot(Starter(submission))
    return _member(module, attribute or _only_player(module, typed))


def _digests_of(package: str) -> list[bytes]:
    """Of the code of a module that is yet to be imported, with all of its package."""
    spec = PathFinder.find_spec(package, [*sys.path, str(Path.cwd())])
    places = (spec.submodule_search_locations or [str(spec.origin)]) if spec else []
    beside = [Path(place).resolve().with_name("_.py") for place in places]
    code = f"import {package}".encode()
    return [digest for path in beside for digest in Submission(path, code).digests(False)]


def _imported(module: str, attribute: str, folder: str) -> object:
    if folder not in sys.path:
        sys.path.append(folder)
    return _member(importlib.import_module(module), attribute)


def _member(module: ModuleType, attribute: str) -> object:
    if not hasattr(module, attribute):
        raise ValueError(checks.unknown("name", attribute, _own_names(module)))
    return getattr(module, attribute)


def _only_player(module: ModuleType, typed: str) -> str:
    """Classes that play come first, then objects that do, policies, and imported classes."""
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    own = _own_names(module)
    playing = [name for name, value in public.items() if _plays(value)]
    classes = [name for name in playing if inspect.isclass(public[name])]
    policies = [name for name in public if name in own and _may_be_a_policy(public[name])]
    # A model that a policy asks is only a part of that policy.
    parts = {used for name in policies for used in public[name].__code__.co_names}
    found = (
        [name for name in classes if name in own]
        or [name for name in playing if name not in {*classes, *parts}]
        or policies
        or [name for name in classes if is_the_users(public[name])]
    )
    if not found:
        raise ValueError("it has no class with act(board) or predict(observation), and no policy")
    if len(found) > 1:
        raise ValueError(f"it has {', '.join(found)}. Say which plays, as in {typed}:{found[-1]}")
    return found[0]


def _plays(value: object) -> bool:
    has_method = any(callable(getattr(value, method, None)) for method in ("act", "predict"))
    return has_method and not (inspect.ismodule(value) or inspect.isabstract(value))


def _may_be_a_policy(value: object) -> bool:
    return inspect.isfunction(value) and (len(parameters(value)) == 1 or takes_a_batch(value))


def _own_names(module: ModuleType) -> list[str]:
    """What a module defines, as against what it imports."""
    origins = {name: getattr(value, "__module__", None) for name, value in vars(module).items()}
    return [name for name, origin in origins.items() if origin == module.__name__]


def parameters(function: Any) -> list[str]:
    """Their names. There are none for what can't be called, or does not tell them."""
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def takes_a_batch(function: object) -> bool:
    return parameters(function)[1:] == ["masks"]


def can_take(function: Any, *arguments: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # it is written in C, and does not tell
        pass
    return True
