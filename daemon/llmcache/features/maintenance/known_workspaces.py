"""The workspaces that llmcache has seen, and the summaries that each one's files last used.

No summary's key holds a path. So only this record tells `gc` what to keep for files that it cannot read.
"""

import hashlib
import os
from collections import defaultdict
from contextlib import suppress

from msgspec import Struct, field, msgpack

from llmcache.errors import StoreError
from llmcache.features.summaries.cache import WorkspaceSummaries
from llmcache.store.blobs import Store

WORKSPACE, USAGE = "workspace", "workspaceusage"
# Enough of a key to tell summaries apart. A clash would only keep one too many.
PREFIX_BYTES = 8


class SummaryUsage(Struct):
    by_path: dict[bytes, bytes] = field(default_factory=dict)
    """For each file, the joined key prefixes of its summaries, and of its folders'."""
    is_whole: bool = False
    """False if the workspace may use other summaries too, as one that an earlier release has seen may."""
    missing_since: float = 0
    """When `gc` first found the folder gone."""

    def prefixes(self) -> set[bytes]:
        return {
            joined[start : start + PREFIX_BYTES]
            for joined in self.by_path.values()
            for start in range(0, len(joined), PREFIX_BYTES)
        }


class KnownWorkspaces:
    """A change waits for the disk, so make it on a thread. One that cannot be written is left out."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def roots(self) -> list[str]:
        return [os.fsdecode(root) for _, root in self._store.items(WORKSPACE)]

    def add(self, root: str) -> None:
        with suppress(StoreError):
            if not self._store.get(WORKSPACE, key := _key(root)):
                self._store.put(WORKSPACE, key, os.fsencode(root))
                self.record(root, SummaryUsage(self.usage(root).by_path, is_whole=True))

    def forget(self, roots: list[str]) -> None:
        for kind in (WORKSPACE, USAGE):
            self._store.delete(kind, map(_key, roots))

    def usage(self, root: str) -> SummaryUsage:
        stored = self._store.get(USAGE, _key(root))
        return msgpack.decode(stored, type=SummaryUsage) if stored else SummaryUsage()

    def record(self, root: str, usage: SummaryUsage) -> None:
        with suppress(StoreError):
            if usage != self.usage(root):
                self._store.put(USAGE, _key(root), msgpack.encode(usage))


def summaries_by_path(catalogue: WorkspaceSummaries) -> dict[bytes, bytes]:
    """Lists the summaries that a workspace's files use now, in the form of `SummaryUsage.by_path`."""
    keys: dict[str, list[bytes]] = defaultdict(list)
    for path, version in catalogue.versions.items():
        if version.summaries.file or version.summaries.symbols:
            keys[path] += [*version.keys.shown(), version.keys.remainder]
    for folder, members in catalogue.folders().items():
        if key := catalogue.folder_recipe(folder)[0]:
            for path in members:
                keys[path].append(key)
    return {os.fsencode(path): b"".join(key[:PREFIX_BYTES] for key in some) for path, some in keys.items()}


def _key(root: str) -> bytes:
    return hashlib.sha256(os.fsencode(root)).digest()
