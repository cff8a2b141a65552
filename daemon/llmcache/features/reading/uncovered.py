"""Finds the code that an outline says nothing about."""

import re
from itertools import groupby

from llmcache.index.parsing import Parsed
from llmcache.model import united
from llmcache.syntax.languages import LANGUAGES

# Fewer lines of code are the set-up and the exports that nearly every file has.
LONG_STRETCH = 10
# With its list of names, which may run over several lines.
IMPORT = r"^[ \t]*+(?:import|from|package|(?:pub )?use|export(?= (?:type )?\{)) [^\n{(]*+(?:[{(][^})]*+)?.*"
# Brackets alone, an attribute or a directive.
NO_STATEMENT = re.compile(r"\s*+#|\W*+$")
DOCSTRING = r'''^r?"""(?s:.*?)"""'''


def uncovered_stretches(parsed: Parsed) -> list[tuple[int, int]]:
    """Finds the long runs of code, other than imports, that lie in no definition or only in a namespace."""
    lines, outline = parsed.source.lines, parsed.outline
    is_covered = [False] * len(lines)
    spans = [(symbol.first, symbol.last) for symbol in outline.symbols if symbol.kind != "module"]
    for first, last in united(spans + outline.unparsed):
        is_covered[first - 1 : last] = [True] * (last - first + 1)
    patterns = [rf"^[ \t]*+{pattern}" for pattern in LANGUAGES[parsed.source.language or ""].comment_patterns]
    ignored = re.compile("|".join([DOCSTRING, IMPORT, *patterns]), re.MULTILINE)
    imports, stretches = {each.line for each in outline.imports}, []
    for covered, group in groupby(range(1, len(lines) + 1), lambda line: is_covered[line - 1]):
        run = list(group)
        if not covered and len(run) >= LONG_STRETCH:
            text = "\n".join(lines[run[0] - 1 : run[-1]])
            text = ignored.sub(lambda found: "\n" * found[0].count("\n"), text)
            code = {n: line for n, line in zip(run, text.split("\n"), strict=True) if line.strip()}
            statements = [n for n in code if n not in imports and not NO_STATEMENT.match(code[n])]
            if len(statements) >= LONG_STRETCH:
                stretches.append((statements[0], max(code)))
    return stretches
