import multiprocessing
import warnings

import gymnasium as gym
import numpy as np
import pytest
from support import IDS, OBS_TYPES, assert_same, safe_action, started

pytest.importorskip("stable_baselines3")

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_util, vec_env
from stable_baselines3.common.atari_wrappers import WarpFrame
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import snake_env
from snake_env.env import SnakeEnv
from snake_env.sb3 import GridCNN, HeadCentred, make_vec_env
from snake_env.wrappers import FrameStack, RandomSymmetry, ShapeReward

SMALL = {"width": 4, "height": 3, "start": "random", "starve_after": 9, "max_episode_steps": 14}
BRIEF = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


@pytest.mark.parametrize("obs_type", OBS_TYPES)
@pytest.mark.parametrize("env_id", IDS)
def test_sb3s_checker_passes(env_id, obs_type):
    with warnings.catch_warnings():
        # It advises against any observation that is neither flat nor a picture.
        is_odd = obs_type in ("grid", "centred", "cells", "local")
        warnings.simplefilter("ignore" if is_odd else "error")
        shows_the_body = {"hide_body": False} if obs_type == "features" else {}
        check_env(gym.make(env_id, obs_type=obs_type, **shows_the_body))


@pytest.mark.parametrize("start_method", [None, *multiprocessing.get_all_start_methods()[:2]])
def test_the_vec_env_equals_sb3s_own(start_method):
    how = {"vec_env_cls": vec_env.SubprocVecEnv, "vec_env_kwargs": {"start_method": start_method}}
    count, rng = 2 if start_method else 6, np.random.default_rng(0)
    theirs = env_util.make_vec_env(
        "snake_env:Snake-v0", count, 5, env_kwargs=SMALL, **(how if start_method else {})
    )
    ours = make_vec_env(count, seed=5, **SMALL)
    for venv in (ours, theirs):
        venv.set_options([{"snake": [[0, 0]]}] + [{}] * (count - 1))
    assert_same(ours.reset(), theirs.reset())
    for _ in range(200):
        masks = ours.env_method("action_masks")
        assert_same(masks, theirs.env_method("action_masks"))
        actions = (rng.random((count, 4)) + 0.8 * np.array(masks)).argmax(axis=1)
        outcomes = [list(venv.step(actions)) for venv in (ours, theirs)]
        for outcome in outcomes:
            outcome[1] = outcome[1].astype(np.float32)
            for info in outcome[3]:
                info.get("episode", {}).pop("t", None)
        assert_same(*outcomes)
        if not start_method:
            assert_same(ours.reset_infos, theirs.reset_infos)
    assert ours.get_attr("board", 1) == theirs.get_attr("board", 1)
    assert_same(ours.get_images(), theirs.get_images())
    theirs.close()


@pytest.mark.parametrize("algorithm", [PPO, MaskablePPO, DQN])
def test_algorithms_train_as_they_are_and_log_episodes(algorithm):
    settings = {"buffer_size": 500} if algorithm is DQN else BRIEF
    model = algorithm("MlpPolicy", make_vec_env(4, **SMALL), **settings).learn(256)
    assert model.ep_info_buffer
    assert model.ep_success_buffer


def test_masks_reach_maskable_ppo_through_gym_make():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model = MaskablePPO("MlpPolicy", gym.make("Snake-v0"), **BRIEF).learn(32)
    assert (model.rollout_buffer.action_masks.sum(axis=-1) < 4).all()


@pytest.mark.parametrize("side", [2, 10, 16])
@pytest.mark.parametrize("obs_type", ["grid", "pixels"])
def test_cnns_train_on_any_board_and_can_be_scored(side, obs_type):
    network = {"features_extractor_class": GridCNN} if obs_type == "grid" else {}
    venv = make_vec_env(2, width=side, height=side, obs_type=obs_type, action_type="relative")
    model = PPO("CnnPolicy", venv, policy_kwargs=network, **BRIEF).learn(32)
    options = snake_env.evaluate(model, 2, width=side, height=side).options
    assert (options["obs_type"], options["action_type"]) == (obs_type, "relative")
    with pytest.raises(ValueError, match="fit no view of this 7x50 game"):
        snake_env.evaluate(model, 2, width=7, height=50)


@pytest.mark.filterwarnings("ignore:Evaluation environment")
@pytest.mark.parametrize("make", [SnakeEnv, make_vec_env])
def test_evaluating_a_circling_policy_ends(make):
    class Circler:
        def predict(self, observations, **_):
            return np.full(len(observations), 2), None

    env = make(action_type="relative", level="F....\n.....\n.>>@.\n.....")
    assert evaluate_policy(Circler(), env, 2, return_episode_rewards=True)[1] == [40, 40]


