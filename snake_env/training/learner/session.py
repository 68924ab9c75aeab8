"""A network that learns, round after round. Each kind of run says which games it plays."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from typing import ClassVar

import numpy as np
from gymnasium.vector import VectorEnv

from snake_env.api.wrapping import (
    VectorWrappers,
    changes_to_the_game,
    refuse_without,
    wrapped,
    wrapper_names,
    wrappers_that_change_play,
)
from snake_env.base import checks, memory
from snake_env.base.files import Json
from snake_env.players.policy import DensePolicy, Encoding
from snake_env.players.weights import Weights, arrays_of
from snake_env.training.learner.network import Layer, new_layers
from snake_env.training.learner.ppo import Learner
from snake_env.training.learner.recipes import recipe_from
from snake_env.training.learner.rollouts import Actor, count_actions, encoding_for
from snake_env.training.run import EVALUATION_SEED, EVALUATION_STEPS, Run, training_seed

_GAMES_TO_TRY = 16


class Session(ABC):
    NAME: ClassVar[str] = "ppo-muon"  # the `script` in its run.json
    KIND: ClassVar[str] = "network"  # of its weights
    STEPS_A_CHECKPOINT: ClassVar[int] = 250_000  # at least
    MEASURES: ClassVar[tuple[str, ...]]  # the `results` that pick the best player, in order

    def __init__(self, record: Json, wrappers: VectorWrappers | None, saved: Weights | None):
        """With `saved`, carry on from that checkpoint, with new games and no momentum."""
        self.record = record
        self.options = record["options"]
        self.recipe = recipe = recipe_from(record["settings"])
        self.wrappers = checks.callables("vector_wrappers", wrappers)
        with closing(self.make_batch(1)) as bare, closing(wrapped(bare, wrappers)) as envs:
            refuse_without(record.get("wrappers", []), envs, "this run")
            self.wrapper_names = wrapper_names(envs)[len(wrapper_names(bare)) :]
            self.changes = changes_to_the_game(envs)
            self.space = envs.single_observation_space
            self._encoding = encoding_for(self.space)
            inputs = self._encoding.size_of(self.space.shape or ())
            outputs = count_actions(envs) + 1
        # Inputs count twice: in the rollout, and in the batches that are taken from it.
        bytes_each = 8 * (recipe.rollout + 1) * (inputs + sum(recipe.hidden))
        bytes_of_network = 16 * (inputs + sum(recipe.hidden)) * max(recipe.hidden, default=outputs)
        advice = "A smaller view, network or rollout takes less"
        memory.refuse_too_many("games", recipe.games, bytes_each, advice, bytes_of_network)

        origin = saved.origin if saved else {}
        self.steps = self._steps_before = int(origin.get("steps", 0))
        self.moves = checks.whole_number("its moves", origin.get("moves", self.steps), 0)
        self.rng = np.random.default_rng([record["seed"], self.steps])
        self.layers = new_layers([inputs, *recipe.hidden, outputs], self.rng)
        if saved:
            _restore(self.layers, saved)
        self._learner = Learner(self.layers, recipe, self.rng)

    @abstractmethod
    def make_batch(self, count: int) -> VectorEnv:
        """So many of the run's real games, without its wrappers."""

    @abstractmethod
    def results(self, run: Run, weights: Weights, is_last: bool) -> dict[str, float]:
        """How a checkpoint plays games that training never sees."""

    @cached_property
    def _view_wrappers(self) -> list[str]:
        """The player needs only these again, and not those that reward it or pick its levels."""
        if "env" in self.record:
            return self.wrapper_names
        with closing(self.make_batch(_GAMES_TO_TRY)) as bare:
            bare.games.engine.set_level_weights = lambda weights: None  # type: ignore[attr-defined]
            return wrappers_that_change_play(wrapped(bare, self.wrappers))

    def rounds(self) -> Iterator[Json]:
        """Play and learn until the steps are used up. Give a record of each update."""
        return self.learn_from(self.make_batch(self.recipe.games), self.recipe.steps)

    def learn_from(self, bare: VectorEnv, until: float) -> Iterator[Json]:
        seed = training_seed(self.record["seed"], self.steps)
        with closing(wrapped(bare, self.wrappers)) as envs:
            actor = Actor(envs, seed, self.recipe.mask)
            while self.steps < until:
                samples, rollout, finished = self._learner.collect(actor)
                decisions = np.flatnonzero(rollout.moves)
                if not len(decisions):
                    continue
                remaining = 1 - self.steps / self.recipe.steps
                losses = self._learner.improve(samples, decisions, remaining)
                self._steps_before = self.steps
                self.steps += len(decisions)
                self.moves += int(rollout.moves.sum())
                yield {
                    "steps": self.steps,
                    "moves": self.moves,
                    "games": len(finished.scores),
                    "score": float(finished.scores.mean()) if len(finished.scores) else None,
                    "win_rate": float(finished.wins.mean()) if len(finished.wins) else None,
                    **losses._asdict(),
                }

    def first_games(self, envs: VectorEnv, policy: DensePolicy) -> dict[str, np.ndarray]:
        """The `returns`, `steps` and `wins` of one game in each row, played by its best actions."""
        returns, steps, wins = np.zeros((3, envs.num_envs))
        is_on = np.ones(envs.num_envs, np.bool_)
        with closing(wrapped(envs, self.wrappers)) as envs:
            observations, infos = envs.reset(seed=EVALUATION_SEED)
            while is_on.any() and steps.max() < EVALUATION_STEPS:
                actions = policy.choose(observations, infos.get("action_mask"))
                observations, rewards, terminated, truncated, infos = envs.step(actions)
                returns += is_on * rewards
                steps += is_on
                ended = is_on & (terminated | truncated)
                wins += ended & infos.get("is_success", False)
                is_on &= ~ended
        return {"returns": returns, "steps": steps, "wins": wins}

    def has_just_passed(self, parts: int) -> bool:
        """Whether the latest round began a new one of so many parts of the run."""
        total = self.recipe.steps
        return self.steps * parts // total > self._steps_before * parts // total

    def weights(self, origin: Json) -> Weights:
        """The policy's arrays are the player. The value's own weights go along in its settings."""
        *hidden, head = self.layers
        policy = [*hidden, Layer(head.weight[:, :-1], head.bias[:-1])]
        arrays = arrays_of((weight.T, bias) for weight, bias in policy)
        unit = self._learner.value_unit
        value = {
            "weight": (unit * head.weight[:, -1]).tolist(),
            "bias": unit * head.bias[-1].item(),
        }
        settings = {"masked": self.recipe.mask, "value": value}
        if self._encoding != Encoding():
            settings |= self._encoding._asdict()
        settings |= {
            key: self.record[key] for key in ("env", "max_episode_steps") if key in self.record
        }
        if self.wrapper_names:
            settings["wrappers"] = self._view_wrappers
        return Weights(self.KIND, arrays, self.options, settings, origin | {"moves": self.moves})


def _restore(layers: list[Layer], saved: Weights) -> None:
    try:
        actions = len(layers[-1].bias) - 1
        *hidden, (weight, bias) = saved.dense_layers(len(layers[0].weight), actions)
        value = saved.settings["value"]
        head = np.vstack([weight, value["weight"]]), np.append(bias, value["bias"])
        for layer, (weight, bias) in zip(layers, [*hidden, head], strict=True):
            layer.weight[:] = weight.T
            layer.bias[:] = bias
            if not (np.isfinite(layer.weight).all() and np.isfinite(layer.bias).all()):
                raise ValueError
    except (KeyError, TypeError, ValueError):
        raise ValueError("its player.npz is not a checkpoint of this run") from None
