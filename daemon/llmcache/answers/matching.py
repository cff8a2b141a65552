"""Finds a stored question that asks the same: nearest neighbours in one scope, then verification."""

import threading
from collections.abc import Iterator
from itertools import islice

import numpy as np
from cachetools import LRUCache

from llmcache.answers.backends.storage import Storage
from llmcache.answers.contract import Embedder, Lookup
from llmcache.answers.entries import ANSWERS, MAX_QUESTION, AnswerEntry, digest, read_entry, unpack
from llmcache.answers.follow_ups import essence
from llmcache.answers.judgement import default_embedder, is_plausible, is_same, unit_vector
from llmcache.answers.models import Array, MiniLM
from llmcache.answers.verification import Verdict, compare

# Templated questions ("convert 5 km", "convert 6 km") crowd each other, and comparing words is cheap.
CANDIDATES = 16
# Entailment takes some 40 ms, and the right candidate is rarely behind two wrong ones.
MAX_ENTAILMENTS = 2
# Entries from another embedder, or none, are embedded anew: this many for each lookup, 3 ms each.
CATCH_UP = 64
# Scopes whose vectors stay in memory.
MAX_INDEXES = 1024

_NOTHING = Lookup("not_found", "Nothing comparable is stored in this scope.")
_UNREADABLE = Lookup("unreadable", "The model cannot read this whole, so it must match exactly.")


class Matcher:
    def __init__(self, storage: Storage, embedder: Embedder | None) -> None:
        self._storage = storage
        self._custom = embedder
        self._indexes: LRUCache[str, _Index] = LRUCache(MAX_INDEXES)
        self._lock = threading.Lock()

    @property
    def problem(self) -> str:
        """Says why questions are matched exactly only, if they are."""
        return "" if self._custom else default_embedder.problem

    def vectors(self, questions: list[str]) -> bytes:
        """Returns the vectors to store, marked with the embedder. Empty if a question is unreadable."""
        vectors = self._vectors(questions)
        return b"" if vectors is None else self._mark(vectors) + vectors.astype("<f2").tobytes()

    def search(self, group: str, questions: list[str], threshold: float) -> tuple[str, Lookup]:
        """Returns the key of the best hit and the hit, or else the miss of the nearest."""
        with self._lock:
            index = self._indexes.get(group) or self._indexes.setdefault(group, _Index())
        with index.lock:
            self._read_changes(group, index)
            if not index.rows and not index.to_read and not index.to_embed:
                return "", _NOTHING
        if (vectors := self._vectors(questions)) is None:
            return "", Lookup("exact_only", self.problem) if self.problem else _UNREADABLE
        with index.lock:
            self._read_vectors(index, vectors)
            nearest = list(islice(self._nearest(index, vectors), CANDIDATES))
        return self._verified(questions, nearest, threshold)

    def _verified(
        self, questions: list[str], nearest: list[tuple[str, float, AnswerEntry]], threshold: float
    ) -> tuple[str, Lookup]:
        """Compares the candidates' words, then asks the models about those left in doubt."""
        misses = []
        unsure: dict[tuple[tuple[str, str, Verdict], ...], tuple[str, Lookup]] = {}
        for key, similarity, entry in nearest:
            facts = similarity, len(questions) - 1, entry.questions[-1]
            if similarity < threshold:
                misses.append(Lookup("below_threshold", f"The nearest is below {threshold}.", None, *facts))
                break
            hit = key, Lookup("similar", "It asks the same in other words.", entry.response, *facts)
            pairs = zip(map(essence, entry.questions), map(essence, questions), strict=True)
            doubts = tuple(
                (*pair, verdict) for pair in pairs if (verdict := compare(*pair, self._is_word)).difference
            )
            if not doubts:
                return hit
            misses.append(Lookup("different", f"Not the same: {doubts[-1][2].difference}.", None, *facts))
            if all(verdict.unsure for _, _, verdict in doubts):
                unsure.setdefault(doubts, hit)
        plausible = (doubts for doubts in unsure if all(is_plausible(*doubt) for doubt in doubts))
        for doubts in islice(plausible, MAX_ENTAILMENTS):
            if all(is_same(*doubt) for doubt in doubts):
                return unsure[doubts]
        return "", misses[0] if misses else _NOTHING

    def _read_changes(self, group: str, index: "_Index") -> None:
        if index.has_doubled():
            index.reset()
        keys, index.cursor = self._storage.added(ANSWERS, group, index.cursor)
        index.to_read.update((key, None) for key in keys if key not in index.rows)

    def _read_vectors(self, index: "_Index", like: Array) -> None:
        mark = self._mark(like)
        while keys := list(islice(index.to_read, 500)):
            for key, value in zip(keys, self._storage.get(ANSWERS, keys), strict=True):
                del index.to_read[key]
                vectors = parts[1] if (parts := unpack(key, value)) else b""
                if vectors.startswith(mark):
                    index.add(key, np.frombuffer(vectors, "<f2", offset=len(mark)).reshape(like.shape))
                elif (entry := read_entry(key, value)) and entry.questions:
                    index.to_embed[key] = entry.questions
        for _ in range(min(CATCH_UP, len(index.to_embed))):
            key, questions = index.to_embed.popitem()
            if (fresh := self._vectors(questions)) is not None:
                index.add(key, fresh)

    def _nearest(self, index: "_Index", vectors: Array) -> Iterator[tuple[str, float, AnswerEntry]]:
        """Yields the nearest entries, read afresh because any process may have changed them."""
        for batch in index.nearest(vectors):
            for key, value in zip(batch, self._storage.get(ANSWERS, list(batch)), strict=True):
                if (entry := read_entry(key, value)) and len(entry.questions) == len(vectors):
                    yield key, batch[key], entry
                else:
                    index.remove(key)

    def _vectors(self, questions: list[str]) -> Array | None:
        """Returns a row for each question, never a blend."""
        if any(len(question) > MAX_QUESTION for question in questions):
            return None
        if not (embedder := self._custom or default_embedder.get()):
            return None
        vectors = [unit_vector(embedder, essence(question)) for question in questions]
        return None if any(vector is None for vector in vectors) else np.array(vectors, np.float32)

    def _mark(self, vectors: Array) -> bytes:
        return bytes.fromhex(digest((self._custom or MiniLM).name, vectors.shape))[:8]

    def _is_word(self, word: str) -> bool:
        model = None if self._custom else default_embedder.get()
        return model is None or model.is_word(word)


