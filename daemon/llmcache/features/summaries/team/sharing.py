"""Keeps the stored summaries and a team's server in step, through purchases, repairs and eviction.

A copy of the team's summary follows the server. A summary written here yields only to a repair that names
it, so that damage to the server never destroys the only good one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from msgspec.structs import replace

from llmcache.features.summaries.store import DROPPED, StoredSummary, SummaryStore, encode, records_in
from llmcache.features.summaries.team.redis_store import TeamStore


@dataclass
class Fetched:
    """What asking the server for some keys has changed and found."""

    arrived: dict[bytes, int] = field(default_factory=dict)
    """The length of each summary that was lacking here."""
    repaired: set[bytes] = field(default_factory=set)
    """Replaced or removed here."""
    kept: set[bytes] = field(default_factory=set)
    """Copies that the server lacks, but may only have lost."""


class Sharing:
    """Copies summaries both ways. Every method waits for the server and the disk, so use one thread."""

    def __init__(self, local: SummaryStore, store: TeamStore) -> None:
        self._local, self._store = local, store

    def on_offer(self, keys: Sequence[bytes]) -> dict[bytes, bool]:
        """Tells, for each key that the server has a summary for, whether that was not dropped here."""
        theirs = {key: entry for key, entry in self._server_records(keys).items() if entry.text}
        mine = self._local.records(list(theirs))
        return {key: not mine.get(key, DROPPED).supersedes(entry) for key, entry in theirs.items()}

    def fetch(self, keys: Sequence[bytes], *, mirror: bool = False) -> Fetched:
        """Takes what the server has. With `mirror`, also what was dropped here, and any absence."""
        period = self._store.lossless_period()
        values = self._store.get_many(keys)
        theirs, fetched = records_in(keys, values), Fetched()
        absent = {key for key, value in zip(keys, values, strict=True) if value is None}
        seen = self._store.address + period
        is_still_lossless = cache(lambda: bool(period) and self._store.lossless_period() == period)

        def follow(key: bytes, mine: StoredSummary) -> StoredSummary:
            if there := theirs.get(key):
                copy = replace(there, from_team=True, seen=seen)
                if not mine.text:
                    return copy if there.text and (mirror or not mine.supersedes(there)) else mine
                if mine.from_team or there.supersedes(mine):
                    return copy
                if there.text == mine.text:
                    return replace(mine, replaces=there.replaces, seen=self._store.address)
            elif key in absent and mine.text and mine.from_team:
                # A key that has gone from a server that has lost nothing was deleted on purpose.
                if mirror or (mine.seen == seen and is_still_lossless()):
                    return DROPPED
                fetched.kept.add(key)
            return mine

        for key, (old, new) in self._local.update(keys, follow).items():
            if new.text and not old.text:
                fetched.arrived[key] = len(new.text)
            elif new.text != old.text:
                fetched.repaired.add(key)
        return fetched

    def share(self, keys: Sequence[bytes], *, restore: bool, overwrite: bool) -> dict[bytes, bool]:
        """Writes what the server lacks. Returns whether each key written had another summary there.

        What has been on the server is written again only with `restore`, since a repair may have removed
        it. With `overwrite`, what was written or dropped here also takes the place of what is there.
        """
        mine = {
            key: entry
            for key, entry in self._local.records(keys).items()
            if (entry.text or (overwrite and entry.replaces))
            and (restore or not (entry.from_team or entry.seen.startswith(self._store.address)))
        }
        theirs = self._server_records(list(mine))
        written = {}
        for key, entry in mine.items():
            if (there := theirs.get(key)) is None:
                written[key] = entry
            elif entry.from_team or there.text == entry.text or there.supersedes(entry):
                continue
            elif not there.text or (overwrite and (entry.text or entry.supersedes(there))):
                written[key] = entry.in_place_of(there)
        self._store.put_many({key: encode(replace(entry, seen="")) for key, entry in written.items()})

        def note_shared(key: bytes, now: StoredSummary) -> StoredSummary:
            return replace(written[key], seen=self._store.address) if now == mine[key] else now

        self._local.update(list(written), note_shared)
        if overwrite and written:
            self._store.announce_repair()
        return {key: bool(theirs.get(key, DROPPED).text) for key in written}

    def _server_records(self, keys: Sequence[bytes]) -> dict[bytes, StoredSummary]:
        return records_in(keys, self._store.get_many(keys))
