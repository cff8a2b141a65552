"""Implements `get_file_detail`: the exact source of definitions, by name or by a line in them."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from llmcache.errors import LlmcacheError, NotFound, Refused, Unparsable
from llmcache.features.dependencies.lookup import Installed, find_installed, lookup_in
from llmcache.features.dependencies.packages import package_at, package_label, read_file
from llmcache.features.dependencies.resolver import PackageResolver
from llmcache.features.notes.recall import notes_for
from llmcache.features.notes.store import Notes
from llmcache.features.reading.keys import keys_of, show_key
from llmcache.features.reading.locations import (
    Location,
    definition_at,
    files_at,
    location_in,
    stretches_at,
    with_plain_locations,
)
from llmcache.features.reading.outline import definition_lines
from llmcache.features.references.definitions import Definition
from llmcache.features.references.links import LinkService, WorkspaceLinks
from llmcache.features.references.lookup import Ambiguous, Candidate, Found, SymbolLookup, place_of_symbol
from llmcache.features.references.open_file import OpenFile
from llmcache.features.references.related import _calls, calls_and_callers
from llmcache.features.summaries.service import SummaryService
from llmcache.index.doubts import doubts
from llmcache.index.parsing import Parsed
from llmcache.index.replies import MODEL_LEGEND, REPLY_LIMIT, Reply
from llmcache.index.session import Session
from llmcache.model import FUNCTIONS, Outline, Summaries
from llmcache.phrases import counted, first_that_fit, join_present, labelled_list, shortened
from llmcache.syntax.names import TITLED, accessed_fields, split_name
from llmcache.syntax.patterns import find_definitions
from llmcache.workspace.source import Source

MAX_NAMES = 20
LONGEST_REQUEST = 4000
# About 3,000 tokens. Of a larger class, a reader wants a member or two.
LARGE_CLASS = 12_000
# Candidates that together are no longer than this cost less than the call that would choose among them.
MOST_SHOWN, SHORT_LINES, SHORT_CHARACTERS = 10, 150, 6000
# Of more files that a location's path may mean, only the paths are given.
MOST_FILES = 3
# In lines. A longer one is a manual, which the definition can do without.
LONGEST_COMMENT = 100
NAME = re.compile(r'(?:"[^"]*"|[^,])+')


async def get_file_detail(
    link_service: LinkService,
    summaries: SummaryService,
    notes: Notes,
    session: Session,
    *,
    symbol: str,
    path: str = "",
) -> Reply[object]:
    """Gives the source of each comma-separated name, with what it calls and who calls it."""
    links = link_service.of(session.index)
    lookup = await lookup_in(session, links, path)
    names, detail = await _names_in(lookup, symbol), Detail(session, links, summaries, lookup)
    parts: list[str] = []
    errors = []
    for name in names:
        room = REPLY_LIMIT - sum(map(len, parts))
        try:
            if room < 1000:
                parts.append(f"Reply limit reached: {name} is left out.")
            elif location := location_in(name):
                parts.append(await detail.by_location(name, location, room))
            elif lookup.source and not lookup.parsed:
                parts.append(await detail.by_pattern(lookup.source, name, room))
            else:
                parts.append(await detail.by_name(name, room))
        except Ambiguous as candidates:
            parts.append(str(candidates))
        except (NotFound, Refused, Unparsable) as error:
            parts.append(str(error))
            errors.append(error)
    text = join_present("\n\n", *parts, lookup.notice, await notes_for(notes, session, "", detail.sent_lines))
    if len(errors) == len(names):
        raise NotFound(text)
    return Reply(text, {"text": text}, [source for source in detail.sources if session.may_show(source.path)])


async def _names_in(lookup: SymbolLookup, request: str) -> list[str]:
    """Splits a request at its commas, but for those in double quotes, unless it is one title or heading."""
    if len(request) <= LONGEST_REQUEST:
        parts = (name.strip().removesuffix("()") for name in NAME.findall(with_plain_locations(request)))
        names = list(dict.fromkeys(filter(None, parts)))
        if not names:
            raise LlmcacheError("Name a symbol, such as Basket.add.")
        whole = await lookup.candidates(request.strip()) if "," in request else []
        if any(request.count(",") <= each.symbol.qualified.count(",") for each in whole):
            return [request.strip()]
        if len(names) <= MAX_NAMES:
            return names
    raise LlmcacheError(f"Ask for at most {MAX_NAMES} names, in {LONGEST_REQUEST:,} characters.")


@dataclass
class Detail:
    """One reply. It keeps track of what it has sent, so that it sends nothing twice."""

    session: Session
    links: WorkspaceLinks
    summaries: SummaryService
    lookup: SymbolLookup
    sources: list[Source] = field(default_factory=list)
    sent_lines: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    described: set[tuple[str, int]] = field(default_factory=set)
    """The path and index of each symbol that has been shown."""
    related: set[tuple[str, int]] = field(default_factory=set)
    """The same, of each whose calls and callers have been named."""

    async def by_name(self, name: str, room: int) -> str:
        """Shows a name's definition, or all of them if they are short. Raises Ambiguous if they are not."""
        candidates = await self.lookup.candidates(name)
        if not candidates and (installed := await find_installed(self.lookup, self.links, name)):
            return await self._installed(name, installed, room)
        best = self.lookup.preferred(name, candidates)
        lines = sum(symbol.length for each in best for symbol in (each.symbol, *each.overloads))
        if len(best) > 1 and (len(best) > MOST_SHOWN or lines > SHORT_LINES):
            raise self.lookup.ambiguous(name, best)
        # A field that has its method's full name could be asked for in no other way.
        places = {(each.path, each.symbol.qualified) for each in best}
        chosen = [each for each in candidates if (each.path, each.symbol.qualified) in places]
        found = await self.lookup.opened(name, chosen)
        if len(best) > 1 and sum(_size(each, n) for each in found for n in each.symbols) > SHORT_CHARACTERS:
            raise self.lookup.ambiguous(name, best)
        count = sum(len(each.symbols) for each in found)
        parts = [f"{name} has {count} definitions." if len(found) > 1 else self._accessor(name, found[0])]
        for each in found:
            parts.append(await self._labelled(each, room - sum(map(len, parts))))
        parts.append(self._others([each for each in candidates if each not in chosen]))
        if len(best) == 1:
            parts.append(await self._related(found[0].parsed, found[0].symbols[0]))
        return join_present("\n", *parts)

    async def by_location(self, name: str, location: Location, room: int) -> str:
        """Shows the code at a location, in each of the few files that its path may mean."""
        session = self.session
        try:
            paths = await files_at(self.lookup, self.links, location.path)
        except (NotFound, Refused):
            if await self.lookup.candidates(name):  # A test's title, such as "opens at 9:30".
                return await self.by_name(name, room)
            raise
        if len(paths) > MOST_FILES:
            label = f"{location.path} is ambiguous"
            raise Ambiguous(labelled_list(label, list(map(session.shown, paths)), 2000))
        sources = [await read_file(session, session.absolute(path), for_places=True) for path in paths]
        fitting = [source for source in sources if 0 < location.first <= len(source.lines)]
        if not fitting:
            sizes = (f"{session.shown(each.path)} has {counted(len(each.lines), 'line')}" for each in sources)
            raise NotFound(f"There is no line {location.first}: {', '.join(sizes)}.")
        parts = [f"{location.path} fits {len(fitting)} files." if len(fitting) > 1 else ""]
        if os.path.isabs(location.path) and os.path.realpath(location.path) != session.absolute(paths[0]):
            parts.append(f"{location.path} is not here, so it was matched by its end.")
        for source in fitting:
            parts.append(await self._at(source, location, room - sum(map(len, parts))))
        return join_present("\n", *parts)

    async def _at(self, source: Source, location: Location, room: int) -> str:
        session, parsed = self.session, (await SymbolLookup.in_source(self.session, source)).parsed
        number = definition_at(parsed, location) if parsed else None
        symbol = parsed.outline.symbols[number] if parsed and number is not None else None
        place = f"{session.shown(source.path)} {location.lines}"
        place = place_of_symbol(session, source.path, symbol) if symbol else place
        if not session.may_show(source.path):
            return place
        self.sources.append(source)
        stretches = stretches_at(source.lines, symbol, location)
        heading = f"{place} {symbol.qualified}" if symbol else f"{place} is not inside a definition."
        if symbol and stretches != [(symbol.first, symbol.last)]:
            heading += f" is long, so here is the part at {location.lines}."
        # One line of minified code may be as long as a reply.
        room = min(room, LARGE_CLASS) if location.first == location.last else room
        text = "\n…\n".join(self._numbered(source, *each, room // len(stretches)) for each in stretches)
        lines = range(stretches[0][0], stretches[-1][1] + 1)
        parts = [await package_label(session, source.path), heading if parsed else place, text]
        parts.append(doubts(source, parsed.outline if parsed else None, lines))
        if parsed and number is not None:
            parts.append(await self._related(parsed, number))
        return join_present("\n", *parts)

    async def _installed(self, name: str, installed: Installed, room: int) -> str:
        found, remark = installed
        size = sum(_size(each, number) for each in found for number in each.symbols)
        if len(found) > MOST_SHOWN or (len(found) > 2 and size > SHORT_CHARACTERS):
            candidates = [Candidate(each.parsed.source.path, each.first, []) for each in found]
            raise Ambiguous(join_present("\n", str(self.lookup.ambiguous(name, candidates)), remark))
        parts: list[str] = []
        for each in found:
            parts.append(await self._labelled(each, room - sum(map(len, parts))))
            parts.append(await self._related(each.parsed, each.symbols[-1]))
        return join_present("\n", *parts, remark)

    async def _labelled(self, found: Found, room: int) -> str:
        """Shows a definition, under the name of its package if it is an installed one."""
        self.sources.append(found.parsed.source)
        package = await package_label(self.session, found.parsed.source.path)
        return join_present("\n", package, self._show(found, room, with_comment=bool(package)))

    async def _related(self, parsed: Parsed, number: int) -> str:
        """Names a definition's calls and callers. A package is not indexed, so its callers are not known."""
        session, file = self.session, OpenFile(parsed)
        if not session.may_show(file.path) or (file.path, number) in self.related:
            return ""
        self.related.add((file.path, number))
        if not package_at(session.root, file.path):
            return await calls_and_callers(session, self.links, parsed, number)
        resolver = PackageResolver(session, self.links, file)
        return await _calls(session, resolver, await resolver.with_uses(file), Definition(file, number))

    def _accessor(self, name: str, found: Found) -> str:
        method = split_name(name)[-1]
        is_implied = found.first.kind == "field" and found.first.name in accessed_fields(method)
        return f"{method} is not in the source. It would be an accessor of this field." if is_implied else ""

    def _others(self, candidates: list[Candidate]) -> str:
        """Names the definitions that the name fits less well."""
        session, in_file = self.session, self.lookup.parsed is not None
        names = [
            symbol.qualified if in_file else f"{symbol.qualified} ({session.shown(path)})"
            for path, symbol, _ in candidates
            if session.may_show(path) and symbol.kind not in TITLED
        ]
        label = "Also in this file" if in_file else "Fields of that name"
        return labelled_list(label, sorted(set(names)), 300) if names else ""

    def _show(self, found: Found, room: int, *, with_comment: bool) -> str:
        source, outline = found.parsed.source, found.parsed.outline
        places = {n: place_of_symbol(self.session, source.path, outline.symbols[n]) for n in found.symbols}
        if not self.session.may_show(source.path):
            return "\n".join(first_that_fit(places.values(), room))
        parts: list[str] = []
        for done, number in enumerate(found.symbols):
            symbol = outline.symbols[number]
            heading = f"{places[number]} {symbol.qualified}"
            left = room - sum(map(len, parts))
            if left < 500:
                parts.append(f"Reply limit reached: {counted(len(found.symbols) - done, 'more definition')}.")
                break
            if (source.path, number) in self.described:
                parts.append(f"{heading} is above.")
            elif _size(found, number) > LARGE_CLASS and (members := _members(outline, number)):
                summaries = self.summaries.cache.stored(found.parsed)
                parts.append(_member_list(outline, summaries, heading, [number, *members], left))
            else:
                first = _start_of_comment(source, symbol.first) if with_comment else symbol.first
                parts.append(f"{heading}\n{self._numbered(source, first, symbol.last, left)}")
            self.described.add((source.path, number))
            if (doubt := doubts(source, outline, range(symbol.first, symbol.last + 1))) not in parts:
                parts.append(doubt)
        return join_present("\n", *parts)

    def _numbered(self, source: Source, first: int, last: int, room: int) -> str:
        """Numbers a range of lines, with a remark in place of those that the reply already holds."""
        sent, lines = self.sent_lines[source.path], {}
        for is_sent, group in groupby(range(first, min(last, len(source.lines)) + 1), sent.__contains__):
            run = list(group)
            if is_sent:
                lines[run[0]] = f"(L{run[0]}-{run[-1]} is above.)"
            else:
                lines |= {number: f"{number}\t{source.lines[number - 1]}" for number in run}
        numbers, shown = list(lines), first_that_fit(lines.values(), room)
        sent.update(numbers[: len(shown)])
        if len(shown) < len(lines):
            remark = f"Reply limit reached: lines {numbers[len(shown)]}-{last} are left out."
            shown += [remark] if shown else [shortened(lines[first], min(room, 2000)), remark]
        return "\n".join(shown)

    async def by_pattern(self, source: Source, name: str, room: int) -> str:
        if keys := await keys_of(source):
            self.sources.append(source)
            return show_key(self.session, source, keys, name, self._numbered, room)
        path = self.session.shown(source.path)
        try:
            ranges = find_definitions(source.text, split_name(name)[-1])[:5]
        except Unparsable as reason:
            raise NotFound(f"{name} was not found in {path}: {reason}.") from None
        if not ranges:
            raise NotFound(f"{name} was not found in {path}, which has no outline, by a pattern search.")
        self.sources.append(source)
        heading = f"{path} has no outline. A pattern search for {name} found this; its ends are a guess."
        if not self.session.may_show(source.path):
            return "\n".join([heading, *(f"L{first}-{last}" for first, last in ranges)])
        text = "\n…\n".join(self._numbered(source, *lines, room // len(ranges)) for lines in ranges)
        return join_present("\n", heading, text, doubts(source, None))


def _size(found: Found, number: int) -> int:
    symbol = found.parsed.outline.symbols[number]
    return sum(map(len, found.parsed.source.lines[symbol.first - 1 : symbol.last]))


def _start_of_comment(source: Source, line: int) -> int:
    """Finds the start of the block comment above a line, which is where a library says how it behaves."""
    above = [text.strip() for text in source.lines[max(0, line - 1 - LONGEST_COMMENT) : line - 1]][::-1]
    gap = above[:1] == [""]
    comment = list(takewhile(lambda text: text.startswith(("/**", "*")), above[gap:]))
    return next((line - gap - n for n, text in enumerate(comment, 1) if text.startswith("/**")), line)


def _members(outline: Outline, owner: int) -> list[int]:
    """Lists what can stand for a large type or group of tests. Nothing can for a body of statements."""
    members = [number for number, symbol in enumerate(outline.symbols) if symbol.parent == owner]
    kind, kinds = outline.symbols[owner].kind, {outline.symbols[number].kind for number in members}
    is_divided = "test" in kinds if kind in TITLED else kind not in FUNCTIONS and bool(kinds - {"field"})
    return members if is_divided else []


def _member_list(outline: Outline, summaries: Summaries, heading: str, chosen: list[int], room: int) -> str:
    budget = min(room, LARGE_CLASS / 2)
    lines, shed = definition_lines(outline, chosen, summaries, budget, budget)
    shown = first_that_fit(lines.values(), room)
    cut = (
        f"{counted(len(lines) - len(shown), 'member')} past the reply limit"
        if len(shown) < len(lines)
        else ""
    )
    remark = join_present("; ", "here are its members", shed, cut, MODEL_LEGEND if summaries.symbols else "")
    return "\n".join([f"{heading} is large, so {remark}.", *shown])
