"""Playing games on a Ray cluster."""

import os
from collections import deque
from collections.abc import Generator

import cloudpickle

from snake_env import cluster
from snake_env.cluster import ray
from snake_env.evaluation.jobs import Job
from snake_env.evaluation.outcome import Outcome, PlayerError

_RETRIES = 5  # of a share whose worker died; a share is only seeds, so it can be played again


def play_on_ray(job: Job, seeds: range, address: str | None) -> Generator[Outcome, None, None]:
    with cluster.connected(address):
        cpus = max(1, int(ray.cluster_resources().get("CPU", 1)))
        task = ray.remote(_play).options(max_retries=_RETRIES)
        job_id = os.urandom(16)
        pickled_job = ray.put(cloudpickle.dumps(job))
        running: deque[ray.ObjectRef] = deque()
        try:
            for share in job.shares(seeds, cpus):
                running.append(task.remote(job_id, pickled_job, share))
                if len(running) > 8 * cpus:
                    yield from _collect(running.popleft())
            while running:
                yield from _collect(running.popleft())
        finally:
            for unfinished in running:
                ray.cancel(unfinished)


def _collect(reference: ray.ObjectRef) -> list[Outcome]:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise PlayerError(str(error.cause)) from None
    except ray.exceptions.RayError as error:
        raise PlayerError(f"Ray could not finish the games: {error}") from None


_jobs: dict[bytes, Job] = {}  # a worker's current one, so that it loads the player once


def _play(job_id: bytes, pickled_job: bytes, seeds: range) -> list[Outcome]:
    if job_id not in _jobs:
        _jobs.clear()
        _jobs[job_id] = cloudpickle.loads(pickled_job)
    return _jobs[job_id].play(seeds)
