"""Maps: Battlesnake's against its recorded games, and users' own."""

import pickle
from collections import Counter
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from records import cells, is_uniform, started
from scipy import stats
from support import DATA, UP, cli

from snake_env import arena
from snake_env.arena.rules.maps import NAMES

OWN = "@.#.F\n..#..\nF...@\n"


@cache
def recorded(name):
    return arena.Replay.load(DATA / "battlesnake-files" / f"{name}.jsonl.gz")


def heads(board):
    return tuple(tuple(snake[0].tolist()) for snake in board.snakes)


@pytest.mark.parametrize("name", NAMES)
def test_a_recorded_game_is_one_that_ours_can_be(name):
    game = recorded(name)
    assert game.rules.map == name
    starts = started(1000, **game.options).boards
    assert cells(starts[0].hazards) == cells(game[0].hazards)
    alike = [board for board in starts if set(heads(board)) == set(heads(game[0]))]
    assert {len(board.food) for board in alike} == {len(game[0].food)}
    assert set(cells(game[0].food)) <= {cell for board in alike for cell in cells(board.food)}

    envs = arena.make_vec(1, **game.options)
    food_cells = {divmod(cell, game.rules.width)[::-1] for cell in game.rules.layout.food_cells}
    for turn, moves in enumerate(zip(*game.moves, strict=True)):
        if "?" not in moves:
            envs.reset(options=game[turn].as_position())
            envs.step([list(map("URDL".index, moves))])
            ours, theirs = envs.boards[0].as_position(), game[turn + 1].as_position()
            assert (ours["snakes"], ours["hazards"]) == (theirs["snakes"], theirs["hazards"])
            assert set(cells(theirs["food"])) <= food_cells


def test_the_maze_shuffles_four_starts_and_has_two_more():
    boards = started(2400, map="arcade_maze", num_snakes=6).boards
    assert (boards[0].rules.width, boards[0].rules.height) == (19, 21)
    assert {heads(board)[4:] for board in boards} == {((9, 11), (9, 7))}
    orders = Counter(heads(board)[:4] for board in boards)
    assert len(orders) == 24 and is_uniform(orders, orders)
    assert not len(started(1, map="arcade_maze", min_food=0).boards[0].food)


@pytest.mark.parametrize(("chance", "share"), [(0, 0), (15, 0.16), (99, 1)])
def test_the_mazes_food_is_not_topped_up_and_may_be_beside_a_head(chance, share):
    position = {"snakes": [{"body": [[2, 20]] * 3}]}  # it goes up, to beside (1, 19)
    envs = started(20_000, position, map="arcade_maze", num_snakes=1, food_chance=chance)
    envs.step(np.full((20_000, 1), UP))
    food = envs.get_arrays("food")["food"][:, :2].reshape(-1, 2)
    found = Counter(cells(food[food[:, 0] >= 0]))
    assert stats.binomtest(found.total(), 20_000, share).pvalue > 1e-4
    assert not chance or (len(found) == 12 and (1, 19) in found and is_uniform(found, found))


@pytest.mark.parametrize(("name", "snakes"), [("hz_islands_bridges", 4), ("hz_rivers_bridges", 8)])
def test_on_the_bridges_snakes_start_in_turn_and_food_keeps_off_hazards(name, snakes):
    pairs = Counter(heads(board) for board in started(1600, map=name, num_snakes=2).boards)
    assert len(pairs) == 16 and is_uniform(pairs, pairs)
    envs = started(50, map=name, num_snakes=snakes, min_food=121)
    assert {len(board.food) for board in envs.boards} == {snakes}
    envs.step(np.full((50, snakes), UP))
    for board in envs.boards:
        assert len(board.food) > 40 and not set(cells(board.food)) & set(cells(board.hazards))


def test_some_maps_come_in_many_sizes():
    def hazards(name, **size):
        return len(started(1, map=name, **size).boards[0].hazards)

    assert [hazards("hz_rings", width=side) for side in (7, 9, 11, 19)] == [16, 24, 48, 160]
    assert (hazards("hz_columns", height=7), hazards("HZ_inner_wall", width=25)) == (9, 88)


