"""Loads a language's parser and queries when first needed, and guards them against text that breaks them."""

import re
from functools import cache
from importlib import import_module
from operator import itemgetter

import tree_sitter
from tree_sitter import Node, Parser, Query, QueryCursor, Range

from llmcache.errors import Unparsable
from llmcache.syntax.captures import Match, Settings, Span, Text
from llmcache.syntax.languages import LANGUAGES, grammar_of, query_texts

BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
# A line takes some 150 times its size to parse, and only minified bundles come near this.
LONGEST_LINE = 2_000_000
# Queries take time quadratic in a tree's depth. Code that people write stays below 200.
DEEPEST_TREE = 4000
# Python's grammar overruns a buffer, and kills the process, at 511 levels of indentation.
MOST_INDENTS = 400
# Some grammars loop on bad syntax. The parser reports every 100 steps, but only if it is fed in chunks.
STALLED_REPORTS, CHUNK = 1000, 4096


def parse(source: bytes, language: str, start: int = 0) -> Node:
    """Parses a prepared source, from byte `start` on."""
    parser = parser_for(language)
    parser.included_ranges = [Range((0, 0), (len(source), 0), start, len(source))] if start else []
    furthest = stalled = 0

    def is_stuck(byte: int, _: bool) -> bool:
        nonlocal furthest, stalled
        furthest, stalled = (byte, 0) if byte > furthest else (furthest, stalled + 1)
        return stalled > STALLED_REPORTS + len(source) // 50

    try:
        root = parser.parse(lambda at, _: source[at : at + CHUNK], progress_callback=is_stuck).root_node
    except ValueError:
        parser.reset()  # Or it would go on with this text when given the next.
        line = source.count(b"\n", 0, furthest) + 1
        raise Unparsable(
            f"the {language} grammar is stuck near line {line}; check the syntax there"
        ) from None
    cursor = root.walk()
    for index in range(DEEPEST_TREE, root.descendant_count, DEEPEST_TREE // 2):
        cursor.goto_descendant(index)
        if cursor.depth > DEEPEST_TREE:
            raise Unparsable(f"it nests more than {DEEPEST_TREE:,} deep")
    return root


def matches(root: Node, language: str, *, with_uses: bool = False) -> list[Match]:
    """Runs a language's query. The matches of later patterns come last."""
    query, settings = query_for(language, with_uses)
    found = sorted(QueryCursor(query).matches(root), key=itemgetter(0))
    return [(settings[pattern], captures) for pattern, captures in found]


def prepared(text: Text, language: str) -> tuple[bytes, list[Span]]:
    """Blanks what the grammar cannot take. Returns the source and the blanked spans."""
    source = text.source
    if max(map(len, text.lines)) > LONGEST_LINE:
        raise Unparsable(f"it has a line of more than {LONGEST_LINE:,} characters")
    if b" " * 200 in source or b"\t" * 25 in source or source.count(b" \t") > MOST_INDENTS:
        indents = {line[: len(line) - len(line.lstrip())] for line in text.lines if line.strip()}
        if len(indents) > MOST_INDENTS:
            raise Unparsable(f"it has more than {MOST_INDENTS} levels of indentation")
    blanked = []

    def blank(found: re.Match[bytes]) -> bytes:
        start, end = found.span()
        kept_start, kept_end = found.span("kept") if found.lastgroup == "kept" else (end, end)
        blanked.append(Span(max(0, start - 1), kept_start - 1))
        blanked.append(Span(kept_end - 1, end - 1))
        above, below = found.string[start:kept_start], found.string[kept_end:end]
        return above.translate(BLANKS) + found.string[kept_start:kept_end] + below.translate(BLANKS)

    for expression in LANGUAGES[language].blanked:
        # Expressions that start with a line break are several times faster than those that start with ^.
        source = re.sub(expression.encode(), blank, b"\n" + source)[1:]
    return with_joined_lines(source, language), blanked


def with_joined_lines(source: bytes, language: str) -> bytes:
    joined = LANGUAGES[language].joined
    return re.sub(joined.encode(), rb"\1 ", source) if joined else source


@cache
def parser_for(language: str) -> Parser:
    module, function = grammar_of(language)
    return Parser(tree_sitter.Language(getattr(import_module(module), function)()))


@cache
def query_for(language: str, with_uses: bool) -> tuple[Query, list[Settings]]:
    texts = query_texts(language) + (query_texts(language, "uses") if with_uses else [])
    grammar = parser_for(language).language
    assert grammar is not None
    query = Query(grammar, "\n".join(texts))
    return query, [query.pattern_settings(pattern) for pattern in range(query.pattern_count)]
