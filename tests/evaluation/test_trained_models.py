"""Scoring what users train: on the batch, under wrappers, and over several runs."""

import json
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FrameStackObservation
from scipy import stats
from support import DATA, cli

import snake_env
from snake_env import Replay, baselines, evaluate
from snake_env.evaluation import interquartile_mean

FEATURES = {"obs_type": "features", "action_type": "relative"}
BRIEF = {"n_steps": 32, "batch_size": 32, "n_epochs": 2, "learning_rate": 0.01, "seed": 0}
ONE_AT_A_TIME = {"wrappers": [gym.Wrapper]}


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ppo", {}),
        ("ppo-muon", {"width": 8, "height": 6, "num_food": 2}),
        ("dqn", {"level": "rooms", "max_episode_steps": 60}),
        ("dqn", {"start_length": 1, "start": "random", "action_type": "relative"}),
    ],
)
def test_a_network_plays_the_same_games_on_the_batch_as_one_at_a_time(name, options):
    batched = evaluate(name, 6, save_lost="lost", **options)
    alone = evaluate(name, 6, **ONE_AT_A_TIME, **options)
    assert batched.games == alone.games
    for ours, theirs in zip(batched.games, alone.games, strict=True):
        assert ours.meals.tolist() == theirs.meals.tolist()
        if ours.ending != "WON":
            assert Replay.load(f"lost/seed-{ours.seed}.json").result["score"] == ours.score


@pytest.mark.parametrize("algorithm", ["PPO", "MaskablePPO", "DQN"])
def test_an_sb3_model_is_asked_for_many_games_at_once_and_plays_the_same(sb3, algorithm):
    kind = getattr(sb3, algorithm, None) or pytest.importorskip("sb3_contrib").MaskablePPO
    settings = {"buffer_size": 999, "seed": 0} if algorithm == "DQN" else BRIEF
    model = kind("MlpPolicy", snake_env.sb3.make_vec_env(4, **FEATURES), **settings).learn(512)
    alone, sizes = evaluate(model, 30, **ONE_AT_A_TIME), []
    for module in model.policy.modules():
        module.register_forward_hook(lambda _, inputs, __: sizes.append(len(inputs[0])))
    assert evaluate(model, 30).games == alone.games
    assert max(sizes) == 30


def test_vec_normalizes_statistics_are_applied_or_asked_for(sb3):
    game = FEATURES | {"reward_closer": 1}  # soon learned
    venv = sb3.common.vec_env.VecNormalize(snake_env.sb3.make_vec_env(8, seed=0, **game))
    model = sb3.PPO("MlpPolicy", venv, **BRIEF).learn(4096)

    def policy(see, observation):
        return model.predict(see(observation), deterministic=True)[0]

    right = evaluate(partial(policy, venv.normalize_obs), 10, **FEATURES).games
    assert evaluate(partial(policy, np.array), 10, **FEATURES).games != right
    assert evaluate(model, 10).games == evaluate(model, 10, **ONE_AT_A_TIME).games == right
    model.save("model.zip")
    venv.save("statistics.pkl")
    assert "--vec-normalize FILE" in cli("eval", "model.zip").stderr
    assert evaluate("model.zip", 10, vec_normalize=venv).games == right
    flags = ["--vec-normalize", "statistics.pkl", "--episodes", "10", "--json"]
    (given,) = json.loads(cli("eval", "model.zip", *flags).stdout)
    assert given["games"]["steps"] == [game.steps for game in right]
    Path("statistics.pkl").rename("vec_normalize.pkl")
    assert evaluate("model.zip", 10).games == right
    Path("vec_normalize.pkl").write_text("rubbish")
    assert "not a saved VecNormalize" in cli("eval", "model.zip").stderr


def test_a_model_whose_rewards_alone_were_normalised_needs_no_statistics(sb3):
    venv = snake_env.sb3.make_vec_env(4, **FEATURES)
    model = sb3.PPO("MlpPolicy", sb3.common.vec_env.VecNormalize(venv, norm_obs=False), **BRIEF)
    model.learn(128).save("model.zip")
    assert evaluate("model.zip", 5).games == evaluate(model, 5).games


