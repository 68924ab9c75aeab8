import csv
import json
import shutil
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from support import DATA, cli, posix_only

import snake_env
from snake_env import suite
from snake_env.evaluation import statistics
from snake_env.evaluation.statistics import Runs
from snake_env.wrappers import StickyActions

_TRIES = 120


def write_results(folder, scores, test_games=None, **more):
    """`scores` has the food of each task's runs. The reference player eats 10, and 100 can be."""
    Path(folder).mkdir()
    for task, runs in scores.items():
        for seed, food in enumerate(runs):
            curve = [{"steps": 50, "score": food / 2}, {"steps": 100, "score": food}]
            about = folder, task, seed, "Snake-v0", 100, test_games or {}, 10.0, 100
            played = {"food": [food] * 2, "wins": 1, "curve": curve, "steps": 100}
            suite.Result(*about, **played, **more).save_in(Path(folder))


def figures(comparison):
    return {(each.method, each.task, each.measure): each for each in comparison.figures}


def test_the_figures_are_what_they_are_called():
    write_results("a", {"grid": [1, 2, 3, 6], "levels": [4, 5, 7, 40], "memory": [9, 9, 9, 9]})
    write_results("b", {"grid": [2, 2, 2, 2], "levels": [0, 1, 2, 3]})
    comparison = suite.compare(["a", "b"])
    found = figures(comparison)
    assert (found["a", "grid", "score"].value, found["a", "grid", "median"].value) == (3, 2.5)
    assert found["a", "all", "iqm"].value == pytest.approx(0.45)
    assert found["a", "all", "probability_of_improvement"].value == (2.5 / 4 + 1) / 2
    curve = [f for f in comparison.figures if f[:3] == ("a", "grid", "curve")]
    assert [(point.steps, point.value) for point in curve] == [(50, 1.25), (100, 2.5)]
    assert "the tasks that all have: grid, levels" in str(comparison)


def test_a_task_stands_beside_its_control_which_counts_in_no_overall_figure():
    write_results("a", {"grid": [1, 2, 3, 4, 9], "grid-control": [20, 21, 23, 24, 25]})
    write_results("b", {"grid": [1, 2, 3, 4, 9]})
    comparison = suite.compare(["a", "b"])
    found = figures(comparison)
    assert found["a", "grid", "gap"][5:8] == (20, 11, 24)
    assert found["a", "all", "iqm"][1:] == found["b", "all", "iqm"][1:]
    row = "3.0 (1.0 to 9.0)  23.0 (20.0 to 25.0)  20.0 (11.0 to 24.0)"
    assert row in str(comparison).splitlines()[1]
    write_results("only", {"grid-control": [5]})
    assert str(suite.compare("only")).split()[:8] == [
        "task",
        "method",
        "runs",
        "control",
        "grid",
        "only",
        "1",
        "5.0",
    ]


def test_a_simulator_has_a_column_of_its_own_and_meets_no_learner():
    write_results("learner", {"grid": [1, 2, 3]}, self_counted=True)
    write_results("search", {"grid": [7, 8, 9]}, simulator=True)
    text = str(suite.compare(["learner", "search"]))
    header, _, search = text.splitlines()[:3]
    assert search.index("8.0") == header.index("with a simulator")
    assert "beats" not in text
    assert "learner: it learned in an env of its own" in text


def test_too_few_runs_get_no_interval():
    write_results("a", {"grid": [1, 2]})
    write_results("b", {"grid": [1, 2, 3, 4]})
    comparison = suite.compare(["a", "b"])
    assert {each.low for each in comparison.figures if each.method == "a"} == {None}
    assert figures(comparison)["b", "grid", "median"].low is None
    assert "Too few runs" in str(comparison)


def test_a_mean_of_wins_and_losses_has_clopper_and_pearsons_interval():
    estimate = statistics.mean(Runs(np.array([1.0] * 7 + [0.0] * 3), 0, 1))
    assert estimate[1:] == pytest.approx(stats.binomtest(7, 10).proportion_ci(), abs=0.015)
    assert statistics.mean(Runs(np.array([1.0, 2, 3]))).low is None  # nothing bounds these


