"""Tells which installed package a path is in, and reads its files although git ignores them."""

import asyncio
import glob
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from llmcache.index.session import Session
from llmcache.phrases import join_present
from llmcache.syntax.languages import ImportRules, import_rules
from llmcache.workspace.small_files import read_if_there
from llmcache.workspace.source import Source

_VERSION = re.compile(r"\w[\w.+!-]{0,60}")


class Layout(NamedTuple):
    """How one language's packages are installed."""

    language: str
    holders: tuple[str, ...]
    """Globs for the folders of packages, from any folder above an importer, the likeliest first."""
    package: re.Pattern[str]
    """Matches a path up to the end of its package's name."""
    markers: tuple[str, ...]
    """Templates, on that match, for the files of which one shows that an installer made it."""
    declarations: tuple[str, ...]
    """The endings of a module that has types and no code."""
    stubs: Callable[[str], str]
    """Names the separate package that may hold a package's declarations."""
    release: Callable[[str, "Package"], tuple[str, str]]
    """Finds the name under which a package is published, and its version. It blocks."""

    @property
    def rules(self) -> ImportRules:
        return import_rules(self.language)


class Package(NamedTuple):
    """An installed package, as one of its paths shows it."""

    layout: Layout
    folder: str
    """For a package that is a single module, that file."""
    name: str
    path: str
    """The file or folder in it that was asked about."""

    @property
    def holder(self) -> str:
        return self.folder.removesuffix(f"/{self.name}")


def layout_for(rules: ImportRules) -> Layout | None:
    return next((layout for layout in LAYOUTS if layout.rules == rules), None)


def package_at(root: str, path: str) -> Package | None:
    """Finds the package that holds a workspace-relative path whose links are resolved."""
    for layout in LAYOUTS:
        found = layout.package.match(path)
        if found and any(os.path.exists(f"{root}/{found.expand(each)}") for each in layout.markers):
            return Package(layout, found[0], found["name"], path)
    return None


async def read_file(session: Session, path: str, *, for_places: bool = False) -> Source:
    """Reads a file as the session does, and also one that git ignores if it is in an installed package."""
    return await session.read(path, for_places=for_places, despite_git=partial(package_at, session.root))


async def admit_path(session: Session, path: str) -> str:
    """Admits a path as the session does, and also one that git ignores if it is in an installed package."""
    return await session.admit(path, despite_git=partial(package_at, session.root))


async def package_label(session: Session, path: str) -> str:
    """Words a file's package and version. It is empty for the workspace's own files, and for hidden text."""
    package = package_at(session.root, path)
    if not package or not session.may_show(path):
        return ""
    name, version = await asyncio.to_thread(package.layout.release, session.root, package)
    return f"{join_present(' ', name, version if _VERSION.fullmatch(version) else '')} (installed package)"


def read_unless_linked(root: str, path: str) -> bytes:
    """Reads a file that is not to be shown, with no check of the policy. A link reads as empty."""
    absolute = os.path.join(root, path)
    return read_if_there(absolute) if os.path.realpath(absolute) == absolute else b""


def _npm_release(root: str, package: Package) -> tuple[str, str]:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        manifest = json.loads(read_unless_linked(root, f"{package.folder}/package.json"))
        return package.name, str(manifest["version"])
    return package.name, ""


def _python_release(root: str, package: Package) -> tuple[str, str]:
    """Finds the distribution that lists the path, since `yaml` is PyYAML's and `google` is several's."""
    module, listed = package.name.partition(".")[0], package.path.removeprefix(f"{package.holder}/")
    entry = re.compile(rb"(?m)^%b[,/]" % re.escape(os.fsencode(listed)))
    records = glob.glob("*.dist-info", root_dir=os.path.join(root, package.holder))
    for record in sorted(records, key=lambda each: module.lower() not in each.lower()):
        if entry.search(read_unless_linked(root, f"{package.holder}/{record}/RECORD")):
            name, _, version = record.removesuffix(".dist-info").partition("-")
            return name, version
    return module, ""


LAYOUTS = (
    Layout(
        "javascript",
        holders=("node_modules",),
        package=re.compile(r"(?:.*/)?node_modules/(?P<name>(?:@[^/]+/)?[^./@][^/]*)"),
        markers=(r"\g<0>/package.json",),
        declarations=(".d.ts", ".d.mts", ".d.cts", "/index.d.ts"),
        stubs=lambda name: "@types/" + name.removeprefix("@").replace("/", "__"),
        release=_npm_release,
    ),
    Layout(
        "python",
        holders=("site-packages", ".venv/lib/*/site-packages", "*/lib/*/site-packages"),
        package=re.compile(
            r"(?P<environment>(?:.*/)?)lib(?:64)?/[^/]+/site-packages/(?P<name>[\w-]+(?:\.pyi?)?)(?=/|$)"
        ),
        markers=(r"\g<environment>pyvenv.cfg", r"\g<environment>conda-meta"),
        declarations=("/__init__.pyi", ".pyi"),
        stubs=lambda name: f"{name}-stubs",
        release=_python_release,
    ),
)
