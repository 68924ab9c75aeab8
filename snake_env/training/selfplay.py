"""The built-in learner in the arena: PPO against a pool of its earlier selves."""

import copy
from collections.abc import Iterator
from dataclasses import asdict

import numpy as np
from gymnasium.vector import VectorEnv

from snake_env.api.wrapping import VectorWrappers
from snake_env.arena.duel import DuelVectorEnv
from snake_env.arena.engine.batch import Batch
from snake_env.arena.players.native import NativePlayer, from_relative, look
from snake_env.arena.rules.options import make_rules
from snake_env.base.files import Json
from snake_env.players.policy import DensePolicy
from snake_env.players.weights import ARENA_KIND, Weights
from snake_env.training.learner.network import Layer, forward
from snake_env.training.learner.ppo import draw_actions
from snake_env.training.learner.recipes import (
    VIEW,
    Recipe,
    as_played,
    changed,
    game_options,
    options_in,
)
from snake_env.training.learner.session import Session
from snake_env.training.run import Run

RECIPE = Recipe(  # a step is a turn
    steps=10_000_000,
    view_radius=4,
    hidden=(128, 128, 128),
    games=1024,
    rollout=32,
    batch=4096,
    muon_rate=0.015,
    weight_decay=0.02,
    adam_rate=0.002,
    gamma=0.995,
    gae_lambda=0.85,
    entropy=0.01,
    value_weight=2,
    reward_food=0.03,
    reward_death=-1,
    curriculum=False,
    skip_forced=False,
)
_GROUPS = 4  # of games with the same rival
_POOL = 100  # earlier selves that a whole run keeps
_GAMES_TO_SCORE = 400
_MOST_TURNS = 5000


class _Rivals(NativePlayer):
    """The opponent. In each group of games, one earlier self plays all the other snakes."""

    def __init__(self, games: int, radius: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.networks: list[list[Layer]] = []  # one for each group
        self._group_starts = np.arange(1, _GROUPS) * games // _GROUPS
        self._radius = radius
        self._rng = rng

    def __deepcopy__(self, memo: object) -> "_Rivals":
        return self  # every seat follows the same choice of networks

    def act_in(self, batch: Batch, which: np.ndarray, me: int) -> np.ndarray:
        seen, masks = look(batch, which, me, self._radius)
        groups = zip(
            self.networks, np.split(seen, which.searchsorted(self._group_starts)), strict=True
        )
        outputs = np.concatenate([forward(layers, rows)[-1] for layers, rows in groups])
        draws = self._rng.random(len(which), np.float32)
        actions = np.empty_like(which)
        draw_actions(outputs, masks, draws, actions, np.empty_like(draws))
        return from_relative(batch, which, me, actions)


class SelfPlay(Session):
    NAME = "selfplay"
    KIND = ARENA_KIND
    STEPS_A_CHECKPOINT = 1_000_000
    MEASURES = ("wins_against_space",)

    @staticmethod
    def plan(
        options: Json, changes: Json, wrappers: VectorWrappers
    ) -> tuple[Json, Json, list[str]]:
        recipe = changed(RECIPE, changes)
        if recipe.curriculum or recipe.skip_forced or not recipe.mask:
            raise ValueError("self-play always has the mask, and no curriculum or skip_forced")
        options_in(changes, options)  # refuses one that is given twice
        options = game_options({"num_snakes": 2, "reward_draw": -0.5} | options, recipe)
        return options, asdict(as_played(recipe, options)), []

    def make_batch(self, count: int, opponent: object = "space") -> VectorEnv:
        rules = make_rules(**self.options)
        for name, needed in VIEW.items():
            if getattr(rules, name) != needed:
                raise ValueError(f"self-play needs {name}={needed!r}")
        if rules.solo:
            raise ValueError("self-play needs rivals: two snakes or more, and not solo")
        return DuelVectorEnv(
            count, opponent=opponent, max_episode_steps=_MOST_TURNS, **self.options
        )

    def rounds(self) -> Iterator[Json]:
        """After a resume, the pool starts again from the checkpoint."""
        pool = [copy.deepcopy(self.layers)]
        rivals = _Rivals(self.recipe.games, make_rules(**self.options).view_radius, self.rng)
        rivals.networks = [self.layers] * _GROUPS
        envs = self.make_batch(self.recipe.games, rivals)
        for record in self.learn_from(envs, self.recipe.steps):
            if self.has_just_passed(_POOL):
                pool.append(copy.deepcopy(self.layers))
            earlier = self.rng.integers(len(pool) // 4, len(pool), _GROUPS // 2)
            rivals.networks[_GROUPS // 2 :] = [pool[index] for index in earlier]
            yield record

    def results(self, run: Run, weights: Weights, is_last: bool) -> dict[str, float]:
        """`space` is only a yardstick: nothing is learned from these games."""
        games = self.first_games(self.make_batch(_GAMES_TO_SCORE), DensePolicy(weights))
        wins, turns = float(games["wins"].mean()), float(games["steps"].mean())
        return {"wins_against_space": wins, "turns_a_game": turns}
