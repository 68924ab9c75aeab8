"""Learning from start to end: from small boards to the real one."""

from collections.abc import Iterator

import numpy as np

from snake_env.baselines.weights import Weights
from snake_env.engine.observations import observer_for
from snake_env.files import Json
from snake_env.rules import make_rules
from snake_env.training.curriculum import shrunk
from snake_env.training.learner.decisions import ACTIONS, Decisions
from snake_env.training.learner.network import Layer, new_layers
from snake_env.training.learner.ppo import Learner
from snake_env.training.learner.recipes import Recipe
from snake_env.training.run import training_seed

_RECENT_GAMES = 100


class Session:
    def __init__(self, options: Json, recipe: Recipe, seed: int, saved: Weights | None) -> None:
        """With `saved`, carry on from that checkpoint, with new games and no momentum."""
        self.options, self.recipe, self._seed = options, recipe, seed
        self.rules = self.board = make_rules(**options)
        self.steps = int(saved.origin.get("steps", 0)) if saved else 0
        self.win_rate = 0.0  # of the latest games on `board`, exploration included
        chance = np.random.default_rng([seed, self.steps])
        sizes = [*observer_for(self.rules).shape, *recipe.hidden, ACTIONS + 1]
        layers = new_layers(sizes, chance)
        if saved:
            restore(layers, saved)
        self._learner = Learner(layers, recipe, chance)

    def rounds(self) -> Iterator[None]:
        """Play and learn until the steps are used up, pausing after each round."""
        recipe = self.recipe
        ends = [share for share, _ in recipe.boards[1:]] + [1]
        games = None
        for (_, side), end in zip(recipe.boards, ends, strict=True):
            is_last = end == 1
            needs_own_map = is_last and bool(self.rules.level or self.rules.levels)
            self.board = self.rules if needs_own_map else shrunk(self.rules, side)
            if games is None or games.rules != self.board:
                seed = training_seed(self._seed, self.steps)
                games = Decisions(self.board, recipe.games, seed, recipe.gamma)
            while self.steps < end * recipe.steps:
                samples = self._learner.collect(games)
                self._learner.improve(samples, remaining=1 - self.steps / recipe.steps)
                self.steps += len(samples.actions)
                self._note_results(*games.take_tally())
                yield

    def weights(self, origin: Json) -> Weights:
        arrays, settings = stored(self._learner.layers)
        return Weights("network", arrays, self.options, settings, origin)

    def _note_results(self, games: int, wins: int) -> None:
        if games:
            self.win_rate += min(1, games / _RECENT_GAMES) * (wins / games - self.win_rate)


def stored(layers: list[Layer]) -> tuple[dict[str, np.ndarray], Json]:
    """The policy's arrays are the player. The value's own weights go along in its settings."""
    *hidden, head = layers
    policy = [*hidden, Layer(head.weight[:, :ACTIONS], head.bias[:ACTIONS])]
    arrays: dict[str, np.ndarray] = {}
    for index, (weight, bias) in enumerate(policy):
        arrays |= {f"weight{index}": weight.T.copy(), f"bias{index}": bias.copy()}
    value = {"weight": head.weight[:, ACTIONS].tolist(), "bias": head.bias[ACTIONS].item()}
    return arrays, {"masked": True, "value": value}


def restore(layers: list[Layer], saved: Weights) -> None:
    try:
        arrays, value, last = dict(saved.arrays), saved.settings["value"], len(layers) - 1
        arrays[f"weight{last}"] = np.vstack([arrays[f"weight{last}"], value["weight"]])
        arrays[f"bias{last}"] = np.append(arrays[f"bias{last}"], value["bias"])
        for index, (weight, bias) in enumerate(layers):
            weight[:], bias[:] = arrays[f"weight{index}"].T, arrays[f"bias{index}"]
            if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
                raise ValueError
    except (KeyError, TypeError, ValueError):
        raise ValueError("its player.npz is not a checkpoint of this run") from None
