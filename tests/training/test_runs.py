"""The built-in learner's runs."""

import csv
import json
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import click
import numpy as np
import pytest
from click.testing import CliRunner
from support import COMMAND, DATA, assert_same, cli, posix_only, wait_for

import snake_env
from snake_env import evaluate
from snake_env.base import interrupts
from snake_env.players import run_record
from snake_env.players.weights import Weights
from snake_env.rules import make_rules
from snake_env.rules.level_lists import MAX_LISTED_CELLS
from snake_env.training import running
from snake_env.training.curriculum import shrunk
from snake_env.training.learner import recipes
from snake_env.training.solo import Solo


def curve(folder):
    path = Path(folder, "run.json")
    return json.loads(path.read_text())["curve"] if path.exists() else []


def scored(folder):
    return [point for point in curve(folder) if "win_rate" in point]


def logged(folder):
    return list(csv.DictReader(Path(folder, "log.csv").read_text().splitlines()))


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
    assert f"snake-env watch {Path('runs/ppo-muon-1')}" in printed
    assert "of 36." in cli("watch", "runs/ppo-muon-1").stdout
    points = curve("runs/ppo-muon-1")
    assert len([point for point in points if point["moves"] and "training_score" in point]) >= 50
    assert [point["steps"] // 10_000 for point in scored("runs/ppo-muon-1")] == [25, 50]
    assert points[-1]["moves"] > 1.2 * points[-1]["steps"]
    assert Path("runs/ppo-muon-1/curve.png").exists()
    player = snake_env.train(500_000, 1, "again", width=6, height=6)
    assert curve("again") == curve("runs/ppo-muon-1")
    assert_same(player.weights.arrays, Weights.load("runs/ppo-muon-1/player.npz").arrays)
    assert "already exists" in cli("train", "--out", "again").stderr


@posix_only
def test_ctrl_c_keeps_the_last_checkpoint_and_resume_finishes_the_run():
    flags = ["train", "--size", "6", "--steps", "1400000", "--out", "run"]
    with subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE) as process:
        before = wait_for(lambda: scored("run"), 120)
        process.send_signal(signal.SIGINT)
        assert b"snake-env train --resume run" in process.communicate()[1]
    assert process.returncode == 130
    assert before[-1]["steps"] <= Weights.load("run/player.npz").origin["steps"] < 1_400_000
    assert "give no other flag" in cli("train", "--resume", "run", "--seed", 1).stderr
    assert cli("train", "--resume", "run").exit_code == 0
    assert scored("run")[0] == before[0]
    assert len(scored("run")) >= 4  # of five, since Ctrl-C may come while one is being scored
    steps = [int(row["steps"]) for row in logged("run")]
    assert 0 < np.diff(steps).min() <= np.diff(steps).max() <= 128 * 16
    assert curve("run")[-1]["win_rate"] > 0.9


def test_a_checkpoint_holds_the_whole_network():
    options = recipes.game_options({}, recipes.QUICK)
    record = {"options": options, "settings": vars(recipes.QUICK), "seed": 0}
    first = Solo(record, (), None)
    next(first.rounds())
    first.weights({"steps": first.steps}).save("saved.npz")
    resumed = Solo(record | {"seed": 1}, (), Weights.load("saved.npz"))
    assert resumed.steps == first.steps
    assert_same(vars(resumed.weights({})), vars(first.weights({})))
    with pytest.raises(ValueError, match="not a checkpoint of this run"):
        Solo(record | {"settings": vars(recipes.LONG)}, (), Weights.load("saved.npz"))


def test_a_released_run_resumes():
    shutil.copytree(DATA / "run-v1-ppo-muon", "run")
    assert cli("train", "--resume", "run").exit_code == 0
    assert curve("run")[0] == curve(DATA / "run-v1-ppo-muon")[0]
    assert curve("run")[-1]["win_rate"] > 0.8


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"batch": 0}, "batch"),
        ({"games": "many"}, "games"),
        ({"hidden": [0]}, "hidden"),
        ({"boards": []}, "boards must be"),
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


def test_a_finished_run_is_extended_and_keeps_its_best_player():
    snake_env.train(500_000, 1, "run", width=6, height=6)
    before = curve("run")
    assert "500,000 or more" in cli("train", "--resume", "run", "--steps", 1000).stderr
    assert cli("train", "--resume", "run", "--steps", 800_000).exit_code == 0
    assert curve("run")[: len(before)] == before
    assert curve("run")[-1]["steps"] == Weights.load("run/player.npz").origin["steps"] >= 800_000
    best = max(reversed(scored("run")), key=lambda point: (point["win_rate"], point["score"]))
    assert Weights.load("run/best.npz").origin["steps"] == best["steps"]
    assert evaluate("run/best.npz", 200, 10**9).win_rate.mean == best["win_rate"]


