"""Defines `Storage`. Its conformance suite is tests/answers/backends/test_storage.py."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from llmcache.errors import ConfigError


class Limits(NamedTuple):
    """The most that one table may hold."""

    # The vectors of this many questions take 150 MB of memory, and 10 ms to search.
    entries: int = 100_000
    size_bytes: int = 1 << 30


class Storage(Protocol):
    """Expiring values in separate tables, shared between threads and processes.

    Tables are lower-case words. A key is a short ASCII `group/name`. A failure raises `StoreError`.
    """

    def get(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        """Returns the values, with None for a missing or expired key."""

    def put(self, table: str, key: str, value: bytes, ttl_seconds: float | None, limits: Limits) -> None:
        """Stores a value, drops the expired, then the least recently used while over the limits."""

    def touch(self, table: str, keys: Sequence[str]) -> None:
        """Marks the keys that exist as just used."""

    def delete(self, table: str, prefix: str) -> int:
        """Removes every key with this prefix, and returns how many."""

    def added(self, table: str, group: str, after: int) -> tuple[list[str], int]:
        """Returns the group's keys put since `after` (at first 0), and the next `after`. Keys may repeat."""

    def usage(self, table: str) -> tuple[int, int]:
        """Returns the number of unexpired values, and their bytes."""

    def close(self) -> None: ...


def open_storage(backend: str, folder: Path) -> Storage:
    if backend == "lmdb":
        from llmcache.answers.backends.lmdb_storage import LmdbStorage

        return LmdbStorage(folder)
    if backend.startswith(("redis://", "rediss://", "unix://")):
        from llmcache.answers.backends.redis_storage import RedisStorage

        return RedisStorage(backend)
    raise ConfigError('backend must be "lmdb", a redis://, rediss:// or http:// URL, or a Storage.')
