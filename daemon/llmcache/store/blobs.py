"""Stores `(kind, key) -> bytes`, with checksums and a record of when each value was last used."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from msgspec import Struct

from llmcache.errors import StoreError
from llmcache.store.checksums import checksum
from llmcache.store.database import Database, Transaction, scan

FORMAT = 1
# Last use is rewritten at most this often, so that reads stay reads.
USE_RESOLUTION = 3600
# A scan reads this many values at a time, and other readers go on in between.
SLICE_VALUES = 200
# A commit with no sync takes far less. Past this, `gc` or another process has the writer.
PATIENCE_SECONDS = 0.02

_FORMAT_KEY = b"!format"
_LAST_USE = b"~"

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
Row = tuple[str, bytes, bytes]
"""A kind, a key and a value."""


class Usage(Struct, gc=False):
    key: bytes
    size: int
    last_used: int


class Changes:
    """One transaction's view of a store."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def get(self, kind: str, key: bytes) -> bytes | None:
        return _verified(address := _address(kind, key), self._transaction.get(address))

    def put(self, rows: Iterable[Row]) -> None:
        for kind, key, value in rows:
            address = _address(kind, key)
            self._transaction.put(address, checksum(address, value).to_bytes(4) + value)
            self._transaction.put(_LAST_USE + address, int(time.time()).to_bytes(8))

    def delete(self, kind: str, keys: Iterable[bytes]) -> None:
        for address in (_address(kind, key) for key in keys):
            self._transaction.delete(address)
            self._transaction.delete(_LAST_USE + address)


class Store:
    """A folder of values, in which a damaged one reads as a miss. Kinds are lower-case words.

    Any thread may read, and a read never waits for a write. One thread makes every write, and the methods
    that change something wait for it. So the event loop calls them through `write`, or uses `put_soon`.
    """

    def __init__(self, folder: Path, *, durable: bool) -> None:
        self.database = Database(folder, durable=durable, may_fork=False)
        self._used: set[bytes] = set()
        self._unwritten: dict[bytes, bytes] = {}
        stored = self.database.get(_FORMAT_KEY)
        if stored and stored.isdigit() and int(stored) > FORMAT:
            self.database.close()
            raise StoreError(f"{folder} was written by a newer llmcache. Upgrade this one.")
        self._writer = ThreadPoolExecutor(1)
        self._writer_thread = self._writer.submit(threading.current_thread).result()
        if stored is None:
            self._writer.submit(self._write_format)

    def get(self, kind: str, key: bytes) -> bytes | None:
        address = _address(kind, key)
        if (value := self._unwritten.get(address)) is None:
            value = _verified(address, self.database.get(address))
        if value is not None:
            self._used.add(address)
        return value

    def items(self, kind: str, prefix: bytes = b"") -> list[tuple[bytes, bytes]]:
        """Lists keys and values in key order. Listing does not count as use."""
        return [
            (address[len(kind) + 1 :], value)
            for address, stored, _ in self._scan(_address(kind, prefix))
            if (value := _verified(address, stored)) is not None
        ]

    def usage(self, kind: str) -> list[Usage]:
        """Lists the size of each value, and its last use as of `record_use`."""
        rows = self._scan(_address(kind, b""))
        return [Usage(address[len(kind) + 1 :], len(stored), used) for address, stored, used in rows]

    async def write(self, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Runs a function that changes the store on the writer's thread. Cancelling does not stop it."""
        return await asyncio.shield(asyncio.wrap_future(self.write_later(function, *arguments)))

    def write_later(self, function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Future[Result]:
        """Queues such a function, without waiting for it."""
        return self._writer.submit(function, *arguments)

    async def put_soon(self, rows: list[Row]) -> None:
        """Stores values that can be made again. If the writer is held up, they are read from memory."""
        values = {_address(kind, key): value for kind, key, value in rows}

        def commit() -> None:
            try:
                self.put_many(rows)
            finally:
                for address in values:
                    self._unwritten.pop(address, None)

        self._unwritten.update(values)
        with suppress(TimeoutError):
            await asyncio.wait_for(self.write(commit), PATIENCE_SECONDS)

    def transact(self, change: Callable[[Changes], Result]) -> Result:
        """Makes changes atomically across processes. If `change` raises, nothing is written."""
        if threading.current_thread() is not self._writer_thread:
            return self.write_later(self.transact, change).result()
        with self.database.write() as transaction:
            return change(Changes(transaction))

    def put(self, kind: str, key: bytes, value: bytes) -> None:
        self.put_many([(kind, key, value)])

    def put_many(self, rows: Iterable[Row]) -> None:
        self.transact(lambda changes: changes.put(rows))

    def update(self, kind: str, key: bytes, change: Callable[[bytes | None], bytes]) -> None:
        self.transact(lambda changes: changes.put([(kind, key, change(changes.get(kind, key)))]))

    def delete(self, kind: str, keys: Iterable[bytes]) -> None:
        self.transact(lambda changes: changes.delete(kind, keys))

    async def clear(self, *, but: str) -> bool:
        """Deletes all kinds but one, even on a full disk, unless another process has the store open."""
        kept = await asyncio.to_thread(self.items, but)
        if is_cleared := await self.write(self.database.clear):
            await self.write(self._write_format)
            await self.write(self.put_many, [(but, key, value) for key, value in kept])
        return is_cleared

    def record_use(self) -> Future[None]:
        """Queues a record of which values were read since the last call."""
        used, self._used = self._used, set()
        now = int(time.time())

        def record() -> None:
            with suppress(StoreError), self.database.write() as transaction:
                for address in list(used):
                    if 0 < _last_use(transaction, address) < now - USE_RESOLUTION:
                        transaction.put(_LAST_USE + address, now.to_bytes(8))

        return self.write_later(record if used else lambda: None)

    def close(self) -> None:
        self.record_use()
        self._writer.shutdown()
        self.database.close()

    def _scan(self, prefix: bytes) -> Iterator[tuple[bytes, bytes, int]]:
        """Yields each address with a prefix, its stored bytes and its last use."""
        start = b""
        while True:
            with self.database.read() as transaction:
                some = list(islice(scan(transaction, prefix, start), SLICE_VALUES))
                rows = [(address, stored, _last_use(transaction, address)) for address, stored in some]
            yield from rows
            if len(rows) < SLICE_VALUES:
                return
            start = rows[-1][0][len(prefix) :] + b"\0"

    def _write_format(self) -> None:
        # On a full disk the store must open all the same, so that `gc` can run.
        with suppress(StoreError), self.database.write() as transaction:
            transaction.put(_FORMAT_KEY, b"%d" % FORMAT)


def _address(kind: str, key: bytes) -> bytes:
    return b"%s/%s" % (kind.encode(), key)


def _verified(address: bytes, stored: bytes | None) -> bytes | None:
    """Strips a value's checksum. Returns None if the value is missing or damaged."""
    if stored is None:
        return None
    value = stored[4:]
    return value if stored[:4] == checksum(address, value).to_bytes(4) else None


def _last_use(transaction: Transaction, address: bytes) -> int:
    return int.from_bytes(transaction.get(_LAST_USE + address) or b"")
