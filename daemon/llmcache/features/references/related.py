"""The cross-file lines that end a reply about one file. None of them waits for the index."""

from contextlib import suppress

from llmcache.errors import Unparsable
from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.finder import ReferenceFinder
from llmcache.features.references.links import OpenFile, links_of
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.model import FUNCTIONS
from llmcache.phrases import join_present, labelled_list

# An outline is a tenth of its file, so its last line has room for two or three paths.
USED_BY_CHARACTERS = 110
USERS_NAMED = 4
TRAIL_CHARACTERS = 400
# Each file that is searched for callers may need parsing, at about 0.2 s for a megabyte.
CALLER_FILES = 6
CALLER_BYTES = 300_000
# More calls than this would not fit the line anyway.
MAX_CALLS = 60
MAX_CALLER_USES = 2000


async def used_by(session: Session, parsed: Parsed) -> str:
    """One short line on the files that import this one."""
    links, path = links_of(session), parsed.source.path

    def make() -> str:
        label, users = "Used by", links.graph.importers.get(path, [])
        if len(files_naming_type := links.files_naming_type(path)) > len(users):
            label, users = "Its type is named in", files_naming_type
        elif not users:
            label = "Its package is used by"
            users = links.graph.package_importers(path, parsed.source.language)
        users = list(filter(session.may_name, users))
        most_important = list(map(session.shown, links.most_important(users, USERS_NAMED)))
        total = len(users) if len(most_important) == USERS_NAMED else len(most_important)
        return labelled_list(label, most_important, USED_BY_CHARACTERS, total) if most_important else ""

    return links.remark((path, session.base, session.permissions), make)


async def calls_and_callers(session: Session, parsed: Parsed, symbol: int) -> str:
    """What a symbol calls, and who calls it, where that is established."""
    reader = DiskResolver(session, parsed)
    file = await reader.open(parsed.source.path)
    if not file or parsed.outline.symbols[symbol].kind == "section":
        return ""
    target = Definition(file, symbol)
    with suppress(Unparsable):
        calls = await _calls(session, reader, file, target)
        return join_present("\n", calls, await _callers(session, reader, target))
    return ""


async def _calls(session: Session, reader: DiskResolver, file: OpenFile, target: Definition) -> str:
    first, last = target.symbol.first, target.symbol.last
    uses = [use for use in await session.engine.parser.uses(file.parsed) if first <= use.line <= last]
    calls = {(use.receiver, use.name): use for use in uses if use.role == "call"}
    called = []
    for use in list(calls.values())[:MAX_CALLS]:
        found = await reader.resolve(file, use)
        if isinstance(found, Definition) and not (found.file is file and first <= found.symbol.first <= last):
            called.append((found.file.path, found.symbol.first, found.symbol.qualified))
    return labelled_list("Calls", _by_file(session, called, file.path), TRAIL_CHARACTERS) if called else ""


async def _callers(session: Session, reader: DiskResolver, target: Definition) -> str:
    links, home, name = reader.links, target.file.path, target.symbol.name
    finder = ReferenceFinder(session, reader, name, target, most=MAX_CALLER_USES)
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
    known = labelled_list(label, _by_file(session, callers, home), TRAIL_CHARACTERS) if callers else ""
    advice = "find_references may find more." if callers else "find_references may find who uses it."
    return join_present("\n", known, advice if unsure or holders > read or finder.room < 0 else "")


def _by_file(session: Session, places: list[tuple[str, int, str]], home: str) -> list[str]:
    """Words each definition once, with its path unless it is in the file at hand."""

    def worded(path: str, line: int, name: str) -> str:
        if not session.may_show(path):
            return f"{session.shown(path)} L{line}"
        return name if path == home else f"{name} ({session.shown(path)})"

    return list(dict.fromkeys(worded(*place) for place in places))
