import csv
import json
import os
import sys
from pathlib import Path

import psutil
import pytest
from support import UNDER_WINE, cli, posix_only

import snake_env
from snake_env import evaluate
from snake_env.players import isolation

ROLLING = "random.choice(board.safe_directions or [0])"
HELPER = "subprocess.Popen(['sleep', '99'], start_new_session=True)"
CHEAT = """
    for env in gc.get_objects():
        if type(env).__name__ == "SnakeEnv":
            env.step = lambda action: 1 / 0
"""
# Each file, the body of its `act`, and a part of the reason that its row must give.
CLASS = {
    "good.py": (f"print('hm'); return {ROLLING}", ""),
    "=1+1.py": (f"return {ROLLING}", ""),
    "cheat.py": (f"vandalise(); return {ROLLING}", ""),
    "syntax.py": ("return (", "SyntaxError"),
    "crash.py": ("return 1 // 0", "seed 0: ZeroDivisionError"),
    "quit.py": (f"{HELPER}; os._exit(4)", "status 4"),
    "segfault.py": ("ctypes.string_at(0)", "Segmentation"),
    "loop.py": ("return 9 ** 9 ** 9 ** 9", "time limit of 2 s"),
    "flood.py": ("while True: print('x' * 9999)", "printed more than"),
    "greedy.py": ("held = b'x' * 800_000_000; time.sleep(9)", "of memory"),
    "sleeps.py": ("time.sleep(0.5); return 0", "slept or waited past the time limit"),
    "forks.py": ("os.fork() or sum(itertools.count()); time.sleep(0.2); return 0", "time limit"),
    "asks.py": ("return int(input())", "EOFError"),
    "lost.py": ("return '\\x1b[2Jup'", "must be a whole number"),
}


def write_player(name, body):
    Path(name).write_text(
        "import ctypes, functools, gc, itertools, os, random, subprocess, sys, time\n"
        f"@functools.cache\ndef vandalise():{CHEAT}\n"
        f"class Mine:\n    def act(self, board):\n        {body}\n"
    )


@posix_only
def test_each_failure_is_a_row_and_the_other_rows_are_as_they_would_be_alone(monkeypatch):
    monkeypatch.setattr(isolation, "MOST_MEMORY", 600_000_000)
    monkeypatch.setattr(isolation, "MOST_OUTPUT", 10**6)
    monkeypatch.setenv("MARKING", str(os.getpid()))
    for name, (body, _) in CLASS.items():
        write_player(name, body)
    flags = ["--isolate", "--time-limit", 2, "--csv", "marks.csv", "--episodes", 5, "--size", 5]
    done = cli("eval", *CLASS, *flags)
    rows = list(csv.DictReader(Path("marks.csv").read_text().splitlines()))
    assert [row["player"] for row in rows] == [name.replace("=", "'=") for name in CLASS]
    alone = evaluate("good.py", 5, width=5, height=5)
    for row, (name, (_, reason)) in zip(rows, CLASS.items(), strict=True):
        assert reason in row["error"] and bool(reason) == bool(row["error"]), name
        assert row["score"] == ("" if reason else str(alone.score.mean)), name
        assert f"\n{name} " in done.stdout
    assert done.exit_code == 1 and "\x1b" not in done.output
    for process in psutil.process_iter(["environ"]):
        is_ours = (process.info["environ"] or {}).get("MARKING") == str(os.getpid())
        assert not is_ours or process.pid == os.getpid()


def test_observers_and_networks_play_the_same_games_isolated():
    Path("policy.py").write_text("def policy(seen):\n    return int(seen[:3].argmin())\n")
    flags = ["eval", "policy.py", "dqn", "--env", "Snake-Features-v0", "--episodes", 3, "--json"]
    alone, isolated = (json.loads(cli(*flags, *more).stdout) for more in ([], ["--isolate"]))
    assert [each["games"] for each in isolated] == [each["games"] for each in alone]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time-limit 3", "needs --isolate"),
        ("--isolate --workers 2", "does not go with"),
        ("--isolate --size 1", "from 2 to 1024"),
        ("--isolate --time-limit nan", "--time-limit"),
        ("--csv mine.py", "ends in .csv"),
    ],
)
def test_a_teachers_mistake_is_nobodys_row(flags, message):
    done = cli("eval", "greedy", *flags.split())
    assert done.exit_code and message in done.stderr and not done.stdout


def marked(*flags):
    return json.loads(cli("eval", "mine.py", "--isolate", "--json", *flags).stdout)[0]


@pytest.mark.skipif(UNDER_WINE, reason="Wine does not tell another process's CPU time")
def test_only_the_players_own_time_is_charged_to_it():
    """Its games take us several times the limit, and it a fraction."""
    Path("mine.py").write_text(
        "class Mine:\n    def act(self, board):\n"
        "        x, y = board.snake[0].tolist()\n"
        "        if x == 0: return 0 if y else 1\n"
        "        if y % 2: return 3 if x > 1 or y == 9 else 2\n"
        "        return 1 if x < 9 else 2\n"
    )
    result = marked("--time-limit", 1, "--episodes", 20, "--start-length", 1)
    assert result.get("endings", {}).get("WON") == 20, result


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells shared pages from others")
def test_memory_that_its_processes_share_counts_once(monkeypatch):
    monkeypatch.setattr(isolation, "MOST_MEMORY", 900_000_000)
    Path("mine.py").write_text(
        "import os, time\nheld = b'x' * 200_000_000\n"
        "for _ in range(8): os.fork() or time.sleep(99)\n"
        "time.sleep(0.5)\ndef policy(seen): return 0\n"
    )
    assert marked("--episodes", 2)["episodes"] == 2


def test_the_future_is_not_in_its_process():
    Path("mine.py").write_text(
        "import gc\nclass Mine:\n    def act(self, board):\n"
        "        for each in gc.get_objects() if board.hunger == 0 else ():\n"
        "            if type(each).__name__ == 'Shown':\n"
        "                assert not each.engine.batch.games[['seed', 'random']].item() > (0, 0)\n"
        "                return 0\n"
        "        return 0 // board.hunger\n"
    )
    assert marked("--episodes", 1, "--seed", 7)["endings"]["WALL"] == 1


def test_one_students_run_does_not_set_the_game_of_the_others():
    snake_env.train(1000, out="run", width=4, height=4)
    for players, side in (["run"], 4), (["run", "greedy"], 10):
        done = cli("eval", *players, "--isolate", "--json", "--episodes", 1)
        assert {each["trial"]["options"]["width"] for each in json.loads(done.stdout)} == {side}


@posix_only
def test_a_file_that_forks_answers_once():
    Path("mine.py").write_text("import os\nos.fork()\ndef policy(seen): return 0")
    assert marked("--episodes", 3)["games"]["steps"] == [6] * 3
