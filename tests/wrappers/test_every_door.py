"""Each vector wrapper, through all that takes wrappers, against a batch wrapped by hand."""

import copy
from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import VectorWrapper
from gymnasium.wrappers import vector

import snake_env
from snake_env import suite, wrappers

pytestmark = pytest.mark.filterwarnings("ignore:the learner has no good recipe")
GAMES = 4
GAME = {"width": 4, "height": 4, "obs_type": "pixels", "starve_after": 6}
SCORE = spaces.Box(0, 9, (1,))


def turned(envs):
    return vector.TransformAction(envs, lambda actions: (actions + 1) % 4)


def given(kind, *arguments):
    return lambda envs: kind(envs, *arguments)


def halved(values):
    return values // 2


def score_in(arrays):
    return arrays["score"][:, None]


THEIRS = {
    "ClipReward": given(vector.ClipReward, 0, 0.5),
    "DtypeObservation": given(vector.DtypeObservation, np.float32),
    "FlattenObservation": vector.FlattenObservation,
    "GrayscaleObservation": vector.GrayscaleObservation,
    "NormalizeObservation": vector.NormalizeObservation,
    "NormalizeReward": vector.NormalizeReward,
    "RecordEpisodeStatistics": vector.RecordEpisodeStatistics,
    "RescaleObservation": given(vector.RescaleObservation, 0, 255),
    "ReshapeObservation": lambda envs: vector.ReshapeObservation(
        envs, (envs.single_observation_space.low.size, 1)
    ),
    "ResizeObservation": given(vector.ResizeObservation, (4, 4)),
    "TransformAction": turned,
    "TransformObservation": given(vector.TransformObservation, halved),
    "TransformReward": given(vector.TransformReward, halved),
    "VectorizeTransformAction": lambda envs: vector.VectorizeTransformAction(
        envs, gym.wrappers.TransformAction, func=halved, action_space=None
    ),
    "VectorizeTransformObservation": given(
        vector.VectorizeTransformObservation, gym.wrappers.FlattenObservation
    ),
    "VectorizeTransformReward": lambda envs: vector.VectorizeTransformReward(
        envs, gym.wrappers.TransformReward, func=halved
    ),
    "FrameStack": given(wrappers.FrameStack, 2),
}
# These read the games, so Gymnasium's own batch can't have them.
OURS = {
    "CustomObservation": given(wrappers.CustomObservation, score_in, SCORE, ["score"]),
    "RandomSymmetry": wrappers.RandomSymmetry,
    "ShapeReward": given(wrappers.ShapeReward, lambda _, after, __: after["score"], ["score"]),
    "StickyActions": given(wrappers.StickyActions, 0.5),
}
REFUSED = {
    "DictInfoToList": (vector.DictInfoToList, "one dict of infos"),
    "NumpyToTorch": (lambda envs: vector.NumpyToTorch(envs), "needs NumPy arrays"),
    "HumanRendering": (vector.HumanRendering, "render.mode"),
    "RecordVideo": (given(vector.RecordVideo, "videos"), "[Rr]ender.mode"),
    "FilterObservation": (given(vector.FilterObservation, ["a"]), "Dict"),
    "ClipAction": (vector.ClipAction, "Box"),
    "RescaleAction": (given(vector.RescaleAction, 0, 1), "Box"),
}
LIKE_NUMPY_TO_TORCH = {"ArrayConversion", "JaxToNumpy", "JaxToTorch"}


class Probe(VectorWrapper):
    """It notes the first of what passes through a batch of `GAMES` games."""

    def __init__(self, envs, log):
        super().__init__(envs)
        self.log = log if envs.num_envs == GAMES and not log else []

    def reset(self, *, seed=None, options=None):
        observations, infos = self.env.reset(seed=seed, options=options)
        self.log.append((seed, observations.copy()))
        return observations, infos

    def step(self, actions):
        step = self.env.step(actions.copy())  # a wrapper may write to them
        self.log.append(copy.deepcopy((actions, step[:4])))
        return step


def training(listed):
    rewards = {"reward_food": 1, "reward_death": -1, "reward_starve": 0}
    recipe = {"games": GAMES, "skip_forced": False, "curriculum": False, "hidden": [4]}
    snake_env.train(150, recipe=recipe, vector_wrappers=listed, **GAME | rewards)


def scoring(listed):
    def policy(observations, masks):
        return np.random.randint(4, size=len(masks))

    snake_env.evaluate(policy, GAMES, vector_wrappers=listed, **GAME)


def in_the_suite(listed):
    gym.register("Tiny-v0", "snake_env.env:SnakeEnv", kwargs=GAME)
    try:
        games = {"episodes": GAMES, "seed": 0}
        task = replace(suite.TASKS["grid"], id="Tiny-v0", test_games=games)
        task.evaluate(
            lambda seen: np.random.randint(4, size=GAMES), batched=True, vector_wrappers=listed
        )
    finally:
        del gym.registry["Tiny-v0"]


def stable_baselines(listed):
    snake_env.sb3.make_vec_env(GAMES, vector_wrappers=listed, **GAME)


