"""One training run and its folder."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks, files, interrupts
from snake_env.base.files import Json
from snake_env.evaluation import evaluate
from snake_env.players import run_record
from snake_env.players.policy import Policy
from snake_env.players.weights import Weights
from snake_env.rules import make_rules
from snake_env.training import curves
from snake_env.version import __version__

MAX_SEED = run_record.MAX_SEED
EVALUATION_SEED = 10**9  # far from the scoreboard's seeds
EVALUATION_GAMES = 200
EVALUATION_STEPS = 20_000  # ends a game that neither dies nor starves
_SLOW_TO_SCORE = 2500  # cells


class Run:
    """The folder holds run.json (settings and curve), curve.png, logs and the latest player."""

    def __init__(self, folder: Path, record: Json) -> None:
        self.folder = folder
        self.seed: int = record["seed"]
        self.options: Json = record["options"]
        self.settings: Json = record["settings"]  # those that the script had when the run began
        self.total_steps: int = record["settings"]["steps"]
        self._record = record
        self._cpu_before = record["cpu_seconds"] - time.process_time()
        self._bar = tqdm(total=self.total_steps, unit="step", unit_scale=True, disable=None)
        self.tensorboard = curves.TensorBoardLog(folder / "tensorboard")

    def advance(self, steps: int, note: str = "") -> None:
        """Move the progress bar to `steps`."""
        if note:
            self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(min(steps, self.total_steps) - self._bar.n)

    def say(self, text: str) -> None:
        """Print a line above the progress bar."""
        self._bar.write(text)

    def evaluate(
        self,
        policy: Callable[[np.ndarray, np.ndarray], Any] | Policy,
        count: int = EVALUATION_GAMES,
        most_moves: int | None = None,
        vector_wrappers: VectorWrappers = (),
    ) -> dict[str, float]:
        """Mean score, win rate and length of games that training never sees.

        `policy(observations, masks)` gives an action for each game.
        """
        cells = make_rules(**self.options).open_cells
        limit = most_moves or max(EVALUATION_STEPS, cells**2)
        if cells > _SLOW_TO_SCORE:
            self.say(f"Scoring {count} games of up to {limit:,} moves.")
        how: Json = {"max_episode_steps": limit, "vector_wrappers": vector_wrappers, **self.options}
        result = evaluate(
            policy, count, EVALUATION_SEED, env="snake_env/Snake-v0", batched=True, **how
        )
        if result.interrupted:
            raise KeyboardInterrupt
        moves = sum(game.moves for game in result.games) / count
        return {"score": result.score.mean, "win_rate": result.win_rate.mean, "moves_a_game": moves}

    def training_seed(self, steps: int) -> int:
        return training_seed(self.seed, steps)

    def has_a_checkpoint(self) -> bool:
        return any((self.folder / name).exists() for name in run_record.CHECKPOINTS)

    def saved_player(self) -> Weights | None:
        """The latest player.npz, if the run is being resumed."""
        path = self.folder / "player.npz"
        if not path.exists():
            if any(point["steps"] for point in self._record["curve"]):
                raise ValueError(f"{path} is missing, so the run can't carry on from where it was")
            return None
        weights = Weights.load(path)
        if any(weights.origin.get(key) != self._record[key] for key in ("command", "seed")):
            maker = checks.show(weights.origin.get("command"))
            raise ValueError(f"{path} is from another run, which {maker} began")
        return weights

    def earlier_player(self, source: str) -> Weights:
        """Load another run's player to build on, and credit it in every player saved here."""
        path = Path(source)
        weights = Weights.load(path / "player.npz" if path.is_dir() else path)
        self._record["started_from"] = weights.origin
        return weights

    def origin(self, steps: int) -> Json:
        """What made a player that is saved now."""
        return origin_of(self._record, steps, self._cpu_seconds())

    def save_player(
        self, steps: int, kind: str, arrays: dict[str, np.ndarray], **settings: object
    ) -> None:
        """Write player.npz, which `snake-env watch` and `eval` play without PyTorch."""
        weights = Weights(kind, arrays, self.options, settings, self.origin(steps))
        weights.save(self.folder / "player.npz")

    def record(self, steps: int, results: dict[str, float]) -> None:
        """Add a point to the curve: on screen, in run.json, in curve.png and in TensorBoard."""
        self.add_point(steps, results)
        try:
            self.plot()
        except ModuleNotFoundError as error:  # the NumPy-only scripts train all the same
            if len(self._record["curve"]) == 1:
                self.say(f"No plot: {error}")

    def add_point(self, steps: int, results: dict[str, float]) -> None:
        """`record` without the picture, which takes long."""
        self.note_point(steps, results)
        self.save_record()
        point = self._record["curve"][-1]
        figures = [f"{name} {point[name]:.6g}" for name in point if name not in ("steps", "moves")]
        self.say(f"step {steps:>12,}  {'  '.join(figures)}")

    def note_point(self, steps: int, results: dict[str, float]) -> None:
        """Quicker still: it is not printed, and reaches run.json with the next `save_record`."""
        curve = self._record["curve"]
        known = next((point for point in curve if point["steps"] == steps), {"steps": steps})
        earlier = [point for point in curve if point["steps"] < steps]
        self._record["curve"] = [*earlier, known | results]
        self.tensorboard.add(steps, results)

    def save_record(self) -> None:
        self._record["cpu_seconds"] = self._cpu_seconds()
        run_record.write_record(self.folder, self._record)

    def plot(self) -> None:
        with interrupts.deferred():  # Matplotlib can swallow one that comes while it loads
            curves.plot(self._record["curve"], self.folder / "curve.png")

    def close(self) -> None:
        self._bar.close()
        self.tensorboard.close()

    def _cpu_seconds(self) -> float:
        return round(self._cpu_before + time.process_time(), 1)


def origin_of(record: Json, steps: int, cpu_seconds: float) -> Json:
    origin = {"command": record["command"], "seed": record["seed"], "steps": steps}
    origin |= {"cpu_seconds": round(cpu_seconds, 1), "package_version": __version__}
    if "started_from" in record:
        origin["started_from"] = record["started_from"]
    return origin


def training_seed(seed: int, steps: int) -> int:
    """A seed for new games after `steps`, far from any that a person would evaluate on."""
    return ((seed + 1) << 32) + steps


@contextmanager
def opened(record: Json, folder: Path | None, is_new: bool) -> Iterator[Run]:
    """Start or resume a run, which no other process may train meanwhile.

    A new one with no `folder` gets the first free runs/NAME-N.
    """
    was_there = folder is not None and folder.is_dir()
    if is_new or folder is None:
        folder = _new_folder(folder, record)
    try:
        with files.holding(folder, "training"), closing(Run(folder, record)) as run:
            if not (is_new or run.has_a_checkpoint()):
                run.say(f"{folder} has no player.npz to carry on from.")
            yield run
    except ValueError:
        written = list(folder.iterdir())
        if is_new and {path.name for path in written} <= {run_record.FILE_NAME, files.LOCK_NAME}:
            for path in written:  # it was refused before it began, so the name stays free
                path.unlink()
            if not was_there:
                folder.rmdir()
        raise


def _new_folder(wanted: Path | None, record: Json) -> Path:
    numbered = (Path("runs", f"{record['script']}-{number}") for number in itertools.count(1))
    for folder in [wanted] if wanted else numbered:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            is_empty = folder.is_dir() and not any(folder.iterdir())
            if not (wanted and is_empty):
                continue
        run_record.write_record(folder, record)
        return folder
    raise ValueError(f"{wanted} already exists; choose another --out, or use --resume")
