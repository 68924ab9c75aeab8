import contextlib
import io
import itertools
import math
import os
from collections import Counter
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from support import DATA, PRESETS, python, started

from snake_env import Ending, baselines, evaluate
from snake_env.baselines.hamiltonian.streets import cycle_through, lay_streets
from snake_env.rules.geometry import DX, DY
from snake_env.rules.level import level_names
from snake_env.rules.ruleset import action_toward

BENCHMARK = {"start": "random", "start_length": 1}
SURE_WINNERS = ["cycle", "planner", "champion"]


def free_cells(board):
    taken = board.snake.tolist()
    cells = itertools.product(range(board.rules.width), range(board.rules.height))
    return [list(cell) for cell in cells if list(cell) not in taken]


def positions_reached(name, width, height, starts, solid_tail):
    """Play every food sequence from each start, and fail on any game that is not won."""
    env, player = started(width=width, height=height, solid_tail=solid_tail), baselines.load(name)
    pending, seen = [start or env.board.snake.tolist() for start in starts], set()
    while pending:
        snake = pending.pop()
        env.reset(options={"snake": snake})
        for food in free_cells(env.board):
            env.reset(options={"snake": snake, "food": [food]})
            player.reset()
            while not (board := env.board).score and not board.ending:
                env.step(player.act(board))
            assert board.ending in (Ending.NONE, Ending.WON), (snake, food)
            if not board.ending and board.snake.tobytes() not in seen:
                seen.add(board.snake.tobytes())
                pending.append(board.snake.tolist())
    return len(seen)


SMALL_BOARDS = ["2x2", "2x3", "3x2", "2x6", "5x2", "3x3", "3x4", "4x3", "4x4", "5x3", "3x5"]


@pytest.mark.parametrize(
    ("name", "size"),
    [*itertools.product(SURE_WINNERS, SMALL_BOARDS), ("planner", "5x4"), ("cycle", "5x5")],
)
def test_every_food_sequence_is_won(name, size):
    width, height = map(int, size.split("x"))
    starts = [None, *([[x, y]] for x in range(width) for y in range(height))]
    for solid_tail in (False, True) if width * height % 2 == 0 else (False,):
        assert positions_reached(name, width, height, starts, solid_tail) >= width * height


@pytest.mark.parametrize("name", ["cycle", "planner"])
def test_larger_rectangles_are_won_from_both_starts(name):
    for width, height in itertools.product([2, 3, 6, 7, 9], [2, 3, 5, 8]):
        for start in ({}, BENCHMARK):
            board = {"width": width, "height": height, "solid_tail": width * height % 2 == 0}
            assert evaluate(name, 3, **board, **start).win_rate.mean == 1, board


def test_the_default_snake_gets_onto_a_cycle_on_any_board():
    player = baselines.load("cycle")
    for width, height in itertools.product(range(2, 14), repeat=2):
        env = started(width=width, height=height)
        for food in free_cells(env.board) if min(width, height) <= 3 else [env.board.food[0]]:
            env.reset(options={"food": [food]})
            while not (board := env.board).score:
                assert not board.ending
                env.step(player.act(board))
            cells = (board.snake @ [1, width]).astype(np.int32)
            cells[cells == width * height - width * height % 2] -= width + 1
            layouts = (lay_streets(width, height, clockwise) for clockwise in (True, False))
            assert any(len(cycle_through(streets, cells)) for streets in layouts), (width, height)


@pytest.mark.parametrize("name", ["cycle", "planner"])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_presets_are_won(name, preset):
    assert evaluate(name, 1, preset=preset).win_rate.mean == 1


@pytest.mark.parametrize("name", SURE_WINNERS)
@pytest.mark.parametrize(
    "options", [{"num_food": 7}, {"wrap": True}, {"width": 7, "height": 7, "num_food": 4}]
)
def test_many_foods_and_wrapping_are_won(name, options):
    assert evaluate(name, 10, **options).win_rate.mean == 1


@pytest.mark.parametrize("name", ["search", "cycle", "planner"])
@pytest.mark.parametrize(
    "options",
    [
        *({"level": name, "wrap": name == "portals"} for name in level_names()),
        {"width": 5, "height": 5, "solid_tail": True},
        {"width": 2, "height": 5, "wrap": True, "reverse": "fatal"},
        {"level": ".....\n.v<<.\n.>@^.\n.....", "num_food": 2},
    ],
)
def test_where_nothing_is_promised_they_still_fill_half_the_board(name, options):
    result = evaluate(name, 3, **options)
    assert result.score.mean > 0.45 * started(**options).board.rules.open_cells


