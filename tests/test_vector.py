import copy
import multiprocessing
import platform

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from support import OBS_TYPES, assert_same, python

SMALL = {"width": 4, "height": 3, "start": "random", "starve_after": 9, "reward_closer": 0.1}


def run_side_by_side(ours, theirs, mode=AutoresetMode.NEXT_STEP, steps=150):
    rng, count = np.random.default_rng(0), ours.num_envs
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    assert_same(ours.reset(seed=3), theirs.reset(seed=3))
    for step in range(steps):
        actions = (rng.random((count, 4)) + 0.8 * ours.action_masks()).argmax(axis=1)
        outcome = ours.step(actions)
        assert_same(outcome, theirs.step(actions))
        again = outcome[2] | outcome[3] if mode is AutoresetMode.DISABLED else np.zeros(count, bool)
        seed = None
        if step % 40 == 39:
            again[:2], seed = True, [step, None, *range(count - 2)]
        if again.any():
            assert_same(
                *(envs.reset(seed=seed, options={"reset_mask": again}) for envs in (ours, theirs))
            )
    ours.close()
    theirs.close()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    ("obs_type", "threads"), list(zip(OBS_TYPES, [1, 2, 3, 7, 20, 1, 2], strict=True))
)
def test_the_native_batch_equals_sync(mode, obs_type, threads):
    options = SMALL | {"obs_type": obs_type, "max_episode_steps": 14}
    ours = gym.make_vec("Snake-v0", 7, autoreset_mode=mode.value, num_threads=threads, **options)
    theirs = gym.make_vec("Snake-v0", 7, "sync", {"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] is mode
    run_side_by_side(ours, theirs, mode)


@pytest.mark.parametrize("context", multiprocessing.get_all_start_methods())
def test_async_workers_play_the_same_games(context):
    theirs = gym.make_vec("snake_env:Snake-v0", 2, "async", {"context": context}, **SMALL)
    run_side_by_side(gym.make_vec("Snake-v0", 2, **SMALL), theirs, steps=35)


@pytest.mark.parametrize(
    "actions", [[0, -1], [0, 4], [0.0, 1.0], [0], [[0, 1]], [[0, 1], [0, 1]], 1]
)
def test_bad_actions_move_no_game(actions):
    envs = gym.make_vec("Snake-v0", 2)
    envs.reset(seed=0)
    boards = envs.boards
    with pytest.raises(ValueError, match="action"):
        envs.step(actions)
    assert envs.boards == boards


def test_actions_as_a_column_and_copies():
    envs = gym.make_vec("Snake-v0", 2, num_threads=2)
    envs.reset(seed=0)
    envs.step([1, 1])
    assert_same(copy.deepcopy(envs).step(np.array([[0], [2]], np.int8)), envs.step([0, 2]))


def test_a_batch_too_large_for_memory_is_refused():
    with pytest.raises(ValueError, match=r"num_envs=1,000,000 needs .* MiB"):
        gym.make_vec("Snake-v0", 10**6, width=1024, height=1024)


@pytest.mark.parametrize("limit", [None, -1])
def test_episode_statistics_and_starving(limit):
    options = {"action_type": "relative", "max_episode_steps": limit, "disable_env_checker": True}
    envs = wrappers.RecordEpisodeStatistics(gym.make_vec("Snake-v0", 2, **options))
    envs.reset(seed=0, options={"food": [[0, 0]]})
    *_, truncated, info = [envs.step([2, 2]) for _ in range(200)][-1]
    assert truncated.all()
    assert (info["episode"]["l"].tolist(), info["ending"].tolist()) == ([200, 200], [3, 3])


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_rendering_gives_each_games_frame(mode):
    ours, theirs = (gym.make_vec("Snake-v0", 3, how, render_mode=mode) for how in (None, "sync"))
    ours.reset(seed=0)
    theirs.reset(seed=0)
    assert_same(ours.render(), theirs.render())


@pytest.mark.parametrize("threads", [1, 2])
def test_a_large_batch_plays_its_last_games_like_a_small_one(threads):
    large = gym.make_vec("Snake-v0", 9000, num_threads=threads, **SMALL)
    small = gym.make_vec("Snake-v0", 1000, **SMALL)
    large.reset(seed=0)
    small.reset(seed=8000)
    for actions in np.random.default_rng(0).integers(4, size=(10, 9000)):
        assert_same(
            [part[8000:] for part in large.step(actions)[:4]], small.step(actions[8000:])[:4]
        )


def native_and_sync(count=3, mode="NextStep", **options):
    ours = gym.make_vec("Snake-v0", count, autoreset_mode=mode, **SMALL, **options)
    how = {"autoreset_mode": AutoresetMode(mode)}
    return ours, gym.make_vec("Snake-v0", count, "sync", how, **SMALL, **options)


def test_call_get_attr_and_set_attr_answer_as_syncs_do():
    def answers(envs):
        envs.reset(seed=4)
        states = envs.call("get_state")
        envs.step(np.argmax(envs.call("action_masks"), axis=1))
        found = [envs.call(name) for name in ("render", "action_masks", "get_keys_to_action")]
        names = ["board", "render_mode", "np_random_seed", "observation_space", "action_space"]
        found += [envs.get_attr(name) for name in names]
        found.append([spec.id for spec in envs.get_attr("spec")])
        envs.call("set_state", states[1], seed=9)
        envs.set_attr("note", ["a", "b", "c"])
        found += [envs.get_attr("board"), envs.get_attr("note"), envs.call("reset", seed=7)]
        with pytest.raises(AttributeError):
            envs.call("nothing")
        with pytest.raises(ValueError, match="2"):
            envs.set_attr("note", [1, 2])
        return [*found, envs.step([3, 3, 3])]

    assert_same(*map(answers, native_and_sync(render_mode="ansi")))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("render_mode", ["ansi_list", "rgb_array_list"])
def test_list_modes_collect_the_frames_that_sync_does(mode, render_mode):
    def frames(envs):
        envs.reset(seed=0)
        collected = []
        for step, actions in enumerate(np.random.default_rng(0).integers(4, size=(20, 3))):
            envs.step(actions)
            collected += [envs.render()] if step % 3 == 2 else []
        return [*collected, envs.render(), envs.render()]

    assert_same(*map(frames, native_and_sync(3, mode, render_mode=render_mode, render_size=64)))


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_new_generators_decide_the_next_games_as_in_sync(mode):
    def outcomes(envs):
        envs.reset(seed=0)
        envs.set_attr("np_random", [np.random.default_rng(seed) for seed in range(3)])
        return [envs.step([1, 1, 1]) for _ in range(12)]

    assert_same(*map(outcomes, native_and_sync(3, mode)))


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is about glibc's allocator")
def test_fresh_observations_take_no_fresh_pages():
    code = """
import resource, gymnasium as gym, snake_env
envs = gym.make_vec("Snake-v0", 2048, obs_type="egocentric")
envs.reset(seed=0)
for _ in range(20):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    len([envs.step([0] * 2048) for _ in range(3)])
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    assert int(python(code)) < 100  # the three observations have 1,560 pages
