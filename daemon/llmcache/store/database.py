"""An LMDB folder that is safe to open: verified first, owner-only, and shared between processes."""

import fcntl
import os
import resource
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import TypeAlias

import lmdb
import lmdb.verify

from llmcache.errors import StoreError

# Address space only: the file grows as it is filled.
MAP_SIZE = 64 << 30
MAX_READERS = 512

Transaction: TypeAlias = "lmdb.Transaction[bytes]"


class Database:
    """One per folder and process. Any thread may use it; a transaction never spans an `await`.

    A damaged file would kill the process that maps it, so it is replaced before that. A `durable` one is
    set aside, never deleted, and each commit is synced.
    """

    def __init__(self, folder: Path, *, durable: bool) -> None:
        self.folder = folder
        self.notice = ""
        """What had to be done about damage when the folder was opened."""
        self._durable = durable
        self._file = folder / "data.mdb"
        # Separate locks, so that a read never waits for a commit's sync. Compaction takes both.
        self._reading = threading.RLock()
        self._writing = threading.RLock()
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = os.open(folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600)
            with self._alone() as alone:
                if alone and self._is_damaged():
                    self._replace_damaged()
                self._environment = self._open()

    def get(self, key: bytes) -> bytes | None:
        """One value, at a third of the cost of `read`."""
        try:
            with self._reading, self._environment.begin() as transaction:
                return transaction.get(key)
        except lmdb.Error as error:
            raise self._explanation(error) from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._reading, self._explained(), self._environment.begin() as transaction:
            yield transaction

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._writing, self._explained(), self._environment.begin(write=True) as transaction:
            yield transaction

    def size(self) -> int:
        """Bytes on disk."""
        return self._file.stat().st_size

    def compact(self) -> bool:
        """Gives free pages back to the file system, unless another process has the folder open."""
        with self._writing, self._explained(), self._alone() as alone:
            if alone:
                copy = self.folder / "compacting"
                shutil.rmtree(copy, ignore_errors=True)
                copy.mkdir(mode=0o700)
                self._environment.copy(str(copy), compact=True)
                with (copy / "data.mdb").open("rb") as file:
                    os.fchmod(file.fileno(), 0o600)
                    os.fsync(file.fileno())
                with self._reading:
                    self._environment.close()
                    (copy / "data.mdb").replace(self._file)
                    self._environment = self._open()
                copy.rmdir()
            return alone

    def unmap(self) -> None:
        """Leaves the pages read so far to the system's cache, where they no longer count as our memory."""
        with self.paused(), self._explained():
            self._environment.close()
            self._environment = self._open()

    def close(self) -> None:
        with self.paused(), self._explained():
            self._environment.sync(True)
            self._environment.close()
            os.pwrite(self._users, self._fingerprint(), 0)
            os.close(self._users)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No transaction is open meanwhile, as a fork needs."""
        with self._writing, self._reading:
            yield

    def abandon(self) -> None:
        """In a forked child: lets go of the parent's handle, taking no lock and writing nothing."""
        self._environment.close()
        os.close(self._users)

    def _open(self) -> lmdb.Environment:
        # LMDB maps its lock file before filling it, which is SIGBUS on a full disk.
        if shutil.disk_usage(self.folder).free < 1 << 20 and not self._file.exists():
            raise OSError("No space left on device")
        # Under `ulimit -v`, a map counts in full, and a daemon has two.
        allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
        size = MAP_SIZE if allowed == resource.RLIM_INFINITY else min(MAP_SIZE, allowed // 4 >> 20 << 20)
        environment = lmdb.open(
            str(self.folder), map_size=size, max_readers=MAX_READERS, sync=self._durable, mode=0o600
        )
        environment.reader_check()
        return environment

    def _is_damaged(self) -> bool:
        # Verifying takes 7 ms a megabyte, so a file that is just as we closed it is trusted.
        if not self._file.exists() or os.pread(self._users, 64, 0) == self._fingerprint():
            return False
        try:
            return bool(lmdb.verify.verify(str(self.folder)))  # type: ignore[no-untyped-call]
        except lmdb.verify.VerifyError:
            return True

    def _replace_damaged(self) -> None:
        (self.folder / "lock.mdb").unlink(missing_ok=True)
        if self._durable:
            kept = self._file.rename(self.folder / f"damaged-{time.time_ns()}.mdb")
            self.notice = f"{self._file} was damaged. It is kept as {kept.name}, and a new one was started."
        else:
            self._file.unlink()
            self.notice = f"{self._file} was damaged, and is being rebuilt. Nothing is lost."

    def _fingerprint(self) -> bytes:
        status = self._file.stat()
        return f"{status.st_size} {status.st_ctime_ns}".ljust(64).encode()

    @contextmanager
    def _alone(self) -> Iterator[bool]:
        """Yields whether no other process has the folder open, and keeps it so meanwhile."""
        # Changing the kind of a flock drops it for a moment; the gate keeps others out of that gap.
        gate = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(gate, fcntl.LOCK_EX)
            try:
                fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                alone = True
            except BlockingIOError:
                alone = False
            yield alone
        finally:
            fcntl.flock(self._users, fcntl.LOCK_SH)
            os.close(gate)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (lmdb.Error, OSError) as error:
            raise self._explanation(error) from error

    def _explanation(self, error: Exception) -> StoreError:
        return StoreError(
            f"Cannot use the store in {self.folder}: {error}. Check its free space and permissions."
        )


def scan(transaction: Transaction, prefix: bytes, start: bytes = b"") -> Iterator[tuple[bytes, bytes]]:
    """The keys with a prefix and their values, in order, from `prefix + start` on."""
    cursor = transaction.cursor()
    if cursor.set_range(prefix + start):
        yield from takewhile(lambda item: item[0].startswith(prefix), cursor)
