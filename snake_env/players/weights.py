"""Trained weights on disk: an .npz of plain arrays and one JSON text. No pickle."""

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from snake_env.base import checks, files
from snake_env.base.files import Json

VERSION = 1
ARENA_KIND = "arena network"
KINDS = ("network", "table", "champion", ARENA_KIND, "arena champion")
MAX_BYTES = 2**30
_FOR_TRAINING = {"ShapeReward", "StickyActions", "RandomSymmetry", "RecordEpisodeStatistics"}
_FOR_TRAINING |= {"NormalizeReward", "TransformReward", "ClipReward"}
_PARTS = ("options", "settings", "origin")


class _Settings(TypedDict, total=False):
    masked: bool
    wrappers: list[str]


class _About(TypedDict):
    options: Json
    settings: _Settings
    origin: Json


@dataclass(frozen=True, eq=False)
class Weights:
    kind: str
    arrays: dict[str, np.ndarray]
    options: Json  # of the env that it was trained on
    settings: Json  # how to play with the arrays
    origin: Json  # command, seed, steps, cpu_seconds

    @property
    def learned_with(self) -> Json:
        """Its `options`, and the `max_episode_steps` of its games if they had one."""
        if "env" in self.settings:  # they are another env's
            return {}
        limit = self.settings.get("max_episode_steps")
        return self.options | ({"max_episode_steps": limit} if limit else {})

    @property
    def view_wrappers(self) -> list[str]:
        """The classes of the wrappers that it can't play without."""
        return [name for name in self.settings.get("wrappers", []) if name not in _FOR_TRAINING]

    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each dense layer's weight, of shape (outputs, inputs), and bias."""
        numbers = range(max(1, len(self.arrays) // 2))
        try:
            return [(self.arrays[f"weight{n}"], self.arrays[f"bias{n}"]) for n in numbers]
        except KeyError as missing:
            raise ValueError(f"it has no {missing}") from None

    def dense_layers(self, inputs: int, outputs: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """`layers`, checked to lead from so many inputs to so many outputs."""
        for n, (weight, bias) in enumerate(self.layers()):
            if bias.ndim != 1 or weight.shape != (len(bias), inputs):
                raise ValueError(f"its layer {n} does not take {inputs} inputs")
            inputs = len(bias)
        if inputs != outputs:
            raise ValueError("its last layer does not have one output an action")
        return self.layers()

    def save(self, path: files.PathLike) -> None:
        for name, array in self.arrays.items():
            if not np.isfinite(array).all():
                raise ValueError(f"{path} was not written, since {name} is no longer finite")
        about = files.header("weights", VERSION)
        about |= {name: getattr(self, name) for name in ("kind", *_PARTS)}
        with files.replacing(path) as file:
            np.savez_compressed(file, about=files.to_json(about), **self.arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: files.PathLike) -> "Weights":
        with files.naming(path), Path(path).open("rb") as file:
            arrays = _read_arrays(file)
            about = files.parse_versioned(str(arrays.pop("about", "")), "weights", VERSION)
            files.checked(about, _About)
            checks.whole_number("its steps", about["origin"].get("steps", 0), 0)
            for name, array in arrays.items():
                if array.dtype.kind not in "fiub" or not np.isfinite(array).all():
                    raise ValueError(f"its array {checks.show(name)} is not all finite numbers")
            kind = checks.choice("kind", about.get("kind"), KINDS)
            return cls(kind, arrays, *(about[name] for name in _PARTS))


def arrays_of(layers: Iterable[tuple[ArrayLike, ArrayLike]]) -> dict[str, np.ndarray]:
    """The `arrays` of dense layers, from each one's weight (outputs, inputs) and bias."""
    arrays = {}
    for n, (weight, bias) in enumerate(layers):
        arrays[f"weight{n}"] = np.asarray(weight).copy()
        arrays[f"bias{n}"] = np.asarray(bias).copy()
    return arrays


def _read_arrays(file: IO[bytes]) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            arrays = {name: np.asarray(stored[name]) for name in stored if unpacked <= MAX_BYTES}
    except Exception:  # zipfile, zlib and NumPy raise a dozen kinds for damage
        raise ValueError("it is cut short or not a snake-env weights file") from None
    if unpacked > MAX_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_BYTES:,} bytes")
    return arrays
