"""Reads a place in the code as a stack trace writes it, and picks the lines to show for it."""

import os
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from llmcache.errors import NotFound, Refused
from llmcache.features.dependencies.locator import PackageLocator
from llmcache.features.dependencies.packages import LAYOUTS, admit_path
from llmcache.features.references.definitions import BODIES, OutlinedFile
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.lookup import SymbolLookup
from llmcache.features.references.manifest_formats import joined
from llmcache.index.parsing import Parsed
from llmcache.model import Symbol, united
from llmcache.phrases import first_that_fit
from llmcache.workspace.roots import is_in_folder

# A definition up to this size comes whole. Of a longer one, a reader wants the stretch around the line.
WHOLE_LINES, WHOLE_CHARACTERS = 100, 6000
# What is shown on each side of a line, in a long definition or outside any.
CONTEXT_LINES, CONTEXT_CHARACTERS = 15, 1200
_PYTHON_FRAME = re.compile(r'(?:File )?"([^"\n]+)", line (\d+)(?:, in [\w.<>]+)?')
# `at Basket.add (basket.js:12:3)`
_CALLER_FIRST = re.compile(r"[^(]*\((.*)\)")
_LOCATION = re.compile(
    r"(?:at )?(?P<url>file://)?(?P<path>.+?):(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?(?:[:\s].*)?", re.DOTALL
)
_INSTALLED = re.compile(r"^.*/(?:site-packages|dist-packages|node_modules)/")


class Location(NamedTuple):
    path: str
    """As it was written: absolute, relative, or only the end of a path."""
    first: int
    last: int

    @property
    def lines(self) -> str:
        return f"L{self.first}" if self.first == self.last else f"L{self.first}-{self.last}"


def with_plain_locations(request: str) -> str:
    """Rewrites Python's frames as `"path:LINE"`, so that a request is not split at their commas."""
    return _PYTHON_FRAME.sub(r'"\1:\2"', request)


def location_in(name: str) -> Location | None:
    name = name.strip('"')
    bracketed = _CALLER_FIRST.fullmatch(name)
    if not (found := _LOCATION.fullmatch(bracketed[1] if bracketed else name)):
        return None
    first, last = sorted(int(found[end] or found["first"]) for end in ("first", "last"))
    return Location(unquote(found["path"]) if found["url"] else found["path"], first, last)


async def files_at(lookup: SymbolLookup, links: WorkspaceLinks, written: str) -> list[str]:
    """Finds the files that a location's path may mean. Raises NotFound or Refused if there is none."""
    session = lookup.session
    try:
        path = await admit_path(session, written)
        if os.path.lexists(session.absolute(path)):
            return [path]
        failure: NotFound | Refused = session.index.workspace.not_found(path, session.base, session.may_name)
    except Refused as refusal:
        if not os.path.isabs(written) or os.path.lexists(written):
            raise
        failure = refusal  # It may be from another machine, or from a container.
    end = "/" + joined(written.replace("\\", "/")).lstrip("/")
    if not _INSTALLED.match(end) and (found := await _ending_alike(lookup, end)):
        return found
    locator, importer = PackageLocator(session, links, declarations=False), joined(lookup.path, "*")
    for holder in (each for layout in LAYOUTS for each in locator.holders(importer, layout)):
        if os.path.isfile(absolute := session.absolute(joined(holder, _INSTALLED.sub("", end)))):
            with suppress(Refused):
                return [await admit_path(session, absolute)]
    raise failure


async def _ending_alike(lookup: SymbolLookup, end: str) -> list[str]:
    """Finds the served files whose paths end with `end`, or else the longest with which `end` itself ends."""
    session, workspace = lookup.session, lookup.session.index.workspace
    await session.fresh()
    name = end.rpartition("/")[2]
    paths = [
        path
        for path in workspace.listing.files
        if path.endswith(name) and is_in_folder(path, lookup.path)
        if session.may_name(path) and not workspace.policy.refusal_reason(path)
    ]
    shorter = sorted((path for path in paths if end.endswith(f"/{path}")), key=len)
    return sorted(path for path in paths if f"/{path}".endswith(end)) or shorter[-1:]


def definition_at(parsed: Parsed, location: Location) -> int | None:
    """Finds the innermost function or test that holds all of a location, or else any other definition."""
    file = OutlinedFile(parsed.source.path, parsed.source.language, parsed.outline)
    around = [each for each in file.around(location.first) if location.last <= each.symbol.last]
    return min(around, key=lambda each: each.symbol.kind not in BODIES).number if around else None


def stretches_at(lines: list[str], symbol: Symbol | None, location: Location) -> list[tuple[int, int]]:
    """Picks the lines to show: a short definition whole, and of a long one its start and the location."""
    first, last = (symbol.first, symbol.last) if symbol else (1, len(lines))
    if symbol and symbol.length <= WHOLE_LINES and sum(map(len, lines[first - 1 : last])) <= WHOLE_CHARACTERS:
        return [(first, last)]
    start, end = location.first, min(location.last, last)
    if start == end:
        start -= _context(lines[first - 1 : start - 1][::-1])
        end += _context(lines[end:last])
    return united([(start, end), *([(symbol.name_line, symbol.name_line)] if symbol else [])])


def _context(lines: list[str]) -> int:
    return len(first_that_fit(lines[:CONTEXT_LINES], CONTEXT_CHARACTERS))
