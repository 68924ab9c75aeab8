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

def wander(task, seed):
    print("training")
    with open("calls", "a") as calls:
        calls.write(f"{seed} ")
    envs = task.make_vec(8, reward_food=2)
    _, infos = envs.reset(seed=seed)
    for _ in range(100):
        infos = envs.step((infos["action_mask"] + np.random.random((8, 3))).argmax(1))[4]
    weights = np.random.normal(size=(260, 3))
    return task.evaluate(lambda seen, masks: (seen @ weights + 99 * masks).argmax(1), batched=True)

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
    assert (len(alone[0].food), alone[0].help) == (1000, ["own rewards"])
    assert 700 < alone[0].moves < 800
    assert alone[0].score == pytest.approx(sum(alone[0].food) / 1000 / alone[0].reference_score)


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


def test_the_builtin_method_keeps_to_each_tasks_rules():
    small = [replace(task, budget=20_000) for task in suite.TASKS.values()]
    for task in small:
        task.test_games = {"episodes": 4, "seed": task.test_games["seed"]}
    for result in suite.run("builtin", small, 1, "out"):
        assert result.error == ""
        assert 10_000 < result.moves <= 20_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("suite bultin", "A method is builtin"),
        ("suite mine.py:wonder", "Did you mean 'wander'"),
        ("suite builtin --task hungr", "Did you mean 'hunger'"),
        ("suite builtin --seeds 100000", "from 1 to 1000"),
        ("suite builtin --out mine.py", "mine.py"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(arguments, message):
    done = cli(*arguments.split())
    assert done.exit_code == 1 and message in done.stderr
    assert not Path("results").exists()


def test_version_1_opens_and_damage_is_named():
    stored = json.loads((DATA / "suite-result-v1.json").read_text())
    result = suite.Result.load(DATA / "suite-result-v1.json")
    assert (result.score, result.curve, result.help) == tuple(
        map(stored.get, ("score", "curve", "help"))
    )
    for key in stored.keys() - {"score"}:
        for damage in (None, [None], {"a": 1} if key != "test_games" else 0):
            Path("bad.json").write_text(json.dumps(stored | {key: damage}))
            with pytest.raises(ValueError, match=r"^bad\.json: "):
                suite.Result.load("bad.json")


def test_results_are_reused_only_for_the_same_code_and_settings():
    def going(way):
        return lambda task, seed: task.evaluate(lambda seen, masks: np.full(len(masks), way))

    for first, second in ("mine.py:wander", "bob/mine.py:wander"), (going(0), going(1)):
        Path("bob").mkdir(exist_ok=True)
        Path("bob/mine.py").write_text(METHODS.replace("range(100)", "range(10)"))
        out = f"out-{callable(first)}"
        assert suite.run(first, "hunger", 1, out) == suite.run(first, "hunger", 1, out)
        with pytest.raises(ValueError, match="from other code or settings"):
            suite.run(second, "hunger", 1, out)
    assert calls() == ["0"]
