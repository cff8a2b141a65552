"""Proxies chat requests: serves a stored reply, else joins a call in flight, else makes one."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from typing import Any, NamedTuple

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from llmcache.answers import Cache
from llmcache.answers.chat import ChatQuery, chat_query
from llmcache.answers.contract import Options
from llmcache.answers.http.failures import read_body
from llmcache.answers.http.in_flight import InFlightRequest
from llmcache.answers.http.replies import StoredReply
from llmcache.answers.http.upstream import Parts, Upstream, relay

# In every scope, so that a release never meets a reply stored in another form.
FORMAT = 1
MESSAGES = "/v1/messages"
COMPLETIONS = "/v1/chat/completions"
# Headers about the transport, the client library or tracing. Any other may change the reply.
OUTSIDE_THE_SCOPE = re.compile(
    rb"accept(-encoding)?|baggage|cache-control|connection|content-(length|type)|expect|forwarded|host"
    rb"|idempotency-key|keep-alive|sentry-trace|trace(parent|state)|transfer-encoding|user-agent|via"
    rb"|x-(client-)?request-id|x-forwarded-(for|host|port|proto)|x-real-ip|x-stainless-.*"
    rb"|x-llmcache-(token|tenant-id|user-id|session-id)"
)
# With these the provider keeps or changes something on its side, or reads the live world.
STATEFUL_FIELDS = ("audio", "container", "mcp_servers", "store", "thread", "web_search_options")


class ServerSettings(NamedTuple):
    """The options of `llmcache serve`."""

    anthropic_url: str
    openai_url: str
    timeout: float
    semantic: bool
    measure: bool
    ttl: float
    hosts: list[str]
    token: str | None


class Proxy:
    def __init__(self, cache: Cache, anthropic: Upstream, openai: Upstream, settings: ServerSettings) -> None:
        self._cache = cache
        self._anthropic = anthropic
        self._openai = openai
        self._settings = settings
        self._in_flight: dict[str, InFlightRequest] = {}
        self._storing: dict[asyncio.Task[None], ChatQuery] = {}
        outcomes = ("would_hit",) if settings.measure else ("hit", "shared")
        tokens = "input_tokens_repeated", "output_tokens_repeated"
        self.counts = dict.fromkeys((*outcomes, "miss", "bypass", *tokens), 0)
        """Requests by outcome, and the tokens of the replies that were, or would have been, repeated."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        upstream = self._upstream_for(request)
        if scope["method"] != "POST" or scope["path"] not in (MESSAGES, COMPLETIONS):
            return await _pass_through(request, upstream, send)
        body = await read_body(request)
        directives = ",".join(request.headers.getlist("cache-control")).lower()
        query = None if "no-store" in directives else self._query(request, body, upstream)
        if query is None:
            return await self._relay("bypass", upstream.call(scope, body, plain=False), receive, send)

        key = repr(query)
        fresh_within = _oldest_acceptable(directives)
        reply, match = await self._find(query, key) if fresh_within else (None, "")
        if reply and time.time() - reply.received_at > fresh_within:
            reply = None
        if reply:
            self.counts["input_tokens_repeated"] += reply.input_tokens
            self.counts["output_tokens_repeated"] += reply.output_tokens
        if self._settings.measure and (reply or (fresh_within and key in self._in_flight)):
            return await self._relay("would_hit", upstream.call(scope, body, plain=False), receive, send)
        if reply:
            return await self._replay(reply, match, send)
        if fresh_within and key in self._in_flight:
            return await self._relay("shared", self._in_flight[key].follow(), receive, send)
        call = self._start(query, key, upstream, upstream.call(scope, body, plain=True))
        return await self._relay("miss", call.follow(), receive, send)

    async def wait_for_writes(self) -> None:
        """Waits until the replies that clients already have are in the store."""
        if self._storing:
            await asyncio.wait(list(self._storing))

    def _upstream_for(self, request: Request) -> Upstream:
        path = request.scope["path"]
        # Neither an escaped prefix nor a step up may lead outside the upstream's URL.
        if not request.scope["raw_path"].startswith(b"/v1/") or ".." in path.split("/"):
            raise HTTPException(404)
        if path.startswith((MESSAGES, COMPLETIONS)):
            return self._anthropic if path.startswith(MESSAGES) else self._openai
        # Both have /v1/models and /v1/files, and one's key must never reach the other.
        marked = any(name.startswith("anthropic-") or name == "x-api-key" for name in request.headers)
        is_anthropic = marked or "sk-ant-" in request.headers.get("authorization", "")
        return self._anthropic if is_anthropic else self._openai

    def _query(self, request: Request, body: bytes, upstream: Upstream) -> ChatQuery | None:
        """Returns what to look up, or None to bypass. The provider explains a malformed request."""
        headers = [header for header in request.headers.raw if not OUTSIDE_THE_SCOPE.fullmatch(header[0])]
        envelope = FORMAT, self._settings.measure, upstream.url(request.scope), sorted(headers)
        options = Options(
            tenant_id=_text(request, "x-llmcache-tenant-id"),
            user_id=_text(request, "x-llmcache-user-id"),
            session_id=_text(request, "x-llmcache-session-id") or None,
        )
        try:
            fields = {"stream": False} | msgspec.json.decode(body, type=dict[str, Any])
            messages = msgspec.convert(fields.pop("messages", None), list[dict[str, Any]])
            if any(fields.get(name) not in (None, False, []) for name in STATEFUL_FIELDS):
                return None
            scope = [envelope, sorted(fields.items())]
            return chat_query(messages, scope, options, semantic=self._settings.semantic)
        except (ValueError, RecursionError):
            return None

    async def _find(self, query: ChatQuery, key: str) -> tuple[StoredReply | None, str]:
        """Returns the reply to repeat, if any, and how it matched."""
        # A reply that has arrived is good before it reaches the store.
        if key in self._in_flight:
            return self._in_flight[key].whole_reply(), "exact"
        if earlier := [task for task, other in self._storing.items() if _waits_for(query, other)]:
            await asyncio.wait(earlier)
        found = await asyncio.to_thread(self._cache.lookup, query[0], **query[1])
        reply = StoredReply.decode(found.response) if found.response else None
        return reply, "exact" if found.reason == "exact" else "semantic"

    def _start(self, query: ChatQuery, key: str, upstream: Upstream, parts: Parts) -> InFlightRequest:
        """Starts a call that others may join, and stores its reply when it ends."""

        def stop_sharing() -> None:
            if self._in_flight.get(key) is call:
                del self._in_flight[key]

        def store(reading: asyncio.Task[StoredReply | None]) -> None:
            if not reading.cancelled() and (reply := reading.result()):
                earlier = [task for task, other in self._storing.items() if other == query]
                task = asyncio.create_task(self._store(query, reply, earlier))
                self._storing[task] = query
                task.add_done_callback(self._storing.pop)
                task.add_done_callback(lambda _: stop_sharing())

        call = InFlightRequest(parts, anthropic=upstream.anthropic, stop_sharing=stop_sharing)
        call.reading.add_done_callback(store)
        self._in_flight[key] = call
        return call

    async def _store(self, query: ChatQuery, reply: StoredReply, earlier: list[asyncio.Task[None]]) -> None:
        # Otherwise the reply that `no-cache` was to replace could be written last.
        await asyncio.gather(*earlier, return_exceptions=True)
        text = reply.encode(with_body=not self._settings.measure)
        await asyncio.to_thread(self._cache.set, query[0], text, ttl_seconds=self._settings.ttl, **query[1])

    async def _replay(self, reply: StoredReply, match: str, send: Send) -> None:
        self.counts["hit"] += 1
        body = reply.body.encode()
        fields = reply.headers | {
            "content-length": len(body),
            "age": max(0, int(time.time() - reply.received_at)),
            "x-llmcache-cache": "hit",
            "x-llmcache-match": match,
        }
        headers = [(name.encode(), str(value).encode()) for name, value in fields.items()]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    async def _relay(self, outcome: str, parts: Parts, receive: Receive, send: Send) -> None:
        self.counts[outcome] += 1
        await relay(parts, [(b"x-llmcache-cache", outcome.replace("_", "-").encode())], receive, send)


