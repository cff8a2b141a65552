"""Stores each repository's notes, and keeps them indexed in memory."""

import asyncio
import os
import time
from collections.abc import Iterable

from msgspec import msgpack

from llmcache.features.notes.evidence import Evidence, short_digest
from llmcache.features.notes.ranking import Note, NoteIndex
from llmcache.store.blobs import Store
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import main_checkout_of

KIND = "answer"
# For each repository; the oldest go first.
MAX_NOTES = 5000


class Notes:
    """The notes of the open workspaces. A repository's worktrees share theirs."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._by_prefix: dict[bytes, asyncio.Future[NoteIndex]] = {}

    async def of_repository(self, root: str, *, reload: bool = False) -> NoteIndex:
        """Returns a workspace's notes. Without `reload`, they may include some that `gc` has removed."""
        loading = self._by_prefix.get(prefix := key_prefix(root))
        if reload or loading is None or (loading.done() and loading.exception()):
            loading = self._by_prefix[prefix] = asyncio.ensure_future(self._load(prefix))
        return await asyncio.shield(loading)

    async def add(self, root: str, question: str, answer: str, evidence: list[Evidence]) -> None:
        # The evidence is part of the key, so each branch keeps its own answer.
        key = key_prefix(root) + short_digest(msgpack.encode((question, evidence)))
        note = Note(question, answer, evidence, time.time())
        await self._store.write(self._store.put, KIND, key, msgpack.encode(note))
        index = await self.of_repository(root)
        index.add(key, note)
        if len(index.notes) > MAX_NOTES:
            await self.remove(root, [next(iter(index.notes))])

    async def remove(self, root: str, keys: list[bytes]) -> None:
        await self._store.write(self._store.delete, KIND, keys)
        index = await self.of_repository(root)
        for key in keys:
            index.remove(key)
            await yield_to_requests()

    def use(self, key: bytes) -> bool:
        """Records that a note is wanted, which keeps it from `gc`. Returns False if `gc` has removed it."""
        return bool(self._store.get(KIND, key))

    def forget_all_but(self, roots: Iterable[str]) -> None:
        kept = set(map(key_prefix, roots))
        self._by_prefix = {prefix: notes for prefix, notes in self._by_prefix.items() if prefix in kept}

    async def _load(self, prefix: bytes) -> NoteIndex:
        def read() -> list[tuple[bytes, Note]]:
            return [(key, msgpack.decode(value, type=Note)) for key, value in self._store.items(KIND, prefix)]

        index = NoteIndex()
        for key, note in sorted(await asyncio.to_thread(read), key=lambda each: each[1].stored_at):
            index.add(key, note)
            await yield_to_requests()
        return index


def key_prefix(root: str) -> bytes:
    """Returns what the keys of a workspace's notes start with: the format, and its repository."""
    return b"1" + short_digest(os.fsencode(main_checkout_of(root) or root))
