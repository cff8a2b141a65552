"""Stores each repository's remembered answers, and keeps them in memory for matching."""

import asyncio
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct, msgpack

from llmcache.features.notes.evidence import Evidence, short_digest
from llmcache.features.savings.recorder import SavingsRecorder
from llmcache.store.blobs import Store
from llmcache.workers.launch import Program
from llmcache.workers.pool import Worker
from llmcache.workspace.roots import main_checkout_of

KIND = "answer"
# For each repository; the oldest go first.
MAX_NOTES = 5000


class Note(Struct):
    """A remembered answer, as it is stored."""

    question: str
    text: str
    evidence: list[Evidence]
    stored_at: float


class LoadedNote(NamedTuple):
    """A note with its key, and the result of `normalised` for its question."""

    key: bytes
    note: Note
    essence: str
    terms: frozenset[str]


class Notes:
    """The remembered answers of the open workspaces. A repository's worktrees share theirs."""

    def __init__(self, store: Store, savings: SavingsRecorder) -> None:
        self.matcher = Worker(Program("llmcache.features.notes.worker"), idle_seconds=600)
        self._store, self._savings = store, savings
        self._by_prefix: dict[bytes, asyncio.Future[dict[bytes, LoadedNote]]] = {}

    async def of_repository(self, root: str) -> dict[bytes, LoadedNote]:
        """Returns a workspace's notes by key, the oldest first."""
        loading = self._by_prefix.get(prefix := key_prefix(root))
        if loading is None or (loading.done() and loading.exception()):
            loading = self._by_prefix[prefix] = asyncio.ensure_future(asyncio.to_thread(self._load, prefix))
        return await asyncio.shield(loading)

    async def add(self, root: str, question: str, answer: str, evidence: list[Evidence]) -> None:
        # The evidence is part of the key, so each branch keeps its own answer.
        key = key_prefix(root) + short_digest(msgpack.encode((question, evidence)))
        note, loaded = Note(question, answer, evidence, time.time()), await self.of_repository(root)
        await self._store.write(self._store.put, KIND, key, msgpack.encode(note))
        loaded.pop(key, None)
        loaded[key] = LoadedNote(key, note, *normalised(question))
        if len(loaded) > MAX_NOTES:
            await self._store.write(self._store.delete, KIND, [loaded.pop(next(iter(loaded))).key])

    def use(self, loaded: LoadedNote) -> bool:
        """Records that a note is served, which keeps it from `gc`. Returns False if `gc` has removed it."""
        if is_stored := bool(self._store.get(KIND, loaded.key)):
            self._savings.count(KIND, hits=1, characters=len(loaded.note.text))
        return is_stored

    def count_miss(self) -> None:
        self._savings.count(KIND, misses=1)

    def forget_all_but(self, roots: Iterable[str]) -> None:
        kept = set(map(key_prefix, roots))
        self._by_prefix = {prefix: notes for prefix, notes in self._by_prefix.items() if prefix in kept}

    def _load(self, prefix: bytes) -> dict[bytes, LoadedNote]:
        notes = [(key, msgpack.decode(value, type=Note)) for key, value in self._store.items(KIND, prefix)]
        notes.sort(key=lambda each: each[1].stored_at)
        return {key: LoadedNote(key, note, *normalised(note.question)) for key, note in notes}


def key_prefix(root: str) -> bytes:
    """Returns what the keys of a workspace's notes start with: the format, and its repository."""
    return b"1" + short_digest(os.fsencode(main_checkout_of(root) or root))


def normalised(question: str) -> tuple[str, frozenset[str]]:
    """Returns a question without its courtesies, and the keys of its terms."""
    from llmcache.answers.follow_ups import essence
    from llmcache.answers.wording import parse

    wording = parse(essence(question))
    return wording.text, frozenset(term.key for term in wording.terms)
