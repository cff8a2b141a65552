"""Reads a text with merge conflicts as the two texts that were merged, and joins their outlines.

Each side is valid code where the whole is not, as when both open the same brace.
"""

import re
from collections import defaultdict
from collections.abc import Callable

from llmcache.model import Outline, Symbol, united
from llmcache.syntax import grammars, scanner
from llmcache.syntax.captures import Text
from llmcache.syntax.conflicts import Conflict, MergeSide, conflict_at, find_conflicts, sides_of, widened
from llmcache.syntax.languages import LANGUAGES

STRING_NODE = re.compile("string|_str_|heredoc|nowdoc")


def conflicts_in_code(text: str, language: str) -> list[Conflict]:
    """Finds a text's conflicts, without those that a string or a code block holds whole, as a test's does."""
    conflicts = find_conflicts(text)
    quoted = set(conflicts)
    for side in sides_of(text, conflicts) if conflicts else ():
        content = Text(side.text)
        is_quoted = quotation_test(content, language)
        for conflict in conflicts:
            start, end = (content.starts[side.row(line)] for line in (conflict.first, conflict.last))
            # With the line break above it, since a side may be empty.
            if not start or not is_quoted(start - 1, end):
                quoted.discard(conflict)
    return [conflict for conflict in conflicts if conflict not in quoted]


def quotation_test(text: Text, language: str) -> Callable[[int, int], bool]:
    """Returns a function that tells whether one string holds all that lies between two bytes."""
    if LANGUAGES[language].scanned:
        tokens = scanner.tokens(text.source, language, "outline")
        skipped = [
            captures["definition"][0] for _, captures in tokens if not captures.keys() & {"name", "doc"}
        ]
        return lambda start, end: any(first <= start and end <= last for first, last in skipped)
    root = grammars.parse(grammars.prepared(text, language)[0], language)

    def is_in_string(start: int, end: int) -> bool:
        node = innermost = root.named_descendant_for_byte_range(start, end)
        while node and STRING_NODE.search(node.type):
            node = node.parent
        # A docstring is prose, in which markers are far more often git's than an example.
        return node != innermost and node is not None and node.type != "expression_statement"

    return is_in_string


def joined(outlines: list[Outline], sides: list[MergeSide], conflicts: list[Conflict], lines: int) -> Outline:
    """Makes one outline of those of the two sides, whose lines it renumbers in place."""
    for outline, side in zip(outlines, sides, strict=True):
        renumber(outline, side.numbers)
    widen(outlines, conflicts)
    ours, theirs = outlines
    imports = ours.imports + [item for item in theirs.imports if item not in ours.imports]
    return Outline(
        lines,
        ours.doc or theirs.doc,
        joined_symbols(ours.symbols, theirs.symbols, conflicts),
        sorted(imports, key=lambda item: item.line),
        united(ours.unparsed + theirs.unparsed),
        ours.generated or theirs.generated,
        [(conflict.first, conflict.last) for conflict in conflicts],
    )


def renumber(outline: Outline, numbers: list[int]) -> None:
    for symbol in outline.symbols:
        symbol.first, symbol.last = numbers[symbol.first - 1], numbers[symbol.last - 1]
        symbol.name_line = numbers[symbol.name_line - 1]
    for item in outline.imports:
        item.line = numbers[item.line - 1]
    outline.unparsed = [(numbers[first - 1], numbers[last - 1]) for first, last in outline.unparsed]


def widen(outlines: list[Outline], conflicts: list[Conflict]) -> None:
    """Gives a definition the whole of a conflict if it crosses a marker, or if no other ends in there.

    Where several lie within one side, each keeps its own lines: the conflict may be as long as the file.
    """

    def ends(symbol: Symbol) -> set[Conflict | None]:
        return {conflict_at(conflicts, symbol.first), conflict_at(conflicts, symbol.last)}

    outermost: defaultdict[Conflict | None, set[str]] = defaultdict(set)
    for symbols in (outline.symbols for outline in outlines):
        for symbol in symbols:
            for conflict in ends(symbol) - (ends(symbols[symbol.parent]) if symbol.parent >= 0 else set()):
                outermost[conflict].add(symbol.qualified)
    for symbol in (symbol for outline in outlines for symbol in outline.symbols):
        conflict, *others = ends(symbol)
        if others or outermost[conflict] == {symbol.qualified}:
            symbol.first, symbol.last = widened(conflicts, symbol.first, symbol.last)


def joined_symbols(ours: list[Symbol], theirs: list[Symbol], conflicts: list[Conflict]) -> list[Symbol]:
    """Lists a definition that both sides have once, with our signature and the lines of both."""

    def identity(symbol: Symbol) -> object:
        conflict = conflict_at(conflicts, symbol.name_line)
        return (conflict, symbol.qualified) if conflict and symbol.first <= conflict.first else place(symbol)

    def place(symbol: Symbol) -> tuple[int, int]:
        return symbol.name_line, symbol.name_column

    known = {identity(symbol): number for number, symbol in enumerate(ours)}
    symbols, numbers = list(ours), {-1: -1}
    for number, symbol in enumerate(theirs):
        numbers[number] = known.pop(identity(symbol), len(symbols))
        if numbers[number] == len(symbols):
            symbol.parent = numbers[symbol.parent]
            symbols.append(symbol)
        twin = symbols[numbers[number]]
        twin.first, twin.last = min(twin.first, symbol.first), max(twin.last, symbol.last)
    # The fields of `typedef struct {…} line;` stand above the name of their parent, and must follow it.
    places: list[tuple[tuple[int, int], ...]] = []
    for symbol in symbols:
        is_early = symbol.parent >= 0 and place(symbol) < places[symbol.parent][0]
        places.append((*places[symbol.parent], place(symbol)) if is_early else (place(symbol),))
    order = sorted(range(len(symbols)), key=places.__getitem__)
    numbers = {old: new for new, old in enumerate(order)}
    for symbol in symbols:
        symbol.parent = numbers.get(symbol.parent, -1)
    return [symbols[number] for number in order]
