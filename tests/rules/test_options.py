"""Options, levels and positions: what they mean, and how bad ones are refused."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LEFT, RIGHT, TOUR, started

from snake_env.rules import make_rules
from snake_env.rules.level import level_names

LEVEL = "#....\n.>>@.\n..F.#"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"widht": 5}, "'widht'. Did you mean 'width'"),
        ({"preset": "clasic"}, "Did you mean 'classic'"),
        ({"obs_type": "Grid"}, "Did you mean 'grid'"),
        ({"level": "maize"}, "Did you mean 'maze'"),
        ({"width": 1}, "width must be a whole number from 2 to 1024, not 1"),
        ({"height": 1025}, "not 1025"),
        ({"width": 5.0}, "not 5.0"),
        ({"width": None}, "not None"),
        ({"num_food": True}, "not True"),
        ({"num_food": 0}, "not 0"),
        ({"wrap": "no"}, "True or False, not 'no'"),
        ({"reward_food": float("nan")}, "not nan"),
        ({"reward_step": 10**400}, "reward_step must be a number"),
        ({"starve_after": 0}, "'auto' or None.* not 0"),
        ({"view_radius": -1}, "not -1"),
        ({"start_length": 7}, "start_length=7 does not fit: there is room for 6"),
        ({"start_length": 11, "start": "random", "wrap": True}, "room for 10"),
        ({"num_food": 98}, "snake of 3 and num_food=98 need 101 open cells, but the board has 100"),
        ({"level": "##\n#@"}, "need 2 open cells, but the board has 1"),
        ({"level": "...\n.#.\n..."}, r"start at \(1, 1\)"),
        ({"level": LEVEL, "width": 9}, "width=9, but the level sets the width to 5"),
        ({"level": LEVEL, "start_length": 2}, "draws a snake of 3"),
        ({"level": "@F\nF.", "num_food": 1}, "2 foods, but num_food is 1"),
        ({"level": ["..", ".."]}, "must be a text map"),
        ({"level": "\n\n  ...\n  .x."}, "line 4, column 4: 'x'"),
        ({"level": "...\n.."}, "line 2, column 3: this row has 2 cells"),
        ({"level": "@.\n.@"}, "line 2, column 2: a second head"),
        ({"level": "@..\n.>."}, "line 2, column 2: this body cell does not lead"),
        ({"level": ">@<\n..."}, "line 1, column 3: two body cells"),
        ({"level": "@>v\n.^<"}, "does not lead to a head"),
        ({"level": "maps/mine.txt"}, "takes a map's text"),
        ({"level": "...."}, "level is 4x1"),
        ({"level": " \n"}, "level is empty"),
        ({"level": "." * 2_000_001}, "the limit is 2,000,000"),
        ({"render_size": 3}, "from 64 to 4096, not 3"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_options_are_named(options, message):
    for make in (gym.make, gym.make_vec):
        with pytest.raises(ValueError, match=message):
            make("Snake-v0", **options)


@pytest.mark.parametrize(
    ("options", "snake", "heading"),
    [
        ({}, [[5, 5], [4, 5], [3, 5]], RIGHT),
        ({"width": 2, "height": 2}, [[1, 1], [0, 1]], RIGHT),
        ({"width": 3, "height": 2, "wrap": True}, [[1, 1], [0, 1], [2, 1]], RIGHT),
        ({"preset": "arcade"}, [[11, 11], [12, 11], [13, 11]], LEFT),
        ({"preset": "speed", "start_length": 1}, [[15, 4]], RIGHT),
        ({"preset": "arcade", "start": "center"}, [[14, 11], [13, 11], [12, 11]], RIGHT),
        ({"preset": "classic", "width": 4, "height": 4}, [[2, 2], [1, 2], [0, 2]], RIGHT),
        ({"level": LEVEL}, [[3, 1], [2, 1], [1, 1]], RIGHT),
        ({"level": "..@\n..."}, [[2, 0]], RIGHT),
        ({"level": "..@\n...", "start_length": 2}, [[2, 0], [1, 0]], RIGHT),
        ({"level": "<.@\n...", "wrap": True}, [[2, 0], [0, 0]], LEFT),
    ],
)
def test_starts(options, snake, heading):
    board = started(**options).board
    assert (board.snake.tolist(), board.heading) == (snake, heading)
    assert make_rules(**json.loads(json.dumps(board.rules.options))) == board.rules


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LEVEL,
        LEVEL.replace("\n", "\r\n"),
        LEVEL.replace("\n", "\r"),
        "\n \n\t" + LEVEL.replace("\n", "  \n    ") + "\n\n",
        LEVEL.lower(),
    ],
)
def test_levels_read_the_same_however_they_were_saved(text):
    assert started(level=text).board == started(level=LEVEL).board


@pytest.mark.parametrize("name", level_names())
def test_every_open_cell_of_a_shipped_level_can_be_reached(name):
    from scipy import ndimage

    assert ndimage.label(~started(level=name).board.obstacles)[1] == 1


@settings(max_examples=500)
@given(
    st.text(max_size=30)
    | st.lists(st.text(".....#@>v<^F", min_size=3, max_size=3), max_size=3).map("\n".join),
    st.booleans(),
    st.sampled_from([None, "random"]),
)
def test_any_level_text_is_refused_or_playable(text, wrap, start):
    try:
        env = started(level=text, wrap=wrap, start=start)
    except ValueError as error:
        assert "\x1b" not in str(error)
    else:
        state = env.get_state()
        env.set_state(state)  # checks the whole position
        assert env.get_state() == state


@pytest.mark.parametrize(
    ("position", "message"),
    [
        ({"snake": []}, "empty"),
        ({"snake": [[5, 0]]}, r"\[5, 0\], which is off the board: x is 0 to 4"),
        ({"snake": [[-1, 1]]}, "off the board"),
        ({"snake": [[2**40 + 1, 1]]}, "off the board"),
        ({"snake": [[0, 0]]}, "is an obstacle"),
        ({"snake": [[1, 0], [3, 0]]}, r"\[1, 0\] and \[3, 0\] must be neighbours"),
        ({"snake": [[1, 0], [2, 0], [1, 0]]}, "twice"),
        ({"snake": [[1.5, 0]]}, "whole numbers"),
        ({"snake": [1, 0]}, r"\[\[x, y\]"),
        ({"snake": [[1, 0], [2]]}, r"\[\[x, y\]"),
        ({"food": [[2, 1]]}, "on the snake"),
        ({"food": [[1, 0], [2, 0]]}, "num_food is 1"),
        ("snake", "must be a dict"),
    ],
)
def test_bad_positions_leave_the_game_as_it_was(position, message):
    env = started(level=LEVEL)
    state = env.get_state()
    with pytest.raises(ValueError, match=message):
        env.reset(seed=5, options=position)
    assert env.get_state() == state


def test_positions_that_leave_no_room():
    with pytest.raises(ValueError, match="fills all 16"):
        started(width=4, height=4, snake=TOUR)
    with pytest.raises(ValueError, match="no room for a straight snake"):
        started(width=2, height=2, start="random", num_food=2, food=[[0, 0], [1, 1]])


def test_part_of_a_position_and_unknown_keys():
    env = started(num_food=2, start="random")
    for seed in range(50):
        env.reset(seed=seed, options={"food": [[5, 5]], "minari_autoseed": False})
        assert env.board.food[0].tolist() == [5, 5] not in env.board.snake.tolist()
        assert len(env.board.food) == 2


def test_bad_states_leave_the_game_as_it_was():
    env = started()
    state = env.get_state()

    def forged(**changes):
        return replace(state, board=replace(state.board, **changes))

    for bad, message in [
        (started(width=20).get_state(), "another board: it has width=20, not 10"),
        (started(wrap=True).get_state(), "wrap=True"),
        (started(level="#" + "\n".join(["." * 9] + ["." * 10] * 9)).get_state(), "obstacles"),
        ({"snake": []}, "get_state"),
        (forged(snake=np.array([[50, 50]])), "off the board"),
        (forged(heading=7), "heading"),
        (forged(heading=LEFT), "neck"),
        (forged(ending=4), "WON"),
        (replace(state, random=-1), "random"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.set_state(bad)
        assert env.get_state() == state
    with pytest.raises(ValueError, match="seed"):
        env.set_state(started(seed=1).get_state(), seed=-1)
    assert env.get_state() == state
