"""A network that learns, round after round. Each kind of run says which games it plays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from snake_env.baselines.weights import Weights, arrays_of
from snake_env.files import Json
from snake_env.training.learner.decisions import ACTIONS
from snake_env.training.learner.network import Layer, new_layers
from snake_env.training.learner.ppo import Choices, Learner
from snake_env.training.learner.recipes import recipe_from
from snake_env.training.run import Run


class Session(ABC):
    NAME: ClassVar[str]  # the `script` in its run.json
    KIND: ClassVar[str]  # of its weights
    STEPS_A_CHECKPOINT: ClassVar[int]  # at least
    NEXT_COMMANDS: ClassVar[tuple[str, str]]  # to try on its folder

    def __init__(self, record: Json, inputs: int, saved: Weights | None) -> None:
        """With `saved`, carry on from that checkpoint, with new games and no momentum."""
        self.options = record["options"]
        self.seed = record["seed"]
        self.recipe = recipe_from(record["settings"])
        self.steps = int(saved.origin.get("steps", 0)) if saved else 0
        self.rng = np.random.default_rng([self.seed, self.steps])
        self.layers = new_layers([inputs, *self.recipe.hidden, ACTIONS + 1], self.rng)
        if saved:
            _restore(self.layers, saved)
        self._learner = Learner(self.layers, self.recipe, self.rng)

    @abstractmethod
    def rounds(self) -> Iterator[str]:
        """Play and learn until the steps are used up. After each round, say how it is going."""

    @abstractmethod
    def results(self, run: Run, weights: Weights) -> dict[str, float]:
        """A point of the run's curve."""

    def learn_from(self, games: Choices) -> None:
        samples = self._learner.collect(games)
        self._learner.improve(samples, remaining=1 - self.steps / self.recipe.steps)
        self.steps += len(samples.actions)

    def has_just_passed(self, parts: int) -> bool:
        """Whether the latest round began a new one of so many parts of the run."""
        before = self.steps - self.recipe.games * self.recipe.rollout
        return self.steps * parts // self.recipe.steps > before * parts // self.recipe.steps

    def weights(self, origin: Json) -> Weights:
        """The policy's arrays are the player. The value's own weights go along in its settings."""
        *hidden, head = self.layers
        policy = [*hidden, Layer(head.weight[:, :ACTIONS], head.bias[:ACTIONS])]
        arrays = arrays_of((weight.T, bias) for weight, bias in policy)
        value = {"weight": head.weight[:, ACTIONS].tolist(), "bias": head.bias[ACTIONS].item()}
        return Weights(self.KIND, arrays, self.options, {"masked": True, "value": value}, origin)


def _restore(layers: list[Layer], saved: Weights) -> None:
    try:
        *hidden, (weight, bias) = saved.dense_layers(len(layers[0].weight), ACTIONS)
        value = saved.settings["value"]
        head = np.vstack([weight, value["weight"]]), np.append(bias, value["bias"])
        for layer, (weight, bias) in zip(layers, [*hidden, head], strict=True):
            layer.weight[:] = weight.T
            layer.bias[:] = bias
            if not (np.isfinite(layer.weight).all() and np.isfinite(layer.bias).all()):
                raise ValueError
    except (KeyError, TypeError, ValueError):
        raise ValueError("its player.npz is not a checkpoint of this run") from None
