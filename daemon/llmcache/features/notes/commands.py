"""Implements `llmcache notes`, which lists and removes a repository's notes."""

import time

from msgspec import Struct

from llmcache.errors import NotFound
from llmcache.features.notes.evidence import EvidenceChecker, evidence_name
from llmcache.features.notes.ranking import IndexedNote, one_line
from llmcache.features.notes.store import Notes
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import counted, join_present, shortened
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import is_in_folder


class ListedNote(Struct):
    id: str
    date: str
    valid: bool
    reason: str
    """Why it is not valid."""
    question: str = ""
    answer: str = ""
    sources: list[str] = []


async def list_notes(notes: Notes, session: Session, *, path: str = "") -> Reply[object]:
    """Lists the notes that rest on a file or on anything in a folder, the newest first."""
    place, checker, listed = await session.admit(path), EvidenceChecker(session), []
    index = await notes.of_repository(session.root, reload=True)
    for each in list(reversed(index.notes.values())):
        await yield_to_requests()
        if any(is_in_folder(source.path, place) for source in each.note.evidence):
            listed.append(await _listed(session, checker, each))
    total = f"{counted(len(listed), 'note')}, {sum(each.valid for each in listed):,} valid."
    return Reply("\n".join([*map(_entry, listed), total]), {"notes": listed})


async def drop_notes(notes: Notes, session: Session, *, ids: list[str], everything: bool) -> Reply[object]:
    """Removes the notes with these ids, or all of the repository's. If an id is unknown, it removes none."""
    known = (await notes.of_repository(session.root, reload=True)).notes.values()
    wanted = set(ids)
    if unknown := wanted - {each.id for each in known}:
        names = shortened(", ".join(sorted(unknown)), 200)
        raise NotFound(f"Nothing was dropped: this repository has no note {names}. See `llmcache notes`.")
    keys = [each.key for each in known if everything or each.id in wanted]
    await notes.remove(session.root, keys)
    return Reply(f"Dropped {counted(len(keys), 'note')}.", {"dropped": len(keys)})


async def _listed(session: Session, checker: EvidenceChecker, indexed: IndexedNote) -> ListedNote:
    note, date = indexed.note, time.strftime("%F", time.localtime(indexed.note.stored_at))
    if not await checker.may_show(note.evidence):
        return ListedNote(indexed.id, date, False, "a source is not served")
    changed = await checker.first_changed(note.evidence)
    reason, sources = changed and f"{changed} has changed", [evidence_name(session, e) for e in note.evidence]
    return ListedNote(indexed.id, date, not changed, reason, note.question, note.text, sources)


def _entry(note: ListedNote) -> str:
    state = "valid" if note.valid else f"not valid: {note.reason}"
    sources = f"Rests on {', '.join(note.sources)}" if note.sources else ""
    return join_present("\n  ", f"{note.id}  {note.date}  {state}", one_line(note.question), sources)
