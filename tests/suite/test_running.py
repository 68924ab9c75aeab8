import json
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import COMMAND, DATA, cli, posix_only, python, wait_for

from snake_env import suite

METHODS = """
import os, pathlib, time
import numpy as np

def wander(task, seed, steps=100, label=""):
    print("training")
    with open("calls", "a") as calls:
        calls.write(f"{seed} ")
    envs = task.make_vec(8)
    envs.reset(seed=seed)
    for _ in range(steps):
        envs.step(np.random.randint(3, size=8))
    weights = np.random.normal(size=(68, 3))
    return task.evaluate(lambda seen, masks: seen @ weights, batched=True, sample=True)

def fragile(task, seed):
    if pathlib.Path("broken").exists():
        if seed == 1:
            os._exit(3)
        if seed == 2: [].pop()
    return wander(task, seed)

def stalling(task, seed):
    if seed and not pathlib.Path("go").exists():
        pathlib.Path("stalled").write_text(str(os.getpid()))
        time.sleep(100)
    return wander(task, seed)

def forgetful(task, seed):
    wander(task, seed)
"""


@pytest.fixture(autouse=True)
def methods_file(monkeypatch):
    Path("mine.py").write_text(METHODS)
    monkeypatch.setattr(sys, "path", list(sys.path))


def calls():
    return sorted(Path("calls").read_text().split())


def test_results_are_the_same_with_workers_and_a_script_needs_no_guard():
    alone = suite.run("mine.py:wander", "hunger", 2, "alone")
    script = "import mine, snake_env; snake_env.suite.run(mine.wander, ['hunger'], 2, 'two', 2)"
    Path("script.py").write_text(script)
    assert python("import runpy; runpy.run_path('script.py', run_name='__main__')") == ""
    assert [suite.Result.load(f"two/hunger/seed-{seed}.json") for seed in (0, 1)] == alone
    assert alone[0].food != alone[1].food
    assert (len(alone[0].food), alone[0].steps, alone[0].simulator) == (1000, 800, False)
    assert alone[0].score == pytest.approx(sum(alone[0].food) / 1000)


def test_a_failed_seed_is_reported_and_only_it_is_tried_again():
    Path("broken").touch()
    flags = ["suite", "mine.py:fragile", "--task", "hunger", "--seeds", 4]
    done = cli(*flags, "--workers", 2)
    assert done.exit_code == 1
    assert "seed 1: failed: its process ended with status 3" in done.stderr
    assert "seed 2: failed: IndexError" in done.stderr and "mine.py, line 20" in done.stderr
    assert "seed 2, failed, and is left out" in done.stdout
    Path("broken").unlink()
    assert cli(*flags).exit_code == 0
    assert calls() == ["0", "1", "2", "3"]


@posix_only
@pytest.mark.parametrize(("stop", "workers"), [("SIGINT", "1"), ("SIGINT", "2"), ("SIGKILL", "2")])
def test_it_carries_on_after_a_stop(stop, workers):
    flags = ["suite", "mine.py:stalling", "--task", "hunger", "--seeds", "2", "--out", "out"]
    with subprocess.Popen(
        [*COMMAND, *flags, "--workers", workers], stderr=subprocess.PIPE
    ) as process:
        wait_for(Path("out/hunger/seed-0.json").exists)
        stalled = wait_for(lambda: Path("stalled").exists() and Path("stalled").read_text())
        worker = psutil.Process(int(stalled))
        process.send_signal(getattr(signal, stop))
        errors = process.communicate(timeout=30)[1]
    assert b"Traceback" not in errors
    assert process.returncode == (130 if stop == "SIGINT" else -9)
    wait_for(lambda: not worker.is_running() or worker.status() == "zombie")
    Path("go").touch()
    assert cli(*flags).exit_code == 0
    assert calls() == ["0", "1"]


def test_a_folder_keeps_to_one_method_and_one_set_of_games():
    suite.run("mine.py:wander", "hunger", 1, "out")
    with pytest.raises(ValueError, match="results of 'mine:wander'"):
        suite.run("greedy", "hunger", 1, "out")
    with pytest.raises(ValueError, match="other test games"):
        suite.run("mine.py:wander", suite.TASKS["hunger"].for_tuning(), 1, "out")
    with pytest.raises(ValueError, match="two different tasks"):
        suite.run("greedy", ["grid", replace(suite.TASKS["grid"], budget=5)])
    (result,) = suite.run("mine.py:forgetful", "hunger", 1, "other")
    assert "must return what task.evaluate" in result.error


