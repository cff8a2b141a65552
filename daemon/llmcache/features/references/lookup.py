"""Finds the definition that a name given by a client stands for."""

import asyncio
import difflib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from llmcache.errors import LlmcacheError, NotFound, Unparsable
from llmcache.features.references.links import WorkspaceLinks
from llmcache.index.doubts import doubts
from llmcache.index.parsing import Parsed
from llmcache.index.roles import is_test
from llmcache.index.session import Session
from llmcache.model import Outline, Symbol
from llmcache.phrases import join_present, shortened
from llmcache.syntax.names import split_name
from llmcache.workspace.roots import is_in_folder
from llmcache.workspace.source import Source

MAX_CANDIDATES = 25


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


@dataclass
class SymbolLookup:
    """A search for names in one file, or in every indexed file in a folder."""

    session: Session
    path: str
    source: Source | None = None
    parsed: Parsed | None = None
    notice: str = ""

    @classmethod
    async def of(cls, session: Session, links: WorkspaceLinks, requested: str) -> "SymbolLookup":
        """Prepares a lookup in a client's path, which it first reads or catches up with."""
        lookup = cls(session, await session.admit(requested))
        if session.index.workspace.is_folder(lookup.path):
            lookup.notice = await links.refresh(session)
        else:
            lookup.source = await session.read(requested, for_places=True)
            with suppress(Unparsable):
                lookup.parsed = await session.parser.parse(lookup.source)
        return lookup

    async def find(self, name: str) -> Found:
        """Finds a name's definition. Raises NotFound with suggestions, or Ambiguous with the candidates."""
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
    """Finds the symbols that a name may stand for, grouped by full name. It may start with a module."""
    wanted = split_name(name)
    module = path.rpartition(".")[0].removesuffix("/__init__").split("/")
    groups: dict[str, list[int]] = {}
    for number, symbol in enumerate(outline.symbols):
        if symbol.name == name or (
            wanted[-1] in symbol.name and [*module, *split_name(symbol.qualified)][-len(wanted) :] == wanted
        ):
            groups.setdefault(symbol.qualified, []).append(number)
    return list(groups.values())


def _candidates(session: Session, name: str, hits: list[tuple[str, Symbol]]) -> str:
    hits.sort(key=lambda hit: (is_test(hit[0]), hit[1].parent >= 0))
    lines = [
        place_of_symbol(session, path, symbol)
        + (f" {symbol.qualified}{shortened(symbol.parameters, 80)}" if session.may_show(path) else "")
        for path, symbol in hits[:MAX_CANDIDATES]
    ]
    more = [f"and {len(hits) - MAX_CANDIDATES:,} more."] if len(hits) > MAX_CANDIDATES else []
    heading = f"{name} is ambiguous: {len(hits):,} definitions. Ask again with a full name or a path."
    return "\n".join([heading, *lines, *more])


def place_of_symbol(session: Session, path: str, symbol: Symbol) -> str:
    return f"{session.shown(path)} L{symbol.first}-{symbol.last}"


def _similar(name: str, outlines: Iterable[tuple[str, Outline]]) -> list[tuple[str, Symbol]]:
    wanted = split_name(name)[-1].lower()
    by_name: dict[str, tuple[str, Symbol]] = {}
    for path, outline in outlines:
        for symbol in outline.symbols:
            if abs(len(symbol.name) - len(wanted)) <= len(wanted) // 2 + 1:
                by_name.setdefault(symbol.name.lower(), (path, symbol))
    return [by_name[close] for close in difflib.get_close_matches(wanted, by_name, 4, 0.7)]
