"""Finds the definition, in an installed package, that a name given by a client stands for."""

import asyncio
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from llmcache.errors import LlmcacheError, NotFound
from llmcache.features.dependencies.packages import (
    LAYOUTS,
    Package,
    admit_path,
    layout_for,
    package_at,
    package_label,
    read_file,
    read_unless_linked,
)
from llmcache.features.dependencies.resolver import PackageResolver
from llmcache.features.references.definitions import Definition, OutlinedFile, Target
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.lookup import Found, SymbolLookup, matching
from llmcache.features.references.manifest_formats import joined
from llmcache.index.roles import is_test
from llmcache.index.session import Session
from llmcache.model import Import, Outline
from llmcache.phrases import counted, join_present
from llmcache.syntax.languages import import_rules, language_for
from llmcache.syntax.names import TITLED, split_name
from llmcache.syntax.provenance import is_generated_path, is_minified
from llmcache.tasks import yield_to_requests
from llmcache.workspace.roots import is_in_folder
from llmcache.workspace.source import MAX_FILE_BYTES

# Far more ways than a workspace has of importing one name.
MOST_IMPORTS = 30
# A search of a package by name reads this much text, and parses this many of the files that hold the name.
SEARCHED_BYTES, PARSED_FILES = 60 << 20, 25
_NAME = re.compile(r"[\w$@][\w$@/.#:-]*")


class Installed(NamedTuple):
    """What a name stands for in the installed packages."""

    found: list[Found]
    remark: str = ""


class _Start(NamedTuple):
    """An import that a name may start from, and the parts of the name that follow it."""

    file: OutlinedFile
    item: Import
    members: list[str]


async def lookup_in(session: Session, links: WorkspaceLinks, requested: str) -> SymbolLookup:
    """Prepares a lookup in a client's path, which may be inside an installed package."""
    path = await admit_path(session, requested)
    if not package_at(session.root, path):
        return await SymbolLookup.of(session, links, requested)
    if session.index.workspace.is_folder(path):
        return SymbolLookup(session, path)
    return await SymbolLookup.in_source(session, await read_file(session, requested, for_places=True))


async def find_installed(lookup: SymbolLookup, links: WorkspaceLinks, name: str) -> Installed | None:
    """Follows a name into the packages' code, or else their declarations. Raises NotFound if one lacks it."""
    session = lookup.session
    code, types = (PackageResolver(session, links, declarations=each) for each in (False, True))
    starts = await _starts(lookup, name) if _NAME.fullmatch(name) else []
    if exported := await _exported(session, code, starts, name):
        return exported
    declared = await _exported(session, types, starts, name)
    for file, item, members in starts:
        module = await code.module(file, item.module, item.line) if item.module else None
        if package := code.package_of(module) or code.package_of(file.path):
            names = [item.name] * (item.name not in ("", "default")) + members
            folder = lookup.path if is_in_folder(lookup.path, package.folder) else package.folder
            found, unread = await _search(session, code, package, folder, names)
            # Of several definitions with the name, none need be the one that is declared.
            if declared and len(found) != 1:
                return declared
            if found := [each for each in found if split_name(each.first.qualified) == names] or found:
                remark = join_present(" ", "The code was found by name, not through an export.", unread)
                return Installed([*(declared.found if declared else ()), *found], remark)
            where = await package_label(session, package.path) or session.shown(package.folder)
            where = where if folder == package.folder else f"{session.shown(folder)}, in {where}"
            raise NotFound(join_present(" ", f"{name} was not found in {where}.", unread))
    return declared


async def _starts(lookup: SymbolLookup, name: str) -> list[_Start]:
    """Lists the ways to read a name: from a package's folder, as a file uses it, or module first."""
    session, parts = lookup.session, split_name(name)
    first, *members = parts
    starts: dict[object, _Start] = {}
    importer = lookup.path if lookup.source else joined(lookup.path or _own_folder(session), "*")
    if not lookup.source and (package := package_at(session.root, lookup.path)):
        module = package.name if lookup.path == package.folder else "."
        inside = OutlinedFile(importer, package.layout.language, Outline(0))
        return [_Start(inside, Import(module, "", "", 0), members if first == package.name else parts)]
    for path, outline in await lookup.outlines_using(first):
        file = OutlinedFile(path, language_for(path), outline)
        items = [item for item in outline.imports if item.alias == first]
        if any(first in (each.module, *split_name(each.module)[:1]) for each in outline.imports):
            items.append(Import(first, "", "", 0))
        if lookup.source or (members and file.named(first)):  # A star import, or an inherited member.
            items.append(Import("", first, first, 0))
        for item in items if layout_for(file.rules) else ():
            # The projects of a monorepo may each have their own version of a package.
            place = path.split("/")[:-1][:2] if item.module[:1] not in ("", ".") else [path]
            starts.setdefault((item.module, item.name, *place), _Start(file, item, members))
        await yield_to_requests()
    imported = sorted(starts.values(), key=lambda each: each.item.module[:1] in ("", "."))
    # A package that no file imports can still be named.
    return imported[:MOST_IMPORTS] or [
        _Start(OutlinedFile(importer, layout.language, Outline(0)), Import(first, "", "", 0), members)
        for layout in LAYOUTS
    ]


