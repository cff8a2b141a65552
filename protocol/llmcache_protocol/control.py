"""The client's side of a control connection: one request, any number of events, one reply."""

from __future__ import annotations

import _socket
import json

from llmcache_protocol.endpoint import Unavailable, receive, send

# Importing `typing` would add a tenth to the run time of a command.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any


class Failed(Exception):
    """The daemon's refusal, in words for the user."""


def request(
    connection: _socket.socket,
    method: str,
    params: dict[str, Any],
    on_event: Callable[[Any], None] | None = None,
    *,
    data: bool = False,
) -> Any:
    """The request's result. Closes the connection, which cancels the request if it is still running."""
    try:
        for message in _exchange(connection, {"method": method, "params": params, "data": data}):
            if "error" in message:
                raise Failed(message["error"])
            if "result" in message:
                return message["result"]
            if on_event:
                on_event(message["event"])
    finally:
        connection.close()
    raise Unavailable("The daemon stopped before it answered. Run the command again.")


def _exchange(connection: _socket.socket, message: object) -> Iterator[Any]:
    """Sends a message, and yields those that come back until the daemon hangs up."""
    try:
        send(connection, json.dumps(message).encode() + b"\n")
        pending = bytearray()
        while data := receive(connection):
            pending += data
            if b"\n" in data:
                *lines, pending = pending.split(b"\n")
                yield from map(json.loads, lines)
    except OSError:
        return
