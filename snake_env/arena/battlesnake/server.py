"""A player behind Battlesnake's HTTP API."""

import asyncio
import json
import logging
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from cachetools import LRUCache

from snake_env.arena.battlesnake import protocol
from snake_env.arena.game import Game
from snake_env.arena.players.loading import USUAL_TIMEOUT_MS, Entrant, load
from snake_env.arena.players.seats import checked_move
from snake_env.arena.rules.options import make_rules
from snake_env.base.checks import printable
from snake_env.base.extras import needs_extra
from snake_env.evaluation.outcome import blaming, describe
from snake_env.files import Json
from snake_env.version import __version__

with needs_extra("arena"):
    import uvicorn
    from starlette.applications import Starlette
    from starlette.exceptions import HTTPException
    from starlette.requests import ClientDisconnect, Request
    from starlette.responses import JSONResponse
    from starlette.routing import Route

MAX_BODY_BYTES = 2**19
MOST_GAMES = 1000
_THINKING_SHARE = 0.6  # the rest of the timeout is for the network
_LONGEST_TIMEOUT_MS = 60_000
_ABOUT = {"apiversion": "1", "author": "", "color": "#60bcf2", "head": "default", "tail": "default"}
_log = logging.getLogger(__name__)


class _Snake:
    """One snake in one game, with a player of its own."""

    def __init__(self, entrant: Entrant) -> None:
        self.ids: list[str] = []
        self._entrant = entrant
        self._player: Any = None
        self._busy = threading.Lock()

    async def run(self, work: Callable[[Any], object], seconds: float) -> Any:
        """Call `work` with the player. It has a thread of its own, so a hang holds up no other."""
        outcome: Future[object] = Future()

        def in_a_thread() -> None:
            if outcome.set_running_or_notify_cancel() and self._busy.acquire(timeout=seconds):
                try:
                    outcome.set_result(work(self.player()))
                except (Exception, SystemExit) as error:
                    outcome.set_exception(ValueError(describe(error)))
                finally:
                    self._busy.release()

        threading.Thread(target=in_a_thread, daemon=True).start()
        return await asyncio.wait_for(asyncio.wrap_future(outcome), seconds)

    def player(self) -> Any:
        if self._player is None:
            player = self._entrant.another()
            getattr(player, "reset", lambda: None)()
            self._player = player
        return self._player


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
        sent = protocol.to_json(game.board(), 0, "", USUAL_TIMEOUT_MS, game.board())
        board, me, _ = protocol.from_json(sent, [])
        self._stand_in.act(board, me)
        with blaming(self._entrant.name, lambda: "on a first board"):
            checked_move(_Snake(self._entrant).player(), board, me)

    async def start(self, body: Json) -> Json:
        snake = _Snake(self._entrant)
        snake.ids = protocol.from_json(body, []).ids
        self._snakes[protocol.identity(body)] = snake
        with suppress(TimeoutError, ValueError):  # it is made now, and a move reports any trouble
            await snake.run(lambda _: None, _seconds(body))
        return {}

    async def move(self, body: Json) -> Json:
        key = protocol.identity(body)
        snake = self._snakes.get(key) or _Snake(self._entrant)
        board, me, snake.ids = protocol.from_json(body, snake.ids)
        self._snakes[key] = snake
        try:
            direction = await snake.run(
                lambda player: checked_move(player, board, me), _seconds(body)
            )
        except (TimeoutError, ValueError) as error:
            self._warn(f"on turn {board.turn}, so `space` moved for it", error)
            direction = self._stand_in.act(board, me)
        return {"move": protocol.MOVES[direction]}

    async def end(self, body: Json) -> Json:
        snake = self._snakes.pop(protocol.identity(body), None)
        if snake:
            board, me, _ = protocol.from_json(body, snake.ids, may_be_out=True)
            try:
                await snake.run(
                    lambda player: hasattr(player, "end") and player.end(board, me), _seconds(body)
                )
            except (TimeoutError, ValueError) as error:
                self._warn("at the end of a game", error)
        return {}

    def _warn(self, when: str, error: Exception) -> None:
        _log.warning(printable(f"{self._entrant.name} failed {when}: {str(error) or 'too slow'}"))


def _seconds(body: Json) -> float:
    """For a player to think."""
    timeout_ms = body["game"].get("timeout")
    if type(timeout_ms) is not int or timeout_ms <= 0:
        timeout_ms = USUAL_TIMEOUT_MS
    return _THINKING_SHARE * min(timeout_ms, _LONGEST_TIMEOUT_MS) / 1000


def serve(source: object, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Answer until Ctrl-C. `announce` gets the URL once the server listens."""
    server = _Server(Entrant(source))
    server.warm_up()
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


def _endpoint(answer: Callable[[Json], Awaitable[Json]]) -> Callable[..., Awaitable[JSONResponse]]:
    async def endpoint(request: Request) -> JSONResponse:
        try:
            return JSONResponse(await answer(await _json_of(request)))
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
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the body is not JSON: {error}") from None
