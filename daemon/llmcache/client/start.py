"""Starts the daemon when a client finds none."""

import os
import select
import sys
import time

from llmcache.client.connection import PATIENCE_SECONDS, connect_if_running, require_not_suspended, socket
from llmcache.client.locks import unreachable_daemon
from llmcache.errors import Unavailable
from llmcache_protocol.endpoint import places, socket_path, state_folder

# The daemon inherits only what finds git, git's settings and the model cache: never a key or an endpoint.
INHERITED = ("HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_", "SSL_CERT_")
# Enough to verify a large store after a crash.
START_SECONDS = 60


def connect(hello: bytes) -> socket:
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


def _check_start(path: str, began: float) -> None:
    """Raises Unavailable, with the cause, if a start that is taking long is not going to end."""
    if (waited := time.monotonic() - began) > PATIENCE_SECONDS:
        if pid := unreachable_daemon(path):
            require_not_suspended(pid)
        if waited > START_SECONDS:
            raise Unavailable(
                f"The daemon{f' (pid {pid})' if pid else ''} did not start in {START_SECONDS} s. "
                f"Run `llmcache stop`, and see its log, by default in {state_folder()}/logs."
            )


def _start_daemon(path: str, began: float) -> None:
    """Starts a daemon, and returns once it listens or has found that another holds the lock."""
    environment = {name: value for name, value in os.environ.items() if name.startswith(INHERITED)}
    search_path = os.environ.get("PATH", os.defpath).split(os.pathsep)
    environment |= places() | {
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
