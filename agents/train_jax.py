"""PPO in JAX: playing and learning are one compiled function, shared out among all devices.

It follows the recipe of `snake-env train`: the network is asked only where there is a choice,
Muon moves the hidden layers, and small boards come first.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import click
import numpy as np

from snake_env import training
from snake_env.players.networks import Network
from snake_env.players.weights import Weights, arrays_of
from snake_env.training.curriculum import shrunk

with training.importing("jax"):
    import equinox as eqx
    import jax
    import jax.numpy as jnp
    import optax
    from jax import Array
    from jax.sharding import NamedSharding, PartitionSpec

    import snake_env.jax

BOARDS = ((0.15, 4), (0.65, 6), (1.0, None))  # until this share of the run, this side; None: real
ROLLOUT = 16
MINIBATCHES = 4
ROUNDS_A_CALL = 10  # at most
GAMMA = 0.999
LAMBDA = 0.9
CLIP = 0.2
ENTROPY = 0.01
VALUE_WEIGHT = 10
Layers = list[eqx.nn.Linear]


class Games(NamedTuple):
    state: Any
    mask: Array


class Sample(NamedTuple):
    observation: Array
    mask: Array
    action: Array
    log_probability: Array
    value: Array
    reward: Array
    discount: Array
    is_move: Array


def new_layers(sizes: list[int], key: Array) -> Layers:
    """He's initialisation. The last layer starts near 0, so the first policy is uniform."""
    layers = []
    for index, own_key in enumerate(jax.random.split(key, len(sizes) - 1)):
        inputs, outputs = sizes[index : index + 2]
        scale = np.sqrt(2 / inputs) * (0.01 if index == len(sizes) - 2 else 1)
        layers.append(linear(scale * jax.random.normal(own_key, (outputs, inputs)), [0] * outputs))
    return layers


def linear(weight: Any, bias: Any) -> eqx.nn.Linear:
    layer = eqx.nn.Linear(weight.shape[1], len(bias), key=jax.random.key(0))
    values = jnp.asarray(weight, jnp.float32), jnp.asarray(bias, jnp.float32)
    return eqx.tree_at(lambda each: (each.weight, each.bias), layer, values)


def judge(layers: Layers, observation: Array, mask: Array) -> tuple[Array, Array]:
    """The logarithm of each action's probability, and the position's value."""
    values = observation.ravel().astype(jnp.float32)
    for layer in layers[:-1]:
        values = jax.nn.relu(layer(values))
    outputs = layers[-1](values)
    return jax.nn.log_softmax(jnp.where(mask, outputs[:-1], -1e9)), outputs[-1]


def collect(
    env: snake_env.jax.Env, layers: Layers, games: Games, key: Array
) -> tuple[Games, Sample, Array]:
    """Make ROLLOUT choices in one game. Return them, and how much better each went than hoped."""

    def choose(games: Games, key: Array) -> tuple[Games, Sample]:
        observation = env.observe(games.state)
        log_policy, value = judge(layers, observation, games.mask)
        action = jax.random.categorical(key, log_policy).astype(jnp.int32)
        state, _, reward, terminated, truncated, info = env.step(games.state, action)
        is_over = terminated | truncated
        discount = GAMMA ** info["moves"] * ~is_over
        is_move = info["moves"] > 0  # the step after the end only starts the next game
        outcome = log_policy[action], value, reward, discount, is_move
        return Games(state, info["action_mask"]), Sample(observation, games.mask, action, *outcome)

    def look_back(later: tuple[Array, Array], sample: Sample) -> tuple[tuple[Array, Array], Array]:
        later_value, later_advantage = later
        td_error = sample.reward + sample.discount * later_value - sample.value
        advantage = td_error + sample.discount * LAMBDA * later_advantage
        return (sample.value, advantage), advantage

    games, samples = jax.lax.scan(choose, games, jax.random.split(key, ROLLOUT))
    last_value = judge(layers, env.observe(games.state), games.mask)[1]
    advantages = jax.lax.scan(look_back, (last_value, jnp.float32(0)), samples, reverse=True)[1]
    return games, samples, advantages


def loss(layers: Layers, samples: Sample, advantages: Array, entropy_bonus: Array) -> Array:
    log_policy, values = jax.vmap(partial(judge, layers))(samples.observation, samples.mask)
    taken = jnp.take_along_axis(log_policy, samples.action[:, None], axis=1)[:, 0]
    ratio = jnp.exp(taken - samples.log_probability)
    gain = advantages - advantages.mean(where=samples.is_move)
    gain /= advantages.std(where=samples.is_move) + 1e-8
    clipped_gain = jnp.minimum(ratio * gain, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * gain)
    entropy = -(jnp.exp(log_policy) * log_policy).sum(axis=1)
    error = values - (samples.value + advantages)
    losses = VALUE_WEIGHT * error**2 / 2 - clipped_gain - entropy_bonus * entropy
    return losses.mean(where=samples.is_move)


def new_optimizer() -> optax.GradientTransformation:
    def labels(layers: Layers) -> Layers:
        hidden = jax.tree.map(lambda each: "muon" if each.ndim == 2 else "adam", layers[:-1])
        return [*hidden, jax.tree.map(lambda _: "adam", layers[-1])]

    axes = optax.contrib.MuonDimensionNumbers(reduction_axis=1, output_axis=0)  # Equinox's order
    muon = optax.contrib.muon(
        0.02,
        beta=0.9,
        weight_decay=0.05,
        muon_weight_dimension_numbers=lambda weights: jax.tree.map(lambda _: axes, weights),
    )
    return optax.partition({"muon": muon, "adam": optax.adam(0.004)}, labels)


