"""Seeded games between players, with seats rotated, and what came of them."""

import bisect
import os
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np
from tqdm import tqdm

from snake_env.arena.battlesnake.protocol import USUAL_TIMEOUT_MS
from snake_env.arena.matches.contest import Contest, Record
from snake_env.arena.matches.ratings import ratings
from snake_env.arena.matches.table import Table
from snake_env.arena.players.loading import resolve
from snake_env.arena.replay import FORMATS, MAX_TURNS
from snake_env.arena.rules.options import MAX_SNAKES, Options, make_rules
from snake_env.base import checks, files, tables
from snake_env.base.files import Json
from snake_env.base.pool import MOST_WORKERS
from snake_env.evaluation.results import Estimate, wilson_interval
from snake_env.version import __version__

VERSION = 1
MAX_PLAYERS = 16
_FAULTS = ("late", "down", "nonsense")
_WORST_LOSSES = 3
METHOD = "Ratings are Elo, with a mean of 0. Ranges are 95% intervals."


class Played(NamedTuple):
    """One game. The lists go by snake."""

    seed: int
    players: list[int]
    lasted: list[int]  # turns
    causes: list[str]
    trapped: list[bool]  # it went out with no safe move
    winner: int | None  # a player


class Standing(NamedTuple):
    name: str
    games: int
    wins: int
    draws: int  # games with no winner, in which nobody outlasted it
    win_rate: Estimate
    rating: Estimate
    causes: dict[str, int]  # why it went out, with TRAPPED for any cause if it had no safe move
    moves: int
    default_moves: dict[str, int]  # made for a server that was late, down or answered nonsense
    fingerprint: str  # of its code or its weights


@dataclass(frozen=True, repr=False)
class Result:
    standings: list[Standing]
    games: list[Played]
    options: Json
    interrupted: bool

    def to_dict(self) -> Json:
        """Plain JSON values."""
        players = [
            each._asdict() | {"win_rate": each.win_rate._asdict(), "rating": each.rating._asdict()}
            for each in self.standings
        ]
        about = {"package_version": __version__, "options": self.options}
        games = {key: [getattr(game, key) for game in self.games] for key in Played._fields}
        found = {"interrupted": self.interrupted, "players": players, "games": games}
        return files.header("match", VERSION) | about | found

    def table(self, columns: int | None = None) -> str:
        rows, notes = self.in_words()
        method = METHOD + " Interrupted." * self.interrupted
        return "\n".join([*tables.aligned(rows, columns), *notes, method])

    def in_words(self) -> tuple[list[list[str]], list[str]]:
        """The table's rows, and notes on them. Not public."""
        rows = [["player", "games", "wins", "draws", "rating", "out by"]]
        notes = []
        for each in self.standings:
            wins = "{:,}: {:.1%} ({:.1%}-{:.1%})".format(each.wins, *each.win_rate)
            rating = "{:+z.0f} ({:+z.0f} to {:+z.0f})".format(*each.rating)
            causes = ", ".join(f"{count:,} {cause.lower()}" for cause, count in each.causes.items())
            rows.append([each.name, f"{each.games:,}", wins, f"{each.draws:,}", rating, causes])
            if faults := {fault: count for fault, count in each.default_moves.items() if count}:
                kinds = ", ".join(f"{count:,} {fault}" for fault, count in faults.items())
                how_often = f"{sum(faults.values()):,} of {each.moves:,} moves"
                notes.append(f"{each.name} got the default move in {how_often}: {kinds}.")
        return rows, notes

    def __repr__(self) -> str:
        return self.table()


