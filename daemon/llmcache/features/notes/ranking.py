"""Indexes a repository's notes by their stems, and ranks them for a query.

A note is scored by shares, not by a sum as a file is: among a handful of notes the best may be irrelevant.
"""

from collections import Counter
from collections.abc import Iterable
from math import log
from typing import NamedTuple

from msgspec import Struct

from llmcache.features.notes.evidence import Evidence
from llmcache.index.terms import count_stems
from llmcache.tasks import yield_to_requests

# Of a longer query, only the start is matched.
MAX_QUERY = 20_000
# The least sum of a match's two shares. One word in common between four and three falls just short.
WEAKEST = 0.6
# In a strong match, each share is at least this: two words of three.
STRONG = 0.6
# The usual length of a note, in stems.
USUAL_LENGTH = 100
# A few notes say little about which words are common, so rarity is reckoned as if there were this many more.
UNSEEN_NOTES = 20


class Note(Struct):
    """A remembered answer, as it is stored."""

    question: str
    text: str
    evidence: list[Evidence]
    stored_at: float


class IndexedNote(NamedTuple):
    key: bytes
    note: Note
    question_stems: frozenset[int]
    stems: Counter[int]
    """Those of its question, its answer and its sources' names."""
    length: int

    @property
    def id(self) -> str:
        return self.key[-5:].hex()


class Match(NamedTuple):
    """How well a note fits a query."""

    score: float = 0
    is_strong: bool = False
    """The query and the note's question have most of their words in common. They may still differ."""


class NoteIndex:
    """One repository's notes."""

    def __init__(self) -> None:
        self.notes: dict[bytes, IndexedNote] = {}
        """By key, the oldest first."""
        self._holders: Counter[int] = Counter()

    def add(self, key: bytes, note: Note) -> None:
        self.remove(key)
        names = (f"{each.path} {each.symbol}" for each in note.evidence)
        stems = count_stems(" ".join([note.question, note.text, *names]))
        self.notes[key] = IndexedNote(key, note, frozenset(count_stems(note.question)), stems, stems.total())
        self._holders.update(stems.keys())

    def remove(self, key: bytes) -> None:
        if removed := self.notes.pop(key, None):
            self._holders.subtract(removed.stems.keys())

    async def matches(self, query: str) -> dict[bytes, Match]:
        """Scores a note by the share of the query that it holds, plus the share of its question asked."""
        query = query[:MAX_QUERY]
        weights = {stem: self._rarity([stem]) for stem in count_stems(query)}
        total, wording, found = sum(weights.values()), one_line(query), {}
        for each in list(self.notes.values()):
            await yield_to_requests()
            if one_line(each.note.question) == wording:
                # Above any other, as "dependents" and "dependencies" have the same stem.
                found[each.key] = Match(3, is_strong=True)
            elif shared := weights.keys() & each.stems.keys():
                held = sum(weights[stem] * _strength(each, stem) for stem in shared) / total
                asked = self._rarity(shared & each.question_stems) / (self._rarity(each.question_stems) or 1)
                if held + asked >= WEAKEST:
                    found[each.key] = Match(held + asked, min(held, asked) >= STRONG)
        return found

    def _rarity(self, stems: Iterable[int]) -> float:
        return sum(log(1 + (len(self.notes) + UNSEEN_NOTES) / (self._holders[stem] or 1)) for stem in stems)


def _strength(note: IndexedNote, stem: int) -> float:
    """Rates from 0 to 1 how strongly a note holds a stem: fully in its question, and else as BM25 does."""
    count = note.stems[stem]
    return 1 if stem in note.question_stems else count / (count + 0.3 + 0.3 * note.length / USUAL_LENGTH)


def one_line(text: str) -> str:
    return " ".join(text.split())
