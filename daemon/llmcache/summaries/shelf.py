"""Stored summaries, and how often each was used."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from llmcache.store.blobs import Store

SUMMARY, HITS = "summary", "summaryhits"
_REVISION = ("summaryrevision", b"")
# Twice what the prompt asks for.
LONGEST_FILE_SUMMARY, LONGEST_SYMBOL_SUMMARY = 400, 200
# Far more purchases than fall between two searches, outside a first `index`.
JOURNAL_LENGTH = 64


class Entry(msgspec.Struct, gc=False):
    """The same JSON is kept here and on a team's server."""

    text: Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_FILE_SUMMARY)]
    model: Annotated[str, msgspec.Meta(max_length=200)]
    prompt: int
    """The version of the prompt that asked for it."""
    from_team: bool = False
    format: Literal[1] = 1


class Shelf:
    """A change waits for the disk, so make it on a thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._journal: deque[tuple[bytes | None, bytes, list[bytes]]] = deque(maxlen=JOURNAL_LENGTH)
        """This process's latest changes: the revisions before and after, and the keys."""

    def revision(self) -> bytes | None:
        """None until a summary is stored. Every change, by any process, gives another."""
        return self._store.get(*_REVISION)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Entry]:
        return entries_in(keys, self._store.get_many(SUMMARY, keys))

    def put(self, entries: Mapping[bytes, Entry], *, replacing: bool = False) -> None:
        def rows() -> Iterator[tuple[str, bytes, bytes]]:
            # This runs inside the transaction, so no other change can come between the two revisions.
            before = self.revision()
            after = (os.urandom(8) if replacing or not before else era_of(before)) + os.urandom(8)
            if entries:  # else it marks a deletion
                self._journal.append((before, after, list(entries)))
            yield *_REVISION, after
            yield from ((SUMMARY, key, encode(entry)) for key, entry in entries.items())

        self._store.put_many(rows())

    def written_between(self, earlier: bytes | None, later: bytes | None) -> set[bytes] | None:
        """None unless this process knows of every change between the two revisions."""
        written: set[bytes] = set()
        for before, after, keys in list(self._journal):
            if before == earlier != later:
                written.update(keys)
                earlier = after
        return written if earlier == later else None

    def delete(self, keys: Sequence[bytes]) -> None:
        for kind in (SUMMARY, HITS):
            self._store.delete(kind, keys)
        self.put({}, replacing=True)

    def hits(self, key: bytes) -> int:
        return int(self._store.get(HITS, key) or 0)

    def add_hits(self, counts: Mapping[bytes, int]) -> None:
        self._store.put_many([(HITS, key, b"%d" % (self.hits(key) + more)) for key, more in counts.items()])


def era_of(revision: bytes | None) -> bytes:
    """Within one era summaries are only added, so those already found need no second look."""
    return (revision or b"")[:8]


def entries_in(keys: Sequence[bytes], values: Sequence[bytes | None]) -> dict[bytes, Entry]:
    """Whatever is not one line of printable text, in the shape of an entry, is a miss."""
    entries = {}
    for key, value in zip(keys, values, strict=True):
        if value:
            with suppress(msgspec.DecodeError, UnicodeError):
                if ((entry := _decode(value)).text + entry.model).isprintable():
                    entries[key] = entry
    return entries


encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Entry).decode
