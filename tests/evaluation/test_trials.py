"""The trial is the same for every player, and results say which it was."""

import csv
import json
import os
import shutil
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import DATA, cli

import snake_env
from snake_env import evaluate, train
from snake_env.evaluation import interquartile_mean, marking
from snake_env.wrappers import FrameStack, ShapeReward, StickyActions

pytestmark = pytest.mark.filterwarnings("ignore:the learner has no good recipe")


def sticky(envs):
    return StickyActions(envs, 0.1)


@pytest.mark.parametrize("how", [{}, {"sample": True}, {"vector_wrappers": [sticky]}])
def test_equal_weights_play_equal_games_whatever_rewarded_them(how):
    def unchanged(envs):
        return ShapeReward(envs, lambda before, after, rewards: rewards, [])

    game = {"width": 4, "height": 4, "max_episode_steps": 30}
    plain, shaped = train(30_000, **game), train(30_000, vector_wrappers=[unchanged], **game)
    assert shaped.weights.options["skip_forced"] and "skip_forced" not in plain.weights.options
    ours, theirs = (evaluate(player, 50, **how) for player in (plain, shaped))
    assert (ours.games, ours.trial) == (theirs.games, theirs.trial)
    assert max(game.moves for game in ours.games) == 30


@pytest.mark.parametrize("player", ["ppo", "ppo-muon"])
def test_a_limit_counts_moves_even_among_forced_ones(player):
    how = {"width": 6, "height": 6, "max_episode_steps": 150, "keep_worst": 20}
    plain, skipping = (evaluate(player, 20, skip_forced=skips, **how) for skips in (False, True))
    assert plain.games == skipping.games and plain.endings["STEP_LIMIT"] > 10
    assert [each.moves for each in plain.worst] == [each.moves for each in skipping.worst]


def test_a_run_its_weights_and_its_object_offer_the_game_and_the_limit_that_it_learned_with():
    player = train(2000, out="run", env="Snake-Memory-v0", width=6, height=6)
    shutil.copy("run/player.npz", "alone.npz")
    for source in (player, "run", "run/best.npz", "alone.npz"):
        trial = evaluate(source, 1).trial
        assert (trial["options"]["width"], trial["max_moves"]) == (6, 300)
    assert evaluate(player, 1, width=8, max_episode_steps=5).trial["max_moves"] == 5
    trial = evaluate(player, 1, env="Snake-v0").trial
    assert (trial["options"]["width"], trial["max_moves"]) == (10, None)


def test_a_released_run_brings_the_limit_that_only_its_record_has():
    shutil.copytree(DATA / "run-v1-ppo-muon", "run")
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(record | {"max_episode_steps": 7}))
    assert {game.moves for game in evaluate("run", 5).games} == {7}


def test_runs_of_different_games_play_the_first_ones_whole_and_are_told():
    train(1000, out="small", width=4, height=4)
    train(1000, out="wrapped", width=6, height=6, wrap=True)
    with pytest.warns(UserWarning, match="differ in width"):
        done = cli("eval", "greedy", "small", "wrapped", "--episodes", 1, "--json")
    trials = [each["trial"] for each in json.loads(done.stdout)]
    assert trials == [evaluate("small", 1).trial] * 3


class Curriculum(gym.vector.VectorWrapper):
    def reset(self, **how):
        self.unwrapped.set_level_weights([1, 0])
        return self.env.reset(**how)


@pytest.mark.parametrize(
    "needed", [[], [lambda envs: FrameStack(envs, 2)]], ids=["alone", "frames"]
)
def test_a_wrapper_for_training_is_not_needed_and_changes_no_test_game(needed):
    wrappers = [Curriculum, *needed]
    player = train(
        2000, vector_wrappers=wrappers, levels=["4x4", "6x6"], recipe={"curriculum": False}
    )
    result = evaluate(player, 30, vector_wrappers=needed)
    assert {game.level for game in result.games} == {0, 1}
    assert evaluate(player, 30, vector_wrappers=wrappers).games == result.games


def test_a_wrapper_that_changes_what_actions_mean_is_needed():
    class Mirror(gym.vector.VectorWrapper):
        def step(self, actions):
            return self.env.step(np.take([0, 2, 1], actions))

    with pytest.raises(ValueError, match="under the wrappers Mirror"):
        evaluate(train(1000, vector_wrappers=[Mirror], recipe={"mask": False}))


