"""Gathers every occurrence of one name in a workspace, the likeliest files first."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice

from llmcache.errors import LlmcacheError
from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.family import Family
from llmcache.features.references.finder import LeftOut, Reference, ReferenceFinder
from llmcache.features.references.links import files_defining
from llmcache.features.references.mentions import mentions
from llmcache.features.references.open_file import OpenFile
from llmcache.index.doubts import doubts
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.syntax.languages import ImportRules, import_rules, language_for
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import is_in_folder
from llmcache.workspace.source import Source

MAX_USES = 50_000
# Keeps two parser workers busy, and leaves the others to hover.
FILES_AT_ONCE = 2


@dataclass
class Survey:
    """All that was found of one name. Its paths are relative to the workspace."""

    name: str
    target: Definition | None
    references: list[Reference] = field(default_factory=list)
    """In code: the definitions that belong together, and their certain and possible uses."""
    mentions: list[Reference] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    unexamined: list[str] = field(default_factory=list)
    """The files that hold the name, but for which time or room ran out."""
    unsearched: list[tuple[str, str]] = field(default_factory=list)
    """The text files that could not be searched at all, with the reasons."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By path, what is uncertain about a file's lines that hold the name."""


async def survey(
    session: Session,
    resolver: DiskResolver,
    name: str,
    target: Definition | None,
    *,
    place: str,
    first: str,
    deadline: float,
) -> Survey:
    """Surveys the files in `place`, and lists those in `first` before the others."""
    links, search, result = resolver.links, await session.index.search_index(), Survey(name, target)
    other_files = asyncio.ensure_future(session.index.other_files_holding(name))
    finder = ReferenceFinder(
        session, resolver, name, target and await family_of(resolver, target), most=MAX_USES
    )
    near, home = (links.files_that_can_use(target.file, name), target.file.path) if target else (set(), "")

    def is_wanted(path: str) -> bool:
        return (is_in_folder(path, place) or path == home) and session.may_name(path)

    def order(path: str) -> tuple[object, ...]:
        return path != home, not is_in_folder(path, first), -links.role_weight(path), path not in near, path

    holders = filter(is_wanted, {path for each in finder.aliases for path in search.files_using(each)})
    queue = deque(sorted(holders, key=lambda path: (path != home and path not in near, order(path))))
    found: dict[str, list[Reference]] = {}
    followed = set()
    while queue and time.monotonic() < deadline and finder.room >= 0:
        batch = [queue.popleft() for _ in range(min(FILES_AT_ONCE, len(queue)))]
        for path, file in zip(
            batch, await asyncio.gather(*(_code(finder, path) for path in batch)), strict=True
        ):
            finder.left_out = (
                [each for each in finder.left_out if each.path != path] if path in found else finder.left_out
            )
            before, is_new = len(finder.left_out), path not in found
            found[path] = await finder.references(file) if file else []
            if finder.room < 0:
                queue.appendleft(path)
            elif is_new:
                known = {(each.line, each.column) for each in (*found[path], *finder.left_out[before:])}
                await _add_mentions(session, result, file.parsed.source if file else path, known)
                if file and (doubt := _doubt_about(name, file.parsed)):
                    result.doubts[path] = doubt
        while finder.renamers:
            file, alias = finder.renamers.pop()
            if (file.path, alias) not in followed:
                followed.add((file.path, alias))
                users = links.files_that_can_use(file, "" if alias == "default" else alias) - set(queue)
                queue += sorted(filter(session.may_name, users))
    others = await other_files
    for path in filter(is_wanted, others.paths):
        if time.monotonic() < deadline and len(result.mentions) < MAX_USES:
            await _add_mentions(session, result, path, set())
        else:
            queue.append(path)
    kept = sorted((path for path in found if is_in_folder(path, place)), key=order)
    result.references = [each for path in kept for each in found[path]]
    result.left_out = [each for each in finder.left_out if is_in_folder(each.path, place)]
    result.mentions = [each for each in result.mentions if is_in_folder(each.path, place)]
    result.mentions.sort(key=lambda each: (each.role == "comment", order(each.path)))
    result.unexamined += queue
    result.unsearched += [(path, reason) for path, reason in others.unsearched if is_wanted(path)]
    return result


async def family_of(resolver: DiskResolver, target: Definition) -> Family:
    """Finds a definition's relatives among all those of its name."""
    namesakes = []
    for path in files_defining(resolver.links.search, target.name) if resolver.links.search else ():
        if import_rules(language_for(path)) == target.file.rules and (file := await resolver.open(path)):
            namesakes += file.named(target.name)
        await yield_to_requests()
    return Family(target, namesakes)


async def _code(finder: ReferenceFinder, path: str) -> OpenFile | None:
    """Opens a file with its uses, unless its code cannot mean the target."""
    rules = finder.family.target.file.rules if finder.family else ImportRules()
    # What has no rules of its own, such as a Protobuf message, may be used from any language.
    if rules != ImportRules() and (language := language_for(path)) and import_rules(language) != rules:
        return None
    file = await finder.resolver.open(path)
    return file and await finder.resolver.with_uses(file)


async def _add_mentions(
    session: Session, result: Survey, file: Source | str, known: set[tuple[int, int]]
) -> None:
    path = file if isinstance(file, str) else file.path
    try:
        source = (
            await session.read(session.absolute(path), for_places=True) if isinstance(file, str) else file
        )
        result.mentions += islice(mentions(session, source, result.name, known), MAX_USES + 1)
    except LlmcacheError:
        result.unexamined.append(path)
    if len(result.mentions) > MAX_USES:
        result.unsearched.append((path, f"past {MAX_USES:,} occurrences"))
    await yield_to_requests()


def _doubt_about(name: str, parsed: Parsed) -> str:
    """Says what is doubtful about the first line that holds a name and is in any doubt."""
    source, outline = parsed.source, parsed.outline
    if not doubts(source, outline):
        return ""
    lines = (range(number, number + 1) for number, text in enumerate(source.lines, 1) if name in text)
    return next(filter(None, (doubts(source, outline, line) for line in lines)), "")
