"""The docs and notebooks do what they say."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, cli

from snake_env import evaluate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (.*) -->\n)?```(\w+)\n((?s:.*?))```")
# A window that is closed at once, so that examples for a person can run to their end.
SCREEN = """
import os; os.environ["SDL_VIDEODRIVER"] = "dummy"
import pygame; pygame.event.get = lambda: [pygame.event.Event(pygame.QUIT)]
"""


def blocks(page, language):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(note, code) for note, kind, code in found if kind == language]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page):
    """The commands come first, since a page's Python may read what they make."""
    pytest.importorskip("minari")
    run_commands(page)
    code = "".join(
        SCREEN * (note == "needs a screen") + code for note, code in blocks(page, "python")
    )
    if SCREEN in code or "jax" in code:  # one patches pygame, and the other makes forks unsafe
        subprocess.run([sys.executable, "-c", code], check=True)
    else:  # here, since a new process would spend most of its time on imports
        exec(compile(code, page.name, "exec"), names := {"__name__": "__main__"})
        if page.name == "README.md":  # which says that stock PPO learns
            assert evaluate(names["model"]).score.mean > 12


def run_commands(page):
    """Set-up lines are left to CI. Long jobs are marked, and only their flags are checked."""
    for folder in ("agents", "benchmarks"):
        Path(folder).symlink_to(ROOT / folder)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for note, code in blocks(page, "sh"):
        for line in code.splitlines():
            command = line.partition("  #")[0]
            if note == "set-up" or (note == "needs Ray" and "train_rllib" in command):
                continue
            extra = {"SDL_VIDEODRIVER": "dummy"} if command.startswith("snake-env play") else {}
            if extra:
                Path("sitecustomize.py").write_text(SCREEN)
                extra["PYTHONPATH"] = "."
            suffix = " --help" if note in ("long", "needs Ray") else ""
            needs_a_shell = not suffix and (extra or re.search(r"[|&*]|--terminal", command))
            if command.startswith("snake-env") and not needs_a_shell:
                done = cli(*shlex.split(command + suffix)[1:])
                assert done.exit_code == 0, (line, done.stderr)
                continue
            if "--terminal" in command:
                quit_in_a_terminal(command, env)
                continue
            done = subprocess.run(
                command + suffix, shell=True, env=env | extra, capture_output=True
            )
            assert done.returncode == 0, (line, done.stderr)


def quit_in_a_terminal(command, env):
    pexpect = pytest.importorskip("pexpect")
    env = env | {"TERM": "xterm"}
    game = pexpect.spawn("sh", ["-c", command], env=env, dimensions=(40, 120), timeout=90)
    game.expect("Esc")
    game.send("\x1b")
    game.expect(pexpect.EOF)
    assert game.wait() == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_scoreboard_matches_the_raw_results(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "agents")
    import scoreboard

    for page in scoreboard.PAGES:
        text = page.read_text(encoding="utf-8")
        assert "<!-- table:" in text
        assert scoreboard.filled_in(text) == text
    for player in scoreboard.HELP:
        again = scoreboard.snake_env.evaluate(player, 3, scoreboard.SEED).to_dict()["games"]
        assert again["steps"] == scoreboard.result("default", player)["games"]["steps"][:3]


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda p: p.name)
def test_notebooks_run_and_show_pictures(path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("SNAKE_STEPS", "10000")
    notebook = nbclient.execute(nbformat.read(path, 4))
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert sum("image/png" in data or "<iframe" in data.get("text/html", "") for data in shown) >= 2


def test_the_tutorials_solution_beats_the_starter():
    Path("roomy.py").write_text(blocks(ROOT / "docs" / "tutorial.md", "python")[0][1])
    cli("new", "starter.py")
    solution, starter = (evaluate(name, 10).score.mean for name in ("roomy.py", "starter.py"))
    assert solution > starter + 5
