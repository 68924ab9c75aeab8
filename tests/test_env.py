"""The single env as Gymnasium and its users see it."""

import copy
import itertools
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import IDS, OBS_TYPES, RIGHT, assert_same, cli, python, safe_action, started


@pytest.mark.parametrize(
    ("env_id", "obs_type"),
    [
        *((name, gym.spec(name).kwargs.get("obs_type", "grid")) for name in IDS),
        *itertools.product(["Snake-Arcade-v0", "Snake-Scatter-v0"], OBS_TYPES),
    ],
)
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


@pytest.mark.parametrize(
    "action", [np.int64(1), np.uint8(1), np.array(1), np.array([1]), [1], True]
)
def test_forms_of_an_action(action):
    assert_same(started().step(action), started().step(1))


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


def test_a_beginner_can_ask_whether_a_cell_is_on_the_snake():
    board = started(snake=[[0, 1], [1, 1], [1, 2]]).board
    assert (0, 1) in board.snake_cells and (0, 5) not in board.snake_cells


def test_a_one_hot_action_is_refused_with_our_numbering():
    env = gym.make("Snake-v0", action_type="relative").unwrapped
    env.reset(seed=0)
    with pytest.raises(ValueError, match="0 straight, 1 left or 2 right"):
        env.step([0, 1, 0])


def test_a_window_that_cant_be_made_gets_a_message(hidden_window, monkeypatch):
    import pygame

    def refuse(*arguments):
        raise pygame.error("no such mode")

    pygame.display.quit()
    monkeypatch.setattr(pygame.display, "set_mode", refuse)
    assert "no window can be made (no such mode). Try --terminal" in cli("watch", "greedy").stderr
