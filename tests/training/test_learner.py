"""The built-in learner's sums."""

import gymnasium as gym
import numpy as np
import pytest

from snake_env.players.policy import DensePolicy
from snake_env.players.weights import Weights, arrays_of
from snake_env.training.learner import network, optimizers, ppo
from snake_env.training.learner.rollouts import Actor, Rollout


def softmax(outputs, masks):
    weights = np.exp(outputs[:, :3]) * masks
    return weights / weights.sum(axis=1, keepdims=True)


def test_the_gradient_is_the_slope_of_ppos_loss():
    rng, count = np.random.default_rng(0), 64
    sizes = [(5, 7), (7, 6), (6, 4)]
    layers = [
        network.Layer(rng.normal(0, 0.6, size), rng.normal(0, 0.3, size[1])) for size in sizes
    ]
    actions, masks = rng.integers(3, size=count), rng.integers(2, size=(count, 3), dtype=np.int8)
    rows = np.arange(count)
    masks[rows, actions] = 1
    probabilities = rng.uniform(0.2, 0.9, count)
    batch = ppo.Samples(
        rng.normal(size=(count, 5)), masks, actions, probabilities, *rng.normal(size=(2, count))
    )

    def ratios_and_loss():
        outputs = batch.inputs
        for index, (weight, bias) in enumerate(layers):
            outputs = (np.maximum(outputs, 0) if index else outputs) @ weight + bias
        policy = softmax(outputs, masks)
        ratios = policy[rows, actions] / probabilities
        advantages = (batch.advantages - batch.advantages.mean()) / batch.advantages.std()
        gain = np.minimum(ratios * advantages, ratios.clip(0.8, 1.2) * advantages)
        entropy = -(policy * np.log(policy + 1e-300)).sum(axis=1)
        return ratios, np.mean(-gain - 0.3 * entropy + 2 * (outputs[:, 3] - batch.returns) ** 2 / 2)

    assert (np.histogram(ratios_and_loss()[0], [0, 0.8, 1.2, 9])[0] > 5).all()
    for layer, gradient in zip(layers, ppo.gradients(layers, batch, 0.3, 2)[0], strict=True):
        for array, slopes in zip(layer, gradient, strict=True):
            for at in np.ndindex(array.shape):
                array[at] += 1e-6
                above = ratios_and_loss()[1]
                array[at] -= 2e-6
                below = ratios_and_loss()[1]
                array[at] += 1e-6
                assert slopes[at] == pytest.approx((above - below) / 2e-6, abs=1e-6)


def test_actions_are_drawn_with_the_chances_that_are_noted_and_never_masked_ones():
    masks = np.array([[1, 1, 1], [0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 1]], np.int8)
    outputs = np.tile(np.float32([0.5, -1, 1, 99]), (1000, 1))
    draws = np.linspace(0.0005, 0.9995, 1000, dtype=np.float32)
    actions, probabilities = np.empty(1000, np.int64), np.empty(1000, np.float32)
    for mask, expected in zip(masks, softmax(outputs[:5], masks), strict=True):
        ppo.draw_actions(outputs.copy(), np.tile(mask, (1000, 1)), draws, actions, probabilities)
        np.testing.assert_allclose(np.bincount(actions, minlength=3) / 1000, expected, atol=1e-3)
        np.testing.assert_allclose(probabilities, expected[actions], rtol=1e-5)


def test_advantages_stop_at_the_end_of_a_game():
    """The second step meets a time limit, and the third only restarts the game."""
    rewards, discounts = np.float32([[1], [2], [0], [4]]), np.float32([[0.5], [0.5], [1], [1]])
    values, advantages = np.float32([[1], [1], [2], [3], [8]]), np.empty((4, 1), np.float32)
    unused = np.empty(0)
    rollout = Rollout(unused, unused, rewards, np.array([[1.0], [1], [0], [1]]), unused)
    ppo.estimate_advantages(rollout, discounts, values, 0.5, advantages)
    assert advantages.ravel().tolist() == [0.5 + 0.25 * 2, 2, 0, 9]


@pytest.mark.parametrize(
    ("limit", "has_future"), [({"starve_after": 2}, False), ({"max_episode_steps": 2}, True)]
)
def test_starving_ends_a_game_and_a_time_limit_only_stops_it(limit, has_future):
    actor = Actor(gym.make_vec("Snake-v0", 1, width=50, height=50, **limit), 0, True)
    rollout, finished = actor.play(4, lambda *_: np.array([1]))
    assert rollout.moves.ravel().tolist() == [1, 1, 0, 1]
    assert rollout.has_future.ravel().tolist() == [True, has_future, True, True]
    assert finished.scores.tolist() == [0]


@pytest.mark.parametrize("shape", [(68, 64), (16, 40)])
def test_muon_keeps_a_matrixs_directions_and_evens_out_their_sizes(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    matrix = (left * np.geomspace(1, 50, min(shape))) @ right
    sizes = left.T @ optimizers.orthogonalised(matrix.astype(np.float32)) @ right.T
    np.testing.assert_allclose(sizes, np.diag(np.diag(sizes)), atol=1e-3)
    assert 0.6 < np.diag(sizes).min() < np.diag(sizes).max() < 1.25


def test_adam_steps_as_pytorchs_does():
    torch = pytest.importorskip("torch")
    ours, theirs = np.ones((2, 3), np.float32), torch.ones(2, 3, requires_grad=True)
    our_adam, their_adam = optimizers.Adam(ours, 0.1), torch.optim.Adam([theirs], 0.05)
    for gradient in np.random.default_rng(0).normal(size=(20, 2, 3)).astype(np.float32):
        theirs.grad = torch.tensor(gradient)
        their_adam.step()
        our_adam.step(gradient, share=0.5)
    np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


@pytest.mark.parametrize("count", [3, 128, 256, 300])
def test_a_policy_chooses_its_best_of_any_number_of_allowed_actions(count):
    arrays = arrays_of([(np.zeros((count, 1)), np.arange(count) == 2)])
    policy = DensePolicy(Weights("network", arrays, {}, {"masked": True}, {}))
    assert policy.choose(np.ones((1, 1)), np.ones((1, count), np.int8)).tolist() == [2]
