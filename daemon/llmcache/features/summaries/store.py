"""Stored summaries, and how often each was used."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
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
        """This entry, marked as superseding another and all that the other supersedes."""
        replaced = [*other.replaces, *self.replaces]
        if other.text not in ("", self.text):
            replaced.append(other._fingerprint())
        return msgspec.structs.replace(self, replaces=tuple(dict.fromkeys(replaced))[-MOST_REPLACED:])

    def _fingerprint(self) -> str:
        """It takes in the history, so that the same words written again after a drop are a new summary."""
        return hashlib.sha256(encode([self.text, self.replaces])).hexdigest()[:12]


DROPPED = StoredSummary("", "", 0)


class SummaryStore:
    """A change waits for the disk, so make it on a thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._journal: deque[tuple[bytes | None, bytes, list[bytes]]] = deque(maxlen=JOURNAL_LENGTH)
        """This process's latest changes: the revisions before and after, and the keys."""

    def revision(self) -> bytes | None:
        """None until a summary is stored. Every change, by any process, gives another."""
        return self._store.get(*_REVISION)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, StoredSummary]:
        return {key: entry for key, entry in self.records(keys).items() if entry.text}

    def records(self, keys: Sequence[bytes]) -> dict[bytes, StoredSummary]:
        """The summaries, and the records of those that were dropped."""
        return records_in(keys, self._store.get_many(SUMMARY, keys))

    def everything(self) -> dict[bytes, StoredSummary]:
        """Every stored summary. Listing them does not count as use."""
        values = dict(self._store.items(SUMMARY))
        return {
            key: entry for key, entry in records_in(list(values), list(values.values())).items() if entry.text
        }

    def put(self, entries: Mapping[bytes, StoredSummary], *, replacing: bool = False) -> None:
        """Stores summaries. Only with `replacing` do those who found the earlier ones look again."""
        self.update(list(entries), lambda key, old: entries[key].in_place_of(old), replacing=replacing)

    def drop(self, keys: Sequence[bytes]) -> None:
        """Removes summaries, and remembers them, so that a team's server cannot bring them back."""
        self.update(keys, lambda _, old: DROPPED.in_place_of(old) if old.text else old)

    def update(
        self,
        keys: Sequence[bytes],
        change: Callable[[bytes, StoredSummary], StoredSummary],
        *,
        replacing: bool = True,
    ) -> dict[bytes, tuple[StoredSummary, StoredSummary]]:
        """Changes each record atomically, given `DROPPED` for none. Returns those changed, old and new."""

        def changes_to(some: Sequence[bytes]) -> dict[bytes, tuple[StoredSummary, StoredSummary]]:
            records = self.records(some)
            pairs = {key: (old := records.get(key, DROPPED), change(key, old)) for key in some}
            return {key: (old, new) for key, (old, new) in pairs.items() if old != new}

        def rows() -> Iterator[tuple[str, bytes, bytes]]:
            # This runs inside the transaction, so no other change can come between the two revisions.
            if (before := self.revision()) != planned_at:
                latest = changes_to(list(changes))
                changes.clear()
                changes.update(latest)
            if shown := [key for key, (old, new) in changes.items() if old.text != new.text]:
                is_new_era = not before or (replacing and any(changes[key][0].text for key in shown))
                after = (os.urandom(8) if is_new_era else era_of(before)) + os.urandom(8)
                self._journal.append((before, after, shown))
                yield *_REVISION, after
            yield from ((SUMMARY, key, encode(new)) for key, (_, new) in changes.items())

        # Planning outside the transaction keeps it short, and spares it when nothing changes.
        planned_at = self.revision()
        if changes := changes_to(keys):
            self._store.put_many(rows())
        return changes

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
        self._store.put(*_REVISION, os.urandom(16))

    def hits(self, key: bytes) -> int:
        return int(self._store.get(HITS, key) or 0)

    def add_hits(self, counts: Mapping[bytes, int]) -> None:
        self._store.put_many([(HITS, key, b"%d" % (self.hits(key) + more)) for key, more in counts.items()])


def era_of(revision: bytes | None) -> bytes:
    """Within one era summaries are only added, so those already found need no second look."""
    return (revision or b"")[:8]


def records_in(keys: Sequence[bytes], values: Sequence[bytes | None]) -> dict[bytes, StoredSummary]:
    """Whatever is not one line of printable text, in the shape of an entry, is a miss."""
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
