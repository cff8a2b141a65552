"""Implements `get_file_detail`: the exact source of definitions, by name."""

from llmcache.errors import LlmcacheError, NotFound, Unparsable
from llmcache.features.reading.outline import definition_lines
from llmcache.features.references.links import LinkService, WorkspaceLinks
from llmcache.features.references.lookup import Ambiguous, Found, SymbolLookup, matching, place_of_symbol
from llmcache.features.references.related import calls_and_callers
from llmcache.features.summaries.service import SummaryService
from llmcache.index.doubts import doubts
from llmcache.index.replies import MODEL_LEGEND, REPLY_LIMIT, Reply
from llmcache.index.session import Session
from llmcache.model import FUNCTIONS, Outline, Summaries
from llmcache.phrases import counted, first_that_fit, join_present, shortened
from llmcache.syntax.names import split_name
from llmcache.syntax.patterns import find_definitions
from llmcache.workspace.source import Source

MAX_NAMES = 20
LONGEST_REQUEST = 4000
# About 3,000 tokens. Of a larger class, a reader wants a member or two.
LARGE_CLASS = 12_000


async def get_file_detail(
    link_service: LinkService, summaries: SummaryService, session: Session, *, symbol: str, path: str = ""
) -> Reply[object]:
    """Gives the source of each comma-separated name, with what it calls and who calls it."""
    names, links = _names_in(symbol), link_service.of(session.index)
    lookup = await SymbolLookup.of(session, links, path)
    if len(names) > 1 and lookup.parsed and matching(lookup.parsed.outline, "", symbol):
        names = [symbol]  # a heading with a comma in it
    parts: list[str] = []
    sources = []
    errors = []
    for name in names:
        room = REPLY_LIMIT - sum(map(len, parts))
        try:
            if room < 1000:
                parts.append(f"Reply limit reached. Ask for {name} in another call.")
            elif lookup.source and not lookup.parsed:
                parts.append(_by_pattern(session, lookup.source, name, room))
                sources.append(lookup.source)
            else:
                found = await lookup.find(name)
                parts.append(await _show(session, links, summaries, found, room))
                sources.append(found.parsed.source)
        except Ambiguous as candidates:
            parts.append(str(candidates))
        except NotFound as error:
            parts.append(str(error))
            errors.append(error)
    text = join_present("\n\n", *parts, lookup.notice)
    if len(errors) == len(names):
        raise NotFound(text)
    return Reply(text, {"text": text}, [source for source in sources if session.may_show(source.path)])


def _names_in(request: str) -> list[str]:
    names = list(
        dict.fromkeys(filter(None, (name.strip().removesuffix("()") for name in request.split(","))))
    )
    if not names:
        raise LlmcacheError("Name a symbol, such as Basket.add.")
    if len(names) > MAX_NAMES or len(request) > LONGEST_REQUEST:
        raise LlmcacheError(f"Ask for at most {MAX_NAMES} names, in {LONGEST_REQUEST:,} characters.")
    return names


async def _show(
    session: Session, links: WorkspaceLinks, summaries: SummaryService, found: Found, room: int
) -> str:
    source, outline = found.parsed.source, found.parsed.outline
    if not session.may_show(source.path):
        return "\n".join(
            first_that_fit(
                (place_of_symbol(session, source.path, outline.symbols[n]) for n in found.symbols), room
            )
        )
    parts: list[str] = []
    for done, number in enumerate(found.symbols):
        symbol = outline.symbols[number]
        heading = f"{place_of_symbol(session, source.path, symbol)} {symbol.qualified}"
        left = room - sum(map(len, parts))
        if left < 500:
            parts.append(f"Reply limit reached: {counted(len(found.symbols) - done, 'more definition')}.")
            break
        size = sum(map(len, source.lines[symbol.first - 1 : symbol.last]))
        is_large = size > LARGE_CLASS and symbol.kind not in FUNCTIONS
        if is_large and (members := [n for n, other in enumerate(outline.symbols) if other.parent == number]):
            parts.append(
                _member_list(outline, summaries.cache.stored(found.parsed), heading, number, members, left)
            )
        else:
            parts.append(f"{heading}\n{_numbered(source, symbol.first, symbol.last, left)}")
        if (doubt := doubts(source, outline, range(symbol.first, symbol.last + 1))) not in parts:
            parts.append(doubt)
    namesakes = {s.qualified for s in outline.symbols if s.name == found.first.name} - {found.first.qualified}
    if namesakes and found.first.qualified == found.first.name:
        parts.append(shortened(f"Also in this file: {', '.join(sorted(namesakes))}", 300))
    return join_present("\n", *parts, await calls_and_callers(session, links, found.parsed, found.symbols[0]))


def _member_list(
    outline: Outline, summaries: Summaries, heading: str, owner: int, members: list[int], room: int
) -> str:
    lines, shed = definition_lines(outline, [owner, *members], summaries, min(room, LARGE_CLASS / 2))
    shown = first_that_fit(lines, room)
    cut = f"{counted(len(lines) - len(shown), 'member')} past the reply limit" if shown != lines else ""
    advice = join_present("; ", "Ask for them by name", shed, cut, MODEL_LEGEND if summaries.symbols else "")
    return "\n".join([f"{heading} is large, so here are its members. {advice}.", *shown])


def _numbered(source: Source, first: int, last: int, room: int) -> str:
    lines = [f"{number}\t{line}" for number, line in enumerate(source.lines[first - 1 : last], first)]
    shown = first_that_fit(lines, room)
    if len(shown) < len(lines):
        advice = f"Reply limit reached. Read lines {first + len(shown)}-{last} of the file for the rest."
        shown += [advice] if shown else [shortened(lines[0], min(room, 2000)), advice]
    return "\n".join(shown)


def _by_pattern(session: Session, source: Source, name: str, room: int) -> str:
    path = session.shown(source.path)
    try:
        ranges = find_definitions(source.text, split_name(name)[-1])[:5]
    except Unparsable as reason:
        raise NotFound(f"{name} was not found in {path}: {reason}.") from None
    if not ranges:
        raise NotFound(f"{name} was not found in {path}, which has no outline, by a pattern search.")
    heading = f"{path} has no outline. A pattern search for {name} found this; its ends are a guess."
    if not session.may_show(source.path):
        return "\n".join([heading, *(f"L{first}-{last}" for first, last in ranges)])
    text = "\n…\n".join(_numbered(source, *lines, room // len(ranges)) for lines in ranges)
    return join_present("\n", heading, text, doubts(source, None))
