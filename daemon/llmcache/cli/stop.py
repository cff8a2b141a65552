import argparse
import json
import os
import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from llmcache.client.connection import STUCK_SECONDS, connect_if_running, socket
from llmcache.client.locks import is_daemon, unreachable_daemons
from llmcache.errors import LlmcacheError
from llmcache.phrases import counted
from llmcache.system import peer_process
from llmcache_protocol.endpoint import run_folder
from llmcache_protocol.hello import encode_hello


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds none."""


def run(arguments: argparse.Namespace) -> None:
    """Stops the daemon of every build, such as one left by an upgrade."""
    stop = encode_hello("control", "/") + b'{"method":"stop"}\n'
    # All are told before any is waited for, because one may be waiting for a lock that another holds.
    stopping = []
    for path in list(Path(run_folder()).glob("*.sock")):
        if connection := connect_if_running(str(path), stop):
            with suppress(OSError):  # it has gone already
                _signal(pid := peer_process(connection), signal.SIGCONT)
                stopping.append((connection, pid))
    for connection, pid in stopping:
        with closing(connection):
            _await_exit(connection, pid)
    # After a stop, a daemon that does not listen yet is a successor, which a client has started.
    unreachable = [] if stopping else unreachable_daemons()
    for pid in unreachable:
        _terminate(pid)
    print("Stopped the daemon." if stopping or unreachable else "The daemon is not running.")


def _await_exit(connection: socket, pid: int) -> None:
    """Waits for as long as the daemon reports on its paid calls, and kills one that falls silent."""
    connection.settimeout(STUCK_SECONDS)
    pending, has_explained = b"", False
    try:
        while data := connection.recv(4096):  # the connection ends when the process does
            *lines, pending = (pending + data).split(b"\n")
            if lines and not has_explained and (calls := json.loads(lines[-1])["event"]["paid_calls"]):
                has_explained = True
                _say(
                    f"Waiting for {counted(calls, 'paid call')} to the model, so that nothing is bought "
                    "twice. If you press Ctrl-C, the daemon finishes by itself."
                )
    except TimeoutError:
        _kill(pid)
    except ConnectionError:
        pass


def _terminate(pid: int) -> None:
    """Ends a daemon that has no socket."""
    _signal(pid, signal.SIGTERM)
    _signal(pid, signal.SIGCONT)
    if not _exits(pid):
        _kill(pid)


def _kill(pid: int) -> None:
    if not is_daemon(pid):
        raise LlmcacheError("The daemon is stuck, and runs in another container. Run `llmcache stop` there.")
    _signal(pid, signal.SIGKILL)
    if not _exits(pid):
        raise LlmcacheError(f"The daemon (pid {pid}) is stuck and cannot be killed. Check its disks.")
    _say(f"Killed pid {pid}, which had answered nothing for {STUCK_SECONDS} s.")


def _exits(pid: int) -> bool:
    deadline = time.monotonic() + STUCK_SECONDS
    while (is_alive := is_daemon(pid)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not is_alive


def _signal(pid: int, number: int) -> None:
    """Signals the process group of a daemon and its workers. One in another container has the id 0."""
    with suppress(PermissionError, ProcessLookupError):
        if pid > 0:
            os.killpg(os.getpgid(pid), number)


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
