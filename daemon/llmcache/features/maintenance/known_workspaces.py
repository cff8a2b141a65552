"""Records the workspaces that llmcache has seen, and the summaries that each one's files last used.

No summary's key holds a path. So only this record tells `gc` what to keep for files that it cannot read.
"""

import asyncio
import hashlib
import os
from collections import defaultdict
from contextlib import suppress
from weakref import WeakKeyDictionary

from msgspec import Struct, field, msgpack

from llmcache.errors import LlmcacheError, StoreError
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.workspace import WorkspaceSummaries
from llmcache.index.workspace_index import SETTLE_SECONDS, WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.store.blobs import Store
from llmcache.tasks import BackgroundJob

WORKSPACE, USAGE = "workspace", "workspaceusage"
# Enough of a key to tell summaries apart. A clash would only keep one too many.
PREFIX_BYTES = 8
# While summaries keep arriving, which files use them is written down this often.
RECORD_SECONDS = 5


class SummaryUsage(Struct):
    """The summaries that one workspace uses."""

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
    """The stored record. A change waits for the disk, and one that cannot be written is left out."""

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


class UsageRecorder:
    """Keeps the record up to date for the open workspaces."""

    def __init__(self, store: Store, cache: SummaryCache, workspaces: Workspaces) -> None:
        self.known = KnownWorkspaces(store)
        self._store, self._cache, self._workspaces = store, cache, workspaces
        self._recorded: WeakKeyDictionary[WorkspaceIndex, object] = WeakKeyDictionary()
        self.recording = BackgroundJob(self._record_while_changing)
        cache.listeners.append(lambda _: self.recording.start())

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        if not index.complete:
            self._store.write_later(self.known.add, index.workspace.root)
            self.recording.start()

    async def record_now(self) -> bool:
        """Writes down which summaries the open workspaces use, and says whether any had changed."""
        has_changed = False
        with suppress(LlmcacheError):
            revision = self._cache.store.revision()
            for root, index in list(self._workspaces.indexes.items()):
                state = (index.version, revision)
                if revision and index.complete and self._recorded.get(index) != state:
                    await self._store.write(self._add_usage, root, await self._cache.of_workspace(index))
                    self._recorded[index], has_changed = state, True
        return has_changed

    async def _record_while_changing(self) -> None:
        # The pause lets whoever is waiting for the summaries, or for the index, go first.
        await asyncio.sleep(SETTLE_SECONDS)
        while await self.record_now():
            await asyncio.sleep(RECORD_SECONDS)

    def _add_usage(self, root: str, summaries: WorkspaceSummaries) -> None:
        """Adds to the record and removes nothing, as a file that has left the index may be unreadable."""
        usage = self.known.usage(root)
        self.known.record(root, SummaryUsage(usage.by_path | summaries_by_path(summaries), usage.is_whole))


def summaries_by_path(workspace: WorkspaceSummaries) -> dict[bytes, bytes]:
    """Lists the summaries that a workspace's files use now, in the form of `SummaryUsage.by_path`."""
    keys: dict[str, list[bytes]] = defaultdict(list)
    for path, version in workspace.by_path.items():
        if version.summaries.file or version.summaries.symbols:
            keys[path] += [*version.keys.shown(), version.keys.remainder]
    for folder, members in workspace.folders.items():
        if key := workspace.folder_recipe(folder)[0]:
            for path in members:
                keys[path].append(key)
    return {os.fsencode(path): b"".join(key[:PREFIX_BYTES] for key in some) for path, some in keys.items()}


def _key(root: str) -> bytes:
    return hashlib.sha256(os.fsencode(root)).digest()
