"""A student's first hour with the installed `snake-env` command, on any system."""

import csv
import json
import os
import subprocess
import sysconfig
import tempfile
from contextlib import chdir
from pathlib import Path

COMMAND = Path(sysconfig.get_path("scripts"), "snake-env")
CHINESE = """
class Player:
    def act(self, board):
        print("贪吃蛇")
        return (*board.safe_directions, 0)[0]
"""


def run(*arguments: str) -> bytes:
    print("snake-env", *map(ascii, arguments), flush=True)
    # With the system's own encoding, as a student has it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUTF8"}
    return subprocess.run(
        [COMMAND, *arguments], env=environment, stdout=subprocess.PIPE, check=True
    ).stdout


def main() -> None:
    run("train", "--steps", "100000", "--size", "6", "--out", "my run")
    run("train", "--resume", "my run", "--steps", "300000")
    scoring = "eval", "my run", "--episodes", "20", "--json"
    alone, shared = (json.loads(run(*scoring, "--workers", count))[0] for count in ("1", "2"))
    assert alone["score"] == shared["score"] and alone["score"]["mean"] > 25, alone["score"]

    for student in ("Zoë", "李雷"):
        Path("work", student).mkdir(parents=True)
    run("new", "work/Zoë/agent.py")
    Path("work/李雷/agent.py").write_text(CHINESE, encoding="utf-8")
    students = map(str, sorted(Path("work").glob("*/agent.py")))
    run("eval", *students, "--isolate", "--episodes", "3", "--csv", "marks.csv")
    marks = list(csv.DictReader(Path("marks.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [mark["error"] for mark in marks] == ["", ""] and "李雷" in marks[1]["player"], marks

    run("match", "space", "greedy", "--games", "2", "--save", "games")
    assert len(list(Path("games").glob("*.json"))) == 2


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
