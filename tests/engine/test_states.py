"""States in bulk: they agree with single envs, and nothing unchecked reaches the kernel."""

import copy
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import ONE_MOVE_FROM_A_WIN, UP, any_options, assert_same, safe_action, started

from snake_env import Ending, State, States

SETS_OF_LEVELS = [
    {"levels": ["4x4", "6x3", "..#.\n....\n.@..\n...F"], "obs_type": "cells"},
    {"levels": "blocks", "num_levels": 5, "width": 6, "height": 6, "obs_type": "egocentric"},
    {"levels": "scatter", "width": 5, "height": 5, "num_food": 21, "obs_type": "grid"},
]


def batch(count=4, moves=3, **options):
    envs = gym.make_vec("Snake-v0", count, **options).unwrapped
    infos, rng = envs.reset(seed=0)[1], np.random.default_rng(0)
    for _ in range(moves):
        infos = envs.step([safe_action(mask, rng) for mask in infos["action_mask"]])[4]
    return envs


def agree_with_a_single_env(options, seed):
    envs, env = batch(**options), gym.make("Snake-v0", **options).unwrapped
    live, rng = envs.get_states(), np.random.default_rng(seed)
    states = live
    for turn in range(12):
        states = states[rng.integers(len(states), size=5)]
        actions = rng.integers(envs.single_action_space.n, size=5)
        seeds = rng.integers(2**63, size=5) if turn % 2 else None
        after, *results, infos = envs.simulate(states, actions, seeds)
        observations = envs.observe(after)
        for k in range(5):
            env.set_state(states[k], None if seeds is None else seeds[k])
            observation, *outcome, info = env.step(actions[k])
            assert after[k] == env.get_state()
            assert_same(observations[k], observation)
            assert_same(env.observe(), observation)
            assert [column[k] for column in results] == outcome
            assert_same({key: infos[key][k] for key in info}, info)
        states = States([after[:3], *after[3:], live])
    assert envs.get_states() == live


@pytest.mark.filterwarnings("ignore:step.. after the game ended")
@settings(max_examples=40)
@given(any_options(), st.integers(0, 2**32))
def test_simulating_agrees_with_a_single_env(options, seed):
    try:
        started(**options)
    except ValueError:
        assume(False)
    agree_with_a_single_env(options, seed)


@pytest.mark.filterwarnings("ignore:step.. after the game ended")
@pytest.mark.parametrize("options", SETS_OF_LEVELS)
def test_simulating_agrees_on_sets_of_levels(options):
    agree_with_a_single_env(options, 0)


@pytest.mark.parametrize("options", [{"max_episode_steps": 5}, *SETS_OF_LEVELS])
def test_a_batch_goes_back_to_its_states_through_restarts(options):
    envs, other = batch(**options), gym.make_vec("Snake-v0", 4, **options).unwrapped
    states, actions = envs.get_states(), np.random.default_rng(0).integers(4, size=(40, 4))
    first = [envs.step(row) for row in actions]
    for each in (envs, other):  # the other has never been reset
        observations, infos = each.set_states(pickle.loads(pickle.dumps(states)))
        assert_same(observations, each.observe(states))
        assert_same(infos["action_mask"], each.action_masks())
        assert_same([each.step(row) for row in actions], first)


def test_which_picks_games():
    envs = batch(moves=8)
    before = envs.get_states()
    assert envs.get_states([2, 2, 0]) == before[[2, 2, 0]]
    assert envs.get_states(np.array([False, True, False, True])) == before[1::2]
    assert before[-1] == before[3] != before[2]
    envs.set_states(before[[0, 1]], which=[3, 2])
    assert envs.get_states() == before[[0, 1, 1, 0]]


def test_seeds_redraw_only_the_future_food():
    envs = batch(50)
    env = started(snake=[[1, 0], [0, 0]], food=[[2, 0]])
    states, eat = States([env.get_state()] * 50), np.ones(50, int)

    def foods(after):
        return {state.board.food.tobytes() for state in after}

    assert len(foods(envs.simulate(states, eat)[0])) == 1
    redrawn = envs.simulate(states, eat, seeds=7)[0]
    assert len(foods(redrawn)) > 25
    assert redrawn == envs.simulate(states, eat, seeds=list(range(7, 57)))[0]
    assert envs.simulate(states[:2], eat[:2], [None, 8])[0][1] == redrawn[1]
    envs.set_states(states, seeds=7)
    assert set(envs.boards) == {env.board}
    envs.step(eat)
    assert envs.get_states() == redrawn