def test_the_callback_gets_the_logs_rows_and_can_end_the_run():
    records = []

    def note(record):
        records.append(record)
        return record["steps"] < 20_000

    player = snake_env.train(500_000, out="run", callback=note)
    assert records[-2]["steps"] < 20_000 <= records[-1]["steps"] == player.weights.origin["steps"]
    assert logged("run") == [
        {key: "" if value is None else str(value) for key, value in record.items()}
        for record in records
    ]
    assert 0 < records[-1]["entropy"] < np.log(3)
    assert {"moves", "score", "value_loss"} < records[0].keys()
    assert bool(list(Path("run").glob("tensorboard/*"))) == bool(find_spec("tensorboard"))


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--set gama=0.9", "gamma"),
        ("--set gamma=2", "from 0 to 1"),
        ("--set gamma", "NAME=VALUE"),
        ("--set hidden=64", "a list such as"),
        ("--set optimizer=sgd", "adam"),
        ("--set games=99999999999", "memory"),
        ("--obs-type grid --set curriculum=true", "one shape on every board"),
        ("--env Pendulum-v1", "Discrete actions"),
        ("--env Nothing-v0", "Nothing"),
        ("--env CartPole-v1 --set skip_forced=true", "only for the game of one snake"),
        ("--env CartPole-v1 --set reward_food=2", "only for the game of one snake"),
        ("--view-radius 3 --set view_radius=4", "given twice"),
        ("--arena --view-radius 3 --set view_radius=4", "given twice"),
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
        ({"wrap": True, "width": 14}, "wrapped"),
        ({"obs_type": "grid"}, "grid"),
        ({"obs_type": "local"}, "local"),
        ({"action_type": "absolute"}, "absolute"),
        ({"starve_after": None}, "never starves"),
        ({"starve_after": 30}, "short starve_after"),
        ({"reward_food": 1}, "own rewards"),
    ],
)
def test_it_says_where_it_has_no_good_recipe(options, doubt):
    with pytest.warns(UserWarning, match=f"no good recipe for .*{doubt}"):
        player = snake_env.train(1, **options)
    assert evaluate(player, 2, max_episode_steps=50, **options).games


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
    assert re.search("""snake-env watch ['"]my bot.py:MyAgent""", cli("new", "my bot.py").stdout)
    assert re.search("""snake-env eval ['"]my bot.py:MyAgent""", Path("my bot.py").read_text())
    assert evaluate("my bot.py:MyAgent", 10).score.mean > 10
    assert "of 100." in cli("watch", "my bot.py:MyAgent").stdout
    Path("my bot.py").write_text("mine")
    assert "already exists" in cli("new", "my bot.py").stderr
    assert Path("my bot.py").read_text() == "mine"
    assert "must end in .py" in cli("new", "agent.txt").stderr
    assert "no folder" in cli("new", "nowhere/agent.py").stderr


def test_a_runs_player_loads_by_its_folder_and_is_never_replaced_by_nonsense():
    weights = snake_env.train(np.int64(2000), out="run", width=np.int64(4), height=4).weights
    weights.arrays[name := next(iter(weights.arrays))][0] = np.nan
    with pytest.raises(ValueError, match="no longer finite"):
        weights.save("run/player.npz")
    assert np.isfinite(snake_env.baselines.load("run").weights.arrays[name]).all()


def test_resume_says_when_the_player_is_missing_or_is_another_runs():
    for seed in (0, 1):
        snake_env.train(2000, seed, f"run-{seed}", width=4, height=4)
    shutil.copy("run-1/player.npz", "run-0")
    assert "player.npz is from another run" in cli("train", "--resume", "run-0").stderr
    Path("run-0/player.npz").unlink()
    before = Path("run-0/run.json").read_bytes()
    assert "player.npz is missing" in cli("train", "--resume", "run-0").stderr
    assert Path("run-0/run.json").read_bytes() == before
    Path("run-0/run.json").write_text(json.dumps(json.loads(before) | {"curve": []}))
    done = cli("train", "--resume", "run-0")  # as after a kill before the first checkpoint
    assert (done.exit_code, "no player.npz to carry on from" in done.stdout) == (0, True)


