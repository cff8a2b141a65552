"""Implements `understand_package`: what a folder holds, the most important first, within a budget."""

import math
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from llmcache.errors import LlmcacheError
from llmcache.features.reading.entry_points import entry_and_build_lines
from llmcache.features.reading.file import understand_file
from llmcache.features.reading.key_symbols import key_symbols
from llmcache.features.references.links import LinkService, WorkspaceLinks
from llmcache.features.summaries.service import SummaryService
from llmcache.index.replies import MODEL_LEGEND, MODEL_MARK, Reply
from llmcache.index.session import Session
from llmcache.index.workspace_index import IndexedFile
from llmcache.model import Outline
from llmcache.phrases import counted, join_present, labelled_list, shortened
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import is_in_folder

# About 1,500 tokens, however large the folder.
LARGEST_BUDGET = 6000
# Saving less than this would cost a call.
SMALLEST_BUDGET = 500
SHARE = 0.045
# The part of the budget that is kept for naming what has no line of its own.
SHARE_FOR_THE_REST = 0.2
LONGEST_NOTE = 200
NAMES_PER_LINE = 4
# A subfolder with this much of the weight, such as `src`, says more when it is opened.
SHARE_TO_OPEN = 0.3
# Of the files inside subfolders, only the first few are worth their lines.
DEEPER_FILES = 15
# Files whose docs describe their folder.
FOLDER_DOC_FILES = (
    *("README.md", "Readme.md", "readme.md", "__init__.py", "doc.go", "lib.rs", "mod.rs"),
    *("index.ts", "index.js", "package-info.java"),
)
# A package's one-line description says more than its README's first sentence, which is often news.
MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml", "composer.json")
_DESCRIPTION = re.compile(r'(?m)^(?:\t| {0,4})"?description"? *[:=] *"((?:[^"\\\n]|\\.)+)"')


@dataclass
class MapEntry:
    """A file, or a subfolder, whose path ends with a slash."""

    path: str
    files: list[str]
    """The most important first."""
    weight: float


