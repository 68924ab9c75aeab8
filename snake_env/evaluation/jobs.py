"""Sharing games out among other processes."""

from collections import deque
from collections.abc import Generator, Sequence

from snake_env.evaluation.batched import MOST_GAMES
from snake_env.evaluation.episodes import play_games
from snake_env.evaluation.outcome import Outcome, PlayerError, blaming
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.workers.pool import pool_for
from snake_env.workers.process import WorkerDied


class Job:
    """What another process needs to play its share of the games."""

    def __init__(self, source: object, setup: PlayerSetup, record: bool) -> None:
        self.name = setup.name
        self._record = record
        self._source = source
        self._make_setup = setup.for_another_process()
        self._setup: PlayerSetup | None = None
        with blaming(setup.name, lambda: "before its first game"):
            self._is_batched = setup.batch_plan() is not None

    def play(self, seeds: Sequence[int]) -> list[Outcome]:
        self._setup = self._setup or self._make_setup(self._source)
        self._setup.name = self.name
        return list(play_games(self._setup, seeds, self._record))

    def shares(self, seeds: Sequence[int], workers: int) -> list[Sequence[int]]:
        """Small enough to keep all workers busy to the end, large enough to be worth sending."""
        if self._is_batched:
            size = min(-(-len(seeds) // workers), MOST_GAMES)
        else:
            size = min(max(1, len(seeds) // (100 * workers)), 200)
        return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def play_elsewhere(
    job: Job, seeds: Sequence[int], workers: int, ray: str | bool
) -> Generator[Outcome, None, None]:
    with pool_for(job.play, workers, ray) as pool:
        waiting = deque((share, pool.submit(share)) for share in job.shares(seeds, pool.size))
        while waiting:
            share, future = waiting.popleft()
            try:
                yield from future.result()
            except WorkerDied as reason:
                games = f"the games with seeds {share[0]} to {share[-1]}"
                raise PlayerError(f"{job.name} failed in {games}: {reason}") from None
