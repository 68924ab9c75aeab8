"""The single env as Gymnasium and its users see it."""

import copy
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import IDS, OBS_TYPES, RIGHT, assert_same, python, safe_action, started

from snake_env.env import SnakeEnv


@pytest.mark.parametrize("obs_type", OBS_TYPES)
@pytest.mark.parametrize("env_id", IDS)
def test_gymnasiums_checker_passes_without_a_warning(env_id, obs_type, hidden_window):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        env = gym.make(env_id, obs_type=obs_type, render_size=64)
        check_env(env.unwrapped)
        assert gym.envs.registration.EnvSpec.from_json(env.spec.to_json()).kwargs == env.spec.kwargs


def trajectory(env, moves=50):
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(moves):
        outcomes.append(env.step(safe_action(env.unwrapped.action_masks(), rng)))
        if any(outcomes[-1][2:4]):
            outcomes.append(env.reset())
    return outcomes


def test_a_seed_decides_the_game_and_the_global_generators_are_untouched():
    env, games = gym.make("Snake-v0", width=4, height=4), []
    for noise in range(20):
        random.seed(noise)
        np.random.seed(noise)
        games.append([env.reset(seed=0), *trajectory(env)])
        assert random.random() == random.Random(noise).random()
        assert np.random.random() == np.random.RandomState(noise).random()
    assert_same(games[1:], games[:-1])
    assert len({started(seed).board for seed in (0, 1, 2, 2**64, 2**64 + 1)}) == 5


def test_unseeded_games_differ_and_every_episode_has_a_seed():
    envs = [started(None, width=100, height=100, start="random") for _ in range(3)]
    assert len({env.board for env in envs}) == 3
    envs[0].reset()
    envs[1].reset(seed=envs[0].get_state().seed)
    assert envs[0].get_state() == envs[1].get_state()


@pytest.mark.parametrize(
    "action", [np.int64(1), np.uint8(1), np.array(1), np.array([1]), [1], True]
)
def test_forms_of_an_action(action):
    assert_same(started().step(action), started().step(1))


@pytest.mark.parametrize("action", [-1, 4, 2**70, 1.5, 1.0, [1, 2], [], "1", None, [[1], 2]])
def test_a_bad_action_changes_nothing(action):
    env = started()
    state = env.get_state()
    with pytest.raises(ValueError, match="action"):
        env.step(action)
    assert env.get_state() == state


def test_a_bare_env_needs_a_reset_first():
    env = SnakeEnv(render_mode="ansi")
    for use in (lambda: env.step(0), env.render, env.action_masks, env.get_state):
        with pytest.raises(gym.error.ResetNeeded):
            use()


def test_info_has_the_same_keys_and_types_throughout():
    env = started()
    types = {
        "score": int,
        "length": int,
        "ending": int,
        "is_success": bool,
        "action_mask": np.ndarray,
    }
    for outcome in [env.reset(), *(env.step(RIGHT) for _ in range(5))]:
        assert {key: type(value) for key, value in outcome[-1].items()} == types
        assert outcome[-1]["action_mask"].dtype == np.int8


def through_read_only_buffers(env):
    buffers = []
    pickled = pickle.dumps(env, 5, buffer_callback=buffers.append)
    return pickle.loads(pickled, buffers=[bytes(buffer) for buffer in buffers])


@pytest.mark.parametrize("clone", [copy.deepcopy, through_read_only_buffers])
@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_copies_keep_the_game(clone, mode, hidden_window):
    env = gym.make("Snake-v0", width=4, height=4, render_mode=mode, render_size=64)
    env.metadata["render_fps"] = 1000
    env.reset(seed=1)
    trajectory(env, 7)
    env.render()
    twin = clone(env)
    assert_same(trajectory(twin), trajectory(env))
    env.close()
    twin.close()


def test_a_state_restores_future_food_unless_it_is_redrawn():
    env = started(food=[[6, 5]])
    state = env.get_state()

    def next_food(**seed):
        env.set_state(state, **seed)
        env.step(RIGHT)
        return tuple(env.board.food[0])

    assert next_food() == next_food()
    assert next_food(seed=1) == next_food(seed=1)
    assert len({next_food(seed=seed) for seed in range(20)}) > 10


def test_a_board_is_a_read_only_snapshot_without_the_future():
    env = started(1, food=[[0, 0]])
    board = env.board
    assert pickle.dumps(board) == pickle.dumps(started(2, food=[[0, 0]]).board)
    env.step(RIGHT)
    assert (board.snake[0].tolist(), board.safe_directions) == ([5, 5], (0, 1, 2))
    for array in (board.snake, board.food, board.obstacles):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_imports_stay_light():
    python("""
import sys, snake_env
assert not {"numba", "pygame", "torch", "jax", "pettingzoo"} & set(sys.modules)
import gymnasium as gym
env = gym.make("Snake-v0", render_mode="rgb_array")
env.reset(), env.step(0), env.render(), snake_env.evaluate("greedy", 1)
assert not {"pygame", "torch"} & set(sys.modules)
""")


def test_a_new_generator_decides_the_next_unseeded_game():
    def next_seeds(env, seed):
        env.np_random = np.random.default_rng(seed)
        return [(env.reset(), env.unwrapped.get_state().seed)[1] for _ in range(2)]

    fresh, used = gym.make("Snake-v0"), gym.make("Snake-v0")
    used.reset(seed=1)
    used.step(0)
    seeds = next_seeds(used, 5)
    assert seeds[0] == np.random.default_rng(5).integers(2**63) != seeds[1]
    assert seeds == next_seeds(fresh, 5) == next_seeds(used, 5) != next_seeds(used, 6)
    used.np_random = np.random.default_rng(5)
    assert_same([used.reset(seed=3), used.reset()], [fresh.reset(seed=3), fresh.reset()])


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_render_mode_can_be_set_and_options_warn_that_they_are_fixed(make):
    env = make("Snake-v0").unwrapped
    env.reset(seed=0)
    env.render_mode = "ansi"
    assert ">>@" in "".join(env.render())
    with pytest.raises(ValueError, match="Did you mean 'rgb_array'"):
        env.render_mode = "rgb-array"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        env.height, env.my_own_note = 10, "kept"
    with pytest.warns(UserWarning, match="options are fixed.*width"):
        env.width = 20
