"""Gathers every occurrence of one name in a workspace, the likeliest files first."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

from llmcache.errors import LlmcacheError
from llmcache.features.references.definitions import Definition, module_at
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.family import Family
from llmcache.features.references.finder import LeftOut, Reference, ReferenceFinder
from llmcache.features.references.links import files_defining
from llmcache.features.references.mentions import mentions
from llmcache.features.references.open_file import OpenFile
from llmcache.index.doubts import doubts
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.syntax.languages import ImportRules, import_rules, language_for
from llmcache.tasks import yield_to_requests
from llmcache.workspace.notebooks import is_notebook
from llmcache.workspace.roots import is_in_folder
from llmcache.workspace.source import read_other_text

MAX_USES = 50_000
# Keeps two parser workers busy, and leaves the others to hover.
FILES_AT_ONCE = 2


class Extent(NamedTuple):
    """How far a survey goes."""

    place: str
    """The file or folder whose occurrences are wanted."""
    first: str
    """The file or folder whose occurrences are listed before the others."""
    deadline: float


@dataclass
class Survey:
    """All that was found of one name. Its paths are relative to the workspace."""

    name: str
    target: Definition | None
    references: list[Reference] = field(default_factory=list)
    """In code: the definitions that belong together, and their certain and possible uses."""
    mentions: list[Reference] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    unexamined: list[str] = field(default_factory=list)
    """The files that hold the name, but for which time or room ran out."""
    unsearched: list[tuple[str, str]] = field(default_factory=list)
    """The text files that could not be searched at all, with the reasons."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By path, what is uncertain about a file's lines that hold the name."""


class _Findings(NamedTuple):
    """One file's part of a survey."""

    references: list[Reference]
    left_out: list[LeftOut]
    mentions: list[Reference]
    doubt: str


async def survey(
    session: Session, resolver: DiskResolver, name: str, target: Definition | None, extent: Extent
) -> Survey:
    """Accounts for each occurrence of a name, as the target's or not. With no target, none is certain."""
    other_files = asyncio.ensure_future(session.index.other_files_holding(name))
    links, search = resolver.links, await session.index.search_index()
    family = target and await _family_of(resolver, target)
    finder = ReferenceFinder(session, resolver, name, family, most=MAX_USES)
    near, home = (links.files_that_can_use(target.file, name), target.file.path) if target else (set(), "")

    def is_wanted(path: str) -> bool:
        return (is_in_folder(path, extent.place) or path == home) and session.may_name(path)

    def order(path: str) -> tuple[object, ...]:
        is_first = is_in_folder(path, extent.first)
        return path != home, not is_first, -links.role_weight(path), path not in near, path

    holders = {path for each in finder.names for path in search.files_using(each)}
    others = await other_files
    paths = sorted(filter(is_wanted, holders.union(others.paths)), key=order)
    queue = deque(sorted(paths, key=lambda path: path != home and path not in near))
    found = await _examine(session, finder, queue, set(others.paths), extent.deadline)
    result = Survey(name, target, unexamined=list(queue))
    result.unsearched += [(path, reason) for path, reason in others.unsearched if is_wanted(path)]
    for path in sorted((path for path in found if is_in_folder(path, extent.place)), key=order):
        if findings := found[path]:
            result.references += findings.references
            result.left_out += findings.left_out
            result.mentions += findings.mentions
            result.doubts |= {path: findings.doubt} if findings.doubt else {}
        else:
            result.unexamined.append(path)
    return result


async def _examine(
    session: Session, finder: ReferenceFinder, queue: deque[str], others: set[str], deadline: float
) -> dict[str, _Findings | None]:
    """Takes files from a queue while time and room last, and adds those that use the name under another."""
    found: dict[str, _Findings | None] = {}
    followed = set()
    while queue and time.monotonic() < deadline and finder.room >= 0:
        batch = [queue.popleft() for _ in range(min(FILES_AT_ONCE, len(queue)))]
        files = await asyncio.gather(*(_code(finder, path) for path in batch))
        for path, file in zip(batch, files, strict=True):
            await yield_to_requests()
            try:
                found[path] = await _findings(session, finder, path, file, is_other=path in others)
            except LlmcacheError:
                found[path] = None
            if finder.room < 0:
                queue.appendleft(path)
        while finder.renamers:
            renamer, alias = finder.renamers.pop()
            if (renamer.path, alias) not in followed:
                followed.add((renamer.path, alias))
                users = finder.resolver.links.files_that_can_use(renamer, "" if alias == "default" else alias)
                queue += sorted(filter(session.may_name, users - set(queue)))
    return found


async def _findings(
    session: Session, finder: ReferenceFinder, path: str, file: OpenFile | None, *, is_other: bool
) -> _Findings:
    """Judges the name in a file's code, if that is given, and finds it in the rest of its text."""
    sources = [file.parsed.source] if file else []
    if not file and path in session.index.files:
        sources.append(await session.read_indexed(path))
    if is_other:  # A notebook is both.
        read = partial(read_other_text, session.root, path, session.config.extensions)
        sources.append(await asyncio.to_thread(read) if is_notebook(path) else read())
    references, left_out = await finder.references(file) if file else ([], [])
    known = {(each.line, each.column) for each in references}
    known.update((each.line, each.column) for each in left_out)
    found = (each for source in sources for each in mentions(session, source, finder.name, known))
    # Past the room for uses, what is left of the code would pass for text.
    rest = list(islice(found, max(0, finder.room + 1)))
    finder.room -= len(rest)
    if not file:
        return _Findings([], [], rest, "")
    imports, texts = {item.line + slack for item in file.outline.imports for slack in (-1, 0, 1)}, []
    lines = file.parsed.source.lines
    for each in rest:
        line = lines[each.line - 1] if each.line in imports and each.line <= len(lines) else ""
        if line and module_at(file.outline, each.line, line, each.column):
            left_out.append(LeftOut(path, each.line, each.column, "path"))
        else:
            texts.append(each)
    return _Findings(references, left_out, texts, _doubt_about(finder.name, file.parsed))


async def _family_of(resolver: DiskResolver, target: Definition) -> Family:
    """Finds a definition's relatives among all those of its name."""
    namesakes = []
    for path in files_defining(resolver.links.search, target.name) if resolver.links.search else ():
        if import_rules(language_for(path)) == target.file.rules and (file := await resolver.open(path)):
            namesakes += file.named(target.name)
        await yield_to_requests()
    return Family(target, namesakes)


async def _code(finder: ReferenceFinder, path: str) -> OpenFile | None:
    """Opens a file with its uses, unless it has no code that can mean the target."""
    indexed = finder.resolver.links.index.files.get(path)
    rules = finder.family.target.file.rules if finder.family else ImportRules()
    # What has no rules of its own, such as a Protobuf message, may be used from any language.
    if not indexed or rules not in (ImportRules(), import_rules(indexed.language)):
        return None
    file = await finder.resolver.open(path)
    return file and await finder.resolver.with_uses(file)


def _doubt_about(name: str, parsed: Parsed) -> str:
    """Says what is doubtful about the first line that holds a name and is in any doubt."""
    source, outline = parsed.source, parsed.outline
    if not doubts(source, outline):
        return ""
    lines = (range(number, number + 1) for number, text in enumerate(source.lines, 1) if name in text)
    return next(filter(None, (doubts(source, outline, line) for line in lines)), "")
