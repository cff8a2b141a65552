"""Relays whole messages between a client and the daemon, and outlives the daemon.

It exits with its client. Once the daemon is gone, the next request starts another, to which the
conversation so far is replayed.
"""

import os
import select
import sys
import time
from contextlib import suppress

from llmcache.bridge.replay import ReplayLog
from llmcache.client.connection import PATIENCE_SECONDS, READ_BYTES, require_alive, send, socket
from llmcache.client.start import connect
from llmcache.errors import Unavailable
from llmcache_protocol.hello import encode_hello

STDIN, STDOUT = 0, 1


def relay(role: str, hello: bytes | None = None) -> None:
    """Serves the client on stdio until it leaves. The default hello names the working folder."""
    with suppress(KeyboardInterrupt, BrokenPipeError):
        _Relay(role, hello or encode_hello(role, os.getcwd())).run()


class Framing:
    """Cuts a byte stream into messages: lines for MCP, `Content-Length` frames for LSP."""

    def __init__(self, role: str) -> None:
        self._has_headers = role == "lsp"
        self._buffer = bytearray()
        self._searched = 0

    def feed(self, data: bytes) -> list[bytes]:
        self._buffer += data
        messages = []
        while 0 < (end := self._end()) <= len(self._buffer):
            messages.append(bytes(self._buffer[:end]))
            del self._buffer[:end]
            self._searched = 0
        return messages

    def wrap(self, body: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body) if self._has_headers else body + b"\n"

    def unwrap(self, message: bytes) -> bytes:
        return message.partition(b"\r\n\r\n")[2] if self._has_headers else message[:-1]

    def _end(self) -> int:
        if not self._has_headers:
            start, self._searched = self._searched, len(self._buffer)
            return self._buffer.find(b"\n", start) + 1
        blank = self._buffer.find(b"\r\n\r\n")
        if blank < 0:
            return 0
        length = self._buffer[:blank].lower().partition(b"content-length:")[2].partition(b"\r")[0].strip()
        return blank + 4 + (int(length) if length.isdigit() and len(length) < 10 else 0)


class _Relay:
    def __init__(self, role: str, hello: bytes) -> None:
        self._role = role
        self._hello = hello
        self._daemon: socket | None = None
        self._from_client, self._from_daemon = Framing(role), Framing(role)
        self._log = ReplayLog()
        self._has_started = False
        self._check_at: float | None = None
        """When to look into the daemon's silence, if a request is unanswered then."""

    def run(self) -> None:
        sources: list[int | socket] = [STDIN]
        while True:
            watched = [*sources, self._daemon] if self._daemon else sources
            timeout = self._check_at and max(0, self._check_at - time.monotonic())
            ready = select.select(watched, [], [], timeout)[0]
            if self._daemon in ready:
                self._read_daemon()
            if STDIN in ready and not self._read_client():
                break
            if self._check_at and self._check_at <= time.monotonic():
                self._check_daemon()
        self._finish()

    def _check_daemon(self) -> None:
        self._check_at = None
        if self._daemon and self._log.is_waiting():
            try:
                require_alive(self._daemon)
            except Unavailable as error:
                self._fail(error)
            except OSError:
                self._recover()
            self._check_at = time.monotonic() + PATIENCE_SECONDS

    def _read_client(self) -> bool:
        data = os.read(STDIN, READ_BYTES)
        for message in self._from_client.feed(data):
            self._log.record(self._from_client.unwrap(message), from_client=True)
            if self._role == "lsp" and self._log.exit_status is not None:
                sys.exit(self._log.exit_status)
            if not self._has_started:
                self._has_started = True
                self._open(message)
            elif self._daemon:
                self._send(message)
            else:
                self._recover()
        return bool(data)

    def _read_daemon(self) -> None:
        assert self._daemon
        try:
            data = self._daemon.recv(READ_BYTES)
        except OSError:
            data = b""
        self._check_at = time.monotonic() + PATIENCE_SECONDS
        if not data:
            self._recover()
        for message in self._from_daemon.feed(data):
            if not self._log.is_replayed(body := self._from_daemon.unwrap(message)):
                _write(message)
                self._log.record(body, from_client=False)

    def _finish(self) -> None:
        """Relays the last replies to a client that has closed stdin: `echo request | llmcache mcp`."""
        while self._daemon and self._log.is_waiting():
            if not select.select([self._daemon], [], [], 2)[0]:
                return
            self._read_daemon()

    def _recover(self) -> None:
        """Reconnects, but only if a request is waiting, so that `llmcache stop` stays stopped."""
        self._disconnect()
        self._refuse(self._log.give_up("The llmcache daemon keeps stopping. See `llmcache status`."))
        if self._log.is_waiting():
            self._open(b"".join(map(self._from_client.wrap, self._log.replay())))

    def _open(self, messages: bytes) -> None:
        try:
            self._daemon = connect(self._hello)
        except (Unavailable, OSError) as error:
            self._fail(error)
        else:
            self._send(messages)

    def _send(self, messages: bytes) -> None:
        assert self._daemon
        try:
            send(self._daemon, messages)
        except Unavailable as error:
            self._fail(error)
        except OSError:
            self._recover()
        self._check_at = self._check_at or time.monotonic() + PATIENCE_SECONDS

    def _fail(self, error: Exception) -> None:
        """Answers every waiting request with the error. The next request tries again."""
        self._disconnect()
        os.write(2, f"llmcache: {error}\n".encode(errors="replace"))
        self._refuse(self._log.give_up(str(error), attempts=0))

    def _disconnect(self) -> None:
        if self._daemon:
            self._daemon.close()
        self._daemon, self._from_daemon, self._check_at = None, Framing(self._role), None

    def _refuse(self, errors: list[bytes]) -> None:
        for body in errors:
            _write(self._from_client.wrap(body))


def _write(message: bytes) -> None:
    view = memoryview(message)
    while view:
        try:
            view = view[os.write(STDOUT, view) :]
        except BlockingIOError:
            select.select([], [STDOUT], [])
