"""Makes a control request, to which the daemon sends any number of events and then one reply."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

from llmcache.client.connection import receive, send, socket
from llmcache.errors import LlmcacheError, Unavailable


def request(
    connection: socket,
    method: str,
    params: dict[str, Any],
    on_event: Callable[[Any], None] | None = None,
    *,
    data: bool = False,
) -> Any:
    """Returns the request's result. Closes the connection, which cancels a request that is still running."""
    with closing(connection):
        for message in _exchange(connection, {"method": method, "params": params, "data": data}):
            if "error" in message:
                raise LlmcacheError(message["error"])
            if "result" in message:
                return message["result"]
            if on_event:
                on_event(message["event"])
    raise Unavailable("The daemon stopped before it answered. Run the command again.")


def _exchange(connection: socket, message: object) -> Iterator[Any]:
    """Sends a message, and yields those that come back until the daemon hangs up."""
    with suppress(OSError):
        send(connection, json.dumps(message).encode() + b"\n")
        pending = bytearray()
        while data := receive(connection):
            pending += data
            if b"\n" in data:
                *lines, pending = pending.split(b"\n")
                yield from map(json.loads, lines)