@pytest.mark.parametrize("extractor", ["GridCNN", "HeadCentred"])
def test_stacked_frames_train_and_are_scored_through_wrappers(sb3, extractor):
    stack = partial(FrameStackObservation, stack_size=3)
    network = {"features_extractor_class": getattr(snake_env.sb3, extractor)}
    model = sb3.PPO("MlpPolicy", stack(gym.make("Snake-v0")), policy_kwargs=network, **BRIEF)
    model.learn(32)
    env = stack(gym.make("Snake-v0"))
    observation, steps, flags = env.reset(seed=0)[0], 0, []
    while not any(flags):
        observation, _, *flags, _ = env.step(model.predict(observation, deterministic=True)[0])
        steps += 1
    assert evaluate(model, 1, wrappers=[stack]).games[0].steps == steps
    with pytest.raises(ValueError, match="wrappers"):
        evaluate(model, 1)
    along_planes = sb3.common.vec_env.VecFrameStack(snake_env.sb3.make_vec_env(2), 2, "first")
    sb3.PPO("MlpPolicy", along_planes, policy_kwargs=network, **BRIEF).learn(64)


def test_a_view_of_fixed_size_plays_any_board():
    assert evaluate("ppo", 30, width=8, height=8).win_rate.mean > 0.5
    assert evaluate("ppo-blocks", 10, level="pillars").score.mean > 5


@pytest.mark.parametrize("name", [name for name in baselines.NAMES if name != "random"])
def test_with_relative_actions_no_player_asks_to_turn_back(name):
    game = {"width": 4, "height": 4, "start": "random", "start_length": 1}
    player = baselines.load(name)

    class Watched:
        reset = player.reset

        def act(self, board):
            direction = player.act(board)
            assert direction != board.heading ^ 2
            return direction

    result = evaluate(Watched(), 30, action_type="relative", **game)
    assert result.options["action_type"] == "relative"
    assert result.win_rate.mean == 1 or name not in ("cycle", "planner", "champion", "optimal")


def test_results_carry_the_version():
    result = evaluate("greedy", 1)
    assert result.to_dict()["package_version"] == snake_env.__version__
    assert snake_env.__version__ in str(result)


def test_the_interquartile_mean_ignores_a_failed_run():
    runs = [evaluate("greedy", 5, seed) for seed in range(0, 35, 5)] + [evaluate("random", 5)]
    scores = sorted(run.score.mean for run in runs)
    mean, low, high = interquartile_mean(runs)
    assert mean == pytest.approx(np.mean(scores[2:6])) == stats.trim_mean(scores, 0.25)
    assert 0 < low < mean < high < 97
    with pytest.raises(ValueError, match="3 runs or more"):
        interquartile_mean(runs[:2])
    with pytest.raises(ValueError, match="a win in every run"):
        interquartile_mean(runs, "steps_to_win")


def test_the_summary_keeps_its_released_form():
    flags = ["greedy", "search", "cycle", "planner", "--size", "4", "--episodes", "20", "--iqm"]
    released = json.loads((DATA / "summary-v1.json").read_text())
    today = json.loads(cli("eval", *flags, "--json").stdout)[-1]
    for key, value in released.items():
        if type(value) is dict:  # its intervals were too narrow
            assert today[key]["mean"] == pytest.approx(value["mean"])
            if key != "steps_to_win":  # which has no known limits, and so no interval
                assert today[key]["low"] <= value["low"] and value["high"] <= today[key]["high"]
        else:
            assert today[key] == value
    assert "Interquartile mean of 4 runs" in cli("eval", *flags).stdout


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_a_models_likeliest_move_on_the_page_is_the_one_that_it_plays(algorithm):
    import stable_baselines3

    env = gym.make("Snake-Features-v0")
    getattr(stable_baselines3, algorithm)("MlpPolicy", env, seed=0).save("model.zip")
    replay = snake_env.evaluate("model.zip", 1, keep_worst=1, max_episode_steps=9).worst[0]
    network = baselines.load("model.zip")
    likeliest = ["URDL"[network.chances(board).argmax()] for board in list(replay)[:-1]]
    assert "".join(likeliest) == replay.moves
    assert "".join("URDL"[network.act(board)] for board in list(replay)[:-1]) == replay.moves


