"""What an evaluation found: figures with 95% intervals, as a table or JSON."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from snake_env.base import files, tables
from snake_env.base.files import Json
from snake_env.evaluation.scorekeeper import STEP_LIMIT, Outcome
from snake_env.replay import Replay
from snake_env.version import __version__

VERSION = 1
ENDINGS = ("WON", "WALL", "SELF", "STARVED", STEP_LIMIT)
Z_95 = 1.959964


class Estimate(NamedTuple):
    """A mean and its 95% interval. One game gives no interval."""

    mean: float
    low: float | None
    high: float | None

    def in_words(self, style: str) -> str:
        interval = "" if self.low is None else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.mean:{style}}{interval}"


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `evaluate` found. Each `Estimate` has a `mean`, and `low` and `high` for 95%."""

    player: str
    options: Json
    games: tuple[Outcome, ...]
    """Each has seed, score, moves (also called steps), ending and level."""
    interrupted: bool = False
    package_version: str = __version__
    worst: tuple[Replay, ...] = field(default=(), compare=False)
    """Replays, if `evaluate` was asked to keep any."""
    trial: Json = field(default_factory=dict)
    """The test: the game's `options`, `max_moves`, `wrappers` that change it, and its seeds."""
    entrant: Json = field(default_factory=dict)
    """Who took it: a `fingerprint` of the player's code or weights, and how it saw and acted."""

    @property
    def win_rate(self) -> Estimate:
        return wilson_interval(self.endings["WON"], len(self.games))

    @property
    def score(self) -> Estimate:
        """Foods eaten in a game."""
        return _positive(mean_of([game.score for game in self.games]))

    @property
    def steps_to_win(self) -> Estimate | None:
        """Over the games that were won."""
        steps = [game.moves for game in self.games if game.ending == "WON"]
        return _positive(mean_of(steps)) if steps else None

    @property
    def endings(self) -> dict[str, int]:
        """How many games ended as WON, WALL, SELF, STARVED and STEP_LIMIT."""
        return {name: sum(game.ending == name for game in self.games) for name in ENDINGS}

    @property
    def endings_in_words(self) -> dict[str, int]:
        """Those that came up, with deaths that no move could avoid as "trapped"."""
        counts = Counter("TRAPPED" if game.was_trapped else game.ending for game in self.games)
        order = ["WON", "TRAPPED", *ENDINGS[1:]]
        words = {name: "cut off" if name == STEP_LIMIT else name.lower() for name in order}
        return {word: counts[name] for name, word in words.items() if counts[name]}

    @property
    def seconds_per_move(self) -> float:
        """The player's own time in the median game, so that compiling in the first is left out."""
        return statistics.median(game.thinking_seconds / max(1, game.moves) for game in self.games)

    def to_dict(self) -> Json:
        """Plain JSON values."""
        steps_to_win = self.steps_to_win
        columns = ["score", "steps", "ending"]
        if "levels" in self.options:
            columns.append("level")
        if self.games[-1].seed - self.games[0].seed >= len(self.games):  # as with `each_level`
            columns.append("seed")
        return files.header("evaluation", VERSION) | {
            "package_version": self.package_version,
            "player": self.player,
            "entrant": self.entrant,
            "trial": self.trial,
            "options": self.options,
            "seed": self.games[0].seed,
            "episodes": len(self.games),
            "interrupted": self.interrupted,
            "win_rate": self.win_rate._asdict(),
            "score": self.score._asdict(),
            "steps_to_win": steps_to_win and steps_to_win._asdict(),
            "endings": self.endings,
            "trapped": sum(game.was_trapped for game in self.games),
            "seconds_per_move": self.seconds_per_move,
            "cpu_seconds_per_game": statistics.fmean(game.cpu_seconds for game in self.games),
            "games": {key: [getattr(game, key) for game in self.games] for key in columns},
        }

    def __repr__(self) -> str:
        return table([self])


class Failure(NamedTuple):
    """In place of an Evaluation, for a player that did not finish its games."""

    player: str
    error: str

    def to_dict(self) -> Json:
        return files.header("failure", VERSION) | self._asdict()


