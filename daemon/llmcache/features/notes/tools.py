"""`remember_answer` and `recall_answer`: an answer is shown only while its sources are unchanged.

Words are compared here, in a fraction of a millisecond. Only a doubtful pair goes to the models' worker.
"""

import asyncio
import hashlib
import heapq
import importlib
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from llmcache.errors import LlmcacheError
from llmcache.features.reading.detail import SymbolLookup
from llmcache.features.savings.recorder import record_reuse
from llmcache.index.parsing import Parsed
from llmcache.index.session import Engine, Part, Reply, Session
from llmcache.phrases import counted
from llmcache.text import sendable
from llmcache.workers.launch import Program
from llmcache.workers.pool import Worker
from llmcache.workspace.access import LONGEST_PATH

KIND = "answer"
MAX_QUESTION = 1000
# It is shown unasked above search results, so it must cost less than the search that it saves.
MAX_ANSWER = 8000
MAX_SOURCES = 50
# For each repository; the oldest go first.
MAX_ANSWERS = 5000
# Wordings that are compared in full, and of those, how many the models judge.
CANDIDATES, JUDGED = 16, 2
# Of their terms, what two wordings must have in common to be compared at all.
LEAST_SHARE = 0.25
# The models load in about half a second. Their first download takes longer, and goes on meanwhile.
SEARCH_WAIT_SECONDS, RECALL_WAIT_SECONDS = 1, 20


class Evidence(msgspec.Struct, frozen=True, order=True):
    path: str
    symbol: str
    """Empty for the whole file."""
    digest: bytes


class Note(msgspec.Struct):
    question: str
    text: str
    evidence: list[Evidence]
    stored_at: float


class Known(NamedTuple):
    key: bytes
    answer: Note
    essence: str
    terms: frozenset[str]


