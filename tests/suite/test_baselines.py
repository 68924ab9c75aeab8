"""The stored results admit each task, and today's code still gives them."""

from dataclasses import replace

import pytest
from support import ROOT

from snake_env import suite

RESULTS = ROOT / "agents" / "results" / "suite"
BETTER = {"grid": "upright", "hunger": "builtin", "memory": "recurrent", "levels": "upright"}


def median(method, task):
    figures = suite.compare([RESULTS / method]).figures
    return next(each for each in figures if (each.task, each.measure) == (task, "median"))


@pytest.mark.parametrize("task", suite.TASKS.values(), ids=suite.TASKS)
def test_each_task_is_admitted(task):
    assert median("reference", task.name).value == task.reference_score
    for script in ("random", "loop", "greedy"):
        assert median(script, task.name).value < task.reference_score / 2
    plain = median("ppo", task.name)
    assert plain.high < 0.7 * task.reference_score
    for better in median("ppo", task.control.name), median(BETTER[task.name], task.name):
        assert min(plain.runs, better.runs) >= 6  # fewer give no interval of 95%
        assert plain.high < better.low


@pytest.mark.parametrize("task", suite.TASKS.values(), ids=suite.TASKS)
@pytest.mark.parametrize("script", ["SafeRandom", "Loop", "Streets"])
def test_the_scripts_eat_what_they_ate_in_the_first_test_games(task, script):
    first = {"each_level": False, "episodes": 4}
    short = replace(task, test_games=task.test_games | first)
    (result,) = suite.run(f"{ROOT}/agents/suite_scripts.py:{script}", short, 1)
    folder = RESULTS / script.lower().removeprefix("safe")
    assert result.food == suite.Result.load(result.path_in(folder)).food[:4]
