"""Trained weights on disk: an .npz of plain arrays and one JSON text. No pickle."""

import json
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np

from snake_env import checks, files
from snake_env.files import Json

VERSION = 1
ARENA_KIND = "arena network"
KINDS = ("network", "table", "champion", ARENA_KIND)
MAX_BYTES = 2**30


@dataclass(frozen=True, eq=False)
class Weights:
    kind: str
    arrays: dict[str, np.ndarray]
    options: Json  # of the env that it was trained on
    settings: Json  # how to play with the arrays
    origin: Json  # command, seed, steps, cpu_seconds

    def dense_layers(self, inputs: int, outputs: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's weight, of shape (outputs, inputs), and bias."""
        layers = []
        for n in range(max(1, len(self.arrays) // 2)):
            names = f"weight{n}", f"bias{n}"
            for name in set(names) - self.arrays.keys():
                raise ValueError(f"it has no {name!r}")
            weight, bias = (self.arrays[name] for name in names)
            if bias.ndim != 1 or weight.shape != (len(bias), inputs):
                raise ValueError(f"its layer {n} does not take {inputs} inputs")
            if not all(
                each.dtype.kind in "fiu" and np.isfinite(each).all() for each in (weight, bias)
            ):
                raise ValueError(f"its layer {n} holds something other than finite numbers")
            layers.append((weight, bias))
            inputs = len(bias)
        if inputs != outputs:
            raise ValueError("its last layer does not have one output an action")
        return layers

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
