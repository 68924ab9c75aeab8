"""A player behind Battlesnake's HTTP API."""

import gc
import logging
import socket
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

from cachetools import LRUCache

from snake_env.arena.battlesnake import protocol
from snake_env.arena.battlesnake.protocol import MAX_BODY_BYTES, USUAL_TIMEOUT_MS
from snake_env.arena.battlesnake.roster import Roster
from snake_env.arena.battlesnake.timing import Clock, Worker, timeout_of
from snake_env.arena.game import Game
from snake_env.arena.players.champion import Champion
from snake_env.arena.players.loading import load, player_of, resolve
from snake_env.arena.players.seats import checked_move
from snake_env.arena.rules.board import Board
from snake_env.arena.rules.options import make_rules
from snake_env.base.checks import printable
from snake_env.base.extras import needs_extra
from snake_env.base.files import Json
from snake_env.players.entrant import Entrant
from snake_env.players.errors import blaming
from snake_env.version import __version__

with needs_extra("arena"):
    import uvicorn
    from starlette.applications import Starlette
    from starlette.exceptions import HTTPException
    from starlette.requests import ClientDisconnect, Request
    from starlette.responses import JSONResponse
    from starlette.routing import Route

MOST_GAMES = 1000
_SECONDS_A_TURN_OF_THREADS = 0.0002  # Python's own 5 ms would let a busy player delay every answer
_ABOUT = {"apiversion": "1", "author": "", "color": "#60bcf2", "head": "default", "tail": "default"}
_log = logging.getLogger(__name__)


class _Snake:
    """One snake in one game, with a player of its own."""

    def __init__(self, entrant: Entrant) -> None:
        self.ids: list[str] = []
        self.clock = Clock()
        self.worker = Worker()
        self._entrant = entrant
        self._player: Any = None

    def player(self) -> Any:
        if self._player is None:
            player = player_of(self._entrant, as_a_copy=True)
            getattr(player, "reset", lambda: None)()
            self._player = player
        return self._player

    def move(self, board: Board, me: int, deadline: float) -> int:
        if type(self.player()) is Champion:
            return self.player().act_until(board, me, deadline)
        return checked_move(self.player(), board, me)

    def end(self, board: Board, me: int) -> None:
        if hasattr(self.player(), "end"):
            self.player().end(board, me)


class _Server:
    def __init__(self, entrant: Entrant) -> None:
        self._entrant = entrant
        self._stand_in = load("space")
        # Some games never say that they have ended, so the least recent is forgotten.
        self._snakes: LRUCache[tuple[str, str], _Snake] = LRUCache(MOST_GAMES)

    def warm_up(self) -> None:
        """Compile all that a move needs, and fail now if the player does."""
        game = Game.alone(make_rules(num_snakes=2), None)
        game.restart(0)
        board, me = protocol.read_request(Roster("AB", USUAL_TIMEOUT_MS).request(game.board(), 0))
        self._stand_in.act(board, me)
        with blaming(self._entrant.name, lambda: "on a first board"):
            _Snake(self._entrant).move(board, me, time.monotonic())

    async def start(self, body: Json, arrival: float) -> Json:
        snake = _Snake(self._entrant)
        snake.ids = protocol.from_json(body, []).ids
        self._snakes[protocol.identity(body)] = snake
        with suppress(TimeoutError, ValueError):  # it is made now, and a move reports any trouble
            await snake.worker.run(snake.player, arrival + timeout_of(body) / 2, is_a_move=False)
        return {}

    async def move(self, body: Json, arrival: float) -> Json:
        key = protocol.identity(body)
        snake = self._snakes.get(key) or _Snake(self._entrant)
        board, me, snake.ids, *_ = protocol.from_json(body, snake.ids)
        self._snakes[key] = snake
        to_stop, to_answer = snake.clock.deadlines(body, arrival)
        try:
            direction = await snake.worker.run(partial(snake.move, board, me, to_stop), to_answer)
        except (TimeoutError, ValueError) as error:
            self._warn(f"on turn {board.turn}, so `space` moved for it", error)
            direction = self._stand_in.act(board, me)
        snake.clock.note_answer(arrival)
        return {"move": protocol.MOVES[direction]}

    async def end(self, body: Json, arrival: float) -> Json:
        snake = self._snakes.pop(protocol.identity(body), None)
        if not snake:
            return {}
        board, me, *_ = protocol.from_json(body, snake.ids, is_to_move=False)
        if me >= 0:
            deadline = arrival + timeout_of(body) / 2
            try:
                await snake.worker.run(partial(snake.end, board, me), deadline, is_a_move=False)
            except (TimeoutError, ValueError) as error:
                self._warn("at the end of a game", error)
        return {}

    def _warn(self, when: str, error: Exception) -> None:
        _log.warning(printable(f"{self._entrant.name} failed {when}: {str(error) or 'too slow'}"))


def serve(source: object, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Answer until Ctrl-C. `announce` gets the URL once the server listens."""
    entrant = resolve(source)
    with entrant.submission.staying() if entrant.submission else nullcontext():
        _listen(_Server(entrant), host, port, announce)


def _listen(server: _Server, host: str, port: int, announce: Callable[[str], None]) -> None:
    server.warm_up()
    gc.freeze()  # or each full collection would stop all games to walk what numba has loaded
    sys.setswitchinterval(_SECONDS_A_TURN_OF_THREADS)
    routes = [Route("/", lambda _: JSONResponse(_ABOUT | {"version": __version__}))]
    for answer in (server.start, server.move, server.end):
        routes.append(Route(f"/{answer.__name__}", _endpoint(answer), methods=["POST"]))
    config = uvicorn.Config(
        Starlette(routes=routes), log_level="warning", timeout_graceful_shutdown=2
    )
    is_v6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET
        )
    except (OSError, TypeError) as error:
        raise ValueError(f"can't listen on {host}, port {port}: {error}") from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or answers wait 40 ms
        announce(f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _endpoint(answer: Callable[..., Awaitable[Json]]) -> Callable[..., Awaitable[JSONResponse]]:
    async def endpoint(request: Request) -> JSONResponse:
        arrival = time.monotonic()
        try:
            return JSONResponse(await answer(await _json_of(request), arrival))
        except HTTPException as error:
            return JSONResponse({"error": error.detail}, error.status_code)
        except (ValueError, ClientDisconnect) as error:
            return JSONResponse({"error": str(error)}, 400)

    return endpoint


async def _json_of(request: Request) -> Any:
    too_large = HTTPException(413, f"the body is larger than {MAX_BODY_BYTES:,} bytes")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > MAX_BODY_BYTES:
            raise too_large
    return protocol.parse(bytes(content))
