"""What every env and batch of both games promises alike."""

import copy
import pickle
import warnings
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from support import assert_same

from snake_env import arena

pytest.importorskip("pettingzoo")
SNAKE = {"width": 4, "height": 4, "start": "random", "starve_after": 12}
ARENA = {"width": 5, "height": 5, "num_snakes": 2}
DUEL = ARENA | {"opponent": "random"}


def unwrapped(env_id, **options):
    return gym.make(env_id, **options).unwrapped


# For each API, how to make one game and how to make a batch of the same games.
APIS = {
    "snake": (partial(unwrapped, "Snake-v0", **SNAKE), partial(gym.make_vec, "Snake-v0", **SNAKE)),
    "duel": (
        partial(unwrapped, "Snake-Duel-v0", **DUEL),
        partial(gym.make_vec, "Snake-Duel-v0", **DUEL),
    ),
    "arena": (partial(arena.parallel_env, **ARENA), partial(arena.make_vec, **ARENA)),
}


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def make(api):
    return APIS[api][0]


@pytest.fixture
def make_vec(api):
    return APIS[api][1]


def step(env, action):
    """Every snake of the agent's takes the action. Return the outcome, and whether it is over."""
    if isinstance(env, gym.Env):
        outcome = env.step(action)
        return outcome, outcome[2] or outcome[3]
    return env.step(dict.fromkeys(env.agents, action)), not env.agents


def play(env, steps=40):
    outcomes = []
    for action in np.random.default_rng(0).integers(4, size=steps).tolist():
        outcome, is_over = step(env, action)
        outcomes += [outcome, env.reset()] if is_over else [outcome]
    return outcomes


def step_all(envs, actions):
    """Each game's snakes all take that game's action."""
    return envs.step(np.broadcast_to(actions, envs.action_space.shape[::-1]).T)


def play_all(envs, steps=40):
    rows = np.random.default_rng(0).integers(4, size=(steps, envs.num_envs))
    return [step_all(envs, row) for row in rows]


def ended(outcome):
    return (outcome[2] | outcome[3]).reshape(len(outcome[2]), -1).all(axis=1)


def started(make, *arguments, seed=0, **options):
    env = make(*arguments, **options)
    env.reset(seed=seed)
    return env


def through_pickle(env):
    return pickle.loads(pickle.dumps(env))


# Seeds


def test_a_seed_decides_every_later_episode(make):
    env = make()
    first, again, other = ([env.reset(seed=seed), *play(env)] for seed in (3, 3, 4))
    assert_same(first, again)
    with pytest.raises((AssertionError, ValueError)):
        assert_same(first, other)


def test_unseeded_games_differ_and_a_states_seed_starts_its_episode_again(make):
    envs = [started(make, seed=None) for _ in range(3)]
    assert len({env.get_state().seed for env in envs}) == 3
    envs[0].reset()
    envs[1].reset(seed=envs[0].get_state().seed)
    assert envs[0].get_state() == envs[1].get_state()


@pytest.mark.parametrize("seed", [7, [7, 8, 9], np.arange(7, 10)])
def test_game_i_of_a_batch_is_the_single_game_of_its_seed(make, make_vec, seed):
    envs = started(make_vec, 3, seed=seed)
    singles = [started(make, seed=7 + i) for i in range(3)]
    are_over = [False] * 3
    for row in np.random.default_rng(0).integers(4, size=(40, 3)):
        step_all(envs, row)
        for i, env in enumerate(singles):
            if are_over[i]:
                env.reset()
                are_over[i] = False
            else:
                are_over[i] = step(env, row[i])[1]
        assert envs.boards == tuple(env.board for env in singles)


def test_a_new_generator_decides_the_next_unseeded_game(make):
    def next_seeds(env, seed):
        env.np_random = np.random.default_rng(seed)
        return [(env.reset(), env.get_state().seed)[1] for _ in range(2)]

    fresh, used = make(), started(make, seed=1)
    seeds = next_seeds(used, 5)
    assert seeds[0] == np.random.default_rng(5).integers(2**63) != seeds[1]
    assert seeds == next_seeds(fresh, 5) == next_seeds(used, 5) != next_seeds(used, 6)
    used.np_random = np.random.default_rng(5)
    assert_same([used.reset(seed=3), used.reset()], [fresh.reset(seed=3), fresh.reset()])