@pytest.mark.parametrize(("runs", "tasks"), [(3, 1), (5, 1), (5, 4), (12, 1)])
@pytest.mark.parametrize("learning", [1, 0.8, 0.4, 0.1])
def test_intervals_cover_what_they_claim_even_if_runs_learn_or_fail(learning, runs, tasks):
    rng = np.random.default_rng([runs, tasks])
    heights = np.linspace(0.8, 0.4, tasks)[:, None]

    def draw(count, lead=0.0):
        learned = rng.random((tasks, count)) < learning
        return (0.1 + lead + heights * learned + rng.normal(0, 0.02, learned.shape)).clip(0, 1)

    many, better = draw(100_000), draw(100_000, 0.03)
    truths = [many[0].mean(), statistics.middle_half(many.ravel()), np.median(many[0])]
    truths += [np.median(better[0]) - np.median(many[0]), np.mean(better > many)]
    missed = []
    for _ in range(_TRIES):
        ours, theirs = draw(runs), draw(runs, 0.03)
        estimates = [
            statistics.mean(Runs(ours[0], 0, 1)),
            statistics.iqm([Runs(each, 0, 1) for each in ours]),
            median := statistics.median(ours[0]),
            statistics.difference(statistics.median(theirs[0]), median),
            statistics.probability_of_improvement(theirs, ours),
        ]
        assert None not in (estimates[0].low, estimates[1].low)
        each = zip(estimates, truths, strict=True)
        missed.append([e.low is not None and not e.low <= truth <= e.high for e, truth in each])
    assert np.mean(missed, axis=0).max() <= 0.12  # 6.25% for five runs' median, and chance


def test_the_command_writes_a_plot_a_csv_and_json():
    write_results("=a", {"grid": [1, 2, 3], "levels": [4, 5, 7]})
    write_results("$b^", {"grid": [2, 2, 2], "levels": [0, 1, 2]})
    done = cli("compare", "=a", "$b^", "--plot", "p.png", "--csv", "t.csv", "--json")
    document = json.loads(done.stdout)
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [float(row["value"]) for row in rows] == [each["value"] for each in document["figures"]]
    assert rows[0]["method"] == "'=a"
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    assert "a budget of 100 steps" in rows[0]["notes"]
    for version in (1, 2):
        released = json.loads((DATA / f"comparison-v{version}.json").read_text())
        assert document.keys() >= released.keys()
        assert document["figures"][0].keys() >= released["figures"][0].keys()


def test_runs_that_differ_only_in_seed_are_one_method():
    for seed in range(3):
        for name, gamma in ("near", 0.5), ("far", 0.99):
            snake_env.train(
                4000, seed, f"runs/{name}-{seed}", recipe={"gamma": gamma}, width=4, height=4
            )
    comparison = suite.compare(sorted(Path("runs").iterdir()))
    finals = [json.loads(Path(f"runs/far-{n}/run.json").read_text())["curve"][-1] for n in range(3)]
    far = figures(comparison)["far", "runs", "score"]
    assert (far.runs, far.value) == (3, pytest.approx(np.mean([each["score"] for each in finals])))
    assert len({each.method for each in suite.compare("runs").figures}) == 2
    comparison.save_plot("curves.svg")

    snake_env.train(2000, 0, "other", width=4, height=6)
    with pytest.raises(ValueError, match="different games: height is 4 and 6"):
        suite.compare(["runs", "other"])


def test_methods_that_each_meet_another_on_some_task_are_compared():
    for name, tasks in {"a": ["grid"], "b": ["levels"], "both": ["grid", "levels"]}.items():
        write_results(name, {task: [1] for task in tasks})
    figures = suite.compare(["a", "b", "both"]).figures
    assert sum(figure.measure == "median" for figure in figures) == 4


def test_what_was_scored_on_different_games_is_refused():
    write_results("a", {"grid": [1]})
    write_results("b", {"grid": [1]}, {"seed": 1})
    write_results("c", {"levels": [1]})
    Path("empty").mkdir()
    refusals = {"b": "different games", "c": "no task in common", "empty": "has no results"}
    refusals |= {"gone": "no folder gone", str(DATA / "run-v1"): "different games"}
    for other, message in refusals.items():
        done = cli("compare", "a", other)
        assert done.exit_code == 1 and message in done.stderr


