"""Judges each use of a name: it is one definition's for certain, it may be, or it is something else."""

from collections.abc import Sequence

from msgspec import Struct

from llmcache.errors import Unparsable
from llmcache.features.references.definitions import Definition, Target, module_at
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.links import OpenFile
from llmcache.index.doubts import doubts
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.model import Use
from llmcache.phrases import window
from llmcache.syntax.languages import ImportRules, import_rules, language_for
from llmcache.tasks import yield_to_requests

# Enough of a line to recognise a call by.
LINE_CHARACTERS = 120
# A resolver holds on to every file that it has looked into, which for a common name comes to 100 MB.
FILES_PER_RESOLVER = 50


class Reference(Struct, gc=False):
    """One use of a name, as a reply gives it."""

    path: str
    line: int
    column: int
    role: str
    """A `Use`'s, or `override`."""
    inside: str
    """The definition that holds it."""
    text: str
    """Empty, as `inside` is, where only the place may be given."""
    certain: bool


class ReferenceFinder:
    """Collects the uses of one name, file by file. With no target, every use is a possible one."""

    def __init__(
        self, session: Session, resolver: DiskResolver, name: str, target: Definition | None, *, most: int
    ) -> None:
        self._session, self._resolver = session, resolver
        self.name, self.target = name, target
        self.aliases = {name}
        """The name, and those under which the files seen so far import or export it."""
        self.renamers: list[tuple[OpenFile, str]] = []
        """Those files, for the caller to follow."""
        self.others = 0
        """Uses that are established to be of another definition."""
        self.mentions: list[str] = []
        """Files that hold the name, but not in code that can mean it."""
        self.unread: list[str] = []
        self.doubts: dict[str, str] = {}
        """By path, what is uncertain about a file's lines that hold the name."""
        self._files = 0
        self.room = most
        """How many more uses it will judge. Below 0, some were left out."""

    async def read(self, path: str) -> tuple[OpenFile, list[Use]] | None:
        """Opens a file and parses its uses, unless it cannot mean the target. Several may run at once."""
        rules = self.target.file.rules if self.target else ImportRules()
        # What has no rules of its own, such as a Protobuf message, may be used from any language.
        if rules != ImportRules() and (language := language_for(path)) and import_rules(language) != rules:
            self.mentions.append(path)
            return None
        try:
            if file := await self._resolver.open(path):
                return file, await self._session.parser.uses(file.parsed)
        except Unparsable:
            self.unread.append(path)
        return None

    async def references(self, file: OpenFile, uses: Sequence[Use]) -> list[Reference]:
        """Picks the uses in one file that are, or may be, of the target."""
        self._files += 1
        if self._files % FILES_PER_RESOLVER == 0:
            self._resolver = DiskResolver(self._session, self._resolver.links)
        names = {self.name, *await self._aliases_in(file)}
        namesakes = [use for use in uses if use.name in names]
        if not (namesakes or file.named(self.name)) and self.name in file.parsed.source.text:
            self.mentions.append(file.path)
        if doubt := _doubt_about(self.name, file.parsed):
            self.doubts[file.path] = doubt
        found = []
        candidates = [use for use in namesakes if use.receiver or not use.local]
        judged, self.room = candidates[: max(0, self.room)], self.room - len(candidates)
        for use in judged:
            await yield_to_requests()
            meant = await target_of(self._resolver, file, use)
            certain = bool(self.target and self.target.is_same(meant))
            if certain or (use.name == self.name and (not meant or await self._may_lead_here(meant))):
                found.append(self._reference(file, use.line, use.column, use.role, certain=certain))
            elif use.name == self.name:
                self.others += 1
        for other in file.named(self.name):
            await yield_to_requests()
            if self.target and await self._overrides(other, self.target):
                place = other.symbol.name_line, other.symbol.name_column
                found.append(self._reference(file, *place, "override", certain=True))
        return sorted(found, key=lambda each: each.line)

    def _reference(self, file: OpenFile, line: int, column: int, role: str, *, certain: bool) -> Reference:
        if not self._session.may_show(file.path):
            return Reference(file.path, line, column, role, "", "", certain)
        inside = next((each.symbol.qualified for each in file.around(line)), "")
        text = _excerpt(file.parsed.source.lines[line - 1], column)
        return Reference(file.path, line, column, role, inside, text, certain)

    async def _aliases_in(self, file: OpenFile) -> set[str]:
        found = set()
        for item in file.outline.imports if self.target else ():
            if item.alias not in ("", self.name) and (item.name or "default") in self.aliases:
                meant = await self._resolver.called(await self._resolver.imported(file, item))
                if self.target and self.target.is_same(meant):
                    found.add(item.alias)
        self.aliases |= found
        self.renamers += [(file, alias) for alias in found]
        return found

    async def _may_lead_here(self, meant: Target) -> bool:
        """Tells whether a use of something else may end up here, as a call of an overridden method may."""
        if not self.target:
            return isinstance(meant, Definition)
        if not isinstance(meant, Definition):
            # `export default memo(Page)` leads only as far as the module.
            return meant == self.target.file.path and self.target.file.rules.module_may_be_value
        # A prototype of its own, or the same function for another platform.
        is_shared = meant.file.rules.reach == "workspace" and not meant.symbol.private
        if is_shared and meant.symbol.qualified == self.target.symbol.qualified:
            return True
        owners = [await self._resolver.type_of(each) for each in (meant, self.target)]
        if all(owners) and any(owner and owner.symbol.kind == "interface" for owner in owners):
            return True
        return await self._overrides(self.target, meant) or await self._overrides(meant, self.target)

    async def _overrides(self, method: Definition, other: Definition) -> bool:
        if not method.symbol.kind == other.symbol.kind == "method":
            return False
        owner, ancestor = await self._resolver.type_of(method), await self._resolver.type_of(other)
        return bool(
            owner and ancestor and any(map(ancestor.is_same, (await self._resolver.lineage(owner))[1:]))
        )


async def target_of(resolver: DiskResolver, file: OpenFile, use: Use) -> Target:
    """Resolves a use. In `from .basket import basket`, only the line shows that the first is a module."""
    if use.role == "import" and any(use.name in item.module for item in file.outline.imports):
        text = file.parsed.source.lines[use.line - 1]
        if written := module_at(file.outline, use.line, text, use.column):
            return await resolver.module(file, written[0], use.line)
    meant = await resolver.resolve(file, use)
    # `require` gives a module's one export, where `import * as` gives the module.
    bindings = file.binding(use.name, None) if isinstance(meant, str) else []
    is_required = any("require" in file.parsed.source.lines[item.line - 1] for item in bindings)
    return await resolver.called(meant) if is_required else meant


def _doubt_about(name: str, parsed: Parsed) -> str:
    """Says what is doubtful about the first line that holds a name and is in any doubt."""
    source, outline = parsed.source, parsed.outline
    if not doubts(source, outline):
        return ""
    lines = (range(number, number + 1) for number, text in enumerate(source.lines, 1) if name in text)
    return next(filter(None, (doubts(source, outline, line) for line in lines)), "")


def _excerpt(whole: str, column: int) -> str:
    # Only this much of it, because a minified line may hold thousands of uses.
    near = max(0, column - 10 * LINE_CHARACTERS)
    code = whole[near:column].lstrip()
    start = len(code) - LINE_CHARACTERS // 3 if len(code) > LINE_CHARACTERS * 3 // 4 else 0
    return window((code + whole[column : column + 10 * LINE_CHARACTERS]).rstrip(), start, LINE_CHARACTERS)
