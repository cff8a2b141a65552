"""Tells which definitions must change along with one: its declarations, overrides and implementations."""

from typing import Literal, NamedTuple

from llmcache.features.references.definitions import Definition
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.written import Written, parse_type
from llmcache.features.references.resolution import MAX_DEFINERS
from llmcache.model import TYPES
from llmcache.syntax.names import split_name

MEMBERS = ("method", "field")


class Relation(NamedTuple):
    """What another definition is to the one asked for. A `sibling` overrides something that it does too."""

    role: Literal["declaration", "override", "overridden", "sibling"]
    is_certain: bool = True


class Family:
    """A definition and its relatives."""

    def __init__(self, target: Definition, namesakes: list[Definition]) -> None:
        """Takes the definitions of the same name, among which are any that the target overrides."""
        self.target, self._namesakes = target, namesakes
        self._parts = [target, *(each for each in namesakes if target.is_same(each))]
        self._overridden: list[Definition] | None = None
        self._callable_as: list[Definition] | None = None
        self._relations: dict[tuple[str, int], Relation | None] = {}

    def includes(self, other: object) -> bool:
        """Tells whether something is the target, a part or a variant of it, or its constructor."""
        if not isinstance(other, Definition):
            return False
        if other.is_constructor and self.target.symbol.kind in TYPES:
            return (
                other.owner == self.target.symbol.qualified
                and other.file.rules == self.target.file.rules
                and (other.file.rules.reach == "workspace" or other.file.path == self.target.file.path)
            )
        return any(part.is_same(other) for part in self._parts)

    async def relation(self, resolver: DiskResolver, other: Definition) -> Relation | None:
        key = (other.file.path, other.number)
        if key not in self._relations:
            self._relations[key] = await self._relation(resolver, other)
        return self._relations[key]

    async def callable_as(self, resolver: DiskResolver) -> list[Definition]:
        """Lists the definitions whose parameters a call of the target may follow."""
        if self._callable_as is None:
            relatives = [each for each in self._namesakes if await self.relation(resolver, each)]
            by_form = {
                (each.symbol.kind, each.symbol.parameters): each for each in [*relatives, *self._parts]
            }
            self._callable_as = list(by_form.values())
        return self._callable_as

    async def _relation(self, resolver: DiskResolver, other: Definition) -> Relation | None:
        target = self.target
        if self.includes(other):
            return Relation("declaration")
        if other.name != target.name or other.file.rules != target.file.rules:
            return None
        is_linked = target.file.rules.reach == "workspace" and not (
            other.symbol.private or target.symbol.private
        )
        if is_linked and (other.symbol.qualified, other.symbol.kind) == (
            target.symbol.qualified,
            target.symbol.kind,
        ):
            return Relation("declaration", is_certain=False)  # It may belong to another program.
        if (verdict := await overrides(resolver, other, target)) is not False:
            return Relation("override", bool(verdict))
        if (verdict := await overrides(resolver, target, other)) is not False:
            return Relation("overridden", bool(verdict))
        if self._overridden is None:
            self._overridden = [each for each in self._namesakes if await overrides(resolver, target, each)]
        for each in self._overridden:
            if await overrides(resolver, other, each):
                return Relation("sibling")
        return None


