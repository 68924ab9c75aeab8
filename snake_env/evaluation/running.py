"""Scoring a player over many games."""

import bisect
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from tqdm import tqdm

from snake_env import baselines, files
from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks
from snake_env.evaluation.each_level import seeds_for_each_level
from snake_env.evaluation.episodes import play_games
from snake_env.evaluation.jobs import Job, play_elsewhere
from snake_env.evaluation.outcome import Outcome
from snake_env.evaluation.player_setup import PlayerSetup, Wrapper
from snake_env.evaluation.results import Evaluation
from snake_env.replay import Replay, replay_of
from snake_env.rules import Options
from snake_env.workers.pool import MOST_WORKERS

MAX_EPISODES = 10_000_000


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

    `player` is a baseline's name, "file.py:Name", "module:Name", a training run's folder, an
    object with `act(board)` or `predict(observation)`, or a function of the observation.
    `env` is a registered id, and options beside it win. With `each_level`, every one of the env's
    levels is played once, or that many times, in place of `episodes` games on levels at random.

    If `batched`, the player is `policy(observations, masks)`, and returns an action for each game,
    or a row of logits. Each game keeps its row. If it has `reset(done)`, that is called with a
    flag for each row whose game is over, and with all of them set before the first move.
    With `sample`, a network's actions are drawn from its probabilities, by the game's seed.

    `ray` is a cluster's address, or True to start Ray here. `save_lost` is a folder for replays.
    The result has replays of the `keep_worst` games with the lowest scores, as `worst`.
    Each of `wrappers` is called with the env of one game, and each of `vector_wrappers` with a
    batch. `vec_normalize` is the VecNormalize that a model was trained under, or its file.
    After Ctrl-C, the result holds the games that had finished and says that it is `interrupted`.
    """
    episodes = checks.whole_number("episodes", episodes, 1, MAX_EPISODES)
    seed = checks.whole_number("seed", seed, 0)
    workers = checks.whole_number("workers", workers, 1, MOST_WORKERS)
    keep_worst = checks.whole_number("keep_worst", keep_worst, 0, 1000)
    setup = PlayerSetup(
        player,
        dict(options),
        max_episode_steps,
        env=env,
        wrappers=wrappers,
        vector_wrappers=vector_wrappers,
        vec_normalize=vec_normalize,
        batched=batched,
        sample=sample,
    )
    if save_lost is not None:
        Path(save_lost).mkdir(parents=True, exist_ok=True)

    seeds: Sequence[int] = range(seed, seed + episodes)
    if each_level is not False:
        times = checks.whole_number("each_level", 1 if each_level is True else each_level, 1)
        seeds = seeds_for_each_level(setup.rules, times, seed)
        episodes = len(seeds)
    record = save_lost is not None or keep_worst > 0
    if ray or workers > 1:
        # On Ray, any but a baseline goes by value, since other machines may not have its file.
        source = setup.player if ray and player not in baselines.NAMES else player
        stream = play_elsewhere(Job(source, setup, record), seeds, workers, ray)
    else:
        stream = play_games(setup, seeds, record)
    games: list[Outcome] = []
    worst: list[Outcome] = []
    quiet = None if progress else True  # None: only on a terminal
    bar = tqdm(
        desc=checks.printable(setup.name),
        total=episodes,
        unit="game",
        delay=1,
        leave=False,
        disable=quiet,
    )
    try:
        with bar, closing(stream):
            for outcome in stream:
                games.append(replace(outcome, recording=None))
                bisect.insort(worst, outcome, key=_worst_first)
                del worst[keep_worst:]
                bar.update()
                if save_lost is not None and outcome.ending != "WON":
                    _save_replay(setup, outcome, Path(save_lost))
    except KeyboardInterrupt:
        if not games:
            raise
        warnings.warn(f"interrupted after {len(games)} of {episodes} games", stacklevel=2)
    return Evaluation(
        player=setup.name,
        options=setup.rules.options | {"max_episode_steps": setup.max_steps},
        games=tuple(games),
        interrupted=len(games) < episodes,
        worst=tuple(filter(None, (_replay_of(setup, game) for game in worst))),
    )


def _worst_first(game: Outcome) -> tuple[bool, int, int]:
    return game.ending == "WON", game.score, -game.steps


def _replay_of(setup: PlayerSetup, game: Outcome) -> Replay | None:
    assert game.recording is not None
    with _not_fatal(game):
        return replay_of(setup.rules, *game.recording, setup.name)
    return None


def _save_replay(setup: PlayerSetup, game: Outcome, folder: Path) -> None:
    if replay := _replay_of(setup, game):
        with _not_fatal(game):
            files.save_as_new(folder / f"seed-{game.seed}.json", replay.save)


def _not_fatal(game: Outcome) -> AbstractContextManager[None]:
    return files.only_warning(f"the game with seed {game.seed} was not saved")
