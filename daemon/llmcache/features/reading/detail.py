"""`get_file_detail`: the exact source of definitions, by name."""

import asyncio
import difflib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from llmcache.errors import LlmcacheError, NotFound, Unparsable
from llmcache.features.reading.outline import (
    MODEL_LEGEND,
    REPLY_LIMIT,
    definition_lines,
    doubts,
)
from llmcache.features.references.links import refresh_links
from llmcache.features.references.related import calls_and_callers
from llmcache.features.summaries.service import cached_summaries
from llmcache.index.parsing import Parsed
from llmcache.index.roles import is_test
from llmcache.index.session import Reply, Session
from llmcache.model import FUNCTIONS, Outline, Symbol
from llmcache.phrases import counted, first_that_fit, join_present, shortened
from llmcache.syntax.names import split_name
from llmcache.syntax.patterns import find_definitions
from llmcache.workspace.roots import is_in_folder
from llmcache.workspace.source import Source

MAX_NAMES = 20
LONGEST_REQUEST = 4000
MAX_CANDIDATES = 25
# About 3,000 tokens. Of a larger class, a reader wants a member or two.
LARGE_CLASS = 12_000


@dataclass
class Found:
    """One name in one file: several symbols where it is overloaded, or defined under `if` and `else`."""

    parsed: Parsed
    symbols: list[int]

    @property
    def first(self) -> Symbol:
        return self.parsed.outline.symbols[self.symbols[0]]


class Ambiguous(LlmcacheError):
    """A name that fits several definitions. The message lists them."""


async def get_file_detail(session: Session, *, symbol: str, path: str = "") -> Reply:
    names = _names_in(symbol)
    scope = await SymbolLookup.of(session, path)
    if len(names) > 1 and scope.parsed and matching(scope.parsed.outline, "", symbol):
        names = [symbol]  # a heading with a comma in it
    parts: list[str] = []
    sources = []
    errors = []
    for name in names:
        room = REPLY_LIMIT - sum(map(len, parts))
        try:
            if room < 1000:
                parts.append(f"Reply limit reached. Ask for {name} in another call.")
            elif scope.source and not scope.parsed:
                parts.append(_by_pattern(session, scope.source, name, room))
                sources.append(scope.source)
            else:
                found = await scope.find(name)
                parts.append(await _show(session, found, room))
                sources.append(found.parsed.source)
        except Ambiguous as candidates:
            parts.append(str(candidates))
        except NotFound as error:
            parts.append(str(error))
            errors.append(error)
    text = join_present("\n\n", *parts, scope.notice)
    if len(errors) == len(names):
        raise NotFound(text)
    return Reply(text, {"text": text}, [source for source in sources if session.may_show(source.path)])


