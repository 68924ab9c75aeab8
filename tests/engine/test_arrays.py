"""A batch as arrays, and states made from arrays."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_same

from snake_env import arena

NAMES = ["head", "tail", "heading", "length", "score", "hunger", "ending", "level"]
NAMES += ["food", "body", "obstacles"]
GAMES = [
    {"width": 5, "height": 4, "num_food": 3},
    {"level": "pillars", "wrap": True},
    {"levels": ["4x4", "6x5"], "obs_type": "egocentric"},
    {"levels": "blocks", "num_levels": 5, "start_level": 7},
]


def padded(rows):
    table = np.full((len(rows), max(map(len, rows)), 2), -1)
    for into, row in zip(table, rows, strict=True):
        into[: len(row)] = row
    return table


def body_of(snake, shape):
    body = np.zeros(shape, int)
    for number, (x, y) in enumerate(snake[::-1], 1):
        body[y, x] = number
    return body


def careful_steps(envs, count):
    rng = np.random.default_rng(0)
    infos = envs.reset(seed=0)[1]
    for _ in range(count):
        masks = infos["action_mask"]
        infos = envs.step((rng.random(masks.shape) + 0.9 * masks).argmax(axis=-1))[4]
        yield infos


@pytest.mark.parametrize("options", GAMES)
def test_arrays_say_what_the_boards_do(options):
    envs = gym.make_vec("Snake-v0", 12, **options)
    for _ in careful_steps(envs, 40):
        arrays = envs.get_arrays(*NAMES)
        assert_same(envs.get_states().get_arrays(*NAMES), arrays)
        for i, board in enumerate(envs.boards):
            row = {name: array[i].tolist() for name, array in arrays.items()}
            assert [row["head"], row["tail"]] == board.snake[[0, -1]].tolist()
            assert row["level"] == (-1 if board.level is None else board.level)
            assert row["length"] == len(board.snake)
            for name in ("heading", "score", "hunger", "ending"):
                assert row[name] == getattr(board, name)
            padding = [[-1, -1]] * (arrays["food"].shape[1] - len(board.food))
            assert sorted(row["food"]) == sorted(board.food.tolist() + padding)
            assert row["body"] == body_of(board.snake, arrays["body"].shape[1:]).tolist()
            height, width = board.obstacles.shape
            assert_same(arrays["obstacles"][i, :height, :width], board.obstacles)
            assert (~arrays["obstacles"][i]).sum() == (~board.obstacles).sum()


def test_the_arenas_arrays_say_what_its_boards_do():
    envs = arena.make_vec(8, num_snakes=3, ruleset="royale", width=7, height=7, shrink_every=3)
    hazards = 0
    for _ in careful_steps(envs, 40):
        arrays = envs.get_arrays("head", "tail", "length", "health", "food", "body", "hazards")
        hazards += arrays["hazards"].sum()
        for i, board in enumerate(envs.boards):
            food = arrays["food"][i]
            assert sorted(food[food[:, 0] >= 0].tolist()) == sorted(board.food.tolist())
            assert np.argwhere(arrays["hazards"][i].T).tolist() == sorted(board.hazards.tolist())
            for seat in board.alive:
                snake = board.snakes[seat]
                row = {name: arrays[name][i, seat].tolist() for name in arrays if name != "food"}
                assert [row["head"], row["tail"]] == snake[[0, -1]].tolist()
                assert (row["length"], row["health"]) == (len(snake), board.health[seat])
                assert row["body"] == body_of(snake, (7, 7)).tolist()
    assert hazards


def test_arrays_are_the_callers_own_and_a_wrong_name_is_refused():
    envs = gym.make_vec("Snake-v0", 3)
    with pytest.raises(gym.error.ResetNeeded):
        envs.get_arrays("head")
    envs.reset(seed=0)
    before = envs.get_states()
    for array in envs.get_arrays(*NAMES).values():
        array[:] = 1
    assert list(envs.get_states()) == list(before)
    with pytest.raises(ValueError, match="head"):
        envs.get_arrays("haed")


@pytest.mark.parametrize("options", GAMES)
def test_made_states_play_as_the_same_positions_do_after_reset(options):
    envs, single = gym.make_vec("Snake-v0", 12, **options), gym.make("Snake-v0", **options)
    list(careful_steps(envs, 15))
    boards, before = envs.boards, list(envs.get_states())
    levels = [board.level for board in boards] if "levels" in options else None
    snakes, food = padded([each.snake for each in boards]), padded([each.food for each in boards])
    states = envs.make_states(snakes, food[:, :1], level=levels, seeds=50)
    assert list(envs.get_states()) == before
    for i, board in enumerate(boards):
        position = {"snake": board.snake, "food": food[i, :1], "level": board.level}
        single.reset(seed=50 + i, options=position)
        assert states[i] == single.unwrapped.get_state()


CELLS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=4)


@pytest.mark.parametrize("wrap", [False, True])
def test_make_states_takes_just_the_positions_that_reset_takes(wrap):
    options = {"level": "...\n.#.\n...", "wrap": wrap, "start_length": 1, "start": "random"}
    envs, single = gym.make_vec("Snake-v0", 1, **options), gym.make("Snake-v0", **options)
    verdicts = set()

    @settings(max_examples=300)
    @given(CELLS, CELLS)
    def agree(snake, food):
        tables = (
            padded([[(0, 0)], snake or np.empty((0, 2))]),
            padded([[(2, 2)], food or [(-1, -1)]]),
        )
        try:
            single.reset(seed=1, options={"snake": snake, "food": food})
        except ValueError:
            verdicts.add(False)
            with pytest.raises(ValueError, match="position 1: "):
                envs.make_states(*tables)
        else:
            verdicts.add(True)
            assert envs.make_states(*tables)[1] == single.unwrapped.get_state()

    agree()
    assert verdicts == {False, True}


@pytest.mark.parametrize(
    ("snakes", "food", "reason"),
    [
        ([[1, 1]], None, "of shape"),
        ([[[1.5, 1]]], None, "whole numbers"),
        ([[[1, 1]]], [[[2, 2]], [[3, 3]]], "1 snakes, but 2 rows"),
        ([[[1, 1], [-1, -1], [1, 2]]], None, "position 0"),
        (np.full((1, 1, 2), 2**64 - 1, np.uint64), None, "position 0"),
    ],
)
def test_bad_tables_are_named(snakes, food, reason):
    with pytest.raises(ValueError, match=reason):
        gym.make_vec("Snake-v0", 1).make_states(snakes, food)
