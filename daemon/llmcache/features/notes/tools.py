"""Implements `remember_answer` and `recall_answer`."""

import asyncio
import importlib

from llmcache.errors import LlmcacheError
from llmcache.features.notes.evidence import evidence_for, evidence_name
from llmcache.features.notes.recall import MAX_QUESTION, recall
from llmcache.features.notes.store import Notes
from llmcache.features.references.links import LinkService
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.text import sendable
from llmcache.workspace.access import LONGEST_PATH

# It is shown unasked above search results, so it must cost less than the search that it saves.
MAX_ANSWER = 8000
MAX_SOURCES = 50


async def remember_answer(
    link_service: LinkService,
    notes: Notes,
    session: Session,
    *,
    question: str,
    answer: str,
    sources: list[str],
) -> Reply[None]:
    """Stores an answer for as long as its sources stay unchanged."""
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
        evidence = sorted(
            {await evidence_for(session, link_service.of(session.index), source) for source in sources}
        )
    except LlmcacheError as error:
        raise LlmcacheError(f"Not stored: {error}") from None
    await notes.add(session.root, question, answer, evidence)
    names = ", ".join(evidence_name(session, each) for each in evidence)
    return Reply(f"Stored, for as long as {names} stays unchanged.", None)


async def recall_answer(notes: Notes, session: Session, *, question: str) -> Reply[None]:
    answer, remark = await recall(notes, session, question, as_search=False)
    if not answer:
        notes.count_miss()
    return Reply(answer or f"No remembered answer. {remark}".strip(), None)
