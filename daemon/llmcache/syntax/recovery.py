"""Reads a text, and gets back the definitions that a parse error hides.

Indentation outlives most errors. So where a tree is damaged, the text is cut into indented blocks, and each
is parsed again on its own, between the first and last lines of the blocks around it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import groupby, product
from typing import NamedTuple

from tree_sitter import Node

from llmcache.errors import Unparsable
from llmcache.model import FUNCTIONS
from llmcache.syntax import grammars, scanner
from llmcache.syntax.blocks import Block, Layout
from llmcache.syntax.captures import SCOPES, Match, Span, Text
from llmcache.syntax.languages import LANGUAGES
from llmcache.syntax.names import TITLED
from llmcache.syntax.patterns import KEYWORDS

# Bytes that recovery may parse, as a multiple of the text's: enough for an error several blocks deep.
EFFORT = 6
# In bytes: what a parse costs beside its text, and what even a small file may spend.
PARSE_OVERHEAD, LEAST_BUDGET = 100, 100_000
DEEPEST_BLOCK = 30
# The captures that span a body, and where a corrected span goes: a signature still needs the node.
EXTENTS = {"definition": "extent"} | {one: one for one in SCOPES}
KEYWORD = re.compile(rb"\b(?:%b) " % KEYWORDS.encode())
# A header up to its name: `func (b *Basket) Add` of `func (b *Basket) Add(product,`.
STEM = re.compile(
    rb"[^;{]{0,200}?\w(?=[(<\[]|\s*(?:[{=]|:(?!:)|$|\((?![^()]*\) \w))|\s+(?:extends|implements)\b)"
)
# The start of `TEST_CASE("adds") {`, and its arguments.
TEST_MACRO = re.compile(
    rb"(?m)^([ \t]*+(?:(?=\w*TEST)\w++|Test|SCENARIO\w*+) ?\()"
    rb"(?=\S)((?:\"(?:\\.|[^\"\\\n])*+\"|[^\"(){};]|\([^(){};]*+\))++)(?=\)\s*\{)"
)
# What completes a stem in one language or another, above and below a body.
ENDINGS = ((b"{", b"}"), (b"(){", b"}"), (b":", b""), (b"():", b""), (b"()", b"end"), (b"=0;", b""))


class Context(NamedTuple):
    """The first and last lines of the enclosing blocks."""

    above: bytes = b""
    below: bytes = b""
    depth: int = 0

    def inside(self, head: bytes, foot: bytes) -> "Context":
        return Context(self.above + head, foot + b"\n" + self.below, self.depth + 1)


@dataclass
class Parse:
    """A tree, where it is damaged, and its matches by position."""

    root: Node
    errors: list[Span]
    query: Callable[[Node], list[Match]]

    @cached_property
    def found(self) -> list[Match]:
        return sorted(self.query(self.root), key=anchor)

    def matches(self, start: int, end: int) -> list[Match]:
        return self.found[
            bisect_left(self.found, start, key=anchor) : bisect_left(self.found, end, key=anchor)
        ]

    def is_damaged(self, start: int, end: int) -> bool:
        index = bisect_right(self.errors, start, key=lambda error: error.end_byte)
        return start < end and index < len(self.errors) and self.errors[index].start_byte < end


def read(text: Text, language: str, *, with_uses: bool = False) -> tuple[list[Match], list[Span]]:
    """Finds the matches of a language's query, and the stretches in which some may be missing."""
    row = LANGUAGES[language]
    if row.scanned:
        found, failures = scanner.definitions(text.source, language)
        return [*found, *(scanner.tokens(text.source, language, "uses") if with_uses else ())], failures
    source, blanked = grammars.prepared(text, language)
    root = grammars.parse(source, language)
    if (
        root.has_error
        and row.lenient_bodies
        and (plain := with_plain_test_macros(source, language)) != source
    ):
        source, root = plain, grammars.parse(plain, language)
    if root.has_error:
        # A blanked macro would read as indentation, so the layout goes without directives only.
        directives = [span for span in blanked if text.source.startswith(b"#", span.start_byte)]
        layout = Layout(grammars.with_joined_lines(with_blanks(text.source, directives), language), row)
        found, failures = Recovery(root, source, layout, language, with_uses).recover()
    else:
        layout = Layout(text.source, row)
        found = grammars.matches(root, language, with_uses=with_uses)
        failures = misindented(root, source, language)
    # One line at the wrong indentation ends every block around it, so the text is also tried without it.
    strays = suspect_lines(layout, found, failures) if failures else []
    if strays and (valid := valid_tree(with_blanks(source, strays), language)):
        found, failures = grammars.matches(valid, language, with_uses=with_uses), strays
        found += (({}, {"code": [span]}) for span in strays)
    if with_uses:
        found = [match for match in found if not is_only_for_outlines(match)]
    if with_uses and row.lenient_bodies:
        found += (({}, {"code": [span]}) for span in blanked if span.start_byte < span.end_byte)
    return found, failures


