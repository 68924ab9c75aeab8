"""Each vector wrapper against the same thing done one game at a time, under every autoreset."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FrameStackObservation
from scipy import stats
from support import assert_same

from snake_env import arena
from snake_env.wrappers import (
    CustomObservation,
    FrameStack,
    RandomSymmetry,
    ShapeReward,
    StickyActions,
)

GAME = {"width": 5, "height": 5, "max_episode_steps": 9}
COUNT = 6
PLACES = Box(-1, 5, (4,))
every_mode = pytest.mark.parametrize("mode", AutoresetMode)


def batch(mode=AutoresetMode.NEXT_STEP, count=COUNT, **options):
    return gym.make_vec("Snake-v0", count, autoreset_mode=mode, **GAME | options)


def one_at_a_time(wrapper, mode, **options):
    makers = [lambda: wrapper(gym.make("Snake-v0", **GAME | options))] * COUNT
    return SyncVectorEnv(makers, autoreset_mode=mode)


def history(envs, steps=120, seed=5):
    """All that an agent would see, as it plays by the masks that it is given."""
    rng = np.random.default_rng(0)
    observations, infos = envs.reset(seed=seed)
    masks = infos["action_mask"].copy()
    seen = [observations]
    for _ in range(steps):
        actions = (rng.random(masks.shape) + 0.8 * masks).argmax(axis=-1)
        *step, infos = envs.step(actions)
        masks = infos["action_mask"].copy()
        seen += [*step, masks.copy()]
        ended = step[2] | step[3]
        if "final_obs" in infos:
            seen += [*infos["final_obs"][ended], infos["final_info"]["action_mask"][ended]]
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and ended.any():
            observations, infos = envs.reset(options={"reset_mask": ended.copy()})
            masks[ended] = infos["action_mask"][ended]
            seen.append(observations)
    return seen


def distance(arrays):
    return np.abs(arrays["head"] - arrays["food"][:, 0]).sum(axis=1)


def closer(before, after, rewards):
    return rewards + 0.5 + distance(before) - 2 * distance(after)


def places(arrays):
    return np.hstack([arrays["head"], arrays["food"][:, 0]])


class OneCloser(gym.Wrapper):
    def step(self, action):
        before = self.unwrapped.board
        observation, reward, *rest = self.env.step(action)
        was, now = (
            np.abs(board.snake[0] - board.food[0]).sum() for board in (before, self.unwrapped.board)
        )
        return observation, reward + 0.5 + was - 2 * now, *rest


class OnePlaces(gym.ObservationWrapper):
    observation_space = PLACES

    def observation(self, _):
        return np.float32([*self.unwrapped.board.snake[0], *self.unwrapped.board.food[0]])


class OneTurned(gym.Wrapper):
    """It is told how each episode's pictures are turned, and turns the rest to match."""

    def __init__(self, env, turn_of):
        super().__init__(env)
        self.turn_of = turn_of

    def reset(self, **arguments):
        observation, info = self.env.reset(**arguments)
        self.turn = self.turn_of(self.unwrapped.get_state().seed, observation)
        compass = self.turn(np.array([[9, 0, 9], [3, 9, 1], [9, 2, 9]]))
        self.real = compass[[0, 1, 2, 1], [1, 2, 1, 0]]
        return self.turn(observation), info | {"action_mask": info["action_mask"][self.real]}

    def step(self, action):
        observation, *rest, info = self.env.step(self.real[action])
        return self.turn(observation), *rest, info | {"action_mask": info["action_mask"][self.real]}


TURNS = [
    lambda grid, k=k, flips=flips: np.rot90(grid[..., ::-1] if flips else grid, k, axes=(-2, -1))
    for k in range(4)
    for flips in (False, True)
]


@every_mode
@pytest.mark.parametrize("skip_forced", [False, True])
def test_shape_reward(mode, skip_forced):
    ours = ShapeReward(batch(mode, skip_forced=skip_forced), closer, ["head", "food"])
    assert_same(history(ours), history(one_at_a_time(OneCloser, mode, skip_forced=skip_forced)))


@every_mode
def test_custom_observation(mode):
    ours = CustomObservation(batch(mode), places, PLACES, ["head", "food"])
    assert_same(history(ours), history(one_at_a_time(OnePlaces, mode)))
    assert ours.reset()[0] in ours.observation_space


@every_mode
def test_frame_stack(mode):
    ours = FrameStack(batch(mode), 3)
    theirs = one_at_a_time(lambda env: FrameStackObservation(env, 3), mode)
    assert_same(history(ours), history(theirs))
    assert ours.single_observation_space == theirs.single_observation_space


@every_mode
def test_they_work_together(mode):
    ours = ShapeReward(batch(mode), closer, ["head", "food"])
    ours = FrameStack(CustomObservation(ours, places, PLACES, ["head", "food"]), 2)
    theirs = one_at_a_time(lambda env: FrameStackObservation(OnePlaces(OneCloser(env)), 2), mode)
    assert_same(history(ours), history(theirs))


@every_mode
def test_random_symmetry(mode):
    lopsided = {"level": "#.#..\n#....\n.....\n.....\n....."}
    probe = RandomSymmetry(batch(count=1, **lopsided))
    used = set()

    def turn_of(seed, real):
        shown = probe.reset(seed=[seed])[0][0]
        (turn,) = [turn for turn in TURNS if np.array_equal(turn(real), shown)]
        used.add(turn)
        return turn

    theirs = one_at_a_time(lambda env: OneTurned(env, turn_of), mode, **lopsided)
    assert_same(history(RandomSymmetry(batch(mode, **lopsided))), history(theirs))
    assert len(used) == 8


