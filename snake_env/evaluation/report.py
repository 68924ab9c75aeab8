"""A page about a trial: the table, how games were lost, and the worst of them to replay."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.evaluation import results
from snake_env.evaluation.results import Evaluation, Failure
from snake_env.evaluation.scorekeeper import STEP_LIMIT
from snake_env.evaluation.trial import Trial
from snake_env.render import page
from snake_env.replay import Replay
from snake_env.rules import Rules, make_rules
from snake_env.rules.level import level_names, read_level
from snake_env.version import __version__

WORST_GAMES = 3
_BINS = 10
_MOST_NAMES = 12  # of levels


class Report:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._rules = make_rules(**trial.options)
        self._games: list[Json] = []
        self._players: list[Json] = []
        self._sampled: list[str] = []

    def add(self, result: Evaluation, network: object) -> None:
        """`network` has `chances`, or is None."""
        numbers = list(range(len(self._games), len(self._games) + len(result.worst)))
        for place, replay in enumerate(result.worst, 1):
            self._games.append(self._game(replay, place, network))
        self._players.append(self._losses(result) | {"name": result.player, "games": numbers})
        self._sampled += [result.player] * result.entrant["sample"]

    def save(
        self, path: files.PathLike, rows: Sequence[Evaluation | Failure], notes: Sequence[str]
    ) -> None:
        report: Json = {
            "rows": results.rows(rows),
            "footnote": results.footnote(rows),
            "notes": notes,
        }
        report |= {"about": self._what_was_played(rows), "players": self._players}
        files.write_text(path, page.document(f"Snake on {self._ground()}", self._games, report))

    def _game(self, replay: Replay, place: int, network: object) -> Json:
        data = replay.page_data(network) | {"network": replay.player}
        kinds = {"WON": "A slow win", "NONE": "Cut off"}
        kind = kinds.get(replay.result["ending"], f"Worst game {place}")
        if replay.result["ending"] == "NONE":
            data["verdict"] = f"Cut off after {len(replay.moves):,} moves"
        title = str(data["title"])
        if self._rules.listed and "level" in replay.start:
            number = replay.start["level"]
            title = title.replace(f", level {number},", f", level {self._level_names()[number]},")
        return data | {"title": f"{kind}. {title}"}

    def _level_names(self) -> list[str]:
        given = self._trial.options
        if not self._rules.listed:
            return [_name_of(self._rules, given["level"])]
        return list(map(_name_of, self._rules.listed, given["levels"]))

    def _ground(self) -> str:
        rules = self._rules
        sizes = sorted({(each.width, each.height) for each in rules.listed or [rules]})
        size = "×".join(map(str, sizes[0])) if len(sizes) == 1 else "boards of several sizes"
        if rules.levels:
            return f"{size}, on {'generated' if not rules.listed else len(rules.listed)} levels"
        return f"{size}, on {self._level_names()[0]}" if rules.level else size

    def _what_was_played(self, rows: Sequence[Evaluation | Failure]) -> str:
        trial = self._trial
        seeds = f"seeds from {trial.seeds[0]:,} to {trial.seeds[-1]:,}"
        words = [f"The trial has {len(trial.seeds):,} games, with {seeds}."]
        if trial.each_level:
            words.append("Those are the first seeds that play each level once.")
        if trial.max_moves:
            words.append(f"A game is cut off after {trial.max_moves:,} moves.")
        words.append(f"Options that differ from Snake-v0's: {self._own_options() or 'none'}.")
        if self._sampled:
            words.append(f"Moves were drawn from the probabilities of {', '.join(self._sampled)}.")
        for row in rows:
            if isinstance(row, Evaluation) and row.interrupted:
                words.append(f"{row.player} was interrupted after {len(row.games):,} games.")
        return " ".join([*words, f"This is gymnasium-snake {__version__}."])

    def _own_options(self) -> str:
        """Those without which it would be another game."""
        needed = dict(self._trial.options)
        for name in list(needed):
            others = {key: value for key, value in needed.items() if key != name}
            with suppress(ValueError):
                needed = others if make_rules(**others) == self._rules else needed
        shown = {name: checks.show(value) for name, value in needed.items()}
        if self._rules.level or self._rules.listed:
            names = self._level_names()
            more = f" and {len(names) - _MOST_NAMES:,} more" * (len(names) > _MOST_NAMES)
            shown["level" if self._rules.level else "levels"] = (
                ", ".join(names[:_MOST_NAMES]) + more
            )
        return "; ".join(f"{name}={value}" for name, value in shown.items())

    def _losses(self, result: Evaluation) -> Json:
        lost = [game for game in result.games if game.ending not in ("WON", STEP_LIMIT)]
        # A cell means something else on each level, so those get no picture.
        places = Counter(game.head for game in lost if game.level is None)
        scores = np.array([game.score for game in lost], np.int64)
        span = scores.max(initial=0) // _BINS + 1
        firsts = range(0, scores.max(initial=0) + 1, span)
        labels = [f"{first}–{first + span - 1}" if span > 1 else str(first) for first in firsts]
        charts = [("Endings", list(result.endings_in_words.items()))]
        if lost:
            counts = np.bincount(scores // span).tolist()
            charts += [("How late: the score when it lost", list(zip(labels, counts, strict=True)))]
        return {
            "charts": charts,
            "width": self._rules.width,
            "height": self._rules.height,
            "obstacles": np.argwhere(self._rules.obstacles)[:, ::-1].tolist(),
            "places": [[*head, count] for head, count in places.items()],
        }


def _name_of(rules: Rules, given: str) -> str:
    """What the user called a level: its file, its name or its size."""
    if "\n" not in given:
        return given
    shipped = (name for name in level_names() if read_level(name, rules.wrap).text == rules.level)
    return getattr(given, "file", None) or next(shipped, f"a {rules.width}×{rules.height} map")
