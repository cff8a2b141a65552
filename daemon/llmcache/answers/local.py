"""Looks up and stores answers in a `Storage`."""

import functools
import importlib.util
import json
import logging
import re
import threading
import time
import unicodedata
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from llmcache.answers.backends.storage import Limits, Storage
from llmcache.answers.contract import Embedder, Lookup, Query, SetResult, Stats
from llmcache.answers.entries import (
    ANSWERS,
    CONVERSATIONS,
    AnswerEntry,
    digest,
    pack,
    read_entry,
    shortened,
    tenant_prefix,
    unpack,
    user_prefix,
)
from llmcache.answers.follow_ups import MAX_TURNS, AskedQuestion, context_of, earlier_turns
from llmcache.errors import StoreError

if TYPE_CHECKING:
    from llmcache.answers.matching import Matcher

# Low, because verification decides: "parse a URL" and "URL parsing" are far apart as vectors.
THRESHOLD = 0.6
CONTEXT_WINDOW = 4
# Twice the longest recorded stream that the proxy keeps.
MAX_RESPONSE = 16_000_000
CONVERSATION_SECONDS = 30 * 86_400
# Last use is written with the next `set`, or after this long, so that a hit stays a read.
USE_DELAY_SECONDS = 60

_NO_EXTRA = (
    "Questions are matched exactly only. Install llmcache with the `answers` extra to match rewordings."
)
_NO_CONTEXT = "This is a follow-up, and there is no conversation to tie it to. Pass a session_id."
# Normalising takes time quadratic in such a run, which no language has.
_RUN_OF_ACCENTS = re.compile(r"(?<![^\w\0-\x7f])[^\w\0-\x7f]{1000}")
log = logging.getLogger("llmcache.answers")


class _Location(NamedTuple):
    """The key of a query's answer, and what it was made from."""

    earlier: list[AskedQuestion]
    question: str
    context: list[str] | None
    """None for a follow-up to nothing."""
    key: str