def test_no_wrapper_chooses_where_the_games_begin():
    class Late(gym.Wrapper):
        def reset(self, seed=None, options=None):
            return self.env.reset(seed=99, options={"snake": [[0, 0], [1, 0]]})

    class Archive(gym.vector.VectorWrapper):
        def reset(self, **how):
            self.env.reset(**how)
            return self.unwrapped.set_states(self.unwrapped.make_states([[[0, 0], [1, 0]]]))

    with pytest.warns(UserWarning, match="games are fixed"):
        assert evaluate("greedy", 3, wrappers=[Late]).games == evaluate("greedy", 3).games
    with pytest.raises(ValueError, match="put other games in place"):
        evaluate("greedy", 3, vector_wrappers=[Archive])


def test_a_result_records_its_trial_and_its_entrant():
    wrappers = [sticky, lambda envs: FrameStack(envs, 2)]
    result = evaluate(lambda seen: 0, 4, 9, vector_wrappers=wrappers, obs_type="cells", width=6)
    found = json.loads(json.dumps(result.to_dict()))
    assert found["trial"].pop("options").items() >= {"width": 6, "starve_after": 120}.items()
    seeds = {"seed": 9, "episodes": 4, "each_level": 0}
    assert found["trial"] == {"max_moves": None, "wrappers": ["StickyActions(0.1)"], **seeds}
    assert found["entrant"]["options"]["obs_type"] == "cells"
    assert found["entrant"]["wrappers"] == ["StickyActions", "FrameStack"]


@pytest.mark.parametrize(
    ("other", "name"),
    [
        ({"width": 6}, "width"),
        ({"max_episode_steps": 9}, "max_moves"),
        ({"vector_wrappers": [sticky]}, "wrappers"),
    ],
)
def test_results_of_different_trials_are_not_summed_up(other, name):
    with pytest.raises(ValueError, match=f"differ in {name}"):
        interquartile_mean(
            [evaluate("greedy", 2), evaluate("search", 1), evaluate("greedy", 2, **other)]
        )


def marks():
    with Path("marks.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["player"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("stopped", ["random", "greedy"])
def test_ctrl_c_costs_no_file_of_marks_and_no_player_its_row(stopped, monkeypatch):
    def score(trial, seat, **how):
        if seat.entrant.name == stopped:
            raise KeyboardInterrupt
        return real(trial, seat, **how)

    real = marking.score
    monkeypatch.setattr(marking, "score", score)
    Path("marks.csv").write_text("player\nlast week\n")
    assert cli("eval", "random", "greedy", "search", "--csv", "marks.csv").exit_code == 130
    if stopped == "random":
        assert list(marks()) == ["last week"]
    else:
        assert [bool(row["score"]) for row in marks().values()] == [True, False, False]
        assert "interrupted" in marks()["search"]["error"]


NAMES = ["李雷.py", "Zoë; Müller, A.py", "مهدی\N{ZWNJ}زاده.py", "=1+1.py"]
NAMES += ["two\nlines.py"] * (os.name != "nt")  # Windows allows no such file


def test_marks_keep_names_in_any_script():
    for name in NAMES:
        Path(name).write_text("def policy(seen): return 0")
    done = cli("eval", *NAMES, "--episodes", 2, "--csv", "marks.csv")
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")  # or Excel garbles them
    assert list(marks()) == [*NAMES[:3], "'=1+1.py", r"two\nlines.py"][: len(NAMES)]
    header, first, *rest = done.stdout.splitlines()
    assert header.index("games") == first.index(" 2 ") + 1 + 2 and len(rest) == len(NAMES)
    cli("eval", *NAMES, "--episodes", 2, "--csv", "marks.xlsx")
    with zipfile.ZipFile("marks.xlsx") as book:
        assert all(name in book.read("xl/sharedStrings.xml").decode() for name in NAMES[:4])
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


def test_a_mean_is_never_shown_to_reach_below_zero():
    result = snake_env.evaluate("greedy", 2)
    assert result.score.low == 0 and f"(0.0 to {result.score.high:.1f})" in str(result)


def test_a_trial_records_each_wrapper_of_one_game_that_changes_it():
    class Own(gym.Wrapper):
        changes_the_game = "mine"

    def changes(wrapper):
        return evaluate("greedy", 1, wrappers=[wrapper]).trial["wrappers"]

    assert changes(lambda env: gym.Wrapper(Own(env))) == ["mine"]
    assert changes(lambda env: gym.wrappers.TimeLimit(env, 5)) == [
        "TimeLimit({'max_episode_steps': 5})"
    ]


def test_the_table_names_the_game_that_a_run_chose_and_its_limit_can_be_lifted():
    train(1000, out="run", width=6, height=6, max_episode_steps=40)
    assert "6x6, up to 40 moves, from seed 3." in cli("eval", "run", "greedy", "--seed", 3).stdout
    trial = evaluate("run", 1, max_episode_steps=-1).trial
    assert (trial["options"]["width"], trial["max_moves"]) == (6, None)
