"""Finds the definition that a name given by a client stands for."""

import asyncio
import difflib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from llmcache.errors import LlmcacheError, NotFound, Unparsable
from llmcache.features.references.links import WorkspaceLinks
from llmcache.index.doubts import doubts
from llmcache.index.parsing import Parsed
from llmcache.index.roles import is_test
from llmcache.index.session import Session
from llmcache.model import Outline, Symbol
from llmcache.phrases import join_present, shortened
from llmcache.syntax.names import FILES_WITH_ACCESSORS, TITLED, accessed_fields, split_name
from llmcache.syntax.titles import bare_title, function_titled, has_title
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


class Candidate(NamedTuple):
    """What a `Found` is made from: a name in a stored outline."""

    path: str
    symbol: Symbol
    overloads: list[Symbol]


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
        path = await session.admit(requested)
        if session.index.workspace.is_folder(path):
            return cls(session, path, notice=await links.refresh(session))
        return await cls.in_source(session, await session.read(requested, for_places=True))

    @classmethod
    async def in_source(cls, session: Session, source: Source) -> "SymbolLookup":
        lookup = cls(session, source.path, source)
        with suppress(Unparsable):
            lookup.parsed = await session.parser.parse(source)
        return lookup

    async def find(self, name: str) -> Found:
        """Finds a name's definition. Raises NotFound with suggestions, or Ambiguous with the candidates."""
        best = self.preferred(name, await self.candidates(name))
        if len(best) > 1:
            raise self.ambiguous(name, best)
        return (await self.opened(name, best))[0]

    async def candidates(self, name: str) -> list[Candidate]:
        """Lists what a name may stand for, the best first, from the stored outlines alone."""
        last = split_name(name)[-1]
        found = [
            Candidate(path, outline.symbols[numbers[0]], [outline.symbols[n] for n in numbers[1:]])
            for path, outline in await self.outlines_using(last, *accessed_fields(last), bare_title(name))
            for numbers in matching(outline, path, name)
        ]
        return sorted(
            found, key=lambda each: (_rank(each.symbol), is_test(each.path), each.symbol.parent >= 0)
        )

    async def opened(self, name: str, candidates: list[Candidate]) -> list[Found]:
        """Parses the candidates' files and searches them again, so that lines and text agree.

        Raises NotFound with suggestions if that leaves none.
        """
        files = {self.path: self.parsed} if self.parsed else {}
        found = []
        for path, symbol, _ in candidates:
            if path not in files:
                files[path] = await self.session.parse(self.session.absolute(path), for_places=True)
            groups = (Found(files[path], numbers) for numbers in matching(files[path].outline, path, name))
            found += [each for each in groups if _identity(each.first) == _identity(symbol)]
        if not found:
            raise await self._not_found(name)
        return found

    def ambiguous(self, name: str, candidates: list[Candidate]) -> Ambiguous:
        return Ambiguous(_listed(self.session, name, candidates))

    def preferred(self, name: str, candidates: list[Candidate]) -> list[Candidate]:
        """Keeps the candidates of the best kind; in a file, only one that has this very name."""
        best = [each for each in candidates if _rank(each.symbol) == _rank(candidates[0].symbol)]
        if "#" in name:  # Ruby's `Basket#save` is not `Basket.save`.
            best = [each for each in best if "#" in each.symbol.qualified] or best
        # `save` names the top-level function in full, and `Basket.save` only in part.
        exact = [each for each in best if split_name(each.symbol.qualified) == split_name(name)]
        return exact if self.parsed and len(exact) == 1 else best

    async def outlines_using(self, *texts: str) -> list[tuple[str, Outline]]:
        """Gives the outlines of the lookup's files that may hold any of the texts."""
        if self.source:
            return [(self.path, self.parsed.outline)] if self.parsed else []
        index = self.session.index
        search = await index.search_index()
        paths = {path for text in set(texts) for path in search.files_using(text)}
        return [
            (path, index.outline(path))
            for path in sorted(paths)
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
        advice = f"Did you mean {', '.join(places)}?" if places else ""
        where = session.shown(self.path) if self.path else "the workspace"
        doubt = doubts(self.parsed.source, self.parsed.outline) if self.parsed else ""
        return NotFound(join_present(" ", f"{name} was not found in {where}.", advice, doubt))


def matching(outline: Outline, path: str, name: str) -> list[list[int]]:
    """Finds the symbols that a name may stand for, grouped by full name. It may start with a module.

    An accessor that the file does not define, since Lombok or Kotlin writes it, stands for its field.
    """
    *owners, last = split_name(name)
    module = path.rpartition(".")[0].removesuffix("/__init__").split("/")

    def is_named(symbol: Symbol, last: str) -> bool:
        if symbol.kind in TITLED:
            return has_title(symbol, name)
        wanted = [*owners, last]
        return symbol.name == name or (
            last in symbol.name and [*module, *split_name(symbol.qualified)][-len(wanted) :] == wanted
        )

    numbered = list(enumerate(outline.symbols))
    found = [n for n, symbol in numbered if is_named(symbol, last)]
    if not found and path.endswith(FILES_WITH_ACCESSORS):
        fields = accessed_fields(last)
        found = [n for n, s in numbered if s.kind == "field" and any(is_named(s, each) for each in fields)]
    groups: dict[tuple[str, int], list[int]] = {}
    for number in dict.fromkeys(_handler(outline.symbols, number) for number in found):
        groups.setdefault(_identity(outline.symbols[number]), []).append(number)
    return list(groups.values())


def _handler(symbols: list[Symbol], number: int) -> int:
    return (symbols[number].kind == "route" and function_titled(symbols, number)) or number


def _rank(symbol: Symbol) -> int:
    """Puts functions and types before the fields of the same name, and those before titles."""
    return 2 if symbol.kind in TITLED else symbol.kind == "field"


def _identity(symbol: Symbol) -> tuple[str, int]:
    return symbol.qualified, _rank(symbol)


def _listed(session: Session, name: str, hits: list[Candidate]) -> str:
    lines = [
        place_of_symbol(session, path, symbol)
        + (f" {symbol.qualified}{shortened(symbol.parameters, 80)}" if session.may_show(path) else "")
        for path, symbol, _ in hits[:MAX_CANDIDATES]
    ]
    more = [f"and {len(hits) - MAX_CANDIDATES:,} more."] if len(hits) > MAX_CANDIDATES else []
    heading = f"{name} is ambiguous: {len(hits):,} definitions."
    return "\n".join([heading, *lines, *more])


def place_of_symbol(session: Session, path: str, symbol: Symbol) -> str:
    return f"{session.shown(path)} L{symbol.first}-{symbol.last}"


def _similar(name: str, outlines: Iterable[tuple[str, Outline]]) -> list[tuple[str, Symbol]]:
    wanted = split_name(name)[-1].lower()
    by_name: dict[str, tuple[str, Symbol]] = {}
    for path, outline in outlines:
        for symbol in outline.symbols:
            if symbol.kind != "route" and abs(len(symbol.name) - len(wanted)) <= len(wanted) // 2 + 1:
                by_name.setdefault(symbol.name.lower(), (path, symbol))
    return [by_name[close] for close in difflib.get_close_matches(wanted, by_name, 4, 0.7)]
