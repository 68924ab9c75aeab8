"""Stable-Baselines3 in a run: checkpoints, evaluation, and plain weights."""

import json
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np

from snake_env.base import files
from snake_env.base.extras import needs_extra
from snake_env.flags import typed_flags
from snake_env.players.networks import Network
from snake_env.players.weights import Weights, arrays_of
from snake_env.rules import make_rules
from snake_env.rules.options import VIEW_OPTIONS
from snake_env.training.run import Run

with needs_extra("train"):
    import torch
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.vec_env import VecEnv
    from torch import nn

__all__ = ["adopt_network", "learn", "start_from"]


def learn(
    run: Run,
    model: BaseAlgorithm,
    checkpoints: int,
    on_progress: Callable[[float], None] = lambda done: None,
    warm_up: tuple[VecEnv, int] | None = None,
) -> None:
    """Train to the run's end, from its last checkpoint if it has one.

    `warm_up` is another env to start on, and the step at which to leave it.
    """
    saved = run.folder / "model.zip"
    if saved.exists():
        model.set_parameters(str(saved))
        with zipfile.ZipFile(saved) as archive:
            model.num_timesteps = json.loads(archive.read("data"))["num_timesteps"]
    assert model.env is not None
    stages = [warm_up] if warm_up else []
    stages.append((model.env, run.total_steps))
    model.set_logger(configure(str(run.folder / "tensorboard"), ["tensorboard"]))
    callback = _Checkpoints(run, checkpoints, on_progress)
    for env, end in stages:
        if model.num_timesteps < end:
            model.set_env(env)
            env.seed(run.training_seed(model.num_timesteps))
            model.learn(end - model.num_timesteps, callback, reset_num_timesteps=False)
    _checkpoint(run, model)


def adopt_network(run: Run, source: str) -> None:
    """Give a new run the view and the layers of the run that it starts from, unless typed."""
    if (run.folder / "model.zip").exists():
        return
    earlier = run.earlier_player(source)
    rules = make_rules(**earlier.options)
    run.options |= {
        name: getattr(rules, name) for name in VIEW_OPTIONS if name not in typed_flags()
    }
    if shapes := _shapes(earlier):
        network = {"units": shapes[0][0], "layers": len(shapes) - 1}
        run.settings |= {
            name: value for name, value in network.items() if name not in typed_flags()
        }


def start_from(run: Run, model: MaskablePPO, source: str) -> None:
    """Begin with an earlier run's policy. Its values are learned anew, as rewards may differ."""
    if (run.folder / "model.zip").exists():
        return
    layers = _dense_layers(model)
    earlier = run.earlier_player(source)
    shapes = [tuple(layer.weight.shape) for layer in layers]
    if shapes != _shapes(earlier):
        raise ValueError(
            f"{source} has layers {_shapes(earlier)} and this run has {shapes or 'a CNN'}; "
            "give the earlier run's --units, --layers and observation"
        )
    with torch.no_grad():
        for layer, (weight, bias) in zip(layers, earlier.layers(), strict=True):
            layer.weight.copy_(torch.from_numpy(weight))
            layer.bias.copy_(torch.from_numpy(bias))
        model.policy.value_net.weight.zero_()


def _shapes(weights: Weights) -> list[tuple[int, ...]]:
    return [array.shape for name, array in weights.arrays.items() if not name.startswith("bias")]


class _Checkpoints(BaseCallback):
    def __init__(self, run: Run, checkpoints: int, on_progress: Callable[[float], None]) -> None:
        super().__init__()
        self.run = run
        self.on_progress = on_progress
        self.interval = max(1, run.total_steps // checkpoints)
        self.saved = 0

    def _on_training_start(self) -> None:
        self.saved = self.saved or self.model.num_timesteps // self.interval

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        self.run.advance(steps)
        self.on_progress(steps / self.run.total_steps)
        if steps // self.interval > self.saved:
            self.saved = steps // self.interval
            _checkpoint(self.run, self.model)

    def _on_step(self) -> bool:
        return True


def _checkpoint(run: Run, model: BaseAlgorithm) -> None:
    masked = isinstance(model, MaskablePPO)

    def policy(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        extra: dict[str, Any] = {"action_masks": masks} if masked else {}
        return model.predict(observations, deterministic=True, **extra)[0]

    with files.replacing(run.folder / "model.zip") as file:
        model.save(file)  # type: ignore[arg-type]
    if layers := _dense_layers(model):
        pairs = [(each.weight.numpy(force=True), each.bias.numpy(force=True)) for each in layers]
        run.save_player(model.num_timesteps, "network", arrays_of(pairs), masked=masked)
    run.advance(model.num_timesteps)
    saved = run.saved_player()  # where there is one, it plays the same games far sooner
    run.record(model.num_timesteps, run.evaluate(Network(saved) if saved else policy))


def _dense_layers(model: BaseAlgorithm) -> list[nn.Linear]:
    """The layers that choose actions, if they are only dense layers with ReLU between."""
    policy: Any = model.policy
    if isinstance(model, DQN):
        parts = [policy.q_net]
    else:
        parts = [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
    leaves = [module for part in parts for module in part.modules() if not list(module.children())]
    layers = [leaf for leaf in leaves if not isinstance(leaf, nn.Flatten | nn.Sequential)]
    plain = [*[nn.Linear, nn.ReLU] * (len(layers) // 2), nn.Linear]
    is_rescaled = policy.observation_space.high.max() == 255  # as SB3 does to images
    return layers[::2] if list(map(type, layers)) == plain and not is_rescaled else []