def _own_folder(session: Session) -> str:
    folder = os.path.relpath(session.base, session.root)
    return "" if folder.startswith("..") else folder


async def _exported(
    session: Session, resolver: PackageResolver, starts: list[_Start], name: str
) -> Installed | None:
    """Follows each start through the packages' exports."""
    targets: list[Target] = []
    for file, item, members in starts:
        target = await resolver.imported(file, item)
        for member in members:
            target = await resolver.member_of_value(target, member, file)
        target = await resolver.called(target)
        targets += [target, await resolver.aliased(target)]
    found, modules = [], []
    for target in dict.fromkeys(filter(resolver.package_of, targets)):
        if isinstance(target, Definition) and (home := await resolver.open(target.file.path)):
            found.append(Found(home.parsed, [each.number for each in resolver.twins(target)]))
        elif isinstance(target, str) and await _is_served(session, target):
            label = await package_label(session, target)
            modules.append(join_present(" of ", f"{name} is the module {session.shown(target)}", label) + ".")
    return Installed(found, "\n".join(modules)) if found or modules else None


async def _is_served(session: Session, path: str) -> bool:
    with suppress(LlmcacheError):
        return bool(await admit_path(session, session.absolute(path)))
    return False


async def _search(
    session: Session, resolver: PackageResolver, package: Package, folder: str, names: list[str]
) -> tuple[list[Found], str]:
    """Finds a name's definitions in a package's code. Also says how many files were left unread."""
    if not names:
        return [], ""
    paths, unread = await asyncio.to_thread(_files_holding, session.root, package, folder, names[-1])
    found: dict[tuple[str, str], Found] = {}
    for path in paths[:PARSED_FILES]:
        if file := await resolver.open(path):
            for numbers in matching(file.outline, path, ".".join(names)):
                symbol = file.outline.symbols[numbers[0]]
                if symbol.kind not in TITLED:
                    # A package often holds each module several times, compiled for different loaders.
                    stem = os.path.basename(path).partition(".")[0]
                    found.setdefault((stem, symbol.qualified), Found(file.parsed, numbers))
    unread += len(paths[PARSED_FILES:])
    remark = f"Not searched: {counted(unread, 'file')}, minified or past the limit." if unread else ""

    def rank(each: Found) -> tuple[bool, ...]:
        is_built = is_generated_path(each.parsed.source.path.removeprefix(package.folder))
        return each.first.kind == "field", is_built

    best = min(map(rank, found.values()), default=())
    return [each for each in found.values() if rank(each) == best], remark


def _files_holding(root: str, package: Package, folder: str, name: str) -> tuple[list[str], int]:
    """Lists the code that holds a name, its likeliest definers first, and counts the files left unread."""
    word = re.escape(name)
    holds = re.compile(rf"{word}(?![\w$])")
    defines = re.compile(rf"(?:def|class|function|const|var) {word}\b|[. \t]{word}(?: = |\(.{{,200}}\{{\n)")
    ranked, room, unread = [], SEARCHED_BYTES, 0
    for path in _code_in(root, package, folder):
        with suppress(OSError):
            if (size := os.lstat(os.path.join(root, path)).st_size) > min(room, MAX_FILE_BYTES):
                unread += 1
                continue
            room -= size
            text = read_unless_linked(root, path).decode(errors="replace")
            if holds.search(text) and is_minified(text, text.count("\n")):
                unread += 1
            elif holds.search(text):
                ranked.append((not defines.search(text), "/src/" not in path, path.count("/"), size, path))
    return [each[-1] for each in sorted(ranked)], unread


def _code_in(root: str, package: Package, folder: str) -> Iterator[str]:
    """Yields the files of a package's language, but not its tests, its declarations or nested packages."""
    layout = package.layout
    for parent, folders, names in os.walk(os.path.join(root, folder)):
        folders[:] = sorted(each for each in folders if each not in layout.holders)
        for path in (os.path.relpath(os.path.join(parent, each), root) for each in sorted(names)):
            is_code = import_rules(language_for(path)) == layout.rules
            if is_code and not (path.endswith(layout.declarations) or is_test(path[len(package.folder) :])):
                yield path
