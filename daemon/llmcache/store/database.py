"""Opens an LMDB folder safely: verified first, owner-only, and shared between processes."""

import fcntl
import os
import resource
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
    """One LMDB folder, which a process opens once. Any thread may use it; no transaction spans an `await`.

    A damaged file would kill the process that maps it, so it is replaced before that. A `durable` one is
    set aside, never deleted, and each commit is synced.

    On macOS, LMDB's write lock is a semaphore that a killed writer never gives back. So writers take turns
    at `writer.lock` first. Its size, which takes no disk space to change, is odd during a write. Whoever
    finds it odd moves the data to a new file with new locks, and raises the size, on which the rest reopen.
    """

    def __init__(self, folder: Path, *, durable: bool, may_fork: bool = True) -> None:
        self.folder = folder
        self.notice = ""
        """What had to be done about damage when the folder was opened."""
        self._durable = durable
        # A reused read transaction takes no lock, which a kill could leave taken on macOS. A fork breaks it.
        self._spare_readers = 0 if may_fork else 1
        self._generation = -1
        self._file = folder / "data.mdb"
        # Separate locks, so that a read never waits for a commit's sync. Compaction takes both.
        self._reading = threading.RLock()
        self._writing = threading.RLock()
        with self._explained():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._users = os.open(folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600)
            self._writer = os.open(folder / "writer.lock", os.O_RDWR | os.O_CREAT, 0o600)
            with self._alone() as alone:
                if alone:
                    os.ftruncate(self._writer, 0)  # LMDB resets its locks for a first user
                    if self._is_damaged():
                        self._replace_damaged()
                self._open()

    def get(self, key: bytes) -> bytes | None:
        """Reads one value. A search may read a hundred thousand, and `read` costs three times as much."""
        try:
            self._follow_move()
            with self._reading, self._environment.begin() as transaction:
                return transaction.get(key)
        except (lmdb.Error, OSError) as error:
            raise self._explanation(error) from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._explained():
            self._follow_move()
            with self._reading, self._environment.begin() as transaction:
                yield transaction

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        with self._writing, self._explained():
            fcntl.flock(self._writer, fcntl.LOCK_EX)
            try:
                self._follow_move()
                if self._writer_size() % 2:
                    self._leave_dead_writer()
                os.ftruncate(self._writer, 2 * self._generation + 1)
                try:
                    with self._environment.begin(write=True) as transaction:
                        yield transaction
                finally:
                    os.ftruncate(self._writer, 2 * self._generation)
            finally:
                fcntl.flock(self._writer, fcntl.LOCK_UN)

    def is_deleted(self) -> bool:
        """Says whether the folder was deleted since it was opened, so that whatever is written is lost."""
        return os.fstat(self._users).st_nlink == 0

    def size(self) -> int:
        """Returns the bytes that the file takes on disk."""
        return self._file.stat().st_size

    def compact(self) -> bool:
        """Gives free pages back to the file system, unless another process has the folder open."""
        with self._writing, self._explained(), self._alone() as alone:
            if alone:
                with self._reading:
                    self._reopen()  # a process that has since left may have moved the data
                # The old file is freed when it is closed, which is slow, and so done after reads go on.
                with self._file.open("rb"), self._copy() as copy, self._reading:
                    copy.replace(self._file)
                    self._reopen()
            return alone

    def clear(self) -> bool:
        """Deletes every value, which needs no free space, unless another process has the folder open."""
        with self._writing, self._explained(), self._alone() as alone:
            if alone:
                with self._reading:
                    self._file.unlink()
                    self._reopen()
            return alone

    def close(self) -> None:
        with self.paused(), self._explained():
            self._environment.sync(True)
            self._environment.close()
            # Without it, as on a full disk, the file is merely verified when it is next opened.
            with suppress(OSError):
                os.pwrite(self._users, self._fingerprint(), 0)
            self.abandon()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Keeps any transaction from being open meanwhile, as a fork needs."""
        with self._writing, self._reading:
            yield

    def abandon(self) -> None:
        """Lets go of the handle, taking no lock and writing nothing, as a forked child must."""
        self._environment.close()
        os.close(self._users)
        os.close(self._writer)
        self._writer = -1  # a late use must fail, and not lock or truncate the file that gets the number

    def _writer_size(self) -> int:
        return os.lseek(self._writer, 0, os.SEEK_END)

    def _follow_move(self) -> None:
        """Reopens the file if another process has moved the data, after a writer was killed."""
        if self._writer_size() // 2 != self._generation:
            with self._writing, self._gate(), self._reading:
                self._reopen()

    def _leave_dead_writer(self) -> None:
        """Moves to a copy of the file, so that reads still under way in other processes stay whole."""
        with self._gate(), self._copy() as copy, self._reading:
            (self.folder / "lock.mdb").unlink(missing_ok=True)
            copy.replace(self._file)
            os.ftruncate(self._writer, 2 * self._generation + 2)
            self._reopen()

    @contextmanager
    def _copy(self) -> Iterator[Path]:
        """Yields a compact, synced copy of the file. Making it takes no write lock."""
        folder = self.folder / "compacting"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        try:
            self._environment.copy(str(folder), compact=True)
            with (folder / "data.mdb").open("rb") as file:
                os.fchmod(file.fileno(), 0o600)
                os.fsync(file.fileno())
            yield folder / "data.mdb"
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _reopen(self) -> None:
        if self.is_deleted():
            raise OSError("it was deleted")
        self._environment.close()
        self._generation = -1  # if opening fails, the next use tries again
        self._open()

    def _open(self) -> None:
        # LMDB maps its lock file before filling it, which is SIGBUS on a full disk.
        if shutil.disk_usage(self.folder).free < 1 << 20 and not (self.folder / "lock.mdb").exists():
            raise OSError("No space left on device")
        # Under `ulimit -v`, a map counts in full, and a daemon has two.
        allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
        size = MAP_SIZE if allowed == resource.RLIM_INFINITY else min(MAP_SIZE, allowed // 4 >> 20 << 20)
        self._environment: lmdb.Environment = lmdb.open(
            str(self.folder),
            map_size=size,
            max_readers=MAX_READERS,
            sync=self._durable,
            mode=0o600,
            max_spare_txns=self._spare_readers,
        )
        self._environment.reader_check()
        self._generation = self._writer_size() // 2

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
        with self._gate():
            try:
                fcntl.flock(self._users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                alone = True
            except BlockingIOError:
                alone = False
            try:
                yield alone
            finally:
                fcntl.flock(self._users, fcntl.LOCK_SH)

    @contextmanager
    def _gate(self) -> Iterator[None]:
        """Keeps other processes from opening or replacing the folder's files meanwhile."""
        gate = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(gate, fcntl.LOCK_EX)
            yield
        finally:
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
    """Yields the keys with a prefix and their values, in order, from `prefix + start` on."""
    cursor = transaction.cursor()
    if cursor.set_range(prefix + start):
        yield from takewhile(lambda item: item[0].startswith(prefix), cursor)