async def overrides(resolver: DiskResolver, member: Definition, other: Definition) -> bool | None:
    """Tells whether one member overrides or implements another. None means that it only fits."""
    rules, kinds = member.file.type_rules, {_kind(member), _kind(other)}
    if rules.fields_apart and "field" in kinds:
        return False
    if member.is_class_method != other.is_class_method:
        return False
    is_associated = kinds <= {"type", "constant"} and member.parent and member.parent.symbol.kind == "section"
    if not (kinds <= {*MEMBERS} or is_associated) or other.has_unnamed_type or member.is_same(other):
        return False
    ancestor = await resolver.type_of(other)
    if not ancestor or (rules.overloads and not _same_arity(resolver, member, other)):
        return False
    parent, owner = member.parent, await resolver.type_of(member)
    if rules.interfaces == "implicit":
        if not (owner and ancestor.symbol.kind == "interface" and _same_types(member, other)):
            return False
        return await _has_methods_of(resolver, owner, ancestor) or await _completed(resolver, owner, ancestor)
    is_in_block = (
        parent and parent.symbol.kind == "section" and (parent.symbol.bases or member.file.rules.crate_roots)
    )
    heir = member if member.has_unnamed_type else parent if is_in_block else owner
    line = await resolver.lineage(heir) if heir else []
    if any(map(ancestor.is_same, line[1:])):
        return True
    if None in line and member.file.rules.reach != "file" and await _may_descend(resolver, line, ancestor):
        return None
    is_interface = ancestor.symbol.kind == "interface" or any(
        base.endswith("Protocol") for base in ancestor.symbol.bases
    )
    if (
        rules.interfaces != "either"
        or not is_interface
        or member.has_unnamed_type
        or member.symbol.kind != "method"
    ):
        return False
    is_object = not owner or owner.symbol.kind not in TYPES
    return None if is_object or (owner and await _has_methods_of(resolver, owner, ancestor)) else False


async def _may_descend(resolver: DiskResolver, line: list[Definition | None], ancestor: Definition) -> bool:
    """Tells whether a base that was not found has the name of the ancestor, or of a type below it."""
    known = list(filter(None, line))
    bases = {split_name(base)[-1] for each in known for base in each.symbol.bases}
    for name in bases - {each.name for each in known}:
        for each in await resolver.everywhere(name, "", ancestor.file):
            if any(map(ancestor.is_same, await resolver.lineage(each))):
                return True
    return False


async def _completed(resolver: DiskResolver, owner: Definition, interface: Definition) -> bool:
    """Tells whether a type that embeds another brings the interface's methods that that one lacks."""
    for path in resolver.files_holding(owner.name)[:MAX_DEFINERS]:
        if file := await resolver.open(path):
            for number, symbol in enumerate(file.outline.symbols):
                is_heir = any(split_name(base)[-1] == owner.name for base in symbol.bases)
                if is_heir and await _has_methods_of(resolver, Definition(file, number), interface):
                    return True
    return False


def _kind(member: Definition) -> str:
    """Counts the functions of a mixin, or of an object with no name, as methods."""
    in_mixin = member.file.type_rules.class_methods and member.owner and member.symbol.kind == "function"
    return "method" if in_mixin or member.has_unnamed_type else member.symbol.kind


def _same_arity(resolver: DiskResolver, method: Definition, other: Definition) -> bool:
    return any(
        len(each.signature.parameters) == len(method.signature.parameters) for each in resolver.twins(other)
    )


def _same_types(method: Definition, other: Definition) -> bool:
    """Compares two signatures by the names of their types. A single capital is a type parameter."""

    def is_same(one: Written, two: Written) -> bool:
        first, second = (each.name.rpartition(".")[2].replace("any", "") for each in (one, two))
        if min(len(first), len(second)) <= 1 and (first.isupper() or second.isupper()):
            return True
        return (
            first == second
            and len(one.arguments) == len(two.arguments)
            and all(map(is_same, one.arguments, two.arguments))
        )

    def written(each: Definition) -> Written:
        texts = (*each.signature.parameters, each.signature.result)
        return Written("", tuple(parse_type(text, each.file.type_rules) for text in texts))

    return method.symbol.kind == "method" and is_same(written(method), written(other))


async def _has_methods_of(resolver: DiskResolver, owner: Definition, interface: Definition) -> bool:
    for each in filter(None, await resolver.lineage(interface)):
        for method in each.children():
            if method.symbol.kind == "method" and not await resolver.members(owner, method.name):
                return False
    return not owner.is_same(interface)