def by_hand(name, mode="NextStep"):
    if name in OURS:
        return OURS[name](gym.make_vec("Snake-v0", GAMES, autoreset_mode=mode, **GAME))
    how = {"autoreset_mode": mode}
    return THEIRS[name](gym.make_vec("Snake-v0", GAMES, "sync", how, **GAME))


def test_no_wrapper_is_left_out():
    listed = {*THEIRS, *OURS, *REFUSED, *LIKE_NUMPY_TO_TORCH}
    assert listed == {*vector.__all__, *wrappers.__all__}


@pytest.mark.parametrize("door", [training, scoring, in_the_suite])
@pytest.mark.parametrize("name", THEIRS | OURS)
def test_a_wrapper_gives_what_it_gives_by_hand(name, door):
    log = []
    listed = [(THEIRS | OURS)[name], partial(Probe, log=log)]
    if door is in_the_suite and name in OURS:
        with pytest.raises(ValueError, match="no simulator"):
            door(listed)
        return
    door(listed)
    (seed, first), *steps = log
    envs = by_hand(name)
    np.testing.assert_array_equal(first, envs.reset(seed=seed)[0])
    assert any((step[2] | step[3]).any() for _, step in steps)
    for actions, step in steps:
        for ours, theirs in zip(step, envs.step(actions.copy()), strict=False):
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", [name for name in THEIRS | OURS if name != "NormalizeObservation"])
def test_sb3_gets_what_a_wrapper_gives_by_hand(name):
    venv = snake_env.sb3.make_vec_env(
        GAMES, seed=3, vector_wrappers=[(THEIRS | OURS)[name]], **GAME
    )
    is_of_observations = "Observation" in name and name in THEIRS  # these refuse SameStep
    envs = by_hand(name, "Disabled" if is_of_observations else "SameStep")
    np.testing.assert_array_equal(venv.reset(), envs.reset(seed=3)[0])
    games = 0
    for actions in np.random.default_rng(0).integers(4, size=(40, GAMES)):
        seen, rewards, dones, infos = venv.step(actions.copy())
        expected, paid, terminated, truncated, columns = envs.step(actions)
        finals, scores = (
            columns.get("final_obs", expected.copy()),
            columns.get("final_info", columns),
        )
        if is_of_observations and dones.any():
            expected = envs.reset(options={"reset_mask": terminated | truncated})[0]
        np.testing.assert_array_equal(seen, expected)
        np.testing.assert_array_equal(rewards, paid.astype(np.float32))
        np.testing.assert_array_equal(dones, terminated | truncated)
        for i in np.flatnonzero(dones):
            np.testing.assert_array_equal(infos[i]["terminal_observation"], finals[i])
            assert infos[i]["ending"] == scores["ending"][i] != venv.reset_infos[i]["ending"]
            games += 1
    assert games > 10


def test_sb3_gets_normalised_observations_which_no_batch_of_gymnasiums_gives_in_its_mode():
    ours = snake_env.sb3.make_vec_env(GAMES, seed=3, vector_wrappers=[vector.NormalizeObservation])
    plain = snake_env.sb3.make_vec_env(GAMES, seed=3)
    ours.reset()
    history = [plain.reset()]
    for actions in np.random.default_rng(0).integers(4, size=(200, GAMES)):
        (seen, _, dones, infos), (raw, _, _, raw_infos) = ours.step(actions), plain.step(actions)
        history.append(raw)
        mean, deviation = np.mean(history, axis=(0, 1)), np.std(history, axis=(0, 1))
        varies = deviation > 0.05
        for i in range(GAMES):
            pairs = [(seen[i], raw[i])]
            if dones[i]:
                pairs.append([each[i]["terminal_observation"] for each in (infos, raw_infos)])
            for normalised, original in pairs:
                restored = normalised * deviation + mean
                np.testing.assert_allclose(restored[varies], original[varies], atol=0.01)


@pytest.mark.parametrize("door", [training, scoring, in_the_suite, stable_baselines])
@pytest.mark.parametrize("name", REFUSED)
def test_a_wrapper_that_cant_work_is_refused_with_the_reason(name, door):
    wrapper, reason = REFUSED[name]
    with pytest.raises(Exception, match=reason):
        door([wrapper])


@pytest.mark.parametrize("name", ["StickyActions", "RandomSymmetry"])
def test_a_wrapper_that_picks_actions_must_lie_inside_one_that_renumbers_them(name):
    with pytest.raises(ValueError, match="what TransformAction makes of an action"):
        OURS[name](turned(gym.make_vec("Snake-v0", GAMES)))


def test_sb3_refuses_an_entry_whose_wrappers_would_need_two_modes():
    with pytest.raises(ValueError, match=r"NormalizeReward must .* have an entry"):
        stable_baselines([lambda envs: vector.NormalizeReward(vector.FlattenObservation(envs))])


def test_the_learner_uses_no_mask_whose_actions_a_wrapper_has_renumbered():
    for recipe, is_masked in ({}, False), ({"mask": True}, True):
        player = snake_env.train(
            10, recipe=recipe, vector_wrappers=[turned], action_type="absolute"
        )
        assert player.weights.settings["masked"] is is_masked
