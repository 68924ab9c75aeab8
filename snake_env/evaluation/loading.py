"""From what a user names to something that plays."""

import functools
import importlib
import importlib.util
import inspect
import json
import os
import sys
import traceback
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle

from snake_env import baselines, checks, files
from snake_env.baselines.weights import Weights
from snake_env.extras import needs_extra
from snake_env.training.run import read_record


def load_player(source: Any) -> tuple[str, Any, dict[str, Any]]:
    """Return a name, the player or policy, and for a saved run the options it trained with."""
    if not isinstance(source, str | os.PathLike):
        player = source() if inspect.isclass(source) else source
        return getattr(source, "__name__", type(source).__name__), player, {}
    name, path = str(source), Path(source)
    home: dict[str, Any] = {}
    if name.lower() in baselines.NAMES:
        return name.lower(), baselines.load(name.lower()), home
    if path.is_dir():
        home = read_record(path)["options"]
        saved = [path / file for file in ("player.npz", "model.zip") if (path / file).exists()]
        if not saved:
            raise ValueError(f"{path} has no checkpoint yet")
        path = saved[0]
    if path.suffix.lower() == ".npz":
        player, home = baselines.load(path), Weights.load(path).options
    elif path.suffix.lower() == ".zip":
        player = _load_sb3(path)
    elif path.suffix == ".py":
        raise ValueError(f"say which player in the file to use, as in {name}:MyAgent")
    elif path.suffix.lower() == ".json":
        raise ValueError(f"{name} is no player. To see a saved game: snake-env replay {name}")
    elif ":" in name:
        player = _import(*name.rsplit(":", 1))
    else:
        try:
            checks.choice("player", name, baselines.NAMES)
        except ValueError as error:
            others = "file.py:Name, module:Name, a run's folder, or a .npz or SB3 .zip file"
            raise ValueError(f"{error}; or give {others}") from None
    return name, player, home


def describe(error: BaseException) -> str:
    """An exception from a user's code in one line, with the place that raised it."""
    ours = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if not f.filename.startswith((ours, "<frozen"))]
    if not theirs and isinstance(error, ValueError):
        return str(error)
    place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{place}"


def _import(where: str, attribute: str) -> Any:
    is_file = where.endswith(".py")
    if is_file and not Path(where).is_file():
        raise ValueError(f"there is no file {where}")
    folder = str(Path(where).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # so that it can import what lies beside it
    try:
        if is_file:
            spec = importlib.util.spec_from_file_location(f"player_{Path(where).stem}", where)
            assert spec is not None and spec.loader is not None
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            cloudpickle.register_pickle_by_value(module)  # workers can't import it by name
        else:
            module = importlib.import_module(where)
        own = [
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        if not hasattr(module, attribute):
            checks.choice("name", attribute, own)
        found = getattr(module, attribute)
        return found() if inspect.isclass(found) else found
    except (Exception, SystemExit) as error:
        raise ValueError(f"can't load {where}:{attribute}: {describe(error)}") from error


@functools.cache
def _caution_once(path: Path) -> None:
    print(f"Note: loading {path} runs any code in it. Load only zips you trust.", file=sys.stderr)


def _load_sb3(path: Path) -> Any:
    with files.naming(path):
        try:
            with zipfile.ZipFile(path) as archive:
                module = json.loads(archive.read("data"))["policy_class"]["__module__"]
        except (zipfile.BadZipFile, KeyError, TypeError):
            raise ValueError("it is not a Stable-Baselines3 model") from None
    with needs_extra("train"):
        import sb3_contrib
        import stable_baselines3

    algorithms: dict[str, Any] = {
        "maskable": sb3_contrib.MaskablePPO,
        "recurrent": sb3_contrib.RecurrentPPO,
        "qrdqn": sb3_contrib.QRDQN,
        "dqn": stable_baselines3.DQN,
        "common": stable_baselines3.PPO,  # A2C's and TRPO's policies load as PPO's do
    }
    _caution_once(path.resolve())
    for word, algorithm in algorithms.items():
        if word in module.split("."):
            try:
                return algorithm.load(path, device="cpu")
            except Exception as error:
                raise ValueError(f"can't load {path}: {describe(error)}") from error
    raise ValueError(f"{path} has a policy from {module}; load it yourself and call evaluate()")
