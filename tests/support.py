"""Helpers that several test files share."""

import ctypes
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

import snake_env
from snake_env.cli import main
from snake_env.rules.options import OPTIONS

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
UP, RIGHT, DOWN, LEFT = range(4)
OBS_TYPES = OPTIONS["obs_type"].words
IDS = [name for name, spec in gym.registry.items() if spec.entry_point == "snake_env.env:SnakeEnv"]
PRESETS = ["classic", "ampersand", "arcade", "speed", "turns"]
COMMAND = [sys.executable, "-m", "snake_env"]
UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.cdll.ntdll, "wine_get_version")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs signals or a Unix shell")
# A Hamiltonian cycle of the 4x4 board.
TOUR = [[0, 0], [1, 0], [2, 0], [3, 0], [3, 1], [2, 1], [1, 1], [1, 2]]
TOUR += [[2, 2], [3, 2], [3, 3], [2, 3], [1, 3], [0, 3], [0, 2], [0, 1]]
ONE_MOVE_FROM_A_WIN = {"snake": TOUR[14::-1], "food": TOUR[15:]}  # on 4x4: move UP


def started(seed=0, snake=None, food=None, **options):
    env = gym.make("Snake-v0", **options).unwrapped
    env.reset(seed=seed, options={"snake": snake, "food": food})
    return env


def safe_action(mask, rng):
    return int(rng.choice(np.flatnonzero(mask))) if mask.any() else 0


def assert_same(ours, theirs):
    """Equal all the way down, dtypes included."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, tuple | list) or getattr(theirs, "dtype", 0) == np.dtype(object):
        for left, right in zip(ours, theirs, strict=True):
            assert_same(left, right)
    elif isinstance(theirs, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


def cli(*arguments, **how):
    """Run snake-env in this process. An exception that would show as a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **how)


def python(code, **how):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_for(condition, seconds=45):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def recorded(player="greedy", seed=0, **options):
    env = snake_env.RecordReplays(gym.make("Snake-v0", **options))
    env.reset(seed=seed)
    agent = snake_env.baselines.load(player)
    while not any(env.step(agent.act(env.unwrapped.board))[2:4]):
        pass
    return env.replay()


@st.composite
def any_options(draw):
    width, height = draw(st.integers(2, 6)), draw(st.integers(2, 5))
    blocked = draw(st.sets(st.integers(0, width * height - 1), max_size=3))
    rows = ["".join(".#"[y * width + x in blocked] for x in range(width)) for y in range(height)]
    return {
        "level": "\n".join(rows),
        "start": draw(st.sampled_from(["center", "random"])),
        "start_length": draw(st.sampled_from([None, 1, 2, 4])),
        "num_food": draw(st.sampled_from([1, 1, 2, 5])),
        "wrap": draw(st.booleans()),
        "solid_tail": draw(st.booleans()),
        "reverse": draw(st.sampled_from(["ignore", "fatal"])),
        "starve_after": draw(st.sampled_from(["auto", None, 6])),
        "action_type": draw(st.sampled_from(["absolute", "relative"])),
        "obs_type": draw(st.sampled_from(["grid", "centred", "cells", "egocentric"])),
        "hide_body": draw(st.booleans()),
        "starve_terminates": draw(st.booleans()),
        **{"reward_food": 3, "reward_death": -7, "reward_win": 20, "reward_step": -0.25},
        "reward_closer": draw(st.sampled_from([0, 0.5])),
        "reward_starve": -2,
        "skip_forced": draw(st.booleans()),
    }


def dead_end(turn=0, default_moves=None):
    """An arena game. With its second move, B enters a corridor that A's body keeps shut."""
    fence = [[x, 1] for x in range(3, 11)] + [[10, 2], [10, 3], [10, 4], [9, 4], [8, 4]]
    snakes = [{"body": fence[::-1] + [[3, 1]] * 12}, {"body": [[1, 0], [0, 0], [0, 1]]}]
    start = {"seed": 0, "snakes": snakes, "hazards": [[5, 8]], "turn": turn}
    moves = ["L" * 7 + "DDD", "R" * 9 + "D"]
    return snake_env.arena.Replay({"num_snakes": 2}, start, moves, None, default_moves)
