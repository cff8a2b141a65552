"""Implements `get_file_detail`: the exact source of definitions, by name."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from llmcache.errors import LlmcacheError, NotFound, Unparsable
from llmcache.features.notes.recall import notes_for
from llmcache.features.notes.store import Notes
from llmcache.features.reading.keys import keys_of, show_key
from llmcache.features.reading.outline import definition_lines
from llmcache.features.references.links import LinkService, WorkspaceLinks
from llmcache.features.references.lookup import Ambiguous, Candidate, Found, SymbolLookup, place_of_symbol
from llmcache.features.references.related import calls_and_callers
from llmcache.features.summaries.service import SummaryService
from llmcache.index.doubts import doubts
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
    lookup = await SymbolLookup.of(session, links, path)
    names, detail = await _names_in(lookup, symbol), Detail(session, links, summaries, lookup)
    parts: list[str] = []
    errors = []
    for name in names:
        room = REPLY_LIMIT - sum(map(len, parts))
        try:
            if room < 1000:
                parts.append(f"Reply limit reached: {name} is left out.")
            elif lookup.source and not lookup.parsed:
                parts.append(await detail.by_pattern(lookup.source, name, room))
            else:
                parts.append(await detail.by_name(name, room))
        except Ambiguous as candidates:
            parts.append(str(candidates))
        except NotFound as error:
            parts.append(str(error))
            errors.append(error)
    text = join_present("\n\n", *parts, lookup.notice, await notes_for(notes, session, "", detail.sent_lines))
    if len(errors) == len(names):
        raise NotFound(text)
    return Reply(text, {"text": text}, [source for source in detail.sources if session.may_show(source.path)])


async def _names_in(lookup: SymbolLookup, request: str) -> list[str]:
    """Splits a request at its commas, but for those in double quotes, unless it is one title or heading."""
    if len(request) <= LONGEST_REQUEST:
        parts = (name.strip().removesuffix("()") for name in NAME.findall(request))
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

    async def by_name(self, name: str, room: int) -> str:
        """Shows a name's definition, or all of them if they are short. Raises Ambiguous if they are not."""
        candidates = await self.lookup.candidates(name)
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
        is_new = (found[0].parsed.source.path, found[0].symbols[0]) not in self.described
        for each in found:
            parts.append(self._show(each, room - sum(map(len, parts))))
            self.sources.append(each.parsed.source)
        parts.append(self._others([each for each in candidates if each not in chosen]))
        if len(best) == 1 and self.session.may_show(best[0].path) and is_new:
            parts.append(
                await calls_and_callers(self.session, self.links, found[0].parsed, found[0].symbols[0])
            )
        return join_present("\n", *parts)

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

    def _show(self, found: Found, room: int) -> str:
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
                parts.append(f"{heading}\n{self._numbered(source, symbol.first, symbol.last, left)}")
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
