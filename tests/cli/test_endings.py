"""However a command is started or stopped, and whatever it is fed, it ends cleanly."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from support import COMMAND, DATA, ROOT, UNDER_WINE, cli, posix_only, recorded, wait_for

import snake_env
from snake_env.base import files
from snake_env.evaluation import plots
from snake_env.players.weights import Weights


@pytest.fixture
def full_disk(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)


def test_a_full_disk_costs_replays_and_nothing_else(full_disk):
    env = snake_env.RecordReplays(gym.make("Snake-v0"), "replays")
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="No space left"):
        assert [env.step(1)[2] for _ in range(5)][-1]
    with pytest.warns(UserWarning, match="No space left"):
        assert snake_env.evaluate("greedy", 2, save_lost="replays").games
        assert snake_env.arena.match(["space", "greedy"], 2, save="replays").games
    assert "No space left" in cli("watch", "greedy", "--record", "replays/g.json").stderr
    assert list(Path("replays").iterdir()) == []


def test_windows_gets_time_to_let_go_of_a_file(monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def busy_at_first(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", busy_at_first)
    monkeypatch.setattr(sys, "platform", "win32")
    files.write_json("file.json", 1)
    assert Path("file.json").read_text() == "1\n"
    assert '"my agent.py:MyAgent"' in cli("new", "my agent.py").stdout


@pytest.mark.parametrize(
    ("player", "changes", "message"),
    [
        ("ppo", {"bias0": lambda bias: bias * np.nan}, "'bias0' is not all finite"),
        ("dqn", {"weight1": lambda weight: weight.astype(str)}, "'weight1' is not all finite"),
        ("dqn", {"weight1": lambda weight: weight[:, 1:]}, "layer 1 does not take"),
        ("champion", {"prices": lambda prices: prices + np.inf}, "'prices' is not all finite"),
        ("champion", {"cells": lambda cells: 0 * cells}, "sizes of boards"),
    ],
)
def test_bad_weights_are_named(player, changes, message):
    snake_env.baselines.load(player).weights.save("good.npz")
    with np.load("good.npz") as good:
        changed = {name: change(good[name]) for name, change in changes.items()}
        np.savez("bad.npz", **dict(good) | changed)
    errors = cli("eval", "bad.npz", "--episodes", 1).stderr
    assert "bad.npz" in errors and message in errors


def test_damage_anywhere_in_weights_is_named_or_harmless():
    whole = (DATA / "run-v1" / "player.npz").read_bytes()
    original = Weights.load(DATA / "run-v1" / "player.npz").arrays
    for at in [*range(0, 200, 3), *range(len(whole) - 300, len(whole)), len(whole) // 2]:
        Path("bad.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 0x5B]) + whole[at + 1 :])
        try:
            arrays = snake_env.baselines.load("bad.npz").weights.arrays
        except ValueError as error:
            assert "bad.npz: " in str(error)
        else:
            np.testing.assert_equal(arrays, original)


def test_no_wrong_type_in_a_run_gives_a_traceback():
    record = json.loads((DATA / "run-v1-ppo-muon" / "run.json").read_text())
    nested = [(part, key) for part in ("options", "settings") for key in record[part]]
    for *parents, key in [*((key,) for key in record if key != "package_version"), *nested]:
        for odd in ([[None]], {"a": "b"}):
            shutil.copytree(DATA / "run-v1-ppo-muon", "run", dirs_exist_ok=True)
            changed = json.loads(json.dumps(record))
            (changed[parents[0]] if parents else changed)[key] = odd
            Path("run/run.json").write_text(json.dumps(changed))
            done = cli("train", "--resume", "run")
            assert (done.exit_code, "Error: run" in done.stderr) == (1, True), (key, done.stderr)


def test_a_scripts_run_with_a_wrong_setting_is_named():
    shutil.copytree(DATA / "run-v1", "run")
    record = json.loads(Path("run/run.json").read_text())
    record["settings"] = dict.fromkeys(record["settings"], "many") | {"steps": 10}
    Path("run/run.json").write_text(json.dumps(record))
    command = [sys.executable, ROOT / "agents" / "q_learning.py", "--resume", "run"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert "run.json: its setting" in errors and "Traceback" not in errors


@posix_only
@pytest.mark.parametrize(
    ("command", "closing", "status"),
    [("play --preset turns", "<&-", 0), ("play", "<&-", 1), ("eval greedy --episodes 1", ">&-", 0)],
)
def test_closed_streams(command, closing, status):
    line = f'"$0" -m snake_env {command} {closing}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)


@posix_only
def test_a_file_name_cannot_command_the_terminal():
    name = "\x1b[2Jgame.json"
    recorded().save(name)
    for arguments in [
        ("watch", "greedy", "--record", name),
        ("play", "--preset", "turns", "--record", name),
        ("replay", name, "--html", f"{name}.html"),
        ("replay", f"{name}.gone"),
    ]:
        output = cli(*arguments, input="d", color=True).output
        assert "\x1b" not in output and r"\x1b[2J" in output


def stopped(arguments, is_due, stop=signal.SIGINT, **variables):
    """The signal goes to the whole group, as a terminal's does."""
    how = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL, "start_new_session": True}
    with subprocess.Popen(arguments, env=os.environ | variables, text=True, **how) as process:
        wait_for(lambda: is_due(process), 120)
        os.killpg(process.pid, stop)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode in (1, 130) and "Traceback" not in errors, errors