def test_results_of_version_1_compare_with_each_other_and_with_no_others():
    stored = json.loads((DATA / "suite-result-v1.json").read_text())
    for name in ("old", "older"):
        Path(name, stored["task"]).mkdir(parents=True)
        shutil.copy(DATA / "suite-result-v1.json", Path(name, stored["task"], "seed-0.json"))
    comparison = suite.compare(["old", "older"])
    assert figures(comparison)["old", stored["task"], "score"].value == stored["score"]
    assert figures(comparison)["old", "all", "iqm"].value == stored["score"]
    assert comparison.to_dict()["help"]["older"] == stored["help"]
    comparison.save_plot("old.png")
    write_results("new", {stored["task"]: [1]})
    with pytest.raises(ValueError, match="version is 1 and 2"):
        suite.compare(["old", "new"])


def test_a_parent_folder_stands_for_what_it_holds_and_names_keep_methods_apart():
    Path("results").mkdir()
    write_results("results/a", {"grid": [1]})
    write_results("results/b", {"grid": [2]})
    comparison = suite.compare("results")
    assert {each.method for each in comparison.figures} == {"a", "b"}
    assert "b: it was scored on tuning games" in str(comparison)
    for seed, name in enumerate(["closer-0", "closer-1", "hungry-2"]):
        snake_env.train(1000, seed, f"study/rewards/{name}", width=4, height=4)
    runs = {each.method: each.runs for each in suite.compare("study").figures if not each.over}
    assert runs == {"closer": 2, "hungry-2": 1}


def test_a_folder_stands_for_runs_at_every_depth_and_their_lengths_are_shown():
    snake_env.train(1000, 0, "study/baseline", width=4, height=4)
    for seed in range(2):
        snake_env.train(3000, seed, f"study/gamma/seed-{seed}", width=4, height=4)
    comparison = suite.compare("study")
    assert {each.method: each.runs for each in comparison.figures} == {"baseline": 1, "gamma": 2}
    assert "different numbers of steps: baseline 1,000, gamma 3,000" in str(comparison)
    assert "beats" not in str(comparison)


def test_runs_under_other_sticky_actions_are_of_another_game():
    for name, probability in ("some", 0.1), ("more", 0.5):
        wrapper = partial(StickyActions, probability=probability)
        snake_env.train(1000, 0, name, vector_wrappers=[wrapper], width=4, height=4)
    snake_env.train(1000, 0, "none", width=4, height=4)
    for other in ("more", "none"):
        with pytest.raises(ValueError, match=r"different games.*StickyActions\(0.1\)"):
            suite.compare(["some", other])
    with pytest.raises(ValueError, match="the wrappers that it began with"):
        snake_env.train(2000, resume="some", vector_wrappers=[wrapper])


def test_two_methods_in_one_folder_are_not_averaged():
    write_results("a", {"grid": [1, 2]})
    write_results("b", {"grid": [7, 8, 9]})
    Path("b/grid/seed-2.json").rename("a/grid/seed-2.json")
    with pytest.raises(ValueError, match="a has results of different methods"):
        suite.compare("a")


def test_runs_that_score_alike_get_no_interval_and_one_failure_of_three_is_left_out():
    write_results("alike", {"grid": [4, 4, 4]})
    write_results("failed", {"grid": [97, 97, 0]})
    found = figures(suite.compare(["alike", "failed"]))
    assert found["alike", "grid", "score"][5:8] == (4, None, None)
    assert found["failed", "all", "iqm"].value == 9.7


@posix_only
def test_a_folders_name_stays_text_in_the_table_and_the_plot():
    write_results("a\nforged\x1b[2J\udcff", {"grid": [1, 2, 3]})
    comparison = suite.compare(".")
    assert not any(line.startswith("forged") for line in str(comparison).splitlines())
    comparison.save_plot("plot.svg")
    assert ElementTree.parse("plot.svg").getroot().tag.endswith("svg")
    comparison.save_csv("table.csv")
    assert len(Path("table.csv").read_text().splitlines()) == len(comparison.figures) + 1
