"""All that differs between Linux (WSL included) and macOS. What it needs is imported on use."""

import gc
import resource
import socket
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchdog.observers.api import EventEmitter

# Where an administrator puts Claude Code's settings.
MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"


def emitter_class() -> "type[EventEmitter]":
    """One that has a `cover` method must be told which folders to watch. FSEvents watches a whole tree."""
    if sys.platform == "darwin":
        from watchdog.observers.fsevents import FSEventsEmitter

        return FSEventsEmitter
    from llmcache.workspace.inotify import ChosenFolders

    return ChosenFolders


def peer_process(connection: socket.socket) -> int:
    """The id of the process at the other end of a Unix socket."""
    if sys.platform == "darwin":
        return connection.getsockopt(0, 2)  # SOL_LOCAL, LOCAL_PEERPID
    return int.from_bytes(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)[:4], sys.byteorder)


def limit_memory(size: int) -> None:
    """Past this many bytes, the process can allocate no more. macOS enforces no such limit."""
    if sys.platform == "linux":
        allowed, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if allowed == resource.RLIM_INFINITY or allowed > size:
            resource.setrlimit(resource.RLIMIT_DATA, (size, ceiling))


def release_freed_memory() -> None:
    import ctypes

    gc.collect()
    # The cache of attribute lookups holds stray names, each of which keeps a megabyte from being returned.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    # glibc keeps what was freed inside its heap until it is asked. The others have no such call.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
