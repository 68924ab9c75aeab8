"""The built-in learner: its sums, its games, and its runs."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import COMMAND, DATA, assert_same, cli, posix_only, wait_for

import snake_env
from snake_env import Ending, evaluate
from snake_env.baselines.weights import Weights
from snake_env.rules import make_rules
from snake_env.training.curriculum import shrunk
from snake_env.training.learner import network, optimizers, ppo, recipes
from snake_env.training.learner.decisions import Decisions
from snake_env.training.solo import Solo


def curve(folder):
    path = Path(folder, "run.json")
    return json.loads(path.read_text())["curve"] if path.exists() else []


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
        outputs = batch.observations
        for index, (weight, bias) in enumerate(layers):
            outputs = (np.maximum(outputs, 0) if index else outputs) @ weight + bias
        policy = softmax(outputs, masks)
        ratios = policy[rows, actions] / probabilities
        advantages = (batch.advantages - batch.advantages.mean()) / batch.advantages.std()
        gain = np.minimum(ratios * advantages, ratios.clip(0.8, 1.2) * advantages)
        entropy = -(policy * np.log(policy + 1e-300)).sum(axis=1)
        return ratios, np.mean(-gain - 0.3 * entropy + 2 * (outputs[:, 3] - batch.returns) ** 2 / 2)

    assert (np.histogram(ratios_and_loss()[0], [0, 0.8, 1.2, 9])[0] > 5).all()
    for layer, gradient in zip(layers, ppo.gradients(layers, batch, 0.3, 2), strict=True):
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
        ppo.draw_actions(outputs, np.tile(mask, (1000, 1)), draws, actions, probabilities)
        np.testing.assert_allclose(np.bincount(actions, minlength=3) / 1000, expected, atol=1e-3)
        np.testing.assert_allclose(probabilities, expected[actions], rtol=1e-5)


def test_advantages_stop_at_the_end_of_a_game():
    rewards, discounts = np.float32([[1], [2], [4]]), np.float32([[0.5], [0], [1]])
    values, advantages = np.float32([[1], [1], [3], [8]]), np.empty((3, 1), np.float32)
    ppo.estimate_advantages(rewards, discounts, values, 0.5, advantages)
    assert advantages.ravel().tolist() == [0.5 + 0.25 * 1, 1, 9]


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


@pytest.mark.parametrize(
    "game", [{}, {"solid_tail": True, "starve_after": 6}, {"start_length": 1, "start": "random"}]
)
def test_a_decision_is_the_envs_own_moves_up_to_the_next_choice(game):
    options = recipes.VIEW | {"width": 4, "height": 3, "view_radius": 1, "reward_win": 5, **game}
    games, env = Decisions(make_rules(**options), 1, 7, 0.5), gym.make("Snake-v0", **options)
    seen, mask = np.empty((1, 36), np.float32), np.empty((1, 3), np.int8)
    results, rng, endings = np.empty((2, 1), np.float32), np.random.default_rng(0), []
    observation, info = env.reset(seed=7)
    for _ in range(3000):
        games.observe(seen, mask)
        assert_same((seen[0], mask[0]), (observation, info["action_mask"]))
        action = (rng.random(3) + mask[0]).argmax()
        games.play(np.array([action]), *results)
        total, discount = 0, 1
        while True:
            observation, reward, _, starved, info = env.step(action)
            total, discount = total + discount * (reward - starved), discount / 2
            action = info["action_mask"].argmax()
            if info["ending"] or info["action_mask"].sum() > 1:
                break
        if info["ending"]:
            endings.append(info["ending"])
            discount, (observation, info) = 0, env.reset()
        assert results.ravel() == pytest.approx([total, discount])
    assert len(set(endings)) > 1
    assert games.take_tally() == (len(endings), endings.count(Ending.WON))


def test_moves_that_are_forced_for_ever_still_pause():
    ring = "F#....\n##.##.\n##..@."  # the food is walled off
    with pytest.warns(UserWarning, match="obstacles"):
        player = snake_env.train(1, level=ring, starve_after=2**60)
    assert player.weights.origin["steps"] > 0


def test_half_a_million_decisions_learn_to_win_and_a_seed_gives_them_again():
    player, again, other = (snake_env.train(500_000, seed) for seed in (3, 3, 4))
    assert evaluate(player, 200).win_rate.mean > 0.8
    assert evaluate(player, 20, width=6, height=8).win_rate.mean > 0.5
    assert_same(player.weights.arrays, again.weights.arrays)
    assert not np.allclose(player.weights.arrays["weight0"], other.weights.arrays["weight0"])
    assert not list(Path().iterdir())


def test_the_command_writes_the_run_that_the_function_does_and_says_how_to_watch_it():
    printed = cli("train", "--size", 6, "--steps", 500_000, "--seed", 1).stdout
    assert "of 200 new games on 6x6" in printed
    assert "snake-env watch runs/ppo-muon-1" in printed
    assert "of 36." in cli("watch", "runs/ppo-muon-1").stdout
    assert [point["steps"] for point in curve("runs/ppo-muon-1")] == [251_904, 501_760]
    assert Path("runs/ppo-muon-1/curve.png").exists()
    player = snake_env.train(500_000, 1, "again", width=6, height=6)
    assert curve("again") == curve("runs/ppo-muon-1")
    assert_same(player.weights.arrays, Weights.load("runs/ppo-muon-1/player.npz").arrays)
    assert "already exists" in cli("train", "--out", "again").stderr


@posix_only
def test_ctrl_c_keeps_the_last_checkpoint_and_resume_finishes_the_run():
    flags = ["train", "--size", "6", "--steps", "1400000", "--out", "run"]
    with subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE) as process:
        before = wait_for(lambda: curve("run"), 120)
        process.send_signal(signal.SIGINT)
        assert b"snake-env train --resume run" in process.communicate()[1]
    assert process.returncode == 130
    assert before[0]["steps"] <= Weights.load("run/player.npz").origin["steps"] < 1_400_000
    assert "give no other flag" in cli("train", "--resume", "run", "--seed", 1).stderr
    assert cli("train", "--resume", "run").exit_code == 0
    assert curve("run")[0] == before[0]
    assert len(curve("run")) == 5
    assert curve("run")[-1]["win_rate"] > 0.9


def test_a_checkpoint_holds_the_whole_network():
    options = recipes.game_options({}, recipes.QUICK)
    record = {"options": options, "settings": vars(recipes.QUICK), "seed": 0}
    first = Solo(record, None)
    next(first.rounds())
    first.weights({"steps": first.steps}).save("saved.npz")
    resumed = Solo(record | {"seed": 1}, Weights.load("saved.npz"))
    assert resumed.steps == first.steps
    assert_same(vars(resumed.weights({})), vars(first.weights({})))
    with pytest.raises(ValueError, match="not a checkpoint of this run"):
        Solo(record | {"settings": vars(recipes.LONG)}, Weights.load("saved.npz"))


def test_a_released_run_resumes():
    shutil.copytree(DATA / "run-v1-ppo-muon", "run")
    assert cli("train", "--resume", "run").exit_code == 0
    assert curve("run")[0] == curve(DATA / "run-v1-ppo-muon")[0]
    assert curve("run")[-1]["win_rate"] > 0.8


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"batch": 7}, "batch"),
        ({"games": "many"}, "games"),
        ({"hidden": [0]}, "hidden"),
        ({"boards": []}, "damaged"),
        ({"gamma": None}, "gamma"),
        ({"momentum": 1}, "later release"),
    ],
)
def test_damaged_settings_are_named(change, reason):
    shutil.copytree(DATA / "run-v1-ppo-muon", "run")
    record = json.loads(Path("run/run.json").read_text())
    record["settings"] |= change
    Path("run/run.json").write_text(json.dumps(record))
    assert reason in cli("train", "--resume", "run").stderr


@pytest.mark.parametrize("change", [{"action_type": "absolute"}, {"obs_type": "features"}])
def test_another_view_never_reaches_compiled_code(change):
    with pytest.raises(ValueError, match="egocentric view and relative actions"):
        Decisions(make_rules(**recipes.VIEW | change), 1, 0, 1.0)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--obs-type grid", "can't learn from obs_type='grid'"),
        ("--action-type absolute", "which way is up"),
        ("--starve-after never", "circle for ever"),
        ("--view-radius 17", "at most 16"),
        ("--reward-food 0 --reward-death 0 --reward-win 0", "nothing to learn"),
        ("--seed 99999999999", "seed must be"),
        ("--size 1", "width must be"),
        ("--resume nowhere", "No such file"),
    ],
)
def test_what_cannot_be_learned_is_refused_and_leaves_no_folder(flags, reason):
    assert reason in cli("train", *flags.split()).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "doubt"),
    [
        ({"width": 9, "height": 9}, "odd side"),
        ({"level": "rooms"}, "obstacles"),
        ({"wrap": True}, "wrapped"),
        ({"starve_after": 30}, "short starve_after"),
        ({"reward_food": 1}, "own rewards"),
    ],
)
def test_it_says_where_it_has_no_good_recipe(options, doubt):
    with pytest.warns(UserWarning, match=f"no good recipe for .*{doubt}"):
        snake_env.train(1, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"width": 2, "height": 40, "start_length": 2},
        {"width": 9, "height": 12, "num_food": 90, "start": "random", "start_length": 12},
        {"preset": "arcade"},
        {"level": "portals", "wrap": True},
        {"level": "v<<<....\n>>>@.F.F\n........"},
    ],
)
def test_any_game_shrinks_and_keeps_its_parities_and_rules(options):
    rules = make_rules(**options)
    small = shrunk(rules, 4)
    assert small.terrain.area <= 25
    assert (small.width % 2, small.height % 2) == (rules.width % 2, rules.height % 2)
    assert (small.wrap, small.solid_tail) == (rules.wrap, rules.solid_tail)


def test_new_writes_an_agent_that_plays_and_overwrites_nothing():
    assert "snake-env watch 'my bot.py:MyAgent'" in cli("new", "my bot.py").stdout
    assert "snake-env eval 'my bot.py:MyAgent'" in Path("my bot.py").read_text()
    assert evaluate("my bot.py:MyAgent", 10).score.mean > 10
    assert "of 100." in cli("watch", "my bot.py:MyAgent").stdout
    Path("my bot.py").write_text("mine")
    assert "already exists" in cli("new", "my bot.py").stderr
    assert Path("my bot.py").read_text() == "mine"
    assert "must end in .py" in cli("new", "agent.txt").stderr
    assert "no folder" in cli("new", "nowhere/agent.py").stderr