class _Index:
    """The vectors of one scope's entries."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reset()

    def reset(self) -> None:
        self.cursor = 0
        self.rows: dict[str, int] = {}
        self.to_read: dict[str, None] = {}
        self.to_embed: dict[str, list[str]] = {}
        self._keys: list[str] = []
        self._matrix: Array = np.empty(0, np.float32)
        self._first_size = 0

    def has_doubled(self) -> bool:
        """Tells when to start afresh, since rows of expired entries stay until a search meets them."""
        self._first_size = self._first_size or len(self._keys)
        return len(self._keys) > 2 * self._first_size + 1000

    def add(self, key: str, vectors: Array) -> None:
        row = self.rows[key] = len(self._keys)
        self._keys.append(key)
        if row == len(self._matrix):
            grown = np.empty((row + max(row // 2, len(self.to_read)) + 1, *vectors.shape), np.float32)
            grown[:row] = self._matrix.reshape(row, *vectors.shape)
            self._matrix = grown
        self._matrix[row] = vectors

    def remove(self, key: str) -> None:
        if (row := self.rows.pop(key, None)) is not None:
            self._matrix[row] = np.nan

    def nearest(self, vectors: Array) -> Iterator[dict[str, float]]:
        """Yields batches of keys, best first. A follow-up scores as its least similar question."""
        if not self._keys:
            return
        scores = np.einsum("nqd,qd->nq", self._matrix[: len(self._keys)], vectors).min(axis=1)
        # NaN sorts last.
        order = np.argsort(-scores)[: len(self.rows)]
        for start in range(0, len(order), CANDIDATES):
            rows = order[start : start + CANDIDATES]
            # Half-precision vectors are good to three places.
            yield {self._keys[row]: round(float(scores[row]), 3) for row in rows}
