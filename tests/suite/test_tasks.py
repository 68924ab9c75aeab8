import copy
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from support import ROOT

import snake_env
from snake_env import suite, wrappers
from snake_env.suite import methods
from snake_env.suite.ledger import TEST_SEEDS


def task_named(name, budget=5000, **test_games):
    task = suite.TASKS[name]
    return replace(task, budget=budget, test_games=task.test_games | test_games)


def first_safe(observations, masks):
    return masks.argmax(axis=1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("skips", [False, True])
def test_a_task_counts_the_moves_of_all_its_batches_and_then_refuses(mode, skips):
    task = task_named("hunger")
    batches = [task.make_vec(n, autoreset_mode=mode, skip_forced=skips) for n in (3, 20)]
    infos = [envs.reset(seed=0)[1] for envs in batches]
    ended = [np.zeros(3, bool), np.zeros(20, bool)]
    moves = 0
    turn = 0
    while task.moves < task.budget:
        turn = 1 - turn
        *_, terminated, truncated, info = batches[turn].step(infos[turn]["action_mask"].argmax(1))
        if skips:
            moves += info["moves"].sum() + np.sum(info.get("final_info", {}).get("moves", 0))
        else:
            moves += len(terminated) - (ended[turn].sum() if mode == "NextStep" else 0)
        infos[turn] = info
        ended[turn] = terminated | truncated
    assert task.moves == moves
    with pytest.raises(ValueError, match="budget of 5,000 moves is spent"):
        batches[0].unwrapped.step([0, 0, 0])
    assert task.moves == moves
    assert suite.TASKS["hunger"].moves == 0


def test_simulated_moves_count_and_help_is_recorded():
    task = task_named("hunger")
    envs = task.make_vec(4)
    envs.reset(seed=0)
    envs.step([0] * 4)
    assert task.help == set()
    envs.simulate(envs.get_states(), [0] * 4)
    assert (task.moves, task.help) == (8, {"saved states"})
    envs.get_arrays("head")
    task.make_vec(width=6, height=6, reward_food=0.1, skip_forced=True, obs_type="cells")
    others = {"other games", "own rewards", "forced moves skipped", "another view"}
    assert task.help == {"saved states", "arrays", *others}


def test_every_way_to_step_counts():
    task = task_named("hunger")
    envs = task.make_vec(4)
    envs.reset(seed=0)
    with pytest.raises(ValueError, match="can't be copied"):
        copy.deepcopy(envs)
    with pytest.raises(ValueError, match="step the whole batch"):
        envs.call("step", 0)
    records = []
    snake_env.train(
        2000, recipe={"games": 8}, vector_wrappers=[task.track], callback=records.append
    )
    assert task.moves == records[-1]["moves"]


def test_stable_baselines_can_learn_from_a_task():
    pytest.importorskip("stable_baselines3")
    task = task_named("hunger")
    venv = snake_env.sb3.make_vec_env(4, vector_wrappers=[task.track], starve_after=30)
    venv.reset()
    for _ in range(20):
        venv.step(np.ones(4, int))
    assert task.moves == 80


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("grid", {"obs_type": "egocentric"}, "keeps obs_type='grid'"),
        ("memory", {"view_radius": 3}, "keeps view_radius=2"),
        ("memory", {"render_mode": "ansi", "obs_type": "cells"}, "keeps obs_type"),
        ("shift", {"width": 9}, "even sides"),
        ("shift", {"levels": ["8x8", "7x12"]}, "even sides"),
        ("shift", {"level": "...#\n" * 4}, "open boards"),
        ("scatter", {"start_level": 10**9}, "keeps start_level=0"),
        ("scatter", {"num_levels": 0}, "keeps num_levels=1000"),
        ("scatter", {"levels": "blocks"}, "keeps levels"),
        ("hunger", {"vectorization_mode": "sync"}, "native batch"),
    ],
)
def test_a_forbidden_change_is_refused(name, options, message):
    with pytest.raises(ValueError, match=message):
        task_named(name).make_vec(2, **options)


@pytest.mark.parametrize("name", suite.TASKS)
def test_easier_boards_rewards_and_actions_are_the_methods_to_choose(name):
    task = task_named(name)
    options = {"width": 6, "height": 6, "reward_food": 0.5, "action_type": "absolute"}
    assert task.make_vec(2, **options).rules.options.items() >= options.items()


