"""The JAX engine on several devices, and on the path that accelerators take."""

import gymnasium as gym
import numpy as np
import pytest

jax = pytest.importorskip("jax")

from jax.sharding import NamedSharding, PartitionSpec  # noqa: E402

import snake_env.jax  # noqa: E402

pytestmark = pytest.mark.usefixtures("quick_compiles")
GAMES = PartitionSpec("games")


def test_sharded_games_are_the_same_games():
    options = {"width": 4, "height": 4, "levels": "scatter", "num_levels": 3, "num_food": 2}
    env = snake_env.jax.make(obs_type="local", skip_forced=True, **options)
    given = np.arange(8, dtype=np.uint32), np.random.default_rng(0).integers(4, size=(8, 30))

    def play(seeds, actions):
        def step(states, row):
            return jax.vmap(env.step)(states, row)[0], None

        states = jax.vmap(env.reset)(seeds)[0]
        return jax.vmap(env.observe)(jax.lax.scan(step, states, actions.T)[0])

    expected = jax.jit(play)(*given)
    mesh = jax.make_mesh((2,), ("games",))
    sharded = jax.device_put(given, NamedSharding(mesh, GAMES))
    for way in (play, jax.shard_map(play, mesh=mesh, in_specs=GAMES, out_specs=GAMES)):
        found = jax.jit(way)(*sharded)
        assert [shard.data.shape[0] for shard in found.addressable_shards] == [4, 4]
        np.testing.assert_array_equal(found, expected)


def test_an_accelerator_plays_the_same_games_and_seldom_loops(monkeypatch):
    """Half of these snakes' foods are drawn on a board that is more than half full."""
    envs = gym.make_vec("Snake-v0", 256, width=4, height=4, obs_type="cells")
    envs.reset(seed=0)
    round_the_board = np.array([[1, 1, 1, 2], [0, 2, 3, 3], [0, 1, 1, 2], [0, 3, 3, 3]])
    actions = []
    for _ in range(200):
        x, y = envs.get_arrays("head")["head"].T
        actions.append(round_the_board[y, x])
        observations, *_, infos = envs.step(actions[-1])
    assert infos["length"].max() > 12

    loops = []
    real_loop = jax.lax.while_loop

    def watched_loop(is_on, body, start):
        if getattr(start, "is_on", np.int8(0)).ndim:
            jax.debug.callback(lambda runs: loops.append(bool(runs)), is_on(start))
        return real_loop(is_on, body, start)

    monkeypatch.setattr(jax.lax, "while_loop", watched_loop)
    monkeypatch.setattr(jax.lax, "platform_dependent", lambda *given, cpu, default: default(*given))
    env = snake_env.jax.make(width=4, height=4, obs_type="cells")
    states = jax.vmap(env.reset)(np.arange(256, dtype=np.uint32))[0]
    step = jax.jit(jax.vmap(env.step))
    for row in actions:
        states, seen, *_ = step(states, row)
    np.testing.assert_array_equal(seen, observations)
    assert len(loops) >= 200 and np.mean(loops) < 0.1


def test_observing_again_compiles_nothing(caplog):
    env = snake_env.jax.make(obs_type="local")
    state = env.reset(0)[0]
    with jax.log_compiles():
        env.observe(state)
        assert "Compiling" in caplog.text
        caplog.clear()
        env.observe(state)
    assert "Compiling" not in caplog.text
