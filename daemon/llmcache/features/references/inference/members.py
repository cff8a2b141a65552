"""Finds a value's member: its type's own, an inherited one, one behind a wrapper, or an extension."""

import re

from llmcache.features.references.definitions import Definition, OutlinedFile
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.declared import (
    DEEPEST_TYPE,
    Context,
    DeclaredTypes,
    Outside,
    Type,
)
from llmcache.features.references.inference.rules import TypeRules
from llmcache.features.references.inference.written import INTERSECTION, UNION
from llmcache.features.references.open_file import OpenFile
from llmcache.features.references.resolution import MAX_DEFINERS
from llmcache.model import FUNCTIONS, TYPES, Use
from llmcache.syntax.names import FILES_WITH_ACCESSORS, accessed_fields, split_name

# More than the aliases, wrappers and ancestors of any real type.
MOST_VIEWS = 40


class Members:
    def __init__(self, resolver: DiskResolver, types: DeclaredTypes, *, guesses: bool) -> None:
        self._resolver, self._types, self._guesses = resolver, types, guesses

    async def of(self, owner: Type, file: OpenFile, use: Use) -> Type | None:
        """Finds the member that a use names. A library's member has only its name."""
        rules = file.type_rules
        if isinstance(owner.of, str):
            return await self._of_module(owner.of, file, use)
        if owner.name == "super" and isinstance(owner.of, Outside):
            return await self._of_super(owner, file, use)
        if owner.name == UNION:
            found = [each and await self.of(each, file, use) for each in owner.arguments]
            is_agreed = len({each and each.of for each in found}) == 1
            return next(filter(None, found), None) if is_agreed or self._guesses else None
        if isinstance(owner.of, Definition):
            if found_own := await self._defined(owner, owner.of, file, use):
                return found_own
            if owner.of.symbol.kind not in TYPES:
                return None
            if use.name == rules.constructor and not owner.is_instance:
                return Type(owner.of, is_instance=False)
        views = await self.views(owner, rules)
        for each in views:
            is_new = each is not owner and isinstance(each.of, Definition) and not rules.dynamic
            if is_new and (member := await self._defined(each, each.of, file, use)):  # type: ignore[arg-type]
                return (
                    member._replace(receiver=owner)
                    if isinstance(owner.of, Definition)
                    and owner.of.symbol.kind != "type"
                    and not rules.extensions
                    else member
                )
            if isinstance(each.of, Outside) and rules.gives(each.name, use.name):
                return Type(Outside(use.name, each.of.origin), (), False, each)
            if each is not owner and each.name == UNION:
                return await self.of(each, file, use)
            if (
                rules.dynamic
                and each is not owner
                and isinstance(owner.of, Outside)
                and isinstance(each.of, Definition)
            ):
                return await self.of(each, file, use)
        if rules.extensions and (extension := await self._extension(views, file, use)):
            return extension
        last = views[-1]
        # A library's object may hold anything, but a standard module holds only more of the library.
        is_closed = isinstance(last.of, Outside) and (
            not last.receiver or last.of.origin == "standard" or rules.outside_stays_outside
        )
        is_whole = all(isinstance(each.of, Outside) or each.of.symbol.kind == "type" for each in views)  # type: ignore[union-attr]
        is_wrapper = last.name in rules.wrappers
        origin = last.of.origin if is_closed and is_whole and not is_wrapper else ""  # type: ignore[union-attr]
        if last.receiver and last.receiver.is_instance and not rules.outside_stays_outside:
            origin = ""
        return Type(Outside(use.name, origin), (), False, last if is_whole else owner)

    async def views(self, type_: Type, rules: TypeRules) -> list[Type]:
        """Lists a type, and then each whose members it has too."""
        found = [type_]
        for each in found:
            further: list[Type | None] = []
            if isinstance(each.of, Definition) and each.of.symbol.kind in TYPES:
                further = [*(await self._types.ancestors(each))[1:], await self._types.underlying(each)]
            elif each.name == INTERSECTION:
                further = list(each.arguments)
            elif each.name in rules.wrappers:
                further = [each.argument(0)]
            for other in filter(None, further):
                if len(found) < MOST_VIEWS and all(other[:2] != known[:2] for known in found):
                    found.append(other)
        return found

    async def _of_module(self, module: str, file: OpenFile, use: Use) -> Type | None:
        found = await self._resolver.member(module, use.name, file)
        export = None if found else await self._resolver.called(module)
        if isinstance(export, Definition):  # `require` gives a module's one export.
            return await self.of(Type(export, is_instance=False), file, use)
        return Type(found, is_instance=False) if found else None

    async def _of_super(self, owner: Type, file: OpenFile, use: Use) -> Type | None:
        own = owner.arguments[0]
        assert own and isinstance(own.of, Definition)
        for each in await self._resolver.members(own.of, use.name):
            if not each and file.type_rules.dynamic:
                break
            if each and not own.of.is_same(await self._resolver.type_of(each)):
                return Type(each, (), False, own._replace(of=await self._resolver.type_of(each) or own.of))
        # What no ancestor in the workspace defines is a library's, unless a later mixin has it.
        return Type(Outside(use.name, "" if file.type_rules.dynamic else "standard"), is_instance=False)

    async def _defined(self, owner: Type, type_: Definition, file: OpenFile, use: Use) -> Type | None:
        """Finds a member that the workspace defines for a type or one of its ancestors."""
        excluded = excluded_kinds(file, use)
        members = await self._resolver.members(type_, use.name)
        for each in members:
            if not each and file.type_rules.dynamic and not self._guesses:
                return None  # An ancestor that cannot be seen may define it.
            if each and (each.symbol.kind not in excluded or is_variant(each)):
                # A type's own method hides that of a trait which it implements.
                rivals = [
                    one
                    for one in members
                    if one and one.owner == each.owner and one.symbol.kind == each.symbol.kind
                ]
                best = min(
                    rivals,
                    key=lambda one: bool(
                        one.parent and one.parent.symbol.kind == "section" and one.parent.symbol.bases
                    ),
                )
                return Type(best, (), False, owner)
        for name in accessed_fields(use.name) if type_.file.path.endswith(FILES_WITH_ACCESSORS) else ():
            for each in filter(None, await self._resolver.members(type_, name)):
                if each.symbol.kind == "field":
                    return Type(each, (), False, owner)
        return None

    async def _extension(self, views: list[Type], file: OpenFile, use: Use) -> Type | None:
        """Finds a method that is given to one of these types from outside its definition."""
        candidates = [
            each
            for each in await self._resolver.everywhere(use.name, "", file)
            if each.symbol.kind in FUNCTIONS
        ]
        for view in views:
            for each in candidates:
                if (extended := extended_type(each)) and _is_same(
                    view, await self._types.of(extended, Context.of(each))
                ):
                    return Type(each, (), False, view)
        for each in candidates:
            trait = each.parent
            if trait and trait.symbol.kind == "interface":
                for view in views:
                    if await self._implements(view, trait):
                        return Type(each, (), False, view)
        return None

    async def _implements(self, type_: Type, trait: Definition, depth: int = 0) -> bool:
        """Tells whether a block, an attribute or a block for all types of some bound gives a type a trait."""
        name = trait.symbol.name
        if isinstance(type_.of, Definition):
            home, symbol = await self._resolver.open(type_.of.file.path), type_.of.symbol
            attributes = home.parsed.source.lines[symbol.first - 1 : symbol.name_line - 1] if home else []
            if trait.is_same(type_.of) or re.search(rf"derive\([^)]*\b{name}\b", " ".join(attributes)):
                return True
        paths = (
            self._resolver.files_holding(f"{name} {type_.name}")[:MAX_DEFINERS]
            if type_.name.isidentifier()
            else []
        )
        for file in filter(None, [await self._resolver.open(path) for path in paths]):
            for block in file.sections(type_.name):
                if any(map(trait.is_same, (await self._resolver.lineage(block))[1:])):
                    return True
        for block in blanket_blocks(trait.file, name) if depth < DEEPEST_TYPE else ():
            bound = await self._types.of(block.symbol.name, Context.of(block))
            for each in await self.views(bound, trait.file.type_rules) if bound else ():
                if isinstance(each.of, Definition) and await self._implements(type_, each.of, depth + 1):
                    return True
        return False


