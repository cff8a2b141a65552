"""Tells from a stat, kept as a stamp, that a file or folder has not changed."""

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
    """Takes a path's stamp. Do so before reading the content that it is to vouch for."""
    stamp = _stat(path)
    return UNPROVEN if stamp and clock() - stamp[0] < RACY_NANOSECONDS else stamp


def changed(stamps: Mapping[str, Stamp], root: str = "") -> list[str]:
    """Lists the paths, which start at `root` if it is given, that no longer have their stamps."""
    prefix = root and f"{root}/"
    return [path for path, stamp in stamps.items() if _stat(prefix + path) != stamp]


def _stat(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return MISSING
    return (status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)
