"""Stable-Baselines3's models as players. PyTorch is loaded only when there is one.

This alone reads that library's private parts, which is why pyproject.toml bounds its version.
"""

import functools
import json
import os
import pickle
import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from snake_env import files
from snake_env.base import checks
from snake_env.base.checks import printable
from snake_env.base.extras import needs_extra
from snake_env.baselines.policy import best_actions
from snake_env.evaluation.batched import BatchPolicy
from snake_env.evaluation.outcome import describe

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


def is_model(player: object) -> TypeGuard["BaseAlgorithm"]:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(player, base.BaseAlgorithm)


def load(path: Path) -> "BaseAlgorithm":
    with files.naming(path):
        try:
            with zipfile.ZipFile(path) as archive:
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
    _caution_once(path.resolve())
    for word, algorithm in algorithms.items():
        if word in module.split("."):
            try:
                return algorithm.load(path, device="cpu")
            except Exception as error:
                raise ValueError(f"can't load {path}: {describe(error)}") from error
    raise ValueError(f"{path} has a policy from {module}; load it yourself and call evaluate()")


def batch_policy(
    model: "BaseAlgorithm", normalizer: Normalizer | None, as_logits: bool
) -> BatchPolicy | None:
    """For a model with SB3's own `predict` and no memory; otherwise None."""
    if not is_model(model):
        return None
    policy: Any = model.policy
    is_stock = all(
        getattr(method, "__module__", "").startswith(("stable_baselines3.", "sb3_contrib."))
        for method in (model.predict, policy.predict, policy._predict)
    )
    has_logits = hasattr(policy, "q_net") or hasattr(policy, "get_distribution")
    if not (is_stock and has_logits) or hasattr(policy, "lstm_actor"):
        return None
    import torch

    is_masked = "maskable" in type(policy).predict.__module__

    @torch.no_grad()
    def logits_of(observations: np.ndarray) -> np.ndarray:
        policy.set_training_mode(False)
        tensor = policy.obs_to_tensor(observations)[0]
        if hasattr(policy, "q_net"):
            return policy.q_net(tensor).cpu().numpy()
        return policy.get_distribution(tensor).distribution.logits.cpu().numpy()

    def choose(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = normalizer(observations) if normalizer else observations
        if as_logits:
            return np.where(masks if is_masked else True, logits_of(seen), -np.inf)

        def ask_alone(row: int) -> int:
            mask = {"action_masks": masks[row]} if is_masked else {}
            return int(model.predict(seen[row], deterministic=True, **mask)[0])

        return best_actions(logits_of(seen), masks if is_masked else None, ask_alone)

    return choose


def normalizer_for(player: object, source: object, given: object) -> Normalizer | None:
    """From what is `given`, the model's own env, or a file beside its zip: the first there is."""
    if given is None and is_model(player):
        given = _own_statistics(player, source)
    if given is None or isinstance(given, Normalizer):
        return given
    if hasattr(player, "act"):
        raise ValueError("vec_normalize is for a player that takes observations, not the board")
    statistics = _read_statistics(Path(given)) if isinstance(given, str | os.PathLike) else given
    return _normalizer(statistics, getattr(player, "observation_space", None))


def _own_statistics(model: "BaseAlgorithm", source: object) -> object:
    if (own := model.get_vec_normalize_env()) is not None:
        return own
    if not _saw_normalized_observations(model):
        return None
    if isinstance(source, str | os.PathLike):
        for path in _usual_places(Path(source)):
            if path.is_file():
                return path
    raise ValueError(
        "this model was trained under VecNormalize, and would play badly without its statistics. "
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
    folder = zip_path if zip_path.is_dir() else zip_path.parent
    names = [f"{checkpoint}.pkl", f"{zip_path.stem}/vecnormalize.pkl", "vec_normalize.pkl"]
    return [folder / name for name in (*names, "vecnormalize.pkl")]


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
    if space is not None and moments.mean.shape != space.shape:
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