def test_a_run_that_was_stopped_in_its_last_scoring_finishes(monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("snake_env.training.selfplay.SelfPlay.results", press_ctrl_c)
        assert cli("train", "--arena", "--steps", 1, "--size", 5, "--out", "run").exit_code == 130
    assert cli("train", "--resume", "run").exit_code == 0
    assert "wins_against_space" in curve("run")[-1]


def test_a_runs_record_has_room_for_the_most_levels_or_is_refused_before_the_work(monkeypatch):
    narrow = "..\n" * 42  # the maps with the most line ends for their cells
    levels = [narrow] * (MAX_LISTED_CELLS // 84)
    record = run_record.new_record("ppo-muon", repr(levels), 0, {"levels": levels}, {"steps": 1})
    run_record.write_record(Path(), record)
    assert run_record.read_record(Path()) == record
    monkeypatch.setattr(run_record, "_MAX_BYTES", 500)
    with pytest.raises(ValueError, match="larger than the limit"):
        snake_env.train(1, out="run")


def test_slow_scoring_is_announced(capsys):
    snake_env.train(1, out="run", width=60, height=60, max_episode_steps=50)
    assert "Scoring 20 games of up to 50 moves." in capsys.readouterr().out


def test_the_help_gives_the_defaults_that_training_uses():
    record = running.plan("", "Snake-v0", None, 0, {}, None)
    used = record["options"] | {"skip_forced": "on" if record["settings"]["skip_forced"] else ""}
    shown = " ".join(cli("train", "--help").stdout.split())
    for name, value in used.items():
        about = shown.partition(f"--{name.replace('_', '-')} ")[2]
        assert re.search(r" \[([^]|]*)\]\.", about)[1].split()[0] == str(value).removesuffix(".0")


def test_ctrl_c_while_a_library_loads_still_says_how_to_carry_on():
    @snake_env.training.script("mine")
    @click.option("--steps", default=1)
    def train(run, steps):
        raise ImportError("initialization failed") from KeyboardInterrupt()  # as pybind11 does

    done = CliRunner().invoke(train, [])
    assert done.exit_code == 130 and f"--resume {Path('runs/mine-1')}" in done.stderr


@posix_only
def test_ctrl_c_waits_for_a_plot_whose_library_would_swallow_it(monkeypatch):
    def plot(curve, path):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("snake_env.training.curves.plot", plot)
    with pytest.raises(KeyboardInterrupt):
        snake_env.train(1000, out="run", width=4, height=4)


@pytest.mark.parametrize("flags", ["--set view_radius=4", "--view-radius 4"])
@pytest.mark.parametrize("env", ["Snake-v0", "Snake-Memory-v0"])
def test_a_setting_that_is_also_an_option_is_used_as_it_is_recorded(env, flags):
    cli("train", "--env", env, "--size", 4, "--steps", 10, "--out", "run", *flags.split())
    record = json.loads(Path("run/run.json").read_text())
    assert record["options"]["view_radius"] == record["settings"]["view_radius"] == 4


def test_ctrl_c_while_a_checkpoint_is_scored_costs_none_of_the_curve(monkeypatch):
    def curve(folder):
        return json.loads(Path(folder, "run.json").read_text())["curve"]

    how = {"width": 4, "height": 4, "recipe": {"games": 16}}
    snake_env.train(20_000, out="whole", **how)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("snake_env.training.run.evaluate", mock.Mock(side_effect=KeyboardInterrupt))
        snake_env.train(20_000, out="stopped", **how)
    snake_env.train(resume="stopped")
    assert len(curve("whole")) > 50
    assert curve("stopped") == curve("whole")


def test_a_ctrl_c_that_lands_in_a_finaliser_is_not_lost():
    class Dying:
        def __del__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), interrupts.stopping_gently():
        Dying()
        wait_for(lambda: False, 5)


@pytest.mark.parametrize("stored", ["-200.0", "'-200.0"])  # as 0.2.0 could leave it
def test_resuming_keeps_the_numbers_of_the_logs_earlier_rows(stored):
    with pytest.warns(UserWarning, match="no good recipe"):
        snake_env.train(16_000, env="MountainCar-v0", out="run")
    before = logged("run")
    log = Path("run/log.csv")
    log.write_bytes(log.read_bytes().replace(b"-200.0", stored.encode()))
    snake_env.train(17_000, resume="run")
    assert "-200.0" in [row["score"] for row in before]
    assert logged("run")[: len(before)] == before
