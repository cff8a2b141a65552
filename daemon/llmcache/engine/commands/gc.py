"""Removing what has gone unused, and keeping the free index under its size limit."""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from llmcache.config import Amount
from llmcache.engine.core import Engine, Part, Reply, Session
from llmcache.engine.index import WorkspaceIndex
from llmcache.engine.parsing import OUTLINE, TERMS, USES
from llmcache.engine.queries.answers import KIND as ANSWER
from llmcache.engine.savings import CONVERSATION
from llmcache.engine.summaries.library import KEYS, Library
from llmcache.errors import LlmcacheError, StoreError
from llmcache.store.blobs import Store, Usage
from llmcache.summaries.shelf import SUMMARY

WORKSPACE = "workspace"
INDEX_KINDS = (OUTLINE, TERMS, USES, KEYS, CONVERSATION)
# Trimming goes well below the limit, so that it is not needed again at once.
TRIMMED_SHARE = 0.7

log = logging.getLogger(__name__)


class Collector(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._trimmed_to = self._kept = 0
        self._trimming: asyncio.Future[None] | None = None

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        if not index.complete:
            asyncio.get_running_loop().run_in_executor(None, self._remember, index.workspace.root)

    def tidy(self) -> None:
        size, indexes = self.engine.index_store.database.size(), self.engine.indexes.values()
        if size > self.engine.config.index_megabytes * 1e6 and not self.is_busy():
            in_use = {file.key for index in indexes for file in index.files.values()}
            # Where what is in use passes the limit by itself, trying again is no use until that has changed.
            is_futile = size < self._trimmed_to * 1.2 and len(in_use) >= self._kept * 0.8
            if not is_futile and not any(index.progress[1] for index in indexes):
                self._trimming = asyncio.get_running_loop().run_in_executor(None, self._trim, in_use)

    def is_busy(self) -> bool:
        return bool(self._trimming and not self._trimming.done())

    def _remember(self, root: str) -> None:
        key = hashlib.sha256(os.fsencode(root)).digest()
        with suppress(StoreError):
            if not self.engine.data_store.get(WORKSPACE, key):
                self.engine.data_store.put(WORKSPACE, key, os.fsencode(root))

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


async def gc(session: Session, *, max_age_seconds: Amount, dry_run: bool = False) -> Reply:
    engine, library = session.engine, session.engine.part(Library)
    index_store, data_store = engine.index_store, engine.data_store
    long_ago, kept = time.time() - max_age_seconds, await _keys_in_use(engine)

    def unused(store: Store, *kinds: str) -> list[tuple[str, Usage]]:
        entries = ((kind, usage) for kind in kinds for usage in store.usage(kind))
        return [
            (kind, usage) for kind, usage in entries if usage.last_used <= long_ago and usage.key not in kept
        ]

    def sweep() -> Reply:
        before = index_store.database.size() + data_store.database.size()
        free, summaries = unused(index_store, *INDEX_KINDS), unused(data_store, SUMMARY)
        answers = unused(data_store, ANSWER)
        counts = {"summaries": len(summaries), "answers": len(answers), "index entries": len(free)}
        size = sum(usage.size for _, usage in free + summaries + answers)
        what = f"{'; '.join(f'{name}: {count:,}' for name, count in counts.items())} ({size / 1e6:.1f} MB)"
        data = {name.replace(" ", "_"): count for name, count in counts.items()} | {"bytes": size}
        if dry_run:
            return Reply(f"Would remove {what}.", data)
        _delete(index_store, free)
        _delete(data_store, answers + unused(data_store, WORKSPACE))
        if summaries:
            library.shelf.delete([usage.key for _, usage in summaries])
        is_compact = all([index_store.database.compact(), data_store.database.compact()])
        after = index_store.database.size() + data_store.database.size()
        text = f"Removed {what}. The store went from {before / 1e6:.1f} MB to {after / 1e6:.1f} MB."
        if not is_compact:
            text += "\nAnother llmcache has it open. Stop that one and run this again to free the space."
        return Reply(text, data | {"store_bytes": after})

    return await asyncio.to_thread(sweep)


async def _keys_in_use(engine: Engine) -> set[bytes]:
    """By the files that each known workspace holds now."""
    known = {os.fsdecode(root): key for key, root in engine.data_store.items(WORKSPACE)}
    kept: set[bytes] = set()
    for root in filter(os.path.isdir, {*known, *engine.indexes}):
        index = engine.acquire(root)
        try:
            if index.workspace.crawlable:
                await index.refresh()
                catalogue = await engine.part(Library).catalogue(index)
                kept.update([known.get(root, b"")], (file.key for file in index.files.values()))
                kept.update(catalogue.folder_recipe(folder)[0] for folder in catalogue.folders())
                for version in catalogue.versions.values():
                    kept.update(version.keys.shown(), [version.keys.remainder])
        except LlmcacheError as error:
            raise LlmcacheError(
                f"Nothing was removed, because what {root} uses is not known. {error}"
            ) from None
        finally:
            engine.release(root)
    return kept


def _delete(store: Store, entries: Iterable[tuple[str, Usage]]) -> None:
    keys: dict[str, list[bytes]] = {}
    for kind, usage in entries:
        keys.setdefault(kind, []).append(usage.key)
    for kind, some in keys.items():
        store.delete(kind, some)
