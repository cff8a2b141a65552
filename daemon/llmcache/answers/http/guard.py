"""Keeps out web pages, and anyone without the token."""

import base64
import hmac
from collections.abc import Iterable
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from llmcache.answers.http.failures import Failure

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class AccessCheck:
    """Middleware that checks the host, the origin and the token."""

    def __init__(self, app: ASGIApp, *, hosts: Iterable[str], token: str | None) -> None:
        self._app = app
        self._hosts = {*LOOPBACK_NAMES, *(_without_port(host.lower()) for host in hosts)}
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        try:
            self._check_host_and_origin(scope)
            if self._token and scope["path"] != "/healthz":
                _take_token(scope, self._token)
        except Failure as failure:
            app = failure.response()
        await app(scope, receive, send)

    def _check_host_and_origin(self, scope: Scope) -> None:
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"").lower()
        name = _without_port(host.decode("latin-1"))
        # A page that points its own domain at this address still sends that domain.
        if name not in self._hosts and name != scope["server"][0]:
            raise Failure(403, f"The host {name!r} is not this server's. If it is, add it with --allow-host.")
        origin = headers.get(b"origin")
        if origin is not None and origin.lower() not in (b"http://" + host, b"https://" + host):
            raise Failure(403, "Requests from other web pages are refused. Call from your server's code.")


def _without_port(host: str) -> str:
    if host.startswith("["):
        return host[1:].partition("]")[0]
    return host.partition(":")[0] if host.count(":") == 1 else host


def _take_token(scope: Scope, token: bytes) -> None:
    """Removes the header that holds the token, so that it goes to no upstream."""
    others = [header for header in scope["headers"] if not hmac.compare_digest(_offered(*header), token)]
    if len(others) == len(scope["headers"]):
        raise Failure(401, "Send the server's LLMCACHE_SERVE_TOKEN in the x-llmcache-token header.")
    scope["headers"] = others


def _offered(name: bytes, value: bytes) -> bytes:
    if name == b"x-llmcache-token":
        return value
    if name == b"authorization":
        scheme, _, credential = value.partition(b" ")
        if scheme.lower() != b"basic":
            return credential
        with suppress(ValueError):
            return base64.b64decode(credential).partition(b":")[2]
    return b""
