"""Finds the file, or the folder, that an import names. A folder's path ends with a slash."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple

from llmcache.features.references.manifests import LOCAL, Manifests, joined
from llmcache.workspace.roots import folders_above


class Rules(NamedTuple):
    """How a language's files find each other."""

    endings: tuple[str, ...] = ("",)
    """Tried in turn after a module's path."""
    separator: str = "/"
    reach: Literal["file", "folder", "workspace"] = "workspace"
    """Where a top-level name can be used with no import."""
    implicit_self: bool = False
    """A method may name the other members of its type bare."""
    manifests: tuple[str, ...] = ()
    has_search_path: bool = True
    """An import may start at any source folder, with no manifest to say so."""


_SCRIPTS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_SCRIPT = Rules(
    ("", *_SCRIPTS, *(f"/index{ending}" for ending in _SCRIPTS)),
    reach="file",
    manifests=(*LOCAL, "package.json"),
    has_search_path=False,
)
PYTHON = Rules(("/__init__.py", ".py", "/__init__.pyi", ".pyi", "/"), ".", "file")
RUST = Rules((".rs", "/mod.rs", "/lib.rs", "/main.rs"), "::", "file", False, ("Cargo.toml",), False)
C = Rules(implicit_self=True)
_JVM = Rules(("/",), ".", "folder", implicit_self=True)
RULES: Mapping[str | None, Rules] = defaultdict(
    Rules,
    {
        "python": PYTHON,
        "rust": RUST,
        **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT),
        **dict.fromkeys(("java", "kotlin", "scala"), _JVM),
        **dict.fromkeys(("c", "cpp"), C),
        **dict.fromkeys(("csharp", "swift"), Rules(("/",), ".", implicit_self=True)),
        "go": Rules(("/",), reach="folder", manifests=("go.mod",), has_search_path=False),
        "php": Rules(("/", ""), "\\", "folder", manifests=("composer.json",)),
        "ruby": Rules((".rb", ""), implicit_self=True),
        "lua": Rules((".lua", "/init.lua"), ".", "file"),
    },
)

SOURCE_FOLDERS = ("src", "lib", "include", "lua", "Sources")
_FRONT_PAGE = re.compile(
    r"(?:^|/)(?:__init__\.pyi?|index\.(?:d\.)?[cm]?[jt]sx?|(?:mod|lib|main)\.rs|init\.lua)$"
)
_SOURCE_SET = re.compile(r"^(?:.*/)?src/\w+/(?:java|kotlin|scala)/")
# TypeScript's imports name the file that it will emit.
_EMITTED = re.compile(r"\.[cm]?jsx?$")


