"""The built-in learner with a researcher's settings, wrappers and envs."""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import DATA, cli

import snake_env
from snake_env import evaluate
from snake_env.wrappers import CustomObservation, FrameStack, ShapeReward

pytestmark = pytest.mark.filterwarnings("ignore:the learner has no good recipe")


def records(steps=10_000, **arguments):
    found = []
    snake_env.train(steps, callback=found.append, **arguments)
    return found


def two_frames(envs):
    return FrameStack(envs, 2)


def test_it_solves_cartpole():
    player = snake_env.train(300_000, env="CartPole-v1", out="run")
    env, lengths = gym.make("CartPole-v1"), []
    for seed in range(20):
        observation, is_over = env.reset(seed=seed)[0], False
        lengths.append(0)
        while not is_over:
            observation, _, *flags, _ = env.step(player.predict(observation))
            lengths[-1] += 1
            is_over = any(flags)
    assert np.mean(lengths) >= env.spec.reward_threshold
    assert "trained on 'CartPole-v1'" in cli("eval", "run").stderr


def test_each_switch_takes_its_help_away():
    usual = records()
    assert usual[0]["width"] == 4
    assert usual[-1]["moves"] > usual[-1]["steps"]
    assert records(recipe={"curriculum": False})[0]["width"] == 10
    unskipped = records(recipe={"skip_forced": False})[-1]
    assert unskipped["moves"] == unskipped["steps"]
    assert records(recipe={"mask": False})[0]["games"] > 2 * usual[0]["games"]
    with_adam = records(recipe={"optimizer": "adam"})
    assert with_adam[0]["score"] == usual[0]["score"]
    assert with_adam[1]["value_loss"] != usual[1]["value_loss"]


def test_the_command_takes_an_id_and_settings():
    flags = ["--env", "Snake-Scatter-v0", "--num-levels", "3", "--steps", "1", "--out", "run"]
    cli("train", *flags, "--set", "Gamma=.9", "--set", "hidden=[8, 9]", "--set", "mask=False")
    record = json.loads(Path("run/run.json").read_text())
    assert (record["options"]["levels"], record["options"]["num_levels"]) == ("scatter", 3)
    assert [record["settings"][name] for name in ("gamma", "hidden", "mask")] == [
        0.9,
        [8, 9],
        False,
    ]
    assert np.load("run/player.npz")["weight1"].shape == (9, 8)


def test_it_learns_what_a_reward_of_ones_own_pays_for():
    def fasting(envs):
        return ShapeReward(envs, lambda old, new, _: old["score"] - new["score"], ["score"])

    game = {"width": 6, "height": 6}
    eater = snake_env.train(150_000, **game)
    faster = snake_env.train(150_000, vector_wrappers=[fasting], **game)
    assert evaluate(faster, vector_wrappers=[fasting]).score.mean < 2
    assert evaluate(eater, **game).score.mean > 10


def test_it_learns_from_a_view_of_ones_own_with_absolute_actions():
    def way_to_food(envs):
        def view(arrays):
            return np.sign(arrays["food"][:, 0] - arrays["head"])

        return CustomObservation(envs, view, gym.spaces.Box(-1, 1, (2,)), ["head", "food"])

    how = {"vector_wrappers": [way_to_food], "action_type": "absolute"}
    player = snake_env.train(100_000, recipe={"gamma": 0.9, "reward_food": 1}, **how)
    assert evaluate(player, **how).score.mean > 12


def test_a_run_under_wrappers_says_so_and_is_refused_without_them():
    snake_env.train(5000, out="run", vector_wrappers=[two_frames])
    before = {path: path.read_bytes() for path in Path("run").glob("*.*")}
    assert json.loads(Path("run/run.json").read_text())["wrappers"] == ["FrameStack"]
    for command in ("eval run", "watch run", "train --resume run --steps 9000"):
        assert "under the wrappers FrameStack" in cli(*command.split()).stderr
    with pytest.raises(ValueError, match="not those that it learned from"):
        evaluate("run", 1, vector_wrappers=[lambda envs: FrameStack(envs, 3)])
    assert before == {path: path.read_bytes() for path in before}
    resumed = snake_env.train(9000, resume="run", vector_wrappers=[two_frames])
    assert resumed.weights.origin["steps"] >= 9000


def test_a_released_run_under_wrappers_plays_and_resumes():
    shutil.copytree(DATA / "run-v1-wrapped", "run")
    last = json.loads(Path("run/run.json").read_text())["curve"][-1]
    result = evaluate("run", 200, 10**9, vector_wrappers=[two_frames])
    assert result.score.mean == pytest.approx(last["score"], abs=0.5)
    assert result.score.mean > 8
    snake_env.train(110_000, resume="run", vector_wrappers=[two_frames])
    assert Path("run/log.csv").read_text().startswith((DATA / "run-v1-wrapped/log.csv").read_text())


def test_a_reward_that_is_not_a_number_is_named():
    def broken(envs):
        return ShapeReward(envs, lambda old, new, rewards: rewards * np.nan, [])

    with pytest.raises(ValueError, match="NaN"):
        snake_env.train(1, out="run", vector_wrappers=[broken])
    assert not Path("run").exists()
    Path("run").mkdir()
    with pytest.raises(ValueError, match="NaN"):
        snake_env.train(1, out="run", vector_wrappers=[broken])
    assert list(Path("run").iterdir()) == []  # the folder was the user's


@pytest.mark.parametrize("seed", range(1, 5))  # the seed 0 has a test of its own
def test_it_balances_the_pole_with_any_seed(seed):
    player = snake_env.train(300_000, seed, env="CartPole-v1")
    envs = gym.make_vec("CartPole-v1", 50)
    observations, lengths, is_on = envs.reset(seed=10**6)[0], np.zeros(50), np.ones(50, bool)
    while is_on.any():
        observations, _, terminated, truncated, _ = envs.step(player.choose(observations))
        lengths += is_on
        is_on &= ~(terminated | truncated)
    assert lengths.mean() >= 475


def test_whole_numbers_outside_their_space_are_refused():
    space = gym.spaces.Box(0, 2, (2,), np.int64)

    def custom(envs):
        return snake_env.wrappers.CustomObservation(envs, lambda a: a["head"], space, ["head"])

    def doubled(envs):
        return gym.wrappers.vector.TransformObservation(envs, lambda seen: 2 * seen)

    with pytest.raises(ValueError, match="from 5 to 5, and some are outside its space"):
        custom(gym.make_vec("Snake-v0", 2)).reset(seed=0)
    with pytest.raises(ValueError, match="their space allows only 0 to 10"):
        snake_env.train(100, vector_wrappers=[doubled], obs_type="local")