async def _pass_through(request: Request, upstream: Upstream, send: Send) -> None:
    """Relays a request uncached, and as it comes: an upload may be hundreds of megabytes."""
    uploaded = asyncio.Event()

    async def upload() -> AsyncIterator[bytes]:
        try:
            async for chunk in request.stream():
                yield chunk
        finally:
            uploaded.set()

    async def receive_after_upload() -> Message:
        if has_body:
            await uploaded.wait()
        return await request.receive()

    has_body = request.headers.get("content-length", "0") != "0" or "transfer-encoding" in request.headers
    parts = upstream.call(request.scope, upload() if has_body else None, plain=False)
    await relay(parts, [(b"x-llmcache-cache", b"bypass")], receive_after_upload, send)


def _waits_for(query: ChatQuery, being_stored: ChatQuery) -> bool:
    """Tells whether a lookup needs a pending write: its session's last turn, or maybe its answer."""
    one, other = query[1], being_stored[1]
    same_session = one["session_id"] is not None and one["session_id"] == other["session_id"]
    return same_session or query == being_stored or (not one["exact"] and one["scope"] == other["scope"])


def _oldest_acceptable(directives: str) -> float:
    """Returns the greatest age in seconds that the client takes. At 0 it wants a new reply."""
    if "no-cache" in directives:
        return 0
    limit = re.search(r"max-age=(\d+)", directives)
    return float(limit[1] if limit else "inf")


def _text(request: Request, header: str) -> str | None:
    """Reads a header as UTF-8, so that it names the same tenant or user as in the API."""
    value = request.headers.get(header)
    return value and value.encode("latin-1").decode(errors="surrogateescape")
