"""Implements `remember_answer` and `recall_answer`."""

from llmcache.errors import LlmcacheError
from llmcache.features.notes.evidence import evidence_for, evidence_name
from llmcache.features.notes.recall import find_notes, notes_text
from llmcache.features.notes.store import KIND, Notes
from llmcache.features.references.links import LinkService
from llmcache.features.savings.recorder import SavingsRecorder
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import join_present
from llmcache.text import sendable
from llmcache.workspace.access import LONGEST_PATH

MAX_QUESTION = 1000
# A search may show it unasked, so it must cost less than the search that it saves.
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
    try:
        evidence = sorted(
            {await evidence_for(session, link_service.of(session.index), source) for source in sources}
        )
    except LlmcacheError as error:
        raise LlmcacheError(f"Not stored: {error}") from None
    await notes.add(session.root, question, answer, evidence)
    names = ", ".join(evidence_name(session, each) for each in evidence)
    return Reply(f"Stored, for as long as {names} stays unchanged.", None)


async def recall_answer(
    notes: Notes, savings: SavingsRecorder, session: Session, *, question: str
) -> Reply[None]:
    """Gives the valid notes that best match a question. Only a strong match counts as reuse."""
    found, changed = await find_notes(notes, session, question, {})
    text = notes_text(session, found, repeat=True)
    if found and found[0].is_strong:
        savings.count(KIND, hits=1, characters=len(found[0].indexed.note.text))
        return Reply(text, None)
    savings.count(KIND, misses=1)
    remark = changed and f"A note with much the same words was stored, but {changed} has changed since."
    return Reply(join_present("\n", text or "No remembered answer.", remark), None)
