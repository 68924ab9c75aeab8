"""Writing games as a Minari dataset."""

import os
import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from snake_env import checks
from snake_env.evaluation.episodes import Contestant, play_games
from snake_env.extras import needs_extra
from snake_env.recording import unwrap
from snake_env.replay import LETTERS, Replay
from snake_env.rules import VIEW_OPTIONS, action_toward

with needs_extra("data"):
    import h5py  # noqa: F401
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path

Recording = tuple[dict[str, Any], str]  # a replay's start and moves


def write_dataset(
    sources: Sequence[str],
    dataset_id: str,
    *,
    options: dict[str, Any],
    episodes: int | None,
    seed: int | None,
    max_episode_steps: int | None,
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
        name, episodes = "recorded games", len(sources)
    elif len(sources) == 1:
        contestant = Contestant(sources[0], options, max_episode_steps)
        name, options, episodes, seed = (
            contestant.name,
            contestant.options,
            episodes or 100,
            seed or 0,
        )
        games = play_games(contestant, range(seed, seed + episodes), keep_moves=True)
        recordings = (({"seed": game.seed}, game._moves) for game in games)
    else:
        raise ValueError("give one player, or any number of replays whose names end in .json")

    env = gym.make("snake_env/Snake-v0", max_episode_steps=max_episode_steps, **options)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=get_dataset_path()) as drafts:
        with mock.patch.dict(os.environ, MINARI_DATASETS_PATH=drafts), warnings.catch_warnings():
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
                dataset.storage.update_episodes([_buffer(env, start, moves)])
            steps = dataset.storage.total_steps
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        if overwrite and folder.exists():
            folder.rename(Path(drafts, ".replaced"))
        Path(drafts, dataset_id).rename(folder)
    return episodes, int(steps), folder


def _expand(source: str) -> list[str]:
    """A folder of replays stands for them; a training run's folder is a player."""
    is_run = Path(source, "run.json").exists()
    return [source] if is_run else sorted(map(str, Path(source).glob("*.json"))) or [source]


def _from_replays(
    paths: Sequence[str], options: dict[str, Any]
) -> tuple[dict[str, Any], Iterator[Recording]]:
    for name in options:
        if name not in (*VIEW_OPTIONS, "starve_after") and not name.startswith("reward_"):
            raise ValueError(f"replays fix the game, so {name} can't be set; views and rewards can")
    first = Replay.load(paths[0]).options | options

    def recordings() -> Iterator[Recording]:
        for path in paths:
            replay = Replay.load(path)
            if differing := [k for k, v in (replay.options | options).items() if first[k] != v]:
                hint = "; add --starve-after never" * (differing == ["starve_after"])
                raise ValueError(f"{path} differs from {paths[0]} in {', '.join(differing)}{hint}")
            if not replay.moves:
                raise ValueError(f"{path} has no moves")
            yield replay.start, replay.moves

    return first, recordings()


def _buffer(env: gym.Env[Any, Any], start: dict[str, Any], moves: str) -> Any:
    seed = checks.whole_number("a Minari seed", start["seed"], 0, 2**64 - 1)
    position = {key: cells for key, cells in start.items() if key != "seed"} or None
    observation, info = env.reset(seed=seed, options=position)
    actions: list[int] = []
    steps: list[Any] = []
    for letter in moves:
        if steps and any(steps[-1][2:4]):
            raise ValueError(f"under these options, the game with seed {seed} ends too early")
        board, direction = unwrap(env).board, LETTERS.index(letter)
        actions.append(action_toward(board.rules, board.heading, direction))
        turns_back = direction == board.heading ^ 2 and board.rules.action_type == "relative"
        if turns_back and (len(board.snake) == 1 or board.rules.reverse == "fatal"):
            raise ValueError(f"the game with seed {seed} turns back, which relative actions can't")
        steps.append(env.step(actions[-1]))
    observations, rewards, terminations, truncations, infos = map(list, zip(*steps, strict=True))
    truncations[-1] = truncations[-1] or not terminations[-1]  # also a game that a person quit
    return EpisodeBuffer(
        seed=seed,
        options=position,
        observations=np.array([observation, *observations]),
        actions=np.array(actions),
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
        infos={key: np.array([each[key] for each in [info, *infos]]) for key in info},
    )
