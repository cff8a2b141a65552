"""Words what makes a text doubtful: a merge conflict, a failed parse, a guessed encoding, a notebook."""

from bisect import bisect_right

from llmcache.errors import Unparsable
from llmcache.model import Outline
from llmcache.phrases import counted, join_present, shortened
from llmcache.syntax.conflicts import find_conflicts
from llmcache.workspace.source import Notebook, Source

MOST_PLACES = 10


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
        _about_notebook(source, lines) if isinstance(source, Notebook) else "",
        f"Unresolved merge conflict at lines {_places(conflicts)}." if conflicts else "",
        f"Parsing failed at lines {_places(unparsed)}; {consequence}." if unparsed else "",
        f"The encoding was guessed as {encoding}; characters outside ASCII may be wrong." if encoding else "",
    ]
    return join_present(" ", *sentences)


def _about_notebook(notebook: Notebook, lines: range | None) -> str:
    """Says what a notebook's line numbers mean, and names the cell, which Read and NotebookEdit go by."""
    numbering = "are its JSON's" if notebook.has_file_lines else "are not its JSON's, which joins lines"
    begun = bisect_right(notebook.cells, lines.start, key=lambda cell: cell.first) if lines else 0
    cell = (
        f", L{lines.start} in cell id {shortened(notebook.cells[begun - 1].name, 64)}"
        if lines and begun
        else ""
    )
    return f"A notebook's code{cell}; line numbers {numbering}."


def _overlapping(ranges: list[tuple[int, int]], first: int, last: int) -> list[tuple[int, int]]:
    return [(start, end) for start, end in ranges if start <= last and end >= first]


def _places(ranges: list[tuple[int, int]]) -> str:
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in ranges[:MOST_PLACES]]
    more = counted(len(ranges) - len(shown), "more place") if len(ranges) > len(shown) else ""
    return join_present(" and ", ", ".join(shown), more)
