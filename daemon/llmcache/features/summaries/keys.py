"""Makes each summary's key: a digest of the text that it describes, and of nothing else.

Summaries are paid for, and shared between releases through a team's server, so these recipes never change.
"""

import hashlib
import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from llmcache.model import FUNCTIONS, TYPES, Outline, Symbol
from llmcache.syntax.names import TRANSPARENT

# A shorter definition says no less than its summary would.
FEWEST_LINES = 3
# The same for a file that defines nothing.
FEWEST_CHARACTERS = 200
# Each level hashes its text again, so this keeps the work in proportion to the file.
DEEPEST = 5
REMAINDER = -1
# `Gauge = memo(function Gauge`, within the first lines of a definition.
WRAPPER = re.compile(r"([\w$]++)(?::[^=]*+)? = (?:[\w.]++(?:<[^(]*>)?\(\s*+)++(?:async )?function \1\b")
WRAPPER_LINES, WRAPPER_WIDTH = 6, 200


class SummaryKeys(Struct, array_like=True):
    """The keys for one version of a file."""

    file: bytes = b""
    """Empty where a summary is not worth a call: the file is generated, or next to empty."""
    symbols: dict[int, bytes] = {}
    remainder: bytes = b""
    """Of the lines outside those symbols. It holds the summary of the last file that had them."""

    def shown(self) -> list[bytes]:
        return [self.file, *self.symbols.values()] if self.file else []


def keys_of(language: str, lines: list[str], outline: Outline) -> SummaryKeys:
    outline = replace(outline, symbols=_unwrapped(outline.symbols, lines))
    text, members = "\n".join(lines), _members(outline)
    if outline.generated or (not members and len(text) < FEWEST_CHARACTERS):
        return SummaryKeys()
    keys = {}
    for number, own in own_lines(outline, len(lines)).items():
        if number == REMAINDER:
            names = [outline.symbols[member].name for member in members.get(-1, ())]
            keys[number] = _digest("remainder", language, *names, *filter(None, (lines[n] for n in own)))
        elif (symbol := outline.symbols[number]).kind in FUNCTIONS:
            whole = lines[symbol.first - 1 : symbol.last]
            keys[number] = _digest("function", language, symbol.qualified, *whole)
        else:
            body = filter(None, (lines[n] for n in own))
            signatures = (outline.symbols[member].signature for member in members.get(number, ()))
            keys[number] = _digest("type", language, symbol.qualified, *signatures, *body)
    remainder = keys.pop(REMAINDER)
    return SummaryKeys(_digest("file", language, text), keys, remainder)


def folder_key(file_summaries: Iterable[str]) -> bytes:
    return _digest("folder", *sorted(file_summaries))


def own_lines(outline: Outline, count: int) -> dict[int, list[int]]:
    """Lists the lines, from 0, of each symbol worth a summary, less those of such symbols inside it.

    The remainder has all others, and the short methods, so that no method's body counts for its type.
    """
    symbols, owners = outline.symbols, [REMAINDER] * count
    own: dict[int, list[int]] = {}
    depths = {-1: -1}
    for number, parent in _parents(outline).items():
        symbol, depths[number] = symbols[number], depths[parent] + 1
        span = range(symbol.first - 1, min(symbol.last, count))
        if depths[number] > DEEPEST:
            continue
        if _is_worth_a_summary(symbol):
            own[number], owners[span.start : span.stop] = [], [number] * len(span)
        elif symbol.kind in FUNCTIONS and parent in own and symbols[parent].kind in TYPES:
            owners[span.start : span.stop] = [REMAINDER] * len(span)
    own[REMAINDER] = []
    for line, owner in enumerate(owners):
        own[owner].append(line)
    return own


def _unwrapped(symbols: list[Symbol], lines: list[str]) -> list[Symbol]:
    """Gives a wrapped function its own lines and the name `Gauge.Gauge`, which its key is made of."""
    keyed: list[Symbol] = []
    renamed: dict[int, tuple[str, str]] = {}
    for number, symbol in enumerate(symbols):
        if symbol.parent in renamed:
            renamed[number] = renamed[symbol.parent]
            symbol = replace(symbol, qualified=symbol.qualified.replace(*renamed[number], 1))
        elif symbol.kind == "function" and (wrapper := _wrapper(symbol, lines)):
            renamed[number] = symbol.qualified, f"{symbol.qualified}.{symbol.name}"
            first, last = symbol.name_line + wrapper.count("\n"), symbol.last
            while last > first and not lines[last - 1].strip(" \t),;"):
                last -= 1
            symbol = replace(symbol, qualified=renamed[number][1], first=first, last=last)
        keyed.append(symbol)
    return keyed


def _wrapper(symbol: Symbol, lines: list[str]) -> str:
    top = lines[symbol.name_line - 1 : symbol.name_line - 1 + WRAPPER_LINES]
    found = WRAPPER.match("\n".join(line[:WRAPPER_WIDTH] for line in top), symbol.name_column)
    return found[0] if found else ""


def _parents(outline: Outline) -> dict[int, int]:
    """Finds the parent that each symbol would have in an outline with no fields, tests or routes."""
    innermost, parents = {-1: -1}, {}
    for number, symbol in enumerate(outline.symbols):
        innermost[number] = innermost[symbol.parent]
        if symbol.kind not in TRANSPARENT:
            parents[number], innermost[number] = innermost[number], number
    return parents


def _members(outline: Outline) -> dict[int, list[int]]:
    members: dict[int, list[int]] = {}
    for number, parent in _parents(outline).items():
        members.setdefault(parent, []).append(number)
    return members


def _is_worth_a_summary(symbol: Symbol) -> bool:
    return symbol.kind in FUNCTIONS + TYPES and symbol.length >= FEWEST_LINES


def _digest(*parts: str) -> bytes:
    return hashlib.sha256("\n".join(parts).encode(errors="replace")).digest()[:20]
