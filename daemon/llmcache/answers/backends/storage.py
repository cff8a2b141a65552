"""Where the answer cache keeps its bytes. tests/test_answers_storage.py is the conformance suite."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from llmcache.errors import ConfigError


class Limits(NamedTuple):
    # The vectors of this many questions take 150 MB of memory, and 10 ms to search.
    entries: int = 100_000
    size_bytes: int = 1 << 30


class Storage(Protocol):
    """Expiring values in separate tables, shared between threads and processes.

    Tables are lower-case words. A key is a short ASCII `group/name`. A failure raises `StoreError`.
    """

    def get(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        """None for a key that is missing or has expired."""

    def put(self, table: str, key: str, value: bytes, ttl_seconds: float | None, limits: Limits) -> None:
        """Then drops what has expired and, while the table is over its limits, the least recently used."""

    def touch(self, table: str, keys: Sequence[str]) -> None:
        """Marks those that exist as just used."""

    def delete(self, table: str, prefix: str) -> int:
        """Removes every key that starts so, and returns how many."""

    def added(self, table: str, group: str, after: int) -> tuple[list[str], int]:
        """The group's keys put since `after` (at first 0), and the next `after`. Keys may be repeated."""

    def usage(self, table: str) -> tuple[int, int]:
        """How many values have not expired, and their bytes."""

    def close(self) -> None: ...


def open_storage(backend: str, folder: Path) -> Storage:
    if backend == "lmdb":
        from llmcache.answers.backends.lmdb_storage import LmdbStorage

        return LmdbStorage(folder)
    if backend.startswith(("redis://", "rediss://", "unix://")):
        from llmcache.answers.backends.redis_storage import RedisStorage

        return RedisStorage(backend)
    raise ConfigError('backend must be "lmdb", a redis://, rediss:// or http:// URL, or a Storage.')
