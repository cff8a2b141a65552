"""Holds the inverted index of one workspace, in memory.

A dictionary entry for each key would take more memory than all the postings, so keys share buckets. A
posting is two numbers: a serial number for its file, and a tail with the rest of its key and its count.
An edit retires the serial number, and a sweep that goes round the buckets drops its postings later.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count, cycle

from msgspec import msgpack

from llmcache.index import terms
from llmcache.index.roles import Role, role_of
from llmcache.model import Summaries

# A tail has 30 bits, the most that CPython computes with quickly.
_REST_BITS = 18
_COUNT_BITS = 12
_MAX_COUNT = (1 << _COUNT_BITS) - 1
_REST = (1 << _REST_BITS) - 1
# Each retired posting pays for sweeping this many, so they stay under a third of the whole.
_SWEEP_RATIO = 3
_PACKAGE_FILE = re.compile(r"/(?:__init__|index|mod)$")


@dataclass(slots=True, eq=False)
class SearchableFile:
    """What ranking needs of a file beside its postings. `FileTerms` describes the fields."""

    path: str
    role: Role
    stream: str
    starts: Sequence[int]
    owners: Sequence[int]
    lengths: Sequence[int]
    names: str
    summaries: str = ""
    """The stream of each definition's summary, a line each."""
    posted: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For its content and for its summary: the serial number, and how many postings bear it."""


class SearchIndex:
    def __init__(self) -> None:
        self.files: dict[str, SearchableFile] = {}
        self.total_length = 0
        self._buckets = [(array("I"), array("I")) for _ in range(1 << (32 - _REST_BITS))]
        self._serials = count()
        self._file_of_serial: dict[int, SearchableFile] = {}
        self._sweep_order = cycle(range(len(self._buckets)))
        self._sweep_owed = 0

    def put(self, path: str, encoded: bytes) -> None:
        """Adds or replaces a file, given the result of `extract_terms`. Its summary is dropped."""
        self.remove(path)
        content = msgpack.decode(encoded, type=terms.FileTerms)
        starts, owners, lengths = (
            array("i", each) for each in (content.starts, content.owners, content.lengths)
        )
        role = role_of(path, generated=content.generated)
        file = self.files[path] = SearchableFile(
            path, role, content.stream, starts, owners, lengths, content.names
        )
        self.total_length += len(content.stream)
        keys, counts = array("I", content.keys), array("I", content.counts)
        keys.extend(in_path := _path_keys(path))
        counts.extend([1] * len(in_path))
        self._post(file, "content", keys, counts)

    def remove(self, path: str) -> None:
        if file := self.files.pop(path, None):
            self.total_length -= len(file.stream)
            for part in list(file.posted):
                self._retire(file, part)

    def set_summary(self, path: str, text: str) -> None:
        """Makes the result of `summary_text` searchable, until the next `put`."""
        if file := self.files.get(path):
            self._retire(file, "summary")
            counts = terms.count_stems(text)
            self._post(file, "summary", [key ^ terms.SUMMARY for key in counts], counts.values())
            file.summaries = terms.to_stream("\n".join(text.split("\n")[1 : len(file.lengths)]))

    def files_using(self, name: str) -> list[str]:
        """Lists the files that hold an identifier, sorted. `$el` and `empty?` count as their words."""
        return sorted(file.path for file in self.holding(name))

    def holding(self, text: str) -> set[SearchableFile]:
        """Finds the files that hold every word of a text, exactly as it is spelt."""
        holders = [set(self.postings(terms.word_key(word))) for word in terms.split_words(text)]
        return set.intersection(*holders) if holders else set(self.files.values())

    def postings(self, key: int) -> dict[SearchableFile, int]:
        """Counts how often each file holds a key."""
        lowest = (key & _REST) << _COUNT_BITS
        highest, files = lowest + _MAX_COUNT, self._file_of_serial
        serials, tails = self._buckets[key >> _REST_BITS]
        return {
            files[serial]: tail - lowest
            for serial, tail in zip(serials, tails, strict=True)
            if lowest <= tail <= highest and serial in files
        }

    def _post(self, file: SearchableFile, part: str, keys: Sequence[int], counts: Iterable[int]) -> None:
        serial = next(self._serials)
        self._file_of_serial[serial] = file
        file.posted[part] = serial, len(keys)
        for key, times in zip(keys, counts, strict=True):
            serials, tails = self._buckets[key >> _REST_BITS]
            serials.append(serial)
            tails.append((key & _REST) << _COUNT_BITS | (times if times < _MAX_COUNT else _MAX_COUNT))

    def _retire(self, file: SearchableFile, part: str) -> None:
        if part in file.posted:
            serial, size = file.posted.pop(part)
            del self._file_of_serial[serial]
            self._sweep_owed += _SWEEP_RATIO * size
        while self._sweep_owed > 0:
            serials, tails = bucket = self._buckets[next(self._sweep_order)]
            self._sweep_owed -= len(serials) + 1
            if not all(alive := list(map(self._file_of_serial.__contains__, serials))):
                serials[:], tails[:] = (array("I", compress(each, alive)) for each in bucket)


def summary_text(summaries: Summaries) -> str:
    """Joins summaries into a line for the file, then one for each symbol of its outline."""
    symbols = (summaries.symbols.get(number, "") for number in range(max(summaries.symbols, default=-1) + 1))
    return "\n".join(line.replace("\n", " ") for line in (summaries.file, *symbols))


def module_name(path: str) -> str:
    """Drops a path's extension, and a name such as `index` that stands for its folder."""
    return _PACKAGE_FILE.sub("", path.rpartition(".")[0] or path)


def _path_keys(path: str) -> set[int]:
    """Returns the keys of a path's stems and of its names: `widgets`, `widgets.py`, `forms/widgets`."""
    module = module_name(path)
    names = (path, module, module.rpartition("/")[2])
    return {terms.name_key(name, terms.MODULE) for name in names} | {
        key ^ terms.PATH for key in terms.name_stems(module)
    }
