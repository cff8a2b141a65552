"""Writes an outline as text, fitted to a share of its file."""

from collections.abc import Sequence

from llmcache.index.replies import MODEL_LEGEND, MODEL_MARK, REPLY_LIMIT
from llmcache.model import Outline, Summaries, Symbol
from llmcache.phrases import counted, first_that_fit, join_present, shortened

SHARE, SHARE_WITH_SUMMARIES = 0.10, 0.16
# Shortening below this would save a few tokens and cost a call.
SMALLEST_BUDGET, SMALLEST_WITH_SUMMARIES = 400, 700
LONGEST_NOTE = 160
LONGEST_PARAMETERS = 200


def render_outline(path: str, outline: Outline, size: int, summaries: Summaries, from_line: int = 1) -> str:
    """Writes the outline of a file of `size` bytes. Definitions are left out only at the reply limit."""
    budget = max(SMALLEST_BUDGET, size * SHARE)
    if summaries.file:
        budget = max(SMALLEST_WITH_SUMMARIES, size * SHARE_WITH_SUMMARIES)
    chosen = [number for number, symbol in enumerate(outline.symbols) if symbol.first >= from_line]
    room = min(budget, REPLY_LIMIT) - len(file_heading(path, outline, summaries, "brief"))
    lines, shed = definition_lines(outline, chosen, summaries, room)
    footer = []
    if sum(map(len, lines)) + len(lines) > REPLY_LIMIT:
        lines = first_that_fit(lines, REPLY_LIMIT)
        line = outline.symbols[chosen[len(lines)]].first
        rest = counted(len(chosen) - len(lines), "more definition")
        is_one_line = line == outline.symbols[chosen[0]].first
        advice = "use search_code" if is_one_line else f"call understand_file with {path}:{line}"
        footer.append(f"Reply limit reached. For the {rest}, {advice}")
    elif not lines and not outline.unparsed:
        footer.append("No definitions.")
    return "\n".join([file_heading(path, outline, summaries, shed), *lines, *footer])


def file_heading(path: str, outline: Outline, summaries: Summaries, remark: str = "") -> str:
    origin = "generated" if outline.generated else ""
    legend = MODEL_LEGEND if summaries.file or summaries.symbols else ""
    facts = join_present("; ", counted(outline.lines, "line"), origin, remark, legend)
    purpose = MODEL_MARK + summaries.file if summaries.file else shortened(outline.doc, 2 * LONGEST_NOTE)
    return join_present(": ", f"{path} ({facts})", purpose)


def definition_lines(
    outline: Outline, chosen: Sequence[int], summaries: Summaries, room: float
) -> tuple[list[str], str]:
    """Returns a line for each chosen symbol, and a remark on what was left out to fit `room` characters."""
    symbols, depths = outline.symbols, outline.depths()
    heads = {n: f"{'  ' * depths[n]}L{symbols[n].first}-{symbols[n].last} {symbols[n].label}" for n in chosen}
    room -= sum(map(len, heads.values())) + len(heads)
    # Public before private, outer before inner, and long before short, whose source is cheap to ask for.
    by_worth = sorted(chosen, key=lambda n: (symbols[n].private, depths[n], -symbols[n].length))
    parameters = {
        n: shortened(symbols[n].parameters, LONGEST_PARAMETERS) for n in by_worth if symbols[n].parameters
    }
    notes = {n: f": {note}" for n in by_worth if (note := note_of(symbols[n], summaries.symbols.get(n)))}
    # Summaries were paid for, and say what a signature cannot, so half of the room is theirs.
    shown_notes = _taken({n: notes[n] for n in notes if n in summaries.symbols}, room / 2)
    room -= sum(map(len, shown_notes.values()))
    shown_parameters = _taken(parameters, room)
    room -= sum(map(len, parameters.values()))
    shown_notes |= _taken({n: note for n, note in notes.items() if n not in shown_notes}, room)
    lines = [head + shown_parameters.get(n, "") + shown_notes.get(n, "") for n, head in heads.items()]
    if len(shown_parameters) < len(parameters):
        return lines, "some notes and parameters left out"
    return lines, "some notes left out" if len(shown_notes) < len(notes) else ""


def _taken(extras: dict[int, str], room: float) -> dict[int, str]:
    """Picks the first extras that together fit."""
    return dict(zip(extras, first_that_fit(extras.values(), room, gap=0), strict=False))


def note_of(symbol: Symbol, summary: str | None) -> str:
    return MODEL_MARK + summary if summary else shortened(symbol.doc, LONGEST_NOTE)