def test_a_game_that_is_over_stays_so_and_pays_nothing():
    envs, env = batch(width=4, height=4), started(width=4, height=4, **ONE_MOVE_FROM_A_WIN)
    won, rewards, terminated, _, _ = envs.simulate(States([env.get_state()]), [UP])
    assert (rewards[0], terminated[0]) == (2, True)
    again, rewards, terminated, _, infos = envs.simulate(won, [UP])
    assert (again, rewards[0], terminated[0], infos["ending"][0]) == (won, 0, True, Ending.WON)


def test_the_step_limit_counts_on_in_a_simulation():
    envs = batch(moves=2, max_episode_steps=3, wrap=True)
    assert envs.simulate(envs.get_states(), [1] * 4)[3].all()
    assert not envs.simulate(States(list(envs.get_states())), [1] * 4)[3].any()


def test_another_view_and_other_rewards_may_look_at_states():
    states, other = batch().get_states(), batch(obs_type="cells", reward_step=0.5)
    assert_same(other.observe(states), other.observe(other.get_states()))
    assert (other.simulate(states, other.action_masks().argmax(1))[1] % 1 == 0.5).all()


def test_no_states_are_fine():
    envs = batch()
    for nothing in (States([]), envs.get_states([]), envs.get_states()[:0]):
        after, rewards, *_ = envs.simulate(pickle.loads(pickle.dumps(nothing)), [])
        assert (len(after), len(rewards), envs.observe(nothing).shape) == (0, 0, (0, 4, 10, 10))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda e, s: e.set_states(batch(width=9).get_states()), "width=9, not 10"),
        (lambda e, s: e.observe(batch(solid_tail=True).get_states()), "solid_tail=True"),
        (lambda e, s: e.observe(batch(levels=["10x10"]).get_states()), "other rules"),
        (lambda e, s: States([s, batch(num_food=2).get_states()]), "num_food=2"),
        (lambda e, s: States([s[0], 7]), "get_state"),
        (lambda e, s: States([State(None, 0, 0)]), "get_state"),
        (lambda e, s: States([replace(s[0], board=replace(s[0].board, snake=[[50, 0]]))]), "off"),
        (lambda e, s: e.observe(s[0]), "expected States"),
        (lambda e, s: e.set_states(s[:3]), "expected 4 states"),
        (lambda e, s: e.set_states(s[:2], [0, 4]), "no game 4"),
        (lambda e, s: e.set_states(s[:2], [1, 1]), "twice"),
        (lambda e, s: e.get_states([-1]), "no game -1"),
        (lambda e, s: e.get_states([0.5]), "`which` must"),
        (lambda e, s: e.get_states([True, False]), "4 bools"),
        (lambda e, s: e.set_states(s[::-1], seeds=[1, 2]), "expected 4 seeds"),
        (lambda e, s: e.set_states(s[::-1], seeds=np.array([1, 2, 3, -4])), "seed must"),
        (lambda e, s: e.simulate(s, [0, 1]), "expected 4 action"),
        (lambda e, s: e.simulate(s, [[0, 1], [0, 1]]), "expected 4 action"),
        (lambda e, s: e.simulate(s, [0, 1, 2, 4]), "from 0 to 3"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse, message):
    envs = batch()
    states = envs.get_states()
    with pytest.raises(ValueError, match=message):
        misuse(envs, states)
    assert envs.get_states() == states


@pytest.mark.parametrize(
    "index", [4, -5, [0, 4], np.array([2**64 - 1], np.uint64), 0.0, [[0]], (0, 1), [True], None]
)
def test_bad_indices_are_refused(index):
    with pytest.raises(IndexError):
        batch().get_states()[index]


def test_a_batch_needs_games_before_some_can_be_saved_or_set():
    envs = gym.make_vec("Snake-v0", 4).unwrapped
    with pytest.raises(ResetNeeded):
        envs.get_states()
    with pytest.raises(ResetNeeded):
        envs.set_states(batch().get_states([0]), [0])


def test_no_array_in_states_can_be_made_writable():
    envs = batch()
    saved = envs.get_states()
    simulated = envs.simulate(saved, [0] * 4)[0]
    for states in (saved, simulated, saved[[1, 0]], States([saved]), copy.deepcopy(saved)):
        for array in states._arrays:
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.setflags(write=True)


def step_up(states):
    return gym.make_vec("snake_env:Snake-v0", 1).simulate(states, [UP] * len(states))[0]


def test_states_go_to_a_worker_and_back():
    states = batch().get_states()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as workers:
        assert workers.submit(step_up, states).result() == step_up(states)


def test_a_damaged_pickle_is_refused():
    whole = pickle.dumps(batch().get_states())
    for at in range(200, len(whole) - 50, 37):
        damaged = bytearray(whole)
        damaged[at] ^= 64
        with pytest.raises(ValueError, match="damaged"):
            pickle.loads(damaged)