def test_every_public_method_answers_as_dummy_vec_envs_does():
    def answers(venv):
        found = {"reset": venv.reset(), "sample": [venv.action_space.sample() for _ in range(9)]}
        found["has_attr"] = [venv.has_attr(name) for name in ("action_masks", "board", "nothing")]
        found["get_attr"] = [
            [masks() for masks in venv.get_attr("action_masks", [2, 0])],
            [(spec.id, spec.max_episode_steps, spec.kwargs) for spec in venv.get_attr("spec")],
            [space.sample() for space in venv.get_attr("action_space")],
            *(venv.get_attr(name) for name in ("render_mode", "np_random_seed", "metadata")),
        ]
        found["set_attr"] = venv.set_attr("note", 7, 1), venv.get_attr("note", 1)
        found["step"] = venv.step(np.array([0, 1, 2]))[:3]
        found["env_method"] = venv.env_method("get_state"), venv.env_method("render", indices=1)
        found["env_is_wrapped"] = [venv.env_is_wrapped(kind, [0]) for kind in (Monitor, WarpFrame)]
        found["render"], found["get_images"] = venv.render(), venv.get_images()
        found["seed"], found["set_options"] = venv.seed(3), venv.set_options({"food": [[0, 0]]})
        venv.reset()
        found["step_async"] = venv.step_async(np.array([0, 0, 0]))
        found["step_wait"] = venv.step_wait()[:3]
        found["getattr_depth_check"] = venv.getattr_depth_check("reset", False)
        found["unwrapped"] = venv.unwrapped is venv, venv.render_mode, venv.metadata
        with pytest.raises(AttributeError):
            venv.get_attr("nothing")
        return found | {"close": venv.close()}

    theirs = env_util.make_vec_env("Snake-v0", 3, 5, env_kwargs=SMALL)
    ours = answers(make_vec_env(3, seed=5, **SMALL))
    assert {name for name in dir(vec_env.DummyVecEnv) if name[0] != "_"} <= ours.keys()
    assert_same(ours, answers(theirs))


@pytest.mark.parametrize(
    "options",
    [
        {"level": "......\n..#...\n......\n......", "start_length": 1},
        {"width": 5, "height": 4, "wrap": True},
        {"width": 2, "height": 5, "wrap": True, "start_length": 1},
    ],
)
def test_head_centred_is_the_grid_turned_to_the_heading(options):
    env, rng = started(start="random", **options), np.random.default_rng(0)
    wrap = env.rules.wrap
    extractor = HeadCentred(env.observation_space, radius=3, wrap=wrap)
    assert not list(extractor.parameters())
    for _ in range(200):
        grid, board = env.step(safe_action(env.action_masks(), rng))[0], env.board
        padded = np.pad(grid, [(0, 0), (3, 3), (3, 3)], "wrap" if wrap else "constant")
        if not wrap:
            padded[3] = np.pad(grid[3], 3, constant_values=1)
        x, y = board.snake[0]
        expected = np.rot90(padded[:, y : y + 7, x : x + 7], board.heading, (1, 2))
        np.testing.assert_array_equal(extractor(torch.tensor(grid[None]))[0], expected.ravel())
        if board.ending:
            env.reset()


def test_the_duel_passes_the_checker_and_stock_ppo_learns_to_last_in_it():
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("Snake-Duel-v0"))
    venv = env_util.make_vec_env("Snake-Duel-v0", 8, 0, env_kwargs={"view_radius": 1})
    model = PPO("MlpPolicy", venv, 0.003, n_steps=128, batch_size=256, n_epochs=4, seed=0)
    lengths = []
    for steps in (1024, 10_000):
        model.learn(steps, reset_num_timesteps=False)
        lengths.append(np.mean([episode["l"] for episode in model.ep_info_buffer]))
    assert lengths[1] > 2 * lengths[0]


def test_vector_wrappers_give_what_sb3_gives_with_their_twins():
    def stacked(env):
        return gym.wrappers.FrameStackObservation(gym.wrappers.TransformReward(env, np.exp), 2)

    wrappers = [
        lambda envs: ShapeReward(envs, lambda before, after, rewards: np.exp(rewards), []),
        lambda envs: FrameStack(envs, 2),
    ]
    options = SMALL | {"skip_forced": True}
    ours = make_vec_env(4, seed=5, vector_wrappers=wrappers, **options)
    theirs = env_util.make_vec_env("Snake-v0", 4, 5, wrapper_class=stacked, env_kwargs=options)
    assert ours.observation_space == theirs.observation_space
    assert_same(ours.reset(), theirs.reset())
    for actions in np.random.default_rng(0).integers(4, size=(100, 4)):
        (*step, infos), (*their_step, their_infos) = ours.step(actions), theirs.step(actions)
        assert_same(step, their_step)
        assert_same(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        for key in ("terminal_observation", "moves", "TimeLimit.truncated"):
            assert_same([info.get(key) for info in infos], [info.get(key) for info in their_infos])
    MaskablePPO("MlpPolicy", make_vec_env(2, vector_wrappers=[RandomSymmetry]), **BRIEF).learn(32)
