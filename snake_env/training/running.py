"""A session as users run it: with progress, a folder of checkpoints, and a score."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from snake_env import files
from snake_env.base import checks
from snake_env.baselines import run_record
from snake_env.baselines.trained import Network
from snake_env.baselines.weights import Weights
from snake_env.files import Json
from snake_env.rules import Options
from snake_env.training.run import MAX_SEED, Run, new_folder, opened, origin_of
from snake_env.training.solo import Solo

_MOST_CHECKPOINTS = 20


def train(
    steps: int | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
    **options: Unpack[Options],
) -> Network:
    """Train a player for the game with these options, in seconds. `evaluate` takes the result.

    `steps` counts decisions; by default, enough for the board. With `out`, write a run to that
    new folder and print its score, as `snake-env train` does.
    """
    given = {"steps": steps, "seed": seed, **options}
    arguments = ", ".join(f"{name}={value!r}" for name, value in given.items())
    record = plan(Solo, f"snake_env.train({arguments})", steps, seed, dict(options))
    if out is None:
        return Network(_train_in_memory(record))
    with opened(new_folder(Path(out), record), record, is_new=True) as run:
        return Network(train_in(Solo, run, record))


def plan(kind: Any, command: str, steps: int | None, seed: int, options: Json) -> Json:
    """The record of a new run of that kind of session."""
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    return run_record.new_record(kind.NAME, command, seed, *kind.plan(steps, options))


def train_in(kind: Any, run: Run, record: Json) -> Weights:
    """Train to the run's end, from its last checkpoint if it has one."""
    with files.naming(run.folder):
        session = kind(record, run.saved_player())
    checkpoints = min(max(1, run.total_steps // kind.STEPS_A_CHECKPOINT), _MOST_CHECKPOINTS)

    def checkpoint() -> Weights:
        weights = session.weights(run.origin(session.steps))
        weights.save(run.folder / "player.npz")
        run.add_point(session.steps, session.results(run, weights))
        return weights

    with threadpool_limits(1):  # more threads are slower on small matrices, and round otherwise
        for note in session.rounds():
            run.advance(session.steps, note)
            if session.steps < run.total_steps and session.has_just_passed(checkpoints):
                checkpoint()
        weights = checkpoint()
    with suppress(ModuleNotFoundError):  # the curve is in run.json all the same
        run.plot()
    return weights


def _train_in_memory(record: Json) -> Weights:
    began = time.process_time()
    session = Solo(record, None)
    bar = tqdm(total=session.recipe.steps, unit="step", unit_scale=True, disable=None)
    with bar, threadpool_limits(1):
        for note in session.rounds():
            bar.set_postfix_str(note, refresh=False)
            bar.update(min(session.steps, session.recipe.steps) - bar.n)
    return session.weights(origin_of(record, session.steps, time.process_time() - began))
