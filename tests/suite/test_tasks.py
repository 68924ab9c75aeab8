import copy
import pickle
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from support import assert_same

from snake_env import generate_level, suite, wrappers
from snake_env.suite.batches import KEPT_SEEDS
from snake_env.suite.tasks import TASKS_AND_CONTROLS


def short_task(name, budget=1000, episodes=3):
    task = TASKS_AND_CONTROLS[name]
    games = task.test_games | {"episodes": episodes, "each_level": False}
    return replace(task, budget=budget, test_games=games)


def straight_on(observations, masks):
    return np.zeros(len(observations), int)


def test_each_control_differs_from_its_task_in_one_option():
    differences = {}
    for task in suite.TASKS.values():
        ours, controls = gym.spec(task.id), gym.spec(task.control.id)
        assert ours.max_episode_steps == controls.max_episode_steps
        ours, controls = (gym.make_vec(spec.id).rules.options for spec in (ours, controls))
        differences[task.control.id] = [name for name in ours if ours[name] != controls.get(name)]
    assert differences == {
        "SnakeSuite/GridControl-v0": ["obs_type"],
        "SnakeSuite/HungerControl-v0": ["starve_after"],
        "SnakeSuite/MemoryControl-v0": ["hide_body"],
        "SnakeSuite/LevelsControl-v0": ["num_levels"],
    }


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("name", TASKS_AND_CONTROLS)
def test_a_tasks_batch_plays_its_ids_games_and_gives_no_mask(name, mode):
    task = short_task(name, 10**6)
    ours = task.make_vec(4, autoreset_mode=mode)
    theirs = gym.make_vec(task.id, 4, autoreset_mode=mode)
    (seen, infos), (expected, full) = ours.reset(seed=5), theirs.reset(seed=5)
    rng = np.random.default_rng(0)
    for _ in range(410):  # past the longest step limit
        assert_same(seen, expected)
        assert "mask" not in repr([*infos, *infos.get("final_info", {})])
        actions = (full["action_mask"] + rng.random(full["action_mask"].shape)).argmax(1)
        seen, *outcome, infos = ours.step(actions)
        expected, *expected_outcome, full = theirs.step(actions)
        assert_same(outcome, expected_outcome)
    assert task.steps == 4 * 410


def test_all_of_a_tasks_batches_spend_one_budget_and_so_do_their_copies():
    task = short_task("hunger", 30)
    few, many = task.make_vec(2), task.make_vec(10, simulator=True)
    few.reset(seed=0)
    many.reset(seed=0)
    with pytest.raises(ValueError, match="action"):
        few.step([7, 7])
    for envs in (few, many, copy.deepcopy(few), copy.deepcopy(many), many):
        envs.step([0] * envs.num_envs)
    assert task.steps == 34
    with pytest.raises(ValueError, match="budget of 30 steps is spent"):
        few.unwrapped.step([0, 0])
    with pytest.raises((pickle.PicklingError, AttributeError)):
        pickle.dumps(few)
    assert (task.steps, suite.TASKS["hunger"].steps) == (34, 0)


def test_a_learner_with_its_own_env_counts_for_itself():
    task = short_task("grid")
    task.count(600)
    for steps, message in (500, "pass the task's budget"), (-1, "steps"), (1.5, "steps"):
        with pytest.raises(ValueError, match=message):
            task.count(steps)
    task.count(405)
    assert (task.steps, task.use.self_counted) == (1005, True)


def test_only_a_simulator_shows_more_than_observations():
    task = short_task("memory")
    envs = task.make_vec(2)
    envs.reset(seed=0)
    for name in ("action_masks", "boards", "get_arrays", "get_states", "simulate", "call"):
        with pytest.raises(AttributeError, match="simulator=True"):
            getattr(envs.unwrapped, name)
    with pytest.raises(ValueError, match="start as its id says"):
        envs.reset(options={"snake": [(1, 1)]})
    with pytest.raises(ValueError, match="no simulator"):
        wrappers.RandomSymmetry(envs)
    for option in ("reward_food", "width", "skip_forced", "max_episode_steps"):
        with pytest.raises(ValueError, match=f"takes no options: leave out '{option}'"):
            task.make_vec(2, simulator=True, **{option: 6})
    assert not task.use.simulator

    envs = task.make_vec(2, simulator=True)
    assert envs.reset(seed=0)[1]["action_mask"].shape == (2, 3)
    envs.simulate(envs.get_states(), [0, 0])
    assert (task.use.simulator, task.steps) == (True, 0)


