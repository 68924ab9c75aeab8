"""What is released stays as it is: games, and the files that users have stored."""

import json
import shutil

import numpy as np
import pytest
import traces
from support import DATA, cli

from snake_env import evaluate


@pytest.mark.parametrize("name", traces.CASES)
def test_recorded_games_play_the_same(name):
    assert traces.trace(traces.CASES[name]) == json.loads(traces.STORED.read_text())[name]


def test_evals_json_keeps_its_keys_and_results():
    flags = ["--size", "4x3", "--episodes", 12, "--seed", 5, "--max-episode-steps", 45, "--json"]
    today = json.loads(cli("eval", "greedy", "planner", "random", "dqn", *flags).stdout)
    released = json.loads((DATA / "evaluation-v1.json").read_text())
    for ours, theirs in zip(today, released, strict=True):
        for timing in ("seconds_per_move", "cpu_seconds_per_game"):
            assert type(ours.pop(timing)) is type(theirs.pop(timing))
        for estimate in filter(None, (theirs["score"], theirs["steps_to_win"])):
            estimate["low"] = estimate["low"] and max(estimate["low"], 0)  # neither is negative
        assert {key: ours[key] for key in theirs} == theirs


def test_an_sb3_zip_loads_and_chooses_the_same_moves():
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO.load(DATA / "sb3-grid-cnn.zip")
    with np.load(DATA / "sb3-grid-cnn-values.npz") as recorded:
        grids, values = recorded["grids"], recorded["values"]
    today = model.policy.predict_values(model.policy.obs_to_tensor(grids)[0])
    np.testing.assert_allclose(today.detach(), values, atol=1e-5)
    result = evaluate(DATA / "sb3-grid-cnn.zip", 8, width=4, height=4)
    assert [game.steps for game in result.games] == [58, 11, 19, 31, 45, 23, 22, 35]


def test_a_minari_dataset_opens_and_its_env_plays_it_again():
    minari = pytest.importorskip("minari")
    shutil.copytree(DATA / "minari", "datasets")
    dataset = minari.load_dataset("snake/sample-v0")
    env = dataset.recover_environment()
    seeds = [about["seed"] for about in dataset.storage.get_episode_metadata(range(2))]
    for episode, seed in zip(dataset, seeds, strict=True):
        first, _ = env.reset(seed=seed)
        steps = [env.step(action) for action in episode.actions]
        np.testing.assert_array_equal([first, *(step[0] for step in steps)], episode.observations)
        assert steps[-1][4]["is_success"]
