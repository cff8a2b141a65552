"""A small JSON file in the state folder that only its owner can read, and that daemons may share."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, Literal, TypeVar

import msgspec

from llmcache.errors import StoreError
from llmcache.workspace.small_files import CachedFile, read_if_there
from llmcache_protocol.endpoint import state_folder


class Versioned(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1

    def upgrade(self) -> bool:
        """Fills in what an earlier release did not record. Returns whether anything was missing."""
        return False


Content = TypeVar("Content", bound=Versioned)


class PrivateFile(Generic[Content]):
    """It is kept outside the database, which a client's environment can move."""

    def __init__(self, name: str, kind: type[Content]) -> None:
        self.path = os.path.join(state_folder(), name)
        self._kind = kind
        self._content = CachedFile(self.path, self._decode)

    def get(self) -> Content:
        return self._content.get()

    @contextmanager
    def edit(self) -> Iterator[Content]:
        """Atomic across threads and processes, and on the disk when it ends. An error undoes it."""
        # It may hold a key, so it never keeps a looser mode, and a draft left by a kill is written over.
        draft = f"{self.path}.new"
        try:
            with open(f"{self.path}.lock", "wb", opener=_owner_only) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                content = self._decode(read_if_there(self.path))
                yield content
                with open(draft, "wb", opener=_owner_only) as file:
                    file.write(msgspec.json.encode(content))
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(draft, self.path)
        except OSError as error:
            raise StoreError(f"Cannot write {self.path}: {error.strerror}. Check the disk.") from None

    def upgrade(self) -> None:
        """Writes the file anew if an earlier release left something out. It waits for the disk."""
        if self._decode(read_if_there(self.path)).upgrade():
            with self.edit() as content:
                content.upgrade()

    def _decode(self, data: bytes) -> Content:
        if not os.path.exists(self.path):
            return self._kind()
        try:
            return msgspec.json.decode(data or read_if_there(self.path), type=self._kind)
        except (msgspec.DecodeError, UnicodeError):
            raise StoreError(
                f"{self.path} is damaged, or from a newer llmcache. Upgrade, or delete the file."
            ) from None


def _owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
