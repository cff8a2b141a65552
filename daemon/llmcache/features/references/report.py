"""Implements `find_references`: a symbol's established uses, apart from those that only share its name."""

import asyncio
import time
from collections import Counter, deque
from itertools import groupby

from llmcache.errors import LlmcacheError, NotFound
from llmcache.features.references.definitions import Definition, OutlinedFile, sole
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.finder import Reference, ReferenceFinder
from llmcache.features.references.links import LinkService, WorkspaceLinks, files_defining
from llmcache.features.references.lookup import Ambiguous, SymbolLookup, matching
from llmcache.features.references.resolution import MAX_DEFINERS
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import counted, first_that_fit, join_present, labelled_list
from llmcache.syntax.names import split_name
from llmcache.workspace.roots import is_in_folder

LONGEST_NAME = 500
# About 2,000 tokens of lines. Past it, a list of files with counts serves better.
BUDGET = 8000
ROOM_FOR_FILES = 600
# A file's uses are parsed once and then stored, so asking again gets further.
SECONDS = 8
MAX_USES = 50_000
# Keeps two parser workers busy, and leaves the others to hover.
FILES_AT_ONCE = 2


async def find_references(
    link_service: LinkService, session: Session, *, symbol: str, path: str = ""
) -> Reply[object]:
    """Lists a symbol's uses. A `path` that holds the definition picks it; any other narrows the uses."""
    symbol = symbol.strip().removesuffix("()")
    if not symbol or len(symbol) > LONGEST_NAME:
        raise LlmcacheError(f"Name one symbol, such as Basket.add, in at most {LONGEST_NAME} characters.")
    links = link_service.of(session.index)
    lookup = await SymbolLookup.of(session, links, path)
    notice = await links.refresh(session) if lookup.source else lookup.notice
    resolver = DiskResolver(session, links)
    place, target, missing = "", None, None
    for attempt in [lookup, SymbolLookup(session, "")] if lookup.path else [lookup]:
        try:
            target, missing = await _definition(resolver, attempt, symbol), None
            break
        except Ambiguous as candidates:
            return Reply(f"{candidates}\n{notice}".strip(), {"ambiguous": str(candidates)})
        except NotFound as error:
            place, missing = lookup.path, error
    name = target.symbol.name if target else split_name(symbol)[-1]
    finder = ReferenceFinder(session, resolver, name, target, most=MAX_USES)
    references, unexamined = await _gather(session, links, finder, place, lookup.path)
    if missing and not references:
        raise NotFound(f"{missing} {notice}".strip())

    for each in references:
        each.path = session.shown(each.path)
    definition: dict[str, object] | None = None
    if target:
        path, own = session.shown(target.file.path), target.symbol
        title = own.qualified if session.may_show(target.file.path) else symbol
        heading, definition = f"{title} ({path} L{own.first}-{own.last})", {"path": path, "symbol": own}
    else:
        heading = f"{symbol} (no definition is indexed: it may be a field, or a library's)"
    lines = [
        f"{heading}; only its uses in {session.shown(place)}" if place else heading,
        *_listing(references),
    ]
    lines += _remarks(session, finder, unexamined)
    data = {
        "definition": definition,
        "references": references,
        "complete": not (unexamined or notice or finder.room < 0),
    }
    return Reply(join_present("\n", *lines, notice), data)


async def _definition(resolver: DiskResolver, lookup: SymbolLookup, symbol: str) -> Definition | None:
    try:
        found = await lookup.find(symbol)
    except Ambiguous:
        # A header and its source file are one definition, and namesakes in tests or libraries are not meant.
        paths = files_defining(await lookup.session.index.search_index(), split_name(symbol)[-1])
        paths = [path for path in paths if is_in_folder(path, lookup.path)]
        paths = [path for path in paths if resolver.links.role_weight(path) == 1] or paths
        files = [await resolver.open(path) for path in paths] if len(paths) <= MAX_DEFINERS else []
        if only := sole([each for file in filter(None, files) for each in _matching(file, symbol)]):
            return only
        raise
    file = await resolver.open(found.parsed.source.path)
    named = file.named(found.first.name) if file else []
    return next((each for each in named if each.symbol.qualified == found.first.qualified), None)


def _matching(file: OutlinedFile, symbol: str) -> list[Definition]:
    numbers = {number for group in matching(file.outline, file.path, symbol) for number in group}
    return [each for each in file.named(split_name(symbol)[-1]) if each.number in numbers]


