"""What the shell in `api/` needs of a game's engine."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from snake_env.base import checks
from snake_env.compiler.jit import Direct
from snake_env.compiler.threads import Threads
from snake_env.rules.base_rules import BaseRules

# Each game has its own kinds of these.
BoardT = TypeVar("BoardT")
StateT = TypeVar("StateT")
Info = dict[str, Any]  # as Gymnasium has it
Arrays = dict[str, np.ndarray]
DIRECTION_SETS = [tuple(way for way in range(4) if bits >> way & 1) for bits in range(16)]


class Report(Protocol):
    """A NamedTuple of arrays. Every field but `terminated` and `truncated` goes in the infos."""

    @property
    def terminated(self) -> np.ndarray: ...
    @property
    def truncated(self) -> np.ndarray: ...
    @property
    def ended(self) -> np.ndarray: ...
    def _asdict(self) -> Info: ...
    def __iter__(self) -> Iterator[np.ndarray]: ...


ReportT = TypeVar("ReportT", bound=Report)


class BaseEngine(ABC, Generic[BoardT, StateT, ReportT]):
    """Many games as arrays, and the compiled code that plays them.

    Where a method takes `which`, it lists games by index. An engine checks the actions, positions
    and states that it is given. `api.games.Games` guards one against all other misuse.
    """

    ARRAYS: ClassVar[tuple[str, ...]]  # the names that `array` takes
    rules: BaseRules
    batch: Any  # the kernel's arrays. A record of its `games` has `seed`, `random` and `steps`
    observation_space: spaces.Box  # of one game
    action_space: Space[Any]
    make_again: Callable[[], "BaseEngine"]  # an engine like this one, whose games have not begun

    def __init__(self, count: int, fill: Callable[..., None], report: Callable[..., None]) -> None:
        self.all = np.arange(count, dtype=np.int64)
        self.threads = Threads(1)
        self._fill = Direct(fill)
        self._report = Direct(report)

    @classmethod
    def spare(cls, rules: BaseRules) -> Self:
        """One game that nobody else has, to look at a state through."""
        template = _template(cls, rules)
        return template.take(template.all)

    def blank(self, count: int) -> Self:
        """Room for other games under the same rules. Fill all of its `per_game`."""
        other = copy.copy(self)
        other.batch = self._blank_batch(count)
        other.all = np.arange(count, dtype=np.int64)
        return other

    def take(self, which: np.ndarray) -> Self:
        """A copy of these games."""
        other = self.blank(len(which))
        for theirs, ours in zip(other.per_game(), self.per_game(), strict=True):
            theirs[:] = ours[which]
        return other

    def put(self, which: np.ndarray, other: Self) -> None:
        """Copy all of the other's games over these."""
        for ours, theirs in zip(self.per_game(), other.per_game(), strict=True):
            ours[which] = theirs

    def step(
        self,
        which: np.ndarray,
        moves: np.ndarray,
        restarts: bool,
        rewards: np.ndarray,
        report: ReportT,
        observations: np.ndarray | None = None,
    ) -> None:
        """Play `checked_moves`, and fill the rest in. A game that is over `restarts`, or stays."""
        if observations is not None and self.threads.would_split(len(which)):
            work = partial(self._step_some, restarts, type(report))
            self.threads.share_out(work, which, moves, rewards, observations, *report)
            return
        self._move(which, moves, restarts, rewards, report)
        if observations is not None:
            self._fill_in(which, observations)

    def observe(self, which: np.ndarray) -> np.ndarray:
        observations = self.blank_observations(len(which))
        self._fill_in(which, observations)
        return observations

    def report(self, which: np.ndarray) -> ReportT:
        report = self.blank_results(len(which))[1]
        self.report_in(which, report)
        return report

    def infos(self, which: np.ndarray, report: ReportT) -> Info:
        """An array for each key, with a row for each game."""
        infos = report._asdict()
        del infos["terminated"], infos["truncated"]
        return infos

    def arrays(self, names: Sequence[str]) -> Arrays:
        """As `get_arrays` gives them. No names stands for all."""
        for name in names:
            checks.choice("array", name, self.ARRAYS)
        return {name: self.array(name) for name in names or self.ARRAYS}

    def blank_observations(self, count: int) -> np.ndarray:
        space = self.observation_space
        return np.empty((count, *space.shape), space.dtype)

    def changing_arrays(self) -> list[np.ndarray]:
        """Views of all that a copy of the whole batch must keep."""
        return self.per_game()

    def steps_made(self, i: int) -> int:
        return self.batch.games["steps"].item(i)

    def _step_some(self, restarts: bool, kind: type, *columns: np.ndarray) -> None:
        which, moves, rewards, observations, *report = columns
        self._move(which, moves, restarts, rewards, kind(*report))
        self._fill_in(which, observations)

    def _fill_in(self, which: np.ndarray, observations: np.ndarray) -> None:
        self._fill.call(self.batch, which, observations)

    def report_in(self, which: np.ndarray, report: ReportT) -> None:
        self._report.call(self.batch, which, report)

    @abstractmethod
    def per_game(self) -> list[np.ndarray]:
        """Views of all that a game has to itself, with a row for each game."""

    @abstractmethod
    def requested_position(self, options: object) -> Any:
        """The position that `reset(options=...)` asks for, or None."""

    @abstractmethod
    def reset(self, which: np.ndarray, position: Any, is_seeded: bool) -> None:
        """Start new games. Unless its seed was just set, each draws one from the game before it."""

    @abstractmethod
    def checked_moves(self, which: np.ndarray, actions: ArrayLike) -> np.ndarray:
        """A user's actions, as `step` takes them."""

    @abstractmethod
    def blank_results(self, count: int) -> tuple[np.ndarray, ReportT]:
        """Room for rewards and a report."""

    @abstractmethod
    def board(self, i: int) -> BoardT: ...

    @abstractmethod
    def array(self, name: str) -> np.ndarray:
        """A fresh array with a row for each game."""

    @abstractmethod
    def get_state(self, i: int) -> StateT: ...

    @abstractmethod
    def set_state(self, i: int, state: StateT) -> None: ...

    @abstractmethod
    def _blank_batch(self, count: int) -> Any: ...

    @abstractmethod
    def _move(
        self,
        which: np.ndarray,
        moves: np.ndarray,
        restarts: bool,
        rewards: np.ndarray,
        out: ReportT,
    ) -> None: ...


@lru_cache(maxsize=16)
def _template(kind: Any, rules: BaseRules) -> Any:
    return kind(rules)
