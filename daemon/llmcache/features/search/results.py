"""Defines a search's results, and writes them as text."""

from msgspec import Struct

from llmcache.features.search.other_texts import FoundText
from llmcache.index.replies import MODEL_LEGEND, MODEL_MARK
from llmcache.phrases import counted, join_present

GAP = "…"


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
    source: dict[int, str] = {}
    """Some or all of its lines, by number, in order."""
    related: list[str] = []
    """Lines on its members, its calls, its callers and its tests."""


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
    texts: list[FoundText] = []
    """The matching files that are not sources."""
    leading_texts: int = 0
    """How many of `texts` come before `files`."""
    chains: list[str] = []
    """The calls that lead from one hit to another."""


def results_text(results: Results) -> str:
    lines = [line for text in results.texts[: results.leading_texts] for line in text_lines(text)]
    for file in results.files:
        lines += [file_line(file), *(line for hit in file.hits for line in hit_lines(hit))]
        lines.append(file.doubt and f"  {file.doubt}")
    lines += [line for text in results.texts[results.leading_texts :] for line in text_lines(text)]
    lines += [f"Call chain: {chain}" for chain in results.chains]
    notes = [note for file in results.files for note in (file.note, *(hit.note for hit in file.hits))]
    legend = f"{MODEL_LEGEND}." if any(note.startswith(MODEL_MARK) for note in notes) else ""
    return join_present("\n", *lines, join_present(" ", *results.notices, legend), results.remembered)


def file_line(file: FoundFile) -> str:
    role = "" if file.role == "source" else f" ({file.role})"
    return join_present(": ", file.path + role, file.note)


def hit_lines(hit: Hit) -> list[str]:
    related = [f"  {line}" for line in hit.related]
    if hit.source:
        # The source says all that the signature would, and all that a docstring in it does.
        is_said = any(hit.note.rstrip("…")[:30] in line for line in hit.source.values())
        heading = join_present(": ", f"  L{hit.first}-{hit.last} {hit.symbol}", "" if is_said else hit.note)
        return [heading if hit.symbol else "", *_source_lines(hit), *related]
    if not hit.symbol:
        return [f"  {hit.line}: {hit.text}" if hit.text else f"  L{hit.first}-{hit.last}"]
    definition = join_present(": ", f"  L{hit.first}-{hit.last} {hit.signature}", hit.note)
    return [definition, hit.text and f"    {hit.line}: {hit.text}", *related]


def text_lines(text: FoundText) -> list[str]:
    more = f", {counted(text.more_lines, 'more matching line')}" if text.more_lines else ""
    lines = [f"{text.path} ({text.role}{more})"]
    for line in text.lines:
        lines += [line.key and f"  {line.key}", f"{line.number}\t{line.text}".rstrip("\t")]
    return lines


def _source_lines(hit: Hit) -> list[str]:
    lines, following = [], min(hit.source)
    for number, text in hit.source.items():
        lines += [GAP] * (number > following) + [f"{number}\t{text}"]
        following = number + 1
    return lines + [GAP] * (bool(hit.symbol) and following <= hit.last)
