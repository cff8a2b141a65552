"""Picks the valid notes that bear on a query or on the source in a reply, and words them."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from llmcache.features.notes.evidence import EvidenceChecker, short_digest
from llmcache.features.notes.ranking import IndexedNote, Match, one_line
from llmcache.features.notes.store import Notes
from llmcache.index.session import Session
from llmcache.phrases import counted, join_present, labelled_list
from llmcache.tasks import yield_to_requests

# Bounds the files that one reply reads to check notes.
MAX_CHECKED = 50
MAX_SHOWN = 3
# In characters: for all notes together but a leading strong match, and for the text of one of them.
ROOM, ROOM_FOR_TEXT = 1500, 600
# A shorter start of a note says nothing.
SHORTEST_START = 100
ROOM_FOR_SOURCES = 200

ShownLines = Mapping[str, Collection[int]]
"""By workspace-relative path, the numbers of the lines whose source a reply holds."""


class FoundNote(NamedTuple):
    indexed: IndexedNote
    is_strong: bool
    places: list[str]
    """Where its sources are now."""


async def notes_for(notes: Notes, session: Session, query: str, shown: ShownLines) -> str:
    """Words the notes for the end of a reply. There are usually none."""
    found, _ = await find_notes(notes, session, query, shown)
    return notes_text(session, found)


async def find_notes(
    notes: Notes, session: Session, query: str, shown: ShownLines
) -> tuple[list[FoundNote], str]:
    """Returns the valid notes, the best first. Also names a source whose change spoilt a strong match."""
    index, checker = await notes.of_repository(session.root), EvidenceChecker(session)
    matches, candidates = await index.matches(query), []
    for each in list(index.notes.values()):
        await yield_to_requests()
        sources = [source for source in each.note.evidence if source.path in shown]
        in_reply = [source for source in sources if await checker.overlaps(source, shown[source.path])]
        if in_reply or each.key in matches:
            candidates.append((matches.get(each.key, Match()), any(one.symbol for one in in_reply), each))
    # A note on a definition in the reply says more about it than one on its whole file.
    candidates.sort(key=lambda c: (c[0].is_strong, c[0].score, c[1], c[2].note.stored_at), reverse=True)
    found: dict[str, FoundNote] = {}
    changed = ""
    for match, _, each in candidates[:MAX_CHECKED]:
        # A newer answer to the same question replaces an older one.
        if each.note.question in found or not await checker.may_show(each.note.evidence):
            continue
        if source := await checker.first_changed(each.note.evidence):
            changed = changed or (source if match.is_strong else "")
        elif notes.use(each.key):
            places = [await checker.place(source) for source in each.note.evidence]
            found[each.note.question] = FoundNote(each, match.is_strong, places)
    return list(found.values()), changed


def notes_text(session: Session, found: list[FoundNote], *, repeat: bool = False) -> str:
    """Gives a leading strong match whole, and fits the next notes into `ROOM`.

    Unless `repeat` is set, those that the client has had before are given by their question alone. A strong
    match is always repeated: subagents share a client, and a compacted conversation has lost what it saw.
    """
    parts: list[str] = []
    room = ROOM
    for indexed, is_strong, places in found[:MAX_SHOWN]:
        note, name = indexed.note, f"note {indexed.id}"
        heading = f"Earlier note (model-written), which answers only this question: {one_line(note.question)}"
        # Quoted, so that none of its lines passes for source or a search result.
        text = "\n".join(f"> {line}".rstrip() for line in note.text.splitlines())
        digest, is_whole = short_digest(text.encode()), is_strong and not parts
        sources = labelled_list("Its sources are unchanged", places, ROOM if is_whole else ROOM_FOR_SOURCES)
        if not is_whole:
            is_wanted = repeat or session.served.get(name) != digest
            text = _start(text, min(ROOM_FOR_TEXT, room - len(heading) - len(sources)) if is_wanted else 0)
        if text:
            session.served[name] = digest
        elif len(heading) > room:
            break
        parts.append(f"{heading}\n{text}\n{sources}" if text else f"{heading} (text left out)")
        room -= 0 if is_whole else len(parts[-1])
    rest = len(found) - len(parts)
    return join_present("\n", *parts, f"Left out: at least {counted(rest, 'more note')}." if rest else "")


def _start(text: str, room: int) -> str:
    """Cuts a text to about `room` characters, and says so. Returns nothing if too little would be left."""
    if len(text) <= room:
        return text
    return f"{text[:room]}… ({len(text) - room:,} more characters)" if room >= SHORTEST_START else ""
