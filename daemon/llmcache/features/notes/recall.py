"""Finds the remembered answer to a question, if its sources are unchanged.

Words are compared here, in a fraction of a millisecond. Only a doubtful pair goes to the models' worker.
"""

import asyncio
import heapq
from collections.abc import Iterable

from llmcache.errors import LlmcacheError
from llmcache.features.notes.evidence import check_evidence
from llmcache.features.notes.store import LoadedNote, Note, Notes, normalised
from llmcache.index.session import Session
from llmcache.phrases import counted
from llmcache.text import sendable

MAX_QUESTION = 1000
# Wordings that are compared in full, and of those, how many the models judge.
CANDIDATES, JUDGED = 16, 2
# Of their terms, what two wordings must have in common to be compared at all.
LEAST_SHARE = 0.25
# The models load in about half a second. Their first download takes longer, and goes on meanwhile.
SEARCH_WAIT_SECONDS, RECALL_WAIT_SECONDS = 1, 20


async def remembered(notes: Notes, session: Session, query: str) -> str:
    """Returns what `search_code` shows above its results, which is usually nothing."""
    return (await recall(notes, session, query, as_search=True))[0]


async def recall(notes: Notes, session: Session, question: str, *, as_search: bool) -> tuple[str, str]:
    """Returns the answer as it is shown, or else nothing and a remark on the miss."""
    known = await notes.of_repository(session.root)
    if not known or len(question) > MAX_QUESTION:
        return "", ""
    same, unsure = _wordings(question, known.values(), as_search=as_search)
    remark = ""
    for group in [same, *({wording} for wording in unsure[:JUDGED])]:
        for each in [each for each in reversed(known.values()) if each.essence in group]:
            if not all(session.may_show(evidence.path) for evidence in each.note.evidence):
                continue
            places, changed = await check_evidence(session, each.note.evidence)
            if changed and group is same:
                remark = remark or f"One was stored, but {changed} has changed since."
            if changed:
                continue
            if group is not same:
                agrees, problem = await _judge(notes, each.essence, question, as_search=as_search)
                if problem:
                    return "", f"{remark} {problem}".strip()
                if not agrees:
                    break
                # The code may have changed while the models loaded.
                places, changed = await check_evidence(session, each.note.evidence)
            if not changed and notes.use(each):
                return _shown(each.note, places), ""
    return "", remark


def _wordings(question: str, known: Iterable[LoadedNote], *, as_search: bool) -> tuple[set[str], list[str]]:
    """Picks the stored wordings that ask the same, and those that may, likeliest first."""
    from llmcache.answers.verification import compare, is_keyword_form
    from llmcache.answers.wording import parse

    asked, terms = normalised(sendable(question.strip()))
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


async def _judge(notes: Notes, stored: str, asked: str, *, as_search: bool) -> tuple[bool, str]:
    """Asks the models whether two questions are the same. Also returns why they could not say."""
    try:
        call = notes.matcher.call("ask_the_same", stored, sendable(asked))
        return await asyncio.wait_for(call, SEARCH_WAIT_SECONDS if as_search else RECALL_WAIT_SECONDS), ""
    except TimeoutError:
        return False, "The models that match rewordings are still loading."
    except LlmcacheError as error:
        return False, str(error)


def _shown(note: Note, places: list[str]) -> str:
    # Quoted, so that none of its lines passes for a search result.
    return "\n".join(
        [
            f"Remembered answer (model-written) to: {' '.join(note.question.split())}",
            *(f"> {line}".rstrip() for line in note.text.splitlines()),
            f"It rests on {counted(len(places), 'source')}, unchanged since: {', '.join(places)}",
        ]
    )