class Notes(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.judge = Worker(Program("llmcache.features.notes.worker"), idle_seconds=600)
        self.by_root: dict[str, asyncio.Future[dict[bytes, Known]]] = {}

    async def known(self, root: str) -> dict[bytes, Known]:
        """Oldest first."""
        loading = self.by_root.get(root)
        if loading is None or (loading.done() and loading.exception()):
            self.by_root[root] = asyncio.ensure_future(asyncio.to_thread(self._load, root))
        return await asyncio.shield(self.by_root[root])

    def _load(self, root: str) -> dict[bytes, Known]:
        stored = self.engine.data_store.items(KIND, _prefix(root))
        answers = ((key, msgspec.msgpack.decode(value, type=Note)) for key, value in stored)
        known = [Known(key, answer, *_gist(answer.question)) for key, answer in answers]
        return {each.key: each for each in sorted(known, key=lambda each: each.answer.stored_at)}

    def tidy(self) -> None:
        self.by_root = {root: known for root, known in self.by_root.items() if root in self.engine.indexes}


async def remember_answer(session: Session, *, question: str, answer: str, sources: list[str]) -> Reply:
    question, answer = sendable(question.strip()), sendable(answer.strip())
    if not sources:
        raise LlmcacheError("Not stored: name the files or symbols that the answer rests on, in sources.")
    is_too_much = len(sources) > MAX_SOURCES or max(map(len, sources)) > LONGEST_PATH
    if is_too_much or not 0 < len(question) <= MAX_QUESTION or not 0 < len(answer) <= MAX_ANSWER:
        raise LlmcacheError(
            f"Not stored: give a question of 1 to {MAX_QUESTION:,} characters, an answer of 1 to "
            f"{MAX_ANSWER:,}, and at most {MAX_SOURCES} sources of up to {LONGEST_PATH:,}."
        )
    follow_ups = await asyncio.to_thread(importlib.import_module, "llmcache.answers.follow_ups")
    if follow_ups.reliance(question) is follow_ups.Reliance.CERTAIN:
        raise LlmcacheError("Not stored: the question depends on this conversation. Name what it is about.")
    try:
        evidence = sorted({await _evidence(session, source) for source in sources})
    except LlmcacheError as error:
        raise LlmcacheError(f"Not stored: {error}") from None
    # The evidence is part of the key, so each branch keeps its own answer.
    key = _prefix(session.root) + _digest(msgspec.msgpack.encode((question, evidence)))
    record = Note(question, answer, evidence, time.time())
    store, part = session.engine.data_store, session.engine.part(Notes)
    known = await part.known(session.root)
    await asyncio.to_thread(store.put, KIND, key, msgspec.msgpack.encode(record))
    known.pop(key, None)
    known[key] = Known(key, record, *_gist(question))
    if len(known) > MAX_ANSWERS:
        await asyncio.to_thread(store.delete, KIND, [known.pop(next(iter(known))).key])
    # Other worktrees of this repository read their list again.
    part.by_root = {root: loaded for root, loaded in part.by_root.items() if root == session.root}
    return Reply(
        f"Stored, for as long as {', '.join(_name(session, each) for each in evidence)} stays unchanged."
    )


async def recall_answer(session: Session, *, question: str) -> Reply:
    text, hit = await _recall(session, question, RECALL_WAIT_SECONDS)
    if not hit:
        record_reuse(session.engine, KIND, misses=1)
    return Reply(text if hit else f"No remembered answer. {text}".strip())


async def remembered(session: Session, query: str) -> str:
    """What `search_code` shows above its results. Empty if there is nothing."""
    text, hit = await _recall(session, query, SEARCH_WAIT_SECONDS, as_search=True)
    return text if hit else ""


async def _recall(
    session: Session, question: str, wait_seconds: float, *, as_search: bool = False
) -> tuple[str, bool]:
    """The answer as it is shown, or a remark on the miss."""
    known = await session.engine.part(Notes).known(session.root)
    if not known or len(question) > MAX_QUESTION:
        return "", False
    same, unsure = _wordings(question, known.values(), as_search=as_search)
    remark = ""
    for group in [same, *({wording} for wording in unsure[:JUDGED])]:
        for each in [each for each in reversed(known.values()) if each.essence in group]:
            if not all(session.may_show(evidence.path) for evidence in each.answer.evidence):
                continue
            places, changed = await _check(session, each.answer)
            if changed and group is same:
                remark = remark or f"One was stored, but {changed} has changed since."
            if changed:
                continue
            if group is not same:
                agrees, problem = await _judge(session, each.essence, question, wait_seconds)
                if problem:
                    return f"{remark} {problem}".strip(), False
                if not agrees:
                    break
                # The code may have changed while the models loaded.
                places, changed = await _check(session, each.answer)
            # Reading it records its use, for `gc`.
            if not changed and session.engine.data_store.get(KIND, each.key):
                record_reuse(session.engine, KIND, hits=1, characters=len(each.answer.text))
                return _shown(each.answer, places), True
    return remark, False


def _wordings(question: str, known: Iterable[Known], *, as_search: bool) -> tuple[set[str], list[str]]:
    """The stored wordings that ask the same, and those that may, likeliest first."""
    from llmcache.answers.verification import compare, is_keyword_form
    from llmcache.answers.wording import parse

    asked, terms = _gist(sendable(question.strip()))
    shares = {
        each.essence: 2.0 if each.essence == asked else shared / (len(each.terms) + len(terms) - shared)
        for each in known
        if (shared := len(each.terms & terms)) or each.essence == asked
    }
    nearest = heapq.nlargest(
        CANDIDATES, (w for w in shares if shares[w] >= LEAST_SHARE), key=shares.__getitem__
    )
    if as_search and parse(asked).is_keywords:
        # Most searches are keywords, and they never wait for a model.
        return {wording for wording in nearest if wording == asked or is_keyword_form(asked, wording)}, []
    # An agent makes no typing slips, so every word counts as meant.
    verdicts = {wording: compare(wording, asked, lambda _: True) for wording in nearest}
    same = {wording for wording, verdict in verdicts.items() if not verdict.difference}
    return same, [wording for wording, verdict in verdicts.items() if verdict.unsure]


async def _judge(session: Session, stored: str, asked: str, wait_seconds: float) -> tuple[bool, str]:
    """Whether the two ask the same, or else why the models could not say."""
    try:
        call = session.engine.part(Notes).judge.call("ask_the_same", stored, sendable(asked))
        return await asyncio.wait_for(call, wait_seconds), ""
    except TimeoutError:
        return False, "The models that match rewordings are still loading."
    except LlmcacheError as error:
        return False, str(error)


async def _evidence(session: Session, source: str) -> Evidence:
    """A source is `path`, `path:Symbol` or `Symbol`. Line numbers stand for the whole file."""
    source = re.sub(r"(?::|#| )L?\d+(?:-L?\d+)?$", "", source.strip())
    path, symbol = [*re.split(r"::?|#", source, maxsplit=1), ""][:2]

    def exists(name: str) -> bool:
        return os.path.exists(os.path.join(session.base, name))

    if exists(source):
        path, symbol = source, ""
    elif "/" not in path and not exists(path):
        path, symbol = "", source
    if symbol:
        found = await (await SymbolLookup.of(session, path)).find(symbol.removesuffix("()"))
        file, symbol = await session.read(session.absolute(found.parsed.source.path)), found.first.qualified
        digest = _symbol_digest(found.parsed, symbol)
    else:
        file = await session.read(path)
        digest = file.digest
    if session.client.served.get(session.absolute(file.path), file.digest) != file.digest:
        raise LlmcacheError(
            f"{session.shown(file.path)} has changed since you saw it. "
            "Look at it again with understand_file or get_file_detail, and check the answer."
        )
    return Evidence(file.path, symbol, digest)


async def _check(session: Session, answer: Note) -> tuple[list[str], str]:
    """Where its evidence is now, or the first piece that has changed."""
    places = []
    for evidence in answer.evidence:
        digest, place = b"", session.shown(evidence.path)
        with suppress(LlmcacheError):
            file = await session.read(session.absolute(evidence.path))
            digest = b"" if evidence.symbol else file.digest
            if evidence.symbol:
                parsed = await session.engine.parser.parse(file)
                digest = _symbol_digest(parsed, evidence.symbol)
                spans = [
                    f"L{s.first}-{s.last}" for s in parsed.outline.symbols if s.qualified == evidence.symbol
                ]
                place = " ".join([place, *spans, evidence.symbol])
        if digest != evidence.digest:
            return [], _name(session, evidence)
        places.append(place)
    return places, ""


def _symbol_digest(parsed: Parsed, qualified: str) -> bytes:
    symbols = [symbol for symbol in parsed.outline.symbols if symbol.qualified == qualified]
    return _digest(msgspec.msgpack.encode([parsed.source.lines[s.first - 1 : s.last] for s in symbols]))


def _shown(answer: Note, places: list[str]) -> str:
    # Quoted, so that none of its lines passes for a search result.
    return "\n".join(
        [
            f"Remembered answer (model-written) to: {' '.join(answer.question.split())}",
            *(f"> {line}".rstrip() for line in answer.text.splitlines()),
            f"It rests on {counted(len(places), 'source')}, unchanged since: {', '.join(places)}",
        ]
    )


def _gist(question: str) -> tuple[str, frozenset[str]]:
    """Its essence, and the keys of its terms."""
    from llmcache.answers.follow_ups import essence
    from llmcache.answers.wording import parse

    wording = parse(essence(question))
    return wording.text, frozenset(term.key for term in wording.terms)


def _name(session: Session, evidence: Evidence) -> str:
    return f"{session.shown(evidence.path)}:{evidence.symbol}".removesuffix(":")


def _prefix(root: str) -> bytes:
    """The format, and the repository: its worktrees share their answers."""
    with suppress(OSError):
        if link := re.match(
            r"gitdir: (/.+)/\.git/worktrees/", Path(root, ".git").read_text(errors="replace")
        ):
            root = link[1]
    return b"1" + _digest(root.encode(errors="surrogateescape"))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
