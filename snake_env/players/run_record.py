"""run.json: the settings and the learning curve of a training run."""

from pathlib import Path
from typing import NotRequired, TypedDict

from snake_env.base import checks, files
from snake_env.base.files import Json
from snake_env.version import __version__

VERSION = 1
FILE_NAME = "run.json"
CHECKPOINTS = ("player.npz", "model.zip")
MAX_SEED = 2**31
_MAX_BYTES = 2**27  # room for the longest list of levels, in the options and again in the command


class _Record(TypedDict):
    script: str
    command: str
    seed: files.Count
    cpu_seconds: files.Finite
    options: Json
    settings: Json
    curve: list[dict[str, float]]
    wrappers: NotRequired[list[str]]
    changes: NotRequired[list[str]]  # what those do to the game
    env: NotRequired[str]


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
        files.checked(record, _Record)
        checks.whole_number("its steps", record["settings"].get("steps"), 1)
        if not all("steps" in point for point in record["curve"]):
            raise ValueError("a point of its curve has no steps")
        return record
