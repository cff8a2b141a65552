"""Talks to a running daemon, and tells a slow one from one that is suspended or stuck."""

import os
import select
from _socket import AF_UNIX
from _socket import socket as socket
from contextlib import suppress

from llmcache.errors import Unavailable
from llmcache_protocol.endpoint import ShortPath, run_folder
from llmcache_protocol.hello import encode_hello

# After this long a silence, a client finds out whether the daemon is suspended or stuck.
PATIENCE_SECONDS = 2
# A working daemon answers a ping in milliseconds. This leaves room for one that is swapped out.
STUCK_SECONDS = 15
READ_BYTES = 1 << 16


def connect_if_running(path: str, hello: bytes) -> socket | None:
    """Connects to a socket and sends `hello`. Each use of the connection times out after PATIENCE_SECONDS."""
    connection = socket(AF_UNIX)
    connection.settimeout(PATIENCE_SECONDS)
    try:
        with ShortPath(path) as short:
            connection.connect(short)
        connection.sendall(hello)
    except OSError:
        connection.close()
        return None
    return connection


def send(connection: socket, data: bytes) -> None:
    """Sends all of the data. Raises Unavailable if the daemon is suspended or stuck."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[connection.send(rest) :]
        except TimeoutError:
            require_alive(connection, sending=True)


def receive(connection: socket) -> bytes:
    """Waits for data, or for the end. Raises Unavailable if the daemon is suspended or stuck."""
    while True:
        try:
            return connection.recv(READ_BYTES)
        except TimeoutError:
            require_alive(connection)


def require_alive(connection: socket, *, sending: bool = False) -> None:
    """Returns once the daemon behind a silent connection shows life. Raises Unavailable if it does not."""
    from llmcache.system import peer_process

    pid = peer_process(connection)
    path = os.path.join(run_folder(), os.path.basename(connection.getpeername()))
    ping = connect_if_running(path, encode_hello("control", "/") + b'{"method":"ping"}\n')
    try:
        answers = [ping] if ping and peer_process(ping) == pid else []
        watched = (answers, [connection]) if sending else ([connection, *answers], [])
        # The ping goes first, so that a slow request does not cost a bridge the memory of psutil.
        for seconds in (1, STUCK_SECONDS - 1):
            if any(select.select(*watched, [], seconds)):
                return
            require_not_suspended(pid)
        raise Unavailable(
            f"The daemon (pid {pid}) is stuck: it has answered nothing for {STUCK_SECONDS} s. "
            "Run `llmcache stop`, which ends it; the next request starts another."
        )
    finally:
        if ping:
            ping.close()


def require_not_suspended(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        if psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            raise Unavailable(
                f"The daemon (pid {pid}) is suspended. "
                f"Resume it with `kill -CONT {pid}`, or end it with `llmcache stop`."
            )
