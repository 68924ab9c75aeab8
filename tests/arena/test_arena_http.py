"""The server and the remote player, over real HTTP on loopback."""

import copy
import dataclasses
import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import records
from support import COMMAND, cli, wait_for

from snake_env import arena
from snake_env.arena.battlesnake import protocol
from snake_env.arena.battlesnake.timing import Clock
from snake_env.arena.players.remote import Referee

httpx = pytest.importorskip("httpx")
asking = pytest.importorskip("snake_env.players.client")
REQUESTS = records.read("requests")
MOVE = next(request["body"] for request in REQUESTS if request["path"] == "/move")


@contextmanager
def serving(*player):
    command = [*COMMAND, "serve", *player, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=url, trust_env=False) as client:
                yield client
        finally:
            server.terminate()  # which ends it as Ctrl-C does
            errors = server.communicate(timeout=30)[1]
    assert "Traceback" not in errors
    assert server.returncode == 0 or sys.platform == "win32"  # where that is a kill


@pytest.fixture(scope="module")
def space():
    with serving("space") as client:
        yield client


def request(*bodies, ruleset="standard", game="g", **board):
    """In Battlesnake's own coordinates. The first snake is asked."""
    snakes = [
        {"id": f"s{n}", "health": 90, "body": [{"x": x, "y": y} for x, y in body]}
        for n, body in enumerate(bodies)
    ]
    return {
        "game": {"id": game, "ruleset": {"name": ruleset}, "map": "unheard of", "timeout": 500},
        "turn": 3,
        "board": {"width": 11, "height": 11, "snakes": snakes[::-1], **board},
        "you": snakes[0],
    }


TOP_LEFT = [(0, 10), (1, 10), (2, 10)]


def test_it_answers_the_official_engines_requests(space):
    for sent in REQUESTS:
        answer = space.request(sent["method"], sent["path"], json=sent["body"])
        assert answer.status_code == 200
        assert sent["path"] != "/move" or answer.json()["move"] in protocol.MOVES
    assert space.get("/").json()["apiversion"] == "1"