def test_a_new_generator_for_a_batch_seeds_each_game(make_vec):
    envs = make_vec(3)
    for _ in range(2):
        envs.np_random = np.random.default_rng(5)
        envs.reset()
        seeds = [state.seed for state in envs.get_states()]
        assert seeds == np.random.default_rng(5).integers(2**63, size=3).tolist()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_games_new_generator_decides_its_next_automatic_restart(make_vec, mode):
    envs = started(make_vec, 2, autoreset_mode=mode, max_episode_steps=1)
    envs.set_attr("np_random", [np.random.default_rng(seed) for seed in (5, 6)])
    play_all(envs, 2 if mode == "NextStep" else 1)
    seeds = [state.seed for state in envs.get_states()]
    assert seeds == [np.random.default_rng(seed).integers(2**63) for seed in (5, 6)]


# Ends and restarts


def test_a_step_after_the_end_changes_nothing_and_warns_once(make):
    env = started(make)
    while not step(env, 0)[1]:
        pass
    state = env.get_state()
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert all(step(env, 1)[1] for _ in range(3))
    assert ["call reset()" in str(each.message) for each in caught] == [True]
    assert env.get_state() == state


def test_the_autoreset_modes_play_the_same_episodes(make_vec):
    def episodes(mode):
        envs = started(make_vec, 1, autoreset_mode=mode, max_episode_steps=3)
        seen = []
        for _ in range(30):
            outcome = step_all(envs, [0])
            infos = outcome[4].get("final_info", outcome[4])
            last = outcome[4].get("final_obs", outcome[0])[0]
            seen.append((last, *outcome[1:4], infos["length"], infos["action_mask"]))
            if ended(outcome)[0] and mode == "NextStep":
                outcome = step_all(envs, [3])
                assert not any(part.any() for part in outcome[1:4])
            elif ended(outcome)[0] and mode == "Disabled":
                outcome = envs.reset(options={"reset_mask": np.array([True])})
            seen.append((outcome[0], outcome[-1]["length"], envs.boards))
        return seen

    assert_same(episodes("SameStep"), episodes("NextStep"))
    assert_same(episodes("Disabled"), episodes("NextStep"))


def test_a_reset_mask_restarts_only_its_games(make_vec):
    envs = started(make_vec, 3)
    step_all(envs, [0, 1, 2])
    before = envs.get_states()
    infos = envs.reset(seed=20, options={"reset_mask": np.array([False, True, False])})[1]
    assert [state.seed for state in envs.get_states()] == [0, 21, 2]
    assert envs.get_states([0, 2]) == before[[0, 2]]
    assert infos["_length"].tolist() == [False, True, False]


def test_games_that_need_a_reset_say_so(make, make_vec):
    env, envs = (
        make(render_mode="ansi"),
        make_vec(2, autoreset_mode="Disabled", max_episode_steps=1),
    )
    some = {"reset_mask": np.array([True, False])}
    uses = [lambda: step(env, 0), env.render, env.get_state, lambda: env.board]
    uses += [lambda: step_all(envs, [0, 0]), lambda: envs.reset(options=some), envs.action_masks]
    for use in [*uses, lambda: envs.get_states(), lambda: envs.boards]:
        with pytest.raises(ResetNeeded):
            use()
    envs.reset()
    step_all(envs, [0, 0])
    with pytest.raises(ResetNeeded, match=r"\[0, 1\] are over"):
        step_all(envs, [0, 0])


# States and copies


def test_a_state_brings_its_future_back(make):
    env = started(make)
    state = env.get_state()
    future = play(env)
    env.set_state(state)
    assert_same(play(env), future)
    env.set_state(state, seed=1)
    assert env.board == state.board and env.get_state().random != state.random