@pytest.mark.parametrize("name", ["search", "cycle", "planner", "optimal"])
def test_food_out_of_reach_ends_the_game(name):
    assert evaluate(name, 1, level="..#F\n.@##", starve_after=None).endings["STEP_LIMIT"] == 1


def test_a_planner_notices_that_the_board_has_changed_under_it():
    env, player, rng = (
        started(width=6, height=6),
        baselines.load("planner"),
        np.random.default_rng(0),
    )
    states = [env.get_state()]
    while not env.board.ending:
        if rng.random() < 0.05:
            env.set_state(states[-min(len(states), 3)])
        env.step(player.act(env.board))
        states.append(env.get_state())
    assert env.board.ending == Ending.WON


@pytest.mark.parametrize("name", ["search", "planner", "optimal", "ppo"])
def test_a_forged_board_does_not_reach_compiled_code(name):
    board = started(**{} if name == "ppo" else {"width": 3, "height": 3}).board
    with pytest.raises(ValueError, match="off the board"):
        baselines.load(name).act(replace(board, snake=np.array([[10**6, 0]])))


def test_the_ladder_is_in_order():
    scores = [evaluate(name, 8).score.mean for name in ("random", "greedy", "search", "cycle")]
    assert scores == sorted(set(scores))
    steps = [evaluate(name, 40, **BENCHMARK).steps_to_win.mean for name in ("cycle", "planner")]
    assert steps[1] < 975 < steps[0] < 1627


@pytest.mark.parametrize(
    ("side", "solid_tail", "optimum"),
    [(3, False, 17.546), (3, True, math.inf), (4, False, 41.567), (4, True, 42.949)],
)
def test_optimal_reproduces_the_known_optima(side, solid_tail, optimum):
    env, player = started(width=side, height=side, solid_tail=solid_tail), baselines.load("optimal")
    values = []
    for head, food in itertools.permutations(itertools.product(range(side), repeat=2), 2):
        env.reset(options={"snake": [head], "food": [food]})
        values.append(player.value(env.board))
    assert np.mean(values) == pytest.approx(optimum, abs=5e-4)


def test_optimal_plays_as_well_as_its_values_say():
    result = evaluate("optimal", 1000, width=3, height=3, **BENCHMARK)
    assert result.win_rate.mean == 1
    assert result.steps_to_win.low < 17.546 < result.steps_to_win.high


