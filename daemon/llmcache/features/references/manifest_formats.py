"""Reads one manifest, of any kind, for what it says about where imports lead."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Patterns = dict[str, list[str]]
"""Imports, and the paths that each may stand for, the likeliest first. A `*` is the same text in both."""

_NOT_JSON = re.compile(r'("(?:\\.|[^"\\])*+"?)|//.*|/\*(?s:.*?)(?:\*/|\Z)|,(?=(?:\s|//.*|/\*[^*]*\*/)*+[]}])')
_NPM_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_NPM_LOCAL_VERSION = re.compile(r"workspace:|file:|link:|portal:|npm:|[./]|~/")
_SOURCE_TARGET = re.compile(r"^src/|(?<!\.d)\.[cm]?tsx?$")
_BUILD_PARTS = re.compile(
    r"^(?:dist|build|lib|out)/(?:(?:src|lib|types|c?js|mjs|esm?\d*|commonjs|module)/)*|(?:\.d)?\.[cm]?[jt]sx?$"
)
_GO_MODULE = re.compile(r'(?m)^module\s+"?([^\s"]+)')
_GO_REPLACEMENT = re.compile(r'(?m)^[ \t]*+(?:replace[ \t]++)?"?([^\s"]++)[^=\n]*+=>[ \t]*+"?(\.[^\s"]*+)')
_CARGO_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


@dataclass
class Manifest:
    """What a package's manifest says. Its paths are relative to the workspace."""

    public: Patterns = field(default_factory=dict)
    """How any file may import the package."""
    private: Patterns = field(default_factory=dict)
    """Holds only for the files below the manifest, as do the next two."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The true names of dependencies, by the names under which they are imported."""
    dependencies: set[str] = field(default_factory=set)
    """Those that are fetched from elsewhere, unless the workspace has a package of the same name."""
    crate_roots: list[str] = field(default_factory=list)
    """The library's first."""


@dataclass
class TypeScriptConfig:
    """What one tsconfig.json says itself. Its paths are as written, and `None` is inherited."""

    folder: str = ""
    extends: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    base_url: str | None = None
    paths: Patterns | None = None
    include: list[str] | None = None


def parse_manifest(path: str, data: bytes) -> Manifest:
    """Reads a manifest whose name is in `READERS`. A broken one says nothing."""
    folder, name = os.path.split(path)
    try:
        return READERS[name](folder, _text(data))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return Manifest()