@posix_only
def test_ctrl_c_is_not_lost_in_the_compiler():
    code = """
import os, signal, numba.core.codegen as codegen
library = codegen.JITCodeLibrary
hook = library._object_compiled_hook
def interrupted(module, code):  # LLVM calls this, and ignores what it raises
    os.kill(os.getpid(), signal.SIGINT)
    hook(module, code)
library._object_compiled_hook = interrupted
from snake_env.cli import main
main(["watch", "greedy"])
"""
    env = os.environ | {"NUMBA_CACHE_DIR": "empty"}
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (1, "Aborted!")


@posix_only
def test_ctrl_c_while_workers_start():
    import psutil

    def has_a_young_worker(process):
        children = psutil.Process(process.pid).children()
        return len(children) == 2 and children[-1].cpu_times().user > 0.05

    stopped(
        [*COMMAND, "eval", "greedy", "--episodes", "99999", "--workers", "2"], has_a_young_worker
    )


@posix_only
def test_a_killed_dataset_leaves_no_draft_and_a_relative_folder_works(monkeypatch):
    pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", "data")
    command = ["dataset", "greedy", "--id", "snake/a-v0", "--episodes"]
    stopped(
        [*COMMAND, *command, "99999"], lambda _: any(Path("data").rglob("*.hdf5")), signal.SIGTERM
    )
    assert list(Path("data").iterdir()) == []
    assert cli(*command, 1).exit_code == 0


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.skipif(UNDER_WINE, reason="to read a process's environment, Wine copies its heap")
def test_a_dataset_holds_only_a_piece_of_a_game(monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setattr("snake_env.datasets._PIECE_BYTES", 50_000)
    cli("dataset", "cycle", "--id", "snake/warm-v0", "--episodes", 1)  # so that all is loaded
    peak = peak_bytes(lambda: cli("dataset", "cycle", "--id", "snake/a-v0", "--episodes", 1))
    dataset = minari.load_dataset("snake/a-v0")
    (episode,), env = dataset, dataset.recover_environment()
    assert peak < episode.observations.nbytes / 2
    seen = [env.reset(seed=0)[0], *(env.step(action)[0] for action in episode.actions)]
    np.testing.assert_array_equal(seen, episode.observations)
    (about,) = dataset.storage.get_episode_metadata([0])
    assert about["total_steps"] == dataset.total_steps == len(episode.infos["score"]) - 1


def test_a_plot_takes_little_memory_for_each_game():
    pytest.importorskip("matplotlib")
    result = snake_env.evaluate("greedy", 10)
    plots.plot([result], "warm.png")
    many = snake_env.evaluation.Evaluation("many", result.options, result.games * 2000)
    assert peak_bytes(lambda: plots.plot([many], "many.png")) < 600 * len(many.games)


def test_a_damaged_pygame_is_named():
    Path("pygame").mkdir()
    Path("pygame/__init__.py").touch()
    done = subprocess.run([*COMMAND, "play"], capture_output=True, text=True)
    assert "--force-reinstall pygame-ce" in done.stderr and "Traceback" not in done.stderr


@posix_only
def test_make_refuses_an_old_python_and_replaces_a_broken_environment():
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    done = subprocess.run(["make", "run", "PYTHON=false"], capture_output=True, text=True)
    assert ("3.11 or newer" in done.stdout, Path(".venv").exists()) == (True, False)
    Path(".venv/bin").mkdir(parents=True)
    Path(".venv/bin/python").symlink_to(shutil.which("false"))
    done = subprocess.run(["make", "run", "PYTHON=echo"], capture_output=True, text=True)
    assert "-m venv --clear .venv" in done.stdout.splitlines()


@posix_only
def test_pipes_lose_nothing():
    game = (DATA / "replay-v1.json").read_bytes()
    assert b"score" in subprocess.check_output([*COMMAND, "replay", "/dev/stdin"], input=game)
    line = '"$0" -m snake_env eval greedy --episodes 1 --report report.html | true'
    errors = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True).stderr
    assert Path("report.html").exists() and b"Traceback" not in errors


def test_ctrl_c_while_the_package_loads():
    Path("gymnasium.py").write_text("raise KeyboardInterrupt")
    program = shutil.which("snake-env", path=Path(sys.executable).parent)
    done = subprocess.run([program], env=os.environ | {"PYTHONPATH": "."}, capture_output=True)
    assert done.stderr.strip() == b"Aborted!"
