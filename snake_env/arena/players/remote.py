"""A player that is a Battlesnake server."""

import copy
import json
import queue
import threading
import time
import uuid
import warnings
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from snake_env.arena.battlesnake import protocol
from snake_env.arena.rules.board import Board
from snake_env.base import checks
from snake_env.base.extras import needs_extra
from snake_env.files import Json

with needs_extra("arena"):
    import httpx

_MAX_ANSWER_BYTES = 2**16


class _Fault(NamedTuple):
    kind: str
    detail: str


_LATE = _Fault("late", "no answer in time")
Answer = Json | _Fault


class Remote:
    """As in the official engine, a server that fails to answer goes straight on.

    `default_moves` counts those moves, as "late", "down" or "nonsense".
    """

    def __init__(self, url: str, timeout_ms: int) -> None:
        try:
            self._url = httpx.URL(url)
            if not self._url.host or (self._url.port or 0) > 65_535:
                raise httpx.InvalidURL("it needs a host, and a port below 65536")
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ValueError(f"{checks.show(url)} is no URL: {error}") from None
        self._timeout_ms = checks.whole_number("timeout", timeout_ms, 1, 600_000)
        self.default_moves: Counter[str] = Counter()
        self.reset()

    def __deepcopy__(self, memo: object) -> "Remote":
        other = copy.copy(self)
        other.default_moves = Counter()
        other.reset()
        return other

    def reset(self) -> None:
        self._game_id = str(uuid.uuid4())
        self._last_seen: Board | None = None

    def act(self, board: Board, me: int) -> int:
        body = protocol.to_json(board, me, self._game_id, self._timeout_ms, board)
        if self._last_seen is None:
            if unknown := board.rules.beyond(protocol.UNDERSTOOD):
                warnings.warn(f"Battlesnake's API can't tell a server of {unknown}", stacklevel=2)
            self._ask("", None)
            self._ask("start", body)
        self._last_seen = board
        answer = self._ask("move", body)
        if isinstance(answer, dict) and answer.get("move") in protocol.MOVES:
            return protocol.MOVES.index(answer["move"])
        fault = answer if isinstance(answer, _Fault) else _Fault("nonsense", checks.show(answer))
        if not self.default_moves:
            message = f"{self._url} gave no move, so it goes straight on ({': '.join(fault)})"
            warnings.warn(message, stacklevel=2)
        self.default_moves[fault.kind] += 1
        return board.headings[me]

    def end(self, board: Board, me: int) -> None:
        if self._last_seen is not None:
            body = protocol.to_json(board, me, self._game_id, self._timeout_ms, self._last_seen)
            self._ask("end", body)

    def _ask(self, path: str, body: Json | None) -> Answer:
        """The answer, or the fault. A thread, since httpx limits each read and not the whole."""
        url = self._url.copy_with(path=f"{self._url.path.rstrip('/')}/{path}")
        client = _client()
        seconds = self._timeout_ms / 1000
        answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        threading.Thread(
            target=lambda: answers.put(_request(client, url, body, seconds)), daemon=True
        ).start()
        try:
            return answers.get(timeout=seconds)
        except queue.Empty:
            return _LATE


@cache
def _client() -> httpx.Client:
    return httpx.Client(trust_env=False, headers={"Accept-Encoding": "identity"})  # no proxies


def _request(client: httpx.Client, url: httpx.URL, body: Json | None, seconds: float) -> Answer:
    deadline = time.monotonic() + seconds
    content = b""
    try:
        with client.stream("POST" if body else "GET", url, json=body, timeout=seconds) as response:
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > _MAX_ANSWER_BYTES:
                    return _Fault("nonsense", f"over {_MAX_ANSWER_BYTES:,} bytes")
                if time.monotonic() > deadline:
                    return _LATE
    except httpx.TimeoutException:
        return _LATE
    except httpx.HTTPError as error:
        return _Fault("down", checks.show(str(error)))
    with suppress(ValueError, RecursionError):
        if response.status_code == 200 and isinstance(answer := json.loads(content), dict):
            return answer
    return _Fault("nonsense", f"status {response.status_code}, {checks.show(content)}")
