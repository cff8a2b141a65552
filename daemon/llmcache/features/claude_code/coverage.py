"""Judges whether an outline tells enough of a file to stand in for its text."""

from llmcache.index.parsing import Parsed
from llmcache.model import FUNCTIONS
from llmcache.syntax.languages import LANGUAGES

# Fields, class docs and the lines that open a definition come to less than this in ordinary source.
LARGEST_UNACCOUNTED_SHARE = 0.25


def is_accounted_for(parsed: Parsed) -> bool:
    """Tells whether most of a file's code is in definitions that its outline lists.

    A class, a module or a group of tests accounts only for its members: it may be full of unlisted calls.
    """
    source, outline = parsed.source, parsed.outline
    symbols = {number: symbol for number, symbol in enumerate(outline.symbols) if symbol.kind != "field"}
    owners = {symbol.parent for symbol in symbols.values()}
    groups = {symbol.parent for symbol in symbols.values() if symbol.kind == "test"}
    is_listed = [False] * len(source.lines)
    spans = [(s.first, s.last) for s in symbols.values() if s.kind in (*FUNCTIONS, "route")]
    spans += [
        (s.first, s.last) for n, s in symbols.items() if n not in (groups if s.kind == "test" else owners)
    ]
    spans += [(s.name_line, s.name_line) for s in symbols.values() if s.kind == "test"]
    for first, last in spans:
        is_listed[first - 1 : last] = [True] * (last - first + 1)
    imports, comments = {each.line for each in outline.imports}, LANGUAGES[source.language or ""].comments
    code = unlisted = 0
    for number, line in enumerate(map(str.strip, source.lines), 1):
        if number not in imports and not line.startswith(comments):
            code += len(line)
            unlisted += 0 if is_listed[number - 1] else len(line)
    return unlisted <= LARGEST_UNACCOUNTED_SHARE * code
