"""`(kind, key) -> bytes`, with checksums and a record of last use."""

import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from llmcache.errors import StoreError
from llmcache.store.database import Database, Transaction, scan

FORMAT = 1
# Last use is rewritten at most this often, so that reads stay reads.
USE_RESOLUTION = 3600

_FORMAT_KEY = b"!format"
_LAST_USE = b"~"


class Usage(NamedTuple):
    key: bytes
    size: int
    last_used: int


class Store:
    """A damaged value is a miss. Kinds are lower-case words."""

    def __init__(self, folder: Path, *, durable: bool) -> None:
        self.database = Database(folder, durable=durable, may_fork=False)
        self._used: set[bytes] = set()
        stored = self.database.get(_FORMAT_KEY)
        if stored is None:
            self._write_format()
        elif stored.isdigit() and int(stored) > FORMAT:
            self.database.close()
            raise StoreError(f"{folder} was written by a newer llmcache. Upgrade this one.")

    def get(self, kind: str, key: bytes) -> bytes | None:
        address = _address(kind, key)
        if (value := _unseal(address, self.database.get(address))) is not None:
            self._used.add(address)
        return value

    def get_many(self, kind: str, keys: Iterable[bytes]) -> list[bytes | None]:
        return [self.get(kind, key) for key in keys]

    def put(self, kind: str, key: bytes, value: bytes) -> None:
        self.put_many([(kind, key, value)])

    def put_many(self, entries: Iterable[tuple[str, bytes, bytes]]) -> None:
        """Stores all of them or none."""
        with self.database.write() as transaction:
            for kind, key, value in entries:
                _write(transaction, _address(kind, key), value)

    def update(self, kind: str, key: bytes, change: Callable[[bytes | None], bytes]) -> bytes:
        """Replaces a value, atomically across processes. If `change` raises, nothing is written."""
        address = _address(kind, key)
        with self.database.write() as transaction:
            value = change(_unseal(address, transaction.get(address)))
            _write(transaction, address, value)
        return value

    def delete(self, kind: str, keys: Iterable[bytes]) -> None:
        with self.database.write() as transaction:
            for key in keys:
                transaction.delete(_address(kind, key))
                transaction.delete(_LAST_USE + _address(kind, key))

    def clear(self, *, but: str) -> bool:
        """Deletes all kinds but one, even on a full disk, unless another process has the store open."""
        kept = self.items(but)
        if is_cleared := self.database.clear():
            self._write_format()
            self.put_many((but, key, value) for key, value in kept)
        return is_cleared

    def items(self, kind: str, prefix: bytes = b"") -> list[tuple[bytes, bytes]]:
        """In key order. Listing does not count as use."""
        with self.database.read() as transaction:
            return [
                (address[len(kind) + 1 :], value)
                for address, sealed in scan(transaction, _address(kind, prefix))
                if (value := _unseal(address, sealed)) is not None
            ]

    def usage(self, kind: str) -> list[Usage]:
        self.record_use()
        with self.database.read() as transaction:
            return [
                Usage(address[len(kind) + 1 :], len(sealed), _last_use(transaction, address))
                for address, sealed in scan(transaction, _address(kind, b""))
            ]

    def record_use(self) -> None:
        """Writes down which values were read since the last call."""
        used, self._used = self._used, set()
        now = int(time.time())
        if used:
            with suppress(StoreError), self.database.write() as transaction:
                for address in list(used):
                    if 0 < _last_use(transaction, address) < now - USE_RESOLUTION:
                        transaction.put(_LAST_USE + address, now.to_bytes(8))

    def close(self) -> None:
        self.record_use()
        self.database.close()

    def _write_format(self) -> None:
        # On a full disk the store must open all the same, so that `gc` can run.
        with suppress(StoreError), self.database.write() as transaction:
            transaction.put(_FORMAT_KEY, b"%d" % FORMAT)


def _address(kind: str, key: bytes) -> bytes:
    return b"%s/%s" % (kind.encode(), key)


def _checksum(address: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(address)).to_bytes(4)


def _write(transaction: Transaction, address: bytes, value: bytes) -> None:
    transaction.put(address, _checksum(address, value) + value)
    transaction.put(_LAST_USE + address, int(time.time()).to_bytes(8))


def _unseal(address: bytes, sealed: bytes | None) -> bytes | None:
    if sealed is None:
        return None
    value = sealed[4:]
    return value if sealed[:4] == _checksum(address, value) else None


def _last_use(transaction: Transaction, address: bytes) -> int:
    return int.from_bytes(transaction.get(_LAST_USE + address) or b"")
