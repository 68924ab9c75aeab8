"""Who plays which game of a match. A game follows from its seed, wherever it is played."""

import itertools
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

from snake_env.arena.game import Game
from snake_env.arena.matches.contest import Contest, Record, compile_for
from snake_env.arena.players.seats import Seat
from snake_env.arena.rules.options import Rules
from snake_env.base.pool import pool_for
from snake_env.players.entrant import Entrant
from snake_env.players.errors import PlayerError
from snake_env.players.generators import Generators, seed_for_players

_MOST_GAMES_A_JOB = 8


class Table:
    """With fewer snakes than players, each of the `groups` of that size meets in turn."""

    def __init__(
        self, entrants: Sequence[Entrant], copied: Sequence[bool], rules: Rules, max_steps: int
    ) -> None:
        """A player is `copied` if the same object has an earlier place too."""
        self._arguments = entrants, copied, rules, max_steps
        self.names = _distinct([entrant.name for entrant in entrants])
        self.groups = list(itertools.combinations(range(len(entrants)), rules.num_snakes))
        self._game = Game.alone(rules, max_steps)
        self._seats = []
        with Generators() as generators:
            for entrant, as_a_copy in zip(entrants, copied, strict=True):
                generators.seed(0)
                self._seats.append(Seat(entrant, as_a_copy=as_a_copy))
        compile_for(self._game, self._seats)

    def seating(self, seed: int) -> list[int]:
        """The player of each snake."""
        rounds, number = divmod(seed, len(self.groups))
        group = self.groups[number]
        shift = rounds % len(group)
        return [*group[shift:], *group[:shift]]

    def contests(self, seeds: Iterable[int]) -> Generator[Contest, None, None]:
        """The caller plays each. All that the players draw from follows from the game's seed."""
        with Generators(lambda: (seat.players for seat in self._seats)) as generators:
            for seed in seeds:
                generators.adopt_new()
                generators.seed(seed_for_players(seed))
                order = self.seating(seed)
                seats = [self._seats[player] for player in order]
                yield Contest(self._game, seats, [self.names[player] for player in order], seed)

    def records(self, seeds: range, workers: int = 1) -> Generator[Record, None, None]:
        """In the order of the seeds. A player's error ends them, after that game's record."""
        if workers > 1:
            size = min(len(seeds) // (8 * workers) + 1, _MOST_GAMES_A_JOB)
            with pool_for(partial(_player_of_jobs, *self._arguments), workers, ray=False) as pool:
                jobs = [pool.submit(seeds[at : at + size]) for at in range(0, len(seeds), size)]
                while jobs:
                    yield from jobs.pop(0).result()
            return
        with closing(self.contests(seeds)) as contests:
            for contest in contests:
                with suppress(PlayerError):
                    while not contest.is_over:
                        contest.advance()
                yield contest.record()
                if contest.error:
                    return


def _player_of_jobs(*arguments: Any) -> Callable[[range], list[Record]]:
    """For another process."""
    table = Table(*arguments)
    return lambda seeds: list(table.records(seeds))


def _distinct(names: list[str]) -> list[str]:
    counts = [names[:place].count(name) for place, name in enumerate(names)]
    return [f"{name} #{n + 1}" if n else name for name, n in zip(names, counts, strict=True)]
