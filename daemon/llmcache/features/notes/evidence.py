"""Pins a note to the code that it rests on, and checks whether that has changed."""

import hashlib
import os
import re
from collections.abc import Collection
from typing import NamedTuple

import msgspec

from llmcache.errors import LlmcacheError, Refused
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.lookup import SymbolLookup
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.phrases import join_present


class Evidence(msgspec.Struct, frozen=True, order=True):
    """A file or a symbol, and the digest of its text when the answer was stored."""

    path: str
    symbol: str
    """Empty for the whole file."""
    digest: bytes


async def evidence_for(session: Session, links: WorkspaceLinks, source: str) -> Evidence:
    """Pins a source, given as `path`, `path:Symbol` or `Symbol`. Line numbers stand for the whole file."""
    source = re.sub(r"(?::|#| )L?\d+(?:-L?\d+)?$", "", source.strip())
    path, symbol = [*re.split(r"::?|#", source, maxsplit=1), ""][:2]

    def exists(name: str) -> bool:
        return os.path.exists(os.path.join(session.base, name))

    if exists(source):
        path, symbol = source, ""
    elif "/" not in path and not exists(path):
        path, symbol = "", source
    if symbol:
        found = await (await SymbolLookup.of(session, links, path)).find(symbol.removesuffix("()"))
        file, symbol = await session.read(session.absolute(found.parsed.source.path)), found.first.qualified
        digest = _symbol_digest(found.parsed, symbol)
    else:
        file = await session.read(path)
        digest = file.digest
    if session.served.get(session.absolute(file.path), file.digest) != file.digest:
        raise LlmcacheError(
            f"{session.shown(file.path)} has changed since you saw it. "
            "Look at it again with understand_file or get_file_detail, and check the answer."
        )
    return Evidence(file.path, symbol, digest)


class _Current(NamedTuple):
    """A file or a symbol as it is now."""

    digest: bytes = b""
    """Empty if it cannot be read."""
    spans: tuple[range, ...] = ()
    """The lines of a symbol's definitions."""


class EvidenceChecker:
    """Compares evidence with the disk. It remembers what it has read, so make one for each reply."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._current: dict[tuple[str, str], _Current] = {}
        self._parsed: dict[str, Parsed] = {}

    async def may_show(self, pieces: list[Evidence]) -> bool:
        """Tells whether the client may be shown every source, and so what was written about them."""
        for path in {each.path for each in pieces}:
            try:
                await self._session.admit(self._session.absolute(path))
            except Refused:
                return False
        return all(self._session.may_show(each.path) for each in pieces)

    async def first_changed(self, pieces: list[Evidence]) -> str:
        """Names the first piece that has changed, if any has."""
        for evidence in pieces:
            if (await self._now(evidence)).digest != evidence.digest:
                return evidence_name(self._session, evidence)
        return ""

    async def overlaps(self, evidence: Evidence, lines: Collection[int]) -> bool:
        """Tells whether a piece is unchanged, and takes in any of these lines of its file."""
        digest, spans = await self._now(evidence)
        is_among = any(line in lines for span in spans for line in span) if evidence.symbol else bool(lines)
        return is_among and digest == evidence.digest

    async def place(self, evidence: Evidence) -> str:
        spans = (f"L{span[0]}-{span[-1]}" for span in (await self._now(evidence)).spans)
        return join_present(" ", self._session.shown(evidence.path), *spans, evidence.symbol)

    async def _now(self, evidence: Evidence) -> _Current:
        if (key := (evidence.path, evidence.symbol)) not in self._current:
            try:
                self._current[key] = await self._read(*key)
            except LlmcacheError:
                self._current[key] = _Current()
        return self._current[key]

    async def _read(self, path: str, symbol: str) -> _Current:
        if not symbol:
            return _Current((await self._session.read(self._session.absolute(path))).digest)
        if path not in self._parsed:
            self._parsed[path] = await self._session.parse(self._session.absolute(path))
        parsed = self._parsed[path]
        spans = tuple(range(s.first, s.last + 1) for s in parsed.outline.symbols if s.qualified == symbol)
        return _Current(_symbol_digest(parsed, symbol), spans)


def _symbol_digest(parsed: Parsed, qualified: str) -> bytes:
    symbols = [symbol for symbol in parsed.outline.symbols if symbol.qualified == qualified]
    return short_digest(msgspec.msgpack.encode([parsed.source.lines[s.first - 1 : s.last] for s in symbols]))


def evidence_name(session: Session, evidence: Evidence) -> str:
    return f"{session.shown(evidence.path)}:{evidence.symbol}".removesuffix(":")


def short_digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