def learner(env: snake_env.jax.Env, mesh: jax.sharding.Mesh) -> Callable[..., Any]:
    """The compiled function. Each device plays its own games, and all apply the mean gradient."""
    optimizer = new_optimizer()

    def improve(remaining: Array, learned: Any, batch: tuple[Sample, Array]) -> tuple[Any, None]:
        layers, momentum = learned
        gradient = jax.lax.pmean(jax.grad(loss)(layers, *batch, remaining * ENTROPY), "games")
        updates, momentum = optimizer.update(gradient, momentum, layers)
        return (optax.apply_updates(layers, optax.tree.scale(remaining, updates)), momentum), None

    def one_round(carry: Any, plan: tuple[Array, Array]) -> tuple[Any, None]:
        learned, games = carry
        key, remaining = plan
        play_key, order_key = jax.random.split(jax.random.fold_in(key, jax.lax.axis_index("games")))
        keys = jax.random.split(play_key, len(games.mask))
        games, *batch = jax.vmap(partial(collect, env, learned[0]))(games, keys)
        order = jax.random.permutation(order_key, len(keys) * ROLLOUT).reshape(MINIBATCHES, -1)
        batches = jax.tree.map(lambda each: each.reshape(-1, *each.shape[2:])[order], tuple(batch))
        learned, _ = jax.lax.scan(partial(improve, remaining), learned, batches)
        return (learned, games), None

    def learn(learned: Any, games: Games, key: Array, remaining: Array) -> tuple[Any, Games]:
        plans = jax.random.split(key, len(remaining)), remaining
        return jax.lax.scan(one_round, (learned, games), plans)[0]

    shared = PartitionSpec()
    own = PartitionSpec("games")
    specs: Any = {"in_specs": (shared, own, shared, shared), "out_specs": (shared, own)}
    return jax.jit(jax.shard_map(learn, mesh=mesh, check_vma=False, **specs))


def save(run: training.Run, layers: Layers, steps: int) -> None:
    """As `snake-env train` does: the policy is the player, and the value's weights go along."""
    *hidden, (weight, bias) = [(np.array(each.weight), np.array(each.bias)) for each in layers]
    arrays = arrays_of([*hidden, (weight[:-1], bias[:-1])])
    value = {"weight": weight[-1].tolist(), "bias": bias[-1].item()}
    run.save_player(steps, "network", arrays, masked=True, value=value)
    run.record(steps, run.evaluate(Network(Weights.load(run.folder / "player.npz")).choose))


def restored(saved: Weights) -> Layers:
    value = saved.settings["value"]
    pairs = saved.layers()
    weight, bias = pairs.pop()
    pairs.append((np.vstack([weight, value["weight"]]), np.append(bias, value["bias"])))
    return [linear(*pair) for pair in pairs]


@training.script(
    "ppo-jax",
    obs_type="egocentric",
    action_type="relative",
    view_radius=2,
    reward_food=0.03,
    reward_death=-3,
)
@click.option("--steps", type=click.IntRange(1), default=2_500_000, help="Choices to learn from.")
@click.option("--games", type=click.IntRange(1), default=256, help="Games played at once.")
@click.option("--units", type=click.IntRange(1), default=64, help="In each of two hidden layers.")
@click.option("--checkpoints", type=click.IntRange(1), default=4)
def train(run: training.Run, steps: int, games: int, units: int, checkpoints: int) -> None:
    """Train a player that wins, on the JAX engine. It is kept from moves that kill at once."""
    if games % jax.device_count():
        raise ValueError(f"--games must be a multiple of the {jax.device_count()} devices")
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("games",))
    run.say(f"{games} games on {jax.device_count()} {jax.default_backend()} device(s)")
    # Starving is punished as dying is, or circling for ever would look safe.
    options: Any = {"reward_starve": run.options["reward_death"]} | run.options
    real = snake_env.jax.make(**options | {"skip_forced": True})
    sizes = [math.prod(real.observation_space.shape), units, units, int(real.action_space.n) + 1]
    key = jax.random.key(run.seed)
    saved = run.saved_player()
    layers = restored(saved) if saved else new_layers(sizes, key)
    done = saved.origin["steps"] if saved else 0
    learned = jax.device_put(
        (layers, new_optimizer().init(layers)), NamedSharding(mesh, PartitionSpec())
    )

    a_round = games * ROLLOUT
    rounds = min(max(steps // (20 * a_round), 1), ROUNDS_A_CALL)  # so that no board is passed over
    for share, side in BOARDS:
        env = real if side is None else smaller(real, side)
        until = steps if side is None else min(share * steps, steps - rounds * a_round)
        if done >= until or env is None:
            continue
        seeds = jax.random.bits(jax.random.fold_in(key, done % 2**32), (games,), jnp.uint32)
        state, _, info = jax.vmap(env.reset)(seeds)
        playing = jax.device_put(
            Games(state, info["action_mask"]), NamedSharding(mesh, PartitionSpec("games"))
        )
        learn = learner(env, mesh)
        while done < until:
            remaining = np.maximum(1 - (done + a_round * np.arange(rounds)) / steps, 0)
            call_key = jax.random.fold_in(key, (done + 1) % 2**32)
            learned, playing = jax.block_until_ready(
                learn(learned, playing, call_key, remaining.astype(np.float32))
            )
            before = done
            done += rounds * a_round
            run.advance(done)
            if done >= steps or done * checkpoints // steps > before * checkpoints // steps:
                save(run, learned[0], done)


def smaller(env: snake_env.jax.Env, side: int) -> snake_env.jax.Env | None:
    """The game on a smaller board, if there is one that looks the same to the network."""
    rules = shrunk(env.rules, side)
    small = snake_env.jax.make(**rules.options)
    fits = rules != env.rules and small.observation_space == env.observation_space
    return small if fits else None


if __name__ == "__main__":
    train()
