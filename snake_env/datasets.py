"""Writing games as a Minari dataset."""

import itertools
import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from snake_env import baselines
from snake_env.base import checks, interrupts
from snake_env.base.extras import needs_extra
from snake_env.base.files import Json
from snake_env.env import unwrap
from snake_env.evaluation.playing import Table
from snake_env.evaluation.trial import settle
from snake_env.players.seat import Seat
from snake_env.replay import Replay
from snake_env.replay.recording import Recording
from snake_env.rules.geometry import LETTERS
from snake_env.rules.options import OPTIONS
from snake_env.rules.ruleset import action_toward

with needs_extra("data"):
    import h5py  # noqa: F401
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path

_PIECE_BYTES = 2**25
_OTHER_BYTES_A_STEP = 600


def write_dataset(
    sources: Sequence[str],
    dataset_id: str,
    *,
    options: Json,
    episodes: int | None,
    seed: int | None,
    max_episode_steps: int | None,
    vec_normalize: Path | None,
    overwrite: bool,
) -> tuple[int, int, Path]:
    """Return the episodes and steps written, and where. The dataset appears whole or not at all."""
    if not re.fullmatch(r"(\w[-\w]{2,}/)*\w[-\w]*-v(0|[1-9]\d*)", dataset_id):
        raise ValueError(f"--id must look like snake/planner-v0, not {checks.show(dataset_id)}")
    folder = get_dataset_path(dataset_id)
    if folder.exists() and not overwrite:
        raise ValueError(f"{dataset_id} exists in {folder}; raise its version, or use --overwrite")
    sources = [name for source in sources for name in _expand(source)]
    if all(source.lower().endswith(".json") for source in sources):
        if (episodes, seed, max_episode_steps) != (None, None, None):
            raise ValueError("--episodes, --seed and --max-episode-steps are for a player")
        options, recordings = _from_replays(sources, options)
        name = "recorded games"
        episodes = len(sources)
    elif len(sources) == 1:
        entrant = baselines.resolve(sources[0], None, options, vec_normalize=vec_normalize)
        episodes = episodes or 100
        seeds: Json = {"episodes": episodes, "seed": seed or 0}
        trial = settle(
            options, None, [entrant.learned_with], max_episode_steps=max_episode_steps, **seeds
        )
        seat = Seat(entrant, trial.options)
        name = entrant.name
        options = seat.fit.options
        max_episode_steps = max_episode_steps or entrant.learned_with.get("max_episode_steps")
        games = Table(trial, seat, record=True).play(trial.seeds)
        recordings = (game.recording for game in games if game.recording)
    else:
        raise ValueError("give one player, or any number of replays whose names end in .json")

    env = gym.make("snake_env/Snake-v0", max_episode_steps=max_episode_steps, **options)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=get_dataset_path().resolve()) as drafts:
        with patch.dict(os.environ, MINARI_DATASETS_PATH=drafts), warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* is set to None")  # an author, a permalink
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                [],
                env,
                algorithm_name=name,
                description=f"Snake, played by {name}",
                jpeg_encoding=False,  # which would change pixels
            )
            for start, moves in tqdm(
                recordings, total=episodes, delay=1, leave=False, disable=None
            ):
                _write_episode(dataset.storage, env, start, moves)
            steps = dataset.storage.total_steps
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        _move_in(Path(drafts, dataset_id), folder, Path(drafts, ".replaced") if overwrite else None)
    return episodes, int(steps), folder


def _move_in(draft: Path, folder: Path, aside: Path | None) -> None:
    """Any old dataset goes `aside`, and comes back if the new one can't take its place."""
    with interrupts.deferred(), ExitStack() as undo:
        if aside and folder.exists():
            folder.rename(aside)
            undo.callback(aside.rename, folder)
        draft.rename(folder)
        undo.pop_all()


def _expand(source: str) -> list[str]:
    """A folder of replays stands for them; a training run's folder is a player."""
    is_run = Path(source, "run.json").exists()
    return [source] if is_run else sorted(map(str, Path(source).glob("*.json"))) or [source]


def _from_replays(paths: Sequence[str], options: Json) -> tuple[Json, Iterator[Recording]]:
    for name in options:
        if OPTIONS[name].changes == "game" and name != "starve_after":
            raise ValueError(f"replays fix the game, so {name} can't be set; views and rewards can")
    first = Replay.load(paths[0]).options | options

    def recordings() -> Iterator[Recording]:
        for path in paths:
            replay = Replay.load(path)
            own = replay.options | options
            if differing := [name for name in own | first if own.get(name) != first.get(name)]:
                hint = "; add --starve-after never" if differing == ["starve_after"] else ""
                raise ValueError(f"{path} differs from {paths[0]} in {', '.join(differing)}{hint}")
            if not replay.moves:
                raise ValueError(f"{path} has no moves")
            yield replay.start, replay.moves

    return first, recordings()


def _write_episode(storage: Any, env: gym.Env, start: Json, moves: str) -> None:
    """In pieces, so that memory does not grow with the game."""
    seed = checks.whole_number("a Minari seed", start["seed"], 0, 2**64 - 1)
    position = {key: cells for key, cells in start.items() if key != "seed"} or None
    first, info = env.reset(seed=seed, options=position)
    number = int(storage.total_episodes)
    steps = _steps(env, start, moves, info["length"])
    about: Json = {"seed": seed, "options": position}  # goes with the first piece
    total = 0
    while piece := list(
        itertools.islice(steps, 1 + _PIECE_BYTES // (first.nbytes + _OTHER_BYTES_A_STEP))
    ):
        actions, seen, rewards, terminations, truncations, infos = map(
            list, zip(*piece, strict=True)
        )
        if about:
            seen = [first, *seen]
            infos = [info, *infos]
        buffer = EpisodeBuffer(
            id=number,
            **about,
            observations=np.array(seen),
            actions=np.array(actions),
            rewards=rewards,
            terminations=terminations,
            truncations=truncations,
            infos={key: np.array([each[key] for each in infos]) for key in info},
        )
        storage.update_episodes([buffer])
        about = {}
        total += len(piece)
    storage.update_episode_metadata([{"total_steps": total}], [number])  # not the last piece's


def _steps(env: gym.Env, start: Json, moves: str, length: int) -> Iterator[tuple[Any, ...]]:
    """Each action, and what `step` gives for it."""
    game = unwrap(env).game
    seed = start["seed"]
    count = 0
    while count < len(moves):
        rules = game.rules
        heading = game.heading()
        direction = LETTERS.index(moves[count])
        turns_back = direction == heading ^ 2 and rules.action_type == "relative"
        if turns_back and (length == 1 or rules.reverse == "fatal"):
            raise ValueError(f"the game with seed {seed} turns back, which relative actions can't")
        action = action_toward(rules, heading, direction)
        observation, reward, terminated, truncated, info = env.step(action)
        length = info["length"]
        count += info.get("moves", 1)
        is_last = count >= len(moves)
        # A game that was cut off among forced moves plays on to the end of that step.
        if is_last and rules.skip_forced:
            last = Replay(rules.options, start, moves)[-1]
            if (last.ending or count == len(moves)) and game.board() != last:
                raise ValueError(
                    f"with skip_forced, the game with seed {seed} goes another way: "
                    "it died where there was just one safe move"
                )
        if (terminated or truncated) and not is_last:
            raise ValueError(f"under these options, the game with seed {seed} ends too early")
        truncated |= is_last and not terminated  # also a game that a person quit
        yield action, observation, reward, terminated, truncated, info
