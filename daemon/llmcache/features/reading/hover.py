"""Finds what an editor shows for the name under the pointer, without waiting for a model or the index."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from llmcache.features.reading.folder_map import folder_doc
from llmcache.features.references.definitions import Definition, Target, module_at
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.links import LinkService, OpenFile, WorkspaceLinks
from llmcache.features.summaries.service import SummaryService
from llmcache.index.doubts import doubts
from llmcache.index.edits import Analysis
from llmcache.index.session import Session
from llmcache.index.terms import split_words
from llmcache.model import FUNCTIONS, Symbol, Use
from llmcache.phrases import counted

EXAMPLES = 3
# Each takes some 10 microseconds, and a few callers are all that is shown.
USES_EXAMINED = 12


@dataclass
class Hover:
    """What is known of a name. All of its text is plain, and may be anyone's: escape it."""

    line: int
    column: int
    end_column: int
    path: str
    """The file that holds the definition, or the imported file. A package's folder ends with a slash."""
    symbol: Symbol | None = None
    """None for an imported module."""
    summary: str = ""
    """The symbol's model-written summary."""
    file_summary: str = ""
    """The file's model-written summary."""
    file_doc: str = ""
    usage: str = ""
    """A sentence or two on how widely it is used, and by whom."""
    doubt: str = ""
    """What is uncertain about the definition's text."""


async def hover(
    link_service: LinkService,
    summary_service: SummaryService,
    session: Session,
    text: Analysis,
    line: int,
    column: int,
) -> Hover | None:
    """Describes the name at a position. Lines count from 1, and columns count code points from 0."""
    parsed, uses = text
    resolver = DiskResolver(session, link_service.of(session.index), parsed)
    file = await resolver.open(parsed.source.path)
    assert file
    target, start, end = await _under_pointer(resolver, file, uses, line, column)
    if not target:
        return None
    result = Hover(line, start, end, target if isinstance(target, str) else target.file.path)
    if result.path.endswith("/"):
        if session.index.workspace.policy.refusal_reason(result.path):
            return None
        result.file_summary = await summary_service.cache.of_folder(session.index, result.path[:-1])
        result.file_doc = folder_doc(session, result.path[:-1])
    elif home := await resolver.open(result.path):
        summaries = summary_service.cache.stored(home.parsed)
        result.file_summary, result.file_doc = summaries.file, home.outline.doc
        own = (
            range(target.symbol.first, target.symbol.last + 1) if isinstance(target, Definition) else range(0)
        )
        result.doubt = doubts(home.parsed.source, home.outline, own)
    else:
        return None
    if isinstance(target, Definition):
        result.symbol, result.summary = target.symbol, summaries.symbols.get(target.number, "")
        elsewhere = _elsewhere(resolver.links, target, file.path) if resolver.links.is_whole else ""
        result.usage = f"{await _here(resolver, file, uses, target)} {elsewhere}".strip()
    elif importers := resolver.links.graph.importers.get(target):
        result.usage = f"Imported by {counted(len(importers), 'file')}."
    return result


async def _under_pointer(
    resolver: DiskResolver, file: OpenFile, uses: Sequence[Use], line: int, column: int
) -> tuple[Target, int, int]:
    lines = file.parsed.source.lines
    if 0 < line <= len(lines) and (written := module_at(file.outline, line, lines[line - 1], column)):
        return await resolver.module(file, written[0], line), written[1], written[2]
    if before := bisect_right(uses, (line, column), key=lambda use: (use.line, use.column)):
        use = uses[before - 1]
        if use.line == line and column < use.column + len(use.name):
            return await resolver.resolve(file, use), use.column, use.column + len(use.name)
    for number, symbol in enumerate(file.outline.symbols):
        if symbol.name_line == line and 0 <= column - symbol.name_column < len(symbol.name):
            return Definition(file, number), symbol.name_column, symbol.name_column + len(symbol.name)
    return None, 0, 0


async def _here(resolver: DiskResolver, file: OpenFile, uses: Sequence[Use], target: Definition) -> str:
    """Names the definitions in the hovered file that are established to use it."""
    name = target.symbol.name
    users: dict[str, None] = {}
    for use in islice((use for use in uses if use.name == name and use.role != "import"), USES_EXAMINED):
        if (scopes := file.around(use.line)) and target.is_same(await resolver.resolve(file, use)):
            users[scopes[0].symbol.qualified] = None
    shown = list(users)[:EXAMPLES]
    others = " and others" if len(users) > EXAMPLES else ""
    return f"Used here by {', '.join(shown)}{others}." if users else ""


def _elsewhere(links: WorkspaceLinks, target: Definition, hovered: str) -> str:
    """Counts the other files that could use it and hold its name. Judging their uses would take too long."""
    is_local = target.parent and target.parent.symbol.kind in FUNCTIONS
    if is_local or target.symbol.kind == "section" or not split_words(target.symbol.name):
        return ""
    paths = links.files_that_can_use(target.file, target.symbol.name) - {hovered}
    examples = ", ".join(links.most_important(paths, EXAMPLES)) + (", …" if len(paths) > EXAMPLES else "")
    return f"Named in {counted(len(paths), 'more file')}: {examples}" if examples else ""
