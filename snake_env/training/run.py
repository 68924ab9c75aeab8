"""One training run and its folder."""

import functools
import itertools
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import numpy as np
from click.core import ParameterSource
from filelock import FileLock, Timeout
from tqdm import tqdm

from snake_env import files
from snake_env.baselines.weights import Weights
from snake_env.extras import needs_extra
from snake_env.flags import game_flags
from snake_env.rules import make_rules
from snake_env.vector import SnakeVectorEnv

VERSION = 1
EVALUATION_SEED = 10**9  # far from the scoreboard's seeds
EVALUATION_GAMES = 200
EVALUATION_STEPS = 20_000  # ends a game that neither dies nor starves

_TYPED = ParameterSource.COMMANDLINE
_FIELDS = {"script": str, "command": str, "seed": int, "cpu_seconds": float}
_FIELDS |= {"options": dict, "settings": dict, "curve": list}

BatchPolicy = Callable[[np.ndarray, np.ndarray], np.ndarray]  # observations, masks -> actions


class Run:
    """The folder holds run.json (settings and curve), curve.png, logs and the latest player."""

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self.folder = folder
        self.seed: int = record["seed"]
        self.options: dict[str, Any] = record["options"]
        self.total_steps: int = record["settings"]["steps"]
        self._record = record
        self._cpu_before = record["cpu_seconds"] - time.process_time()
        self._bar = tqdm(total=self.total_steps, unit="step", unit_scale=True, disable=None)
        self._log: Any = None

    def advance(self, steps: int) -> None:
        """Move the progress bar to `steps`."""
        self._bar.update(min(steps, self.total_steps) - self._bar.n)

    def evaluate(self, policy: BatchPolicy) -> dict[str, float]:
        """Mean score, win rate and length of games that training never sees."""
        envs = SnakeVectorEnv(EVALUATION_GAMES, max_episode_steps=EVALUATION_STEPS, **self.options)
        observations, info = envs.reset(seed=EVALUATION_SEED)
        playing = np.ones(EVALUATION_GAMES, np.bool_)
        actions, scores, wins, moves = np.zeros((4, EVALUATION_GAMES), np.int64)
        while playing.any():
            actions[playing] = policy(observations[playing], info["action_mask"][playing])
            observations, _, terminated, truncated, info = envs.step(actions)
            scores[playing], wins[playing] = info["score"][playing], info["is_success"][playing]
            moves += playing
            playing &= ~(terminated | truncated)
        means = {"score": scores.mean(), "win_rate": wins.mean(), "moves_a_game": moves.mean()}
        return {name: float(mean) for name, mean in means.items()}

    def training_seed(self, steps: int) -> int:
        """A seed for new games after `steps`, far from any that a person would evaluate on."""
        return (self.seed + 1 << 32) + steps

    def saved_player(self) -> Weights | None:
        """The latest player.npz, if the run is being resumed."""
        path = self.folder / "player.npz"
        return Weights.load(path) if path.exists() else None

    def earlier_player(self, source: str) -> Weights:
        """Load another run's player to build on, and credit it in every player saved here."""
        path = Path(source)
        weights = Weights.load(path / "player.npz" if path.is_dir() else path)
        self._record["started_from"] = weights.origin
        return weights

    def save_player(
        self, steps: int, kind: str, arrays: dict[str, np.ndarray], **settings: Any
    ) -> None:
        """Write player.npz, which `snake-env watch` and `eval` play without PyTorch."""
        origin = {"command": self._record["command"], "seed": self.seed, "steps": steps}
        origin["cpu_seconds"] = self._cpu_seconds()
        if "started_from" in self._record:
            origin["started_from"] = self._record["started_from"]
        Weights(kind, arrays, self.options, settings, origin).save(self.folder / "player.npz")

    def record(self, steps: int, results: dict[str, float]) -> None:
        """Add a point to the curve: on screen, in run.json, in curve.png and in TensorBoard."""
        curve = [point for point in self._record["curve"] if point["steps"] < steps]
        curve.append({"steps": steps, **results})
        self._record |= {"curve": curve, "cpu_seconds": self._cpu_seconds()}
        files.write_json(self.folder / "run.json", self._record, indent=1)
        figures = "  ".join(f"{name} {value:.6g}" for name, value in results.items())
        self._bar.write(f"step {steps:>12,}  {figures}")
        try:
            self._plot(curve)
            self._log_to_tensorboard(steps, results)
        except ModuleNotFoundError as error:  # the NumPy-only scripts train all the same
            if len(curve) == 1:
                self._bar.write(f"No plot or TensorBoard log: {error}")

    def close(self) -> None:
        self._bar.close()
        if self._log:
            self._log.close()

    def _cpu_seconds(self) -> float:
        return round(self._cpu_before + time.process_time(), 1)

    def _plot(self, curve: list[dict[str, float]]) -> None:
        with needs_extra("train"):
            from matplotlib.figure import Figure
            from matplotlib.ticker import EngFormatter

        names = [name for name in curve[-1] if name != "steps"]
        figure = Figure(figsize=(4 * len(names), 3), layout="constrained")
        for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
            axes.plot([point["steps"] for point in curve], [point[name] for point in curve], ".-")
            axes.set(xlabel="training steps", ylabel=name.replace("_", " "))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        with files.replacing(self.folder / "curve.png") as file:
            figure.savefig(file, format="png")

    def _log_to_tensorboard(self, steps: int, results: dict[str, float]) -> None:
        with needs_extra("train"):
            from tensorboard.summary import Writer

        self._log = self._log or Writer(str(self.folder / "tensorboard"))
        for name, value in results.items():
            self._log.add_scalar(f"eval/{name}", value, steps)
        self._log.flush()


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """Wrap a script's imports, so that it says how to install them and shows no traceback."""
    try:
        with needs_extra(extra):
            yield
    except ModuleNotFoundError as error:
        sys.exit(f"Error: {error}")