def test_the_builtin_method_learns_within_any_budget():
    (hardly,) = suite.run("builtin", "grid", 1, "hardly", budget=5)
    task, control = suite.run("builtin", "hunger", 1, "out", controls=True, budget=200_000)
    assert (hardly.error, hardly.steps) == ("", 5)
    assert (task.task, control.task) == ("hunger", "hunger-control")
    assert control.budget == 200_000 >= control.steps > 190_000
    assert len(task.curve) == 10 and task.curve[0]["score"] < 2 < task.score


def test_another_budget_or_setting_is_recorded_said_and_kept_apart():
    flags = ["suite", "mine.py:wander", "--task", "Hunger", "--seeds", 1]
    done = cli(*flags, "--budget", 500, "--set", "steps=5", "--set", "label=Mine")
    folder = Path("results/mine-wander-budget-500-label-Mine-steps-5")
    result = suite.Result.load(folder / "hunger/seed-0.json")
    assert (result.budget, result.steps, result.settings) == (
        500,
        40,
        {"steps": 5, "label": "Mine"},
    )
    assert "a budget of 500 steps, and not the standard 10,000,000" in done.stdout
    assert 'the settings steps=5, label="Mine"' in done.stdout
    assert "other code or settings" in cli(*flags, "--budget", 500, "--out", folder).stderr
    assert "standard" not in cli(*flags).stdout
    assert "budget is 10000000 and 500" in cli("compare", "results").stderr


def test_a_batch_that_is_reset_with_no_seed_still_follows_the_runs():
    def method(task, seed):
        envs = task.make_vec(64)
        ways = envs.reset()[0][:, 51].argsort() % 3  # by where the food fell
        ways = np.resize((ways + envs.action_space.sample()) % 3, 1000)
        return task.evaluate(lambda seen, masks: ways)

    first, again = (suite.run(method, "hunger", 2, out) for out in ("first", "again"))
    assert first == again and first[0].food != first[1].food


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("suite bultin", "A method is builtin"),
        ("suite mine.py:wonder", "Did you mean 'wander'"),
        ("suite builtin --task hungr", "Did you mean 'hunger'"),
        ("suite builtin --seeds 100000", "from 1 to 1000"),
        ("suite builtin --out mine.py", "mine.py"),
        ("suite mine.py:wander --set stepz=5", "Those that it takes are: steps, label"),
        ("suite mine.py:wander --set steps", "NAME=VALUE"),
        ("suite greedy --set steps=5", "takes no settings"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(arguments, message):
    done = cli(*arguments.split())
    assert done.exit_code == 1 and message in done.stderr
    assert not Path("results").exists()


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_opens_whole_and_damage_is_named(version):
    path = DATA / f"suite-result-v{version}.json"
    stored = json.loads(path.read_text())
    result = suite.Result.load(path)
    renamed = json.loads(path.read_text().replace('"moves"', '"steps"'))
    del renamed["format"]
    assert {name: getattr(result, name) for name in renamed} == renamed
    for key in stored.keys() - {"score"}:
        for damage in (None, [None], 0 if isinstance(stored[key], dict) else {"a": 1}):
            Path("bad.json").write_text(json.dumps(stored | {key: damage}))
            with pytest.raises(ValueError, match=r"^bad\.json: "):
                suite.Result.load("bad.json")


def test_results_are_reused_only_for_the_same_code_and_settings():
    def going(way):
        return lambda task, seed: task.evaluate(lambda seen, masks: np.full(len(masks), way))

    for first, second in ("mine.py:wander", "bob/mine.py:wander"), (going(0), going(1)):
        Path("bob").mkdir(exist_ok=True)
        Path("bob/mine.py").write_text(METHODS.replace("steps=100", "steps=10"))
        out = f"out-{callable(first)}"
        assert suite.run(first, "hunger", 1, out) == suite.run(first, "hunger", 1, out)
        with pytest.raises(ValueError, match="from other code or settings"):
            suite.run(second, "hunger", 1, out)
    assert calls() == ["0"]


@pytest.mark.parametrize(
    "player",
    [
        lambda observation, greedy=True: 1,
        lambda observations, action_masks: np.ones(len(observations), int),
        lambda seen, mask: np.ones(len(seen), int),
    ],
)
def test_a_policy_of_two_arguments_is_not_taken_for_a_method(player):
    (result,) = suite.run(player, "grid", 1)
    assert (result.error, len(result.food)) == ("", 1000)
