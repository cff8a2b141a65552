"""Calls the two providers, and relays their replies as they arrive."""

import asyncio
import logging
import socket
from collections.abc import AsyncGenerator, AsyncIterable, Iterable
from contextlib import aclosing
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from starlette.types import Receive, Scope, Send
from yarl import URL

from llmcache.answers.http.failures import Failure
from llmcache.errors import ConfigError
from llmcache.system import TCP_IDLE_SECONDS

CONNECT_SECONDS = 30
# A long call is silent until it ends, and routers forget a silent connection after a few minutes.
PROBE_SECONDS = 60
HOP_BY_HOP = {b"connection", b"keep-alive", b"te", b"trailer", b"transfer-encoding", b"upgrade"}
NOT_SENT = HOP_BY_HOP | {b"host", b"expect", b"proxy-authorization", b"proxy-connection"}
# Both providers share this origin, so one's cookies would be sent to the other.
NOT_RETURNED = HOP_BY_HOP | {b"set-cookie", b"alt-svc", b"strict-transport-security"}

Headers = list[tuple[bytes, bytes]]
log = logging.getLogger(__name__)


class Head(NamedTuple):
    status: int
    headers: Headers


Parts = AsyncGenerator[Head | bytes, None]
"""A reply: its head, then its body in pieces. It raises `Failure` if it cannot go on."""


class Upstream:
    """One provider. Make it inside the event loop."""

    def __init__(self, url: str, *, anthropic: bool, timeout: float) -> None:
        self.anthropic = anthropic
        self._option = "--anthropic-url" if anthropic else "--openai-url"
        try:
            base = URL(url)
        except ValueError:
            base = URL()
        if base.scheme not in ("http", "https") or not base.host or base.user or base.password or base.query:
            raise ConfigError(f"{self._option} takes an http or https URL with no password or query.")
        self._origin = str(base.origin())
        # As in each SDK's `base_url`: OpenAI's path stands for "/v1", and Anthropic's comes before it.
        path = base.raw_path.rstrip("/")
        self._v1 = path.removesuffix("/v1") + "/v1" if anthropic else path or "/v1"
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                ssl=base.scheme == "http" or httpx2.create_ssl_context(),
                socket_factory=_probed_socket,
            ),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=timeout),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            # aiohttp's own `trust_env` would also add credentials from ~/.netrc.
            proxy=None if proxy_bypass(base.host) else getproxies().get(base.scheme),
        )

    def url(self, scope: Scope) -> str:
        path: str = scope["raw_path"].decode("latin-1")
        query: str = scope["query_string"].decode("latin-1")
        return self._origin + self._v1 + path.removeprefix("/v1") + (query and "?" + query)

    async def call(self, scope: Scope, body: bytes | AsyncIterable[bytes] | None, *, plain: bool) -> Parts:
        """Yields the provider's reply. With `plain`, its body is never compressed."""
        headers = _end_to_end(scope["headers"], NOT_SENT | {b"accept-encoding"} if plain else NOT_SENT)
        if plain:
            headers.append((b"accept-encoding", b"identity"))
        try:
            async with self._session.request(
                scope["method"],
                URL(self.url(scope), encoded=True),
                headers=[(name.decode(), value.decode(errors="replace")) for name, value in headers],
                data=body,
                allow_redirects=False,
                auto_decompress=plain,
            ) as response:
                decoded = plain and "content-encoding" in response.headers
                dropped = NOT_RETURNED | {b"content-encoding", b"content-length"} if decoded else NOT_RETURNED
                received = [(name.lower(), value) for name, value in response.raw_headers]
                yield Head(response.status, _end_to_end(received, dropped))
                async for chunk in response.content.iter_any():
                    yield chunk
        except aiohttp.SocketTimeoutError:
            raise Failure(504, f"{self._origin} went silent. Try again, or raise --timeout.") from None
        except aiohttp.ClientError as error:
            # The text of the other errors can quote the request.
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            advice = f"Try again, or check {self._option}."
            raise Failure(502, f"The call to {self._origin} failed ({cause}). {advice}") from None

    async def aclose(self) -> None:
        await self._session.close()


async def relay(parts: Parts, added: Headers, receive: Receive, send: Send) -> None:
    """Sends a reply on, and closes it as soon as the client leaves: the provider then stops billing."""

    async def expire_on_disconnect() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        deadline.reschedule(0)

    started = False
    watcher = asyncio.create_task(expire_on_disconnect())
    try:
        async with aclosing(parts), asyncio.timeout(None) as deadline:
            async for part in parts:
                if isinstance(part, Head):
                    started = True
                    headers = part.headers + added
                    await send({"type": "http.response.start", "status": part.status, "headers": headers})
                else:
                    await send({"type": "http.response.body", "body": part, "more_body": True})
            await send({"type": "http.response.body"})
    except TimeoutError:
        pass
    except Failure as failure:
        log.warning("%s", failure)
        # Past the head, returning drops the connection, so the client sees the break that we saw.
        if not started:
            raise
    finally:
        watcher.cancel()


def _end_to_end(headers: Iterable[tuple[bytes, bytes]], dropped: set[bytes]) -> Headers:
    named = dict(headers).get(b"connection", b"").lower().replace(b",", b" ").split()
    return [
        (name, value)
        for name, value in headers
        if name not in dropped and name not in named and not name.startswith(b"x-llmcache-")
    ]


def _probed_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    connection.setsockopt(socket.IPPROTO_TCP, TCP_IDLE_SECONDS, PROBE_SECONDS)
    return connection
