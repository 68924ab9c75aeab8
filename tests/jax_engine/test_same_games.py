"""The JAX engine plays the native engine's games."""

import contextlib

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import PRESETS, any_options

jax = pytest.importorskip("jax")

import snake_env.jax  # noqa: E402
from snake_env import Ending  # noqa: E402
from snake_env.jax import rng  # noqa: E402
from snake_env.jax.env import KNOWN_OPTIONS, KNOWN_WORDS  # noqa: E402
from snake_env.rules.options import OPTIONS  # noqa: E402

GAMES, STEPS = 16, 200
VIEWS = ["grid", "cells", "egocentric", "features", "local", "centred"]
LISTED = ["4x4", "2x3", "..#..\n.....\nF>>@.", "7x2"]


def play_both(seed=0, env_id="Snake-v0", steps=STEPS, **options):
    """Mostly safe moves, chosen on the native batch. Return the endings that came up."""
    envs, env = gym.make_vec(env_id, GAMES, **options), snake_env.jax.make(env_id, **options)
    rng, native, actions = np.random.default_rng(seed), [], []
    first = _, infos = envs.reset(seed=seed)
    for _ in range(steps):
        mask = infos["action_mask"]
        is_careful = rng.random((GAMES, 1)) < 0.97
        actions.append((rng.random(mask.shape) + mask * is_careful).argmax(axis=1))
        native.append(envs.step(actions[-1]))
        infos = native[-1][4]

    @jax.jit
    def play(seeds, actions):
        def step(states, row):
            states, *results = jax.vmap(env.step)(states, row)
            return states, results

        states, *start = jax.vmap(env.reset)(seeds)
        return start, *jax.lax.scan(step, states, actions)

    start, states, results = play(seed + np.arange(GAMES, dtype=np.uint32), np.array(actions))
    assert_match(start, first)
    assert_match(results, jax.tree.map(lambda *steps: np.stack(steps), *native))
    states = jax.device_get(states)
    for i in (0, GAMES - 1):
        board = env.board(jax.tree.map(lambda each, i=i: each[i], states))
        assert (board, board.safe_directions) == (envs.boards[i], envs.boards[i].safe_directions)
    return set(np.unique(results[4]["ending"]).tolist())


def assert_match(ours, native):
    (observations, *rest, info), (native_observations, *native_rest, native_info) = ours, native
    assert observations.dtype == native_observations.dtype
    assert info.keys() == {key for key in native_info if not key.startswith("_")}
    pairs = [(info[key], native_info[key]) for key in info]
    for a, b in [*pairs, *zip(rest, native_rest, strict=True), (observations, native_observations)]:
        assert a.shape == b.shape and a.dtype.itemsize <= 4 and a.dtype.kind == b.dtype.kind
        np.testing.assert_allclose(a, b, rtol=0, atol=1e-6 * (b.dtype.kind == "f"))


@pytest.mark.usefixtures("quick_compiles")
def test_any_options_give_the_same_games():
    endings = set()

    @settings(max_examples=15)
    @given(any_options(), st.sampled_from(VIEWS), st.integers(1, 4), st.integers(0, 2**32 - GAMES))
    def agree(options, view, radius, seed):
        options |= {"obs_type": view, "view_radius": radius}
        try:
            gym.make("Snake-v0", **options)
        except ValueError:
            assume(False)
        endings.update(play_both(seed, **options))

    agree()
    assert endings == set(Ending)


@pytest.mark.parametrize(("preset", "view"), list(zip(PRESETS, VIEWS, strict=False)))
@pytest.mark.usefixtures("quick_compiles")
def test_presets(preset, view):
    play_both(preset=preset, obs_type=view, steps=80)


@pytest.mark.parametrize(
    "options",
    [
        {"levels": LISTED, "obs_type": "grid", "wrap": True},
        {"levels": LISTED, "obs_type": "egocentric", "start": "random", "reward_closer": 0.1},
        {"env_id": "Snake-Scatter-v0", "start_level": 10**9, "obs_type": "cells"},
        {"env_id": "Snake-Blocks-v0", "width": 6, "height": 6, "num_food": 30, "obs_type": "local"},
        {"levels": LISTED, "obs_type": "centred", "starve_after": 5, "starve_terminates": True},
        {"levels": LISTED, "obs_type": "centred", "wrap": True, "hide_body": True},
        {"obs_type": "egocentric", "view_radius": 2, "hide_body": True},
        {"level": "maze", "max_episode_steps": 20, "start": "random", "start_length": 9},
        {"width": 100, "height": 90, "obs_type": "local", "starve_after": 2**40, "wrap": True},
    ],
    ids=lambda options: ",".join(options),
)
@pytest.mark.usefixtures("quick_compiles")
def test_levels_and_limits(options):
    play_both(**options)


@pytest.mark.usefixtures("quick_compiles")
def test_with_64_bit_numbers_on():
    with jax.enable_x64():
        options = {"levels": LISTED, "start": "random", "num_food": 2, "reward_closer": 0.5}
        assert Ending.WON in play_both(obs_type="egocentric", **options)
        for view in VIEWS:
            env = snake_env.jax.make(obs_type=view)
            assert jax.eval_shape(env.reset, np.uint32(0))[1].dtype == env.observation_space.dtype


@pytest.mark.parametrize("wide", [False, True])
def test_seeds_of_any_size(wide):
    env, native = snake_env.jax.make(start="random"), gym.make("Snake-v0", start="random")
    with jax.enable_x64() if wide else contextlib.nullcontext():
        traced = jax.numpy.asarray(np.uint64(2**64 - 5) if wide else np.uint32(2**32 - 5))
        for seed in (2**32 - 1, 2**63 + 7, 10**30, np.array(5), traced):
            native.reset(seed=int(seed))
            assert env.board(env.reset(seed)[0]) == native.unwrapped.board


@pytest.mark.parametrize("count", [3, 1000, 999_999_937])
def test_a_level_is_drawn_as_floats_round(count):
    """Just below each boundary, the native engine's product rounds up."""
    edges = [k * 2**53 // count + gap for k in (1, 2, count // 2, count) for gap in range(-4, 3)]
    shares = [min(share, 2**53 - 1) for share in edges]
    bits = rng.split(np.array(shares, np.uint64) << np.uint64(11))
    expected = [min(int(share / 2**53 * count), count - 1) for share in shares]
    assert rng.share_of(bits, count).tolist() == expected


def test_every_option_is_known_here():
    assert {*KNOWN_OPTIONS, *KNOWN_WORDS} == set(OPTIONS)
    lacking = [set(OPTIONS[name].words) - set(words) for name, words in KNOWN_WORDS.items()]
    assert set().union(*lacking) == {"pixels"}