class Match:
    """It plays the games of its `seeds`, saves them, and keeps score. Its lists go by player."""

    def __init__(
        self, players: Sequence[object], max_steps: int | None, timeout_ms: int, options: Json
    ) -> None:
        if isinstance(players, str | os.PathLike) or not 2 <= len(players) <= MAX_PLAYERS:
            raise ValueError(
                f"a match needs 2 to {MAX_PLAYERS} players, not {checks.show(players)}"
            )
        if len(players) > MAX_SNAKES and "num_snakes" not in options:
            raise ValueError(f"a game has room for {MAX_SNAKES}: say how many snakes meet in each")
        given: Json = {"num_snakes": len(players)} | options
        self.rules = make_rules(**given)
        if self.rules.solo or self.rules.num_snakes > len(players):
            raise ValueError(
                f"a match of these players has 2 to {len(players)} snakes, and is not solo"
            )
        self._entrants = [resolve(player, timeout_ms) for player in players]
        copied = [any(each is own for each in players[:at]) for at, own in enumerate(players)]
        self._max_steps = checks.step_limit(MAX_TURNS if max_steps is None else max_steps)
        self._table = Table(self._entrants, copied, self.rules, self._max_steps)
        self._played: list[Played] = []
        self._faults: list[Counter[str]] = [Counter() for _ in players]
        self.milliseconds: list[list[np.ndarray]] = [[] for _ in players]
        self.worst_losses: list[list[tuple[Record, int]]] = [[] for _ in players]  # with the snake

    def plan(self, games: int, seed: int, save: files.PathLike | None, format: str) -> None:
        """Game i has `seed + i`."""
        first = checks.whole_number("seed", seed, 0)
        self.seeds = range(first, first + checks.whole_number("games", games, 1))
        if 1 < games < (groups := len(self._table.groups)):
            raise ValueError(f"for every group to meet, it needs {groups:,} games or more")
        self._format = checks.choice("format", format, FORMATS)
        self._folder = None if save is None else Path(save)
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            files.check_writable(self._folder / "game.json")

    def contests(self) -> Generator[Contest, None, None]:
        """For a caller who shows the games, and so plays each to its end."""
        with closing(self._table.contests(self.seeds)) as contests:
            for contest in contests:
                try:
                    yield contest
                finally:
                    if contest.is_over or contest.error:
                        self._note(contest.record())

    def play(self, workers: int) -> None:
        """Until they are over, or Ctrl-C."""
        workers = checks.whole_number("workers", workers, 1, MOST_WORKERS)
        records = self._table.records(self.seeds, workers)
        bar = tqdm(total=len(self.seeds), unit="game", leave=False, disable=None)
        with suppress(KeyboardInterrupt), closing(records), bar:
            for record in records:
                self._note(record)
                bar.update()

    def result(self) -> Result:
        """Of the games so far."""
        lasted = [dict(zip(game.players, game.lasted, strict=True)) for game in self._played]
        rated = enumerate(ratings(len(self._entrants), lasted))
        options = self.rules.game_options | {"max_episode_steps": self._max_steps}
        standings = [self._standing(player, rating) for player, rating in rated]
        return Result(standings, list(self._played), options, len(self._played) < len(self.seeds))

    def _note(self, record: Record) -> None:
        """A game that a player's error cut short is saved, but not counted."""
        if self._folder:
            suffix = ".jsonl" if self._format == "battlesnake" else ".json"
            with files.only_warning(f"the game with seed {record.seed} was not saved"):
                write = partial(record.replay(self.rules.options).save, format=self._format)
                files.save_as_new(self._folder / f"game-{record.seed}{suffix}", write)
        if record.error:
            raise record.error
        order = self._table.seating(record.seed)
        winner = None if record.winner is None else order[record.winner]
        ends = record.lasted, record.causes, record.trapped
        self._played.append(Played(record.seed, order, *ends, winner))
        for me, player in enumerate(order):
            self._faults[player].update(record.faults[me].values())
            self.milliseconds[player].append(record.milliseconds[me])
            if record.lasted[me] < max(record.lasted):
                losses = self.worst_losses[player]
                bisect.insort(losses, (record, me), key=lambda loss: loss[0].lasted[loss[1]])
                del losses[_WORST_LOSSES:]

    def _standing(self, player: int, rating: Estimate) -> Standing:
        own = [
            (game, game.players.index(player)) for game in self._played if player in game.players
        ]
        wins = sum(game.winner == player for game, _ in own)
        draws = sum(game.winner is None and game.lasted[me] == max(game.lasted) for game, me in own)
        causes = Counter(
            "TRAPPED" if game.trapped[me] else game.causes[me]
            for game, me in own
            if game.causes[me] != "NONE"
        )
        moves = sum(game.lasted[me] for game, me in own) + causes.total()
        defaults = {fault: self._faults[player][fault] for fault in _FAULTS}
        rate = wilson_interval(wins, len(own)) if own else Estimate(0, 0, 1)
        by_count = dict(causes.most_common())
        figures = len(own), wins, draws, rate, rating, by_count, moves, defaults
        return Standing(self._table.names[player], *figures, self._entrants[player].fingerprint)


def match(
    players: Sequence[object],
    games: int = 100,
    seed: int = 0,
    *,
    max_episode_steps: int | None = None,
    timeout_ms: int = USUAL_TIMEOUT_MS,
    save: files.PathLike | None = None,
    format: str = "snake-env",
    workers: int = 1,
    **options: Unpack[Options],
) -> Result:
    """Play `games` between players, or what `arena.load` takes.

    `save` is a folder for replays, which `format="battlesnake"` writes as the official CLI does.
    `workers` processes give the same games as one. After Ctrl-C, it returns those that finished.
    """
    planned = Match(players, max_episode_steps, timeout_ms, dict(options))
    planned.plan(games, seed, save, format)
    planned.play(workers)
    return planned.result()