@pytest.mark.parametrize(
    ("name", "options", "reason"),
    [
        ("optimal", {}, "up to 4x4"),
        ("optimal", {"width": 4, "height": 4, "wrap": True}, "up to 12 cells"),
        ("champion", {"starve_after": 20}, "only where it can't lose"),
        (DATA / "run-v1", {"width": 5}, "trained on a 3x2 walled board and does not support a 5x"),
        ("champion", {"level": "maze"}, "only where it can't lose"),
        ("champion", {"width": 5, "height": 5, "solid_tail": True}, "only where it can't lose"),
    ],
)
def test_a_player_says_which_boards_it_does_not_support(name, options, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(name, 1, **options)


def test_the_shipped_players_reach_their_scores():
    assert evaluate("dqn", 100).score.mean > 19
    assert evaluate("ppo", 30).win_rate.mean > 0.9
    for name in ("dqn", "ppo", "champion"):
        origin = baselines.load(name).weights.origin
        assert origin.keys() >= {"command", "seed", "steps", "cpu_seconds"}


@pytest.mark.parametrize("name", SURE_WINNERS)
def test_one_player_wins_a_whole_batch_even_if_asked_twice(name):
    envs, player = gym.make_vec("Snake-v0", 10, width=8, height=8), baselines.load(name)
    envs.reset(seed=0)
    endings = []
    while len(endings) < 10:
        actions = [player.act(board) for board in envs.boards]
        assert actions == [player.act(board) for board in envs.boards]
        ending = envs.step(actions)[4]["ending"]
        endings += ending[ending > 0].tolist()
    assert set(endings) == {Ending.WON}


def test_a_shipped_player_plays_the_same_game_by_name_or_as_an_object():
    assert evaluate("champion", 2).games == evaluate(baselines.load("champion"), 2).games


@pytest.mark.parametrize("family", ["blocks", "scatter"])
def test_the_planner_wins_generated_levels_far_sooner_than_following_a_cycle(family):
    game = {"levels": family, "start_level": 5000, "num_levels": 100}
    planner, cycle = (evaluate(name, 10, **game) for name in ("planner", "cycle"))
    assert planner.win_rate.mean == cycle.win_rate.mean == 1
    assert planner.steps_to_win.mean < 0.6 * cycle.steps_to_win.mean


@pytest.mark.parametrize("name", ["cycle", "planner"])
@pytest.mark.parametrize(
    "options",
    [
        {"levels": "scatter", "width": 5, "height": 7, "solid_tail": True, "reverse": "fatal"},
        {"levels": "scatter", "width": 6, "height": 6, "action_type": "relative", "num_food": 4},
        {"levels": "scatter", "width": 6, "height": 5, "wrap": True, "action_type": "relative"},
        {"levels": "blocks", "width": 7, "height": 6, "start_length": 3},
        {"level": "#....\n.....\n.....\n.....\n....."},
        {"level": "........\n..v<<<..\n..>>@.#.\n......#.\n........\n........"},
        {"level": "..##..\n..##..\n..##..", "wrap": True, "start": "random"},
    ],
)
def test_any_map_with_a_cycle_is_won(name, options):
    assert evaluate(name, 20, **options).win_rate.mean == 1


def test_one_planner_serves_a_batch_of_levels():
    envs = gym.make_vec("Snake-v0", 8, levels="scatter", width=6, height=6)
    envs.reset(seed=0)
    player, endings = baselines.load("planner"), []
    while len(endings) < 20:
        ending = envs.step([player.act(board) for board in envs.boards])[4]["ending"]
        endings += ending[ending > 0].tolist()
    assert set(endings) == {Ending.WON}


def test_a_map_with_loops_but_no_cycle_is_played_as_search_plays_it():
    options = {"level": "..##..\n......\n######", "start": "random", "start_length": 1}
    assert evaluate("planner", 5, **options).games == evaluate("search", 5, **options).games


@st.composite
def open_games(draw):
    width, height = draw(st.integers(2, 7)), draw(st.integers(2, 5))
    options = {name: draw(st.booleans()) for name in ("wrap", "solid_tail")}
    options["action_type"] = draw(st.sampled_from(["absolute", "relative"]))
    options["reverse"] = draw(st.sampled_from(["ignore", "fatal"]))
    snake = [[draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))]]
    for way in draw(st.lists(st.integers(0, 3), max_size=12)):
        x, y = snake[-1][0] + DX[way], snake[-1][1] + DY[way]
        cell = [x % width, y % height]
        is_step = options["wrap"] or cell == [x, y]
        if is_step and cell not in snake and len(snake) < width * height - 1:
            snake.append(cell)
    options["num_food"] = draw(st.integers(1, min(6, width * height - 1)))
    return snake, {"width": width, "height": height, "start_length": 1, **options}


@settings(max_examples=250)
@given(open_games(), st.integers(0, 99))
def test_the_champion_wins_or_refuses_before_its_first_move(game, seed):
    env, player = started(seed, game[0], **game[1]), baselines.load("champion")
    try:
        player.act(env.board)
    except baselines.UnsupportedBoardError:
        reject()  # Hypothesis fails a test that rejects nearly all of its cases
    while not (board := env.board).ending:
        env.step(action_toward(board.rules, board.heading, player.act(board)))
    assert board.ending == Ending.WON


def test_the_champion_refuses_the_start_that_it_once_lost_from():
    with pytest.raises(ValueError, match="sees no sure win from this position"):
        evaluate("champion", 1, width=12, height=3, start_length=7)
    assert evaluate("champion", 5, width=12, height=3, start_length=3).win_rate.mean == 1


def test_the_champion_wins_or_refuses_the_crowded_games_that_it_once_lost():
    endings = []
    for seed in range(40):
        try:
            result = evaluate("champion", 1, seed, width=4, height=3, num_food=5, solid_tail=True)
            endings.append(result.games[0].ending)
        except ValueError as error:
            endings.append(str(error).partition(", and it sees no sure win")[0])
    refusal = "champion does not play here: the champion plays only where it can't lose"
    assert Counter(endings) == {"WON": 26, refusal: 14}


def test_no_player_reads_memory_that_it_has_freed():
    """numba frees an array after its last use, even if one of its records is still to be read."""
    code = """
import snake_env
for name, game in [("planner", {}), ("champion", {}), ("planner", {"level": "rooms"})]:
    print(snake_env.evaluate(name, 2, **game).games)
print(snake_env.evaluate("search", 2, keep_worst=1).worst[0].explanation)
print(snake_env.arena.match(["space", "minimax"], 1, max_episode_steps=50).to_dict()["games"])
"""
    with contextlib.redirect_stdout(io.StringIO()) as usual:
        exec(code)
    spoiling = os.environ | {"PYTHONMALLOC": "debug"}  # Python then writes over all that it frees
    assert python(code, env=spoiling) == usual.getvalue()
