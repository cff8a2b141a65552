"""Finds a daemon that cannot be reached, by the lock file in which it has written its id."""

import fcntl
import os
import time
from contextlib import suppress

from llmcache.client.connection import PATIENCE_SECONDS, connect_if_running
from llmcache.errors import Unavailable
from llmcache_protocol.endpoint import lock_path, run_folder


def sign_lock(descriptor: int) -> None:
    """Writes this process's id and host into the lock file that it holds."""
    # Written in place, which needs no new block. A full disk must not keep the daemon from running `gc`.
    with suppress(OSError):
        os.ftruncate(descriptor, os.pwrite(descriptor, f"{os.getpid()} {os.uname().nodename}\n".encode(), 0))


def unreachable_daemons(but: str = "") -> list[int]:
    """Finds the unreachable daemons of every build, apart from the one whose socket is `but`."""
    try:
        locks = [name for name in os.listdir(run_folder()) if name.endswith(".lock")]
    except OSError:
        return []
    sockets = (f"{run_folder()}/{name.removesuffix('.lock')}.sock" for name in locks)
    return [pid for socket in sockets if socket != but and (pid := unreachable_daemon(socket))]


def unreachable_daemon(socket: str) -> int | None:
    """Finds a daemon that holds a socket's lock but does not listen. Raises if it is on another host."""
    path = lock_path(socket)
    # A daemon that has just taken the lock has yet to sign it.
    for _ in range(20):
        if (record := _record_if_held(path)) is None:
            return None
        if connection := connect_if_running(socket, b""):
            connection.close()
            return None
        pid, _space, host = record.strip().partition(" ")
        if pid.isdecimal() and is_daemon(int(pid), holding=path):
            return int(pid)
        time.sleep(PATIENCE_SECONDS / 20)
    is_named = pid.isdecimal() and host not in ("", os.uname().nodename)
    holder = f"a daemon on the host {host} (pid {pid})" if is_named else "another host or container"
    raise Unavailable(
        f"{path} is locked by {holder}, and hosts cannot share a state folder. "
        "Set LLMCACHE_HOME to a folder on this host's own disk, or run `llmcache stop` on the other."
    )


def _record_if_held(path: str) -> str | None:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return lock.readline(300)
    return None


def is_daemon(pid: int, *, holding: str = "") -> bool:
    """Checks that an id, which may be another host's or have been reused, is that of a living daemon."""
    import psutil

    with suppress(psutil.Error, OverflowError):
        process = psutil.Process(pid)
        if process.cmdline()[-2:] == ["-m", "llmcache.server"]:
            return not holding or os.path.realpath(holding) in (file.path for file in process.open_files())
    return False
