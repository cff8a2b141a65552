"""Resolves names through the workspace and on into its installed packages."""

import re
from contextlib import suppress

from llmcache.errors import LlmcacheError
from llmcache.features.dependencies.locator import PackageLocator
from llmcache.features.dependencies.packages import Package, read_file
from llmcache.features.references.definitions import Definition, OutlinedFile, Target, sole
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.assignments import content
from llmcache.features.references.inference.declared import Type, itself
from llmcache.features.references.inference.expressions import Inference
from llmcache.features.references.links import WorkspaceLinks
from llmcache.features.references.open_file import OpenFile
from llmcache.index.session import Session
from llmcache.syntax.provenance import is_minified

_WHOLE_EXPORT = re.compile(r"(?m)^export = ([\w$]+)")
_ALL_EXPORTS = re.compile(r"\bexports(?:\)| *=)")


class PackageResolver(DiskResolver):
    """The resolver of one query. With `declarations`, it finds a package's types in place of its code."""

    locator: PackageLocator

    def __init__(
        self,
        session: Session,
        links: WorkspaceLinks,
        start: OpenFile | None = None,
        *,
        declarations: bool = False,
    ) -> None:
        super().__init__(session, links, start)
        self.locator = PackageLocator(session, links, declarations=declarations)
        self._inference = Inference(self)

    def package_of(self, target: Target) -> Package | None:
        path = target.file.path if isinstance(target, Definition) else target
        return self.locator.package_at(path) if path else None

    async def open(self, path: str) -> OpenFile | None:
        """Reads a file once. A package's stays out of the recent files, and a minified one is passed over."""
        if path not in self._loaded and self.package_of(path):
            self._loaded[path], session = None, self._session
            with suppress(LlmcacheError):
                source = await read_file(session, session.absolute(path), for_places=True)
                if not is_minified(source.text, len(source.lines)):
                    self._loaded[path] = OpenFile(await session.parser.parse(source))
        return await super().open(path)

    async def member_of_value(self, owner: Target, name: str, user: OutlinedFile) -> Target:
        """Finds a member of what a module exports or a constant holds, or else of that module or constant."""
        owner = await self.aliased(owner) or owner
        exported = await self.called(owner)
        held = await content(self._inference, itself(exported)) if exported else None
        for each in (exported, owner, _target(held)):
            if found := await self.member(each, name, user):
                return found
        # `var app = module.exports = {}`, and then `app.listen = function () {…}`
        file = await self.open(owner) if isinstance(owner, str) else None
        return sole([each for each in file.named(name) if not each.parent]) if file else None

    async def aliased(self, target: Target) -> Target:
        """Finds the function, class or module for which a constant or a field is only another name."""
        if not isinstance(target, Definition) or target.symbol.kind not in ("constant", "field"):
            return None
        file = await self.with_uses(target.file)
        use = file.use_at(target.symbol.name_line, target.symbol.name_column)
        value = await self._inference.value(file, use, use.value) if use and use.value else None
        return await self.called(_target(value)) if value and not value.is_instance else None

    async def _top_level(self, file: OutlinedFile, name: str, line: int = 0) -> Target:
        found = await super()._top_level(file, name, line)
        if found or line or not file.rules.module_may_be_value or not self.package_of(file.path):
            return found
        opened = await self.with_uses(file)
        return await self._once((f"{file.path}:exports", name), lambda: self._assigned_export(opened, name))

    async def _assigned_export(self, file: OpenFile, name: str) -> Target:
        """Finds an export in the forms of CommonJS and of compilers, which an outline does not hold."""
        # `exports.json = parser.json`
        for use in reversed(file.member_assignments(name)):
            value = use.value if file.text_before(use, len("exports.")) == "exports." else None
            if value and (found := _target(await self._inference.value(file, use, value))):
                return found
        # `export = express`, beside `namespace express {…}`
        for whole in _WHOLE_EXPORT.findall(file.parsed.source.text):
            for part in file.named(whole):
                if found := part if name == "default" else await self.member(part, name, file):
                    return found
        # `__exportStar(require("./types"), exports)`, and the default of `module.exports = require("./lib")`
        for item in reversed(file.outline.imports):
            passes_all = not item.alias and _ALL_EXPORTS.search(file.parsed.source.lines[item.line - 1])
            # An import that names nothing is a compiler's `export *`, which leaves the default out.
            is_wanted = passes_all and (item.name or name != "default")
            module = await self.imported(file, item) if is_wanted else None
            if found := await self.member(module, name, file):
                return found
        return None


def _target(found: Type | None) -> Target:
    return found.of if found and isinstance(found.of, Definition | str) else None
