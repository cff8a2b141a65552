"""Finds what a name stands for, as far as scope, imports and declared types say. It never guesses."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from functools import cache

from llmcache.features.references.definitions import Definition, OutlinedFile, Target, sole
from llmcache.features.references.imports import Locator, folder_of
from llmcache.model import FUNCTIONS, TYPES, Import, Use
from llmcache.syntax.names import split_name

SELF = ("self", "this", "cls", "Self", "$this", "static")
SUPER = ("super", "base", "parent")
# Real chains of re-exports or of base classes are a fifth as long.
MAX_DEPTH = 40
# A name that more files define than this is not established by being the only one in sight.
MAX_DEFINERS = 30
_RETURNED = re.compile(
    r"""\)\s*(?:->|:)?\s*\(?[*&"']?(\w+(?:\.\w+)?)(?:<[^|]*>|\[[^]|]+\])?["']?"""
    r"(?: \| (?:None|null|undefined)|, error\))?$"
)


class Resolver(ABC):
    """Resolves names for one query, and remembers what it has found."""

    def __init__(self, locator: Locator) -> None:
        self.locator = locator
        self._exports: dict[tuple[str, str], Target] = {}
        self._entered: set[tuple[str, str]] = set()
        self._placing: set[tuple[str, int]] = set()
        self._depth = 0
        self._by_owner = cache(_by_owner)
        self._lineages: dict[tuple[str, int], list[Definition | None]] = {}

    @abstractmethod
    async def _load(self, path: str) -> OutlinedFile | None: ...

    @abstractmethod
    async def _defining(self, name: str, folder: str) -> list[str]:
        """Finds the files that may define a name, in a package or anywhere."""

    async def resolve(self, file: OutlinedFile, use: Use) -> Target:
        if use.role == "import":
            imports = [each for each in file.outline.imports if use.name in (each.name, each.alias)]
            nearest = min(imports, key=lambda each: abs(each.line - use.line), default=None)
            return await self.imported(file, nearest) if nearest else None
        if use.receiver:
            return await self._through_receiver(file, use)
        if use.local or use.role == "keyword":
            return None
        if use.role == "write" and any(each.symbol.kind in TYPES for each in file.around(use.line)[:1]):
            return None  # It declares a field.
        found = await self.lookup(file, use.name, use.line)
        return await self.called(found) if use.role == "call" else found

    async def lookup(self, file: OutlinedFile, name: str, line: int) -> Target:
        """Resolves a bare name that is no local variable."""
        scopes = file.around(line)
        # Decorators, bases and default values belong to the scope outside.
        if scopes and line <= scopes[0].symbol.name_line < scopes[0].symbol.last:
            del scopes[0]
        return await self._seen_from(file, name, scopes, line)

    async def _seen_from(
        self, file: OutlinedFile, name: str, scopes: list[Definition], line: int = 0
    ) -> Target:
        for scope in scopes:
            if found := await self._in_scope(scope, name, innermost=scope is scopes[0]):
                return found
        found = await self._top_level(file, name, line)
        if found or file.rules.reach == "file" or file.binding(name, None):
            return found
        return await self._shared(file, name, scopes)

    async def imported(self, file: OutlinedFile, item: Import) -> Target:
        """Finds what an import binds."""
        if not item.module:
            return await self.member(file.path, item.name, file)  # `export { a as b }`
        is_dotted = not item.name and item.module.startswith(f"{item.alias}.")
        binds_root = is_dotted and file.rules.import_binds_root
        found = await self.module(file, item.alias if binds_root else item.module, item.line)
        if item.name in ("", "*"):
            return found
        member = await self.member(found, item.name, file)
        return member or (found if item.name == "default" else None)

    async def module(self, file: OutlinedFile, module: str, line: int) -> Target:
        """Resolves a module's path, whose last parts may name definitions: `a.b.Outer.Inner`."""
        separator = file.rules.separator
        if module.startswith("super") and any(each.symbol.kind == "module" for each in file.around(line)):
            module = "self" + module.removeprefix("super")
        if module == "self" and file.rules.crate_roots:
            return file.path
        if found := self.locator.locate(file.path, file.rules, module):
            return found
        head, _, tail = module.rpartition(separator)
        if separator == "/" or module.count(separator) > MAX_DEPTH:
            return None
        if not head and file.rules.crate_roots:
            return await self.member(file.path, module, file)
        return await self.member(await self.module(file, head, line), tail, file) if head.strip(".") else None

    async def member(self, owner: Target, name: str, user: OutlinedFile) -> Target:
        if isinstance(owner, Definition):
            return await self._inherited(await self.lineage(owner), name)
        if not owner:
            return None
        key = (owner, name)
        # Modules import each other, so each is entered once while one question is open.
        if key not in self._exports and key not in self._entered and self._depth < MAX_DEPTH:
            self._entered.add(key)
            self._depth += 1
            found = await self._exported(owner, name, user)
            self._depth -= 1
            if found or not self._depth:
                self._exports[key] = found
            if not self._depth:
                self._entered.clear()
        return self._exports.get(key)

    async def lineage(self, start: Definition, depth: int = 0) -> list[Definition | None]:
        """Lists a type and its ancestors in the order of lookup, with None for one that is unknown."""
        key = (start.file.path, start.number)
        if key not in self._lineages:
            line: list[Definition | None] = [start]
            self._lineages[key] = line
            for written in start.symbol.bases if depth < MAX_DEPTH else ():
                base = await self._dotted(start.file, written, start.symbol.name_line)
                if isinstance(base, Definition) and base.symbol.kind in TYPES and not base.is_same(start):
                    inherited = await self.lineage(base, depth + 1)
                    # An ancestor of two bases comes after both.
                    line[1:] = [each for each in line[1:] if not each or each not in inherited] + inherited
                elif written.rpartition(".")[2] not in ("object", "Generic", "Protocol", "ABC"):
                    line.append(None)
                del line[MAX_DEPTH:]
        return self._lineages[key]

    async def type_of(self, inner: Definition) -> Definition | None:
        """Finds the type that a definition belongs to, which is what `self` means inside it."""
        scopes = inner.with_parents()
        for depth, member in enumerate(scopes, 1):
            parent = member.parent
            is_inside = parent and parent.symbol.kind != "section" and member.owner == parent.symbol.qualified
            key = (member.file.path, member.number)
            # As in Go, Rust and C++. Looking for the type may lead back to this member.
            if member.owner and not is_inside and key not in self._placing:
                self._placing.add(key)
                outside = [each for each in scopes[depth:] if each.symbol.kind != "section"]
                found = await self._seen_from(member.file, split_name(member.owner)[-1], outside)
                self._placing.discard(key)
                return found if isinstance(found, Definition) else None
            if parent and is_inside and parent.symbol.kind in (*TYPES, "module", "constant"):
                return parent
        return None

    async def _through_receiver(self, file: OutlinedFile, use: Use) -> Target:
        owner: Target = None
        if use.receiver_type or (use.receiver.endswith("()") and not use.local):
            maker = await self._dotted(file, use.receiver_type or use.receiver[:-2], use.line)
            owner = await self._result_of(await self.called(maker))
        elif use.receiver in SELF and (not use.local or use.receiver in ("self", "cls", "$this")):
            owner = await self._self(file, use.line)
        elif use.local or use.receiver == "?":
            return None
        elif use.receiver in SUPER and not file.binding(use.receiver, None) and not file.rules.crate_roots:
            owner = await self._self(file, use.line)
            return await self._inherited((await self.lineage(owner))[1:], use.name) if owner else None
        else:
            owner = await self._dotted(file, use.receiver, use.line)
        found = await self.member(owner, use.name, file)
        return found or await self.member(await self.called(owner), use.name, file)

    async def _self(self, file: OutlinedFile, line: int) -> Definition | None:
        for innermost in file.around(line):
            return innermost if innermost.symbol.kind in TYPES else await self.type_of(innermost)
        return None

    async def _dotted(self, file: OutlinedFile, written: str, line: int) -> Target:
        first, *rest = split_name(written)
        found = await (self._self(file, line) if first in SELF else self.lookup(file, first, line))
        if not found and (file.rules.crate_roots or (rest and file.rules.reach == "folder")):
            return await self.module(file, written, line)  # A full path needs no import.
        for name in rest:
            found = await self.member(found, name, file)
        return found

    async def called(self, target: Target) -> Target:
        """Finds what a call runs. For a module from `require`, that is its one export."""
        file = await self._load(target) if isinstance(target, str) and not target.endswith("/") else None
        return (file and await self._top_level(file, "default")) or target

    async def _result_of(self, maker: Target) -> Definition | None:
        """Returns a type itself, or the type that a function is declared to return."""
        if isinstance(maker, Definition) and maker.symbol.kind not in TYPES:
            returned = _RETURNED.search(maker.symbol.parameters)
            maker = await self._dotted(maker.file, returned[1], maker.symbol.name_line) if returned else None
        return maker if isinstance(maker, Definition) and maker.symbol.kind in TYPES else None

    async def _in_scope(self, scope: Definition, name: str, *, innermost: bool) -> Target:
        file, kind = scope.file, scope.symbol.kind
        if file.rules.implicit_self:
            owner = scope if kind in (*TYPES, "module") else await self.type_of(scope)
            found = await self.member(owner, name, file)
            # A constructor has its type's name, and the name means the type.
            if isinstance(found, Definition) and split_name(found.owner)[-1] != name:
                return found
        for each in self._by_owner(file, name)[scope.symbol.qualified]:
            is_visible = each.symbol.kind != "method" or (innermost and file.rules.class_body_sees_methods)
            if is_visible and (innermost or kind not in TYPES):
                return each
        for item in file.binding(name, scope):
            return await self.imported(file, item)
        return None

    async def _top_level(self, file: OutlinedFile, name: str, line: int = 0) -> Target:
        own = self._by_owner(file, name)[""]
        is_module = own and own[0].symbol.kind == "module"
        if is_module and (path := self.locator.submodule(file.path, file.rules, name)):
            return path  # Rust's `mod money;`
        # `Thing = None` is the fallback for an import that failed, and `class A(A)` extends an imported A.
        if own and own[-1].symbol.kind != "constant" and own[-1].symbol.name_line != line:
            return own[-1]
        for item in file.binding(name, None):
            if found := await self.imported(file, item):
                return found
        if own:
            return own[0]
        if file.rules.reach == "workspace" or file.binding(name, None):
            return None
        for item in reversed(file.outline.imports):
            if item.name == "*" and name != "default":
                module = await self.module(file, item.module, item.line)
                if found := await self.member(module, name, file):
                    return found
        return None

    async def _exported(self, module: str, name: str, user: OutlinedFile) -> Target:
        found: Target = None
        if module.endswith("/"):
            if user.rules.reach != "file":
                named = await self._everywhere(name, module, user)
                found = sole([each for each in named if each.is_top_level])
        elif file := await self._load(module):
            found = await self._top_level(file, name)
            if not found and file.rules.module_is_table:
                found = sole([each for each in file.named(name) if not each.parent])
        return found or self.locator.submodule(module, user.rules, name) or None

    async def _shared(self, file: OutlinedFile, name: str, scopes: list[Definition]) -> Target:
        """Finds a name from another file that needs no import."""
        if file.rules.reach == "folder":
            return await self.member(folder_of(file.path), name, file)
        opened = {"", *(item.module for item in file.outline.imports)}
        inside = scopes[0].symbol.qualified if scopes else ""
        visible = [
            each
            for each in await self._everywhere(name, "", file)
            if (each.owner in opened or re.match(re.escape(each.owner) + r"\b", inside))
            and (not each.symbol.private or each.file.is_header)
        ]
        if file.rules.headers and not any(each.file.is_header for each in visible):
            return None
        deepest = max((len(each.owner) for each in visible), default=0)
        return sole([each for each in visible if len(each.owner) == deepest])

    async def _inherited(self, lineage: list[Definition | None], name: str) -> Target:
        for owner in lineage:
            if owner is None:
                return None  # An ancestor that cannot be seen may define it.
            is_function = owner.symbol.kind in FUNCTIONS
            for each in reversed(self._by_owner(owner.file, name)[owner.symbol.qualified]):
                if not (is_function and each.parent == owner):
                    return each
            if owner.file.rules.reach != "file" or owner.file.rules.members_anywhere:
                for each in await self._everywhere(f"{owner.symbol.name}.{name}", "", owner.file):
                    if each.owner.endswith(owner.symbol.name) and owner.is_same(await self.type_of(each)):
                        return each
            if owner is not lineage[-1] and owner.file.has_field(owner, name):
                return None  # It hides whatever is inherited.
        return None

    async def _everywhere(self, name: str, folder: str, user: OutlinedFile) -> list[Definition]:
        paths = await self._defining(name, folder)
        files = [await self._load(path) for path in paths[: 3 if len(paths) > MAX_DEFINERS else None]]
        last = name.rpartition(".")[2]
        found = [each for file in files if file and file.rules == user.rules for each in file.named(last)]
        # A namespace is opened in any number of files, and one of them can stand for it.
        return [each for each in found if len(paths) <= MAX_DEFINERS or each.symbol.kind == "module"]


def _by_owner(file: OutlinedFile, name: str) -> defaultdict[str, list[Definition]]:
    """Groups a name's definitions by owner ("" at the top level): generated code may have thousands."""
    groups = defaultdict(list)
    for each in file.named(name):
        groups[each.owner].append(each)
        if each.owner and each.is_top_level:
            groups[""].append(each)
    return groups
