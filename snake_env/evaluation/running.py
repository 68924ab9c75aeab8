"""Scoring a player over many games."""

import bisect
import warnings
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from tqdm import tqdm

from snake_env import baselines
from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.base.pool import MOST_WORKERS
from snake_env.evaluation.playing import Table, play_elsewhere
from snake_env.evaluation.results import Evaluation
from snake_env.evaluation.scorekeeper import Outcome
from snake_env.evaluation.trial import Trial, settle
from snake_env.players.seat import Seat
from snake_env.replay import Replay, replay_of
from snake_env.rules import Options, make_rules
from snake_env.wrappers.single import SingleWrappers, Wrapper


def evaluate(
    player: object,
    episodes: int = 100,
    seed: int = 0,
    *,
    env: str | None = None,
    each_level: bool | int = False,
    batched: bool = False,
    sample: bool = False,
    workers: int = 1,
    ray: str | bool = False,
    max_episode_steps: int | None = None,
    save_lost: files.PathLike | None = None,
    keep_worst: int = 0,
    progress: bool = True,
    wrappers: Sequence[Wrapper] | None = None,
    vector_wrappers: VectorWrappers | None = None,
    vec_normalize: object = None,
    **options: Unpack[Options],
) -> Evaluation:
    """Score a player over games with the seeds `seed`, `seed + 1` and so on.

    `player` is a baseline's name, "file.py", "file.py:Name", "module:Name", a training run's
    folder, weights, an SB3 zip, a Battlesnake server's URL, an object with `act(board)` or
    `predict(observation)`, a class of such objects, or a function of the observation.

    The game is that of `env`, a registered id, or else the one that the player learned on.
    Options beside either win, and `max_episode_steps` counts moves; -1 lifts a run's limit. With
    `each_level`, every level is played once, or that many times, in place of `episodes` games.

    If `batched`, the player is `policy(observations, masks)` or `policy(observations)`, and returns
    an action for each game, or a row of logits. Each game keeps its row. Any `reset(done)` of its
    is called with a flag for each row whose game is over, and with all set before the first move.
    With `sample`, a network's actions are drawn from its probabilities, by the game's seed.

    `ray` is a cluster's address, or True to start Ray here. `save_lost` is a folder for replays.
    The result has replays of the `keep_worst` games with the lowest scores, as `worst`.
    Each of `wrappers` is called with the env of one game, and each of `vector_wrappers` with a
    batch. `vec_normalize` is the VecNormalize that a model was trained under, or its file.
    After Ctrl-C, the result holds the games that had finished and says that it is `interrupted`.
    """
    own: Json = dict(options)
    how = {"batched": checks.flag("batched", batched), "sample": checks.flag("sample", sample)}
    entrant = baselines.resolve(player, env, own, vec_normalize=vec_normalize, **how)
    games: Json = {"episodes": episodes, "seed": seed, "each_level": each_level}
    trial = settle(own, env, [entrant.learned_with], max_episode_steps=max_episode_steps, **games)
    listed: VectorWrappers = checks.callables("vector_wrappers", vector_wrappers)
    if single := checks.callables("wrappers", wrappers):
        if listed:
            raise ValueError("wrappers are for one game: give a batch vector_wrappers alone")
        listed = (partial(SingleWrappers, wrappers=single),)
    trial, listed = trial.under(listed, entrant.options, own.get("skip_forced", False))
    seat = Seat(replace(entrant, wrappers=listed), trial.options, trial.wrappers)
    return score(trial, seat, workers, ray, save_lost, keep_worst, progress)


def table_for(
    player: object, env: str | None, options: Json, vec_normalize: object, **games: Any
) -> Table:
    """Where a player's games are recorded, and not scored. `games` are those of `settle`."""
    entrant = baselines.resolve(player, env, options, vec_normalize=vec_normalize)
    trial = settle(options, env, [entrant.learned_with], **games)
    return Table(trial, Seat(entrant, trial.options), record=True)


def score(
    trial: Trial,
    seat: Seat,
    workers: int = 1,
    ray: str | bool = False,
    save_lost: files.PathLike | None = None,
    keep_worst: int = 0,
    progress: bool = True,
) -> Evaluation:
    """The other arguments are those of `evaluate`, and change no game."""
    workers = checks.whole_number("workers", workers, 1, MOST_WORKERS)
    keep_worst = checks.whole_number("keep_worst", keep_worst, 0, 1000)
    if save_lost is not None:
        Path(save_lost).mkdir(parents=True, exist_ok=True)
    entrant = seat.entrant
    table = Table(trial, seat, record=save_lost is not None or keep_worst > 0)
    stream = play_elsewhere(table, workers, ray) if ray or workers > 1 else table.play(trial.seeds)
    games: list[Outcome] = []
    worst: list[Outcome] = []
    looks: Json = {"desc": checks.in_one_line(entrant.name), "unit": "game", "leave": False}
    bar = tqdm(total=len(trial.seeds), delay=1, disable=None if progress else True, **looks)
    table.on_game = bar.update
    try:
        with bar, closing(stream):
            for outcome in stream:
                games.append(replace(outcome, recording=None))
                bisect.insort(worst, outcome, key=_worst_first)
                del worst[keep_worst:]
                if save_lost is not None and outcome.ending != "WON":
                    _replay_of(seat, outcome, Path(save_lost, f"seed-{outcome.seed}.json"))
    except KeyboardInterrupt:
        if not games:
            raise
        warnings.warn(f"interrupted after {len(games)} of {len(trial.seeds)} games", stacklevel=3)
    fit = seat.fit
    who = {"name": entrant.name, "fingerprint": entrant.fingerprint, "sample": entrant.sample}
    return Evaluation(
        player=entrant.name,
        options=make_rules(**fit.options).options | {"max_episode_steps": trial.max_moves},
        games=tuple(games),
        interrupted=len(games) < len(trial.seeds),
        worst=tuple(filter(None, (_replay_of(seat, game) for game in worst))),
        trial=trial.record(fit.changes),
        entrant=who | fit.record(),
    )


def _worst_first(game: Outcome) -> tuple[bool, int, int]:
    """Losses by their scores, and then wins by their lengths."""
    is_won = game.ending == "WON"
    return is_won, 0 if is_won else game.score, -game.moves


def _replay_of(seat: Seat, game: Outcome, path: Path | None = None) -> Replay | None:
    """It is saved too, if there is a path. Neither is worth the other games."""
    assert game.recording is not None
    with files.only_warning(f"the game with seed {game.seed} was not saved"):
        replay = replay_of(seat.rules, *game.recording, seat.entrant.name)
        if path:
            files.save_as_new(path, replay.save)
        return replay
    return None
