"""Implements `Storage` in an LMDB folder."""

import logging
import os
import struct
import threading
import time
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path

from llmcache.answers.backends.storage import Limits
from llmcache.store.database import Database, Transaction, scan

# Beside each value: the tick of its put and of its last use, when it expires in ms, and its size.
_FACTS = struct.Struct(">4Q")
# For each table: the last tick, the number of values and their bytes.
_TOTALS = struct.Struct(">3q")
_NEVER = 2**63

# LMDB allows one open of a folder in a process, so every storage on that folder shares it.
_databases: dict[Path, Database] = {}
_users: Counter[Path] = Counter()
_opening = threading.RLock()
_forking = ExitStack()


class LmdbStorage:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.expanduser().resolve()
        with _opening:
            _open(self._folder)
            _users[self._folder] += 1
        # Also at exit: a folder that was closed needs no verifying when it is next opened.
        self._release = weakref.finalize(self, _release, self._folder)

    def get(self, table: str, keys: Sequence[str]) -> list[bytes | None]:
        with self._table(table) as rows:
            return [rows.get(key.encode()) for key in keys]

    def put(self, table: str, key: str, value: bytes, ttl_seconds: float | None, limits: Limits) -> None:
        with self._table(table, write=True) as rows:
            rows.remove(key.encode())
            rows.add(key.encode(), value, int(min(_now() + 1000 * (ttl_seconds or _NEVER), _NEVER)))
            rows.drop_expired()
            rows.shrink(limits)

    def touch(self, table: str, keys: Sequence[str]) -> None:
        with self._table(table, write=True) as rows:
            for key in keys:
                rows.touch(key.encode())

    def delete(self, table: str, prefix: str) -> int:
        with self._table(table, write=True) as rows:
            rows.drop_expired()
            start = prefix.encode()
            return sum([rows.remove(start + rest) for rest, _ in list(rows.scan(b"facts/" + start))])

    def added(self, table: str, group: str, after: int) -> tuple[list[str], int]:
        with self._table(table) as rows:
            found = rows.scan(b"group/%s/" % group.encode(), (after + 1).to_bytes(8))
            return [key.decode(errors="replace") for _, key in found], rows.count()[0]

    def usage(self, table: str) -> tuple[int, int]:
        with self._table(table, write=True) as rows:
            rows.drop_expired()
            return rows.count()[1:]

    def close(self) -> None:
        self._release()

    @contextmanager
    def _table(self, name: str, *, write: bool = False) -> Iterator["_Table"]:
        if not self._release.alive:
            raise ValueError("This cache is closed. Open a new one.")
        database = _databases.get(self._folder) or _open(self._folder)
        with database.write() if write else database.read() as transaction:
            yield _Table(transaction, name)


class _Table:
    """A table within one transaction: its values, and their orders by last use, expiry and group."""

    def __init__(self, transaction: Transaction, name: str) -> None:
        self._transaction = transaction
        self._name = name.encode() + b"/"

    def get(self, key: bytes) -> bytes | None:
        facts = self._facts(key)
        return self._transaction.get(self._name + b"value/" + key) if facts and facts[2] > _now() else None

    def add(self, key: bytes, value: bytes, expires: int) -> None:
        tick = self.count(1, 1, len(value))[0]
        self._transaction.put(self._name + b"value/" + key, value)
        self._list(key, (tick, tick, expires, len(value)))

    def touch(self, key: bytes) -> None:
        if facts := self._unlist(key):
            self._list(key, (facts[0], self.count(1)[0], *facts[2:]))

    def remove(self, key: bytes) -> bool:
        if facts := self._unlist(key):
            self.count(0, -1, -facts[3])
        return self._transaction.delete(self._name + b"value/" + key)

    def drop_expired(self) -> None:
        now = _now().to_bytes(8)
        for _, key in list(takewhile(lambda row: row[0][:8] <= now, self.scan(b"expiry/"))):
            self.remove(key)

    def shrink(self, limits: Limits) -> None:
        while (totals := self.count())[1] > limits.entries or totals[2] > limits.size_bytes:
            if not (oldest := next(self.scan(b"use/"), None)):
                break
            self._transaction.delete(self._name + b"use/" + oldest[0])
            self.remove(oldest[1])

    def count(self, ticks: int = 0, entries: int = 0, size: int = 0) -> tuple[int, int, int]:
        """Adds to the totals, and returns them."""
        old = _TOTALS.unpack(self._transaction.get(self._name + b"totals") or bytes(_TOTALS.size))
        new = old[0] + ticks, old[1] + entries, old[2] + size
        if new != old:
            self._transaction.put(self._name + b"totals", _TOTALS.pack(*new))
        return new

    def scan(self, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
        """Yields what follows the prefix in each key, and its value."""
        prefix = self._name + prefix
        return ((key[len(prefix) :], value) for key, value in scan(self._transaction, prefix, start))

    def _facts(self, key: bytes) -> tuple[int, ...] | None:
        packed = self._transaction.get(self._name + b"facts/" + key)
        return _FACTS.unpack(packed) if packed else None

    def _list(self, key: bytes, facts: tuple[int, ...]) -> None:
        self._transaction.put(self._name + b"facts/" + key, _FACTS.pack(*facts))
        for address in self._orders(key, facts):
            self._transaction.put(address, key)

    def _unlist(self, key: bytes) -> tuple[int, ...] | None:
        if facts := self._facts(key):
            for address in (self._name + b"facts/" + key, *self._orders(key, facts)):
                self._transaction.delete(address)
        return facts

    def _orders(self, key: bytes, facts: tuple[int, ...]) -> list[bytes]:
        put, used, expires = (number.to_bytes(8) for number in facts[:3])
        orders = [b"group/%s/%s" % (key.partition(b"/")[0], put), b"use/" + used]
        if facts[2] < _NEVER:
            orders.append(b"expiry/" + expires + put)
        return [self._name + order for order in orders]


def _now() -> int:
    return int(time.time() * 1000)


def _open(folder: Path) -> Database:
    with _opening:
        if folder not in _databases:
            _databases[folder] = Database(folder, durable=True)
            if notice := _databases[folder].notice:
                logging.getLogger("llmcache.answers").warning(notice)
        return _databases[folder]


def _release(folder: Path) -> None:
    with _opening:
        _users[folder] -= 1
        if not _users[folder] and folder in _databases:
            _databases.pop(folder).close()


def _before_fork() -> None:
    """Pauses the databases, since a child cannot close a handle that a thread was using."""
    _forking.enter_context(_opening)
    for database in _databases.values():
        _forking.enter_context(database.paused())


def _in_child() -> None:
    """Drops the parent's handles, which must not be used after a fork."""
    while _databases:
        _databases.popitem()[1].abandon()
    _forking.pop_all().close()


os.register_at_fork(
    before=_before_fork, after_in_parent=lambda: _forking.pop_all().close(), after_in_child=_in_child
)
