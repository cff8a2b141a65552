"""Finding out why a daemon is silent, or cannot be reached. Bridges import this only then."""

import _socket
import fcntl
import os
import select
from contextlib import suppress

from llmcache_protocol.endpoint import (
    PATIENCE_SECONDS,
    Unavailable,
    connect_if_running,
    is_listening,
    peer_process,
    state_folder,
)
from llmcache_protocol.hello import encode_hello

# A working daemon answers a ping in milliseconds. This leaves room for one that is swapped out.
STUCK_SECONDS = 15


def require_alive(connection: _socket.socket, *, sending: bool = False) -> None:
    """Returns once the daemon behind a silent connection shows life. Raises Unavailable if it does not."""
    pid = peer_process(connection)
    path = os.path.join(state_folder(), "run", os.path.basename(connection.getpeername()))
    ping = connect_if_running(path, encode_hello("control", "/") + b'{"method":"ping"}\n')
    try:
        answers = [ping] if ping and peer_process(ping) == pid else []
        watched = (answers, [connection]) if sending else ([connection, *answers], [])
        # The ping goes first, so that a slow request does not cost a bridge the memory of psutil.
        for seconds in (1, STUCK_SECONDS - 1):
            if any(select.select(*watched, [], seconds)):
                return
            require_awake(pid)
        raise Unavailable(
            f"The daemon (pid {pid}) is stuck: it has answered nothing for {STUCK_SECONDS} s. "
            "Run `llmcache stop`, which ends it; the next request starts another."
        )
    finally:
        if ping:
            ping.close()


def require_awake(pid: int) -> None:
    """Raises Unavailable if the daemon with this id is suspended."""
    import psutil

    with suppress(psutil.Error):
        if psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
            raise Unavailable(
                f"The daemon (pid {pid}) is suspended. "
                f"Resume it with `kill -CONT {pid}`, or end it with `llmcache stop`."
            )


def lock_path(socket: str) -> str:
    return f"{socket.removesuffix('.sock')}.lock"


def sign_lock(descriptor: int) -> None:
    """Writes this process's id and host into the lock file that it holds."""
    # Written in place, which needs no new block. A full disk must not keep the daemon from running `gc`.
    with suppress(OSError):
        os.ftruncate(descriptor, os.pwrite(descriptor, f"{os.getpid()} {os.uname().nodename}\n".encode(), 0))


def unreachable_daemons(but: str = "") -> list[int]:
    """Finds the daemons, of any build, that hold a lock but do not listen, `but` that of one socket.

    Raises Unavailable if such a lock is another host's.
    """
    folder = os.path.join(state_folder(), "run")
    try:
        locks = [name for name in os.listdir(folder) if name.endswith(".lock")]
    except OSError:
        return []
    sockets = (f"{folder}/{name.removesuffix('.lock')}.sock" for name in locks)
    return [pid for socket in sockets if socket != but and (pid := unreachable_daemon(socket))]


def unreachable_daemon(socket: str) -> int | None:
    """Does the same for the daemon of one socket."""
    path = lock_path(socket)
    # A daemon that has just taken the lock has yet to sign it.
    for _ in range(20):
        if (record := _record_if_held(path)) is None or is_listening(socket):
            return None
        pid, _space, host = record.strip().partition(" ")
        if pid.isdecimal() and is_daemon(int(pid), holding=path):
            return int(pid)
        select.select([], [], [], PATIENCE_SECONDS / 20)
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
