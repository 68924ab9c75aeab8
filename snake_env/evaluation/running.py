"""Playing many games: here, in worker processes, or on Ray."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle
from tqdm import tqdm

from snake_env import checks, files
from snake_env.evaluation.episodes import Contestant, Outcome, PlayerError, play_games
from snake_env.evaluation.results import Evaluation
from snake_env.replay import Replay

MAX_EPISODES = 10_000_000


def evaluate(
    player: Any,
    episodes: int = 100,
    seed: int = 0,
    *,
    workers: int = 1,
    ray: str | bool = False,
    max_episode_steps: int | None = None,
    save_lost: files.PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Evaluation:
    """Score a player over games with the seeds `seed`, `seed + 1` and so on.

    `player` is a baseline's name, "file.py:Name", "module:Name", a training run's folder, an
    object with `act(board)` or `predict(observation)`, or a function of the observation.
    `ray` is a cluster's address, or True to start Ray here. `save_lost` is a folder for replays.
    After Ctrl-C, the result holds the games that had finished and says that it is `interrupted`.
    """
    episodes = checks.whole_number("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.whole_number("seed", seed, 0)
    workers = checks.whole_number("workers", workers, 1, 256)
    contestant = Contestant(player, options, max_episode_steps)
    if save_lost is not None:
        Path(save_lost).mkdir(parents=True, exist_ok=True)

    seeds, keep = range(seed, seed + episodes), save_lost is not None
    job = Job(player, contestant, keep)
    if ray:
        from snake_env.evaluation.cluster import play_on_ray

        stream = play_on_ray(job, seeds, None if ray is True else ray)
    elif workers > 1:
        stream = _play_in_processes(job, seeds, min(workers, episodes))
    else:
        stream = play_games(contestant, seeds, keep)
    games: list[Outcome] = []
    quiet = None if progress else True  # None: only on a terminal
    bar = tqdm(desc=contestant.name, total=episodes, unit="game", delay=1, leave=False, disable=quiet)
    try:
        with bar, closing(stream):
            for outcome in stream:
                games.append(outcome)
                bar.update()
                if save_lost is not None and outcome.moves:
                    replay = Replay(contestant.options, {"seed": outcome.seed}, outcome.moves)
                    replay.save(files.claim_name(Path(save_lost, f"seed-{outcome.seed}.json")))
    except KeyboardInterrupt:
        if not games:
            raise
        warnings.warn(f"interrupted after {len(games)} of {episodes} games", stacklevel=2)
    return Evaluation(
        player=contestant.name,
        options=contestant.rules.options | {"max_episode_steps": contestant.max_steps},
        games=tuple(games),
        interrupted=len(games) < episodes,
    )


class Job:
    """What another process needs to play its share of the games."""

    def __init__(self, source: Any, contestant: Contestant, keep_lost_moves: bool) -> None:
        self._setup = source, contestant.options, contestant.max_steps
        self._keep = keep_lost_moves
        self._contestant: Contestant | None = None

    def play(self, seeds: range) -> list[Outcome]:
        self._contestant = self._contestant or Contestant(*self._setup)
        return list(play_games(self._contestant, seeds, self._keep))


def shares(seeds: range, workers: int) -> list[range]:
    """Small enough to keep all workers busy to the end, large enough to be worth sending."""
    size = min(max(1, len(seeds) // (100 * workers)), 200)
    return [seeds[start : start + size] for start in range(0, len(seeds), size)]


def _play_in_processes(job: Job, seeds: range, workers: int) -> Generator[Outcome, None, None]:
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start_worker, (cloudpickle.dumps(job), lifeline))
    try:
        for share in [pool.submit(_play_share, share) for share in shares(seeds, workers)]:
            yield from share.result()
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
