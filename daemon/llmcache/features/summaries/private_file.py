"""Keeps a small JSON file in the state folder that only its owner can read, and that daemons may share."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, Literal, TypeVar

import msgspec

from llmcache.errors import StoreError
from llmcache.workspace.small_files import CachedFile, read_if_there, remove_drafts, write_atomically
from llmcache_protocol.endpoint import state_folder


class Versioned(msgspec.Struct, kw_only=True):
    format: Literal[1] = 1

    def upgrade(self) -> bool:
        """Fills in what an earlier release did not record. Returns whether anything was missing."""
        return False


Content = TypeVar("Content", bound=Versioned)


class PrivateFile(Generic[Content]):
    """Such a file. It is kept outside the database, which a client's environment can move."""

    def __init__(self, name: str, kind: type[Content]) -> None:
        self.path = os.path.join(state_folder(), name)
        self._kind = kind
        self._content = CachedFile(self.path, self._decode)

    def get(self) -> Content:
        return self._content.get()

    @contextmanager
    def edit(self) -> Iterator[Content]:
        """Changes the content atomically across threads and processes. An error in the block undoes that."""
        try:
            with open(os.open(f"{self.path}.lock", os.O_WRONLY | os.O_CREAT, 0o600), "wb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                content = self._decode(read_if_there(self.path))
                yield content
                remove_drafts(Path(self.path))  # one may hold a key that is now being withdrawn
                write_atomically(Path(self.path), msgspec.json.encode(content), mode=0o600)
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