def test_a_map_of_ones_own():
    envs = started(200, map=OWN, num_snakes=2, min_food=5)
    assert {heads(board) for board in envs.boards} == {((0, 0), (4, 2)), ((4, 2), (0, 0))}
    assert cells(envs.boards[0].hazards) == [(2, 0), (2, 1)]
    assert {cell for board in envs.boards for cell in cells(board.food)} == {(4, 0), (0, 2)}
    anywhere = started(200, map=OWN.replace("F", "."), num_snakes=2).boards
    assert len({cell for board in anywhere for cell in cells(board.food)}) == 15 - 2 - 2 - 4


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeffMy map\r\n\r\n@.~.f\r\n..~..\r\nf...@\r\n\r\n",
        "@;.;#;.;F\n.;.;#;.;.\nF;.;.;.;@",
        "    @ . # . F\n    . . # . .\n    F . . . @\n",
    ],
)
def test_a_map_as_people_type_it(typed):
    assert arena.make_vec(map=typed, num_snakes=2).rules.map == OWN


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "arcade-maze"}, "Did you mean 'arcade_maze'"),
        ({"map": "arcade_maze", "width": 11}, "arcade_maze is 19x21, not 11x21"),
        ({"map": "hz_islands_bridges", "num_snakes": 5}, "has starts for 4"),
        ({"map": "hz_rings", "width": 8}, "odd side of 7 to 25"),
        ({"map": "hz_rings", "width": 7, "height": 9}, "not 7x9"),
        ({"map": "snail_mode", "ruleset": "royale"}, "choose one"),
        ({"map": OWN}, "starts for 2. Mark each start with '@'"),
        ({"map": "@.\n.@", "num_snakes": 2}, "sides go from 3 to 64"),
        ({"map": OWN.replace("F", ">"), "num_snakes": 2}, "map line 1, column 5: '>' is not"),
        ({"map": "." * 10**6}, "the limit is 100,000"),
        ({"map": "mine.txt"}, "read the file"),
        ({"map": "royale"}, "royale is a ruleset"),
        ({"map": 3}, "a name or a map's text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_map_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        arena.make_vec(**options)


def test_a_position_has_the_maps_hazards_unless_it_gives_its_own():
    position = {"snakes": [{"body": [[0, 0]]}]}
    for given, count in [(position, 25), (position | {"hazards": []}, 0)]:
        assert len(started(1, given, map="hz_columns", num_snakes=1).boards[0].hazards) == count


def test_royale_closes_in_over_a_maps_hazards():
    envs = started(20, map="hz_columns", ruleset="royale", shrink_every=1)
    before = set(cells(envs.boards[0].hazards))
    envs.step(np.full((20, 4), UP))
    for board in envs.boards:
        assert set(cells(board.hazards)) > before and len(board.hazards) == 25 + 11


@pytest.mark.parametrize("source", [*NAMES, OWN], ids=[*NAMES, "own"])
def test_a_map_works_with_every_player_and_is_kept_in_a_replay(source):
    for players in (["random", "selfplay"], ["greedy", "minimax"], ["space", arena.Champion(50)]):
        arena.match(players, 1, map=source, max_episode_steps=12, save="games")
    replay = arena.Replay.load("games/game-0-3.json")
    assert replay.rules.map == source and len(replay[-1].hazards)
    replay.save_html("game.html")
    replay.save_gif("game.gif", 64)
    env = gym.make("Snake-Duel-v0", map=source, opponent="greedy", render_mode="ansi")
    assert env.reset(seed=0)[0] in env.observation_space
    assert pickle.loads(pickle.dumps(env.unwrapped)).board == env.unwrapped.board
    assert source == "snail_mode" or "~" in env.render()


def test_the_flag_takes_a_name_or_a_file():
    Path("mine.txt").write_text(OWN)
    for source, size in [("mine.txt", '"width": 5'), ("arcade_maze", '"width": 19')]:
        assert (
            size in cli("match", "space", "space", "--games", 1, "--map", source, "--json").stdout
        )
    assert '"map"' not in cli("match", "space", "space", "--games", 1, "--json").stdout
    Path("bad.txt").write_text("@..\n.?.\n..@")
    assert "bad.txt: map line 2" in cli("match", "space", "space", "--map", "bad.txt").stderr


@pytest.mark.parametrize(
    "text", ["42\n\n@3#.\n9922\n...@", "Level 2\n\n@,3,~,.\n9,9,2,2\n.,.,.,@\n"]
)
def test_a_digit_stacks_hazards(text):
    envs = arena.make_vec(num_snakes=2, map=text)
    envs.reset(seed=0)
    stacks = [[0, 3, 1, 0], [9, 9, 2, 2], [0, 0, 0, 0]]
    assert envs.get_arrays()["hazards"][0].tolist() == stacks
    envs.reset(options={"snakes": envs.boards[0].as_position()["snakes"]})
    assert envs.get_arrays()["hazards"][0].tolist() == stacks