@pytest.mark.parametrize("action_type", ["absolute", "relative"])
@pytest.mark.parametrize("obs_type", ["egocentric", "features", "cells", "local"])
def test_a_turned_game_looks_like_the_real_game_at_its_arrays(obs_type, action_type):
    options = {"obs_type": obs_type, "action_type": action_type, "height": 4}
    options |= {"max_episode_steps": None}
    read = {}

    def note(before, after, rewards):
        read.update(after)
        return rewards

    envs = ShapeReward(RandomSymmetry(batch(**options)), note, ["body", "food", "ending", "hunger"])
    plain, rng = gym.make("Snake-v0", **GAME | options), np.random.default_rng(0)
    infos = envs.reset(seed=0)[1]
    compared = 0
    for _ in range(60):
        masks = infos["action_mask"]
        observations, _, terminated, _, infos = envs.step(
            (rng.random(masks.shape) + masks).argmax(1)
        )
        assert not (terminated & masks.any(axis=1)).any()
        for i in np.flatnonzero((read["ending"] == 0) & (read["hunger"] == 0)):
            body = read["body"][i]
            snake = [np.argwhere(body == part)[0, ::-1] for part in range(body.max(), 0, -1)]
            observation, info = plain.reset(options={"snake": snake, "food": read["food"][i]})
            assert_same(
                (observations[i], infos["action_mask"][i]), (observation, info["action_mask"])
            )
            compared += 1
    assert compared > 10


@pytest.mark.parametrize("action_type", ["absolute", "relative"])
def test_sticky_actions_go_straight_on_as_often_as_asked(action_type):
    envs = StickyActions(batch(count=4000, action_type=action_type, wrap=True), 0.3)
    envs.reset(seed=0)
    slips = []
    for _ in range(2):
        before = envs.unwrapped.get_arrays("heading")["heading"]
        envs.step(np.full(4000, 2) if action_type == "relative" else (before + 1) % 4)
        slips.append(envs.unwrapped.get_arrays("heading")["heading"] == before)
    counts = np.bincount(2 * slips[0] + slips[1])
    assert stats.chisquare(counts, 4000 * np.array([0.49, 0.21, 0.21, 0.09])).pvalue > 0.001


@every_mode
@pytest.mark.parametrize("wrapper", [RandomSymmetry, lambda envs: StickyActions(envs, 0.4)])
def test_what_is_random_follows_each_games_seed(mode, wrapper):
    def last_game(envs, seed):
        seen = [envs.reset(seed=seed)[0][-1]]
        for action in np.random.default_rng(0).integers(4, size=60):
            observations, _, terminated, truncated, _ = envs.step([action] * envs.num_envs)
            seen.append(observations[-1])
            if mode == AutoresetMode.DISABLED and (terminated | truncated).any():
                envs.reset(options={"reset_mask": terminated | truncated})
        return np.array(seen)

    alone = last_game(wrapper(batch(mode, 1)), 13)
    assert_same(last_game(wrapper(batch(mode, 4)), 10), alone)
    assert not np.array_equal(last_game(batch(mode, 1), 13), alone)


def test_the_arena_takes_them_too():
    def grown(before, after, rewards):
        return after["length"] - before["length"]

    envs = arena.make_vec(16, num_snakes=2, width=7, height=7)
    envs = FrameStack(StickyActions(ShapeReward(envs, grown, ["length"]), 0.1), 2)
    seen = history(envs, 40)
    assert seen[0] in envs.observation_space
    assert np.max(seen[2::5]) == 1


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: ShapeReward(gym.make("Snake-v0"), closer, []), "needs a batch"),
        (lambda: ShapeReward(gym.make_vec("CartPole-v1"), closer, []), "needs a batch"),
        (lambda: ShapeReward(batch(), closer, "head"), "must be a list"),
        (lambda: ShapeReward(batch(), closer, ["haed"]), "head"),
        (lambda: ShapeReward(batch(), None, []), "callable"),
        (lambda: ShapeReward(batch(), lambda *_: 1.0, []), r"shape \(6,\)"),
        (lambda: ShapeReward(batch(), lambda *_: None, []), "None"),
        (lambda: CustomObservation(batch(), places, Box(0, 1, (3,)), ["head", "food"]), "6, 3"),
        (lambda: CustomObservation(batch(), places, (4,), []), "space must be"),
        (
            lambda: CustomObservation(batch(), lambda a: a["head"] - 99, Box(0, 9, (2,), "u1"), []),
            "uint8 can't hold",
        ),
        (lambda: FrameStack(batch(), 0), "frames"),
        (lambda: FrameStack(batch(), 10**12), "frames"),
        (lambda: StickyActions(batch(), 25), "from 0 to 1"),
        (lambda: RandomSymmetry(FrameStack(batch(), 2)), "put it inside"),
        (lambda: RandomSymmetry(arena.make_vec(2)), "one snake"),
    ],
)
def test_mistakes_are_named(make, reason):
    with pytest.raises(ValueError, match=reason):
        history(make(), 1)