@pytest.mark.parametrize("simulator", [False, True])
def test_masks_in_the_test_games_tell_nothing_without_a_simulator(simulator):
    task = short_task("memory")
    task.make_vec(simulator=simulator)
    allowed = set()

    def policy(seen, mask):
        allowed.update(mask.ravel().tolist())
        return straight_on(seen, mask)

    task.checkpoint(policy)
    task.evaluate(policy, batched=True)
    assert allowed == ({0, 1} if simulator else {1})


def test_a_player_that_reads_boards_is_in_the_simulators_column_and_another_view_is_refused():
    for player in ("greedy", "ppo-muon"):  # our trained players make their own view of a board
        task = short_task("hunger")
        assert task.evaluate(player).score.mean > 10
        assert task.use.simulator
    centred = gym.make("SnakeSuite/GridControl-v0")
    spaces = {name: getattr(centred, name) for name in ("observation_space", "action_space")}
    model = SimpleNamespace(predict=lambda seen: 0, **spaces)
    with pytest.raises(ValueError, match="obs_type='centred', and the task 'grid'"):
        short_task("grid").evaluate(model)
    peeking = partial(wrappers.CustomObservation, function=dict, space=None, fields=["snake"])
    with pytest.raises(ValueError, match="no simulator"):
        short_task("memory").evaluate(straight_on, vector_wrappers=[peeking])


def test_a_policy_is_tested_under_the_wrappers_that_it_learned_under():
    shapes = set()

    def policy(observations):
        shapes.add(observations.shape)
        return straight_on(observations, None)

    stack = partial(wrappers.FrameStack, frames=4)
    short_task("memory").evaluate(policy, batched=True, vector_wrappers=[stack])
    assert shapes == {(3, 4, 68)}


def test_the_test_games_are_fixed_played_once_and_kept_from_training():
    task = short_task("grid")
    for how in ({"seed": 1}, {"episodes": 1}, {"width": 4}, {"obs_type": "centred"}):
        with pytest.raises(ValueError, match="are fixed"):
            task.evaluate("greedy", **how)
    for seed in (KEPT_SEEDS.start - 4, [KEPT_SEEDS[-1]] + [None] * 7):
        with pytest.raises(ValueError, match="kept for the test games"):
            task.make_vec(8).reset(seed=seed)
    task.make_vec(simulator=True)
    sticky = partial(wrappers.StickyActions, probability=0.5)
    with pytest.raises(ValueError, match="leave out StickyActions"):
        task.evaluate("greedy", vector_wrappers=[sticky])
    assert [game.seed for game in task.evaluate("greedy").games] == list(KEPT_SEEDS[:3])
    with pytest.raises(ValueError, match="once"):
        task.evaluate("greedy")


def test_checkpoints_make_the_curve_from_other_games_and_spend_nothing():
    task = short_task("hunger")
    first = task.checkpoint(straight_on)
    task.count(10)
    task.checkpoint(straight_on)
    second = task.checkpoint(lambda seen, masks: (seen[:, 53] > 0) * 2)  # toward the food
    assert first.score.mean != second.score.mean
    assert task.use.curve == [
        {"steps": 0, "score": first.score.mean},
        {"steps": 10, "score": second.score.mean},
    ]
    seeds = {game.seed for game in first.games}
    assert len(seeds) == 200 and seeds < set(KEPT_SEEDS[1000:])


def test_no_test_map_of_levels_is_one_that_anything_trains_or_tunes_on():
    def maps(levels):
        return {generate_level("blocks", level, 8, 8) for level in levels}

    task = suite.TASKS["levels"]
    tested = maps(game.level for game in replace(task).evaluate(straight_on).games)
    tuned = maps(game.level for game in task.for_tuning().evaluate(straight_on).games)
    trained, of_control = (
        maps(each.make_vec(4096).reset(seed=0)[1]["level"].tolist())
        for each in (task, task.control)
    )
    assert (len(tested), len(trained), len(of_control)) == (287, 5, 196)
    assert not tested & (trained | of_control | tuned)
    assert not tuned & trained
