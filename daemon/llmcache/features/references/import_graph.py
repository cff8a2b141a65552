"""Records which files import which. A package that is imported whole is a node too, by its folder."""

import sys
from collections import defaultdict
from collections.abc import Iterable

from llmcache.features.references.definitions import Definition, OutlinedFile
from llmcache.features.references.imports import folder_of, is_index_file
from llmcache.features.references.resolution import Resolver
from llmcache.syntax.languages import import_rules


class ImportGraph:
    def __init__(self) -> None:
        self.imports: dict[str, tuple[str, ...]] = {}
        self.importers: dict[str, list[str]] = {}
        self.folders = {"/"}
        self.folders_by_name: dict[str, list[str]] = defaultdict(list)
        """As `Locator` takes them."""
        self.reexporters: set[str] = set()
        """The files through which others may reach what these import."""

    def place(self, paths: Iterable[str]) -> None:
        """Takes in where all the files are."""
        self.folders, self.folders_by_name = {"/"}, defaultdict(list)
        for path in paths:
            folder, _, name = path.rpartition("/")
            self.folders_by_name[name.partition(".")[0]].append(sys.intern(folder))
            while f"{folder}/" not in self.folders:
                self.folders.add(f"{folder}/")
                folder, _, name = folder.rpartition("/")
                self.folders_by_name[name].append(folder)

    async def link(self, file: OutlinedFile, resolver: Resolver) -> None:
        """Links a file to the modules that it imports, and to the files that define what it takes."""
        targets = set()
        for item in file.outline.imports:
            module = item.module and await resolver.module(file, item.module, item.line)
            found = await resolver.member(module, item.name, file) if item.name not in ("", "*") else None
            # `from package import module` takes nothing from the package's own file.
            skips_module = isinstance(found, str) or (found and file.rules.reach != "file")
            for target in (found,) if skips_module else (module, found):
                if target:
                    targets.add(sys.intern(target.file.path if isinstance(target, Definition) else target))
        self.unlink(file.path)
        self.imports[file.path] = tuple(targets - {file.path})
        for path in self.imports[file.path]:
            self.importers.setdefault(path, []).append(file.path)
        if is_index_file(file.path) or any(item.name == "*" for item in file.outline.imports):
            self.reexporters.add(file.path)

    def unlink(self, path: str) -> None:
        self.reexporters.discard(path)
        for target in self.imports.pop(path, ()):
            self.importers[target].remove(path)
            if not self.importers[target]:
                del self.importers[target]

    def package_importers(self, path: str, language: str | None) -> list[str]:
        """Finds the importers of a file's whole folder, in a language where that gives them the file."""
        return [] if import_rules(language).reach == "file" else self.importers.get(folder_of(path), [])

    def files_that_can_use(self, path: str, language: str | None) -> set[str]:
        """Finds the files that import this one, directly or through re-exports."""
        found = {*self.importers.get(path, ()), *self.package_importers(path, language)}
        reexporters = found & self.reexporters
        while reexporters:
            new = set(self.importers.get(reexporters.pop(), ())) - found
            found |= new
            reexporters |= new & self.reexporters
        return found - {path}
