"""Implements `search_code`: ranks files, and picks the definitions and lines that show why."""

from contextlib import suppress
from typing import NamedTuple

from llmcache.errors import LlmcacheError
from llmcache.features.notes.recall import notes_for
from llmcache.features.notes.store import Notes
from llmcache.features.reading.outline import LONGEST_NOTE, note_of
from llmcache.features.search.matches import OUTSIDE, Match, excerpt, find_matches, lines_by_worth
from llmcache.features.search.other_texts import search_texts
from llmcache.features.search.query import MAX_CHARACTERS, SearchQuery, parse_query
from llmcache.features.search.ranking import Ranking, rank
from llmcache.features.search.results import FoundFile, Hit, Results, file_line, hit_lines, results_text
from llmcache.features.summaries.cache import SummaryCache
from llmcache.index.doubts import doubts
from llmcache.index.inverted import SearchableFile
from llmcache.index.parsing import Parsed
from llmcache.index.replies import MODEL_MARK, Reply
from llmcache.index.session import Session
from llmcache.model import Summaries, Symbol
from llmcache.phrases import counted, shortened
from llmcache.syntax.names import TITLED
from llmcache.workspace.roots import is_in_folder
from llmcache.workspace.source import Source

DEFAULT_FILES = 5
# Keeps the longest reply under what Claude Code would spill to a file.
MAX_FILES = 50
# Every file shows its best match. Others are added, best first, up to this much for each file asked for.
CHARACTERS_PER_FILE = 440
# More from one file is an outline, which `understand_file` gives better.
MAX_HITS_PER_FILE = 6
# A further match must be worth this share of the best file's best, or it is padding.
WEAKEST_EXTRA = 0.2
# Of a signature, and of a matching line.
LONGEST_CODE = 120


async def search_code(
    cache: SummaryCache,
    notes: Notes,
    session: Session,
    *,
    query: str,
    path: str = "",
    limit: int = DEFAULT_FILES,
) -> Reply[Results]:
    """Searches the workspace, or the folder or file `path`, for `limit` files and the notes on them."""
    results, sources = await find_code(cache, session, query, path, limit)
    hits = {file.path: file.hits for file in results.files}
    shown = {each.path: [hit.line for hit in hits[session.shown(each.path)]] for each in sources}
    results.remembered = await notes_for(notes, session, query, shown)
    return Reply(results_text(results), results, sources)


async def find_code(
    cache: SummaryCache, session: Session, query: str, path: str, limit: int
) -> tuple[Results, list[Source]]:
    """Returns a search's results, and the files that they quote."""
    if limit < 1:
        raise LlmcacheError(f"limit is the number of files to show: give 1 to {MAX_FILES}.")
    asked, limit = parse_query(query), min(limit, MAX_FILES)
    workspace_index = session.index
    folder = await session.existing(path)
    unfinished = await session.fresh()
    await cache.make_searchable(session.index)

    def is_wanted(path: str) -> bool:
        return is_in_folder(path, folder) and session.may_name(path)

    is_narrowed = folder or session.access
    ranking = rank(await workspace_index.search_index(), asked, limit, is_wanted if is_narrowed else None)
    digests = {file: workspace_index.files[file.path].digest for file in ranking.files}
    opened = {}
    for file, digest in digests.items():
        # A file that changed a moment ago is only named: its old line numbers would be wrong.
        with suppress(LlmcacheError):
            parsed = await session.parse(session.absolute(file.path), for_places=True)
            if parsed.source.digest == digest:
                matches = find_matches(file, asked, ranking.needles, parsed.source.text, parsed.outline)
                summaries = cache.indexed(session.index, file.path)
                opened[file] = _Opened(parsed, summaries, matches, session.may_show(file.path))
    files = _fill(asked, ranking, opened, CHARACTERS_PER_FILE * limit)
    for found in files:
        found.path = session.shown(found.path)
    where = session.shown(folder) if folder else "the workspace"
    texts = await search_texts(session, asked, is_wanted if is_narrowed else None, limit)
    for text in texts.files:
        text.path = session.shown(text.path)
    ranking = ranking._replace(name_is_absent=ranking.name_is_absent and not texts.has_exact)
    notices = [unfinished]
    if files or not texts.files:
        notices += _notices(asked, ranking, where, len(workspace_index.skipped))
    results = Results(files, ranking.matching, list(filter(None, notices)), texts=texts.files)
    return results, [each.parsed.source for each in opened.values() if each.is_shown] + texts.sources


