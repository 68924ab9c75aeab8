"""A session as users run it: with progress, a folder of checkpoints, and a score."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from threadpoolctl import threadpool_limits
from tqdm import tqdm

from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks, files, interrupts
from snake_env.base.files import Json
from snake_env.players import run_record
from snake_env.players.networks import network_of
from snake_env.players.weights import Weights
from snake_env.rules import Options, ids
from snake_env.training.any_env import AnyEnv
from snake_env.training.learner import recipes
from snake_env.training.learner.session import Session
from snake_env.training.log import Log
from snake_env.training.run import MAX_SEED, Run, opened, origin_of
from snake_env.training.solo import Solo

Callback = Callable[[Json], bool | None]
_MOST_CHECKPOINTS = 20
_POINTS = 100  # of the curve in run.json


def train(
    steps: int | None = None,
    seed: int = 0,
    out: files.PathLike | None = None,
    *,
    env: str = "Snake-v0",
    recipe: Mapping[str, Any] | None = None,
    vector_wrappers: VectorWrappers | None = None,
    callback: Callback | None = None,
    resume: files.PathLike | None = None,
    **options: Unpack[Options],
) -> Any:
    """Train a player for the game with these options, in seconds. `evaluate` takes the result.

    `steps` counts decisions; by default, enough for the board. With `out`, write a run to that
    new folder and print its score, as `snake-env train` does.

    `env` is any registered id whose actions are `Discrete`, and options beside it win. `recipe`
    overrides the settings that would be picked. Each of `vector_wrappers` is called with a batch.
    `callback(record)` gets a dict after each update, and ends the run by returning False.

    `resume` is a run's folder. It carries on from its checkpoint, to `steps` in all if given.
    """
    wrappers = checks.callables("vector_wrappers", vector_wrappers)
    if not (callback is None or callable(callback)):
        raise ValueError(f"callback must be a function or None, not {checks.show(callback)}")
    if resume is not None:
        if seed or out or recipe or options or env != "Snake-v0":
            raise ValueError("resume takes the seed, folder, game and recipe from the run")
        record = resumed(Path(resume), steps)
    else:
        given = {"steps": steps, "seed": seed, **options}
        given |= {} if env == "Snake-v0" else {"env": env}
        given |= {"recipe": recipe} if recipe else {}
        command = f"snake_env.train({', '.join(f'{k}={v!r}' for k, v in given.items())})"
        record = plan(command, env, steps, seed, dict(options), recipe, wrappers)
    if (folder := resume or out) is None:
        return network_of(_train_in_memory(record, wrappers, callback))
    with opened(record, Path(folder), is_new=resume is None) as run:
        return network_of(train_in(run, record, wrappers, callback))


def plan(
    command: str,
    env: str | None,
    steps: int | None,
    seed: int,
    options: Json,
    changes: Mapping[str, Any] | None,
    wrappers: VectorWrappers = (),
) -> Json:
    """The record of a new run, all of it checked. With no `env`, it is one of self-play."""
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    if not isinstance(changes, Mapping | None):
        raise ValueError(f"recipe must be a dict of settings, not {checks.show(changes)}")
    changes = dict(changes or {}) | ({} if steps is None else {"steps": steps})
    checks.whole_number("steps", changes.get("steps", 1), 1, recipes.MAX_STEPS)
    about: Json = {"script": "selfplay" if env is None else Session.NAME}
    if ids.is_snake_id(env):
        of_id, limit = ids.options_of(env)
        options = ids.overridden(of_id, options | recipes.options_in(changes, options))
        if (limit := options.pop("max_episode_steps", limit)) is not None:
            about["max_episode_steps"] = checks.whole_number("max_episode_steps", limit, 1)
    elif env is not None:
        about["env"] = env
    kind = kind_of(about)
    options, settings, untuned = kind.plan(options, changes, wrappers)
    record = run_record.new_record(kind.NAME, command, seed, options, settings) | about
    session = kind(record, wrappers, None)
    if session.wrapper_names:
        record |= {"wrappers": session.wrapper_names, "changes": session.changes}
    if untuned:
        message = f"the learner has no good recipe for {' or '.join(untuned)}, so it may often lose"
        warnings.warn(message, stacklevel=3)
    return record


def kind_of(record: Json) -> Any:
    """The class of session that trains this run."""
    if record["script"] == Session.NAME:
        return AnyEnv if "env" in record else Solo
    from snake_env.training.selfplay import SelfPlay  # the arena takes long to load

    if record["script"] != SelfPlay.NAME:
        raise ValueError(f"it is a {record['script']} run: resume it with the script that began it")
    return SelfPlay


def resumed(folder: Path, steps: int | None) -> Json:
    """The record of a run that is to go on, to `steps` in all if given."""
    record = run_record.read_record(folder)
    with files.naming(folder):
        kind_of(record)  # refuses a script's run
        if steps is not None:
            recipe = recipes.recipe_from(record["settings"])
            if checks.whole_number("steps", steps, 1, recipes.MAX_STEPS) < recipe.steps:
                raise ValueError(f"steps counts the whole run, so give {recipe.steps:,} or more")
            record["settings"] = asdict(recipe.extended_to(steps))
    return record


def train_in(
    run: Run, record: Json, wrappers: VectorWrappers = (), callback: Callback | None = None
) -> Weights:
    """Train to the run's end, from its last checkpoint if it has one."""
    saved = run.saved_player()
    with files.naming(run.folder):
        session = kind_of(record)(record, wrappers, saved)
        has_same_games = session.changes == record.get("changes", session.changes)
        if session.wrapper_names != record.get("wrappers", []) or not has_same_games:
            raise ValueError(
                "a run carries on under the wrappers that it began with, and no others"
            )
    log = Log(run.folder, session.steps)
    checkpoints = min(max(1, run.total_steps // session.STEPS_A_CHECKPOINT), _MOST_CHECKPOINTS)
    with threadpool_limits(1):  # more threads are slower on small matrices, and round otherwise
        for update, is_last in _updates(session, callback):
            log.add(update)
            run.advance(session.steps, _in_words(update))
            if is_last:
                break
            if session.has_just_passed(checkpoints):
                _checkpoint(run, session, log, is_last=False)
            elif session.has_just_passed(_POINTS):
                run.note_point(session.steps, log.take_point())
                losses = {f"training_{name}": update[name] for name in ("entropy", "value_loss")}
                run.tensorboard.add(session.steps, losses)
        weights = _checkpoint(run, session, log, is_last=True)
    with suppress(ModuleNotFoundError):  # the curve is in run.json all the same
        run.plot()
    return weights


def _checkpoint(run: Run, session: Session, log: Log, is_last: bool) -> Weights:
    def merit(point: Json) -> list[float]:
        return [point.get(name, -float("inf")) for name in session.MEASURES]

    weights = session.weights(run.origin(session.steps))
    with interrupts.deferred():
        weights.save(run.folder / "player.npz")
        log.save()
        run.note_point(session.steps, log.take_point())
        run.save_record()  # scoring takes long, and the curve must reach as far as the weights
    results = session.results(run, weights, is_last)
    best = run.folder / "best.npz"
    is_best = all(merit(results) >= merit(point) for point in session.record["curve"])
    with interrupts.deferred():
        if results and (is_best or not best.exists()):
            weights.save(best)
        run.add_point(session.steps, results)
    return weights


def _train_in_memory(record: Json, wrappers: VectorWrappers, callback: Callback | None) -> Weights:
    began = time.process_time()
    session = kind_of(record)(record, wrappers, None)
    bar = tqdm(total=session.recipe.steps, unit="step", unit_scale=True, disable=None)
    with bar, threadpool_limits(1):
        for update, _ in _updates(session, callback):
            if note := _in_words(update):
                bar.set_postfix_str(note, refresh=False)
            bar.update(min(session.steps, session.recipe.steps) - bar.n)
    return session.weights(origin_of(record, session.steps, time.process_time() - began))


def _updates(session: Any, callback: Callback | None) -> Iterator[tuple[Json, bool]]:
    """The record of each, and whether it is the last."""
    with closing(session.rounds()) as rounds:
        for update in rounds:
            answer = callback(dict(update)) if callback else None
            is_stopped = answer is not None and not answer
            yield update, is_stopped or session.steps >= session.recipe.steps
            if is_stopped:
                return


def _in_words(update: Json) -> str:
    """For the progress bar. It is empty if no game has ended."""
    if update["score"] is None:
        return ""
    wins = "" if update["win_rate"] is None else f", wins {update['win_rate']:.0%}"
    board = f" on {update['width']}x{update['height']}" if "width" in update else ""
    return f"score {update['score']:.1f}{wins}{board}"
