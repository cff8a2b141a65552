"""Finds the file that an import names, in the workspace or else in an installed package."""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import product

from llmcache.features.dependencies.packages import Layout, layout_for, package_at, read_unless_linked
from llmcache.features.references.disk_resolver import is_on_disk
from llmcache.features.references.imports import FIXED_NAME, FolderSettings, Locator, as_path
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.manifest_formats import Manifest, joined, parse_manifest
from llmcache.features.references.manifests import Aliases
from llmcache.index.session import Session
from llmcache.syntax.languages import ImportRules
from llmcache.workspace.roots import folders_above, is_within

# The conditions in `exports` that Node and TypeScript take, first those that tend to lead to what people
# wrote. The others are for browsers and bundlers.
CONDITIONS = ("node", "import", "default", "require", "types")


class PackageLocator(Locator):
    """The locator of one query. With `declarations`, it finds a package's types in place of its code."""

    def __init__(self, session: Session, links: WorkspaceLinks, *, declarations: bool) -> None:
        super().__init__(partial(is_on_disk, session.root), links.graph.folders_by_name, links.manifests)
        self._session, self._declarations = session, declarations
        self.package_at = cache(partial(package_at, session.root))
        self._holders_in, self._manifest = cache(self._find_holders), cache(self._read_manifest)

    def holders(self, importer: str, layout: Layout) -> Iterator[str]:
        """Yields the folders of packages that a file can import from, the nearest first."""
        for folder in reversed(folders_above(importer)):
            yield from self._holders_in(folder, layout)

    def _locate(self, importer: str, rules: ImportRules, module: str) -> str:
        own = super()._locate(importer, rules, module)
        # A plain folder of the workspace does not hide a package, and none of its files hides one's imports.
        is_rival = own.endswith("/") or (self.package_at(importer) and not self.package_at(own))
        return own if own and not is_rival else self._installed(importer, rules, module) or own

    def _installed(self, importer: str, rules: ImportRules, module: str) -> str:
        layout, path = layout_for(rules), as_path(module, rules)
        parts = path.split("/")
        if not layout or not FIXED_NAME.fullmatch(path) or parts[0] in rules.standard_modules:
            return ""
        name = "/".join(parts[: 2 if path.startswith("@") else 1])
        names = [name, layout.stubs(name)] if self._declarations else [name]
        for holder, each in product(self.holders(importer, layout), names):
            if not (folder := self._followed(f"{holder}/{each}")):
                continue
            public, subpath = self._manifest(folder).public, path.removeprefix(name)
            # A package may be installed under another name than its own, which starts all of its patterns.
            exported = Aliases(public).matches(min(public, key=len, default="") + subpath)
            for target in [*(target for _, target in exported), folder + subpath]:
                if found := self._probe(joined(target), rules):
                    return found
        return ""

    def _probe(self, path: str, rules: ImportRules) -> str:
        package = self._declarations and self.package_at(path)
        if package and not path.endswith(package.layout.declarations):
            rules = rules._replace(endings=package.layout.declarations)
        return super()._probe(path, rules)

    def _followed(self, path: str) -> str:
        """Follows a package's link, unless a rule hides it by that name or it leaves the workspace."""
        session = self._session
        real = os.path.realpath(session.absolute(path))
        if real == session.absolute(path):
            return path
        is_hidden = session.index.workspace.refusal_reason(f"{path}/", session.config)
        is_open = is_within(real, session.root) and not is_hidden and session.may_name(f"{path}/")
        return os.path.relpath(real, session.root) if is_open else ""

    def _read_settings(self, folder: str, names: tuple[str, ...]) -> FolderSettings:
        """Keeps the workspace's own aliases away from the imports in a package."""
        if not (package := self.package_at(folder)):
            return super()._read_settings(folder, names)
        manifest = self._manifest(package.folder)
        return FolderSettings([(package.folder, manifest)], [Aliases(manifest.private, manifest.public)])

    def _find_holders(self, folder: str, layout: Layout) -> list[str]:
        search = partial(glob.glob, root_dir=self._session.absolute(folder), include_hidden=True)
        found = (joined(folder, each) for pattern in layout.holders for each in sorted(search(pattern)))
        return list(dict.fromkeys(found))

    def _read_manifest(self, folder: str) -> Manifest:
        path = f"{folder}/package.json"
        with suppress(ValueError, RecursionError):
            package = json.loads(read_unless_linked(self._session.root, path), object_hook=_usual_conditions)
            return parse_manifest(path, json.dumps(package).encode())
        return Manifest()


def _usual_conditions(table: dict[str, object]) -> dict[str, object]:
    is_conditions = "name" not in table and not table.keys().isdisjoint(CONDITIONS)
    return {key: table[key] for key in CONDITIONS if key in table} if is_conditions else table