@pytest.mark.parametrize(
    "body",
    [
        request(TOP_LEFT),
        request(TOP_LEFT, *[[(x % 8 + 2, x // 8)] * 3 for x in range(15)]),
        request(TOP_LEFT, [(1, 9), (1, 10), (2, 10)][::-1], ruleset="squad"),
        request(TOP_LEFT, hazards=[{"x": 0, "y": 21}], food=[{"x": 1, "y": 10}] * 2),
    ],
)
def test_y_points_up_whatever_the_ruleset_or_map(space, body):
    assert space.post("/move", json=body).json() == {"move": "down"}


def test_an_unknown_ruleset_wraps_if_a_snake_does():
    body = request([(0, 5), (10, 5), (9, 5)], ruleset="meteors")
    assert protocol.from_json(body, []).board.rules.ruleset == "wrapped"


@pytest.mark.parametrize(
    ("content", "status", "reason"),
    [
        (b"{", 400, "not JSON"),
        (b"\xff\xfe\xfd", 400, "not JSON"),
        (b"[" * 100_000, 400, "not JSON"),
        (b"[]", 400, "'game'"),
        (b" " * 600_000, 413, "larger than"),
        (request([(0, 11)]), 400, "[0, 11], which is off the board"),
        (request([(0, 10**30)]), 400, "whole numbers"),
        (request([(0, 0), (5, 5)]), 400, "neighbours"),
        (request(TOP_LEFT, TOP_LEFT), 400, "holds both"),
        (request([]), 400, "no body"),
        (request(TOP_LEFT, width=10**6), 400, "width"),
        (request(TOP_LEFT, snakes=[]), 400, "'you'"),
        (request(TOP_LEFT, food=7), 400, "list of points"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_reason_and_the_server_lives_on(space, content, status, reason):
    content = content if isinstance(content, bytes) else json.dumps(content)
    answer = space.post("/move", content=content)
    assert (answer.status_code, reason in answer.json()["error"]) == (status, True), answer.text
    assert space.post("/move", json=MOVE).status_code == 200


def test_no_value_anywhere_in_a_request_breaks_the_server(space):
    def places(value, path=()):
        yield path
        if isinstance(value, dict):
            for key, each in value.items():
                yield from places(each, (*path, key))
        elif isinstance(value, list) and value:
            yield from places(value[0], (*path, 0))

    for *path, last in list(places(MOVE))[1:]:
        for odd in (None, [], {}, -1, 10**40, 1.5, "\ud800"):
            parent = body = copy.deepcopy(MOVE)
            for key in path:
                parent = parent[key]
            parent[last] = odd
            assert space.post("/move", content=json.dumps(body)).status_code in (200, 400), path


def test_a_match_over_http_plays_the_same_games(space):
    remote = arena.match([str(space.base_url), "greedy"], 2, timeout_ms=10_000, ruleset="royale")
    assert remote.games == arena.match(["space", "greedy"], 2, ruleset="royale").games
    assert not any(remote.standings[0].default_moves.values())


def test_games_are_kept_apart_and_a_failing_player_is_stood_in_for():
    Path("mine.py").write_text(
        "import time\n"
        "class Counter:\n"
        "    def reset(self):\n"
        "        self.moves = -1\n"
        "    def end(self, board, me):\n"
        "        open(f'ended-{self.moves}', 'w').close()\n"
        "    def act(self, board, me):\n"
        "        self.moves += 1\n"
        "        time.sleep(1000 * (board.rules.width == 12))\n"
        "        try:\n"
        "            while board.rules.width == 14:\n"
        "                pass\n"
        "        finally:\n"
        "            open(f'stopped-{board.rules.width}', 'w').close()\n"
        "        return self.moves % 4 // (board.rules.width != 13)\n"
    )
    with serving("mine.py:Counter") as client:

        def moves(game):
            body = request(TOP_LEFT, game=game)
            body["game"]["timeout"] = 20_000
            return [client.post("/move", json=body).json()["move"] for _ in range(8)]

        client.post("/move", json=request(TOP_LEFT, game="loop"))
        looping = request(TOP_LEFT, game="loop", width=14)
        assert client.post("/move", json=looping).json() == {"move": "down"}
        with ThreadPoolExecutor(8) as threads:
            hanging = [request(TOP_LEFT, game=str(game), width=12) for game in range(40)]
            answers = threads.map(lambda body: client.post("/move", json=body).json(), hanging)
            assert list(answers) == [{"move": "down"}] * 40
            assert list(threads.map(moves, "abcd")) == [[*protocol.MOVES] * 2] * 4
        raising = request(TOP_LEFT, game="e", width=13)
        assert client.post("/move", json=raising).json() == {"move": "down"}
        client.post("/end", json=request(TOP_LEFT, game="a", snakes=[]))
        wait_for(Path("ended-7").exists)
        wait_for(Path("stopped-14").exists)  # or it would slow every other game for ever


def test_the_champion_is_served_unless_another_is_named():
    dead_end = [(1, 10), (1, 9), (0, 9), (0, 8), (0, 7), (0, 6)]
    body = request(dead_end, [(5, 5)] * 3, food=[{"x": 0, "y": 10}])
    with serving() as client:
        began = time.monotonic()
        assert client.post("/move", json=body).json() == {"move": "right"}
        assert time.monotonic() - began > 0.2  # it uses its time, as no other player does


def test_the_clock_leaves_the_network_the_time_that_it_took(monkeypatch):
    def to_think(latency):
        body = request(TOP_LEFT)
        body["board"]["snakes"] = [body["you"] | {"latency": latency}]
        to_stop, to_answer = clock.deadlines(body, 10)
        assert to_stop < to_answer and 10.3 <= to_answer < 10.5
        monkeypatch.setattr(time, "monotonic", lambda: to_stop)
        clock.note_answer(10)
        return round(1000 * (to_stop - 10))

    clock = Clock()
    latencies = ["0", "280", "495", "305", "nonsense"]
    assert list(map(to_think, latencies)) == [275, 395, 300, 300, 300]
    assert [to_think("500") for _ in range(5)][-1] == 50


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "can't listen" in cli("serve", "space", "--port", taken.getsockname()[1]).stderr


@contextmanager
def mock_server(answer):
    """`answer` takes a path and a body, and gives a status, content and a pause between bytes."""
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            heard.append((self.command, self.path, body := json.loads(body or "null")))
            status, content, pause = answer(self.path, body)
            sent = b"HTTP/1.0 %d OK\r\nLocation: /elsewhere\r\n\r\n%b" % (status, content)
            with suppress(OSError):  # the client has given up
                for part in [*(sent[at : at + 1] for at in range(20)), sent[20:]]:
                    self.wfile.write(part)
                    time.sleep(pause)

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


DOWN = 200, b'{"move": "down"}', 0


def after_the_first_move(answer):
    return lambda path, body: answer if body and body["turn"] > 0 and path != "/end" else DOWN


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ((200, b'{"move": "LEFT"}', 0), "nonsense"),
        ((200, b'{"move": ["left"]}', 0), "nonsense"),
        ((200, b'"late"', 0), "nonsense"),
        ((200, b"left", 0), "nonsense"),
        ((200, b'{"move": "left", "shout": 5}', 0), "nonsense"),
        ((307, b"", 0), "nonsense"),  # round and round
        ((500, b'{"move": "left"}', 0), "nonsense"),
        ((200, b'{"move": "left"}' + b" " * 10**5, 0), "nonsense"),
        ((200, b'{"move": "left"}', 0.1), "late"),  # each read is in time, but not the whole
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_server_that_fails_goes_straight_on(answer, fault):
    with (
        mock_server(after_the_first_move(answer)) as (url, _),
        pytest.warns(UserWarning, match=fault),
    ):
        timeout = 1000 if fault == "late" else 10_000
        result = arena.match([url, "space"], 1, timeout_ms=timeout, max_episode_steps=2, save=".")
    game = arena.Replay.load("game-0.json")
    assert (game.moves[0], game.default_moves) == ("DD", [[1], []])
    assert f"got the default move in 1 of 2 moves: 1 {fault}." in result.table()


def test_a_server_that_is_down_is_counted():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        player = arena.load(f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.warns(UserWarning, match="down"):
            _, result = (arena.match([player, "space"], 2) for _ in range(2))
    assert result.standings[0].default_moves["down"] == result.standings[0].moves > 0


def test_servers_are_asked_at_once_and_hear_of_each_others_shouts_and_delays():
    everyone = threading.Barrier(3, timeout=5)

    def answer(path, body):
        if path.endswith("/move") and len(body["board"]["snakes"]) == 3:
            everyone.wait()
        if path == "/moved/move":
            return 307, b"", 0
        if path == "/slow/move":
            return 200, b'{"move": "up"}', 0.002
        return 200, json.dumps({"Move": "right", "SHOUT": "h\ud83d" * 200}).encode(), 0

    with mock_server(answer) as (url, heard):
        urls = [f"{url}/{name}" for name in ("moved", "slow", "lo%3Fud")]
        result = arena.match(urls, 1, timeout_ms=10_000, max_episode_steps=1)
    assert not any(any(each.default_moves.values()) for each in result.standings)
    ends = [body for _, path, body in heard if path.endswith("/end")]
    assert len(ends) == 3 and all(body["board"] == ends[0]["board"] for body in ends)
    assert len({body["game"]["id"] for _, _, body in heard if body}) == 1
    snakes = ends[0]["board"]["snakes"]
    assert [snake["shout"] for snake in snakes] == ["h\ud83d" * 128, "", "h\ud83d" * 128]
    assert int(snakes[1]["latency"]) >= 40


def comparable(method, path, body):
    """Without what differs between any two runs."""
    if body is None:
        return method, path
    you = body["you"]
    assert path != "/move" or you["latency"] == "0"
    snakes = [snake | dict.fromkeys(["id", "name", "latency"]) for snake in body["board"]["snakes"]]
    cells = {name: sorted(map(json.dumps, body["board"][name])) for name in ("food", "hazards")}
    changes = {"game": body["game"] | {"id": None}, "board": body["board"] | cells}
    changes["board"]["snakes"] = snakes
    changes["you"] = you | dict.fromkeys(["id", "name", "latency"])
    return method, path, json.dumps(body | changes, sort_keys=True)


@pytest.mark.parametrize("recorded", [REQUESTS[:15], REQUESTS[15:]], ids=["a win", "a draw"])
def test_a_whole_games_requests_are_the_official_clis_field_by_field(recorded):
    bodies = [each["body"] for each in recorded if each["body"]]
    last_turn = bodies[-1]["turn"] - 1
    lines = [body | {"turn": min(body["turn"], last_turn)} for body in bodies]
    Path("game.jsonl").write_text("".join(map(json.dumps, {b["turn"]: b for b in lines}.values())))
    game = arena.Replay.load("game.jsonl")
    boards = list(game)
    for me, end in enumerate(bodies[-2:]):  # each `/end` shows how its snake's last move went
        if me not in game[-1].alive:
            (x, y), (neck_x, neck_y) = (cell.values() for cell in end["you"]["body"][:2])
            headings = list(boards[-1].headings)
            headings[me] = [(0, 1), (1, 0), (0, -1), (-1, 0)].index((x - neck_x, y - neck_y))
            boards[-1] = dataclasses.replace(boards[-1], headings=tuple(headings))
    about = json.dumps(bodies[0]["you"]["customizations"] | {"move": "up"}).encode()
    with mock_server(lambda *_: (200, about, 0)) as (url, heard):
        referee = Referee({me: arena.load(url) for me in (0, 1)}, boards[0])
        for board in boards[:-1]:
            referee.moves(board)
        referee.end(boards[-1])
    assert [path for _, path, _ in heard] == [each["path"] for each in recorded]
    ours = sorted(comparable(*each) for each in heard)
    assert ours == sorted(comparable(**each) for each in recorded)


def test_a_starters_file_plays_the_games_that_it_plays_behind_a_server():
    code = """
def move(game_state):
    turn, head = game_state["turn"], game_state["you"]["head"]
    assert turn != 5, "a slip"
    return {"move": ["up", "left", "down", "right"][(turn + head["x"] // 9) % 4]}
"""
    Path("main.py").write_text(code)
    exec(code, bot := {})

    def answer(path, body):
        with suppress(AssertionError):
            return 200, json.dumps(bot["move"](body) if path == "/move" else {}).encode(), 0
        return 500, b"", 0

    with mock_server(answer) as (url, heard), pytest.warns(UserWarning, match="status 500"):
        served = arena.match([url, "space"], 2, timeout_ms=10_000, save=".")
    with pytest.warns(UserWarning, match=r"a slip .*main.py, line 4"):
        direct = arena.match(["main.py", "space"], 2, timeout_ms=10_000)
    assert served.games == direct.games
    assert served.standings[0].default_moves == direct.standings[0].default_moves
    got = next(body for _, path, body in heard if path == "/move" and body["turn"] == 3)
    again = arena.Replay.load("game-0.json").request(3, "A")
    again["game"]["timeout"] = 10_000  # which a replay does not keep
    assert comparable("POST", "/move", again) == comparable("POST", "/move", got)


def test_the_client_keeps_no_cookies_and_reads_the_users_certificates(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
    with pytest.raises(ValueError, match="SSL_CERT_FILE"):
        asking._connection(-1)
    monkeypatch.delenv("SSL_CERT_FILE")
    ours = asking._connection(-1)[1]
    asked = ours.build_request("GET", "http://127.0.0.1:1/")
    ours.cookies.extract_cookies(httpx.Response(200, headers={"Set-Cookie": "a=b"}, request=asked))
    assert "cookie" not in ours.build_request("GET", "http://127.0.0.1:2/").headers