def by_hand(model, venv, seeds):
    """The score and the length of each game, in the loop that SB3's documentation gives."""
    games = []
    for seed in seeds:
        venv.seed(seed)
        observations, dones = venv.reset(), [False]
        while not dones[0]:
            observations, _, dones, infos = venv.step(
                model.predict(observations, None, None, True)[0]
            )
        games.append((infos[0]["score"], infos[0]["episode"]["l"]))
    return games


@pytest.mark.parametrize(
    ("view", "layers"),
    [
        (FEATURES, ["frames"]),
        (FEATURES, ["frames", "normalise"]),
        (FEATURES, ["normalise", "frames"]),
        ({"obs_type": "egocentric", "view_radius": 2, "action_type": "relative"}, ["frames"]),
        ({"obs_type": "local", "view_radius": 2, "action_type": "relative"}, ["frames"]),
        ({}, ["frames"]),
        ({}, ["frames first"]),
        ({"obs_type": "pixels"}, ["frames"]),
    ],
    ids=str,
)
def test_a_zip_trained_under_sb3s_own_wrappers_scores_as_in_a_loop_by_hand(sb3, view, layers):
    def make(count, statistics=None):
        venv = snake_env.sb3.make_vec_env(count, seed=0, width=6, height=6, reward_closer=1, **view)
        for layer in layers:
            if layer == "normalise":
                venv = sb3.common.vec_env.VecNormalize(venv, training=not statistics)
                venv.obs_rms = statistics.obs_rms if statistics else venv.obs_rms
            else:
                venv = sb3.common.vec_env.VecFrameStack(venv, 3, layer[7:] or None)
        return venv

    model = sb3.PPO("MlpPolicy", make(8), **BRIEF | {"learning_rate": 0.002}).learn(1024)
    model.save("model.zip")
    if statistics := model.get_vec_normalize_env():
        statistics.save("vec_normalize.pkl")
    expected = by_hand(model, make(1, statistics), range(12))
    assert len(set(expected)) > 1
    for player in ("model.zip", model):
        result = evaluate(player, 12, width=6, height=6)
        assert [(game.score, game.moves) for game in result.games] == expected
        assert result.entrant["frames"] == 3


@pytest.mark.parametrize("obs_type", ["grid", "cells"])
def test_a_model_of_a_wider_board_is_not_taken_for_one_with_frames(sb3, obs_type):
    venv = snake_env.sb3.make_vec_env(4, seed=0, width=12, height=6, obs_type=obs_type)
    model = sb3.PPO("MlpPolicy", venv, **BRIEF).learn(128)
    with pytest.raises(ValueError, match="fit no view of this 6x6 game"):
        evaluate(model, 1, width=6, height=6)


def test_a_model_that_two_views_fit_is_not_guessed_at(sb3):
    model = sb3.PPO("MlpPolicy", gym.make("Snake-v0", obs_type="local"))
    with pytest.raises(ValueError, match="cells or local: say which"):
        evaluate(model, 1, width=11, height=11)
    assert evaluate(model, 1, width=11, height=11, obs_type="local").games


def test_a_model_that_never_learned_under_vec_normalize_is_not_given_anothers():
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from snake_env.sb3 import make_vec_env

    view = {"obs_type": "features", "action_type": "relative"}
    model = PPO("MlpPolicy", make_vec_env(**view), n_steps=8, batch_size=8, seed=0).learn(8)
    with pytest.warns(UserWarning, match="did not learn under VecNormalize"):
        result = evaluate(model, 2, vec_normalize=VecNormalize(make_vec_env(**view)))
    assert not result.entrant["is_normalised"]
