"""Writing games as a Minari dataset."""

import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from tqdm import tqdm

from snake_env.base import checks, files, interrupts
from snake_env.base.extras import needs_extra
from snake_env.base.files import Json
from snake_env.base.pool import pool_for
from snake_env.base.process import WorkerDied
from snake_env.env import unwrap
from snake_env.evaluation.running import table_for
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

_DRAFT = ".draft-"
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
        episodes = episodes or 100
        seeds: Json = {"episodes": episodes, "seed": seed or 0}
        table = table_for(
            sources[0], None, options, vec_normalize, max_episode_steps=max_episode_steps, **seeds
        )
        entrant = table.seat.entrant
        name = entrant.name
        options = table.seat.fit.options
        max_episode_steps = max_episode_steps or entrant.learned_with.get("max_episode_steps")
        games = table.play(table.trial.seeds)
        recordings = (game.recording for game in games if game.recording)
    else:
        raise ValueError("give one player, or any number of replays whose names end in .json")

    with _drafts_folder() as drafts:
        writer = _Writer(
            drafts, dataset_id, name, options | {"max_episode_steps": max_episode_steps}
        )
        bar = tqdm(recordings, total=episodes, delay=1, leave=False, disable=None)
        with bar:
            steps = _write_elsewhere(writer, bar)
        namespace = dataset_id.rpartition("/")[0]
        if namespace and namespace not in minari.namespace.list_local_namespaces():
            minari.namespace.create_namespace(namespace)
        _move_in(Path(drafts, dataset_id), folder, Path(drafts, ".replaced") if overwrite else None)
    return episodes, steps, folder


@contextmanager
def _drafts_folder() -> Iterator[Path]:
    """Beside the datasets. Those that killed commands left there are removed."""
    home = get_dataset_path().resolve()
    for lock in home.glob(f"{_DRAFT}*/{files.LOCK_NAME}"):
        with suppress(ValueError, OSError):  # it is still being written
            with files.holding(lock.parent, "writing"):
                pass
            shutil.rmtree(lock.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_DRAFT, dir=home) as folder,
        files.holding(Path(folder), "writing"),
    ):
        yield Path(folder)


def _write_elsewhere(writer: "_Writer", recordings: Iterable[Recording]) -> int:
    """Return the steps written. HDF5 crashes a process whose disk is full, so it gets its own."""
    with pool_for(lambda: writer, 1, ray=False) as pool:
        try:
            return max(pool.submit(recording).result() for recording in recordings)
        except WorkerDied as death:
            raise ValueError(
                f"the dataset can't be written, and the disk may be full: {death}"
            ) from None


@dataclass
class _Writer:
    folder: Path
    dataset_id: str
    player: str
    options: Json

    def __call__(self, recording: Recording) -> int:
        """Return the steps so far."""
        try:
            _write_episode(self._storage, self._env, *recording)
            return int(self._storage.total_steps)
        except (OSError, RuntimeError) as error:
            number = re.search(r"errno =? ?(\d+)", str(error), re.IGNORECASE)  # among HDF5's words
            reason = os.strerror(int(number[1])) if number else error
            raise ValueError(f"the dataset can't be written: {reason}") from None

    @cached_property
    def _env(self) -> gym.Env:
        return gym.make("snake_env/Snake-v0", **self.options)

    @cached_property
    def _storage(self) -> Any:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # or HDF5 would print pages as it fails
        os.environ["MINARI_DATASETS_PATH"] = str(self.folder)
        dataset = minari.create_dataset_from_buffers(
            self.dataset_id,
            [],
            self._env,
            algorithm_name=self.player,
            description=f"Snake, played by {self.player}",
            jpeg_encoding=False,  # which would change pixels
        )
        dataset.storage.update_metadata(_reference_returns(self._env))
        return dataset.storage


def _reference_returns(env: gym.Env) -> Json:
    """For `minari.get_normalized_score`: those of dying at once, and of a win."""
    env.reset(seed=0)
    board = unwrap(env).board
    rules = board.rules
    foods = np.count_nonzero(~board.obstacles) - len(board.snake)
    least, most = rules.reward_death, float(foods * rules.reward_food + rules.reward_win)
    return {"ref_min_score": least, "ref_max_score": most} if least < most else {}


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
