import csv
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import DATA, ROOT, cli

import snake_env
from snake_env import suite
from snake_env.evaluation import statistics
from snake_env.wrappers import StickyActions


def write_results(folder, scores, test_games=None):
    """`scores` has each task's, in tenths of the reference's."""
    Path(folder).mkdir()
    for task, runs in scores.items():
        for seed, food in enumerate(runs):
            curve = [{"moves": 50, "score": food / 2}, {"moves": 100, "score": food}]
            about = folder, task, seed, "Snake-v0", 100, test_games or {}, 10.0
            suite.Result(*about, food=[food] * 2, wins=1, curve=curve).save_in(Path(folder))


def figures(comparison):
    return {(each.method, each.task, each.measure): each for each in comparison.figures}


def test_the_figures_are_what_they_are_called():
    write_results("a", {"grid": [1, 2, 3, 6], "shift": [4, 5, 7, 40], "memory": [9, 9, 9, 9]})
    write_results("b", {"grid": [2, 2, 2, 2], "shift": [0, 1, 2, 3]})
    comparison = suite.compare(["a", "b"])
    found = figures(comparison)
    mean = found["a", "grid", "score"]
    reach = stats.t.ppf(0.975, 3) * stats.sem([0.1, 0.2, 0.3, 0.6])
    assert (mean.value, mean.low, mean.high) == pytest.approx((0.3, 0, 0.3 + reach), rel=0.03)
    assert found["a", "all", "iqm"].value == pytest.approx(0.45)
    assert found["a", "all", "probability_of_improvement"].value == (2.5 / 4 + 1) / 2
    assert "the tasks that all have: grid, shift" in str(comparison)
    assert "4 runs are few" in str(comparison)


def test_too_few_runs_get_no_interval():
    write_results("a", {"grid": [1, 2]})
    write_results("b", {"grid": [1, 2, 3]})
    comparison = suite.compare(["a", "b"])
    assert {each.low for each in comparison.figures if each.method == "a"} == {None}
    assert "Too few runs" in str(comparison)


@pytest.mark.parametrize(("runs", "tasks"), [(3, 1), (5, 1), (3, 5), (5, 5)])
def test_intervals_cover_what_they_claim(runs, tasks):
    rng = np.random.default_rng(runs + tasks)
    centres = np.linspace(0, 3, tasks)[:, None]
    spreads = np.linspace(1, 0.3, tasks)[:, None]

    def draw(count, lead=0.0):
        return centres + spreads * (rng.normal(size=(tasks, count)) + lead)

    true_iqm = statistics.middle_half(draw(200_000).ravel())
    true_chance = stats.norm.cdf(1.5 / 2**0.5)
    covered = []
    for _ in range(300):
        iqm = statistics.bootstrapped(statistics.middle_half, list(draw(runs)))
        chance = statistics.probability_of_improvement(list(draw(runs, 1.5)), list(draw(runs)))
        covered.append([iqm.low <= true_iqm <= iqm.high, chance.low <= true_chance <= chance.high])
    assert np.mean(covered, axis=0).min() >= 0.92  # 95%, less the error of 300 tries


def test_the_command_writes_a_plot_a_csv_and_json():
    write_results("=a", {"grid": [1, 2, 3], "shift": [4, 5, 7]})
    write_results("$b^", {"grid": [2, 2, 2], "shift": [0, 1, 2]})
    done = cli("compare", "=a", "$b^", "--plot", "p.png", "--csv", "t.csv", "--json")
    document = json.loads(done.stdout)
    rows = list(csv.DictReader(Path("t.csv").read_text().splitlines()))
    assert [float(row["value"]) for row in rows] == [each["value"] for each in document["figures"]]
    assert rows[0]["method"] == "'=a"
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")
    released = json.loads((DATA / "comparison-v1.json").read_text())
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


def test_what_was_scored_on_different_games_is_refused():
    write_results("a", {"grid": [1]})
    write_results("b", {"grid": [1]}, {"seed": 1})
    write_results("c", {"shift": [1]})
    Path("empty").mkdir()
    refusals = {"b": "different games", "c": "no task in common", "empty": "has no results"}
    refusals |= {"gone": "no folder gone", str(DATA / "run-v1"): "different games"}
    for other, message in refusals.items():
        done = cli("compare", "a", other)
        assert done.exit_code == 1 and message in done.stderr


def test_the_docs_table_is_that_of_the_stored_results():
    folders = [ROOT / "agents/results/suite" / name for name in ("builtin", "torch")]
    page = (ROOT / "docs" / "suite.md").read_text(encoding="utf-8")
    figures = [each for each in suite.compare(folders).figures if each.measure in ("score", "iqm")]
    assert [each.runs for each in figures] == [5] * 12
    for task in (*suite.TASKS, "all"):
        label = "interquartile mean" if task == "all" else f"`{task}`"
        cells = [each.in_words(".2f") for each in figures if each.task == task]
        assert f"| {label} | {' | '.join(cells)} |" in page


def test_a_parent_folder_stands_for_what_it_holds_and_names_keep_methods_apart():
    Path("results").mkdir()
    write_results("results/a", {"grid": [1]})
    write_results("results/b", {"grid": [2]})
    comparison = suite.compare("results")
    assert {each.method for each in comparison.figures} == {"a", "b"}
    assert "b: grid had tuning games or another budget" in str(comparison)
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
    assert found["alike", "grid", "score"][-3:] == (pytest.approx(0.4), None, None)
    assert found["failed", "all", "iqm"].value == 9.7
