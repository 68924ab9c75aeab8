"""Sharing games out, and playing them in worker processes."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing.connection import Connection

import cloudpickle

from snake_env.base import interrupts
from snake_env.evaluation.batched import MOST_GAMES
from snake_env.evaluation.episodes import play_games
from snake_env.evaluation.outcome import Outcome, PlayerError, blaming
from snake_env.evaluation.player_setup import PlayerSetup

_MOST_WORKERS_ON_WINDOWS = 61  # ProcessPoolExecutor refuses more


class Job:
    """What another process needs to play its share of the games."""

    def __init__(self, source: object, setup: PlayerSetup, record: bool) -> None:
        self._name = setup.name
        self._record = record
        self._source = source
        self._set_up = setup.for_another_process()
        self._setup: PlayerSetup | None = None
        with blaming(setup.name, lambda: "before its first game"):
            self._is_batched = setup.batch_plan() is not None

    def play(self, seeds: range) -> list[Outcome]:
        self._setup = self._setup or self._set_up(self._source)
        self._setup.name = self._name
        return list(play_games(self._setup, seeds, self._record))

    def shares(self, seeds: range, workers: int) -> list[range]:
        """Small enough to keep all workers busy to the end, large enough to be worth sending."""
        if self._is_batched:
            size = min(-(-len(seeds) // workers), MOST_GAMES)
        else:
            size = min(max(1, len(seeds) // (100 * workers)), 200)
        return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def play_in_processes(job: Job, seeds: range, workers: int) -> Generator[Outcome, None, None]:
    if sys.platform == "win32":
        workers = min(workers, _MOST_WORKERS_ON_WINDOWS)
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start_worker, (cloudpickle.dumps(job), lifeline))
    try:
        with interrupts.sparing_children():
            waiting = deque(pool.submit(_play_share, share) for share in job.shares(seeds, workers))
        while waiting:
            yield from waiting.popleft().result()
        pool.shutdown()
    except BrokenProcessPool:
        raise PlayerError(
            "a worker process died. Run with one worker to find the game that kills it; a script "
            "that uses workers must call evaluate() under  if __name__ == '__main__':"
        ) from None
    finally:
        held_end.close()
        pool.shutdown()


_job: Job


def _start_worker(job: bytes, lifeline: Connection) -> None:
    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    sys.stdout = sys.stderr  # a player's prints must not get into the results
    _job = cloudpickle.loads(job)


def _play_share(seeds: range) -> list[Outcome]:
    return _job.play(seeds)
