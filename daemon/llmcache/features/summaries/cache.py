"""Finds the stored summaries of a text, a folder or a whole workspace. Nothing here spends or sends."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from msgspec import msgpack

from llmcache.errors import LlmcacheError, StoreError
from llmcache.features.summaries.keys import SummaryKeys, keys_of
from llmcache.features.summaries.spending import DaySpend, SpendLedger
from llmcache.features.summaries.store import SummaryStore
from llmcache.features.summaries.workspace import FileSummaries, WorkspaceSummaries
from llmcache.index.inverted import summary_text
from llmcache.index.parsing import Parsed
from llmcache.index.workspace_index import IndexedFile, WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.model import Summaries
from llmcache.prices import CHARACTERS_PER_TOKEN
from llmcache.store.blobs import Store
from llmcache.tasks import detached, yield_to_requests
from llmcache.workspace.source import read_source

KEYS = "summarykeys"
# An editor makes a version with every keystroke.
REMEMBERED_VERSIONS = 256
_decode_keys = msgpack.Decoder(SummaryKeys).decode


class SummaryCache:
    """Looks summaries up, counts their use, and tells its listeners when they change."""

    def __init__(self, store: Store, workspaces: Workspaces) -> None:
        loop = asyncio.get_running_loop()
        self.store = SummaryStore(store, lambda *change: loop.call_soon_threadsafe(self._note, *change))
        self.listeners: list[Callable[[Collection[bytes]], None]] = []
        """Given the keys whose summaries have changed, or none when only the state of purchases has."""
        self.ledger = SpendLedger()
        self.unwritten_hits: Counter[bytes] = Counter()
        self.unwritten_use = DaySpend()
        self._workspaces = workspaces
        self._recent_keys: LRUCache[tuple[str | None, bytes], SummaryKeys] = LRUCache(REMEMBERED_VERSIONS)
        self._by_index: WeakKeyDictionary[WorkspaceIndex, WorkspaceSummaries] = WeakKeyDictionary()

    def of_text(self, parsed: Parsed) -> FileSummaries:
        source = parsed.source
        if (identity := (source.language, source.digest)) not in self._recent_keys:
            self._recent_keys[identity] = keys_of(source.language or "", source.lines, parsed.outline)
        return self._look_up(self._recent_keys[identity])

    def stored(self, parsed: Parsed, *, hit: bool = False) -> Summaries:
        """Returns what is stored for exactly this text, saved or not. With `hit`, that counts as a use."""
        if not self.store.revision():
            return Summaries()
        keys, summaries = self.of_text(parsed)
        if hit and summaries.file:
            self.unwritten_hits[keys.file] += 1
            self.count_reuse(len(summaries.file), hits=1)
        return summaries

    def indexed(self, index: WorkspaceIndex, path: str) -> Summaries:
        """Returns what is stored for the indexed version of a file."""
        file = index.files.get(path) if self.store.revision() else None
        keys = file and self._keys_of_indexed(index, {path: file})[path]
        return self._look_up(keys).summaries if keys else Summaries()

    async def of_folder(self, index: WorkspaceIndex, folder: str) -> str:
        if not self.store.revision():
            return ""
        key, _ = (await self.of_workspace(index)).folder_recipe(folder)
        return next((entry.text for entry in self.store.get([key]).values()), "")

    async def of_workspace(self, index: WorkspaceIndex) -> WorkspaceSummaries:
        """Catches up with the index and the store, and hands search the summaries that have changed."""
        known = self._by_index.setdefault(index, WorkspaceSummaries(index.workspace.root))
        # Shielded, so that a query which is cancelled leaves no half of an update.
        await asyncio.shield(detached(self._catch_up(known, index)))
        return known

    async def make_searchable(self, index: WorkspaceIndex) -> None:
        if self.store.revision():
            await self.of_workspace(index)

    def notify(self, keys: Collection[bytes] = ()) -> None:
        for listener in list(self.listeners):
            listener(keys)

    def count_reuse(self, characters: int, *, hits: int = 0, team_hits: int = 0) -> None:
        self.unwritten_use.hits += hits
        self.unwritten_use.team_hits += team_hits
        self.unwritten_use.tokens_reused += round(characters / CHARACTERS_PER_TOKEN)

    def write_hits(self) -> None:
        """Adds the counts to the store and the ledger. It waits for the disk."""
        hits, use = self.unwritten_hits, self.unwritten_use
        self.unwritten_hits, self.unwritten_use = Counter(), DaySpend()
        if use != DaySpend():
            with suppress(StoreError):
                self.store.add_hits(hits)
                self.ledger.add(use)

    async def _catch_up(self, known: WorkspaceSummaries, index: WorkspaceIndex) -> None:
        async with known.lock:
            revision, version, changed = self.store.revision(), index.version, known.changed_keys
            # If the counter is further on than our own changes took it, any key may have changed.
            is_all_stale = revision != known.revision
            if not (is_all_stale or changed or version != known.index_version):
                return
            known.revision, known.changed_keys = revision, set()
            files, by_path = dict(index.files), {}
            new = {path: file for path, file in files.items() if known.files.get(path) is not file}
            new_keys = await asyncio.to_thread(self._keys_of_indexed, index, new)
            for path, file in files.items():
                old = None if path in new_keys else known.by_path[path]
                if old and not is_all_stale and (not changed or changed.isdisjoint(old.keys.shown())):
                    by_path[path] = old
                elif keys := old.keys if old else new_keys[path]:
                    by_path[path] = self._look_up(keys)
                    index.set_summary(path, file.digest, summary_text(by_path[path].summaries))
                await yield_to_requests()
            if version != known.index_version:
                vars(known).pop("folders", None)
            known.by_path, known.files = by_path, {path: files[path] for path in by_path}
            known.index_version = version

    def _note(self, revision: int, keys: set[bytes]) -> None:
        """Takes in a change that this process has made."""
        for known in self._by_index.values():
            if known.revision == revision - 1:
                known.revision = revision
                known.changed_keys |= keys
        self.notify(keys)

    def _look_up(self, keys: SummaryKeys) -> FileSummaries:
        entries = self.store.get(keys.shown())
        symbols = {number: entries[key].text for number, key in keys.symbols.items() if key in entries}
        return FileSummaries(
            keys, Summaries(entries[keys.file].text if keys.file in entries else "", symbols)
        )

    def _keys_of_indexed(
        self, index: WorkspaceIndex, files: Mapping[str, IndexedFile]
    ) -> dict[str, SummaryKeys | None]:
        """Finds the keys of indexed files, and keeps them in the index. One that has changed has none."""
        workspaces, found, made = self._workspaces, {}, []
        for path, file in files.items():
            keys = _decode_keys(stored) if (stored := workspaces.store.get(KEYS, file.key)) else None
            if keys is None and (outline := workspaces.parser.stored_outline(file.key)):
                with suppress(LlmcacheError):
                    source = read_source(index.workspace.root, path, workspaces.config.extensions)
                    if source.digest == file.digest:
                        keys = keys_of(file.language, source.lines, outline)
                        made.append((KEYS, file.key, msgpack.encode(keys)))
            found[path] = keys
        if made:
            workspaces.store.write_later(workspaces.store.put_many, made)
        return found
