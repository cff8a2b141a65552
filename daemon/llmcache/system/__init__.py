"""Holds all that differs between Linux (WSL included) and macOS."""

import ctypes
import gc
import math
import os
import resource
import socket
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchdog.observers.api import EventEmitter

# Where an administrator puts Claude Code's settings.
MANAGED_FOLDER = "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
# Where a Mac's device management puts them, for the device and in a subfolder for each user.
MANAGED_PREFERENCES = "/Library/Managed Preferences" if sys.platform == "darwin" else ""
# The socket option for how long a connection is idle before it is probed.
TCP_IDLE_SECONDS: int = getattr(socket, "TCP_KEEPALIVE" if sys.platform == "darwin" else "TCP_KEEPIDLE")
# Only inotify has such a limit.
WATCH_LIMIT = "fs.inotify.max_user_watches"


def emitter_class() -> "type[EventEmitter]":
    if sys.platform == "darwin":
        from watchdog.observers.fsevents import FSEventsEmitter

        return FSEventsEmitter
    from llmcache.system.inotify import ChosenFolders

    return ChosenFolders


def watch_only(emitter: "EventEmitter", folders: Collection[str]) -> tuple[bool, int]:
    """Calls `ChosenFolders.watch_only` on Linux. FSEvents always watches a whole tree."""
    return emitter.watch_only(folders) if hasattr(emitter, "watch_only") else (False, 0)


def peer_process(connection: socket.SocketType) -> int:
    """Asks the kernel for the id of the process at the other end of a Unix socket."""
    if sys.platform == "darwin":
        return connection.getsockopt(0, 2)  # SOL_LOCAL, LOCAL_PEERPID
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int.from_bytes(credentials[:4], sys.byteorder)


def usable_cores() -> int:
    """Counts the cores that this process can keep busy, given its affinity and any container's quota."""
    if sys.platform == "darwin":
        return os.cpu_count() or 1
    return max(1, min([len(os.sched_getaffinity(0)), *cpu_quotas(Path("/proc/self"))]))


def cpu_quotas(process: Path) -> Iterator[int]:
    """Yields the quota, in cores rounded up, of each cgroup that holds the process with this /proc folder."""
    for folder in _cpu_cgroups(process):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            # No limit is written as `max` in version 2, and as -1 in version 1.
            with suppress(OSError, ValueError):
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _cpu_cgroups(process: Path) -> Iterator[Path]:
    """Yields the folders of the process's cgroups and of those above them, whose limits apply too."""
    try:
        groups, mounts = (os.fsdecode((process / name).read_bytes()) for name in ("cgroup", "mountinfo"))
    except OSError:
        return
    entries = (line.split(":", 2) for line in groups.splitlines())
    paths = {controller: Path(path) for _, names, path in entries for controller in names.split(",")}
    for line in mounts.splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind == "cgroup2" or (kind == "cgroup" and "cpu" in options.split(",")):
            path = paths.get("cpu" if kind == "cgroup" else "", Path(root))
            # A container's mount may show only its own part of the tree.
            inside = path.relative_to(root) if path.is_relative_to(root) else Path()
            yield from (mount_point / group for group in (inside, *inside.parents))


def limit_memory(size: int) -> None:
    """Caps the bytes that this process can allocate. macOS enforces no such limit."""
    if sys.platform == "linux":
        allowed, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if allowed == resource.RLIM_INFINITY or allowed > size:
            resource.setrlimit(resource.RLIMIT_DATA, (size, ceiling))


def release_freed_memory() -> None:
    """Collects garbage, and has glibc give the freed heap back. Other C libraries do that unasked."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
