"""Stable-Baselines3's models as players. PyTorch is loaded only when there is one.

This alone reads that library's private parts, which is why pyproject.toml bounds its version.
"""

import functools
import io
import json
import math
import os
import pickle
import re
import sys
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np
from gymnasium.spaces import Box

from snake_env.base import checks
from snake_env.base.checks import printable
from snake_env.base.extras import needs_extra
from snake_env.engine.whole_board import HEAD_CODE
from snake_env.players.errors import describe
from snake_env.players.policy import Policy

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm


@dataclass(frozen=True, eq=False)
class Normalizer:
    """The statistics of a VecNormalize, which can't itself be sent on to a worker."""

    mean: np.ndarray
    deviation: np.ndarray
    clip: float

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        scaled = (observations - self.mean) / self.deviation
        return scaled.clip(-self.clip, self.clip).astype(np.float32)


class Frames(NamedTuple):
    """How a VecFrameStack joined a model's observations."""

    count: int = 1  # type: ignore[assignment]
    axis: int = -1
    dtype: Any = np.float32


class Lens:
    """What VecNormalize and VecFrameStack do to a batch's observations, in either order."""

    def __init__(self, normalizer: Normalizer | None, frames: Frames) -> None:
        self.normalizer = normalizer
        self._frames = frames
        self.reset()

    def reset(self) -> None:
        self._stack: Any = None

    def __call__(self, observations: Any) -> Any:
        normalizer = self.normalizer
        if normalizer is None:
            return self._stacked(observations)
        if normalizer.mean.shape == observations.shape[1:]:
            return self._stacked(normalizer(observations))
        return normalizer(self._stacked(observations))

    def _stacked(self, observations: np.ndarray) -> np.ndarray:
        if self._frames.count == 1:
            return observations
        if self._stack:
            return self._stack.update(observations, (), ())[0]
        from stable_baselines3.common.vec_env import StackedObservations

        count, axis, dtype = self._frames
        space = Box(0, 1, observations.shape[1:], dtype)
        self._stack = StackedObservations(
            len(observations), count, space, "last" if axis else "first"
        )
        return self._stack.reset(observations)


def is_model(player: object) -> TypeGuard["BaseAlgorithm"]:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(player, base.BaseAlgorithm)


def load(content: bytes, path: Path) -> "BaseAlgorithm":
    """From the content of the zip file at that path."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            module = json.loads(archive.read("data"))["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, TypeError):
        raise ValueError("it is not a Stable-Baselines3 model") from None
    with needs_extra("train"):
        import sb3_contrib
        import stable_baselines3

    algorithms: dict[str, type[BaseAlgorithm]] = {
        "maskable": sb3_contrib.MaskablePPO,
        "recurrent": sb3_contrib.RecurrentPPO,
        "qrdqn": sb3_contrib.QRDQN,
        "dqn": stable_baselines3.DQN,
        "common": stable_baselines3.PPO,  # A2C's and TRPO's policies load as PPO's do
    }
    _caution_once(path)
    for word, algorithm in algorithms.items():
        if word in module.split("."):
            return algorithm.load(io.BytesIO(content), device="cpu")
    raise ValueError(f"it has a policy from {module}; load it yourself and call evaluate()")


def is_stock(model: object) -> bool:
    """Whether it is a model with SB3's own `predict` and no memory."""
    if not is_model(model):
        return False
    policy: Any = model.policy
    is_unchanged = all(
        getattr(method, "__module__", "").startswith(("stable_baselines3.", "sb3_contrib."))
        for method in (model.predict, policy.predict, policy._predict)
    )
    has_logits = hasattr(policy, "q_net") or hasattr(policy, "get_distribution")
    return is_unchanged and has_logits and not hasattr(policy, "lstm_actor")