@dataclass
class SymbolLookup:
    """Where a name is looked for: one file, or every indexed file in a folder."""

    session: Session
    path: str
    source: Source | None = None
    parsed: Parsed | None = None
    notice: str = ""

    @classmethod
    async def of(cls, session: Session, requested: str) -> "SymbolLookup":
        scope = cls(session, await session.admit(requested))
        if session.index.workspace.is_folder(scope.path):
            scope.notice = await refresh_links(session)
        else:
            scope.source = await session.read(requested, for_places=True)
            with suppress(Unparsable):
                scope.parsed = await session.engine.parser.parse(scope.source)
        return scope

    async def find(self, name: str) -> Found:
        """Raises NotFound with suggestions, or Ambiguous with the candidates."""
        hits = [
            (path, outline, numbers)
            for path, outline in await self._outlines_that_may_define(name)
            for numbers in matching(outline, path, name)
        ]
        # `save` names the top-level function in full, and `Basket.save` only in part.
        exact = [hit for hit in hits if split_name(hit[1].symbols[hit[2][0]].qualified) == split_name(name)]
        if self.parsed and len(exact) == 1:
            hits = exact
        if not hits:
            raise await self._not_found(name)
        if len(hits) > 1:
            symbols = [(path, outline.symbols[numbers[0]]) for path, outline, numbers in hits]
            raise Ambiguous(_candidates(self.session, name, symbols))
        if self.parsed:
            return Found(self.parsed, hits[0][2])
        # The file is read again, and searched again, so that lines and text come from the same bytes.
        parsed = await self.session.parse(self.session.absolute(hits[0][0]), for_places=True)
        return await SymbolLookup(self.session, parsed.source.path, parsed.source, parsed).find(name)

    async def _outlines_that_may_define(self, name: str) -> list[tuple[str, Outline]]:
        if self.source:
            return [(self.path, self.parsed.outline)] if self.parsed else []
        index = self.session.index
        paths = (await index.search_index()).files_using(split_name(name)[-1])
        return [
            (path, index.outline(path))
            for path in paths
            if is_in_folder(path, self.path) and path in index.files and self.session.may_name(path)
        ]

    async def _not_found(self, name: str) -> NotFound:
        session, index = self.session, self.session.index
        paths = (
            [self.path] if self.parsed else [path for path in index.files if is_in_folder(path, self.path)]
        )
        paths = list(filter(session.may_show, paths))
        outlines: Iterable[tuple[str, Outline]]
        if self.parsed:
            outlines = [(path, self.parsed.outline) for path in paths]
        else:
            outlines = ((path, index.outline(path)) for path in paths if path in index.files)
        places = [
            symbol.qualified if self.parsed else f"{symbol.qualified} ({session.shown(path)})"
            for path, symbol in await asyncio.to_thread(_similar, name, outlines)
        ]
        advice = f"Did you mean {', '.join(places)}?" if places else "Try search_code."
        where = session.shown(self.path) if self.path else "the workspace"
        doubt = doubts(self.parsed.source, self.parsed.outline) if self.parsed else ""
        return NotFound(join_present(" ", f"{name} was not found in {where}.", advice, doubt))


def matching(outline: Outline, path: str, name: str) -> list[list[int]]:
    """The symbols that a name may stand for, grouped by full name. It may start with the file's module."""
    wanted = split_name(name)
    module = path.rpartition(".")[0].removesuffix("/__init__").split("/")
    groups: dict[str, list[int]] = {}
    for number, symbol in enumerate(outline.symbols):
        if symbol.name == name or (
            wanted[-1] in symbol.name and [*module, *split_name(symbol.qualified)][-len(wanted) :] == wanted
        ):
            groups.setdefault(symbol.qualified, []).append(number)
    return list(groups.values())


def _names_in(request: str) -> list[str]:
    names = list(
        dict.fromkeys(filter(None, (name.strip().removesuffix("()") for name in request.split(","))))
    )
    if not names:
        raise LlmcacheError("Name a symbol, such as Basket.add.")
    if len(names) > MAX_NAMES or len(request) > LONGEST_REQUEST:
        raise LlmcacheError(f"Ask for at most {MAX_NAMES} names, in {LONGEST_REQUEST:,} characters.")
    return names


async def _show(session: Session, found: Found, room: int) -> str:
    source, outline = found.parsed.source, found.parsed.outline
    if not session.may_show(source.path):
        return "\n".join(
            first_that_fit((_place(session, source.path, outline.symbols[n]) for n in found.symbols), room)
        )
    parts: list[str] = []
    for done, number in enumerate(found.symbols):
        symbol = outline.symbols[number]
        heading = f"{_place(session, source.path, symbol)} {symbol.qualified}"
        left = room - sum(map(len, parts))
        if left < 500:
            parts.append(f"Reply limit reached: {counted(len(found.symbols) - done, 'more definition')}.")
            break
        size = sum(map(len, source.lines[symbol.first - 1 : symbol.last]))
        is_large = size > LARGE_CLASS and symbol.kind not in FUNCTIONS
        if is_large and (members := [n for n, other in enumerate(outline.symbols) if other.parent == number]):
            parts.append(_member_list(session, found.parsed, heading, number, members, left))
        else:
            parts.append(f"{heading}\n{_numbered(source, symbol.first, symbol.last, left)}")
        if (doubt := doubts(source, outline, range(symbol.first, symbol.last + 1))) not in parts:
            parts.append(doubt)
    namesakes = {s.qualified for s in outline.symbols if s.name == found.first.name} - {found.first.qualified}
    if namesakes and found.first.qualified == found.first.name:
        parts.append(shortened(f"Also in this file: {', '.join(sorted(namesakes))}", 300))
    return join_present("\n", *parts, await calls_and_callers(session, found.parsed, found.symbols[0]))


