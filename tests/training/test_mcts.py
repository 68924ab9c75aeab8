"""The tree search in agents/."""

import runpy
from dataclasses import replace

import gymnasium as gym
import numpy as np
from click.testing import CliRunner
from support import DATA, ROOT

from snake_env import States

MCTS = runpy.run_path(str(ROOT / "agents" / "mcts.py"))


def scores(*arguments):
    table = CliRunner().invoke(MCTS["main"], list(map(str, arguments)), catch_exceptions=False)
    return [float(row.split()[3]) for row in table.stdout.splitlines()[2:]]


def test_simulations_raise_the_score():
    without, with_some = scores(0, 8, "--games", 10, "--size", 6)
    assert with_some > 2 * without


def test_a_network_guides_it():
    network = ["--network", DATA / "run-v1-ppo-muon"]
    assert scores(2, "--games", 4, "--size", 6, *network) > scores(0, "--games", 4, "--size", 6)


def test_its_choices_do_not_depend_on_the_real_future_food():
    envs = gym.make_vec("Snake-v0", 40, width=4, height=4, action_type="relative", start="random")
    masks = envs.reset(seed=0)[1]["action_mask"]
    states, totals = envs.get_states(), []
    for roots in (states, States(replace(state, random=7) for state in states)):
        chance = np.random.default_rng(0)
        search = MCTS["Search"](envs, MCTS["by_random_play"](envs, 0.9, chance), 0.9, chance)
        search.choose(roots, masks, 20)
        totals.append(search.totals)
    assert totals[0].max() > 1 and (totals[0] == totals[1]).all()