class StockPolicy(Policy):
    """Such a model can be asked about many games at once, as our own networks can."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._masked = "maskable" in type(model.policy).predict.__module__

    def logits_of(self, observations: np.ndarray) -> np.ndarray:
        policy = self._model.policy
        policy.set_training_mode(False)
        with sys.modules["torch"].no_grad():
            tensor = policy.obs_to_tensor(observations)[0]
            if hasattr(policy, "q_net"):
                return policy.q_net(tensor).cpu().numpy()
            return policy.get_distribution(tensor).distribution.logits.cpu().numpy()

    def _choose_alone(self, observation: np.ndarray, mask: np.ndarray | None) -> int:
        masks = {"action_masks": mask} if self._masked else {}
        return int(self._model.predict(observation, deterministic=True, **masks)[0])


def could_have_stacked(model: object, frames: Frames, obs_type: str) -> bool:
    """Frames of a whole board have the shape of a larger board, but each has a head of its own."""
    if not is_model(model) or obs_type not in ("grid", "cells"):
        return True
    seen: Any = model._last_obs if model._last_original_obs is None else model._last_original_obs
    if seen is None or seen.shape[1:] != model.observation_space.shape:
        return True
    parts = np.concatenate(np.split(seen, frames.count, -1 if frames.axis else 1))
    heads = parts[:, 1] if obs_type == "grid" else parts >= HEAD_CODE
    return all(head.any() == part.any() for head, part in zip(heads, parts, strict=True))


def normalizer_for(player: object, zip_path: Path | None, given: object) -> Normalizer | None:
    """From what is `given`, the model's own env, or a file beside its zip: the first there is."""
    if is_model(player) and given is None:
        given = _own_statistics(player, zip_path)
    elif is_model(player) and player._last_obs is not None and player._last_original_obs is None:
        message = (
            f"{zip_path or 'this model'} did not learn under VecNormalize, so it plays without"
        )
        warnings.warn(message, stacklevel=2)
        return None
    if given is None or isinstance(given, Normalizer):
        return given
    if hasattr(player, "act"):
        raise ValueError("vec_normalize is for a player that takes observations, not the board")
    statistics = _read_statistics(Path(given)) if isinstance(given, str | os.PathLike) else given
    return _normalizer(statistics, getattr(player, "observation_space", None))


def _own_statistics(model: "BaseAlgorithm", zip_path: Path | None) -> object:
    if (own := model.get_vec_normalize_env()) is not None:
        return own
    if not _saw_normalized_observations(model):
        return None
    for path in _usual_places(zip_path) if zip_path else ():
        if path.is_file():
            return path
    raise ValueError(
        "it was trained under VecNormalize, and would play badly without its statistics. "
        "Give the file that VecNormalize.save wrote, as --vec-normalize FILE or vec_normalize=FILE"
    )


def _saw_normalized_observations(model: "BaseAlgorithm") -> bool:
    """A model keeps a raw observation only under VecNormalize, which may scale rewards alone."""
    raw: Any = model._last_original_obs
    seen = model._last_obs
    space: Any = model.observation_space
    if raw is None or not isinstance(seen, np.ndarray):
        return raw is not None
    return seen.dtype != raw.dtype or bool(((seen < space.low) | (seen > space.high)).any())


def _usual_places(zip_path: Path) -> list[Path]:
    """Where CheckpointCallback, RL Zoo and SB3's own examples put the statistics."""
    checkpoint = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", zip_path.stem)
    names = [f"{checkpoint}.pkl", f"{zip_path.stem}/vecnormalize.pkl", "vec_normalize.pkl"]
    return [zip_path.parent / name for name in (*names, "vecnormalize.pkl")]


def _read_statistics(path: Path) -> object:
    content = path.read_bytes()
    _caution_once(path.resolve())
    try:
        return pickle.loads(content)
    except Exception as error:
        raise ValueError(f"{path} is not a saved VecNormalize: {describe(error)}") from error


def _normalizer(statistics: Any, space: Any) -> Normalizer | None:
    if "norm_obs" not in getattr(statistics, "__dict__", {}):
        raise ValueError(
            f"vec_normalize must be a VecNormalize or its file, not {checks.show(statistics)}"
        )
    if not statistics.norm_obs:
        return None
    moments = statistics.obs_rms
    if isinstance(moments, dict):
        raise ValueError("VecNormalize over a Dict can't be applied here; do that in a wrapper")
    if space is not None and math.prod(space.shape) % moments.mean.size:  # they may be of one frame
        raise ValueError(
            f"these statistics are of observations of shape {moments.mean.shape}, "
            f"and the model takes {space.shape}"
        )
    deviation = np.sqrt(moments.var + statistics.epsilon)
    return Normalizer(moments.mean.copy(), deviation, statistics.clip_obs)


@functools.cache
def _caution_once(path: Path) -> None:
    note = f"Note: loading {path} runs any code in it. Load only files you trust."
    print(printable(note), file=sys.stderr)
