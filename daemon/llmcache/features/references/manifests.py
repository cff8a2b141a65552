"""Reads what a project's own settings say about where its imports lead.

Each kind of manifest comes down to *aliases*: the start of an import, and the paths that it may stand for.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llmcache.workspace.small_files import CachedFile

Aliases = dict[str, list[str]]

# These apply only to the files below them. The other manifests name a package that any file may import.
LOCAL = ("tsconfig.json", "jsconfig.json")
_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)|,(?=(?:\s|//.*|/\*[^*]*\*/)*+[]}])')


class Manifests:
    def __init__(self, root: str) -> None:
        self._root = root
        self._read: dict[str, CachedFile[tuple[Aliases, list[str]]]] = {}
        self._seen: dict[str, Aliases] = {}
        self.packages: dict[str, Aliases] = {}
        """By a manifest's file name, the aliases of all those in the workspace."""

    def survey(self, paths: Iterable[str]) -> bool:
        """Takes in all of the workspace's manifests. Returns whether any now says something else."""
        seen = {path: self.aliases(path) for path in sorted(paths)}
        if seen == self._seen:
            return False
        self._seen, self.packages = seen, {}
        for path, aliases in seen.items():
            if (name := os.path.basename(path)) not in LOCAL:
                for prefix, targets in aliases.items():
                    self.packages.setdefault(name, {}).setdefault(prefix, []).extend(targets)
        return True

    def aliases(self, path: str) -> Aliases:
        """Returns a manifest's aliases, with those of the ones that it extends, of which the last wins."""
        aliases: Aliases = {}
        pending, seen = [path], set()
        while pending:
            if (path := pending.pop()) not in seen:
                seen.add(path)
                if path not in self._read:
                    self._read[path] = CachedFile(os.path.join(self._root, path), partial(_parse, path))
                own, extended = self._read[path].get()
                aliases = own | aliases
                pending += extended
        return aliases


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in _NAMES


def joined(*parts: str) -> str:
    """Joins parts into a workspace-relative path, which is empty for the root."""
    path = os.path.normpath("/".join(filter(None, parts)))
    return "" if path == "." else path


def _parse(path: str, data: bytes) -> tuple[Aliases, list[str]]:
    """Returns a manifest's aliases, and the manifests that it extends. A broken one has neither."""
    folder, name = os.path.split(path)
    try:
        # Their formats allow only Unicode, and `text.decode` would load 27 MB into an idle daemon.
        text = data.decode(json.detect_encoding(data), errors="replace")
        aliases = _READERS.get(name, _tsconfig)(text)
        extended = [] if name in _READERS else _listed(_json(text).get("extends", []))
        inside = [joined(folder, other.removesuffix(".json") + ".json") for other in extended]
        return (
            {prefix: [joined(folder, target) for target in targets] for prefix, targets in aliases.items()},
            [other for other in inside if not other.startswith(("../", "/"))],
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}, []


def _tsconfig(text: str) -> Aliases:
    options = _json(text).get("compilerOptions", {})
    base = options.get("baseUrl", "")
    return ({"": [base]} if base else {}) | {
        pattern.rstrip("/*"): [joined(base, target.rstrip("*")) for target in targets]
        for pattern, targets in options.get("paths", {}).items()
    }


def _package_json(text: str) -> Aliases:
    package = _json(text)
    return {str(package["name"]): ["src", "", package.get("main", "")]}


def _composer(text: str) -> Aliases:
    sections = (_json(text).get(name, {}).get("psr-4", {}) for name in ("autoload", "autoload-dev"))
    return {
        prefix.replace("\\", "/").rstrip("/"): _listed(folders)
        for section in sections
        for prefix, folders in section.items()
    }


def _json(text: str) -> Any:
    """Parses JSON with the comments and trailing commas that TypeScript allows."""
    return json.loads(_NOT_JSON.sub(r"\1", text))


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


_READERS: dict[str, Callable[[str], Aliases]] = {
    "package.json": _package_json,
    "composer.json": _composer,
    "go.mod": lambda text: {re.findall(r'(?m)^module\s+"?([^\s"]+)', text)[0]: [""]},
    "Cargo.toml": lambda text: {tomllib.loads(text)["package"]["name"].replace("-", "_"): ["src"]},
}
_NAMES = (*LOCAL, *_READERS)
