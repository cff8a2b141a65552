"""Writes an outline as text, fitted to a share of its file."""

from collections.abc import Sequence
from heapq import merge
from operator import itemgetter

from llmcache.features.reading.uncovered import uncovered_stretches
from llmcache.index.parsing import Parsed
from llmcache.index.replies import MODEL_LEGEND, MODEL_MARK, REPLY_LIMIT
from llmcache.model import Outline, Summaries, Symbol
from llmcache.phrases import counted, first_that_fit, join_present, labelled_list, shortened
from llmcache.syntax.literals import without_field_values
from llmcache.syntax.names import TITLED
from llmcache.syntax.titles import function_titled

SHARE, SHARE_WITH_SUMMARIES = 0.12, 0.33
# Shortening below this would save a few tokens and cost a call.
SMALLEST_BUDGET, SMALLEST_WITH_SUMMARIES = 400, 700
LONGEST_NOTE = 160
LONGEST_PARAMETERS = 200
LONGEST_FIELDS = 400
LONGEST_REMARK = "some notes, fields and parameters left out"


def render_outline(path: str, parsed: Parsed, summaries: Summaries, from_line: int = 1) -> str:
    """Writes a file's outline. Definitions are left out only at the reply limit."""
    outline, size = parsed.outline, len(parsed.source.data)
    chosen = [number for number, symbol in enumerate(outline.symbols) if symbol.first >= from_line]
    gaps = [
        (first, f"L{first}-{last} (code outside any definition)")
        for first, last in uncovered_stretches(parsed)
        if first >= from_line
    ]
    heading = file_heading(path, outline, summaries, LONGEST_REMARK)
    fixed = len(heading) + sum(len(text) + 1 for _, text in gaps)
    room = min(max(SMALLEST_BUDGET, size * SHARE) + len(summaries.file), REPLY_LIMIT) - fixed
    most = min(max(SMALLEST_WITH_SUMMARIES, size * SHARE_WITH_SUMMARIES), REPLY_LIMIT) - fixed
    lines, shed = definition_lines(outline, chosen, summaries, room, most)
    rows = list(
        merge(((outline.symbols[n].first, text) for n, text in lines.items()), gaps, key=itemgetter(0))
    )
    shown = first_that_fit((text for _, text in rows), REPLY_LIMIT)
    if len(shown) < len(rows):
        line, rest = rows[len(shown)][0], counted(len(rows) - len(shown), "more definition")
        place = "on the same line" if line == rows[0][0] else f"in the outline of {path}:{line}"
        shown.append(f"Reply limit reached: {rest}, {place}")
    elif not lines and not outline.unparsed:
        shown.insert(0, "No definitions.")
    return "\n".join([file_heading(path, outline, summaries, shed), *shown])


def file_heading(path: str, outline: Outline, summaries: Summaries, remark: str = "") -> str:
    origin = "generated" if outline.generated else ""
    legend = MODEL_LEGEND if summaries.file or summaries.symbols else ""
    facts = join_present("; ", counted(outline.lines, "line"), origin, remark, legend)
    purpose = MODEL_MARK + summaries.file if summaries.file else shortened(outline.doc, 2 * LONGEST_NOTE)
    return join_present(": ", f"{path} ({facts})", purpose)


def definition_lines(
    outline: Outline, chosen: Sequence[int], summaries: Summaries, room: float, most: float
) -> tuple[dict[int, str], str]:
    """Returns the text for each chosen symbol that has a line, and a remark on what was left out.

    They fit `room` characters without the summaries, and `most` with them.
    """
    symbols, depths = outline.symbols, _depths(outline)
    labels = _labels(symbols, chosen)
    heads = {n: f"{'  ' * depths[n]}L{symbols[n].first}-{symbols[n].last} {labels[n]}" for n in labels}
    needed = sum(map(len, heads.values())) + len(heads)
    # Public before private, outer before inner, and long before short, whose source is cheap to ask for.
    by_worth = sorted(heads, key=lambda n: (symbols[n].private, depths[n], -symbols[n].length))
    notes = {n: f": {note}" for n in by_worth if (note := note_of(symbols[n], summaries.symbols.get(n)))}
    # Summaries were paid for, and say what a signature cannot, so they come first.
    paid = _taken({n: notes[n] for n in notes if n in summaries.symbols}, most - needed)
    room = min(room, most - sum(map(len, paid.values()))) - needed
    parameters = {
        n: shortened(without_field_values(symbols[n]), LONGEST_PARAMETERS)
        for n in by_worth
        if symbols[n].parameters and labels[n].endswith(symbols[n].label)
    }
    names = _field_names(symbols, chosen)
    fields = {
        n: f"\n{'  ' * (depths[n] + 1)}{_field_list(symbols[n], names[n])}" for n in by_worth if n in names
    }
    shown, short = {}, []
    for what, extras in {"parameters": parameters, "fields": fields, "notes": notes}.items():
        unpaid = {n: text for n, text in extras.items() if what != "notes" or n not in paid}
        shown[what] = _taken(unpaid, room)
        room -= sum(map(len, unpaid.values()))
        short += [what] * (len(shown[what]) < len(unpaid))
    shown["notes"] |= paid
    lines = {
        n: head + "".join(shown[what].get(n, "") for what in ("parameters", "notes", "fields"))
        for n, head in heads.items()
    }
    listed = join_present(" and ", ", ".join(short[:0:-1]), *short[:1])
    return lines, f"some {listed} left out" if short else ""


def _depths(outline: Outline) -> list[int]:
    """Counts, for each symbol, the lines that it is indented under."""
    depths: list[int] = []
    for symbol in outline.symbols:
        has_line = symbol.parent >= 0 and outline.symbols[symbol.parent].kind != "field"
        depths.append(depths[symbol.parent] + has_line if symbol.parent >= 0 else 0)
    return depths


def _labels(symbols: list[Symbol], chosen: Sequence[int]) -> dict[int, str]:
    """Labels the symbols that have a line. A function's route or title shares the function's."""
    labels = {n: symbols[n].label for n in chosen if symbols[n].kind != "field"}
    for number in reversed(chosen):
        function = function_titled(symbols, number) if symbols[number].kind in TITLED else None
        if function is not None and function in labels:
            title = labels.pop(number)
            labels[function] = f"[{title}] {labels[function]}" if symbols[number].kind == "route" else title
    return labels


def _field_names(symbols: list[Symbol], chosen: Sequence[int]) -> dict[int, list[str]]:
    """Lists each type's fields. One inside another has both names: `Circle::radius`."""
    names: dict[int, list[str]] = {}
    for symbol in (symbols[number] for number in chosen if symbols[number].kind == "field"):
        owner = symbol.parent
        while owner >= 0 and symbols[owner].kind == "field":
            owner = symbols[owner].parent
        inner = symbol.qualified.removeprefix(symbols[owner].qualified).lstrip(".:")
        names.setdefault(owner, []).append(symbol.name if owner == symbol.parent else inner)
    return names


def _field_list(owner: Symbol, names: list[str]) -> str:
    return labelled_list(
        "members" if owner.kind == "enum" else "fields", list(dict.fromkeys(names)), LONGEST_FIELDS
    )


def _taken(extras: dict[int, str], room: float) -> dict[int, str]:
    """Picks the first extras that together fit."""
    return dict(zip(extras, first_that_fit(extras.values(), room, gap=0), strict=False))


def note_of(symbol: Symbol, summary: str | None) -> str:
    return MODEL_MARK + summary if summary else shortened(symbol.doc, LONGEST_NOTE)