async def _gather(
    session: Session, links: WorkspaceLinks, finder: ReferenceFinder, place: str, first: str
) -> tuple[list[Reference], int]:
    """Examines the likeliest files first. Returns the uses, and how many files were left unexamined."""
    search = await session.index.search_index()
    target, name = finder.target, finder.name
    near = links.files_that_can_use(target.file, name) if target else set()
    home = target.file.path if target else ""
    paths = [path for path in search.files_using(name) if is_in_folder(path, place) or path == home]
    paths = list(filter(session.may_name, paths))

    def order(path: str) -> tuple[object, ...]:
        return path != home, not is_in_folder(path, first), -links.role_weight(path), path not in near, path

    queue = deque(sorted(paths, key=lambda path: (path != home and path not in near, order(path))))
    found: dict[str, list[Reference]] = {}
    followed, deadline = set(), time.monotonic() + SECONDS
    while queue and time.monotonic() < deadline and finder.room >= 0:
        batch = [queue.popleft() for _ in range(min(FILES_AT_ONCE, len(queue)))]
        for file, uses in filter(None, await asyncio.gather(*map(finder.read, batch))):
            found[file.path] = await finder.references(file, uses)
        while finder.renamers:
            file, alias = finder.renamers.pop()
            if (file.path, alias) not in followed:
                followed.add((file.path, alias))
                users = links.files_that_can_use(file, "" if alias == "default" else alias) - set(queue)
                queue += sorted(filter(session.may_name, users))
    kept = sorted((path for path in found if is_in_folder(path, place)), key=order)
    return [each for path in kept for each in found[path]], len(queue)


def _listing(references: list[Reference]) -> list[str]:
    overrides = [each for each in references if each.role == "override"]
    certain = [each for each in references if each.certain and each.role != "override"]
    possible = [each for each in references if not each.certain]
    lines = [] if certain or possible else ["No uses in code."]
    if certain:
        lines += _section("Certain", certain, BUDGET - min(BUDGET // 4, 80 * len(possible)))
    if possible:
        lines += _section("Same name only, may be something else", possible, BUDGET - sum(map(len, lines)))
    if overrides:
        places = [f"{each.inside} ({each.path} L{each.line})".lstrip() for each in overrides]
        lines.append(labelled_list("Overridden by", places, ROOM_FOR_FILES))
    return lines


def _section(title: str, references: list[Reference], room: int) -> list[str]:
    lines = _lines(references)
    shown = references
    if len(first_that_fit(lines, room)) < len(lines):
        # Many files with a few uses each say more than the first few files in full.
        numbers: Counter[str] = Counter()
        ranked = []
        for each in sorted(references, key=lambda each: each.role == "import"):
            numbers[each.path] += 1
            ranked.append((each.role == "import", (numbers[each.path] - 1) // 3, each))
        chosen, paths, room = set(), set(), room - ROOM_FOR_FILES
        for *_, each in sorted(ranked, key=lambda entry: entry[:2]):
            room -= len(_line(each)) + 1 + (0 if each.path in paths else len(each.path) + 1)
            if room < 0:
                break
            chosen.add(id(each))
            paths.add(each.path)
        shown = [each for each in references if id(each) in chosen]
        rest = Counter(each.path for each in references if id(each) not in chosen)
        label = f"{rest.total():,} not shown (give one of these, or a folder, as path)"
        lines = [
            *_lines(shown),
            labelled_list(label, [f"{path} ({count})" for path, count in rest.items()], ROOM_FOR_FILES),
        ]
    files = counted(len({each.path for each in references}), "file")
    return [f"{title} ({len(references):,} in {files}):", *lines]


def _lines(references: list[Reference]) -> list[str]:
    lines = []
    for path, group in groupby(references, key=lambda each: each.path):
        lines += [path, *dict.fromkeys(map(_line, group))]
    return lines


def _line(reference: Reference) -> str:
    if reference.role == "import":
        return f"  L{reference.line} import"
    return join_present(": ", join_present(" ", f"  L{reference.line}", reference.inside), reference.text)


def _remarks(session: Session, finder: ReferenceFinder, unexamined: int) -> list[str]:
    """Words what the list leaves out, or is unsure of."""
    lines = []
    if finder.others:
        lines.append(f"Left out: {counted(finder.others, 'use')} of other definitions with this name.")
    for label, paths in (
        ("Also in strings, comments or other languages", finder.mentions),
        ("Not parsed", finder.unread),
    ):
        if paths:
            lines.append(labelled_list(label, list(map(session.shown, paths)), ROOM_FOR_FILES // 2))
    lines += _doubt_lines(session, finder.doubts)
    if finder.room < 0:
        lines.append(f"Stopped after {MAX_USES:,} uses of this name. Give a folder or a file as path.")
    elif unexamined:
        lines.append(
            f"Stopped with {counted(unexamined, 'file')} to go. Ask again, or give a folder as path."
        )
    return lines


def _doubt_lines(session: Session, doubts: dict[str, str]) -> list[str]:
    lines = first_that_fit(
        (f"{session.shown(path)}: {doubt}" for path, doubt in doubts.items()), ROOM_FOR_FILES
    )
    rest = list(map(session.shown, doubts))[len(lines) :]
    return [*lines, labelled_list("Also doubtful", rest, ROOM_FOR_FILES // 2)] if rest else lines
