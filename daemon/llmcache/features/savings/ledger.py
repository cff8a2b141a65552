"""Keeps the ledger: for each day, sums keyed by section, name and measure."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

import msgspec

from llmcache.store.blobs import Store

KIND = "ledger"
# In the key, so that no release overwrites what another wrote in a format of its own.
FORMAT = b"1/"

# Each of these sections is a whole account of the same work. They differ in what earns credit.
OBSERVED = "observed"
"""Only a Read that the hook replaced."""
AT_MOST = "at most"
"""Also a tool's reply about a file, on the assumption that the file would have been Read whole."""
FILES = {OBSERVED: "observed file", AT_MOST: "file"}
"""For each account, the section that holds its net by file."""

# Release 0.1.0 kept only the `AT_MOST` account, in this section. Its credit cannot be told apart any more,
# nor can the later reads that offset it. These costs were real in either account.
_OLD_SECTION = "line"
_OLD_COSTS = ("replies", "definitions")

Key = tuple[str, str, str]
"""`(OBSERVED, "replies", "dollars")`, `("count", "hook", "hits")` or `("file", path, "once")`."""
LedgerEntry = tuple[Key, float]

_decode = msgspec.json.Decoder(list[LedgerEntry]).decode


def add_to_ledger(store: Store, entries: list[LedgerEntry], day: date) -> None:
    def add(stored: bytes | None) -> bytes:
        return msgspec.json.encode(list(summed([*_decode(stored or b"[]"), *entries]).items()))

    store.update(KIND, FORMAT + day.isoformat().encode(), add)


def read_ledger(store: Store) -> dict[str, list[LedgerEntry]]:
    """Returns the entries of each ISO day."""
    days = store.items(KIND, FORMAT)
    return {key.removeprefix(FORMAT).decode(): list(_upgraded(_decode(value))) for key, value in days}


def _upgraded(entries: list[LedgerEntry]) -> Iterator[LedgerEntry]:
    for (section, name, unit), amount in entries:
        yield (AT_MOST if section == _OLD_SECTION else section, name, unit), amount
        if section == _OLD_SECTION and name in _OLD_COSTS:
            yield (OBSERVED, name, unit), amount


def summed(entries: list[LedgerEntry]) -> dict[Key, float]:
    sums: defaultdict[Key, float] = defaultdict(float)
    for key, amount in entries:
        sums[key] += amount
    return sums
