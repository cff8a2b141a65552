"""Removing what has gone unused, and keeping the free index under its size limit."""

import asyncio
import logging
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from llmcache.config import Amount
from llmcache.errors import LlmcacheError, NotFound, StoreError
from llmcache.features.maintenance.known_workspaces import (
    PREFIX_BYTES,
    KnownWorkspaces,
    SummaryUsage,
    summaries_by_path,
)
from llmcache.features.notes.tools import KIND as ANSWER
from llmcache.features.savings.recorder import CONVERSATION
from llmcache.features.summaries.cache import KEYS, SummaryCache, WorkspaceSummaries
from llmcache.features.summaries.store import SUMMARY
from llmcache.index.parsing import OUTLINE, TERMS, USES
from llmcache.index.session import Engine, Part, Reply, Session
from llmcache.index.workspace_index import SETTLE_SECONDS, WorkspaceIndex
from llmcache.store.blobs import Store, Usage
from llmcache.tasks import BackgroundJob
from llmcache.workspace.roots import folders_above

INDEX_KINDS = (OUTLINE, TERMS, USES, KEYS, CONVERSATION)
# Trimming goes well below the limit, so that it is not needed again at once.
TRIMMED_SHARE = 0.7
# A folder that is gone may have been moved, or be on a disk that is unplugged. Its summaries stay this long.
MISSING_SECONDS = 30 * 86_400
# While summaries keep arriving, which files use them is written down this often.
RECORD_SECONDS = 5

log = logging.getLogger(__name__)


