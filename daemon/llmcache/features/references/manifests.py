"""Puts together what a workspace's manifests say about where its imports lead."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from llmcache.features.references.manifest_formats import (
    READERS,
    Manifest,
    Patterns,
    TypeScriptConfig,
    joined,
    parse_manifest,
    parse_typescript_config,
)
from llmcache.workspace.roots import folders_above
from llmcache.workspace.small_files import CachedFile

TYPESCRIPT_CONFIGS = ("tsconfig.json", "jsconfig.json")
_FROM_WILDCARD = re.compile(r"(?:^|/)[^/*]*\*.*")


class Aliases:
    """Patterns, arranged so that an import is tried only against those that start as it does."""

    def __init__(self, *tables: Patterns) -> None:
        self._by_start: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        rows = (row for table in tables for row in table.items())
        for pattern, targets in sorted(
            rows, key=lambda row: ("*" in row[0], -row[0].find("*"), -len(row[0]))
        ):
            self._by_start[_FROM_WILDCARD.sub("", pattern)].append((pattern, targets))

    def matches(self, path: str) -> Iterator[tuple[str, str]]:
        """Yields each pattern that an import matches, the closest first, with a path that it leads to."""
        for start in [path, *reversed(folders_above(path))]:
            for pattern, targets in self._by_start.get(start, ()):
                before, star, after = pattern.partition("*")
                rest = path[len(before) :]
                if path.startswith(before) and (rest.endswith(after) if star else not rest):
                    yield from ((pattern, each.replace("*", rest.removesuffix(after))) for each in targets)


class Manifests:
    """One workspace's manifests. Its fields are as of the last survey, and its methods read the disk."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.packages: defaultdict[str, Aliases] = defaultdict(Aliases)
        """By a manifest's file name, the public patterns of all those in the workspace."""
        self._manifests: dict[str, CachedFile[Manifest]] = {}
        self._configs: dict[str, CachedFile[TypeScriptConfig]] = {}
        self._seen: dict[str, Manifest] = {}
        self._seen_projects: dict[str, list[tuple[list[str], Patterns]]] = {}
        self._seen_configs: tuple[object, list[TypeScriptConfig]] = (None, [])

    def survey(self, paths: list[str]) -> bool:
        """Takes in all of the workspace's manifests. Returns whether any now says something else.

        Give it a new list whenever files have come or gone.
        """
        names = {path: path.rpartition("/")[2] for path in sorted(paths)}
        seen = {path: self.read(path) for path, name in names.items() if name in READERS}
        if has_changed := seen != self._seen:
            self._seen = seen
            for name in READERS:
                self.packages[name] = Aliases(*(seen[path].public for path in seen if names[path] == name))
        configs = [file.get() for file in self._configs.values()]
        if has_changed or paths is not self._seen_configs[0] or configs != self._seen_configs[1]:
            projects = {path: self._projects(path) for path, name in names.items() if name not in READERS}
            has_changed |= projects != self._seen_projects
            self._seen_projects, self._seen_configs = projects, (paths, configs)
        return has_changed

    def read(self, path: str) -> Manifest:
        if path not in self._manifests:
            self._manifests[path] = CachedFile(os.path.join(self.root, path), partial(parse_manifest, path))
        return self._manifests[path].get()

    def typescript_patterns(self, path: str, folder: str) -> list[Patterns]:
        """Lists the patterns of a tsconfig.json and its references, first of those that include a folder."""
        projects, above = self._projects(path), {folder, *folders_above(folder)}
        ranked = sorted(projects, key=lambda project: above.isdisjoint(project[0]))
        return [patterns for _, patterns in ranked]

    def _projects(self, path: str) -> list[tuple[list[str], Patterns]]:
        """Gives the folders and the patterns of a tsconfig.json, and of the parts that it refers to."""
        paths, seen = [path], {path}
        for each in paths:
            config = self._config(each)
            for other in (joined(config.folder, written) for written in config.references):
                # Any other is a package with patterns of its own.
                is_part = config.folder in folders_above(other) and not is_manifest(other)
                if is_part and other not in seen and self._is_file(other):
                    seen.add(other)
                    paths.append(other)
        return [self._project(each) for each in paths]

    def _project(self, path: str) -> tuple[list[str], Patterns]:
        """Gives the folders that a tsconfig.json includes and its patterns, with what it inherits."""
        lineage, folder = self._lineage(path), os.path.dirname(path)

        def place(config: TypeScriptConfig, written: str, base: str | None = None) -> str:
            if written.startswith("${configDir}"):
                return joined(folder, written.removeprefix("${configDir}").lstrip("/"))
            return joined(config.folder if base is None else base, written)

        base = next((place(each, each.base_url) for each in lineage if each.base_url is not None), None)
        mapping = next((each for each in lineage if each.paths is not None), TypeScriptConfig())
        patterns = {
            pattern: [place(mapping, target, base) for target in targets]
            for pattern, targets in (mapping.paths or {}).items()
        }
        if base is not None:
            patterns.setdefault("*", []).append(joined(base, "*"))
        including = next((each for each in lineage if each.include is not None), None)
        included = [place(including, each) for each in including.include or ()] if including else [folder]
        return [_FROM_WILDCARD.sub("", each) for each in included], patterns

    def _lineage(self, path: str) -> list[TypeScriptConfig]:
        """Lists a tsconfig.json and those that it extends, each before those that it overrides."""
        lineage, pending = dict[str, TypeScriptConfig](), [path]
        while pending:
            if (path := pending.pop()) not in lineage:
                config = lineage[path] = self._config(path)
                pending += filter(None, (self._extended(config.folder, each) for each in config.extends))
        return list(lineage.values())

    def _extended(self, folder: str, written: str) -> str:
        """Finds the file that `extends` names, by its path or in a package of the workspace."""
        in_packages = (target for _, target in self.packages["package.json"].matches(written))
        for stem in (joined(folder, written), *in_packages):
            for path in (stem.removesuffix(".json") + ".json", joined(stem, "tsconfig.json")):
                if self._is_file(path):
                    return path
        return ""

    def _config(self, path: str) -> TypeScriptConfig:
        if path not in self._configs:
            parse = partial(parse_typescript_config, path)
            self._configs[path] = CachedFile(os.path.join(self.root, path), parse)
        return self._configs[path].get()

    def _is_file(self, path: str) -> bool:
        return not path.startswith(("../", "/")) and os.path.isfile(os.path.join(self.root, path))


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in _NAMES


_NAMES = (*TYPESCRIPT_CONFIGS, *READERS)
