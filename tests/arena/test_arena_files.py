"""The official CLI's game files, and single requests."""

import gzip
import json
import pickle
from pathlib import Path

import pytest
from support import DATA, cli

from snake_env import arena
from snake_env.arena import Cause
from snake_env.arena.battlesnake import game_file
from snake_env.arena.battlesnake.roster import Roster

FILES = DATA / "battlesnake-files"
DRAW = (FILES / "standard-draw.jsonl").read_text()
LINES = DRAW.splitlines()


def opened(text):
    Path("game.jsonl").write_text(text, "utf-8", newline="")
    return arena.Replay.load("game.jsonl")


def test_what_follows_from_the_boards_is_known_and_the_rest_is_not():
    game = opened(DRAW)
    assert (game.names, game.moves) == (["snake1", "snake2"], ["U" * 10, "U" * 9 + "?"])
    assert game[-1].causes == (Cause.WALL, Cause.UNKNOWN)  # only the first is `you` at the end
    assert "it hit a wall going up, or bit itself going down." in game.explanation(1).detail
    assert game.explanation(0).detail.endswith('"turn": 9.')
    assert pickle.loads(pickle.dumps(game))[-1] == game[-1]
    four = arena.Replay.load(FILES / "royale-four.jsonl.gz")
    assert four.result["causes"] == ["UNKNOWN", "HEAD", "NONE", "HEAD"]
    assert (four[-1].by, four.result["winner"], len(four)) == ((-1, 2, -1, 0), 2, 230)


def test_an_unknown_map_or_ruleset_opens_and_no_search_claims_to_know_it():
    game = arena.Replay.load(FILES / "sinkholes.jsonl.gz")
    assert (len(game[-1].hazards), game[-1].causes[0]) == (149, Cause.HAZARD)
    assert "does not understand the map 'sinkholes'" in game.explanation(0).detail
    game = opened(DRAW.replace('"name":"standard"', '"name":"meteors"'))
    assert game[-1].causes == (Cause.UNKNOWN, Cause.UNKNOWN)
    assert "the ruleset 'meteors'" in game.explanation(0).detail


def test_a_game_in_which_snakes_cross_keeps_them_all_and_its_own_turn_numbers():
    def line(turn, *bodies):
        snakes = [
            {"id": str(n), "health": 9, "body": [{"x": x, "y": y} for x, y in body]}
            for n, body in enumerate(bodies)
        ]
        board = {"width": 7, "height": 7, "snakes": snakes}
        game = {"id": "g", "ruleset": {"name": "squad"}}
        return json.dumps({"game": game, "turn": turn, "board": board, "you": snakes[0]})

    lines = [
        line(40 + n, [(2 + n - k, 3) for k in range(3)], [(2, 2 + n - k) for k in range(3)])
        for n in range(3)
    ]
    game = opened("\n".join([*lines, line(43, [(5, 3), (4, 3), (3, 3)])]))
    assert [board.alive for board in game] == [(0, 1)] * 3 + [(0,)]
    assert "That was on turn 43." in game.explanation(1).detail


def test_a_file_is_gzipped_or_not_whatever_its_name():
    Path("plain.gz").write_text(DRAW)
    Path("packed.txt").write_bytes(gzip.compress(DRAW.encode()))
    assert arena.Replay.load("plain.gz").moves == arena.Replay.load("packed.txt").moves


def test_the_command_shows_one_and_makes_a_page_and_a_gif():
    path = FILES / "snail_mode.jsonl.gz"
    assert "B wins after 46 turns" in cli("replay", path).stdout
    assert cli("replay", path, "--html", "game.html", "--gif", "game.gif").exit_code == 0
    assert "snail_mode" in Path("game.html").read_text("utf-8")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DRAW.replace("\n", "\r\n\r\n"),
        "\n".join(LINES[1:-1]),
        "\n".join(json.dumps(json.loads(line), indent=2) for line in LINES),
        DRAW.replace("snake1", "snake-env arena replay"),
    ],
    ids=["windows", "no first or last line", "indented", "a name like our format's"],
)
def test_a_file_as_people_keep_it(text):
    assert opened(text).moves == opened(DRAW).moves


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DRAW[:-300], "begins on line 12 is cut short"),
        (LINES[0], "it has no board"),
        ("\n".join(LINES[:3] + LINES[4:]), "line 4: turn 3 follows turn 1"),
        (DRAW + DRAW.replace("0f74407c", "1"), "line 15: another game begins"),
        (DRAW.replace('"turn":5,"board":{"height":11', '"turn":5,"board":{"height":12'), "size"),
        (DRAW + "[]", "line 14 is no JSON object"),
        (DRAW.replace('"health":95', '"health":"95"'), "line 7: expected 'health'"),
    ],
    ids=lambda value: value[:30] if len(value) < 50 else "",
)
def test_damage_is_named_with_its_line(text, message):
    with pytest.raises(ValueError, match=f"game.jsonl: .*{message}"):
        opened(text)