def wilson_interval(wins: float, count: int) -> Estimate:
    """With Wilson's interval, which stays honest at 0% and 100%."""
    centre = (wins + Z_95**2 / 2) / (count + Z_95**2)
    reach = Z_95 * math.sqrt(wins * (count - wins) / count + Z_95**2 / 4) / (count + Z_95**2)
    low, high = (centre - reach if wins else 0.0), (centre + reach if wins < count else 1.0)
    return Estimate(wins / count, low, high)


def mean_of(values: Sequence[float]) -> Estimate:
    """With Student's interval."""
    mean = statistics.fmean(values)
    freedom = len(values) - 1
    if not freedom:
        return Estimate(mean, None, None)
    # Student's t, without waiting for SciPy to load: a table, then Fisher's series, good to 0.3%.
    series = Z_95 + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3
    t = {1: 12.706, 2: 4.303, 3: 3.182}.get(freedom, series)
    reach = t * statistics.stdev(values) / math.sqrt(len(values))
    return Estimate(mean, mean - reach, mean + reach)


def _positive(estimate: Estimate) -> Estimate:
    """For a figure that can't be negative."""
    return estimate if estimate.low is None else estimate._replace(low=max(estimate.low, 0.0))


def table(results: Sequence[Evaluation | Failure], columns: int | None = None) -> str:
    """A row for each player; or a block each, if rows would not fit in `columns`."""
    return "\n".join([*tables.aligned(rows(results), columns), footnote(results)])


def save_table(results: Sequence[Evaluation | Failure], path: files.PathLike) -> None:
    def row_of(result: Evaluation) -> Json:
        row: Json = {"player": result.player, "games": len(result.games)}
        for name in ("win_rate", "score", "steps_to_win"):
            estimate = getattr(result, name) or ()
            row |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=False)
        row["seconds_per_move"] = result.seconds_per_move
        return row | ({"error": "interrupted"} if result.interrupted else {})

    columns = ["player", "games", "win_rate", "win_rate_low", "win_rate_high"]
    columns += ["score", "score_low", "score_high", "steps_to_win"]
    columns += ["steps_to_win_low", "steps_to_win_high", "seconds_per_move", "error"]
    found = [each._asdict() if isinstance(each, Failure) else row_of(each) for each in results]
    tables.save(path, columns, found)


def rows(results: Sequence[Evaluation | Failure]) -> list[list[str]]:
    """A header, and then a row for each. That of a failure has only its name and its error."""

    def spread(estimate: Estimate | None) -> str:
        if estimate is None:
            return "-"
        if estimate.high is None or estimate.high > 2 * estimate.mean:  # +- would reach below 0
            return estimate.in_words(",.1f")
        return f"{estimate.mean:,.1f} +-{estimate.high - estimate.mean:,.1f}"

    def row_of(result: Evaluation) -> list[str]:
        wins = result.win_rate
        endings = result.endings_in_words.items()
        return [
            result.player,
            f"{len(result.games):,}" + ("*" if result.interrupted else ""),
            f"{wins.mean:.1%} ({wins.low:.1%}-{wins.high:.1%})",
            spread(result.score),
            spread(result.steps_to_win),
            f"{result.seconds_per_move * 1e6:,.1f} us",
            ", ".join(f"{count:,} {name}" for name, count in endings),
        ]

    header = ["player", "games", "wins", "score", "steps to win", "time a move", "endings"]
    return [
        header,
        *(list(each) if isinstance(each, Failure) else row_of(each) for each in results),
    ]


def footnote(results: Sequence[Evaluation | Failure]) -> str:
    """It names the game, which a run may have chosen."""
    played = [each for each in results if isinstance(each, Evaluation)]
    notes = [_in_brief(each.trial) for each in played[:1] if each.trial]
    notes.append(f"Ranges are 95% intervals. gymnasium-snake {__version__}.")
    notes += ["* Interrupted."] * any(each.interrupted for each in played)
    return " ".join(notes)


def _in_brief(trial: Json) -> str:
    options = trial["options"]
    board = "Levels" if "levels" in options else f"{options['width']}x{options['height']}"
    limit = f", up to {trial['max_moves']:,} moves" if trial["max_moves"] else ""
    return f"{board}{limit}, from seed {trial['seed']:,}."
