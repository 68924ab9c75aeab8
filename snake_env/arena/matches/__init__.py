"""Seeded games between players, with seats rotated, and what came of them."""

import itertools
import os
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Unpack

from tqdm import tqdm

from snake_env.arena.battlesnake.protocol import USUAL_TIMEOUT_MS
from snake_env.arena.game import Game
from snake_env.arena.matches.contest import Contest
from snake_env.arena.matches.ratings import ratings
from snake_env.arena.players.loading import resolve
from snake_env.arena.players.seats import Seat
from snake_env.arena.replay import FORMATS, MAX_TURNS
from snake_env.arena.rules.options import MAX_SNAKES, Options, make_rules
from snake_env.base import checks, files, tables
from snake_env.base.files import Json
from snake_env.evaluation.results import Estimate, wilson_interval
from snake_env.players.generators import Generators, seed_for_players
from snake_env.version import __version__

VERSION = 1
MAX_PLAYERS = 16
_FAULTS = ("late", "down", "nonsense")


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
        method = "Ratings are Elo, with a mean of 0. Ranges are 95% intervals."
        if self.interrupted:
            method += " Interrupted."
        return "\n".join([*tables.aligned(rows, columns), *notes, method])

    def __repr__(self) -> str:
        return self.table()


class Match:
    """With fewer snakes than players, each group of that size meets in turn."""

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
        self._names = _distinct([entrant.name for entrant in self._entrants])
        self._seats = []
        with Generators() as generators:
            for place, entrant in enumerate(self._entrants):
                generators.seed(0)
                is_named_again = any(each is players[place] for each in players[:place])
                self._seats.append(Seat(entrant, as_a_copy=is_named_again))
        self._max_steps = checks.step_limit(MAX_TURNS if max_steps is None else max_steps)
        self._game = Game.alone(self.rules, self._max_steps)
        self._groups = list(itertools.combinations(range(len(players)), self.rules.num_snakes))
        self._played: list[Played] = []

    def contests(
        self, games: int, seed: int, save: files.PathLike | None, format: str
    ) -> Generator[Contest, None, None]:
        """Game i has `seed + i`. The caller plays each to its end, and it is then counted."""
        seeds = range(
            checks.whole_number("seed", seed, 0), seed + checks.whole_number("games", games, 1)
        )
        if games < len(self._groups):
            raise ValueError(
                f"for every group to meet, it needs {len(self._groups):,} games or more"
            )
        suffix = ".jsonl" if checks.choice("format", format, FORMATS) == "battlesnake" else ".json"
        if save is not None:
            Path(save).mkdir(parents=True, exist_ok=True)
            files.check_writable(Path(save, "game.json"))
        for own_seed, order in self._seeded(seeds):
            seats = [self._seats[player] for player in order]
            names = [self._names[player] for player in order]
            contest = Contest(self._game, seats, names, own_seed)
            yield contest
            board = self._game.board()
            winner = None if board.winner is None else order[board.winner]
            causes = [cause.name for cause in board.causes]
            self._played.append(
                Played(own_seed, order, contest.lasted, causes, contest.trapped, winner)
            )
            if save is not None:
                with files.only_warning(f"the game with seed {own_seed} was not saved"):
                    write = partial(contest.replay().save, format=format)
                    files.save_as_new(Path(save, f"game-{own_seed}{suffix}"), write)

    def play(self, games: int, seed: int, save: files.PathLike | None, format: str) -> None:
        """Until they are over, or Ctrl-C."""
        contests = self.contests(games, seed, save, format)
        with suppress(KeyboardInterrupt), closing(contests):
            for contest in tqdm(contests, total=games, unit="game", leave=False, disable=None):
                while not contest.is_over:
                    contest.advance()

    def result(self, games: int) -> Result:
        """Of the games so far, out of so many."""
        lasted = [dict(zip(game.players, game.lasted, strict=True)) for game in self._played]
        rated = enumerate(ratings(len(self._seats), lasted))
        options = self.rules.game_options | {"max_episode_steps": self._max_steps}
        standings = [self._standing(player, rating) for player, rating in rated]
        return Result(standings, list(self._played), options, len(self._played) < games)

    def _seeded(self, seeds: range) -> Iterator[tuple[int, list[int]]]:
        """Each seed and its seating. All that the players draw from then follows from that seed."""
        with Generators(lambda: (seat.players for seat in self._seats)) as generators:
            for seed, order in zip(seeds, self._seatings(), strict=False):
                generators.adopt_new()
                generators.seed(seed_for_players(seed))
                yield seed, order

    def _seatings(self) -> Iterator[list[int]]:
        for shift in itertools.cycle(range(self.rules.num_snakes)):
            yield from ([*group[shift:], *group[:shift]] for group in self._groups)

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
        defaults = {fault: self._seats[player].faults[fault] for fault in _FAULTS}
        rate = wilson_interval(wins, len(own)) if own else Estimate(0, 0, 1)
        by_count = dict(causes.most_common())
        figures = len(own), wins, draws, rate, rating, by_count, moves, defaults
        return Standing(self._names[player], *figures, self._entrants[player].fingerprint)


def match(
    players: Sequence[object],
    games: int = 100,
    seed: int = 0,
    *,
    max_episode_steps: int | None = None,
    timeout_ms: int = USUAL_TIMEOUT_MS,
    save: files.PathLike | None = None,
    format: str = "snake-env",
    **options: Unpack[Options],
) -> Result:
    """Play `games` between players, or what `arena.load` takes.

    `save` is a folder for replays, which `format="battlesnake"` writes as the official CLI does.
    After Ctrl-C, it returns the games that were finished.
    """
    planned = Match(players, max_episode_steps, timeout_ms, dict(options))
    planned.play(games, seed, save, format)
    return planned.result(games)


def _distinct(names: list[str]) -> list[str]:
    counts = [names[:place].count(name) for place, name in enumerate(names)]
    return [f"{name} #{n + 1}" if n else name for name, n in zip(names, counts, strict=True)]
