"""Words the lines of a repository's map that say where it starts, and how to build and test it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from llmcache.errors import LlmcacheError
from llmcache.features.reading.build_files import READERS, Build, read_build_file
from llmcache.index.session import Session
from llmcache.index.terms import name_key
from llmcache.model import FUNCTIONS, Outline
from llmcache.phrases import labelled_list
from llmcache.tasks import yield_to_requests

LONGEST_LINE = 240
MAIN_FUNCTIONS = ("main", "Main")
# Entry points with no such function.
MAIN_FILES = ("/__main__.py", "/main.swift", "/Program.cs", "/src/lib.rs")
# Programs that serve the project's development, and are not what it makes.
_AUXILIARY = re.compile(
    r"(?:^|/)(?:bench(?:es|marks?)?|examples?|samples?|demos?|docs?|book|fuzz|scripts|test-[^/]*)/"
    r"|(?:^|/)(?:test\.\w+|build\.rs)$|Benchmark\.\w+$"
)


async def entry_and_build_lines(session: Session, weights: Mapping[str, float]) -> list[str]:
    """Reads the build files at the root. `weights` has the importance of each file that may be named."""
    builds, broken = await _builds(session)
    entries = {}
    for name, start in (entry for build in builds for entry in build.entries):
        path = start and os.path.normpath(start)
        if not path.startswith("../") and session.may_name(path):
            place = f"`{session.shown(path) if path in weights else path}`" if path else ""
            entries[path or name] = f"`{name}` ({place})" if name and place else place or f"`{name}`"
    for path in sorted(await _programs(session, weights), key=lambda path: (-weights[path], path)):
        entries.setdefault(path, f"`{session.shown(path)}`")
    commands = dict.fromkeys(f"`{command}`" for build in builds for command in build.commands)
    lists = {"Entry points": entries.values(), "Build and test": commands, "Not understood": broken}
    return [labelled_list(label, list(names), LONGEST_LINE) for label, names in lists.items() if names]


async def _builds(session: Session) -> tuple[list[Build], list[str]]:
    """Reads the build files that may be shown. Also returns the names of those that are broken."""
    names = {path for path in session.index.workspace.listing.files if "/" not in path}
    builds, broken = [], []
    for pattern, reader in READERS.items():
        name = min(filter(re.compile(pattern).fullmatch, names), default="")
        if name and session.may_show(name):
            with suppress(LlmcacheError):
                if build := read_build_file(reader, (await session.read(session.absolute(name))).text, names):
                    builds.append(build)
                else:
                    broken.append(name)
    return builds, broken


async def _programs(session: Session, weights: Mapping[str, float]) -> set[str]:
    """Finds the project's own source files at which a program or a library starts."""
    search = await session.index.search_index()
    found = {search.files.get(path) for path in weights if f"/{path}".endswith(MAIN_FILES)}
    for file in [file for name in MAIN_FUNCTIONS for file in search.postings(name_key(name))]:
        await yield_to_requests()
        is_candidate = file.role == "source" and file.path in weights and file.path in session.index.files
        if is_candidate and session.may_show(file.path) and _has_main(session.index.outline(file.path)):
            found.add(file)
    return {
        file.path for file in found if file and file.role == "source" and not _AUXILIARY.search(file.path)
    }


def _has_main(outline: Outline) -> bool:
    """Tells whether a file has a function `main`, or is all classes and one has a method of that name."""
    has_functions = any(each.kind == "function" and each.parent < 0 for each in outline.symbols)
    return any(
        each.name in MAIN_FUNCTIONS and each.kind in FUNCTIONS and (each.parent < 0 or not has_functions)
        for each in outline.symbols
    )