class LocalAnswers:
    def __init__(
        self, storage: Storage, limits: Limits, embedder: Embedder | None, *, semantic: bool
    ) -> None:
        self._storage = storage
        self._limits = limits
        self._embedder = embedder
        self._semantic = semantic
        self._lock = threading.Lock()
        self._reasons: Counter[str] = Counter()
        self._used: dict[str, None] = {}
        self._use_written = time.monotonic()
        self._last_failure = ""

    def lookup(self, query: Query, *, peek: bool) -> Lookup:
        try:
            where = self._locate(query)
            key, found = self._search(query, where)
            if not peek:
                self._record_turn(query, where, answered=found.hit)
                if found.hit:
                    self._record_use(key)
        except StoreError as error:
            found = Lookup("store_unavailable", self._reported(error))
        if not peek:
            with self._lock:
                self._reasons[found.reason] += 1
        return found

    def store(self, query: Query, response: str, ttl_seconds: float | None) -> SetResult:
        try:
            where = self._locate(query)
            self._record_turn(query, where, answered=True)
            if not where.question or not response:
                return SetResult(False, "empty")
            if where.context is None:
                return SetResult(False, "context_dependent")
            if len(response) > MAX_RESPONSE:
                return SetResult(False, "too_large")
            questions = [] if query.exact else [*where.context, where.question]
            vectors = self._matcher.vectors(questions) if questions and self._matcher else b""
            value = pack(where.key, AnswerEntry(questions, response), vectors)
            if len(value) > self._limits.size_bytes:
                return SetResult(False, "too_large")
            self._write_use()
            self._storage.put(ANSWERS, where.key, value, ttl_seconds, self._limits)
        except StoreError as error:
            self._reported(error)
            return SetResult(False, "store_unavailable")
        return SetResult(True)

    def delete(self, query: Query) -> bool:
        key, found = self._search(query, self._locate(query))
        return found.hit and bool(self._storage.delete(ANSWERS, key))

    def delete_user(self, user_id: str, tenant_id: str | None) -> int:
        if user_id is None:
            raise ValueError("delete_user needs a user_id. To remove everything, call clear().")
        return self._delete_all(user_prefix(tenant_id, user_id))

    def clear_context(self, session_id: str, tenant_id: str | None, user_id: str | None) -> None:
        self._storage.delete(CONVERSATIONS, _session_key(Query("", tenant_id, user_id, session_id)))

    def clear(self, tenant_id: str | None) -> int:
        return self._delete_all("" if tenant_id is None else tenant_prefix(tenant_id))

    def stats(self) -> Stats:
        with self._lock:
            reasons = self._reasons.copy()
        hits, total = reasons["exact"] + reasons["similar"], reasons.total()
        problem = "semantic=False"
        if self._semantic:
            problem = self._matcher.problem if self._matcher else _NO_EXTRA
        matching = f"exact: {problem}" if problem else "semantic"
        return Stats(
            *self._storage.usage(ANSWERS), hits, total - hits, hits / (total or 1), matching, dict(reasons)
        )

    def close(self) -> None:
        self._write_use()
        self._storage.close()

    @functools.cached_property
    def _matcher(self) -> "Matcher | None":
        if not all(map(importlib.util.find_spec, ("numpy", "tokenizers"))):
            log.warning(_NO_EXTRA)
            return None
        from llmcache.answers.matching import Matcher

        return Matcher(self._storage, self._embedder)

    def _locate(self, query: Query) -> _Location:
        question = query.question if query.exact else query.question.strip()
        if not query.exact and not _RUN_OF_ACCENTS.search(question):
            question = unicodedata.normalize("NFC", question)
        question = shortened(question)
        earlier = earlier_turns(self._turns(query), question)
        window = CONTEXT_WINDOW if query.context_window is None else query.context_window
        context = [] if query.standalone else context_of(question, earlier, window)
        # Entries are compared only within a group: the same owner, scope and depth of context.
        group = digest(query.tenant_id, query.user_id, query.scope, len(context or ()))
        key = f"{user_prefix(query.tenant_id, query.user_id)}{group}/{digest(*context or (), question)}"
        return _Location(earlier, question, context, key)

    def _search(self, query: Query, where: _Location) -> tuple[str, Lookup]:
        """Returns the key of a hit, and the hit or miss."""
        if not where.question:
            return "", Lookup("empty", "The question is empty.")
        if where.context is None:
            return "", Lookup("context_dependent", _NO_CONTEXT)
        if entry := read_entry(where.key, self._storage.get(ANSWERS, [where.key])[0]):
            facts = entry.response, 1.0, len(where.context), query.question
            return where.key, Lookup("exact", "This very question is stored.", *facts)
        if query.exact:
            return "", Lookup("not_found", "This very question is not stored.")
        if not self._matcher:
            return "", Lookup("exact_only", _NO_EXTRA)
        threshold = THRESHOLD if query.threshold is None else query.threshold
        return self._matcher.search(where.key.partition("/")[0], [*where.context, where.question], threshold)

    def _turns(self, query: Query) -> list[AskedQuestion]:
        if query.session_id is None:
            return []
        key = _session_key(query)
        value = self._storage.get(CONVERSATIONS, [key])[0]
        if parts := unpack(key, value):
            return [AskedQuestion(*fields) for fields in json.loads(parts[0])]
        # A damaged conversation is not a new one: something was said before.
        return [] if value is None else [AskedQuestion("", False, True)]

    def _record_turn(self, query: Query, where: _Location, *, answered: bool) -> None:
        """Adds the question to its conversation. A miss counts too, since it changes the subject."""
        if query.session_id is not None and where.question:
            key = _session_key(query)
            turn = AskedQuestion(where.question, where.context == [], answered)
            value = pack(key, [*where.earlier, turn][-MAX_TURNS:])
            self._storage.put(CONVERSATIONS, key, value, CONVERSATION_SECONDS, Limits())

    def _record_use(self, key: str) -> None:
        with self._lock:
            self._used.pop(key, None)
            self._used[key] = None
        if time.monotonic() > self._use_written + USE_DELAY_SECONDS:
            self._write_use()

    def _write_use(self) -> None:
        with self._lock:
            used, self._used, self._use_written = self._used, {}, time.monotonic()
        try:
            if used:
                self._storage.touch(ANSWERS, list(used))
        except StoreError as error:
            self._reported(error)

    def _delete_all(self, prefix: str) -> int:
        self._storage.delete(CONVERSATIONS, prefix)
        return self._storage.delete(ANSWERS, prefix)

    def _reported(self, error: StoreError) -> str:
        """Logs a failure once and returns its text, so that an outage neither raises nor fills the log."""
        if str(error) != self._last_failure:
            self._last_failure = str(error)
            log.warning("The answer cache is being bypassed. %s", error)
        return str(error)


def _session_key(query: Query) -> str:
    return f"{user_prefix(query.tenant_id, query.user_id)}/{digest(query.session_id)}"
