"""Defines a search's results, and writes them as text."""

from msgspec import Struct

from llmcache.index.replies import MODEL_LEGEND, MODEL_MARK
from llmcache.phrases import join_present


class Hit(Struct):
    """A definition, or with an empty `symbol` a line outside any. With no `text` either, a mere place."""

    symbol: str
    first: int
    last: int
    signature: str
    note: str
    line: int
    """Where it matched, or else where its name is."""
    text: str
    """The matching line, unless the signature or the note already shows it."""


class FoundFile(Struct):
    """A ranked file, with what it is for and its best matches."""

    path: str
    role: str
    note: str
    hits: list[Hit]
    doubt: str = ""
    """What is uncertain about its hits."""


class Results(Struct):
    files: list[FoundFile]
    matching_files: int
    notices: list[str]
    remembered: str = ""
    """The valid notes that match the query, or rest on the code that is shown."""


def results_text(results: Results) -> str:
    lines = []
    for file in results.files:
        lines += [file_line(file), *(line for hit in file.hits for line in hit_lines(hit))]
        lines.append(file.doubt and f"  {file.doubt}")
    notes = [note for file in results.files for note in (file.note, *(hit.note for hit in file.hits))]
    legend = f"{MODEL_LEGEND}." if any(note.startswith(MODEL_MARK) for note in notes) else ""
    return join_present("\n", *lines, join_present(" ", *results.notices, legend), results.remembered)


def file_line(file: FoundFile) -> str:
    role = "" if file.role == "source" else f" ({file.role})"
    return join_present(": ", file.path + role, file.note)


def hit_lines(hit: Hit) -> list[str]:
    if not hit.symbol:
        return [f"  {hit.line}: {hit.text}" if hit.text else f"  L{hit.first}-{hit.last}"]
    definition = join_present(": ", f"  L{hit.first}-{hit.last} {hit.signature}", hit.note)
    return [definition, f"    {hit.line}: {hit.text}"] if hit.text else [definition]
