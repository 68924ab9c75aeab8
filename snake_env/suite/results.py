"""How one method did on one task with one seed, and the file that keeps it."""

import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Self, TypedDict

from msgspec import Meta

from snake_env.base import checks, files
from snake_env.base.files import Count, Json
from snake_env.version import __version__

VERSION = 2
_KIND = "suite result"
_MAX_BYTES = 2**22
_FILES = "*/seed-*.json"
_MOST_FOOD_IN_VERSION_1 = {"grid": 97, "hunger": 97, "shift": 118, "memory": 253, "scatter": 141}


class Point(TypedDict):
    steps: Count
    score: files.Finite


@dataclass(frozen=True)
class Result:
    """One run. If it failed, `error` says why, and it has no score."""

    method: str
    task: str
    seed: Count
    id: str
    budget: Annotated[int, Meta(gt=0, le=checks.MAX_STEPS)]
    test_games: Json = field(repr=False)
    reference_score: Annotated[float, Meta(gt=0, le=1e30)] = field(repr=False)
    most_food: Count = field(repr=False)  # that one game can give
    settings: Json = field(default_factory=dict)
    """The keywords that the method was called with."""
    error: str = ""
    steps: Count = 0
    simulator: bool = False
    """It used one, or its player read the boards."""
    self_counted: bool = False
    """It learned in an env of its own, and gave its steps to `task.count`."""
    curve: list[Point] = field(default_factory=list, repr=False)
    """The mean food, as `score`, at each checkpoint after so many `steps`."""
    food: list[Count] = field(default_factory=list, repr=False)
    """How much was eaten in each test game."""
    wins: Count = 0
    cpu_seconds: float = field(default=0.0, compare=False)
    package_version: str = __version__
    fingerprint: str = field(default="", compare=False, repr=False)
    """Of the method's code. The first release noted none."""
    version: int = field(default=VERSION, repr=False)
    help: list[str] = field(default_factory=list, repr=False)
    """In version 1, whose methods chose their own."""

    @property
    def unit(self) -> float:
        """The food that scores 1."""
        return self.reference_score if self.version == 1 else 1

    @property
    def score(self) -> float | None:
        """The mean food eaten. In version 1, that is divided by the reference player's."""
        return statistics.fmean(self.food) / self.unit if self.food else None

    @property
    def conditions(self) -> Json:
        """Results can be compared only if these are the same."""
        names = "version", "id", "test_games", "budget", "reference_score"
        return {name: getattr(self, name) for name in names}

    def path_in(self, folder: Path) -> Path:
        return folder / self.task / f"seed-{self.seed}.json"

    def save_in(self, folder: Path) -> None:
        path = self.path_in(folder)
        path.parent.mkdir(exist_ok=True)
        stored = files.header(_KIND, VERSION) | {"score": self.score} | asdict(self)
        if not self.help:
            del stored["help"]
        files.write_json(path, stored)

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        """Read one of the files that `run` wrote."""
        with files.naming(path):
            stored = files.parse_versioned(files.read_text(path, _MAX_BYTES), _KIND, VERSION)
            result = files.checked(
                _from_version_1(stored) if stored["version"] == 1 else stored, cls
            )
            if not (result.food or result.error):
                raise ValueError("it has neither games nor an error")
            checks.whole_number("its wins", result.wins, 0, len(result.food))
        return result

    def __str__(self) -> str:
        if self.error:
            outcome = f"failed: {self.error}"
        else:
            outcome = f"score {self.score:.2f}, after {self.steps:,} steps"
        return checks.printable(f"{self.task}, seed {self.seed}: {outcome}")


class _OldPoint(TypedDict):
    moves: Count
    score: files.Finite


class _Version1(TypedDict):
    task: str
    moves: Count
    curve: list[_OldPoint]


def _from_version_1(stored: Json) -> Json:
    """It counted moves, and its curve was of training games."""
    old = files.checked(stored, _Version1)
    return stored | {
        "steps": old["moves"],
        "curve": [{"steps": point["moves"], "score": point["score"]} for point in old["curve"]],
        "most_food": _MOST_FOOD_IN_VERSION_1.get(old["task"], 1024**2),
    }


def has_results(folder: Path) -> bool:
    return any(folder.glob(_FILES))


def results_in(folder: Path) -> list[Result]:
    """All that `run` has written there."""
    found = [Result.load(path) for path in sorted(folder.glob(_FILES))]
    return sorted(found, key=lambda result: result.seed)
