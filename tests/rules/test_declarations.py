"""An option is declared once, and everything else follows."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Annotated, TypedDict

import gymnasium as gym
import pytest
from support import DATA, ROOT, python

from snake_env.rules import Rules, make_rules
from snake_env.rules.option import Option, declared_in
from snake_env.rules.options import OPTIONS
from snake_env.rules.presets import PRESETS

NEW_OPTION = """    wall_penalty: Annotated[float, Option(0.0, "Taken off for a wall.")]
    wrap: Annotated["""
USE_OF_IT = """
import json, gymnasium as gym, pytest, snake_env
from click.testing import CliRunner
from snake_env.cli import main
from snake_env.interactive.scores import BestScore
from snake_env.rules import make_rules

env = snake_env.RecordReplays(gym.make("Snake-v0", wall_penalty=2))
env.reset(seed=0)
assert [env.step(0)[1] for _ in range(6)][-1] == -3
env.replay().save("new.json")
assert snake_env.Replay.load("new.json").options["wall_penalty"] == 2
assert "--wall-penalty" in CliRunner().invoke(main, ["play", "--help"]).output
assert [BestScore(make_rules(wall_penalty=n)).points for n in (0, 2)] == [120, 0]
for name in ("champion", "optimal"):
    with pytest.raises(ValueError, match="wall_penalty=2"):
        snake_env.evaluate(name, 1, width=3, height=2, start_length=1, wall_penalty=2)
with pytest.warns(UserWarning, match="wall_penalty=2"):
    snake_env.evaluate("cycle", 1, width=2, height=2, wall_penalty=2)
assert "wall_penalty=2" in env.replay().explanation.detail
print(json.dumps(make_rules(wall_penalty=0).options))
"""
NEW_ARENA_OPTION = """    hunger: Annotated[int, Option(1, "Health that a turn takes.")]
    solo: Annotated["""
USE_IN_THE_ARENA = """
import json, pathlib
from snake_env import arena

env = arena.parallel_env(num_snakes=1, hunger=60, min_food=0, food_chance=0)
env.reset(options={"snakes": [{"body": [[5, 5]]}]})
assert [env.step({"snake_0": 0})[2]["snake_0"] for _ in range(2)] == [False, True]
env.replay().save("new.json")
replay = arena.Replay.load("new.json")
assert replay.options["hunger"] == 60 and "hunger=60" in replay.explanation(0).detail
print(json.dumps(arena.parallel_env().rules.options))
"""


@pytest.fixture
def edit(monkeypatch):
    """It edits a copy of the package, which programs started here then import."""

    def replace(name, old, new):
        path = Path("snake_env", name)
        path.write_text(path.read_text().replace(old, new, 1))

    shutil.copytree(ROOT / "snake_env", "snake_env", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    return replace


def test_a_new_rule_of_the_arena_takes_a_declaration_and_a_line_of_the_kernel(edit):
    edit("arena/rules/options.py", "    solo: Annotated[", NEW_ARENA_OPTION)
    edit("arena/engine/turns.py", "snake.health - 1", "snake.health - batch.rules[0].hunger")
    stored = json.loads((DATA / "arena-replay-v1.json").read_text())["options"]
    assert json.loads(python(USE_IN_THE_ARENA)).keys() == stored.keys()


def test_a_new_rule_takes_a_declaration_and_a_line_of_the_kernel(edit):
    edit("rules/options.py", "    wrap: Annotated[", NEW_OPTION)
    edit("engine/kernel.py", "rules.reward_death", "rules.reward_death - rules.wall_penalty")
    Path("user-data").mkdir()
    shutil.copy(DATA / "scores-v1.json", "user-data/scores.json")
    assert json.loads(python(USE_OF_IT)) == make_rules().options


def test_what_repeats_the_declarations_agrees_with_them():
    assert OPTIONS["preset"].words == tuple(PRESETS)
    assert Rules.__annotations__.keys() - {"terrain", "opening", "listed"} <= OPTIONS.keys()
    script = runpy.run_path(str(ROOT / "docs" / "options_table.py"))
    for page, options in script["PAGES"].items():
        assert script["table"](options) in (ROOT / "docs" / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("name", ["frameskip", "from_pixels"])
def test_an_unknown_option_is_the_error_that_torchrl_looks_for(make, name):
    with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'") as caught:
        make("Snake-v0", **{name: 1})
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("max_steps", "'max_episode_steps'"),
        ("grid_size", "'width' and 'height'"),
        ("size", "'width' and 'height'"),
        ("food_reward", "'reward_food'"),
        ("rewardFood", "'reward_food'"),
        ("death_penalty", "'reward_death'"),
        ("num_foods", "'num_food'"),
        ("heigth", "'height'"),
        ("rendermode", "'render_mode'"),
        ("seed", "reset(seed=...)"),
        *((name, None) for name in ("reward_wall", "reward_scale", "num_snakes", "frameskip")),
        *((name, None) for name in ("start_x", "max_episode_steps", "", "_")),
    ],
)
def test_a_hint_is_right_or_left_out(name, hint):
    with pytest.raises(ValueError, match="unknown option") as caught:
        make_rules(**{name: 1})
    assert (f"Did you mean {hint}?" in str(caught.value)) == bool(hint)
    assert ("Did you mean" in str(caught.value)) == bool(hint)


def test_a_type_checker_knows_the_options():
    pytest.importorskip("mypy")
    Path("mine.py").write_text(
        "import snake_env\n"
        "snake_env.SnakeEnv(width=5, obs_type='cells')\n"
        "snake_env.SnakeEnv(widht=5)\n"
        "snake_env.evaluate('greedy', wrap='yes')\n"
    )
    flags = ["--follow-imports=silent", "--ignore-missing-imports", "--no-site-packages"]
    command = [sys.executable, "-m", "mypy", *flags, "mine.py"]
    done = subprocess.run(command, env={"MYPYPATH": str(ROOT)}, capture_output=True, text=True)
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert [line.split(":")[1] for line in errors] == ["3", "4"], done.stdout


def test_a_floats_range_is_checked():
    class Options(TypedDict):
        slip: Annotated[float, Option(0.0, "A probability.", least=0, most=1)]

    slip = declared_in(Options)["slip"]
    assert (slip.check(0), slip.check(1)) == (0.0, 1.0)
    for value in (-0.1, 1.1):
        with pytest.raises(ValueError, match="slip must be a number from 0 to 1"):
            slip.check(value)
