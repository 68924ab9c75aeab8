"""How one method did on one task with one seed, and the file that keeps it."""

import statistics
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Self, get_origin

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.version import __version__

VERSION = 1
_KIND = "suite result"
_MAX_BYTES = 2**22
_FILES = "*/seed-*.json"


@dataclass(frozen=True)
class Result:
    """One run. If it failed, `error` says why, and it has no score."""

    method: str
    task: str
    seed: int
    id: str
    budget: int
    test_games: dict[str, object] = field(repr=False)
    reference_score: float = field(repr=False)
    error: str = ""
    moves: int = 0
    help: list[str] = field(default_factory=list)
    curve: list[Json] = field(default_factory=list, repr=False)
    """The mean `score` of the training games that ended near so many `moves`."""
    food: list[int] = field(default_factory=list, repr=False)
    """How much was eaten in each test game."""
    wins: int = 0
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
            stored.setdefault("fingerprint", "")
            for each in fields(cls):
                kind = int | float if each.type is float else get_origin(each.type) or each.type
                if not isinstance(stored.get(each.name), kind):  # type: ignore[arg-type]
                    raise ValueError(f"its {each.name!r} is missing or damaged")
            result = cls(**{each.name: stored[each.name] for each in fields(cls)})
            result._check()
        return result

    def _check(self) -> None:
        checks.names("its help", self.help)
        checks.whole_number("its budget", self.budget, 1, checks.MAX_STEPS)
        checks.whole_number("its moves", self.moves, 0, checks.MAX_STEPS)
        checks.whole_number("its wins", self.wins, 0, len(self.food))
        for food in self.food:
            checks.whole_number("each of its food", food, 0, 2**20)
        if checks.real_number("its reference_score", self.reference_score) <= 0:
            raise ValueError("its reference_score must be above 0")
        if not (self.food or self.error):
            raise ValueError("it has neither games nor an error")
        for point in self.curve:
            for name in ("moves", "score"):
                value = point.get(name) if isinstance(point, dict) else None
                checks.real_number(f"each {name} of its curve", value)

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