def excluded_kinds(file: OpenFile, use: Use) -> tuple[str, ...]:
    """Lists the kinds of member that a use cannot mean, where a field and a method may share a name."""
    if not file.type_rules.fields_apart or use.role == "import":
        return ()
    return (
        ("field", "constant")
        if use.role == "call"
        else ()
        if file.text_before(use, 2) == "::"
        else ("method",)
    )


def may_mean(file: OpenFile, use: Use, definition: Definition) -> bool:
    """Tells whether a use has the form, and the number of arguments, that one of a definition would."""
    rules, kind, has_receiver = file.type_rules, definition.symbol.kind, use.receiver is not None
    if use.role == "import" or file.rules != definition.file.rules:
        return True
    if use.role == "keyword":
        return (
            kind == "field"
            or rules.loose_arity
            or (kind == "method" and not rules.dynamic and not rules.fields_apart)
        )
    if kind in ("method", "field") and not is_variant(definition):
        is_bare = not has_receiver and not file.rules.implicit_self and use.role != "write"
        # A shorthand such as `{ save }` names a member too.
        if (kind in excluded_kinds(file, use) and use.name == definition.name) or (
            is_bare and use.role == "call"
        ):
            return False
    elif kind == "function" and has_receiver and not (rules.modules_are_values or extended_type(definition)):
        start = file.start_of(use, use.receiver)
        if (
            use.receiver
            and (use.receiver.steps or (start and start.variable))
            and file.text_before(use, 2) != "::"
        ):
            return False
    return (
        kind not in FUNCTIONS or use.arguments is None or rules.loose_arity or _takes(definition, file, use)
    )


