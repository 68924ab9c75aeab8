"""The JAX engine as its users meet it."""

import json
import os
import pickle

import numpy as np
import pytest
from support import ROOT, python

jax = pytest.importorskip("jax")

import snake_env.jax  # noqa: E402
from snake_env import Ending  # noqa: E402


@pytest.fixture(scope="module")
def env():
    return snake_env.jax.make("Snake-v0", width=4, height=4, obs_type="cells")


def test_a_player_wins_through_boards(env):
    state, player = env.reset(0)[0], snake_env.baselines.load("planner")
    while not (board := env.board(state)).ending:
        state, observation, *_ = env.step(state, player.act(board))
    assert (board.ending, board.score) == (Ending.WON, 13)
    assert board._repr_png_().startswith(b"\x89PNG")
    assert (env.observe(state) == observation).all()
    assert np.asarray(observation) in env.observation_space


def test_an_action_out_of_range_goes_straight_on(env):
    state = env.reset(0)[0]
    straight = env.board(env.step(state, 1)[0])
    for action in (-1, 4, 6, 2**31 - 2, np.array([1])):
        assert env.board(env.step(state, action)[0]) == straight


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"obs_type": "pixels"}, "no obs_type='pixels'"),
        ({"levels": "blocks"}, "num_levels=0"),
        ({"id": "Snake-Blocks-v0", "start_level": 2**31}, "start_level"),
        ({"render_mode": "human"}, "no render_mode"),
        ({"id": "CartPole-v1"}, "unknown id"),
        ({"widht": 3}, "width"),
        ({"max_episode_steps": 0}, "max_episode_steps"),
    ],
)
def test_what_it_lacks_is_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        snake_env.jax.make(**options)


def test_misuse_is_named(env):
    state, many = env.reset(0)[0], jax.vmap(env.reset)(np.arange(2))[0]
    for misuse, message in [
        (lambda: env.reset(jax.random.key(0)), "jax.random.bits"),
        (lambda: env.reset(jax.random.PRNGKey(0)), "jax.random.bits"),
        (lambda: env.reset(-1), "seed must"),
        (lambda: env.step(state, 1.0), "whole number"),
        (lambda: env.step(state, np.array([1, 2])), "jax.vmap"),
        (lambda: env.step(many, 1), "jax.vmap"),
        (lambda: env.board(many), "pick one"),
        (lambda: env.step(env.reset(0), 1), "must come from reset"),
        (lambda: snake_env.jax.make(width=2, height=8).step(state, 1), "other rules"),
    ]:
        with pytest.raises(ValueError, match=message):
            misuse()


def test_an_env_can_be_pickled(env):
    copy = pickle.loads(pickle.dumps(env))
    assert copy.board(env.reset(3)[0]) == env.board(env.reset(3)[0])


def test_it_calls_no_host_and_changes_no_setting():
    code = """
import jax
before = dict(jax.config.values)
import snake_env.jax
env = snake_env.jax.make("Snake-Blocks-v0", num_levels=3)
state = jax.eval_shape(env.reset, jax.numpy.uint32(0))[0]
for platform in ("cuda", "tpu"):
    text = jax.jit(env.step).trace(state, 0).lower(lowering_platforms=(platform,)).as_text()
    print("callback" in text, text.count("stablehlo.while"))
print(jax.config.values == before)
"""
    assert python(code).split() == ["False", "2", "False", "2", "True"]  # the start and the food


@pytest.mark.usefixtures("quick_compiles")
def test_gymnax_restarts_in_the_same_step(env):
    adapter, key = snake_env.jax.Gymnax(env), jax.random.key(0)
    params, step = adapter.default_params, jax.jit(adapter.step)
    observation, state = adapter.reset(key, params)
    assert observation.shape == adapter.observation_space(params).shape
    assert adapter.action_space(params).n == adapter.num_actions == 4
    last, state, *_ = step(key, state, 1, params)
    first, fresh, reward, terminated, truncated, info = step(key, state, 1, params)
    assert (reward, terminated, truncated, info["ending"]) == (-1, True, False, Ending.WALL)
    assert (first == observation).all() and (info["final_observation"] == last).all()
    assert info["action_mask"].tolist() == [1, 1, 1, 0]
    assert step(key, fresh, 1, params.replace(max_steps_in_episode=1))[3:5] == (False, True)
    _, _, _, done, info = snake_env.jax.Gymnax(env, legacy=True).step(key, state, 1)
    assert (done, info["discount"]) == (True, 0)
    assert (adapter.reset_env(key, params)[0] == observation).all()
    seen, ended, _, terminated, _ = adapter.step_env(key, state, 1, params)
    assert terminated and (seen == last).all() and env.board(ended).ending == Ending.WALL
    for space in (adapter.action_space(params), adapter.observation_space(params)):
        assert space.contains(np.asarray(jax.jit(space.sample)(key)))
    assert adapter.state_space(params).sample(key)["cells"].shape == state.cells.shape


@pytest.mark.usefixtures("quick_compiles")
def test_ppo_with_many_games_reaches_the_real_board(monkeypatch):
    pytest.importorskip("equinox")
    monkeypatch.syspath_prepend(ROOT / "agents")
    import train_jax

    sides = []

    def learner(env, mesh):
        sides.append(env.rules.width)
        return lambda learned, playing, *_: (learned, playing)

    monkeypatch.setattr(train_jax, "learner", learner)
    monkeypatch.setattr(train_jax, "save", lambda *_: None)
    train_jax.train(["--games", "8192", "--steps", "400000"], standalone_mode=False)
    assert sides == [4, 6, 10]


def test_ppo_learns_on_two_devices_and_its_run_needs_no_jax():
    pytest.importorskip("equinox")
    devices = {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2", "PYTHONPATH": ROOT / "agents"}
    script = """
import train_jax
save = train_jax.save
def checked_save(run, layers, steps):
    one, other = (shard.data.tolist() for shard in layers[0].weight.addressable_shards)
    assert one == other
    save(run, layers, steps)
train_jax.save = checked_save
train_jax.train("--out run --size 4 --steps 300000 --games 128 --checkpoints 1".split())
"""
    assert "on 2 cpu device" in python(script, env=os.environ | devices)
    code = "import sys; sys.modules['jax'] = None; import snake_env;"
    code += "print(snake_env.evaluate('run', 100).win_rate.mean)"
    assert json.loads(python(code)) > 0.8
