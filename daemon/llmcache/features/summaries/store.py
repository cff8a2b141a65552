"""Stores summaries, the records of those that were dropped, and how often each was used."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Literal

import msgspec

from llmcache.store.blobs import Changes, Store

SUMMARY, HITS = "summary", "summaryhits"
_REVISION = ("summaryrevision", b"")
# Twice what the prompt asks for.
LONGEST_FILE_SUMMARY, LONGEST_SYMBOL_SUMMARY = 400, 200
# How many repairs of one summary its author can miss, and still follow the latest.
MOST_REPLACED = 8


class StoredSummary(msgspec.Struct, frozen=True, gc=False):
    """A summary, or with no text the record that one was dropped.

    The same JSON is kept here and on a team's server. The first release takes a record with no text for
    a miss, and ignores the last two fields.
    """

    text: Annotated[str, msgspec.Meta(max_length=LONGEST_FILE_SUMMARY)]
    model: Annotated[str, msgspec.Meta(max_length=200)]
    prompt: int
    """The version of the prompt that asked for it."""
    from_team: bool = False
    format: Literal[1] = 1
    replaces: Annotated[tuple[str, ...], msgspec.Meta(max_length=MOST_REPLACED)] = ()
    """The fingerprints of the summaries that were dropped or replaced in its favour, the latest last."""
    seen: str = ""
    """The team's server that was last seen to hold it, and for a copy that server's lossless period."""

    def supersedes(self, other: "StoredSummary") -> bool:
        return bool(self.replaces) and other._fingerprint() in self.replaces

    def in_place_of(self, other: "StoredSummary") -> "StoredSummary":
        """Returns this entry, marked as superseding another and all that the other supersedes."""
        replaced = [*other.replaces, *self.replaces]
        if other.text not in ("", self.text):
            replaced.append(other._fingerprint())
        return msgspec.structs.replace(self, replaces=tuple(dict.fromkeys(replaced))[-MOST_REPLACED:])

    def _fingerprint(self) -> str:
        """Hashes the text with its history, so that the same words after a drop are a new summary."""
        return hashlib.sha256(encode([self.text, self.replaces])).hexdigest()[:12]


DROPPED = StoredSummary("", "", 0)


Change = Callable[[bytes, StoredSummary], StoredSummary]
"""Takes a key and its record, or `DROPPED` if it has none, and returns its new record."""


class SummaryStore:
    """The summaries in the durable store. A change waits for the disk, so the event loop uses `write`."""

    def __init__(
        self, store: Store, on_change: Callable[[int, set[bytes]], object] = lambda *_: None
    ) -> None:
        """Takes a function to call after each change, with the new revision and the changed keys."""
        self._store, self._on_change = store, on_change
        self.write = store.write

    def revision(self) -> int:
        """Returns a counter that any process raises by one when it changes summaries. It starts at 0."""
        return int.from_bytes(self._store.get(*_REVISION) or b"")

    def get(self, keys: Sequence[bytes]) -> dict[bytes, StoredSummary]:
        return {key: entry for key, entry in self.records(keys).items() if entry.text}

    def records(self, keys: Sequence[bytes]) -> dict[bytes, StoredSummary]:
        """Returns the summaries, and the records of those that were dropped."""
        return records_in(keys, [self._store.get(SUMMARY, key) for key in keys])

    def everything(self) -> dict[bytes, StoredSummary]:
        """Returns every stored summary. Listing them does not count as use."""
        values = dict(self._store.items(SUMMARY))
        return {
            key: entry for key, entry in records_in(list(values), list(values.values())).items() if entry.text
        }

    def put(self, entries: Mapping[bytes, StoredSummary]) -> None:
        self.update(list(entries), lambda key, old: entries[key].in_place_of(old))

    def drop(self, keys: Sequence[bytes]) -> None:
        """Removes summaries, and remembers them, so that a team's server cannot bring them back."""
        self.update(keys, lambda _, old: DROPPED.in_place_of(old) if old.text else old)

    def update(
        self, keys: Sequence[bytes], change: Change
    ) -> dict[bytes, tuple[StoredSummary, StoredSummary]]:
        """Changes records atomically. Returns those that changed, old and new."""
        changed = {}

        def apply(changes: Changes) -> set[bytes]:
            records = records_in(keys, [changes.get(SUMMARY, key) for key in keys])
            for key in keys:
                if (new := change(key, old := records.get(key, DROPPED))) != old:
                    changed[key] = (old, new)
            changes.put((SUMMARY, key, encode(new)) for key, (_, new) in changed.items())
            return {key for key, (old, new) in changed.items() if old.text != new.text}

        self._transact(apply)
        return changed

    def delete(self, keys: Sequence[bytes]) -> None:
        """Removes summaries and their counts, and keeps no record of them."""

        def apply(changes: Changes) -> set[bytes]:
            changes.delete(SUMMARY, keys)
            changes.delete(HITS, keys)
            return set(keys)

        self._transact(apply)

    def hits(self, key: bytes) -> int:
        return int(self._store.get(HITS, key) or 0)

    def add_hits(self, counts: Mapping[bytes, int]) -> None:
        self._store.put_many([(HITS, key, b"%d" % (self.hits(key) + more)) for key, more in counts.items()])

    def _transact(self, apply: Callable[[Changes], set[bytes]]) -> None:
        """Runs a transaction that returns the keys whose text it changed, and reports those."""

        def counted(changes: Changes) -> tuple[int, set[bytes]]:
            revision = int.from_bytes(changes.get(*_REVISION) or b"") + 1
            if keys := apply(changes):
                changes.put([(*_REVISION, revision.to_bytes(16))])
            return revision, keys

        revision, keys = self._store.transact(counted)
        if keys:
            self._on_change(revision, keys)


def records_in(keys: Sequence[bytes], values: Sequence[bytes | None]) -> dict[bytes, StoredSummary]:
    """Decodes stored values. Whatever is not a record with one line of printable text is left out."""
    entries = {}
    for key, value in zip(keys, values, strict=True):
        if value:
            with suppress(msgspec.DecodeError, UnicodeError):
                entry = _decode(value)
                if (entry.text or entry.replaces) and (entry.text + entry.model).isprintable():
                    entries[key] = entry
    return entries


encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(StoredSummary).decode