def test_states_in_bulk_agree_with_the_live_games(make_vec):
    envs = started(make_vec, 4)
    states = through_pickle(envs.get_states())
    actions = np.broadcast_to([0, 1, 2, 3], envs.action_space.shape[::-1]).T
    after, *results = envs.simulate(states, actions, seeds=9)
    assert envs.get_states() == states
    assert_same(envs.set_states(states, seeds=9)[0], envs.observe(states))
    assert_same(envs.step(actions), (envs.observe(after), *results))
    assert envs.get_states() == after == type(after)([after[0], after[1:]])


@pytest.mark.parametrize("clone", [copy.deepcopy, through_pickle])
def test_a_copy_plays_on_alike_and_apart(make, make_vec, clone):
    for env, go_on in ((started(make), play), (started(make_vec, 3), play_all)):
        go_on(env, 7)
        env.np_random = np.random.default_rng(0)
        twin = clone(env)
        assert_same(go_on(twin), go_on(env))


# Reaching into a batch


def test_call_get_attr_and_set_attr_reach_each_game(make, make_vec):
    envs = started(make_vec, 2, seed=4, render_mode="ansi")
    singles = [started(make, seed=seed, render_mode="ansi") for seed in (4, 5)]
    for name in ("render", "get_state"):
        assert envs.call(name) == tuple(getattr(env, name)() for env in singles)
    assert envs.get_attr("board") == envs.boards
    envs.set_attr("note", ["a", "b"])
    assert envs.get_attr("note") == ("a", "b")
    envs.call("set_state", singles[1].get_state())
    assert envs.boards == (singles[1].board, singles[1].board)
    assert_same(envs.call("reset", seed=7)[1], singles[1].reset(seed=7))
    with pytest.raises(AttributeError):
        envs.call("nothing")
    with pytest.raises(ValueError, match="expected 2 values"):
        envs.set_attr("note", [1, 2, 3])


def test_threads_never_change_the_games(make_vec):
    alone, shared = (started(make_vec, 7, num_threads=count) for count in (1, 3))
    assert_same(play_all(shared), play_all(alone))
    shared.close()


# Errors


@pytest.mark.parametrize("action", [-1, 4, 2**70, 1.5, 1.0, [1, 2, 3], [], [[1], 2], "1", None])
def test_a_bad_action_changes_nothing(make, make_vec, action):
    env, envs = started(make), started(make_vec, 2)
    before = env.get_state(), envs.boards
    with pytest.raises(ValueError, match="action"):
        step(env, action)
    actions = np.zeros(envs.action_space.shape, object)
    actions.flat[-1] = action
    with pytest.raises(ValueError, match="action"):
        envs.step(actions.tolist())
    assert (env.get_state(), envs.boards) == before


@pytest.mark.parametrize(
    "arguments",
    [{"seed": [1]}, {"seed": [1, -1]}, {"seed": 1.5}, {"seed": 5, "options": "food"}],
)
def test_a_bad_reset_changes_nothing(make, make_vec, arguments):
    env, envs = started(make), started(make_vec, 2)
    before = env.get_state(), envs.boards
    for each in (env, envs):
        with pytest.raises(ValueError, match=r"seed|options"):
            each.reset(**arguments)
    with pytest.raises(ValueError, match="reset_mask"):
        envs.reset(options={"reset_mask": [1, 0]})
    assert (env.get_state(), envs.boards) == before


def test_a_misspelt_key_of_reset_warns(make):
    with pytest.warns(UserWarning, match="'foods' is ignored. Did you mean 'food'"):
        make().reset(options={"foods": [[0, 0]]})


def test_the_render_mode_can_be_set_and_options_warn_that_they_are_fixed(make, make_vec):
    for env in (started(make), started(make_vec, 1)):
        env.render_mode = "ansi"
        assert "####" in "".join(env.render())
        with pytest.raises(ValueError, match="Did you mean 'rgb_array'"):
            env.render_mode = "rgb-array"
        with warnings.catch_warnings(action="error"):
            env.height, env.my_own_note = env.rules.height, "kept"
        with pytest.warns(UserWarning, match="options are fixed.*width"):
            env.width = 20
