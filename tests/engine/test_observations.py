import itertools
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support import OBS_TYPES, ONE_MOVE_FROM_A_WIN, UP, any_options, safe_action, started

from snake_env import Ending, State
from snake_env.engine import windows

LEVEL = """
    .F..
    .@<#
    ..^.
"""


def first(obs_type, **options):
    return started(level=LEVEL, obs_type=obs_type, **options).reset()[0]


def test_grid():
    body, head, food, obstacles = first("grid")
    np.testing.assert_allclose(body * 3, [[0, 0, 0, 0], [0, 3, 2, 0], [0, 0, 1, 0]])
    assert [np.argwhere(plane).tolist() for plane in (head, food, obstacles)] == [
        [[1, 1]],
        [[0, 1]],
        [[1, 3]],
    ]


def test_cells():
    assert first("cells").tolist() == [[0, 1, 0, 0], [0, 10, 6, 2], [0, 0, 3, 0]]


def test_features():
    assert first("features").tolist() == [0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0]
    cornered = started(obs_type="features").reset(
        options={"snake": [[9, 0], [8, 0]], "food": [[1, 5]]}
    )
    assert cornered[0].tolist() == [1, 0, 1, 0, 1, 0, 0, 1, 0, 0, 1]


def test_egocentric_extras():
    food, tail = [0, 0.25, 0, 1], [-0.25, -0.25, -1, -1]
    edges, parities = [0.25, 0.25, 0.5, 0.25], [1, 1, 0, 1]
    np.testing.assert_allclose(
        first("egocentric")[-18:], [*food, *tail, *edges, *parities, 3 / 11, 0]
    )


@pytest.mark.parametrize(("wrap", "radius"), [(False, 1), (False, 5), (True, 2), (True, 9)])
def test_the_egocentric_window_is_the_board_turned_to_the_heading(wrap, radius):
    options = {"level": "......\n..#...\n......\n......", "wrap": wrap, "num_food": 3}
    env, rng = (
        started(obs_type="egocentric", view_radius=radius, **options),
        np.random.default_rng(0),
    )
    for _ in range(200):
        observation = env.step(safe_action(env.action_masks(), rng))[0]
        board, side = env.board, 2 * radius + 1
        planes = np.array([board.obstacles] * 2, np.float32)
        planes[0, board.food[:, 1], board.food[:, 0]] = -1
        for index, (x, y) in enumerate(board.snake):
            planes[:, y, x] = 1, 1 - index / len(board.snake)
        how = {"mode": "wrap"} if wrap else {"constant_values": 1}
        padded, (x, y) = (
            np.pad(planes, [(0, 0), (radius,) * 2, (radius,) * 2], **how),
            board.snake[0],
        )
        expected = np.rot90(padded[:, y : y + side, x : x + side], board.heading, (1, 2))
        np.testing.assert_allclose(observation[:-18], expected.ravel(), atol=1e-6)
        if board.ending:
            env.reset()


def test_pixels_give_each_thing_its_own_colour():
    picture = first("pixels")
    assert picture.shape == (36, 48, 3)
    np.testing.assert_array_equal(picture, picture[::12, ::12].repeat(12, 0).repeat(12, 1))
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) == 6


@pytest.mark.parametrize("obs_type", ["grid", "cells"])
@pytest.mark.parametrize("options", [{"width": 3}, {"width": 2, "wrap": True}])
def test_the_observation_determines_the_position_and_heading(obs_type, options):
    env = started(obs_type=obs_type, height=3, start="random", start_length=1, **options)
    rng, seen = np.random.default_rng(0), {}
    for _ in range(5000):
        observation, board = env.step(safe_action(env.action_masks(), rng))[0], env.board
        position = board.snake.tolist(), board.food.tolist(), board.heading
        assert seen.setdefault(observation.tobytes(), position) == position
        if board.ending:
            env.reset()


@pytest.mark.parametrize("obs_type", OBS_TYPES)
def test_observations_lie_in_their_space_through_death_and_a_win(obs_type):
    env = started(width=4, height=4, obs_type=obs_type)
    observations = [env.reset()[0], *(env.step(UP)[0] for _ in range(3))]
    observations += [env.reset(options=ONE_MOVE_FROM_A_WIN)[0], env.step(UP)[0]]
    for observation in observations:
        assert observation.dtype == env.observation_space.dtype
        assert observation in env.observation_space
    assert not any(itertools.starmap(np.shares_memory, itertools.pairwise(observations)))


@pytest.mark.parametrize(("width", "height"), [(5, 5), (11, 13), (2, 50), (40, 40)])
def test_pixels_are_large_enough_and_egocentric_is_one_size(width, height):
    size = {"width": width, "height": height}
    assert min(started(obs_type="pixels", **size).observation_space.shape[:2]) >= 36
    assert started(obs_type="egocentric", **size).observation_space.shape == (260,)


@pytest.mark.parametrize(("wrap", "radius"), [(False, 1), (False, 5), (True, 2), (True, 9)])
def test_local_is_the_window_of_cells_with_its_directions_turned_too(wrap, radius):
    options = {"level": "......\n..#...\n......\n......", "wrap": wrap, "num_food": 3}
    local = started(obs_type="local", view_radius=radius, **options)
    whole, rng = started(obs_type="cells", **options), np.random.default_rng(0)
    for _ in range(200):
        action = safe_action(whole.action_masks(), rng)
        cells, board, side = whole.step(action)[0].astype(int), whole.board, 2 * radius + 1
        for first in (3, 7):
            turns = (first <= cells) & (cells < first + 4)
            cells[turns] = first + (cells[turns] - first - board.heading) % 4
        padded = np.pad(cells, radius, **{"mode": "wrap"} if wrap else {"constant_values": 2})
        x, y = board.snake[0]
        expected = np.rot90(padded[y : y + side, x : x + side], board.heading)
        np.testing.assert_array_equal(local.step(action)[0], expected)
        if board.ending:
            local.reset()
            whole.reset()


