"""Reviewing a game: its chances, its turning points and its last chances."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import DATA, DOWN, LEFT, RIGHT, cli, dead_end

from snake_env import arena
from snake_env.arena.replay.outlooks import Analyst


def board_of(*bodies, **options):
    envs = arena.make_vec(num_snakes=len(bodies), **options)
    envs.reset(options={"snakes": [{"body": body} for body in bodies]})
    return envs.boards[0]


def outlook(board, direction, me=0, nodes=1000, knows_the_rules=True):
    found = Analyst(board.rules.area, knows_the_rules, nodes).outlooks(board, me)
    return next(each for each in found if each.direction == direction)


def test_the_review_finds_the_move_that_lost_and_goes_by_the_requests_turns():
    review = dead_end(turn=20).review()
    assert (review.turns, review.chances.shape) == (range(20, 31), (11, 2))
    np.testing.assert_allclose(review.chances.sum(axis=1), 1)
    assert review.proved[2:].all() and (review.chances[2:] == [1, 0]).all()
    assert not review.proved[:2].any() and 0 < review.chances[1, 1] < 1
    (point,) = review.turning_points
    assert (point.turn, point.snake, point.is_last_chance) == (21, 1, True)
    assert (point.made.direction, point.made.verdict) == (RIGHT, "loses")
    assert (point.better.direction, point.better.line["B"][0]) == (DOWN, "D")


def test_a_win_that_is_thrown_away_is_a_turning_point():
    along_the_wall = {"body": [[2, 0], [1, 0], [0, 0]]}
    longer = {"body": [[3, 1], [2, 1], [1, 1], [0, 1], [0, 2], [0, 3]]}
    start = {"seed": 0, "snakes": [along_the_wall, longer], "food": [[4, 3], [4, 4], [3, 4]]}
    options = {"num_snakes": 2, "width": 6, "height": 6, "min_food": 0, "food_chance": 0}
    point = arena.Replay(options, start, ["R", "L"]).review().turning_points[0]
    assert (point.snake, point.made.direction, point.better.verdict) == (1, LEFT, "wins")


def test_the_command_prints_a_review_and_refuses_what_has_none():
    dead_end().save("game.json")
    printed = cli("replay", "game.json", "--review", "--html", "game.html").stdout
    assert "Turn 1: B went right. That was its last chance. Right loses within" in printed
    assert "Turn 1: B went right." in Path("game.html").read_text("utf-8")
    arena.Replay({"num_snakes": 1}, {"seed": 0}, ["U"]).save("solo.json")
    for arguments, message in [
        (["solo.json", "--review"], "a solo game has no winner"),
        ([DATA / "replay-v1.json", "--review"], "are for the arena"),
        (["game.json", "--review", "--request", 1], "takes no flag but --snake"),
        (["game.json", "--snake", "B"], "needs --request"),
        (["game.json", "--request", 11], "turn must be"),
        (["game.json", "--request", 10, "--snake", "b"], "snake B is out on turn 10"),
        (["game.json", "--request", 1, "--snake", "C"], "snake"),
    ]:
        done = cli("replay", *arguments)
        assert (done.exit_code, message in done.stderr) == (1, True), done.stderr


def test_a_trapped_rival_can_bite_itself_so_its_neck_is_no_way_to_win():
    cornered = [[0, 0], [0, 1], [0, 2], [0, 3]]
    trapped_too = [[1, 0], [1, 1], [2, 1], [2, 0], [3, 0], [4, 0]]
    board = board_of(trapped_too, cornered, width=7, height=7)
    assert str(outlook(board, LEFT)) == "Left draws at once: A ran into B."


def test_more_nodes_find_a_loss_down_a_line_that_looks_won():
    board, me = arena.read_request(DATA / "battlesnake-files" / "forced-loss.json")
    assert outlook(board, DOWN, me, nodes=1000).verdict == "estimate"
    assert outlook(board, DOWN, me, nodes=30_000).words.startswith("loses within 6 turns")


def test_under_unknown_rules_nothing_is_proved():
    board = dead_end()[5]
    assert outlook(board, RIGHT, 1).verdict == "loses"
    assert outlook(board, RIGHT, 1, knows_the_rules=False).verdict == "estimate"
    assert not Analyst(121, False, 1000).chances(board)[1]


@pytest.mark.parametrize("name", ["snail_mode", "hz_columns", "hz_rings"])
def test_a_last_chance_and_a_trap_agree_with_what_is_said_of_their_requests(name):
    game = arena.Replay.load(DATA / "battlesnake-files" / f"{name}.jsonl.gz")
    me = 1 - game.result["winner"]
    found = game.explanation(me)
    assert "URDL"[found.way_out] != game.moves[me][found.last_chance - 1]
    Path("request.json").write_text(json.dumps(game.request(found.last_chance - 1, me)))
    way = ["Up", "Right", "Down", "Left"][found.way_out]
    assert f"\n{way} loses" not in cli("replay", "request.json").stdout
    analyst = Analyst(game.rules.area, True)
    for turn in range(found.last_chance, len(game) - 1):
        outlooks = analyst.outlooks(game[turn], me)
        ways = {"URDL"[each.direction] for each in outlooks if each.verdict != "loses"}
        is_trapped = turn >= (found.trapped_since or len(game))
        assert ways <= (set() if is_trapped else {game.moves[me][turn]})
    assert ("until turn 19, on which new food appeared" in found.detail) == (name == "hz_rings")


def test_among_several_rivals_a_snake_is_not_trapped_by_what_they_might_do_together():
    arena.match(["random", "space", "greedy", "random"], 4, width=7, height=7, save=".")
    for game in map(arena.Replay.load, Path().glob("game-*")):
        for found in filter(None, map(game.explanation, range(4))):
            assert found.trapped_since != 0


def test_where_all_starve_at_once_no_move_was_better():
    snakes = [{"body": [[x, 1], [x, 2]], "health": 1} for x in (1, 5, 9)]
    start, options = {"seed": 0, "snakes": snakes}, {"num_snakes": 3, "min_food": 0}
    assert arena.Replay(options, start, ["U"] * 3).review().turning_points == []
