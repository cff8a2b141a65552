"""An outline as text, fitted to a share of its file."""

from collections.abc import Sequence

from llmcache.errors import Unparsable
from llmcache.model import Outline, Summaries, Symbol
from llmcache.phrases import counted, first_that_fit, join_present, shortened
from llmcache.syntax.conflicts import find_conflicts
from llmcache.workspace.source import Source

# Claude Code spills a result of 50,000 characters to a file, which costs a turn to read.
REPLY_LIMIT = 40_000
SHARE, SHARE_WITH_SUMMARIES = 0.10, 0.16
# Shedding below this would save a few tokens and cost a call.
SMALLEST_BUDGET, SMALLEST_WITH_SUMMARIES = 400, 700
LONGEST_NOTE = 160
LONGEST_PARAMETERS = 200
MOST_PLACES = 10
MODEL_MARK = "~"
MODEL_LEGEND = f"{MODEL_MARK} marks model-written text"

NO_SUMMARIES = Summaries()


def render_outline(
    path: str, outline: Outline, size: int, summaries: Summaries = NO_SUMMARIES, from_line: int = 1
) -> str:
    """`size` is the file's. Definitions are left out only at the reply limit."""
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
    """A line for each chosen symbol, and a remark on what was shed to fit `room` characters."""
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
    """The first ones that together fit."""
    return dict(zip(extras, first_that_fit(extras.values(), room, gap=0), strict=False))


def note_of(symbol: Symbol, summary: str | None) -> str:
    return MODEL_MARK + summary if summary else shortened(symbol.doc, LONGEST_NOTE)


def doubts(source: Source, outline: Outline | None, lines: range | None = None) -> str:
    """Says what makes a text doubtful, or only these `lines` of it, which count from 1. Usually nothing."""
    try:
        text, encoding = source.decoded
    except Unparsable:
        return ""
    conflicts = outline.conflicts if outline else [(one.first, one.last) for one in find_conflicts(text)]
    unparsed = outline.unparsed if outline else []
    consequence = "definitions there may be missing or cut short"
    if lines is not None:
        conflicts = _overlapping(conflicts, lines.start, lines.stop - 1)
        # An error that cuts a definition short starts on the next line that is not blank.
        below = range(lines.stop, len(source.lines) + 1) if unparsed else ()
        next_line = next((number for number in below if source.lines[number - 1].strip()), lines.stop)
        unparsed = _overlapping(unparsed, lines.start, next_line)
        consequence = "a definition that touches them may be cut short"
        # The encodings that are confused with each other agree on ASCII.
        if encoding and all(map(str.isascii, source.lines[max(lines.start - 1, 0) : lines.stop - 1])):
            encoding = ""
    sentences = [
        f"Unresolved merge conflict at lines {_places(conflicts)}." if conflicts else "",
        f"Parsing failed at lines {_places(unparsed)}; {consequence}." if unparsed else "",
        f"The encoding was guessed as {encoding}; characters outside ASCII may be wrong." if encoding else "",
    ]
    return join_present(" ", *sentences)


def _overlapping(ranges: list[tuple[int, int]], first: int, last: int) -> list[tuple[int, int]]:
    return [(start, end) for start, end in ranges if start <= last and end >= first]


def _places(ranges: list[tuple[int, int]]) -> str:
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in ranges[:MOST_PLACES]]
    more = counted(len(ranges) - len(shown), "more place") if len(ranges) > len(shown) else ""
    return join_present(" and ", ", ".join(shown), more)
