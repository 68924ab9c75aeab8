import os
import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import COMMAND, cli, posix_only, recorded

import snake_env
from snake_env.base import files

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


@pytest.mark.parametrize("flags", ["--size 4", "--size 6 --levels blocks --reward-food 0.1"])
def test_minari_scores_a_win_as_1_and_dying_at_once_as_0(flags):
    Path("up.py").write_text("def up(observation):\n    return 0\n")
    for player, expected in ("planner", 1), ("up.py", 0):
        cli("dataset", player, "--id", "snake/p-v0", "--episodes", 5, "--overwrite", *flags.split())
        dataset = minari.load_dataset("snake/p-v0")
        returns = np.array([episode.rewards.sum() for episode in dataset])
        assert np.median(minari.get_normalized_score(dataset, returns)) == pytest.approx(expected)


@posix_only
@pytest.mark.parametrize("most_bytes", [300, 400_000])
def test_a_disk_that_fills_gets_one_message_and_nothing_is_left(most_bytes):
    import resource

    cli("eval", "planner", "--episodes", 1)  # so that nothing is left to compile
    done = subprocess.run(
        [*COMMAND, "dataset", "planner", "--id", "snake/p-v0"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would keep half a .pyc
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: the dataset can't be written")
    assert done.stderr.count("\n") == 1
    assert not list(Path("datasets").iterdir())


def test_the_draft_of_a_killed_command_is_removed_and_a_live_one_is_not():
    for name in ("dead", "live"):
        Path("datasets", f".draft-{name}").mkdir(parents=True)
    Path("datasets/.draft-dead", files.LOCK_NAME).touch()
    with files.holding(Path("datasets/.draft-live"), "writing"):
        cli("dataset", "greedy", "--id", "p-v0", "--episodes", 1)
    assert sorted(path.name for path in Path("datasets").iterdir()) == [".draft-live", "p-v0"]
