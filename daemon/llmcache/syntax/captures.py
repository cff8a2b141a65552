"""Defines what a query or the scanner finds: named stretches of a text's bytes."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node


class Span(NamedTuple):
    """A range of bytes. It stands in for a node where there is no tree, or only a part is meant."""

    start_byte: int
    end_byte: int


Captures = Mapping[str, Sequence[Node | Span]]
Settings = Mapping[str, str | None]
Match = tuple[Settings, Captures]

SCOPES = ("scope.module", "scope.class", "scope", "scope.block")
# A name lies near the start of the node that declares it.
NARROWED_BYTES = 2000
LETTERS = r"0-9A-Za-z_\x80-\xff"


class Text:
    """A text as bytes, which is how parsers count, and as lines. Rows count from 0."""

    def __init__(self, text: str) -> None:
        self.source = text.encode(errors="replace")
        self.lines = self.source.decode().split("\n")
        self.starts = list(accumulate((len(line) + 1 for line in self.source.split(b"\n")), initial=0))
        self.line_count = len(self.lines) - (not self.lines[-1])
        self.last_counted = (0, 0)
        """A byte and its column, from which to go on counting along a very long line."""

    def of(self, nodes: Sequence[Node | Span]) -> str:
        return self.between(nodes[0].start_byte, nodes[-1].end_byte)

    def between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="ignore")

    def row(self, byte: int) -> int:
        return bisect_right(self.starts, byte) - 1

    def line_range(self, span: Span) -> tuple[int, int]:
        first, last = self.row(span.start_byte) + 1, self.row(max(span.start_byte, span.end_byte - 1)) + 1
        return min(first, self.line_count), min(last, self.line_count)

    def position(self, byte: int) -> tuple[int, int]:
        """Returns a byte's line, from 1, and its column in code points."""
        line = bisect_right(self.starts, byte)
        start = self.starts[line - 1]
        start, column = self.last_counted if start <= self.last_counted[0] <= byte else (start, 0)
        self.last_counted = (byte, column + len(self.between(start, byte)))
        return line, self.last_counted[1]


def narrowed(settings: Settings, captures: Captures, capture: str, source: bytes) -> Captures | None:
    """Applies a pattern's `narrow` expression to one capture. Its named groups become captures."""
    expression = settings.get("narrow")
    if not expression:
        return captures
    start, end = captures[capture][0].start_byte, captures[capture][0].end_byte
    found = compiled(expression).match(source, start, min(end, start + NARROWED_BYTES))
    if not found:
        return None
    return {**captures, **{name: [Span(*found.span(name))] for name in found.re.groupindex if found[name]}}


@cache
def compiled(expression: str) -> re.Pattern[bytes]:
    """Compiles an expression for UTF-8 bytes, so that `\\w` also matches letters outside ASCII."""
    in_sets = re.sub(
        r"\\[^w]|\[(?:\\.|[^\]\\])+\]", lambda found: found[0].replace(r"\w", LETTERS), expression
    )
    return re.compile(in_sets.replace(r"\w", f"[{LETTERS}]").encode())
