"""Finding the stored summaries of a text, and of a whole workspace. Nothing here spends or sends."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from msgspec import msgpack

from llmcache.errors import LlmcacheError, StoreError
from llmcache.features.reading.outline import NO_SUMMARIES
from llmcache.features.savings.account import CHARACTERS_PER_TOKEN
from llmcache.features.summaries.coverage import Coverage
from llmcache.features.summaries.keys import SummaryKeys, folder_key, keys_of
from llmcache.features.summaries.spending import DaySpend, SpendLedger
from llmcache.features.summaries.store import StoredSummary, SummaryStore, era_of
from llmcache.index.inverted import summary_text
from llmcache.index.parsing import Parsed
from llmcache.index.session import Engine, Part
from llmcache.index.workspace_index import IndexedFile, WorkspaceIndex
from llmcache.model import Summaries
from llmcache.syntax.provenance import is_generated_path, is_vendored
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import folders_above, is_in_folder
from llmcache.workspace.source import read_source

KEYS = "summarykeys"
# An editor makes a version with every keystroke.
REMEMBERED_VERSIONS = 256
# Enough files to tell what a folder is for, and few enough to summarise on demand.
FILES_PER_FOLDER = 40
_decode_keys = msgpack.Decoder(SummaryKeys).decode


@dataclass(slots=True)
class FileSummaries:
    """One version of a file, and what the shelf held for it at `revision`."""

    keys: SummaryKeys
    summaries: Summaries = field(default_factory=lambda: NO_SUMMARIES)
    revision: bytes | None = None
    searchable: Summaries | None = None
    """What search was last given."""


@dataclass
class WorkspaceSummaries:
    """A workspace's versions, as of the last `SummaryCache.catalogue`."""

    root: str
    versions: dict[str, FileSummaries] = field(default_factory=dict)
    files: dict[str, IndexedFile] = field(default_factory=dict)
    state: tuple[int, bytes | None] = (-1, None)
    """The index's version and the shelf's revision."""
    searchable_state: object = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _folders: dict[str, list[str]] | None = None

    def worth_buying(self) -> list[str]:
        """Others' code, and a tool's, is summarised only when it is asked about."""
        return [path for path, version in self.versions.items() if version.keys.file and is_own(path)]

    def folders(self) -> dict[str, list[str]]:
        """The files that speak for each folder: the shallowest, then those that define the most.

        A clone inside a repository says nothing about that repository's folders.
        """
        if self._folders is None:
            self._folders, coverage = {}, Coverage()
            repository = cache(
                lambda folder: coverage.repository(os.path.join(self.root, folder).rstrip("/"))
            )
            sizes = {path: len(self.versions[path].keys.symbols) for path in self.worth_buying()}
            for path in sorted(sizes, key=lambda path: (path.count("/"), -sizes[path], path)):
                for folder in (above := folders_above(path)):
                    members = self._folders.setdefault(folder, [])
                    if len(members) < FILES_PER_FOLDER and repository(folder) in ("", repository(above[-1])):
                        members.append(path)
        return self._folders

    def folder_keys(self, place: str) -> dict[str, bytes]:
        """The summary's key for each folder in `place` that can have one."""
        names = (name for name in self.folders() if is_in_folder(name, place))
        return {name: key for name in names if (key := self.folder_recipe(name)[0])}

    def folder_recipe(self, folder: str) -> tuple[bytes, list[str]]:
        """The key of a folder's summary, and what it is made from; nothing while too little is known."""
        members = self.folders().get(folder, [])
        texts = [text for path in members if (text := self.versions[path].summaries.file)]
        return (folder_key(texts), texts) if len(texts) > max(1, len(members) / 2) else (b"", [])