def parse_typescript_config(path: str, data: bytes) -> TypeScriptConfig:
    """Reads a tsconfig.json, under any name. A broken one says nothing."""
    try:
        config = _json(_text(data))
        options = config.get("compilerOptions", {})
        base_url, paths = options.get("baseUrl"), options.get("paths")
        include = config.get("include", config.get("files"))
        return TypeScriptConfig(
            os.path.dirname(path),
            list(_strings(config.get("extends"))),
            list(_strings([each["path"] for each in config.get("references", ())])),
            next(_strings(base_url), None),
            None if paths is None else {pattern: list(_strings(each)) for pattern, each in paths.items()},
            None if include is None else list(_strings(include)),
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return TypeScriptConfig()


def joined(*parts: str) -> str:
    """Joins parts into a workspace-relative path, which is empty for the root."""
    path = os.path.normpath("/".join(filter(None, parts)))
    return "" if path == "." else path


def _package_json(folder: str, text: str) -> Manifest:
    package = _json(text)
    manifest = Manifest(
        private={name: _targets(folder, each) for name, each in package.get("imports", {}).items()},
        dependencies={
            name
            for section in _NPM_DEPENDENCIES
            for name, version in package.get(section, {}).items()
            if not _NPM_LOCAL_VERSION.match(str(version))
        },
    )
    if name := package.get("name"):
        exports = package.get("exports")
        if not (isinstance(exports, dict) and all(key.startswith(".") for key in exports)):
            exports = {".": exports}
        entry = exports.pop(".", None) or [package.get(key) for key in ("source", "module", "main", "types")]
        manifest.public = _tree(name, [joined(folder, "src"), folder])
        # A package's entry is often a bundle or a stub, whose name says nothing of its source's.
        manifest.public[name] = [*_targets(folder, entry, "src"), folder]
        for subpath, target in exports.items():
            pattern = name + subpath[1:]
            manifest.public[pattern] = _targets(folder, target) + manifest.public.get(pattern, [])
    return manifest


def _targets(folder: str, conditions: object, *likely: str) -> list[str]:
    """Lists where an entry of `exports` may lead under any condition: to sources, then to their builds."""
    targets = sorted(map(joined, _strings(conditions)), key=lambda target: ".d." in target)
    sources = [
        each if _SOURCE_TARGET.search(each) else "src/" + _BUILD_PARTS.sub("", each) for each in targets
    ]
    return [joined(folder, each) for each in dict.fromkeys([*sources, *likely, *targets])]


def _composer(folder: str, text: str) -> Manifest:
    manifest = Manifest()
    for section in ("autoload", "autoload-dev"):
        for prefix, places in _json(text).get(section, {}).get("psr-4", {}).items():
            folders = [joined(folder, place) for place in _strings(places)]
            # The tests often share their code's prefix.
            for pattern, targets in _tree(prefix.replace("\\", "/").rstrip("/"), folders).items():
                manifest.public[pattern] = [*manifest.public.get(pattern, ()), *targets]
    return manifest


def _go(folder: str, text: str) -> Manifest:
    manifest = Manifest(private=_tree("", [joined(folder, "vendor")]))
    for name in _GO_MODULE.findall(text):
        # The standard library's packages are imported without their module's name.
        manifest.public |= _tree("" if name == "std" else name, [folder])
    for name, place in _GO_REPLACEMENT.findall(text):
        manifest.private |= _tree(name, [joined(folder, place)])
    return manifest


def _cargo(folder: str, text: str) -> Manifest:
    cargo, manifest = tomllib.loads(text), Manifest()
    tables = [cargo, cargo.get("workspace", {}), *cargo.get("target", {}).values()]
    for section in (table.get(kind, {}) for table in tables for kind in _CARGO_DEPENDENCIES):
        for name, given in section.items():
            details = given if isinstance(given, dict) else {}
            true_name = details.get("package", name).replace("-", "_")
            if "package" in details:
                manifest.renamed[name.replace("-", "_")] = true_name
            if not details.keys() & {"path", "workspace"}:
                manifest.dependencies.add(true_name)
    if "package" in cargo:
        library = cargo.get("lib", {})
        root = joined(folder, library.get("path", "src/lib.rs"))
        for name in (cargo["package"]["name"], *_strings(library.get("name"))):
            manifest.public |= _tree(name.replace("-", "_"), [os.path.dirname(root)])
            manifest.public[name.replace("-", "_")] = [root.removesuffix(".rs")]
        targets = [each for kind in ("bin", "test", "example", "bench") for each in cargo.get(kind, ())]
        others = _strings(
            [*(each.get("path") for each in targets), cargo["package"].get("build", "build.rs")]
        )
        manifest.crate_roots = [root, *(joined(folder, each) for each in others)]
    return manifest


def _tree(prefix: str, folders: list[str]) -> Patterns:
    """Leads an import to some folders, and every import below it to the same place below them."""
    return {prefix: folders, joined(prefix, "*"): [joined(folder, "*") for folder in folders]}


def _text(data: bytes) -> str:
    # These formats allow only Unicode, and `text.decode` would load 27 MB into an idle daemon.
    return data.decode(json.detect_encoding(data), errors="replace")


def _json(text: str) -> Any:
    """Parses JSON with the comments and trailing commas that TypeScript allows."""
    return json.loads(_NOT_JSON.sub(r"\1", text))


def _strings(value: object) -> Iterator[str]:
    """Yields a string, or all those among the values of lists and tables."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


READERS: dict[str, Callable[[str, str], Manifest]] = {
    "package.json": _package_json,
    "composer.json": _composer,
    "go.mod": _go,
    "go.work": _go,
    "Cargo.toml": _cargo,
}