class Locator:
    """It remembers its answers, so make a new one when files may have come or gone."""

    def __init__(
        self, exists: Callable[[str], bool], homes: Mapping[str, Sequence[str]], manifests: Manifests
    ) -> None:
        """`homes` has, for a name without its extension, folders that may hold a file or folder of it."""
        self._exists, self._homes, self._manifests = cache(exists), homes, manifests
        self._located: dict[tuple[str, Rules, str], str] = {}
        self._distant: dict[tuple[Rules, str], list[str]] = {}

    def locate(self, importer: str, rules: Rules, module: str) -> str:
        """Empty if it is not in the workspace, or could be any of several."""
        key = (importer if rules is RUST else os.path.dirname(importer), rules, module)
        if key not in self._located:
            self._located[key] = self._locate(importer, rules, module)
        return self._located[key]

    def submodule(self, module: str, rules: Rules, name: str) -> str:
        return "" if rules.separator == "/" else self._probe(joined(folder_of_module(module), name), rules)

    def _locate(self, importer: str, rules: Rules, module: str) -> str:
        folder = os.path.dirname(importer)
        path = module if "/" in module else module.replace(rules.separator, "/").lstrip("/")
        if rules is PYTHON and module.startswith("."):
            path = "./" + "../" * (len(module) - len(module.lstrip(".")) - 1) + path
        first, _, rest = path.partition("/")
        if first in (".", ".."):
            return self._probe(joined(folder, path), rules)
        if rules is RUST and first in ("self", "super"):
            return self._probe(
                joined(folder_of_module(importer), re.sub(r"\bsuper\b", "..", path.removeprefix("self"))),
                rules,
            )
        if rules is RUST and first == "crate":
            roots = [above for above in folders_above(importer) if self._is_crate(above)]
            return self._probe(joined(roots[-1], rest), rules) if roots else ""
        found = (self._probe(target, rules) for target in self._aliased(importer, rules, path))
        return next(filter(None, found), "") or self._search(importer, rules, path)

    def _aliased(self, importer: str, rules: Rules, path: str) -> Iterator[str]:
        for name in rules.manifests:
            near = [joined(above, name) for above in reversed(folders_above(importer))]
            tables = [self._manifests.aliases(manifest) for manifest in near if self._exists(manifest)]
            for aliases in tables[:1] if name in LOCAL else [*tables, self._manifests.packages.get(name, {})]:
                for prefix in [path, *reversed(folders_above(path))]:
                    yield from (
                        joined(target, path[len(prefix) :].lstrip("/")) for target in aliases.get(prefix, ())
                    )

    def _search(self, importer: str, rules: Rules, path: str) -> str:
        """From the folders above the importer; else from the nearest other folder that has it."""
        first = path.partition("/")[0]
        is_standard = rules is PYTHON and first in sys.stdlib_module_names
        if not rules.has_search_path or not path or is_standard:
            return ""
        for above in reversed(folders_above(importer)):
            if rules is PYTHON and above and self._exists(f"{above}/__init__.py"):
                continue
            for root in (above, *(joined(above, name) for name in SOURCE_FOLDERS)):
                if (not root or self._exists(f"{root}/")) and (
                    found := self._from(root, rules, path, near=True)
                ):
                    return found
        if (rules, path) not in self._distant:
            roots = set(self._homes.get(first.partition(".")[0], ()))
            self._distant[rules, path] = [found for root in roots if (found := self._from(root, rules, path))]
        ranked = sorted(
            (-len(set(folders_above(importer)) & set(folders_above(each))), each)
            for each in self._distant[rules, path]
        )
        is_tie = len(ranked) > 1 and ranked[0][0] == ranked[1][0] and rules is not _JVM
        return ranked[0][1] if ranked and not is_tie else ""

    def _from(self, root: str, rules: Rules, path: str, *, near: bool = False) -> str:
        """`import json` does not mean whichever file is called that, so not every folder may start a path."""
        if rules is PYTHON:
            is_package = near or self._exists(joined(root, path.partition("/")[0], "__init__.py"))
            may_start = is_package and not (root and self._exists(f"{root}/__init__.py"))
        else:
            is_source = os.path.basename(root) in (*SOURCE_FOLDERS, "", "java", "kotlin", "scala")
            may_start = is_source or "/" in path or "." in path
        return self._probe(joined(root, path), rules) if may_start else ""

    def _probe(self, path: str, rules: Rules) -> str:
        if path.startswith(("../", "/")) or path == "..":
            return ""
        for stem in (path, _EMITTED.sub("", path)) if rules is _SCRIPT and "." in path else (path,):
            for ending in rules.endings:
                candidate = (stem + ending).lstrip("/") or "/"
                if (candidate != "/" or ending) and self._exists(candidate):
                    return candidate
        return ""

    def _is_crate(self, folder: str) -> bool:
        return any(self._exists(joined(folder, name)) for name in ("lib.rs", "main.rs"))


def is_front_page(path: str) -> bool:
    """Whether importing its folder gives this file."""
    return _FRONT_PAGE.search(path) is not None


def folder_of_module(path: str) -> str:
    """Where its submodules are: `a/b` for `a/b.rs`, `a/b/mod.rs` and `a/b/`."""
    return os.path.dirname(path) if path.endswith("/") or is_front_page(path) else os.path.splitext(path)[0]


def package_of(path: str) -> str:
    """The folder, `/` for the root. Java's tests share the package of the code that they test."""
    return _SOURCE_SET.sub("", path[: path.rfind("/") + 1]) or "/"
