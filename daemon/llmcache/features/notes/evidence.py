"""Pins a remembered answer to the code that it rests on, and checks whether that has changed."""

import hashlib
import os
import re
from contextlib import suppress

import msgspec

from llmcache.errors import LlmcacheError
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.lookup import SymbolLookup
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session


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


async def check_evidence(session: Session, pieces: list[Evidence]) -> tuple[list[str], str]:
    """Returns where the evidence is now, or else the first piece that has changed."""
    places = []
    for evidence in pieces:
        digest, place = b"", session.shown(evidence.path)
        with suppress(LlmcacheError):
            file = await session.read(session.absolute(evidence.path))
            digest = b"" if evidence.symbol else file.digest
            if evidence.symbol:
                parsed = await session.parser.parse(file)
                digest = _symbol_digest(parsed, evidence.symbol)
                spans = [
                    f"L{s.first}-{s.last}" for s in parsed.outline.symbols if s.qualified == evidence.symbol
                ]
                place = " ".join([place, *spans, evidence.symbol])
        if digest != evidence.digest:
            return [], evidence_name(session, evidence)
        places.append(place)
    return places, ""


def _symbol_digest(parsed: Parsed, qualified: str) -> bytes:
    symbols = [symbol for symbol in parsed.outline.symbols if symbol.qualified == qualified]
    return short_digest(msgspec.msgpack.encode([parsed.source.lines[s.first - 1 : s.last] for s in symbols]))


def evidence_name(session: Session, evidence: Evidence) -> str:
    return f"{session.shown(evidence.path)}:{evidence.symbol}".removesuffix(":")


def short_digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
