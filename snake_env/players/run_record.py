"""run.json: the settings and the learning curve of a training run."""

import numbers
from pathlib import Path

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.version import __version__

VERSION = 1
FILE_NAME = "run.json"
CHECKPOINTS = ("player.npz", "model.zip")
MAX_SEED = 2**31
_MAX_BYTES = 2**27  # room for the longest list of levels, in the options and again in the command
_FIELDS = {"script": str, "command": str, "seed": int, "cpu_seconds": numbers.Real}
_FIELDS |= {"options": dict, "settings": dict, "curve": list}


def new_record(script: str, command: str, seed: int, options: Json, settings: Json) -> Json:
    return files.header("run", VERSION) | {
        "package_version": __version__,
        "script": script,
        "command": command,
        "seed": seed,
        "options": options,
        "settings": settings,
        "cpu_seconds": 0.0,
        "curve": [],
    }


def write_record(folder: Path, record: Json) -> None:
    text = files.to_json(record, indent=1) + "\n"
    if len(text) > _MAX_BYTES:
        raise ValueError(f"{FILE_NAME} would be larger than the limit of {_MAX_BYTES:,} bytes")
    files.write_text(folder / FILE_NAME, text)


def read_record(folder: Path) -> Json:
    path = folder / FILE_NAME
    with files.naming(path):
        record = files.parse_versioned(files.read_text(path, _MAX_BYTES), "run", VERSION)
        for key, kind in _FIELDS.items():
            if not isinstance(record.get(key), kind):
                raise ValueError(f"its {key!r} is missing or damaged")
        checks.whole_number("its seed", record["seed"], 0, MAX_SEED)
        checks.real_number("its cpu_seconds", record["cpu_seconds"])
        checks.whole_number("its steps", record["settings"].get("steps"), 1)
        checks.names("its wrappers", record.get("wrappers", []))
        checks.names("its env", [record.get("env", "")])
        for point in record["curve"]:
            if not isinstance(point, dict) or "steps" not in point:
                raise ValueError(f"its curve has the point {checks.show(point)}")
            if not all(isinstance(value, numbers.Real) for value in point.values()):
                raise ValueError(f"its curve has more than numbers in {checks.show(point)}")
        return record