def _takes(function: Definition, file: OpenFile, use: Use) -> bool:
    assert use.arguments is not None
    signature, count, rules = function.signature, len(use.arguments), file.type_rules
    if rules.dynamic and function.symbol.first < function.symbol.name_line:
        return True  # A decorator may have changed what it takes.
    if count == 1 and use.arguments[0].steps[-1:] == ("call",) and rules.outside_stays_outside:
        return signature.most > 0  # One call's results may be all of another's arguments.
    # The receiver may be passed as the first argument, or the first parameter be the receiver.
    more = rules.dynamic or (signature.has_self and file.text_before(use, 2) == "::")
    fewer = bool(extended_type(function)) and not signature.has_self and not file.rules.crate_roots
    return signature.fewest - fewer <= count <= signature.most + more


def is_variant(member: Definition) -> bool:
    """Tells whether a field is one of an enum's variants, which Rust calls as it does functions."""
    return bool(member.file.rules.crate_roots and member.parent and member.parent.symbol.kind == "enum")


def extended_type(function: Definition) -> str:
    """Returns the type, as written, that a function is made a method of from outside."""
    parent, parameters = function.parent, function.signature.parameters
    if parent and parent.symbol.kind == "section":
        return parent.symbol.type or parent.symbol.name
    return (
        parameters[0]
        if function.symbol.parameters.partition("(")[2].startswith("this ")
        else function.symbol.type
    )


def blanket_blocks(file: OutlinedFile, trait: str) -> list[Definition]:
    """Finds the blocks that implement a trait for a type parameter."""
    blocks = (
        Definition(file, number) for number, each in enumerate(file.outline.symbols) if each.kind == "section"
    )
    return [
        each
        for each in blocks
        if each.symbol.name in each.signature.generics
        and trait in (split_name(base)[-1] for base in each.symbol.bases)
    ]


def _is_same(one: Type, other: Type | None) -> bool:
    if isinstance(one.of, Definition):
        return bool(other and one.of.is_same(other.of))
    return bool(
        other and isinstance(other.of, Outside) and one.name == other.name and one.name.isidentifier()
    )