@pytest.mark.parametrize("obs_type", ["local", "egocentric"])
@pytest.mark.parametrize("radius", [1, 5])
@pytest.mark.parametrize(
    "game",
    [{"num_food": 9}, {"width": 3, "wrap": True}, {"levels": ["7x4", "rooms", "7x4", "5x5"]}],
)
def test_boards_too_large_for_a_table_are_seen_alike(obs_type, radius, game, monkeypatch):
    options = {"obs_type": obs_type, "view_radius": radius, **game}
    with_table = gym.make_vec("Snake-v0", 8, **options)
    assert len(with_table.games.engine.batch.windows)
    monkeypatch.setattr(windows, "table_for", lambda *_: windows.NO_TABLE)
    without = gym.make_vec("Snake-v0", 1, **options)
    with_table.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(200):
        seen = with_table.step((with_table.action_masks() + rng.random((8, 4))).argmax(1))[0]
        np.testing.assert_array_equal(without.observe(with_table.get_states()), seen)


@pytest.mark.parametrize("obs_type", ["local", "egocentric"])
def test_a_view_writes_nothing_past_its_last_game(obs_type):
    envs = gym.make_vec("Snake-v0", 3, obs_type=obs_type, view_radius=1, wrap=True)
    room = np.full((20, *envs.single_observation_space.shape), 99, envs.observation_space.dtype)
    expected = envs.reset(seed=0)[0]
    engine = envs.games.engine
    engine.observer.fill(engine.batch, engine.all, room[:3])
    assert (room[:3] == expected).all() and (room[3:] == 99).all()


def some_steps(options, seed):
    """An env, after each of some mostly safe steps."""
    try:
        env = started(seed, **options)
    except ValueError:
        assume(False)
    rng = np.random.default_rng(seed)
    for _ in range(30):
        yield env
        if any(env.step(safe_action(env.action_masks(), rng))[2:4]):
            env.reset()


def plainly_centred(board, height, width):
    """From `grid`, on a canvas that is large enough for any shift."""
    alone = started(**board.rules.options | {"obs_type": "grid"})
    alone.set_state(State(replace(board, level=None), 0, 0))
    planes = alone.observe()[[0, 2, 3]]
    margin = [(0, 0), (height, height), (width, width)]
    canvas = np.pad(planes, margin, "wrap" if board.rules.wrap else "constant")
    if not board.rules.wrap:
        walled = np.pad(planes[2], 1, constant_values=1)
        canvas[2] = np.pad(walled, [(height - 1,) * 2, (width - 1,) * 2])
    x, y = board.snake[0] + 1
    return canvas[:, y : y + 2 * height - 1, x : x + 2 * width - 1]


@settings(max_examples=30)
@given(any_options(), st.booleans(), st.integers(0, 99))
def test_centred_is_grid_with_the_head_in_the_middle(options, has_levels, seed):
    if has_levels:
        options["levels"] = [options.pop("level"), "7x4"]
    for env in some_steps(options | {"obs_type": "centred"}, seed):
        expected = plainly_centred(env.board, env.rules.height, env.rules.width)
        np.testing.assert_array_equal(env.observe(), expected)


@pytest.mark.parametrize("view", [view for view in OBS_TYPES if view != "features"])
@settings(max_examples=20)
@given(any_options(), st.integers(1, 6), st.integers(0, 99))
def test_a_hidden_body_leaves_the_view_of_a_lone_head(view, options, radius, seed):
    options |= {"obs_type": view, "view_radius": radius}
    for env in some_steps(options | {"hide_body": True}, seed):
        board = env.board
        if len(board.food) < board.rules.num_food:
            continue  # a lone head would leave room for more
        lone = started(**options | {"hide_body": False})
        head = replace(board, snake=board.snake[:1], score=0, ending=Ending.NONE)
        lone.set_state(State(head, 0, 0))
        expected = lone.observe()
        if view == "egocentric":
            expected[-2] = len(board.snake) / board.rules.open_cells
        np.testing.assert_array_equal(env.observe(), expected)


def test_features_can_not_hide_the_body():
    with pytest.raises(ValueError, match="hide_body does not go with obs_type='features'"):
        gym.make("Snake-Features-v0", hide_body=True)


@pytest.mark.parametrize(
    "options",
    [
        {"view_radius": 5},
        {"view_radius": 1, "width": 3, "height": 3},
        {"view_radius": 3, "width": 7, "height": 5, "num_food": 4, "hide_body": True},
        {"view_radius": 15, "level": "rooms"},
    ],
)
def test_many_local_views_at_once_are_those_of_each_game_alone(options):
    envs = gym.make_vec("Snake-v0", 70, obs_type="local", **options)
    rng, infos = np.random.default_rng(0), envs.reset(seed=0)[1]
    for _ in range(60):
        seen, *_, infos = envs.step((infos["action_mask"] + rng.random((70, 4))).argmax(1))
        states = envs.get_states()
        halves = [envs.observe(half) for half in (states[:35], states[35:])]
        np.testing.assert_array_equal(seen, np.concatenate(halves))