def with_plain_test_macros(source: bytes, language: str) -> bytes:
    """Puts one letter for the arguments of each macro that opens a test, unless the grammar takes them."""

    def plain(macro: re.Match[bytes]) -> bytes:
        is_taken = valid_tree(macro[0] + b") {}", language)
        return macro[0] if is_taken else macro[1] + b"x" + macro[2][1:].translate(grammars.BLANKS)

    return TEST_MACRO.sub(plain, source)


def is_only_for_outlines(match: Match) -> bool:
    """Tells whether a match declares no name. An assignment that makes a field is still a use of it."""
    settings, captures = match
    return "describes" in captures or "assigned" in settings or settings.get("kind") in TITLED


def valid_tree(source: bytes, language: str) -> Node | None:
    """Parses a prepared source, and returns its tree only if that has no fault."""
    try:
        root = grammars.parse(source, language)
    except Unparsable:
        return None
    return None if root.has_error or misindented(root, source, language) else root


def misindented(parent: Node, source: bytes, language: str) -> list[Span]:
    """Finds statements that are indented under nothing, which the grammar takes without an error."""
    holders, failures = LANGUAGES[language].indented, []
    margin = None
    for node in parent.named_children if holders else ():
        if node.type in holders:
            failures += misindented(node, source, language)
        indentation = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte].lstrip(b"\f")
        if node.is_extra or indentation.strip() or node.type == "block":
            continue
        if margin is None:
            margin = len(indentation)
        elif len(indentation) > margin:
            failures.append(Span(*node.byte_range))
    return failures


def suspect_lines(layout: Layout, found: list[Match], failures: list[Span]) -> list[Span]:
    """Picks the stray lines that are in or just above a failure, and in which no function is named."""
    failed = bytearray(len(layout.source))
    for start, end in failures:
        failed[start:end] = b"\1" * (end - start)
    names = sorted(anchor(match) for match in found if match[0].get("kind") in FUNCTIONS)
    return [
        Span(start, end)
        for start, end in layout.stray_lines()
        if failed.find(1, start, layout.next_code(end)) >= 0
        and bisect_left(names, start) == bisect_left(names, end)
    ]


def with_blanks(source: bytes, spans: list[Span]) -> bytes:
    result = bytearray(source)
    for start, end in spans:
        result[start:end] = source[start:end].translate(grammars.BLANKS)
    return bytes(result)