class SummaryCache(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.shelf = SummaryStore(engine.data_store)
        self.listeners: list[Callable[[str], None]] = []
        """Told the absolute path whose summaries have arrived; `` for many, or for a change of state."""
        self.ledger = SpendLedger()
        self.hits: Counter[bytes] = Counter()
        """Not yet on the shelf."""
        self._reuse = DaySpend()
        self._recent: LRUCache[tuple[str | None, bytes], FileSummaries] = LRUCache(REMEMBERED_VERSIONS)
        self._catalogues: WeakKeyDictionary[WorkspaceIndex, WorkspaceSummaries] = WeakKeyDictionary()

    def version(self, parsed: Parsed) -> FileSummaries:
        source = parsed.source
        if (version := self._recent.get(identity := (source.language, source.digest))) is None:
            keys = keys_of(source.language or "", source.lines, parsed.outline)
            version = self._recent[identity] = FileSummaries(keys)
        self._look_up(version, self.shelf.revision())
        return version

    def indexed(self, index: WorkspaceIndex, path: str) -> Summaries:
        if not (revision := self.shelf.revision()) or not (file := index.files.get(path)):
            return NO_SUMMARIES
        catalogue = self._catalogues.get(index)
        if catalogue and catalogue.files.get(path) is file:
            version = catalogue.versions[path]
        else:
            version = FileSummaries(self._keys_of_indexed(index, {path: file})[0] or SummaryKeys())
        self._look_up(version, revision)
        return version.summaries

    async def catalogue(self, index: WorkspaceIndex) -> WorkspaceSummaries:
        """Catches up with the index and the shelf."""
        catalogue = self._catalogues.get(index) or self._catalogues.setdefault(
            index, WorkspaceSummaries(index.workspace.root)
        )
        async with catalogue.lock:
            state = (index.version, revision := self.shelf.revision())
            if state == catalogue.state:
                return catalogue
            files = dict(index.files)
            new = {path: file for path, file in files.items() if catalogue.files.get(path) is not file}
            found = await asyncio.to_thread(self._keys_of_indexed, index, new) if new else []
            versions = {path: catalogue.versions[path] for path in files if path not in new}
            versions |= {path: FileSummaries(keys) for path, keys in zip(new, found, strict=True) if keys}
            # Asking the shelf for every definition's key takes 100 ms in a large workspace.
            earlier = catalogue.state[1]
            written = self.shelf.written_between(earlier, revision)
            for version in versions.values():
                if written and version.revision == earlier and written.isdisjoint(version.keys.shown()):
                    version.revision = revision
                else:
                    self._look_up(version, revision)
                    await yield_to_requests()
            if new or len(versions) != len(catalogue.versions):
                catalogue._folders = None
            catalogue.versions, catalogue.files = versions, {path: files[path] for path in versions}
            catalogue.state = state
        return catalogue

    async def feed_search(self, index: WorkspaceIndex) -> None:
        catalogue = await self.catalogue(index)
        if (state := catalogue.state) != catalogue.searchable_state:
            files = catalogue.files
            for path, version in catalogue.versions.items():
                if version.searchable is not version.summaries:
                    version.searchable = version.summaries
                    index.set_summary(path, files[path].digest, summary_text(version.summaries))
                    await yield_to_requests()
            catalogue.searchable_state = state

    async def keep(
        self, entries: Mapping[bytes, StoredSummary], path: str = "", *, replacing: bool = False
    ) -> None:
        await asyncio.to_thread(self.shelf.put, entries, replacing=replacing)
        self.announce(path)

    async def drop(self, keys: Sequence[bytes]) -> None:
        await asyncio.to_thread(self.shelf.drop, keys)
        self.announce()

    def announce(self, path: str = "") -> None:
        for listener in list(self.listeners):
            listener(path)

    def count_reuse(self, characters: int, *, hits: int = 0, team_hits: int = 0) -> None:
        self._reuse.hits += hits
        self._reuse.team_hits += team_hits
        self._reuse.tokens_reused += round(characters / CHARACTERS_PER_TOKEN)

    def write_down_hits(self) -> None:
        """It waits for the disk, so call it on a thread."""
        hits, reuse, self.hits, self._reuse = self.hits, self._reuse, Counter(), DaySpend()
        if reuse != DaySpend():
            with suppress(StoreError):
                self.shelf.add_hits(hits)
                self.ledger.add(reuse)

    def tidy(self) -> None:
        self._recent.clear()  # so that a summary in use is read again, which records its use
        if not self.shelf.revision():
            self._catalogues.clear()  # 2 MB for every thousand files, and with no summaries seldom needed
        asyncio.get_running_loop().run_in_executor(None, self.write_down_hits)

    def close(self) -> None:
        self.write_down_hits()

    def _look_up(self, version: FileSummaries, revision: bytes | None) -> None:
        before, keys = version.summaries, version.keys
        is_whole = before.file and len(before.symbols) == len(keys.symbols)
        if version.revision == revision or (is_whole and era_of(version.revision) == era_of(revision)):
            return
        entries = self.shelf.get(keys.shown())
        symbols = {number: entries[key].text for number, key in keys.symbols.items() if key in entries}
        found = Summaries(entries[keys.file].text if keys.file in entries else "", symbols)
        version.summaries, version.revision = before if found == before else found, revision

    def _keys_of_indexed(
        self, index: WorkspaceIndex, files: Mapping[str, IndexedFile]
    ) -> list[SummaryKeys | None]:
        """None for a file that has changed since it was indexed."""
        store, found, made = self.engine.index_store, [], []
        for path, file in files.items():
            keys = _decode_keys(stored) if (stored := store.get(KEYS, file.key)) else None
            if keys is None and (outline := self.engine.parser.stored_outline(file.key)):
                with suppress(LlmcacheError):
                    source = read_source(index.workspace.root, path, self.engine.config.extensions)
                    if source.digest == file.digest:
                        keys = keys_of(file.language, source.lines, outline)
                        made.append((KEYS, file.key, msgpack.encode(keys)))
            found.append(keys)
        if made:
            with suppress(StoreError):
                store.put_many(made)
        return found


def is_own(path: str) -> bool:
    return not is_vendored(path) and not is_generated_path(path)