def test_memory_shows_nothing_but_observations():
    task = task_named("memory", episodes=2)
    envs = task.make_vec(2, render_mode="ansi")
    envs.reset(seed=0)
    shaped = partial(wrappers.ShapeReward, function=lambda *all: all[2], fields=["food"])
    looks = [envs.get_arrays, envs.get_states, envs.render, lambda: envs.boards]
    looks += [lambda: envs.get_attr("board"), lambda: envs.call("get_state")]
    looks += [lambda: shaped(envs).step([0, 0]), lambda: task.evaluate("planner")]
    looks += [lambda: task.evaluate(first_safe, batched=True, vector_wrappers=[shaped])]
    for look in looks:
        with pytest.raises(ValueError, match="shows only observations"):
            look()


def test_the_test_games_are_fixed_and_kept_from_training():
    task = task_named("grid", episodes=3)
    for how in ({"seed": 1}, {"episodes": 1}, {"width": 4}, {"max_episode_steps": 9}):
        with pytest.raises(ValueError, match="are fixed"):
            task.evaluate("greedy", **how)
    with pytest.raises(ValueError, match="keeps obs_type"):
        task.evaluate("ppo-muon")
    with pytest.raises(ValueError, match="kept for the test games"):
        task.make_vec(8).reset(seed=TEST_SEEDS.start - 4)
    assert [game.seed for game in task.evaluate("greedy").games] == list(TEST_SEEDS[:3])
    assert not {game.seed for game in task.for_tuning().evaluate("greedy").games} & set(
        TEST_SEEDS[:3]
    )


def test_skipping_forced_moves_buys_no_more_moves_in_memory():
    task = task_named("memory", episodes=30)
    plain, skipping = (
        task.evaluate(first_safe, batched=True, skip_forced=s) for s in (False, True)
    )
    assert [game.steps for game in plain.games] == [game.steps for game in skipping.games]
    assert max(game.steps for game in skipping.games) == 300
    assert skipping.score.mean <= plain.score.mean


def test_no_test_level_of_scatter_is_a_training_level_however_it_is_turned():
    def forms(number):
        rows = snake_env.generate_level("scatter", number).split()
        cells = np.array([list(row) for row in rows])
        return {np.rot90(each, turns).tobytes() for each in (cells, cells.T) for turns in range(4)}

    training = set().union(*map(forms, range(1000)))
    assert not any(forms(10**9 + number) & training for number in range(1000))
    games = task_named("scatter").evaluate(first_safe, batched=True).games
    assert sorted(game.level for game in games) == list(range(10**9, 10**9 + 1000))


def test_the_ids_are_the_tasks_games():
    assert gym.spec("Snake-Memory-v0").max_episode_steps == 300
    for task in suite.TASKS.values():
        assert task_named(task.name).make_vec().rules == gym.make_vec(task.id).rules


@pytest.mark.parametrize("name", suite.TASKS)
def test_each_reference_figure_is_what_its_player_scores(name):
    stored = suite.Result.load(ROOT / "agents/results/suite/reference" / name / "seed-0.json")
    task = suite.TASKS[name]
    assert stored.score == pytest.approx(1, abs=1e-9)
    assert (stored.test_games, stored.reference_score) == (task.test_games, task.reference_score)
    games = {key: value for key, value in task.test_games.items() if key != "each_level"}
    first = methods.reference(replace(task, test_games=games | {"episodes": 3}), 0)
    assert [game.score for game in first.games] == stored.food[:3]


def test_a_batch_counts_toward_one_task_and_another_step_limit_is_another_game():
    task = task_named("hunger")
    envs = task.make_vec(4, vectorization_mode="vector_entry_point")
    assert (task.track(envs), task.help) == (envs, set())
    with pytest.raises(ValueError, match="another task"):
        task_named("hunger").track(envs)
    task.make_vec(4, max_episode_steps=5)
    task.for_tuning()
    assert task.help == {"other games", "tuning within the run"}


def test_a_curve_has_no_point_beyond_the_moves_made_and_no_moves_are_help():
    task = replace(suite.TASKS["hunger"], budget=100_000, test_games={"episodes": 1})
    result = task.evaluate("greedy")
    assert "made outside the task" in task.account(result)["help"]
    envs = task.make_vec(256)
    envs.reset(seed=0)
    while task.moves < 10_100:
        envs.step(np.random.default_rng(task.moves).integers(3, size=256))
    account = task.account(result)
    assert account["curve"][-1]["moves"] == 10_000 and account["help"] == ["boards"]
