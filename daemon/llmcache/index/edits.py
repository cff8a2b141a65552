"""Finds the outline and uses of a text being typed, at a cost that follows the edit and not the file.

Definitions away from the edit are blanked out, what is left is parsed, and what was known of the blanked
lines is put back. The definitions beside the edit and at the ends of each class stay as a check: if one
of them comes out changed, the edit reaches further than it seems to, and the whole text is parsed.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from llmcache.index.parsing import Parsed, Parser
from llmcache.model import FUNCTIONS, Import, Outline, Symbol, Use
from llmcache.syntax.languages import LANGUAGES
from llmcache.syntax.names import TITLED
from llmcache.syntax.patterns import indentation
from llmcache.workspace.source import Source

OnLine = TypeVar("OnLine", bound=Use | Import)
_line = attrgetter("line")


class Analysis(NamedTuple):
    parsed: Parsed
    uses: list[Use]


class Edit(NamedTuple):
    """A change of the old lines `first` to `last`, which adds `growth`. An insertion has `last < first`."""

    first: int
    last: int
    growth: int

    def moved(self, line: int) -> int:
        return line + self.growth if line > self.last else line


async def analyse(parser: Parser, source: Source, earlier: Analysis | None = None) -> Analysis:
    """Finds an outline and uses, reusing those of an `earlier` version if it can. Raises Unparsable."""
    if earlier and not source.saved and (spliced := await _around_edit(parser, source, earlier)):
        return spliced
    parsed = await parser.parse(source)
    return Analysis(parsed, await parser.uses(parsed))


async def _around_edit(parser: Parser, source: Source, earlier: Analysis) -> Analysis | None:
    old, language = earlier.parsed, source.language
    if language is None or language != old.source.language or LANGUAGES[language].scanned:
        return None
    edit = _edit_between(old.source.lines, source.lines)
    distant = _distant_ranges(old, edit)
    if not distant or old.outline.conflicts or not _all_touch(old.outline.unparsed, edit.first, edit.last):
        return None
    lines = list(source.lines)
    for first, last in distant:
        lines[edit.moved(first) - 1 : edit.moved(last)] = [""] * (last - first + 1)
    near = await analyse(parser, Source.unsaved(source.path, "\n".join([*lines, ""]), language))
    outline = near.parsed.outline
    symbols = _merged_symbols(old.outline, outline, distant, edit)
    fails_only_at_edit = _all_touch(outline.unparsed, edit.first, edit.last + edit.growth)
    if symbols is None or outline.conflicts or not fails_only_at_edit:
        return None
    imports = _merged(old.outline.imports, outline.imports, distant, edit)
    outline = replace(outline, symbols=symbols, imports=imports)
    return Analysis(Parsed(source, outline), _merged(earlier.uses, near.uses, distant, edit))


def _edit_between(old: list[str], new: list[str]) -> Edit:
    shorter = min(len(old), len(new))
    above = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    below = next((n for n in range(shorter - above) if old[~n] != new[~n]), shorter - above)
    return Edit(above + 1, len(old) - below, len(new) - len(old))


def _distant_ranges(old: Parsed, edit: Edit) -> list[tuple[int, int]]:
    """Finds the old lines that can be left out, in order."""
    symbols, lines = old.outline.symbols, old.source.lines
    members = defaultdict(list)
    for number, symbol in enumerate(symbols):
        members[symbol.parent].append(number)

    ranges, owners = [], [-1]
    for owner in owners:
        siblings = [symbols[number] for number in members[owner]]
        for place, symbol in enumerate(siblings):
            if 0 < place < len(siblings) - 1:
                above, below = siblings[place - 1], siblings[place + 1]
                is_apart = above.last < symbol.first and symbol.last < below.first
                is_distant = below.last < edit.first or edit.last < above.first
                # One that is indented further is inside some statement, which would be left with no body.
                margin = indentation(lines[siblings[0].first - 1]) if owner >= 0 else 0
                if is_apart and is_distant and indentation(lines[symbol.first - 1]) == margin:
                    ranges.append((symbol.first, symbol.last))
                    continue
            # A function's variables reach into all that it holds, so it stays whole.
            if symbol.kind not in (*FUNCTIONS, *TITLED):
                owners.append(members[owner][place])
    return sorted(ranges)


def _all_touch(ranges: list[tuple[int, int]], first: int, last: int) -> bool:
    return all(start <= last + 1 and end >= first - 1 for start, end in ranges)


def _merged_symbols(
    old: Outline, near: Outline, distant: list[tuple[int, int]], edit: Edit
) -> list[Symbol] | None:
    """Puts the distant symbols back among the near ones. Returns None if one kept as a check changed."""

    # Until they are numbered, symbols are known by where their name is.
    def place(symbol: Symbol) -> tuple[int, int]:
        return edit.moved(symbol.name_line), symbol.name_column

    places = [(symbol.name_line, symbol.name_column) for symbol in near.symbols]
    found = {
        at: (symbol, places[symbol.parent] if symbol.parent >= 0 else None)
        for at, symbol in zip(places, near.symbols, strict=True)
    }
    for symbol in old.symbols:
        at, owner = place(symbol), place(old.symbols[symbol.parent]) if symbol.parent >= 0 else None
        before = bisect_left(distant, (symbol.name_line + 1,))
        if before and symbol.name_line <= distant[before - 1][1]:
            first, last = edit.moved(symbol.first), edit.moved(symbol.last)
            found[at] = replace(symbol, first=first, last=last, name_line=at[0]), owner
        elif not edit.first <= symbol.name_line <= edit.last:
            reparsed, its_owner = found.get(at, (None, None))
            if not reparsed or (reparsed.qualified, its_owner) != (symbol.qualified, owner):
                return None
    numbers = {at: number for number, at in enumerate(sorted(found))}
    if any(owner and owner not in numbers for _, owner in found.values()):
        return None
    return [replace(found[at][0], parent=numbers[owner] if (owner := found[at][1]) else -1) for at in numbers]


def _merged(
    old: Sequence[OnLine], near: Sequence[OnLine], distant: list[tuple[int, int]], edit: Edit
) -> list[OnLine]:
    merged: list[OnLine] = []
    taken = 0
    for first, last in distant:
        kept = old[bisect_left(old, first, key=_line) : bisect_left(old, last + 1, key=_line)]
        if edit.moved(first) != first:
            kept = [replace(each, line=each.line + edit.growth) for each in kept]
        above = bisect_left(near, edit.moved(first), key=_line)
        merged += [*near[taken:above], *kept]
        taken = above
    return [*merged, *near[taken:]]