def test_a_file_past_the_limit_is_neither_read_nor_written(monkeypatch):
    game = arena.Replay({"num_snakes": 2}, {"seed": 0}, ["UD"] * 2)
    monkeypatch.setattr(game_file, "MAX_BYTES", 5000)
    Path("large.jsonl.gz").write_bytes(gzip.compress(DRAW.encode()))
    for use in (lambda: arena.Replay.load("large.jsonl.gz"), lambda: game.save("x", "battlesnake")):
        with pytest.raises(ValueError, match="limit of 5,000 bytes"):
            use()
    Path("cut.jsonl.gz").write_bytes(gzip.compress(DRAW.encode())[:200])
    assert "gzipped, but cut short" in cli("replay", "cut.jsonl.gz").stderr


def without_order(request):
    board = request["board"]
    cells = {name: sorted(map(json.dumps, board[name])) for name in ("food", "hazards")}
    return request | {"board": board | cells}


@pytest.mark.parametrize("name", ["royale-four", "snail_mode", "arcade_maze"])
def test_we_would_write_each_line_of_a_recorded_game(name):
    text = gzip.decompress((FILES / f"{name}.jsonl.gz").read_bytes())
    first, *requests, _ = map(json.loads, text.splitlines())
    game = arena.Replay.load(FILES / f"{name}.jsonl.gz")
    roster = Roster(game.names, 500)
    ids = [snake["id"] for snake in requests[0]["board"]["snakes"]]
    for board, theirs in zip(game, requests, strict=True):
        for snake in (*theirs["board"]["snakes"], theirs["you"]):
            member = roster.members[ids.index(snake["id"])]
            member.id, member.looks = snake["id"], snake["customizations"]
            member.latency_ms = int(snake["latency"])
        ours = roster.request(board, ids.index(theirs["you"]["id"]))
        ours["game"]["id"] = first["id"]
        assert without_order(ours) == without_order(theirs)


def test_a_match_writes_that_format_and_it_reads_back_the_same():
    flags = ["greedy", "space", "space", "--games", 3, "--map", "snail_mode", "--save", "games"]
    cli("match", *flags)
    cli("match", *flags, "--format", "battlesnake")
    for seed in range(3):
        ours, theirs = (arena.Replay.load(f"games/game-{seed}.{end}") for end in ("json", "jsonl"))
        assert (list(ours), ours.names, ours.result) == (list(theirs), theirs.names, theirs.result)
    last = json.loads(Path("games/game-2.jsonl").read_text().splitlines()[-1])
    assert (last["winnerName"], last["isDraw"]) == (ours.names[ours.result["winner"]], False)
    theirs.save("copy.jsonl.gz")
    assert arena.Replay.load("copy.jsonl.gz").moves == theirs.moves
    with pytest.raises(ValueError, match="needs a seed"):
        theirs.save("copy.json", format="snake-env")
    assert "needs --save" in cli("match", "space", "space", "--format", "battlesnake").stderr


def test_a_request_opens_as_a_position_with_what_each_move_leads_to():
    env = arena.parallel_env(num_snakes=2)
    mine = [[2, 0], [2, 1], [1, 1], [0, 1], [0, 2], [0, 3], [0, 4], [0, 5]]
    env.reset(options={"snakes": [{"body": [[9, 9]] * 3}, {"body": mine}], "turn": 30})
    request = Roster(["them", "\x1b[2Jme"], 500).request(env.board, 1)
    Path("request.json").write_text(json.dumps(request, indent=1))
    assert arena.read_request(request) == arena.read_request("request.json") == (env.board, 1)
    shown = cli("replay", "request.json").stdout
    assert "# b b b . " in shown and "B (you)" in shown and "\x1b" not in shown
    outlooks = [
        line for line in shown.splitlines() if line.split(" ")[0] in ("Up", "Left", "Right")
    ]
    assert outlooks[0].startswith("Right wins about ")
    assert outlooks[1].startswith("Left loses within 3 turns: B ")
    assert outlooks[2] == "Up loses at once: B hit a wall."
    with pytest.raises(ValueError, match="not JSON"):
        arena.read_request(FILES / "standard-draw.jsonl")
