"""From what a user names to something that plays."""

import importlib
import importlib.util
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from snake_env import baselines, files
from snake_env.base import checks
from snake_env.baselines.policy import Policy
from snake_env.baselines.run_record import FILE_NAME, read_record
from snake_env.baselines.weights import Weights
from snake_env.evaluation import sb3_models
from snake_env.evaluation.outcome import describe
from snake_env.files import Json
from snake_env.rules import make_rules
from snake_env.rules.options import VIEW_OPTIONS


def load_player(source: object) -> tuple[str, Any, Json]:
    """Return a name, the player or policy, and for a saved run the options it trained with."""
    if not isinstance(source, str | os.PathLike):
        player: object = source() if inspect.isclass(source) else source
        return getattr(source, "__name__", type(source).__name__), player, _needs_of(player)
    name = str(source)
    path = Path(source)
    trained_with: Json = {}
    if name.lower() in baselines.NAMES:
        return name.lower(), baselines.load(name.lower()), trained_with
    if path.is_dir():
        if not (path / FILE_NAME).exists():
            raise ValueError(f"{path} has no {FILE_NAME}. For players' files, give {path / '*.py'}")
        trained_with = read_record(path)["options"]
        saved = [path / file for file in ("player.npz", "model.zip") if (path / file).exists()]
        if not saved:
            raise ValueError(f"{path} has no checkpoint yet")
        path = saved[0]
    if path.suffix.lower() == ".npz":
        player = baselines.load(path)
        trained_with = Weights.load(path).options
    elif path.suffix.lower() == ".zip":
        player = sb3_models.load(path)
        with files.naming(path.with_name(FILE_NAME)):
            make_rules(**trained_with)
    elif path.suffix == ".py":
        player = imported(f"{name}:")[1]
    elif path.suffix.lower() == ".json":
        raise ValueError(f"{name} is no player. To see a saved game: snake-env replay {name}")
    elif ":" in name:
        player = imported(name)[1]
    else:
        try:
            checks.choice("player", name, baselines.NAMES)
        except ValueError as error:
            others = (
                "file.py, file.py:Name, module:Name, a run's folder, or a .npz or SB3 .zip file"
            )
            raise ValueError(f"{error}; or give {others}") from None
    return name, player, trained_with


def _needs_of(player: object) -> Json:
    """The options without which a network can't play. One that reads boards makes its own view."""
    if not isinstance(player, Policy):
        return {}
    needed = ["skip_forced"] if hasattr(player, "act") else ["skip_forced", *VIEW_OPTIONS]
    return {name: value for name, value in player.weights.options.items() if name in needed}


def imported(source: str) -> tuple[object, object]:
    """What `file.py:Name` or `module:Name` names; and that again, or of a class an instance.

    With no name after the colon, it is the file's only player.
    """
    where, attribute = source.rsplit(":", 1)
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
        attribute = attribute or _only_player(module, where)
        if not hasattr(module, attribute):
            checks.choice("name", attribute, _own_names(module))
        found = getattr(module, attribute)
        return found, found() if inspect.isclass(found) else found
    except (Exception, SystemExit) as error:
        raise ValueError(f"can't load {source.removesuffix(':')}: {describe(error)}") from error


def _only_player(module: ModuleType, where: str) -> str:
    """Classes that play come first, then objects that do, and then functions of one argument."""

    def plays(value: object) -> bool:
        return any(callable(getattr(value, method, None)) for method in ("act", "predict"))

    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    own = {name: public[name] for name in _own_names(module) if name in public}
    classes = {name: value for name, value in own.items() if inspect.isclass(value)}
    found = [name for name, each in classes.items() if plays(each) and not inspect.isabstract(each)]
    found = found or [
        name
        for name, value in public.items()
        if not (inspect.isclass(value) or inspect.ismodule(value)) and plays(value)
    ]
    found = found or [
        name
        for name, value in own.items()
        if inspect.isfunction(value) and len(inspect.signature(value).parameters) == 1
    ]
    if not found:
        raise ValueError("it has no class with act(board) or predict(observation), and no policy")
    if len(found) > 1:
        raise ValueError(f"it has {', '.join(found)}. Say which plays, as in {where}:{found[0]}")
    return found[0]


def _own_names(module: ModuleType) -> list[str]:
    """What a module defines, as against what it imports."""
    origins = {name: getattr(value, "__module__", None) for name, value in vars(module).items()}
    return [name for name, origin in origins.items() if origin == module.__name__]
