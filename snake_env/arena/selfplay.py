"""The built-in learner in the arena: PPO against a pool of its earlier selves."""

import copy
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np
from threadpoolctl import threadpool_limits

from snake_env import checks, files, run_record
from snake_env.arena import observations
from snake_env.arena.games import Games
from snake_env.arena.options import Rules, make_rules
from snake_env.arena.players import scripted
from snake_env.arena.players.native import Network, Scripted, from_relative, look
from snake_env.baselines.weights import ARENA_KIND, Weights
from snake_env.files import Json
from snake_env.training.learner import session
from snake_env.training.learner.decisions import ACTIONS
from snake_env.training.learner.network import Layer, forward, new_layers
from snake_env.training.learner.ppo import Learner, draw_actions
from snake_env.training.learner.recipes import MAX_RADIUS, VIEW, Recipe, game_options, recipe_from
from snake_env.training.run import EVALUATION_SEED, MAX_SEED, Run, training_seed

NAME = "selfplay"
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
_GROUPS, _POOL = 4, 100  # of games with the same rival; of selves that a whole run keeps
_MOST_CHECKPOINTS, _LEAST_STEPS_A_CHECKPOINT = 20, 1_000_000
_GAMES_TO_SCORE, _MOST_TURNS = 400, 5000


class _Duels:
    """The learner is snake 0. In each group of games, one earlier self plays all the others."""

    def __init__(self, rules: Rules, recipe: Recipe, seed: int) -> None:
        self.rivals: list[list[Layer]] = []
        self._games = Games(rules, recipe.games, _MOST_TURNS, is_duel=True)
        self._games.reset(self._games.all, seed)
        self._gamma, self._chance = recipe.gamma, np.random.default_rng(seed)

    def observe(self, seen: np.ndarray, masks: np.ndarray) -> None:
        games = self._games
        observations.turned_view(games.batch, games.all, 0, games.rules.view_radius, seen, masks)

    def play(self, actions: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> None:
        games = self._games
        by_seat = [actions, *map(self._rivals_actions, range(1, games.rules.num_snakes))]
        directions = [from_relative(games.batch, games.all, *each) for each in enumerate(by_seat)]
        earned, report = games.step(np.stack(directions, axis=1), restarts=False)
        ended = report.ended
        rewards[:], discounts[:] = earned[:, 0], self._gamma * ~ended
        games.reset(np.flatnonzero(ended))

    def _rivals_actions(self, seat: int) -> np.ndarray:
        games = self._games
        seen, masks = look(games.batch, games.all, seat, games.rules.view_radius)
        groups = zip(self.rivals, np.array_split(seen, len(self.rivals)), strict=True)
        outputs = np.concatenate([forward(layers, rows)[-1] for layers, rows in groups])
        actions, chances = np.empty_like(games.all), np.empty(games.count, np.float32)
        draw_actions(outputs, masks, self._chance.random(games.count, np.float32), actions, chances)
        return actions


def plan(command: str, steps: int | None, seed: int, options: Json) -> Json:
    """The record of a new run."""
    seed = checks.whole_number("seed", seed, 0, MAX_SEED)
    recipe = replace(RECIPE, steps=steps or RECIPE.steps)
    options = game_options({"num_snakes": 2, "reward_draw": -0.5} | options, recipe)
    _checked_rules(options)
    return run_record.new_record(NAME, command, seed, options, asdict(recipe))


def train_in(run: Run) -> None:
    """Train to the run's end. After a resume, the pool starts again from the checkpoint."""
    with files.naming(run.folder):
        rules, recipe = _checked_rules(run.options), recipe_from(run.settings)
        saved = run.saved_player()
        steps = int(saved.origin.get("steps", 0)) if saved else 0
        chance = np.random.default_rng([run.seed, steps])
        inputs = observations.egocentric_size(rules.view_radius)
        layers = new_layers([inputs, *recipe.hidden, ACTIONS + 1], chance)
        if saved:
            session.restore(layers, saved)
    learner, pool = Learner(layers, recipe, chance), [copy.deepcopy(layers)]
    duels = _Duels(rules, recipe, training_seed(run.seed, steps))
    checkpoints = min(max(1, recipe.steps // _LEAST_STEPS_A_CHECKPOINT), _MOST_CHECKPOINTS)

    def has_passed(parts: int) -> bool:
        before = steps - recipe.games * recipe.rollout
        return steps * parts // recipe.steps > before * parts // recipe.steps

    with threadpool_limits(1):
        while steps < recipe.steps:
            earlier = chance.integers(len(pool) // 4, len(pool), _GROUPS // 2)
            duels.rivals = [layers] * (_GROUPS // 2) + [pool[index] for index in earlier]
            samples = learner.collect(duels)
            learner.improve(samples, remaining=1 - steps / recipe.steps)
            steps += len(samples.actions)
            run.advance(steps)
            if has_passed(_POOL):
                pool.append(copy.deepcopy(layers))
            if has_passed(checkpoints):
                _checkpoint(run, rules, layers, steps)
    with suppress(ModuleNotFoundError):  # the curve is in run.json all the same
        run.plot()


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


def _checkpoint(run: Run, rules: Rules, layers: list[Layer], steps: int) -> None:
    """`space` is only a yardstick: nothing is learned from these games."""
    arrays, settings = session.stored(layers)
    weights = Weights(ARENA_KIND, arrays, run.options, settings, run.origin(steps))
    weights.save(run.folder / "player.npz")
    players = [Network(weights), *[Scripted(scripted.SPACE)] * (rules.num_snakes - 1)]
    games = Games(rules, _GAMES_TO_SCORE, _MOST_TURNS, is_duel=True)
    games.reset(games.all, EVALUATION_SEED)
    report, directions = games.report(), np.zeros((games.count, rules.num_snakes), np.int64)
    while len(playing := np.flatnonzero(~report.ended)):
        for seat, player in enumerate(players):
            directions[playing, seat] = player.act_in(games.batch, playing, seat)
        report = games.step(directions, restarts=False)[1]
    wins, turns = report.is_success.mean(), games.batch.games["turn"].mean()
    run.add_point(steps, {"wins_against_space": float(wins), "turns_a_game": float(turns)})
