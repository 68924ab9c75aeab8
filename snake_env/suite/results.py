"""How one method did on one task with one seed, and the file that keeps it."""

import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Self, TypedDict

from msgspec import Meta

from snake_env.base import checks, files
from snake_env.base.files import Count, Json
from snake_env.version import __version__

VERSION = 1
_KIND = "suite result"
_MAX_BYTES = 2**22
_FILES = "*/seed-*.json"


class Point(TypedDict):
    moves: Count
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
    error: str = ""
    moves: Count = 0
    help: list[str] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list, repr=False)
    """The mean `score` of the training games that ended near so many `moves`."""
    food: list[Count] = field(default_factory=list, repr=False)
    """How much was eaten in each test game."""
    wins: Count = 0
    cpu_seconds: float = field(default=0.0, compare=False)
    package_version: str = __version__
    fingerprint: str = field(default="", compare=False, repr=False)
    """Of the method's code and settings. The first release noted none."""

    @property
    def score(self) -> float | None:
        """The mean food eaten, over that of the task's reference player."""
        return statistics.fmean(self.food) / self.reference_score if self.food else None

    @property
    def conditions(self) -> Json:
        """Results can be compared only if these are the same."""
        names = "id", "test_games", "budget", "reference_score"
        return {name: getattr(self, name) for name in names}

    def path_in(self, folder: Path) -> Path:
        return folder / self.task / f"seed-{self.seed}.json"

    def save_in(self, folder: Path) -> None:
        path = self.path_in(folder)
        path.parent.mkdir(exist_ok=True)
        files.write_json(path, files.header(_KIND, VERSION) | {"score": self.score} | asdict(self))

    @classmethod
    def load(cls, path: files.PathLike) -> Self:
        """Read one of the files that `run` wrote."""
        with files.naming(path):
            stored = files.parse_versioned(files.read_text(path, _MAX_BYTES), _KIND, VERSION)
            result = files.checked(stored, cls)
            if not (result.food or result.error):
                raise ValueError("it has neither games nor an error")
            checks.whole_number("its wins", result.wins, 0, len(result.food))
        return result

    def __str__(self) -> str:
        if self.error:
            outcome = f"failed: {self.error}"
        else:
            outcome = f"score {self.score:.3f}, {self.wins / len(self.food):.1%} won"
            outcome += f", after {self.moves:,} moves"
        return checks.printable(f"{self.task}, seed {self.seed}: {outcome}")


def has_results(folder: Path) -> bool:
    return any(folder.glob(_FILES))


def results_in(folder: Path) -> list[Result]:
    """All that `run` has written there."""
    found = [Result.load(path) for path in sorted(folder.glob(_FILES))]
    return sorted(found, key=lambda result: result.seed)
