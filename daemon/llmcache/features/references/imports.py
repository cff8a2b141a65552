"""Finds the file, or the folder, that an import names. A folder's path ends with a slash."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product

from llmcache.features.references.manifests import LOCAL, Manifests, joined
from llmcache.syntax.languages import LANGUAGES, ImportRules
from llmcache.workspace.roots import folders_above

SOURCE_FOLDERS = ("src", "lib", "include", "lua", "Sources")
_INDEX_NAMES = "|".join(filter(None, {row.imports.index_file for row in LANGUAGES.values()}))
_INDEX_FILE = re.compile(rf"(?:^|/)(?:{_INDEX_NAMES})$")
_SOURCE_SET = re.compile(r"^(?:.*/)?src/\w+/(?:java|kotlin|scala)/")


class Locator:
    """Finds modules. It remembers its answers, so make a new one when files may have come or gone."""

    def __init__(
        self,
        exists: Callable[[str], bool],
        folders_by_name: Mapping[str, Sequence[str]],
        manifests: Manifests,
    ) -> None:
        """Takes, for each name without its extension, the folders that may hold something so named."""
        self._exists, self._folders_by_name, self._manifests = cache(exists), folders_by_name, manifests
        self._located: dict[tuple[str, ImportRules, str], str] = {}
        self._distant: dict[tuple[ImportRules, str], list[str]] = {}

    def locate(self, importer: str, rules: ImportRules, module: str) -> str:
        """Returns a module's path, or "" if it is not in the workspace or could be any of several."""
        key = (importer if rules.crate_roots else os.path.dirname(importer), rules, module)
        if key not in self._located:
            self._located[key] = self._locate(importer, rules, module)
        return self._located[key]

    def submodule(self, module: str, rules: ImportRules, name: str) -> str:
        return "" if rules.separator == "/" else self._probe(joined(folder_of_module(module), name), rules)

    def _locate(self, importer: str, rules: ImportRules, module: str) -> str:
        folder = os.path.dirname(importer)
        path = module if "/" in module else module.replace(rules.separator, "/").lstrip("/")
        if rules.dots_are_relative and module.startswith("."):
            path = "./" + "../" * (len(module) - len(module.lstrip(".")) - 1) + path
        first, _, rest = path.partition("/")
        if first in (".", ".."):
            return self._probe(joined(folder, path), rules)
        if rules.crate_roots and first in ("self", "super"):
            relative = re.sub(r"\bsuper\b", "..", path.removeprefix("self"))
            return self._probe(joined(folder_of_module(importer), relative), rules)
        if rules.crate_roots and first == "crate":
            places = product(folders_above(importer), rules.crate_roots)
            roots = [above for above, name in places if self._exists(joined(above, name))]
            return self._probe(joined(roots[-1], rest), rules) if roots else ""
        found = (self._probe(target, rules) for target in self._aliased(importer, rules, path))
        return next(filter(None, found), "") or self._search(importer, rules, path)

    def _aliased(self, importer: str, rules: ImportRules, path: str) -> Iterator[str]:
        for name in rules.manifests:
            near = [joined(above, name) for above in reversed(folders_above(importer))]
            tables = [self._manifests.aliases(manifest) for manifest in near if self._exists(manifest)]
            for aliases in tables[:1] if name in LOCAL else [*tables, self._manifests.packages.get(name, {})]:
                for prefix in [path, *reversed(folders_above(path))]:
                    for target in aliases.get(prefix, ()):
                        yield joined(target, path[len(prefix) :].lstrip("/"))

    def _search(self, importer: str, rules: ImportRules, path: str) -> str:
        """Looks from the folders above the importer, and then from the nearest other that has the path."""
        first = path.partition("/")[0]
        if not rules.has_search_path or not path or first in rules.standard_modules:
            return ""
        for above in reversed(folders_above(importer)):
            if self._is_package(above, rules):
                continue
            for root in (above, *(joined(above, name) for name in SOURCE_FOLDERS)):
                is_folder = not root or self._exists(f"{root}/")
                if is_folder and (found := self._from(root, rules, path, near=True)):
                    return found
        if (rules, path) not in self._distant:
            roots = set(self._folders_by_name.get(first.partition(".")[0], ()))
            self._distant[rules, path] = [found for root in roots if (found := self._from(root, rules, path))]
        ranked = sorted(
            (-len(set(folders_above(importer)) & set(folders_above(each))), each)
            for each in self._distant[rules, path]
        )
        is_tie = len(ranked) > 1 and ranked[0][0] == ranked[1][0] and not rules.split_packages
        return ranked[0][1] if ranked and not is_tie else ""

    def _from(self, root: str, rules: ImportRules, path: str, *, near: bool = False) -> str:
        """Looks from a folder, if it may start a path: `import json` does not mean just any json.py."""
        if rules.package_marker:
            starts_with_package = near or self._is_package(joined(root, path.partition("/")[0]), rules)
            may_start = starts_with_package and not self._is_package(root, rules)
        else:
            is_source = os.path.basename(root) in (*SOURCE_FOLDERS, "", "java", "kotlin", "scala")
            may_start = is_source or "/" in path or "." in path
        return self._probe(joined(root, path), rules) if may_start else ""

    def _probe(self, path: str, rules: ImportRules) -> str:
        if path.startswith(("../", "/")) or path == "..":
            return ""
        for stem in (path, re.sub(rules.emitted_ending, "", path)) if rules.emitted_ending else (path,):
            for ending in rules.endings:
                candidate = (stem + ending).lstrip("/") or "/"
                if (candidate != "/" or ending) and self._exists(candidate):
                    return candidate
        return ""

    def _is_package(self, folder: str, rules: ImportRules) -> bool:
        return bool(folder and rules.package_marker) and self._exists(f"{folder}/{rules.package_marker}")


def is_index_file(path: str) -> bool:
    """Tells whether importing its folder gives this file."""
    return _INDEX_FILE.search(path) is not None


def folder_of_module(path: str) -> str:
    """Returns where a module's submodules are: `a/b` for `a/b.rs`, `a/b/mod.rs` and `a/b/`."""
    return os.path.dirname(path) if path.endswith("/") or is_index_file(path) else os.path.splitext(path)[0]


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1] or "/"


def package_of(path: str) -> str:
    """Returns a file's folder, less `src/test/java/` and the like: tests share their code's package."""
    return _SOURCE_SET.sub("", folder_of(path)) or "/"
