"""Implements `find_references`: all that a rename of a symbol would touch, apart from what only shares its name."""

import time

from msgspec.structs import replace

from llmcache.errors import LlmcacheError, NotFound
from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.family import Family, overrides
from llmcache.features.references.links import LinkService
from llmcache.features.references.listing import listing, verdict
from llmcache.features.references.lookup import Ambiguous, SymbolLookup
from llmcache.features.references.survey import Survey, survey
from llmcache.index.replies import REPLY_LIMIT, Reply
from llmcache.index.session import Session
from llmcache.phrases import join_present
from llmcache.syntax.names import split_name

MAX_NAMES = 10
LONGEST_NAME = 500
# A name with more unrelated definitions than this gets their list instead of their uses.
MAX_MEANINGS = 3
# About 2,000 tokens of lines for one symbol, and half as much again for each further one.
BUDGET = 8000
# A file's uses are parsed once and then stored, so asking again gets further.
SECONDS = 8

Section = tuple[str, dict[str, object]]
"""The text and the data of one definition's part of a reply."""


async def find_references(
    link_service: LinkService, session: Session, *, symbol: str, path: str = ""
) -> Reply[object]:
    """Lists the uses of comma-separated symbols. A `path` that holds a definition picks it; any other narrows the uses."""
    names = list(dict.fromkeys(filter(None, (name.strip().removesuffix("()") for name in symbol.split(",")))))
    if not 0 < len(names) <= MAX_NAMES or max(map(len, names)) > LONGEST_NAME:
        raise LlmcacheError(
            f"Name 1 to {MAX_NAMES} symbols, such as Basket.add, each in at most {LONGEST_NAME} characters."
        )
    links = link_service.of(session.index)
    lookup = await SymbolLookup.of(session, links, path)
    notice = await links.refresh(session) if lookup.source else lookup.notice
    deadline, sections, errors = time.monotonic() + SECONDS, [], []
    for name in names:
        try:
            sections += await _sections(
                DiskResolver(session, links), lookup, name, len(names), notice, deadline
            )
        except Ambiguous as candidates:
            sections.append((join_present("\n", str(candidates), notice), {"ambiguous": str(candidates)}))
        except NotFound as error:
            sections.append((join_present(" ", str(error), notice), {"error": str(error)}))
            errors.append(error)
    text = "\n\n".join(text for text, _ in sections)
    if len(errors) == len(names):
        raise NotFound(text)
    return Reply(text, sections[0][1] if len(sections) == 1 else {"symbols": [data for _, data in sections]})


async def _sections(
    resolver: DiskResolver, lookup: SymbolLookup, symbol: str, sharing: int, notice: str, deadline: float
) -> list[Section]:
    """Reports on each definition that one name stands for, or on the bare name if it has none."""
    session, place, missing = lookup.session, "", None
    targets: list[Definition | None] = [None]
    for attempt in [lookup, SymbolLookup(session, "")] if lookup.path else [lookup]:
        try:
            targets, missing = [*await _meanings(resolver, attempt, symbol)], None
            break
        except NotFound as error:
            place, missing = lookup.path, error
    sections, sharing = [], sharing * len(targets)
    for target in targets:
        name = split_name(symbol)[-1] if not target or target.symbol.kind == "field" else target.name
        found = await survey(
            session, resolver, name, target, place=place, first=lookup.path, deadline=deadline
        )
        if missing and not (found.references or found.mentions or found.left_out):
            raise missing
        lines = listing(
            found,
            session.shown,
            min(BUDGET * (sharing + 1) // 2, REPLY_LIMIT // 2) // sharing,
            REPLY_LIMIT * 3 // 4 // sharing,
        )
        heading = join_present(
            "; only its uses in ", _heading(session, symbol, target), place and session.shown(place)
        )
        text = join_present("\n", heading, *lines, verdict(found, session.shown, notice))
        sections.append(
            (text, _data(session, found, is_complete=not (found.unexamined or found.unsearched or notice)))
        )
    return sections


async def _meanings(resolver: DiskResolver, lookup: SymbolLookup, symbol: str) -> list[Definition]:
    """Finds the definitions that a name stands for, one for each family. Raises Ambiguous if they are many."""
    try:
        found, ambiguity = [await lookup.find(symbol)], None
    except Ambiguous as error:
        found, ambiguity = await lookup.find_all(symbol), error
    files = [await resolver.open(each.parsed.source.path) for each in found]
    definitions = [
        one
        for each, file in zip(found, files, strict=True)
        if file
        for one in [one for one in file.named(each.first.name) if one.symbol == each.first]
    ]
    if not definitions:
        raise NotFound(f"{symbol} is the title of a test, a route or a section, which nothing refers to.")
    # Namesakes in tests or libraries are not meant, nor fields beside functions.
    definitions = [
        each for each in definitions if resolver.links.role_weight(each.file.path) == 1
    ] or definitions
    definitions = [each for each in definitions if each.symbol.kind != "field"] or definitions
    meanings: list[Definition] = []
    for each in sorted(definitions, key=lambda each: -each.symbol.length):
        is_heir = any([await overrides(resolver, each, other) for other in definitions])
        if (not is_heir and not each.is_constructor) or len(definitions) == 1:
            meanings += [each] * (not any(Family(one, definitions).includes(each) for one in meanings))
    if ambiguity and (len(meanings) > MAX_MEANINGS or (lookup.left_out and len(meanings) > 1)):
        raise ambiguity
    return sorted(meanings, key=definitions.index) or definitions[:1]


def _heading(session: Session, symbol: str, target: Definition | None) -> str:
    if not target:
        return f"{symbol} (no definition is indexed: it may be a library's)"
    own = target.symbol
    title = own.qualified if session.may_show(target.file.path) else symbol
    return f"{title} ({session.shown(target.file.path)} L{own.first}-{own.last})"


def _data(session: Session, found: Survey, *, is_complete: bool) -> dict[str, object]:
    target, references = found.target, [each for each in found.references if each.role != "definition"]
    may_show = target and session.may_show(target.file.path)
    lists = {"references": references, "mentions": found.mentions, "left_out": found.left_out}
    return {
        "definition": target
        and {"path": session.shown(target.file.path), "symbol": target.symbol if may_show else None},
        **{
            key: [replace(each, path=session.shown(each.path)) for each in entries]
            for key, entries in lists.items()
        },
        "complete": is_complete,
    }
