"""Trained weights on disk: an .npz of plain arrays and one JSON text. No pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from snake_env import checks, files
from snake_env.files import Json

VERSION = 1
KINDS = ("network", "table", "champion")
MAX_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Weights:
    kind: str
    arrays: dict[str, np.ndarray]
    options: Json  # of the env that it was trained on
    settings: Json  # how to play with the arrays
    origin: Json  # command, seed, steps, cpu_seconds

    def save(self, path: files.PathLike) -> None:
        about = files.header("weights", VERSION)
        about |= {name: getattr(self, name) for name in ("kind", "options", "settings", "origin")}
        with files.replacing(path) as file:
            np.savez_compressed(file, about=json.dumps(about), **self.arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: files.PathLike) -> "Weights":
        with files.naming(path):
            try:
                with zipfile.ZipFile(path) as archive:
                    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                        raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
                with np.load(path, allow_pickle=False) as stored:
                    arrays = dict(stored)
                about = files.parse_versioned(str(arrays.pop("about")), "weights", VERSION)
                parts = [dict(about[name]) for name in ("options", "settings", "origin")]
                return cls(checks.choice("kind", about["kind"], KINDS), arrays, *parts)
            except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError):
                raise ValueError("it is cut short or not a snake-env weights file") from None