class _Opened(NamedTuple):
    parsed: Parsed
    summaries: Summaries
    matches: list[Match]
    is_shown: bool
    """If not, only its line numbers are."""


def _fill(
    query: SearchQuery, ranking: Ranking, opened: dict[SearchableFile, _Opened], room: int
) -> list[FoundFile]:
    """Gives each file its best match, then adds the next best of any file while there is room."""
    found = {
        file: FoundFile(file.path, file.role, _file_note(opened.get(file)), []) for file in ranking.files
    }
    room -= sum(len(file_line(each)) for each in found.values())
    best = max(ranking.files.values(), default=1)
    # Squared, so that a clear winner gets most of the room. Beside a definition, mere uses get little.
    shares = {
        file: float(file in ranking.defining) if ranking.defining else (score / best) ** 2
        for file, score in ranking.files.items()
    }
    queue = [
        (place > 0, match.strength * shares[file], file, match)
        for file, each in opened.items()
        for place, match in enumerate(each.matches[:MAX_HITS_PER_FILE])
    ]
    for is_extra, worth, file, match in sorted(queue, key=lambda entry: (entry[0], -entry[1])):
        lines = [match.line] if match.line else lines_by_worth(file, match.symbol, ranking.needles)
        hit = _hit(query, opened[file], match.symbol, lines)
        room -= sum(map(len, hit_lines(hit)))
        if is_extra and (room < 0 or worth < WEAKEST_EXTRA):
            break
        found[file].hits.append(hit)
        parsed = opened[file].parsed
        found[file].doubt = found[file].doubt or doubts(
            parsed.source, parsed.outline, range(hit.first, hit.last + 1)
        )
    return list(found.values())


def _file_note(opened: _Opened | None) -> str:
    if opened is None:
        return "changed during this search"
    if not opened.is_shown:
        return ""
    summary = opened.summaries.file
    return shortened(MODEL_MARK + summary if summary else opened.parsed.outline.doc, LONGEST_NOTE)


def _hit(query: SearchQuery, opened: _Opened, number: int, lines: list[int]) -> Hit:
    texts = ((line, excerpt(opened.parsed.source.lines[line - 1], query, LONGEST_CODE)) for line in lines)
    if number == OUTSIDE:
        line, text = next(texts)
        return Hit("", line, line, "", "", line, text if opened.is_shown else "")
    symbol = opened.parsed.outline.symbols[number]
    if not opened.is_shown:
        return Hit("", symbol.first, symbol.last, "", "", symbol.name_line, "")
    note = shortened(note_of(symbol, opened.summaries.symbols.get(number)), LONGEST_NOTE)
    unseen = (
        (line, text)
        for line, text in texts
        if symbol.kind in ("constant", "field")
        or (line != symbol.name_line and text.strip(",") not in symbol.parameters)
    )
    line, text = next(unseen, (symbol.name_line, ""))
    if text.strip("\"'#/*-, ") in note:
        text = ""
    signature = shortened(_signature(symbol), LONGEST_CODE)
    return Hit(symbol.qualified, symbol.first, symbol.last, signature, note, line, text)


def _signature(symbol: Symbol) -> str:
    """Writes a signature with its owners, so that the name can be handed to `get_file_detail`."""
    if symbol.parent < 0 or symbol.kind in ("section", *TITLED) or not symbol.label.endswith(symbol.name):
        return symbol.signature
    return symbol.label.removesuffix(symbol.name) + symbol.qualified + symbol.parameters


def _notices(query: SearchQuery, ranking: Ranking, where: str, skipped: int) -> list[str]:
    notices = []
    if query.shortened:
        notices.append(f"Only the query's first and last {MAX_CHARACTERS // 2:,} characters were used.")
    unshown = ranking.matching - len(ranking.files)
    if not ranking.files:
        notices.append(
            f"Nothing in {where} matches. Only source files "
            f"are searched{f', and {skipped:,} were skipped (see `llmcache status`)' if skipped else ''}."
        )
    elif ranking.name_is_absent:
        notices.append(
            f"No file searched holds {shortened(query.name, LONGEST_CODE)}; these hold parts of it."
        )
    elif len(ranking.defining) > len(ranking.files):
        notices.append(f"Best {len(ranking.files)} of {len(ranking.defining):,} files that define it.")
    elif unshown:
        notices.append(f"Best {len(ranking.files)} of {counted(ranking.matching, 'matching file')}.")
    return notices
