"""The server and the remote player, over real HTTP on loopback."""

import copy
import json
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import records
from support import COMMAND, cli, wait_for

from snake_env import arena
from snake_env.arena.battlesnake import protocol

httpx = pytest.importorskip("httpx")
REQUESTS = records.read("requests")
MOVE = next(request["body"] for request in REQUESTS if request["path"] == "/move")


@contextmanager
def serving(player):
    command = [*COMMAND, "serve", player, "--port", "0"]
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
        "        return self.moves % 4 // (board.rules.width != 13)\n"
    )
    with serving("mine.py:Counter") as client:

        def moves(game):
            body = request(TOP_LEFT, game=game)
            body["game"]["timeout"] = 20_000
            return [client.post("/move", json=body).json()["move"] for _ in range(8)]

        with ThreadPoolExecutor(8) as threads:
            hanging = [request(TOP_LEFT, game=str(game), width=12) for game in range(40)]
            answers = threads.map(lambda body: client.post("/move", json=body).json(), hanging)
            assert list(answers) == [{"move": "down"}] * 40
            assert list(threads.map(moves, "abcd")) == [[*protocol.MOVES] * 2] * 4
        raising = request(TOP_LEFT, game="e", width=13)
        assert client.post("/move", json=raising).json() == {"move": "down"}
        client.post("/end", json=request(TOP_LEFT, game="a", snakes=[]))
        wait_for(Path("ended-7").exists)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "can't listen" in cli("serve", "space", "--port", taken.getsockname()[1]).stderr


@contextmanager
def mock_server(answer):
    heard = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            heard.append((self.path, json.loads(body or "null")))
            is_later_move = self.path.endswith("/move") and heard[-1][1]["turn"] > 0
            status, content, pause = answer if is_later_move else (200, b'{"move": "down"}', 0)
            self.send_response(status)
            self.end_headers()
            for part in (content[:1], content[1:2], content[2:]):
                self.wfile.write(part)
                time.sleep(pause)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", heard
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ((200, b'{"move": "LEFT"}', 0), "nonsense"),
        ((200, b'{"move": ["left"]}', 0), "nonsense"),
        ((200, b'"late"', 0), "nonsense"),
        ((200, b"left", 0), "nonsense"),
        ((500, b'{"move": "left"}', 0), "nonsense"),
        ((200, b'{"move": "left"}' + b" " * 10**5, 0), "nonsense"),
        ((200, b'{"move": "left"}', 0.6), "late"),  # each read is in time, but not the whole
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_server_that_fails_goes_straight_on(answer, fault):
    with mock_server(answer) as (url, _), pytest.warns(UserWarning, match=fault):
        result = arena.match([url, "space"], 1, timeout_ms=1000, max_episode_steps=2, save="games")
    assert arena.Replay.load("games/game-0.json").moves[0] == "DD"
    assert f"got the default move in 1 of 2 moves: 1 {fault}." in result.table()


def test_a_server_that_is_down_is_counted():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        player = arena.load(f"http://127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.warns(UserWarning, match="down"):
            _, result = (arena.match([player, "space"], 2) for _ in range(2))
    assert result.standings[0].default_moves["down"] == result.standings[0].moves > 0


def test_requests_have_the_official_form():
    def form(value):
        if isinstance(value, dict):
            return {key: form(each) for key, each in value.items()}
        return [form(each) for each in value[:1]] if isinstance(value, list) else type(value)

    with mock_server((200, b'{"move": "down"}', 0)) as (url, heard):
        arena.match([f"{url}/bot", "space"], 1, timeout_ms=10_000)
    paths, bodies = zip(*heard, strict=True)
    assert paths == ("/bot/", "/bot/start", *["/bot/move"] * (len(paths) - 3), "/bot/end")
    assert form(bodies[2]) == form(MOVE)
    assert bodies[3]["you"]["head"]["y"] == bodies[2]["you"]["head"]["y"] - 1
    assert bodies[-1]["you"]["id"] not in [snake["id"] for snake in bodies[-1]["board"]["snakes"]]
