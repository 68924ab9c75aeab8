from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import cli, recorded

import snake_env

minari = pytest.importorskip("minari")


def assert_replays_exactly(dataset):
    env = dataset.recover_environment()
    stored = dataset.storage.get_episode_metadata(range(len(dataset)))
    for episode, about in zip(dataset, stored, strict=True):
        first, _ = env.reset(seed=about["seed"], options=about.get("options"))
        steps = [env.step(action) for action in episode.actions]
        np.testing.assert_array_equal([first, *(step[0] for step in steps)], episode.observations)
        assert [step[1:3] for step in steps] == list(
            zip(episode.rewards, episode.terminations, strict=True)
        )
        assert episode.terminations[-1] or episode.truncations[-1]
        assert episode.infos["score"][-1] == steps[-1][4]["score"]


@pytest.mark.parametrize(
    "flags", ["--obs-type pixels", "--action-type relative --max-episode-steps 20", "--skip-forced"]
)
def test_a_players_games(flags):
    result = cli(
        "dataset", "planner", "--id", "snake/p-v0", "--episodes", 3, "--size", 4, *flags.split()
    )
    assert "3 episodes" in result.stdout
    assert list(minari.list_local_datasets()) == ["snake/p-v0"]
    assert_replays_exactly(minari.load_dataset("snake/p-v0"))


def test_recorded_games_even_late_in_a_run_or_from_a_position():
    env = snake_env.RecordReplays(gym.make("Snake-v0"), "games")
    for position in (None, None, None, {"snake": [[0, 2], [0, 3]], "food": []}):
        env.reset(options=position)
        while not env.step(0)[2]:
            pass
    env.reset()
    env.step(1)
    env.replay().save("games/quit.json")
    cli("dataset", *Path("games").iterdir(), "--id", "snake/human-v0", "--obs-type", "pixels")
    dataset = minari.load_dataset("snake/human-v0")
    assert len(dataset) == 5
    assert_replays_exactly(dataset)


def test_a_dataset_is_replaced_only_when_asked_and_only_by_a_whole_one():
    def episodes():
        return len(minari.load_dataset("snake/g-v0"))

    cli("dataset", "greedy", "--id", "snake/g-v0", "--episodes", 2)
    assert "--overwrite" in cli("dataset", "greedy", "--id", "snake/g-v0").stderr
    recorded().save("a.json")
    recorded(wrap=True).save("b.json")
    failed = cli("dataset", "a.json", "b.json", "--id", "snake/g-v0", "--overwrite")
    assert ("b.json differs from a.json in wrap" in failed.stderr, episodes()) == (True, 2)
    cli("dataset", "a.json", "--id", "snake/g-v0", "--overwrite")
    assert (episodes(), [path.name for path in Path("datasets").iterdir()]) == (1, ["snake"])


@pytest.mark.parametrize("dataset_id", ["snake/name", "../up-v0", "/root-v0"])
def test_a_bad_id(dataset_id):
    assert "must look like" in cli("dataset", "greedy", "--id", dataset_id).stderr
