"""Says where the daemon keeps its state, its socket and its lock."""

import os
import sys
import zlib

# Settings that say where things are kept. They name the daemon, so that none runs on another's.
PLACES = ("LLMCACHE_DB", "LLMCACHE_LOG_DIR")
# `sun_path` holds 104 bytes on macOS and 108 on Linux.
LONGEST_SOCKET_PATH = 100


def state_folder() -> str:
    return _absolute(os.environ.get("LLMCACHE_HOME") or "~/.llmcache")


def run_folder() -> str:
    return os.path.join(state_folder(), "run")


def places() -> dict[str, str]:
    """Returns those of `PLACES` that this process's environment sets, as real paths."""
    return {name: _absolute(os.environ[name]) for name in PLACES if os.environ.get(name)}


def socket_path() -> str:
    """Names the socket after this build, so that two installs never restart each other."""
    installed = os.stat(__file__)
    build = (sys.prefix, os.path.realpath(__file__), installed.st_ino, installed.st_mtime_ns, places())
    return os.path.join(run_folder(), f"{zlib.crc32(ascii(build).encode()):08x}.sock")


def lock_path(socket: str) -> str:
    return f"{socket.removesuffix('.sock')}.lock"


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


def _absolute(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