def script(name: str, **default_options: Any) -> Callable[[Callable[..., None]], click.Command]:
    """Make a command of `train(run, steps, ...)`, adding the flags that all scripts have."""

    def decorate(train: Callable[..., None]) -> click.Command:
        @click.command(
            context_settings={"show_default": True, "help_option_names": ["-h", "--help"]}
        )
        @click.option("--seed", type=click.IntRange(0, 2**31), default=0)
        @click.option("--out", type=Path, help=f"A new folder for the run [runs/{name}-N].")
        @click.option("--resume", type=Path, help="Carry on with the run in this folder.")
        @game_flags
        @functools.wraps(train)
        def command(
            seed: int,
            out: Path | None,
            resume: Path | None,
            options: dict[str, Any],
            **settings: Any,
        ) -> None:
            if resume:
                folder, record = resume, _reopen(resume, name)
            else:
                options = default_options | options
                make_rules(**options)
                record = files.header("run", VERSION) | {
                    "script": name,
                    "command": shlex.join(["python", *sys.argv]),
                    "seed": seed,
                    "options": options,
                    "settings": settings,
                    "cpu_seconds": 0.0,
                    "curve": [],
                }
                folder = _new_folder(out, name)
                files.write_json(folder / "run.json", record, indent=1)
            record["settings"] = settings | record["settings"]
            _train(train, folder, record, is_new=not resume)

        return command

    return decorate


def _train(train: Callable[..., None], folder: Path, record: dict[str, Any], is_new: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run, quoted = Run(folder, record), shlex.quote(str(folder))
    try:
        with FileLock(folder / ".lock", timeout=0):
            train(run, **record["settings"])
    except Timeout:
        raise ValueError(f"another process is training in {folder}") from None
    except ValueError:
        if is_new and {path.name for path in folder.iterdir()} <= {"run.json", ".lock"}:
            shutil.rmtree(folder)  # refused before it began, so the name stays free
        raise
    except KeyboardInterrupt:
        click.echo(f"\nStopped. Carry on with: python {sys.argv[0]} --resume {quoted}", err=True)
        sys.exit(130)
    finally:
        run.close()
    click.echo(f"Done. Try: snake-env watch {quoted}   or: snake-env eval {quoted}")


def _new_folder(wanted: Path | None, name: str) -> Path:
    numbered = (Path("runs", f"{name}-{number}") for number in itertools.count(1))
    for folder in [wanted] if wanted else numbered:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if not (wanted and wanted.is_dir() and not any(wanted.iterdir())):
                continue
        return folder
    raise ValueError(f"{wanted} already exists; choose another --out, or use --resume")


def _reopen(folder: Path, name: str) -> dict[str, Any]:
    context = click.get_current_context()
    given = [key for key in context.params if context.get_parameter_source(key) is _TYPED]
    if given != ["resume"]:
        raise ValueError("--resume takes every setting from the run, so give no other flag")
    record = read_record(folder)
    if record["script"] != name:
        raise ValueError(f"{folder} is a {record['script']} run, not a {name} run")
    return record


def read_record(folder: Path) -> dict[str, Any]:
    with files.naming(folder / "run.json"):
        record = files.parse_versioned(files.read_text(folder / "run.json", 2**24), "run", VERSION)
        for key, kind in _FIELDS.items():
            if not isinstance(record.get(key), kind):
                raise ValueError(f"its {key!r} is missing or damaged")
        return record
