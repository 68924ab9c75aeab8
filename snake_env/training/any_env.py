"""The built-in learner on any other registered env."""

import json
from dataclasses import asdict

import gymnasium as gym
from gymnasium.vector import VectorEnv

from snake_env.api.wrapping import VectorWrappers
from snake_env.base import checks
from snake_env.base.files import Json
from snake_env.players.policy import DensePolicy
from snake_env.players.weights import Weights
from snake_env.training.learner import recipes
from snake_env.training.learner.session import Session
from snake_env.training.run import EVALUATION_GAMES, Run

_FOR_ONE_SNAKE = [
    "curriculum",
    "skip_forced",
    "boards",
    "walled_until",
    "view_radius",
    "reward_food",
    "reward_death",
]


class AnyEnv(Session):
    MEASURES = ("score",)

    @staticmethod
    def plan(
        options: Json, changes: Json, wrappers: VectorWrappers
    ) -> tuple[Json, Json, list[str]]:
        try:
            json.dumps(options)
        except TypeError as error:
            raise ValueError(f"a run keeps its env's options as JSON: {error}") from None
        recipe = recipes.changed(recipes.GENERAL, changes)
        for name in _FOR_ONE_SNAKE:
            if getattr(recipe, name) != getattr(recipes.GENERAL, name):
                raise ValueError(f"the setting {name} is only for the game of one snake")
        return options, asdict(recipe), ["this env"]

    def make_batch(self, count: int) -> VectorEnv:
        env = self.record["env"]
        try:
            return gym.make_vec(env, count, **self.options)
        except (gym.error.Error, TypeError, ImportError) as error:
            raise ValueError(f"can't make the env {checks.show(env)}: {error}") from None

    def results(self, run: Run, weights: Weights, is_last: bool) -> dict[str, float]:
        games = self.first_games(self.make_batch(EVALUATION_GAMES), DensePolicy(weights))
        score = float(games["returns"].mean())
        if is_last:
            run.say(f"Its mean return in {EVALUATION_GAMES} new episodes is {score:,.2f}.")
        return {"score": score, "moves_a_game": float(games["steps"].mean())}
