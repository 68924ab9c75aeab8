"""The compiled core under threads, and with compiling turned off."""

import os

import numba
import numpy as np
import pytest
from support import ROOT, python

from snake_env.engine import kernel
from snake_env.engine.engine import Engine
from snake_env.rules import make_rules

# In a process of its own, since the fault that this guards against aborts the process.
THREADS = """
import copy, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import gymnasium as gym, numpy as np
from snake_env.rules.positions import saved_position

warnings.simplefilter("ignore")
sys.setswitchinterval(1e-5)
options = {{"width": 30, "height": 30, "num_food": 40, "obs_type": "cells", "start": "random"}}
env = {make}.unwrapped
LONG = [[x if y % 2 else 29 - x, y] for y in range(25) for x in range(30)]
env.reset(seed=0)
actions = np.zeros(env.action_space.shape, np.int64)
busy = True

def play():
    for turn in range(1500):
        env.reset(options={{"snake": LONG}} if turn % 2 else None)
        for _ in range(4):
            try:
                env.step(actions)
            except ValueError:
                pass

def meddle():
    while busy:
        for action in (0, 1, 2**40, 2, -7, 3):
            actions[...] = action

def look():
    seen = 0
    while busy:
        source = env if seen % 20 else copy.deepcopy(env)
        for state in {states}:
            saved_position(state.board.rules, state)  # refuses a board that is not whole
            assert len(state.board.food) == 40
            assert len(state.board.snake) - state.board.score in (3, len(LONG))
        seen += 1
    return seen

with ThreadPoolExecutor(4) as pool:
    viewer, meddler = pool.submit(look), pool.submit(meddle)
    try:
        for player in [pool.submit(play), pool.submit(play)]:
            player.result()
    finally:
        busy = False
    assert viewer.result() > 1
"""


@pytest.mark.parametrize(
    ("make", "states"),
    [
        ("gym.make('snake_env:Snake-v0', **options)", "[source.get_state()]"),
        (
            "gym.make_vec('snake_env:Snake-v0', 4, num_threads=2, **options)",
            "source.call('get_state')",
        ),
    ],
    ids=["one env", "a batch"],
)
def test_threads_that_step_reset_and_read_at_once_see_whole_boards(make, states):
    python(THREADS.format(make=make, states=states))


def test_without_compiling_the_games_are_the_same():
    players = "[snake_env.evaluate(name, 1, width=4, height=4).games for name in NAMES]"
    code = f"""
import json, warnings, snake_env, traces
warnings.simplefilter("error")
stored = json.loads(traces.STORED.read_text())
for name in ["drawn level, cells", "relative, egocentric", "wrapped, 2 wide, features"]:
    assert traces.trace(traces.CASES[name]) == stored[name], name
NAMES = ["search", "cycle", "planner", "champion", "ppo"]
print(snake_env.evaluate("planner", 2, levels="scatter", width=5, height=4).games)
print({players}, snake_env.Replay.load(traces.STORED.with_name("replay-v1.json")).result)
"""
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    assert python(code, env=env | {"NUMBA_DISABLE_JIT": "1"}) == python(code, env=env)


def test_the_hot_loop_counts_no_references():
    fresh = numba.jit(**kernel.step.targetoptions)(kernel.step.py_func)  # a cached one has no IR
    games = Engine(make_rules())
    games.reset(games.all, None, False)
    moves = np.ones(1, np.int64)
    fresh(games.batch, games.all, moves, True, games.start, *games.blank_results(1))
    assert games.board(0).snake[0].tolist() == [6, 5]
    assert "NRT_incref" not in fresh.inspect_llvm(fresh.signatures[0])
