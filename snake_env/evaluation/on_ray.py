"""Playing games on a Ray cluster."""

import os
from collections import deque
from collections.abc import Generator
from typing import Any

import cloudpickle

from snake_env import cluster
from snake_env.cluster import ray
from snake_env.evaluation.episodes import Outcome, PlayerError
from snake_env.evaluation.jobs import Job, shares

_RETRIES = 5  # of a share whose worker died; a share is only seeds, so it can be played again


def play_on_ray(job: Job, seeds: range, address: str | None) -> Generator[Outcome, None, None]:
    with cluster.connected(address):
        cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))
        task = ray.remote(_play).options(max_retries=_RETRIES)
        parcel = ray.put((os.urandom(16), cloudpickle.dumps(job)))
        running: deque[Any] = deque()
        try:
            for share in shares(seeds, cpus):
                running.append(task.remote(parcel, share))
                if len(running) > 8 * cpus:
                    yield from _collect(running.popleft())
            while running:
                yield from _collect(running.popleft())
        finally:
            for unfinished in running:
                ray.cancel(unfinished)


def _collect(reference: Any) -> list[Outcome]:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise PlayerError(str(error.cause)) from None
    except ray.exceptions.RayError as error:
        raise PlayerError(f"Ray could not finish the games: {error}") from None


_jobs: dict[bytes, Job] = {}  # a worker's current one, so that it loads the player once


def _play(parcel: tuple[bytes, bytes], seeds: range) -> list[Outcome]:
    key, pickled = parcel
    if key not in _jobs:
        _jobs.clear()
        _jobs[key] = cloudpickle.loads(pickled)
    return _jobs[key].play(seeds)
