"""The built-in learner in the arena: PPO against a pool of its earlier selves."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from snake_env.api.games import Games
from snake_env.arena.duel import DuelVectorEnv
from snake_env.arena.engine import observations
from snake_env.arena.engine.engine import Engine
from snake_env.arena.players.native import Network, from_relative, look
from snake_env.arena.rules.options import Rules, make_rules
from snake_env.baselines.weights import ARENA_KIND, Weights
from snake_env.files import Json
from snake_env.training.learner.network import Layer, forward
from snake_env.training.learner.ppo import draw_actions
from snake_env.training.learner.recipes import MAX_RADIUS, VIEW, Recipe, game_options
from snake_env.training.learner.session import Session
from snake_env.training.run import EVALUATION_SEED, Run, training_seed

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
)
_GROUPS = 4  # of games with the same rival
_POOL = 100  # earlier selves that a whole run keeps
_GAMES_TO_SCORE = 400
_MOST_TURNS = 5000


class _Duels:
    """The learner is snake 0. In each group of games, one earlier self plays all the others."""

    def __init__(self, rules: Rules, recipe: Recipe, seed: int) -> None:
        self.rivals: list[list[Layer]] = []
        self._games = Engine(rules, recipe.games, _MOST_TURNS, is_duel=True)
        Games(self._games).reset(self._games.all, range(seed, seed + recipe.games))
        self._gamma = recipe.gamma
        self._rng = np.random.default_rng(seed)

    def observe(self, seen: np.ndarray, masks: np.ndarray) -> None:
        games = self._games
        observations.turned_view(games.batch, games.all, 0, games.rules.view_radius, seen, masks)

    def play(self, actions: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> None:
        games = self._games
        by_seat = [actions, *map(self._rivals_actions, range(1, games.rules.num_snakes))]
        directions = [from_relative(games.batch, games.all, *each) for each in enumerate(by_seat)]
        earned, report = games.blank_results(len(actions))
        games.step(games.all, np.stack(directions, axis=1), False, earned, report)
        ended = report.ended
        rewards[:] = earned
        discounts[:] = self._gamma * ~ended
        games.reset(np.flatnonzero(ended), None, False)

    def _rivals_actions(self, seat: int) -> np.ndarray:
        games = self._games
        seen, masks = look(games.batch, games.all, seat, games.rules.view_radius)
        groups = zip(self.rivals, np.array_split(seen, len(self.rivals)), strict=True)
        outputs = np.concatenate([forward(layers, rows)[-1] for layers, rows in groups])
        actions = np.empty_like(games.all)
        probabilities = np.empty(len(seen), np.float32)
        draw_actions(
            outputs, masks, self._rng.random(len(seen), np.float32), actions, probabilities
        )
        return actions


class SelfPlay(Session):
    NAME = "selfplay"
    KIND = ARENA_KIND
    STEPS_A_CHECKPOINT = 1_000_000
    NEXT_COMMANDS = "match {} space", "play --against {}"

    def __init__(self, record: Json, saved: Weights | None) -> None:
        self._rules = _checked_rules(record["options"])
        super().__init__(record, observations.egocentric_size(self._rules.view_radius), saved)

    @staticmethod
    def plan(steps: int | None, options: Json) -> tuple[Json, Json]:
        recipe = replace(RECIPE, steps=steps or RECIPE.steps)
        options = game_options({"num_snakes": 2, "reward_draw": -0.5} | options, recipe)
        _checked_rules(options)
        return options, asdict(recipe)

    def rounds(self) -> Iterator[str]:
        """After a resume, the pool starts again from the checkpoint."""
        pool = [copy.deepcopy(self.layers)]
        duels = _Duels(self._rules, self.recipe, training_seed(self.seed, self.steps))
        while self.steps < self.recipe.steps:
            earlier = self.rng.integers(len(pool) // 4, len(pool), _GROUPS // 2)
            duels.rivals = [self.layers] * (_GROUPS // 2) + [pool[index] for index in earlier]
            self.learn_from(duels)
            if self.has_just_passed(_POOL):
                pool.append(copy.deepcopy(self.layers))
            yield ""

    def results(self, run: Run, weights: Weights) -> dict[str, float]:
        """`space` is only a yardstick: nothing is learned from these games."""
        envs = DuelVectorEnv(_GAMES_TO_SCORE, max_episode_steps=_MOST_TURNS, **self.options)
        masks = envs.reset(seed=EVALUATION_SEED)[1]["action_mask"]
        states = envs.get_states()
        player = Network(weights)
        wins = turns = 0
        while len(states):
            actions = player.choose(envs.observe(states), masks)
            states, _, terminated, truncated, infos = envs.simulate(states, actions)
            wins += int(infos["is_success"].sum())
            turns += len(states)
            goes_on = ~(terminated | truncated)
            states = states[goes_on]
            masks = infos["action_mask"][goes_on]
        return {"wins_against_space": wins / envs.num_envs, "turns_a_game": turns / envs.num_envs}


def _checked_rules(options: Json) -> Rules:
    rules = make_rules(**options)
    for name, needed in VIEW.items():
        if getattr(rules, name) != needed:
            raise ValueError(f"the built-in learner needs {name}={needed!r}")
    if rules.view_radius > MAX_RADIUS:
        raise ValueError(f"the built-in learner takes a view_radius of at most {MAX_RADIUS}")
    if rules.solo:
        raise ValueError("self-play needs rivals: two snakes or more, and not solo")
    return rules
