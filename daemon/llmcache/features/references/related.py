"""Words the users, calls and callers that end a reply about one file, without waiting for the index."""

from contextlib import suppress

from llmcache.errors import Unparsable
from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.finder import ReferenceFinder
from llmcache.features.references.links import OpenFile, WorkspaceLinks
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.model import FUNCTIONS
from llmcache.phrases import join_present, labelled_list

# An outline is a tenth of its file, so its last line has room for two or three paths.
USED_BY_CHARACTERS = 110
USERS_NAMED = 4
CALLS_CHARACTERS = 400
# Each file that is searched for callers may need parsing, at about 0.2 s for a megabyte.
CALLER_FILES = 6
CALLER_BYTES = 300_000
# More calls than this would not fit the line anyway.
MAX_CALLS = 60
MAX_CALLER_USES = 2000


def used_by(session: Session, links: WorkspaceLinks, parsed: Parsed) -> str:
    """Names the files that import this one, in one short line. It is empty until the graph is whole."""
    path = parsed.source.path
    label, users = "Used by", links.graph.importers.get(path, [])
    if len(naming_type := links.files_naming_type(path)) > len(users):
        label, users = "Its type is named in", naming_type
    elif not users:
        label, users = "Its package is used by", links.graph.package_importers(path, parsed.source.language)
    users = list(filter(session.may_name, users))
    named = list(map(session.shown, links.most_important(users, USERS_NAMED)))
    total = len(users) if len(named) == USERS_NAMED else len(named)
    return labelled_list(label, named, USED_BY_CHARACTERS, total) if named and links.is_whole else ""


async def calls_and_callers(session: Session, links: WorkspaceLinks, parsed: Parsed, symbol: int) -> str:
    """Names what a symbol calls, and who calls it, where that is established."""
    resolver = DiskResolver(session, links, parsed)
    file = await resolver.open(parsed.source.path)
    if not file or parsed.outline.symbols[symbol].kind == "section":
        return ""
    target = Definition(file, symbol)
    with suppress(Unparsable):
        calls = await _calls(session, resolver, file, target)
        return join_present("\n", calls, await _callers(session, resolver, target))
    return ""


async def _calls(session: Session, resolver: DiskResolver, file: OpenFile, target: Definition) -> str:
    first, last = target.symbol.first, target.symbol.last
    uses = [use for use in await session.parser.uses(file.parsed) if first <= use.line <= last]
    calls = {(use.receiver, use.name): use for use in uses if use.role == "call"}
    called = []
    for use in list(calls.values())[:MAX_CALLS]:
        found = await resolver.resolve(file, use)
        if isinstance(found, Definition) and not (found.file is file and first <= found.symbol.first <= last):
            called.append((found.file.path, found.symbol.first, found.symbol.qualified))
    return labelled_list("Calls", _by_file(session, called, file.path), CALLS_CHARACTERS) if called else ""


async def _callers(session: Session, resolver: DiskResolver, target: Definition) -> str:
    links, home, name = resolver.links, target.file.path, target.symbol.name
    finder = ReferenceFinder(session, resolver, name, target, most=MAX_CALLER_USES)
    users = list(filter(session.may_name, links.files_that_can_use(target.file, name)))
    callers, unsure, room, read = [], 0, CALLER_BYTES, 0
    for path in [home, *links.most_important(users, CALLER_FILES)]:
        if room > 0 and (opened := await finder.read(path)):
            room -= len(opened[0].parsed.source.data)
            read += 1
            for each in await finder.references(*opened):
                unsure += not each.certain
                is_recursion = (path, each.inside) == (home, target.symbol.qualified)
                if each.certain and each.role not in ("import", "override") and not is_recursion:
                    callers.append((path, each.line, each.inside or "top level"))
    holders = len(links.search.holding(name)) if links.search else read + 1
    label = "Called by" if target.symbol.kind in FUNCTIONS else "Used by"
    known = labelled_list(label, _by_file(session, callers, home), CALLS_CHARACTERS) if callers else ""
    advice = "find_references may find more." if callers else "find_references may find who uses it."
    return join_present("\n", known, advice if unsure or holders > read or finder.room < 0 else "")


def _by_file(session: Session, places: list[tuple[str, int, str]], home: str) -> list[str]:
    """Words each definition once, with its path unless it is in the file at hand."""

    def worded(path: str, line: int, name: str) -> str:
        if not session.may_show(path):
            return f"{session.shown(path)} L{line}"
        return name if path == home else f"{name} ({session.shown(path)})"

    return list(dict.fromkeys(worded(*place) for place in places))
