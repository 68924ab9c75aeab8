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
    assert game.explanation(0).detail.count("Its last chance was on turn 9: going ")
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
    assert outlooks[0].startswith("Right has an estimated chance of ")
    assert outlooks[1].startswith("Left loses within 3 turns: B ")
    assert outlooks[2] == "Up loses at once: B hit a wall."
    with pytest.raises(ValueError, match="not JSON"):
        arena.read_request(FILES / "standard-draw.jsonl")


def test_a_request_is_the_files_own_and_goes_by_its_turns():
    game = opened("\n".join(LINES[4:]))
    line = json.loads(LINES[6])
    for snake in line["board"]["snakes"]:
        assert game.request(5, snake["name"].upper()) == line | {"you": snake}
    printed = cli("replay", "game.jsonl", "--request", 5, "--snake", "b").stdout
    assert json.loads(printed) == game.request(5, 1)
    assert arena.read_request(game.request(5, 0))[0].turn == 5


def test_a_you_that_is_out_has_no_move_but_may_begin_a_game():
    lines = gzip.decompress((FILES / "royale-four.jsonl.gz").read_bytes()).splitlines()[1:-1]
    bodies = list(map(json.loads, lines))
    first = next(n for n, body in enumerate(bodies) if body["you"] not in body["board"]["snakes"])
    with pytest.raises(ValueError, match="'you' is out"):
        opened(json.dumps(bodies[first]))
    assert opened("".join(map(json.dumps, bodies[first : first + 3])))[0].turn == first


def test_the_map_royale_shrinks_under_the_standard_ruleset():
    game = opened(DRAW.replace('"map":"standard"', '"map":"royale"'))
    assert (game.rules.ruleset, game.unknown_rules) == ("royale", "")
    assert arena.read_request(game.request(0, 0))[0].rules.ruleset == "royale"


def hosted_game():
    """On 5x5, `slow` fails to answer on turn 1, goes straight on, and meets a longer head."""

    def snake(name, *cells, **more):
        body = [{"X": x, "Y": y} for x, y in cells]
        return {"ID": name, "Name": name, "Body": body, "Health": 90, "Death": None} | more

    death = {"Cause": "head-collision", "Turn": 2, "EliminatedBy": "long"}
    snakes = [
        [snake("slow", (0, 2), (0, 1)), snake("long", (4, 2), (4, 1), (4, 0))],
        [snake("slow", (1, 2), (0, 2)), snake("long", (3, 2), (4, 2), (4, 1), Latency="31")],
        [
            snake("slow", (2, 2), (1, 2), Death=death, Latency="0", Error="timed out"),
            snake("long", (2, 2), (3, 2), (4, 2)),
        ],
    ]
    rules = {"name": "standard", "minimumFood": "2", "damagePerTurn": "7"}
    game = {"ID": "g", "Width": 5, "Height": 5, "Ruleset": rules, "SnakeTimeout": 300}
    frames = [
        {"Turn": turn, "Snakes": each, "Food": [{"X": 0, "Y": 4}], "Hazards": None}
        for turn, each in enumerate(snakes)
    ]
    return {"Game": game, "Frames": frames, "Downloaded": "today"}


@pytest.mark.parametrize("spelling", [str, str.lower])
def test_a_game_of_the_hosted_engine_has_its_moves_causes_and_requests(spelling):
    game = opened(spelling(json.dumps(hosted_game(), indent=1)))
    assert (game.names, game.moves, game.default_moves) == (
        ["slow", "long"],
        ["RR", "LL"],
        [[1], []],
    )
    assert (game[-1].causes[0], game[-1].by[0], game.asked) == (Cause.HEAD, 1, None)
    assert (game.options["min_food"], game.options["hazard_damage"]) == (2, 7)
    request = game.request(1, "long")
    assert (request["you"]["latency"], request["game"]["timeout"]) == ("31", 300)
    assert arena.read_request(request) == (game[1], 1)
    assert opened(json.dumps({k: {k: v} for k, v in hosted_game().items()})).moves == game.moves


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-200], "cut short"),
        (lambda text: text.replace("Frames", "LastFrame"), "missing required field `frames`"),
        (lambda text: text.replace('"Health": 90', '"Health": "full"'), r"snakes\[0\].health"),
        (lambda text: text.replace('"Turn": 1', '"Turn": 5'), "turn 5 follows turn 0"),
        (lambda text: '{"Frames": [], "Game": {"Width": 5, "Height": 5}}', "it has no board"),
        (lambda text: '{"frames": [{"time": 0}]}', "no whole game of the hosted engine"),
    ],
)
def test_a_download_that_is_no_whole_game_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        opened(change(json.dumps(hosted_game())))


def test_a_collision_whose_other_snake_is_not_given_names_none():
    game = opened(json.dumps(hosted_game()).replace(', "EliminatedBy": "long"', ""))
    assert "met a snake head on" in str(game.explanation(0)).lower()
