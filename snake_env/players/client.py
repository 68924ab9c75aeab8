"""Asking Battlesnake servers, all at once, as the official CLI's client does."""

import asyncio
import json
import os
import threading
import time
from collections.abc import Sequence
from contextlib import aclosing
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy

from snake_env.base import checks
from snake_env.base.extras import needs_extra
from snake_env.base.files import Json
from snake_env.players.answers import Answer, Question, fields_in

with needs_extra("arena"):
    import httpx

_MAX_ANSWER_BYTES = 2**16
_MOST_REQUESTS = 10  # for one question, with its redirects


def check_url(url: str) -> None:
    try:
        parsed = httpx.URL(url)
        if not parsed.host or (parsed.port or 0) > 65_535:
            raise httpx.InvalidURL("it needs a host, and a port below 65536")
    except (httpx.InvalidURL, UnicodeError) as error:
        raise ValueError(f"{checks.show(url)} is no URL: {error}") from None


def ask(questions: Sequence[Question]) -> list[Answer]:
    """Each has its own deadline for the whole exchange, so no server can delay another."""
    loop, client = _connection(os.getpid())
    futures = [asyncio.run_coroutine_threadsafe(_ask(client, each), loop) for each in questions]
    return [future.result() for future in futures]


@cache
def _connection(process: int) -> tuple[asyncio.AbstractEventLoop, httpx.AsyncClient]:
    """A loop in a thread, since a notebook runs its own. Threads don't survive a fork."""
    try:
        certificates = httpx.create_ssl_context()
    except OSError as error:
        raise ValueError(f"can't read the certificates of SSL_CERT_FILE: {error}") from None
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop, httpx.AsyncClient(
        trust_env=False,  # no proxies
        verify=certificates,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # all bots share the client
        headers={"Accept-Encoding": "identity"},
        timeout=None,
    )


async def _ask(client: httpx.AsyncClient, question: Question) -> Answer:
    request = _request(client, question)
    began = time.monotonic()
    fields: Json = {}
    fault = "", ""
    try:
        async with asyncio.timeout(question.seconds):
            fields = fields_in(await _content(client, request))
    except TimeoutError:
        fault = "late", "no answer in time"
    except httpx.HTTPError as error:
        fault = "down", checks.show(str(error))
    except (ValueError, httpx.InvalidURL, ExceptionGroup) as error:  # two for a bad redirect
        fault = "nonsense", str(error)
    return Answer(int(1000 * min(time.monotonic() - began, question.seconds)), fields, *fault)


def _request(client: httpx.AsyncClient, question: Question) -> httpx.Request:
    base = httpx.URL(str(question.bot))
    folder, mark, query = base.raw_path.partition(b"?")
    url = base.copy_with(
        raw_path=b"%b/%b" % (folder.rstrip(b"/"), question.path.encode()) + mark + query
    )
    if question.body is None:
        return client.build_request("GET", url)
    content = json.dumps(question.body)  # as ASCII, since a shout may hold half a character
    return client.build_request(
        "POST", url, content=content, headers={"Content-Type": "application/json"}
    )


async def _content(client: httpx.AsyncClient, request: httpx.Request) -> bytes:
    """It follows redirects itself, since httpx would read each one's body without a limit."""
    for _ in range(_MOST_REQUESTS):
        async with aclosing(await client.send(request, stream=True)) as response:
            if response.next_request:
                request = response.next_request
                continue
            content = b""
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > _MAX_ANSWER_BYTES:
                    raise ValueError(f"over {_MAX_ANSWER_BYTES:,} bytes")
        if response.status_code != 200:
            raise ValueError(f"status {response.status_code}, {checks.show(content)}")
        return content
    raise ValueError(f"over {_MOST_REQUESTS} redirects")
