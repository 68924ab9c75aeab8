"""Writing games as a Minari dataset."""

import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from snake_env import checks, patching
from snake_env.env import unwrap
from snake_env.evaluation.episodes import play_games
from snake_env.evaluation.player_setup import PlayerSetup
from snake_env.extras import needs_extra
from snake_env.files import Json
from snake_env.recording import Recording
from snake_env.replay import Replay
from snake_env.rules.geometry import LETTERS
from snake_env.rules.options import OPTIONS
from snake_env.rules.ruleset import action_toward

with needs_extra("data"):
    import h5py  # noqa: F401
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path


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
        name, episodes = "recorded games", len(sources)
    elif len(sources) == 1:
        setup = PlayerSetup(sources[0], options, max_episode_steps, vec_normalize=vec_normalize)
        name, options = setup.name, setup.options
        episodes, seed = episodes or 100, seed or 0
        games = play_games(setup, range(seed, seed + episodes), record=True)
        recordings = (game.recording for game in games if game.recording)
    else:
        raise ValueError("give one player, or any number of replays whose names end in .json")

    env = gym.make("snake_env/Snake-v0", max_episode_steps=max_episode_steps, **options)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=get_dataset_path()) as drafts:
        with patching.environment(MINARI_DATASETS_PATH=drafts), warnings.catch_warnings():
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
                hint = "; add --starve-after never" * (differing == ["starve_after"])
                raise ValueError(f"{path} differs from {paths[0]} in {', '.join(differing)}{hint}")
            if not replay.moves:
                raise ValueError(f"{path} has no moves")
            yield replay.start, replay.moves

    return first, recordings()


def _buffer(env: gym.Env, start: Json, moves: str) -> EpisodeBuffer:
    seed = checks.whole_number("a Minari seed", start["seed"], 0, 2**64 - 1)
    position = {key: cells for key, cells in start.items() if key != "seed"} or None
    observation, info = env.reset(seed=seed, options=position)
    actions: list[int] = []
    steps: list[tuple] = []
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
