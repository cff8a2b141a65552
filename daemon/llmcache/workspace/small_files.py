"""Reads and writes small files, such as settings, whole. A missing file reads as empty."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Generic, TypeVar

from llmcache.workspace.stamps import UNPROVEN, stamp_of

Value = TypeVar("Value")


class CachedFile(Generic[Value]):
    """A value derived from a file's bytes, and derived again only when they change."""

    def __init__(self, path: str, derive: Callable[[bytes], Value]) -> None:
        self.path = path
        self._derive = derive
        self._stamp = UNPROVEN
        self._made: tuple[bytes, Value] | None = None

    def get(self) -> Value:
        stamp = stamp_of(self.path)
        if self._made is None or stamp != self._stamp or stamp == UNPROVEN:
            data = read_if_there(self.path)
            if self._made is None or data != self._made[0]:
                self._made = (data, self._derive(data))
            self._stamp = stamp
        return self._made[1]


def read_if_there(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def write_atomically(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replaces a file, through any link, and waits for the disk. It keeps its owner, and gets this mode."""
    path = path.resolve()
    missing = list(takewhile(lambda each: not each.exists(), [path, *path.parents]))
    # What root creates in someone's folder is theirs too.
    owner = (missing[-1].parent if missing else path).stat()
    path.parent.mkdir(mode=0o700 if mode == 0o600 else 0o777, parents=True, exist_ok=True)
    # Nobody else may enter this folder, so a draft that a kill leaves in it stays private.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=_draft_prefix(path)) as folder:
        with open(temporary := Path(folder, path.name), "wb") as file:
            file.write(data)
            file.flush()
            for created in (temporary, *missing[1:]):
                with suppress(OSError):  # only root may give a file away
                    os.chown(created, owner.st_uid, owner.st_gid)
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        temporary.replace(path)


def remove_drafts(path: Path) -> None:
    """Removes what killed writers of a file have left. No other process may be writing it."""
    for folder in path.parent.glob(f"{_draft_prefix(path)}*"):
        shutil.rmtree(folder)


def _draft_prefix(path: Path) -> str:
    return f".llmcache-{path.name}-"