class GarbageCollector(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._trimmed_to = self._kept = 0
        self._trimming: asyncio.Future[None] | None = None
        self.known = KnownWorkspaces(engine.data_store)
        self._library = engine.part(SummaryCache)
        self._recorded: WeakKeyDictionary[WorkspaceIndex, object] = WeakKeyDictionary()
        self._recording = BackgroundJob(self._record_while_changing)
        self._library.listeners.append(lambda _: self._recording.start())

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        if not index.complete:
            asyncio.get_running_loop().run_in_executor(None, self.known.add, index.workspace.root)
            self._recording.start()

    async def finish(self) -> None:
        with suppress(LlmcacheError):
            await self.record_usage()

    async def record_usage(self) -> bool:
        """Writes down which summaries the open workspaces use, and says whether any had changed."""
        revision, has_changed = self._library.shelf.revision(), False
        for root, index in list(self.engine.indexes.items()):
            state = (index.version, revision)
            if revision and index.complete and self._recorded.get(index) != state:
                catalogue = await self._library.catalogue(index)
                await asyncio.to_thread(self._add_usage, root, catalogue)
                self._recorded[index], has_changed = state, True
        return has_changed

    def tidy(self) -> None:
        self._recording.start()
        size, indexes = self.engine.index_store.database.size(), self.engine.indexes.values()
        if size > self.engine.config.index_megabytes * 1e6 and not self.is_busy():
            in_use = {file.key for index in indexes for file in index.files.values()}
            # Where what is in use passes the limit by itself, trying again is no use until that has changed.
            is_futile = size < self._trimmed_to * 1.2 and len(in_use) >= self._kept * 0.8
            if not is_futile and not any(index.progress[1] for index in indexes):
                self._trimming = asyncio.get_running_loop().run_in_executor(None, self._trim, in_use)

    def is_busy(self) -> bool:
        return bool(self._trimming and not self._trimming.done())

    async def _record_while_changing(self) -> None:
        # The pause lets whoever is waiting for the summaries, or for the index, go first.
        await asyncio.sleep(SETTLE_SECONDS)
        while await self.record_usage():
            await asyncio.sleep(RECORD_SECONDS)

    def _add_usage(self, root: str, catalogue: WorkspaceSummaries) -> None:
        """Only adds, because a file that has left the index may merely be unreadable."""
        usage = self.known.usage(root)
        self.known.record(root, SummaryUsage(usage.by_path | summaries_by_path(catalogue), usage.is_whole))

    def _trim(self, in_use: set[bytes]) -> None:
        store = self.engine.index_store
        try:
            entries = [(kind, usage) for kind in INDEX_KINDS for usage in store.usage(kind)]
            # The file also holds pages' slack and free pages, so shares of it are taken from the values.
            share = TRIMMED_SHARE * self.engine.config.index_megabytes * 1e6 / store.database.size()
            excess, doomed = sum(usage.size for _, usage in entries) * (1 - share), []
            for kind, usage in sorted(entries, key=lambda entry: entry[1].last_used):
                if excess > 0 and usage.key not in in_use:
                    doomed.append((kind, usage))
                    excess -= usage.size
            _delete(store, doomed)
            store.database.compact()
        except StoreError as error:
            log.warning("%s", error)
        self._trimmed_to, self._kept = store.database.size(), len(in_use)


@dataclass
class _InUse:
    """What the known workspaces use."""

    index_keys: set[bytes] = field(default_factory=set)
    summary_prefixes: set[bytes] = field(default_factory=set)
    is_whole: bool = True
    """False if some workspace may use any summary."""
    skipped: dict[str, str] = field(default_factory=dict)
    """For each place that could not be read: why, and what follows from that."""
    forgotten: list[str] = field(default_factory=list)


async def gc(session: Session, *, max_age_seconds: Amount, dry_run: bool = False) -> Reply:
    engine, known = session.engine, session.engine.part(GarbageCollector).known
    index_store, data_store, shelf = engine.index_store, engine.data_store, engine.part(SummaryCache).shelf
    long_ago = time.time() - max_age_seconds
    in_use = await _survey(engine, dry_run)
    before = _size(engine)

    def old(store: Store, *kinds: str) -> list[tuple[str, Usage]]:
        return [(kind, usage) for kind in kinds for usage in store.usage(kind) if usage.last_used <= long_ago]

    def unused() -> tuple[list[tuple[str, Usage]], ...]:
        summaries = old(data_store, SUMMARY) if in_use.is_whole else []
        return (
            [entry for entry in old(index_store, *INDEX_KINDS) if entry[1].key not in in_use.index_keys],
            [entry for entry in summaries if entry[1].key[:PREFIX_BYTES] not in in_use.summary_prefixes],
            old(data_store, ANSWER),
        )

    def sweep_index() -> bool:
        _delete(index_store, free)
        return index_store.database.compact()

    def sweep_data() -> bool:
        _delete(data_store, answers)
        if summaries:
            shelf.delete([usage.key for _, usage in summaries])
        known.forget(in_use.forgotten)
        return data_store.database.compact()

    free, summaries, answers = await asyncio.to_thread(unused)
    counts = {"summaries": len(summaries), "answers": len(answers), "index entries": len(free)}
    size = sum(usage.size for _, usage in free + summaries + answers)
    what = f"{'; '.join(f'{name}: {count:,}' for name, count in counts.items())} ({size / 1e6:.1f} MB)"
    data: dict[str, object] = {name.replace(" ", "_"): count for name, count in counts.items()}
    data |= {"bytes": size, "skipped": in_use.skipped}
    notices = [f"Skipped {place}: {reason}" for place, reason in in_use.skipped.items()]
    if dry_run:
        return Reply("\n".join([f"Would remove {what}.", *notices]), data)
    try:
        is_compact = all([await asyncio.to_thread(sweep) for sweep in (sweep_index, sweep_data)])
    except StoreError as error:
        # Even deleting a value takes space.
        await _empty_index(engine, error)
        notices.append(
            "There was no room to work in, so the index was emptied. It is rebuilt as it is needed."
        )
        is_compact = await asyncio.to_thread(sweep_data)
    if not is_compact:
        notices.append(
            "Another llmcache has the store open. Stop that one and run this again to free the space."
        )
    text = f"Removed {what}. The store went from {before / 1e6:.1f} MB to {_size(engine) / 1e6:.1f} MB."
    return Reply("\n".join([text, *notices]), data | {"store_bytes": _size(engine)})


async def _survey(engine: Engine, dry_run: bool) -> _InUse:
    """Reads each known workspace. For what cannot be read, it goes by the record."""
    collector, in_use = engine.part(GarbageCollector), _InUse()
    await collector.record_usage()
    open_roots = [root for root, index in engine.indexes.items() if index.workspace.crawlable]
    for root in sorted({*collector.known.roots(), *open_roots}):
        usage = collector.known.usage(root)
        try:
            usage = await _read_workspace(engine, root, usage, in_use)
        except NotFound as error:
            usage.missing_since = usage.missing_since or time.time()
            until = usage.missing_since + MISSING_SECONDS
            if until < time.time() or (usage.is_whole and not usage.by_path):
                in_use.skipped[root] = f"{error}, so it is forgotten."
                in_use.forgotten.append(root)
                continue
            in_use.skipped[root] = (
                f"{error}. {_kept(usage)} until {time.strftime('%F', time.localtime(until))}."
            )
        except (LlmcacheError, OSError) as error:
            in_use.skipped[root] = f"{str(error).splitlines()[0].rstrip('.')}. {_kept(usage)}."
        in_use.summary_prefixes |= usage.prefixes()
        in_use.is_whole &= usage.is_whole
        if not dry_run:
            await asyncio.to_thread(collector.known.record, root, usage)
    return in_use


async def _read_workspace(engine: Engine, root: str, earlier: SummaryUsage, in_use: _InUse) -> SummaryUsage:
    """Finds which summaries a workspace uses, and adds its index keys and its gaps to `in_use`."""
    if await asyncio.to_thread(_is_gone, root):
        raise NotFound("it is no longer there")
    # One that is not open is closed again at once, or it would go on filling the index that is being freed.
    is_open = root in engine.indexes
    index = engine.acquire(root)
    try:
        await index.refresh()
        catalogue = await engine.part(SummaryCache).catalogue(index)
        by_path = await asyncio.to_thread(summaries_by_path, catalogue)
    finally:
        engine.release(root)
        if not is_open:
            _close_if_unused(engine, root)
    in_use.index_keys.update(file.key for file in index.files.values())
    usage, skipped = SummaryUsage(by_path, is_whole=True), dict(index.skipped)
    gaps = set()
    for encoded, prefixes in earlier.by_path.items():
        path = os.fsdecode(encoded)
        if holders := skipped.keys() & {path, *folders_above(path)}:
            usage.by_path[encoded] = prefixes
            gaps |= holders
    if not earlier.is_whole:
        unreadable = {path for path in skipped if _is_unreadable(os.path.join(root, path))}
        usage.is_whole, gaps = not unreadable, gaps | unreadable
    in_use.skipped |= {os.path.join(root, path): f"{skipped[path]}. {_kept(usage)}." for path in sorted(gaps)}
    return usage


def _is_gone(root: str) -> bool:
    try:
        return not os.listdir(root)  # a disk that is not mounted leaves an empty folder
    except (FileNotFoundError, NotADirectoryError):
        return True


def _is_unreadable(path: str) -> bool:
    return not os.path.islink(path) and not os.access(path, os.R_OK)


def _kept(usage: SummaryUsage) -> str:
    return "Its summaries are kept" if usage.is_whole else "It may use any summary, so all are kept"


async def _empty_index(engine: Engine, cause: StoreError) -> None:
    """Deletes all that can be rebuilt from the files."""
    for root in list(engine.indexes):
        _close_if_unused(engine, root)
    if not await asyncio.to_thread(engine.index_store.clear, but=CONVERSATION):
        raise StoreError(f"{cause} Another llmcache has it open. Run `llmcache stop`, and then this again.")
    for index in engine.indexes.values():
        for path in list(index.files):
            index.outline(path)  # finds it lost, so that the next query makes it again


def _close_if_unused(engine: Engine, root: str) -> None:
    if root in engine.indexes and not engine.clients[root] and root not in engine.pinned:
        engine.indexes.pop(root).close()


def _size(engine: Engine) -> int:
    return engine.index_store.database.size() + engine.data_store.database.size()


def _delete(store: Store, entries: Iterable[tuple[str, Usage]]) -> None:
    keys: dict[str, list[bytes]] = {}
    for kind, usage in entries:
        keys.setdefault(kind, []).append(usage.key)
    for kind, some in keys.items():
        store.delete(kind, some)