async def understand_package(
    link_service: LinkService, summaries: SummaryService, session: Session, *, path: str
) -> Reply[object]:
    """Maps a folder. Given a file, it outlines that."""
    index, links = session.index, link_service.of(session.index)
    folder = await session.admit(path)
    if not index.workspace.is_folder(folder):
        return await understand_file(link_service, summaries, session, path=path)
    notice = await links.refresh(session)
    await summaries.write_folder_if_on(session, folder)
    purpose = await _purpose(session, summaries, folder)
    inside = {n: file for n, file in index.files.items() if is_in_folder(n, folder) and session.may_name(n)}
    weights = await _weights(links, inside)
    files = sorted(weights, key=lambda name: (-weights[name], name))
    opening = [] if folder else await entry_and_build_lines(session, weights)
    for_opening = sum(len(line) + 1 for line in opening)
    for_files = max(SMALLEST_BUDGET, int(sum(file.size for file in inside.values()) * SHARE))
    budget = min(LARGEST_BUDGET - for_opening, for_files)

    start = len(folder) + bool(folder)
    entries = _entries(start, files, weights, sum(weights.values()) * SHARE_TO_OPEN)
    entries.sort(key=lambda entry: (-links.role_weight(entry.files[0]), -entry.weight, entry.path))
    others = _other_files(session, folder, files)
    heading = join_present(
        ": ", f"{session.shown(folder)}/ ({counted(len(files), 'source file')}; {MODEL_LEGEND})", purpose
    )
    room = budget - len(heading) - len(notice) - 1
    for_others = min(sum(len(name) + 2 for name in others) + 30, budget // 15) if others else 0
    lines, left_out = await _described(
        partial(_line, session, summaries),
        entries,
        files,
        start,
        room - for_others,
        int(budget * SHARE_FOR_THE_REST),
    )
    for label, names, kept in (("Not described", left_out, for_others), ("Not indexed", others, 0)):
        if names:
            lines.append(labelled_list(label, names, room - kept - sum(map(len, lines)) - len(lines) - 1))
    if not any(f": {MODEL_MARK}" in line for line in [heading, *lines]):
        heading = heading.replace(f"; {MODEL_LEGEND}", "")
    text = join_present("\n", notice, heading, *opening, *lines)
    return Reply(
        text, {"path": folder, "purpose": purpose, "files": list(map(session.shown, files)), "text": text}
    )


def folder_doc(session: Session, folder: str) -> str:
    """Returns the first sentence of a folder's README, or of a file such as `__init__.py`."""
    own_name = folder.rpartition("/")[2]
    paths = (f"{folder}/{name}".lstrip("/") for name in (*FOLDER_DOC_FILES, f"{own_name}.go"))
    return shortened(next(filter(None, (_outline(session, path).doc for path in paths)), ""), LONGEST_NOTE)


async def _weights(links: WorkspaceLinks, files: dict[str, IndexedFile]) -> dict[str, float]:
    """Weighs each file by what depends on it, and by its size, or small tools would lead."""
    graph = links.graph

    def demand(importers: list[str]) -> float:
        return sum(map(links.role_weight, importers))

    of_package = {}
    weights = {}
    for path, file in files.items():
        await yield_to_requests()
        folder = path.rpartition("/")[0]
        if folder not in of_package:
            of_package[folder] = demand(graph.package_importers(path, file.language))
        users = max(demand(graph.importers.get(path, [])), demand(links.files_naming_type(path)))
        connections = users + (of_package[folder] + len(graph.imports.get(path, ()))) / 4
        weights[path] = links.role_weight(path) * math.sqrt((1 + connections) * file.size)
    return weights


def _entries(start: int, files: list[str], weights: dict[str, float], heavy: float) -> list[MapEntry]:
    """Lists the files and subfolders whose names begin at `start` in the paths."""
    groups = defaultdict(list)
    for name in files:
        groups[name[: name.find("/", start) + 1] or name].append(name)
    entries = []
    for path, inside in groups.items():
        own = [weights[name] for name in inside]
        is_most = len(inside) > 20 and sum(own) > heavy
        if path.endswith("/") and (len(groups) == 1 or len(inside) == 1 or is_most):
            entries += _entries(len(path), inside, weights, max(heavy, sum(own) * 0.6))
        else:
            # Squares, so that a hundred slight files do not outweigh one that matters.
            entries.append(MapEntry(path, inside, math.hypot(*own)))
    return entries


async def _described(
    describe: Callable[[MapEntry], Awaitable[str]],
    entries: list[MapEntry],
    files: list[str],
    start: int,
    room: int,
    for_the_rest: int,
) -> tuple[list[str], list[str]]:
    """Describes the entries that fit, then the main files inside them. Also returns the names left out."""
    lines: list[str] = []
    names = [entry.path[start:] for entry in entries]
    to_name = sum(len(name) + 2 for name in names)
    for entry in entries:
        line = await describe(entry)
        to_name -= len(entry.path) - start + 2
        if room - len(line) - 1 < min(for_the_rest, to_name and to_name + 30):
            return lines, names[len(lines) :]
        lines.append(line)
        room -= len(line) + 1
    shown = {entry.path for entry in entries}
    lines.append("Most important inside those folders:")
    room -= len(lines[-1]) + 1
    for path in [path for path in files[:DEEPER_FILES] if path not in shown]:
        line = await describe(MapEntry(path, [path], 0))
        room -= len(line) + 1
        if room < 0:
            break
        lines.append(line)
    return lines if len(lines) > len(entries) + 1 else lines[:-1], []


async def _line(session: Session, summaries: SummaryService, entry: MapEntry) -> str:
    if entry.path.endswith("/"):
        facts, note = counted(len(entry.files), "file"), await _purpose(session, summaries, entry.path[:-1])
        names = [name[len(entry.path) :] for name in entry.files[:NAMES_PER_LINE]]
        shown = NAMES_PER_LINE - 1
    elif not session.may_show(entry.path):
        return session.shown(entry.path)
    else:
        outline = _outline(session, entry.path)
        summary = summaries.cache.indexed(session.index, entry.path).file
        facts, note = counted(outline.lines, "line"), MODEL_MARK + summary if summary else outline.doc
        names = key_symbols(outline, session.index, await session.index.search_index())
        shown = NAMES_PER_LINE
    contents = ", ".join([*names[:shown], "…"] if len(names) > shown else names)
    about = join_present(" ", shortened(note, LONGEST_NOTE), f"[{contents}]" if names else "")
    return join_present(": ", f"{session.shown(entry.path)} ({facts})", about)


async def _purpose(session: Session, summaries: SummaryService, folder: str) -> str:
    """Says what a folder is for: by its summary, else its manifest, else its docs."""
    summary = await summaries.cache.of_folder(session.index, folder)
    # A folder's summary is made from those of the files in it.
    inside = (path for path in session.index.files if is_in_folder(path, folder))
    if summary and all(map(session.may_show, inside)):
        return MODEL_MARK + shortened(summary, 2 * LONGEST_NOTE)
    for path in (f"{folder}/{name}".lstrip("/") for name in MANIFESTS):
        if path in session.index.workspace.listing.files:
            with suppress(LlmcacheError):
                if described := _DESCRIPTION.search((await session.read(session.absolute(path))).text):
                    return shortened(described[1], LONGEST_NOTE)
    return folder_doc(session, folder)


def _outline(session: Session, path: str) -> Outline:
    is_shown = path in session.index.files and session.may_show(path)
    return session.index.outline(path) if is_shown else Outline(lines=0)


def _other_files(session: Session, folder: str, indexed: list[str]) -> list[str]:
    """Lists the folder's own files and subfolders that hold no indexed source. Dot-files come last."""
    start, workspace = len(folder) + bool(folder), session.index.workspace
    everything = (
        name for name in (*workspace.listing.files, *workspace.listing.skipped) if is_in_folder(name, folder)
    )
    names = {name[: name.find("/", start) + 1] or name for name in everything}
    names -= {name[: name.find("/", start) + 1] or name for name in indexed}
    served = (
        name[start:] for name in names if session.may_name(name) and not workspace.policy.refusal_reason(name)
    )
    return sorted(served, key=lambda name: (name.startswith("."), name))
