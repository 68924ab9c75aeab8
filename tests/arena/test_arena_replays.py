"""The arena's pictures, replays and pages."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from games import POSITION, SMALL, play_out
from PIL import Image
from support import DATA, cli, python

from snake_env import arena

pytest.importorskip("pettingzoo")


@pytest.mark.parametrize("side", [3, 11, 64])
def test_pictures_need_no_window_and_differ_by_more_than_colour(side):
    env = arena.parallel_env(num_snakes=2, width=side, height=side, render_mode="rgb_array")
    body = [[2, 0], [1, 0], [0, 0]]
    shapes = []
    for order in (1, -1):
        snakes = [{"body": body}, {"body": [[x, 2] for x, _ in body]}][::order]
        env.reset(options={"snakes": snakes})
        picture = env.render()
        assert picture.dtype == np.uint8 and 400 < len(picture) <= 480
        shapes.append(picture.max(axis=2) > 60)
    assert side == 64 or (shapes[0] != shapes[1]).any()
    code = "import sys, snake_env.arena as a; sys.modules['pygame'] = None;"
    code += "e = a.make_vec(render_mode='rgb_array'); e.reset(); e.render(); print(*sys.modules)"
    assert side != 11 or "pettingzoo" not in python(code).split()


@pytest.mark.parametrize("start", ["seed", "position", "state"])
def test_a_replay_plays_the_game_again(start):
    env = arena.parallel_env(**SMALL, ruleset="royale", shrink_every=3)
    env.reset(seed=10**30, options=POSITION if start == "position" else None)
    if start == "state":
        play_out(env, turns=1)
        env.set_state(env.get_state(), seed=4)
    boards = play_out(env)
    env.replay().save("game.json")
    replay = arena.Replay.load("game.json")
    assert [board.as_position() for board in replay] == [board.as_position() for board in boards]
    assert replay[0].turn == boards[0].turn
    assert replay.result["winner"] == boards[-1].winner
    assert cli("replay", "game.json", "--gif", "game.gif").exit_code == 0
    with Image.open("game.gif") as gif:
        assert gif.n_frames == len(boards)


def test_a_replay_of_version_1_opens_and_damage_is_named():
    path = DATA / "arena-replay-v1.json"
    stored = json.loads(path.read_text())
    assert arena.Replay.load(path).result == stored["result"]
    assert "A: space, B: greedy." in cli("replay", path).stdout
    for changes, message in [
        ({"version": 2}, "upgrade"),
        ({"moves": [moves + "U" for moves in stored["moves"]]}, "is over after"),
        ({"moves": [moves[:-1] for moves in stored["moves"]]}, "has been changed"),
        ({"moves": ["U", "X"]}, "'X'"),
        ({"moves": ["U", ""]}, "same number"),
        ({"names": [1, 2]}, "names must"),
        ({"options": stored["options"] | {"reward_win": 2}}, "checksum"),
        ({"start": {"seed": "1", "snakes": 3}}, "needs 'snakes'"),
    ]:
        Path("bad.json").write_text(json.dumps(stored | changes))
        assert message in cli("replay", "bad.json").stderr


def test_the_page_of_a_long_game_is_small_and_holds_one_board_at_a_time():
    start = {"seed": 0, "snakes": [{"body": [[1, 1]] * 3}], "hazards": [[1, 1]] * 200}
    options = {"num_snakes": 1, "hazard_damage": -5, "min_food": 0, "food_chance": 0}
    replay = arena.Replay(options, start, ["RDLU" * 500])
    tracemalloc.start()
    replay.save_html("game.html")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        Path("game.html").stat().st_size < 100_000 and peak < 2_000_000
    )  # each board takes over 3 kB
