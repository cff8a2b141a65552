"""Telling from a stat that a file or folder has not changed."""

import os
import time
from collections.abc import Callable, Mapping

# Some file systems keep time in steps of 2 s, so a second change within one leaves the same stat.
RACY_NANOSECONDS = 2_000_000_000

Stamp = tuple[int, ...]
MISSING: Stamp = ()
UNPROVEN: Stamp = (-1,)
"""Equal to no stat, so whatever bears it is looked at again."""

clock: Callable[[], int] = time.time_ns


def stamp_of(path: str) -> Stamp:
    """Take it before reading what it is to vouch for."""
    try:
        status = os.stat(path)
    except OSError:
        return MISSING
    if clock() - status.st_ctime_ns < RACY_NANOSECONDS:
        return UNPROVEN
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)


def changed(stamps: Mapping[str, Stamp], root: str = "/") -> list[str]:
    """The paths, absolute or relative to `root`, whose stamps do not vouch for them."""
    try:
        # A relative stat skips the walk down to the root, which is a fifth of the check's time.
        folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return list(stamps)
    paths = []
    for path, stamp in stamps.items():
        try:
            status = os.stat(path or ".", dir_fd=folder)
        except OSError:
            if stamp != MISSING:
                paths.append(path)
        else:
            if stamp != (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino):
                paths.append(path)
    os.close(folder)
    return paths