def _member_list(
    session: Session, parsed: Parsed, heading: str, owner: int, members: list[int], room: int
) -> str:
    summaries = cached_summaries(session, parsed)
    lines, shed = definition_lines(parsed.outline, [owner, *members], summaries, min(room, LARGE_CLASS / 2))
    shown = first_that_fit(lines, room)
    cut = f"{counted(len(lines) - len(shown), 'member')} past the reply limit" if shown != lines else ""
    advice = join_present("; ", "Ask for them by name", shed, cut, MODEL_LEGEND if summaries.symbols else "")
    return "\n".join([f"{heading} is large, so here are its members. {advice}.", *shown])


def _numbered(source: Source, first: int, last: int, room: int) -> str:
    lines = [f"{number}\t{line}" for number, line in enumerate(source.lines[first - 1 : last], first)]
    shown = first_that_fit(lines, room)
    if len(shown) < len(lines):
        advice = f"Reply limit reached. Read lines {first + len(shown)}-{last} of the file for the rest."
        shown += [advice] if shown else [shortened(lines[0], min(room, 2000)), advice]
    return "\n".join(shown)


def _by_pattern(session: Session, source: Source, name: str, room: int) -> str:
    path = session.shown(source.path)
    try:
        ranges = find_definitions(source.text, split_name(name)[-1])[:5]
    except Unparsable as reason:
        raise NotFound(f"{name} was not found in {path}: {reason}.") from None
    if not ranges:
        raise NotFound(f"{name} was not found in {path}, which has no outline, by a pattern search.")
    heading = f"{path} has no outline. A pattern search for {name} found this; its ends are a guess."
    if not session.may_show(source.path):
        return "\n".join([heading, *(f"L{first}-{last}" for first, last in ranges)])
    text = "\n…\n".join(_numbered(source, *lines, room // len(ranges)) for lines in ranges)
    return join_present("\n", heading, text, doubts(source, None))


def _candidates(session: Session, name: str, hits: list[tuple[str, Symbol]]) -> str:
    hits.sort(key=lambda hit: (is_test(hit[0]), hit[1].parent >= 0))
    lines = [
        _place(session, path, symbol)
        + (f" {symbol.qualified}{shortened(symbol.parameters, 80)}" if session.may_show(path) else "")
        for path, symbol in hits[:MAX_CANDIDATES]
    ]
    more = [f"and {len(hits) - MAX_CANDIDATES:,} more."] if len(hits) > MAX_CANDIDATES else []
    heading = f"{name} is ambiguous: {len(hits):,} definitions. Ask again with a full name or a path."
    return "\n".join([heading, *lines, *more])


def _place(session: Session, path: str, symbol: Symbol) -> str:
    return f"{session.shown(path)} L{symbol.first}-{symbol.last}"


def _similar(name: str, outlines: Iterable[tuple[str, Outline]]) -> list[tuple[str, Symbol]]:
    wanted = split_name(name)[-1].lower()
    by_name: dict[str, tuple[str, Symbol]] = {}
    for path, outline in outlines:
        for symbol in outline.symbols:
            if abs(len(symbol.name) - len(wanted)) <= len(wanted) // 2 + 1:
                by_name.setdefault(symbol.name.lower(), (path, symbol))
    return [by_name[close] for close in difflib.get_close_matches(wanted, by_name, 4, 0.7)]