class Recovery:
    """Parses the damaged blocks of one text again, within a budget."""

    def __init__(self, root: Node, source: bytes, layout: Layout, language: str, with_uses: bool) -> None:
        self.source = source
        self.language = LANGUAGES[language]
        self.query = partial(grammars.matches, language=language, with_uses=with_uses)
        self.layout = layout
        self.budget = EFFORT * len(source) + LEAST_BUDGET
        self.found: list[Match] = []
        self.failures: list[Span] = []
        self.first_parse = self.with_errors(root)

    def recover(self) -> tuple[list[Match], list[Span]]:
        parse = self.first_parse
        if not parse.errors:
            return parse.found, []
        opening_tag = re.match(rb"(?:#!.*\n)?<\?.*\n", self.source)
        start = opening_tag.end() if opening_tag else 0
        self.keep(parse, 0, start)
        self.read_blocks(self.layout.blocks(start, len(self.source)), Context(self.source[:start]), parse)
        # The names in a line that was cut short to make it parse.
        for span in self.failures:
            self.found += (
                match for match in parse.matches(*span) if match[1].keys() & {"use", "bind", "member"}
            )
        return self.found, self.failures

    def with_errors(self, root: Node) -> Parse:
        return Parse(root, errors_in(root, self.layout if self.language.lenient_bodies else None), self.query)

    def read_blocks(self, blocks: list[Block], context: Context, parse: Parse) -> None:
        """Keeps what a tree says about its valid blocks, and parses the others again."""
        # One bracket too many or too few can put valid blocks in the wrong place, with no error in them.
        trusted = self.layout.is_balanced(blocks[0].start, blocks[-1].end)
        for damaged, group in groupby(blocks, lambda block: parse.is_damaged(block.start, block.end)):
            run = list(group)
            if not damaged and trusted:
                self.keep(parse, run[0].start, run[-1].end)
            elif not damaged:
                self.read_again(run[0].start, run[-1].end, context)
            for block in run if damaged else ():
                if trusted and self.is_broken_only_inside(block, context, parse):
                    continue
                alone = self.parse(block.start, self.source[block.start : block.end], context)
                if alone and not alone.errors:
                    self.keep(alone, block.start, block.end)
                elif not alone or not self.read_in_parts(block, context):
                    self.keep(alone or parse, block.start, block.end)
                    self.failures.append(Span(block.code_start, block.end))

    def is_broken_only_inside(self, block: Block, context: Context, parse: Parse) -> bool:
        """Keeps a block's ends and reads its body, if the tree has the ends right. Tells whether it has."""
        node = parse.root.descendant_for_byte_range(
            block.code_start, self.layout.code_end(block.start, block.end)
        )
        if not node or node.is_error or node.start_byte < block.start or node.end_byte > block.end:
            return False
        for start, end in self.layout.bodies(block) if context.depth < DEEPEST_BLOCK else ():
            if not parse.is_damaged(block.start, start) and not parse.is_damaged(end, block.end):
                self.keep(parse, block.start, start, block.end)
                self.keep(parse, end, block.end)
                head = self.source[max(block.start, self.source.rfind(b"\n", 0, block.code_start)) : start]
                inner = context.inside(head, self.source[end : block.end])
                self.read_blocks(self.layout.blocks(start, end), inner, parse)
                return True
        return False

    def read_in_parts(self, block: Block, context: Context) -> bool:
        """Finds ends for a block that parse without its body, and then reads the body between them."""
        for (start, end), head, foot, as_written in self.enclosures(block):
            ends = self.parse(block.start, head + foot, context)
            if not ends or ends.root.has_error:
                continue
            self.keep_head(ends, block, block.start + len(head), start)
            if not as_written:
                self.failures.append(Span(block.code_start, start))
                if self.has_tail(end, block):
                    self.failures.append(Span(end, block.end))
            elif self.has_tail(end, block):
                blank_body = self.source[start:end].translate(grammars.BLANKS)
                if tail := self.parse(block.start, head + blank_body + foot, context):
                    self.keep(tail, end, block.end)
            if start < end:
                self.read_again(start, end, context.inside(head, foot))
            return True
        return False

    def has_tail(self, body_end: int, block: Block) -> bool:
        return len(self.layout.code[body_end : block.end].split()) > 1

    def read_again(self, start: int, end: int, context: Context) -> None:
        parse = self.parse(start, self.source[start:end], context)
        if not parse:
            self.keep(self.first_parse, start, end)
            self.failures.append(Span(start, end))
        elif not parse.errors:
            self.keep(parse, start, end)
        else:
            if not parse.is_damaged(start, end):  # It upsets its context, and any block may be the cause.
                parse.errors = [Span(start, end)]
            self.read_blocks(self.layout.blocks(start, end), context, parse)

    def enclosures(self, block: Block) -> Iterator[tuple[tuple[int, int], bytes, bytes, bool]]:
        """Yields each body, what may stand above and below it, and whether the text has just that."""
        bodies = self.layout.bodies(block)
        # Some grammars want a statement in every body.
        for (start, end), filler in product(bodies, (b"", b"x\n") if self.language.lenient_bodies else [b""]):
            yield (start, end), self.source[block.start : start], filler + self.source[end : block.end], True
        body = bodies[0] if bodies else (block.end, block.end)
        head = self.source[block.start : body[0]]
        if closers := self.layout.closers(block.start, body[0]):
            yield body, head, b"\n" + closers, False
        elif bodies:
            yield body, head[:-1] + b"{", b"}", False
            yield body, head, b"end", False
        stem = STEM.match(self.layout.code, self.layout.header_start(block), body[0])
        # A call or a field would pass for a definition, once completed.
        if stem and (KEYWORD.search(stem[0]) or (bodies and stem.string.startswith(b"(", stem.end()))):
            for above, below in ENDINGS:
                yield body, self.source[block.start : stem.end()] + above + b"\n", below, False

    def parse(self, start: int, piece: bytes, context: Context) -> Parse | None:
        """Parses a piece in its context, at its own position. Returns None once the budget is spent."""
        padding = start - len(context.above)
        self.budget -= len(context.above) + len(piece) + PARSE_OVERHEAD + start // 1000
        if self.budget < 0 or padding < 0 or context.depth > DEEPEST_BLOCK:
            return None
        source = b"".join([bytes(padding), context.above, piece, b"\n", context.below])
        try:
            return self.with_errors(grammars.parse(source, self.language.name, padding))
        except Unparsable:
            self.budget = -1
            return None

    def keep(self, parse: Parse, start: int, end: int, limit: int = 0) -> None:
        """Takes the matches between two bytes. None that is damaged may run past `limit`, or else `end`."""
        limit = limit or end
        for settings, captures in parse.matches(start, end):
            for extent in captures.keys() & EXTENTS.keys():
                node = captures[extent][0]
                if node.end_byte > limit and (
                    node.end_byte > len(self.source) or parse.is_damaged(start, node.end_byte)
                ):
                    captures = {**captures, EXTENTS[extent]: [Span(node.start_byte, limit)]}
                    self.failures.append(Span(node.start_byte, node.start_byte))
            self.found.append((settings, captures))

    def keep_head(self, ends: Parse, block: Block, head_end: int, body_start: int) -> None:
        """Gives what was parsed without its body the extent of its block, and the signature as written."""
        header_end = block.start + len(self.layout.code[block.start : body_start].rstrip(b"\0 \t\n"))
        for settings, captures in ends.matches(block.start, min(head_end, body_start)):
            for extent in captures.keys() & EXTENTS.keys():
                node = captures[extent][0]
                if head_end != body_start or not self.source.count(b"\n", node.end_byte, header_end):
                    whole = Span(node.start_byte, self.layout.code_end(block.start, block.end))
                    captures = {**captures, EXTENTS[extent]: [whole]}
            if head_end != body_start and "name" in captures:
                captures = {**captures, "signature": [Span(header_end, header_end)]}
            self.found.append((settings, captures))


def anchor(match: Match) -> int:
    """Returns the byte by which a match belongs to a block."""
    captures = match[1]
    named = captures.get("name") or captures.get("describes") or captures.get("import")
    return (named or next(iter(captures.values())))[0].start_byte


def errors_in(root: Node, layout: Layout | None) -> list[Span]:
    """Finds the damaged stretches, in order. A missing closing token damages all that it should close.

    Given a layout, leaves out function bodies that end where they should.
    """
    errors, pending = [], [root] if root.has_error else []
    while pending:
        node = pending.pop()
        damaged = [] if node.is_error else [child for child in node.children if child.has_error]
        if not damaged or any(child.is_missing and child.type in ("}", "end") for child in damaged):
            errors.append(Span(node.start_byte - node.is_missing, node.end_byte))
        else:
            body = node.child_by_field_name("body") if layout and node.type == "function_definition" else None
            pending += (
                child
                for child in damaged
                if not (layout and child == body and layout.is_whole(*child.byte_range))
            )
    return sorted(errors)
