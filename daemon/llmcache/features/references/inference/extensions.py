"""Finds the methods that a type is given from outside its definition: extensions, and a trait's own."""

import re

from llmcache.features.references.definitions import Definition, OutlinedFile
from llmcache.features.references.disk_resolver import DiskResolver
from llmcache.features.references.inference.declared import (
    DEEPEST_TYPE,
    Context,
    DeclaredTypes,
    Outside,
    Type,
    itself,
)
from llmcache.features.references.resolution import MAX_DEFINERS
from llmcache.model import FUNCTIONS
from llmcache.syntax.names import split_name


class Extensions:
    def __init__(self, resolver: DiskResolver, types: DeclaredTypes) -> None:
        self._resolver, self._types = resolver, types

    async def find(self, views: list[Type], file: OutlinedFile, name: str) -> Type | None:
        """Finds the method of a name that one of these types is given."""
        named = await self._resolver.everywhere(name, "", file)
        functions = [each for each in named if each.symbol.kind in FUNCTIONS]
        extended = [await self._types.of(extended_type(each), Context.of(each)) for each in functions]
        for view in views:
            pairs = zip(functions, extended, strict=True)
            fitting = [function for function, other in pairs if other and _is_same(view, other)]
            if len({each.symbol.qualified for each in fitting}) > 1 and not file.rules.crate_roots:
                # Only the imports could tell them apart.
                fitting = [each for each in fitting if each.file is file]
                return itself(fitting[0] if fitting else Outside(name), view)
            if fitting:
                return itself(fitting[0], view)
        for function in functions:
            trait = function.parent
            if trait and trait.symbol.kind == "interface":
                for view in views:
                    if await self._implements(view, trait):
                        return itself(function, view)
        return None

    async def _implements(self, type_: Type, trait: Definition, depth: int = 0) -> bool:
        """Tells whether a block, an attribute or a block for all types of some bound gives a type a trait."""
        resolver = self._resolver
        if isinstance(type_.of, Definition):
            home, symbol = await resolver.open(type_.of.file.path), type_.of.symbol
            attributes = home.parsed.source.lines[symbol.first - 1 : symbol.name_line - 1] if home else []
            derived = rf"derive\([^)]*\b{re.escape(trait.name)}\b"
            if trait.is_same(type_.of) or re.search(derived, " ".join(attributes)):
                return True
        paths = resolver.files_holding(f"{trait.name} {type_.name}") if type_.name.isidentifier() else []
        for file in filter(None, [await resolver.open(path) for path in paths[:MAX_DEFINERS]]):
            for block in file.sections(type_.name):
                if any(map(trait.is_same, (await resolver.lineage(block))[1:])):
                    return True
        for block in _blanket_blocks(trait) if depth < DEEPEST_TYPE else ():
            bound = await self._types.of(block.name, Context.of(block))
            for each in await self._types.views(bound, trait.file.type_rules) if bound else ():
                if isinstance(each.of, Definition) and await self._implements(type_, each.of, depth + 1):
                    return True
        return False


def extended_type(function: Definition) -> str:
    """Returns the type, as written, that a function is made a method of from outside."""
    parent = function.parent
    if parent and parent.symbol.kind == "section":
        return parent.symbol.type or parent.name
    takes_this = function.symbol.parameters.partition("(")[2].startswith("this ")
    return "".join(function.signature.parameters[:1]) if takes_this else function.symbol.type


def _blanket_blocks(trait: Definition) -> list[Definition]:
    """Finds the blocks beside a trait that implement it for a type parameter."""
    symbols = enumerate(trait.file.outline.symbols)
    blocks = (Definition(trait.file, number) for number, each in symbols if each.kind == "section")
    return [
        each
        for each in blocks
        if each.name in each.signature.generics
        and trait.name in (split_name(base)[-1] for base in each.symbol.bases)
    ]


def _is_same(one: Type, other: Type) -> bool:
    if isinstance(one.of, Definition):
        return one.of.is_same(other.of)
    return isinstance(other.of, Outside) and one.name == other.name and one.name.isidentifier()
