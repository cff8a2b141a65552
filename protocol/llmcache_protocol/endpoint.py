"""Where the daemon listens, and how a client reaches it, starting it if need be.

Every bridge and command imports this, so it imports next to nothing: `socket` alone would cost 5 ms.
"""

import _socket
import os
import select
import sys
import time
import zlib

# Settings that say where things are kept. They name the daemon, so that none runs on another's.
PLACES = ("LLMCACHE_DB", "LLMCACHE_LOG_DIR")
# All else that the daemon inherits: what finds git, git's settings and the model cache. No key or endpoint.
INHERITED = ("HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_", "SSL_CERT_")
# Enough to verify a large store after a crash.
START_SECONDS = 60
# After this long a silence, a client finds out whether the daemon is suspended or stuck.
PATIENCE_SECONDS = 2
# A larger buffer would be mapped afresh for each read.
READ_BYTES = 1 << 16
# `sun_path` holds 104 bytes on macOS and 108 on Linux.
LONGEST_SOCKET_PATH = 100


class Unavailable(Exception):
    """The daemon cannot be started or reached."""


def connect(hello: bytes) -> _socket.socket:
    """Connects to the daemon, starting it if need be, and sends `hello`."""
    path, began, next_start = socket_path(), time.monotonic(), 0.0
    while (connection := connect_if_running(path, hello)) is None:
        if time.monotonic() < next_start:
            time.sleep(0.01)
        else:
            _check_start(path, began)
            _start_daemon(path, began)
            next_start = time.monotonic() + 0.5
    return connection


def connect_if_running(path: str, hello: bytes) -> _socket.socket | None:
    """Connects to a socket and sends `hello`. Each use of the connection times out after PATIENCE_SECONDS."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    connection.settimeout(PATIENCE_SECONDS)
    try:
        with ShortPath(path) as short:
            connection.connect(short)
        connection.sendall(hello)
    except OSError:
        connection.close()
        return None
    return connection


def is_listening(path: str) -> bool:
    if connection := connect_if_running(path, b""):
        connection.close()
    return connection is not None


def send(connection: _socket.socket, data: bytes) -> None:
    """Sends all of the data. Raises Unavailable if the daemon is suspended or stuck."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[connection.send(rest) :]
        except TimeoutError:
            from llmcache_protocol.liveness import require_alive

            require_alive(connection, sending=True)


def receive(connection: _socket.socket) -> bytes:
    """Waits for data, or for the end. Raises Unavailable if the daemon is suspended or stuck."""
    while True:
        try:
            return connection.recv(READ_BYTES)
        except TimeoutError:
            from llmcache_protocol.liveness import require_alive

            require_alive(connection)


def peer_process(connection: _socket.socket) -> int:
    """Asks the kernel for the id of the process at the other end of a Unix socket."""
    if sys.platform == "darwin":
        return connection.getsockopt(0, 2)  # SOL_LOCAL, LOCAL_PEERPID
    credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[:4], sys.byteorder)


def state_folder() -> str:
    return _absolute(os.environ.get("LLMCACHE_HOME") or "~/.llmcache")


def socket_path() -> str:
    """Named by build, so that two installs never restart each other."""
    installed = os.stat(__file__)
    build = (sys.prefix, os.path.realpath(__file__), installed.st_ino, installed.st_mtime_ns, _places())
    return os.path.join(state_folder(), "run", f"{zlib.crc32(ascii(build).encode()):08x}.sock")


class ShortPath:
    """Makes a socket's path short enough to use, by stepping into its folder for the moment."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._previous: int | None = None

    def __enter__(self) -> str:
        if len(os.fsencode(self._path)) <= LONGEST_SOCKET_PATH:
            return self._path
        previous = os.open(".", os.O_RDONLY)
        try:
            os.chdir(os.path.dirname(self._path))
        except OSError:
            os.close(previous)
            raise
        self._previous = previous
        return os.path.basename(self._path)

    def __exit__(self, *_: object) -> None:
        if self._previous is not None:
            os.fchdir(self._previous)
            os.close(self._previous)


def _check_start(path: str, began: float) -> None:
    """Raises Unavailable, with the cause, if a start that is taking long is not going to end."""
    if (waited := time.monotonic() - began) > PATIENCE_SECONDS:
        from llmcache_protocol.liveness import require_awake, unreachable_daemon

        if pid := unreachable_daemon(path):
            require_awake(pid)
        if waited > START_SECONDS:
            raise Unavailable(
                f"The daemon{f' (pid {pid})' if pid else ''} did not start in {START_SECONDS} s. "
                f"Run `llmcache stop`, and see its log, by default in {state_folder()}/logs."
            )


def _start_daemon(path: str, began: float) -> None:
    """Returns once the new daemon listens, or has found that another holds the lock."""
    environment = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
    search_path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    environment |= _places() | {
        "LLMCACHE_HOME": state_folder(),
        # Else glibc keeps a heap for each thread, and what one has freed is no use to the rest.
        "MALLOC_ARENA_MAX": "1",
        "PATH": os.pathsep.join(filter(os.path.isabs, search_path)),
    }
    reading, writing = os.pipe()
    # The shell exits at once, which takes the daemon out of the client's process tree. A fork of Python would
    # too, but on macOS a process that has forked may not use FSEvents until it has called exec.
    detach = ["sh", "-c", 'cd /; "$@" 2>&1 &', "sh"]
    shell = os.posix_spawn(
        "/bin/sh",
        [*detach, sys.executable, "-P", "-X", "utf8", "-m", "llmcache.server"],
        environment,
        file_actions=[
            (os.POSIX_SPAWN_DUP2, writing, 1),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ],
    )
    os.close(writing)
    os.waitpid(shell, 0)
    with open(reading, encoding="utf-8", errors="replace") as output:
        while not select.select([output], [], [], PATIENCE_SECONDS)[0]:
            _check_start(path, began)
        if complaint := output.read().strip():
            raise Unavailable(complaint)


def _places() -> dict[str, str]:
    return {name: _absolute(os.environ[name]) for name in PLACES if os.environ.get(name)}


def _absolute(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
