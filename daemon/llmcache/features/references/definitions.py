"""Arranges one file's outline for resolving names."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from llmcache.model import TYPES, Import, Outline, Symbol
from llmcache.syntax.languages import import_rules

_MODULE = re.compile(r"""["'`<](?P<quoted>[^"'`<>]+)["'`>]|(?P<dotted>[\w.:\\]+)""")
_WORD = re.compile(r"\W*\w*")


class OutlinedFile:
    def __init__(self, path: str, language: str | None, outline: Outline) -> None:
        self.path, self.outline, self.rules = path, outline, import_rules(language)
        self.is_header = path.endswith(self.rules.headers)

    @cached_property
    def definitions(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number, symbol in enumerate(self.outline.symbols):
            if symbol.kind != "section":
                numbers[symbol.name].append(number)
        return dict(numbers)

    def named(self, name: str) -> list["Definition"]:
        return [Definition(self, number) for number in self.definitions.get(name, ())]

    def around(self, line: int) -> list["Definition"]:
        """Finds the definitions that hold a line, the innermost first."""
        symbols = self.outline.symbols
        number = bisect_right(symbols, line, key=lambda symbol: symbol.first) - 1
        scopes = Definition(self, number).with_parents() if number >= 0 else []
        return [scope for scope in scopes if line <= scope.symbol.last]

    def has_field(self, owner: "Definition", name: str) -> bool:
        """Tells whether a type gives a name a value, as in `save = None`. An outline alone cannot."""
        return False

    def binding(self, alias: str, scope: "Definition | None") -> list[Import]:
        """Finds the imports that bind a name directly in a definition, or at the top level."""
        wanted = [scope] if scope else []
        items = (item for item in self.outline.imports if item.alias == alias)
        return [item for item in items if (self.around(item.line)[:1] if item.module else []) == wanted]


class Definition(NamedTuple):
    file: OutlinedFile
    number: int

    @property
    def symbol(self) -> Symbol:
        return self.file.outline.symbols[self.number]

    @property
    def parent(self) -> "Definition | None":
        return Definition(self.file, self.symbol.parent) if self.symbol.parent >= 0 else None

    @property
    def owner(self) -> str:
        """Returns `Basket` for `Basket.add`, `Basket::add` and `(*Basket).Add`."""
        return self.symbol.qualified.removesuffix(self.symbol.name).strip(".:#\\(*)")

    @property
    def is_top_level(self) -> bool:
        in_module = self.parent is not None and self.parent.symbol.kind == "module"
        return not self.owner or (in_module and self.file.rules.reach == "folder")

    def with_parents(self) -> list["Definition"]:
        found = [self]
        while parent := found[-1].parent:
            found.append(parent)
        return found

    def is_same(self, other: "Target") -> bool:
        """Tells whether two are one: overloads, a prototype and its body, or parts of a reopened type."""
        if not isinstance(other, Definition) or other.symbol.qualified != self.symbol.qualified:
            return False
        if self.file.path == other.file.path:
            return True
        in_header = self.file.is_header or other.file.is_header
        if self.symbol.private and other.symbol.private:
            return False
        is_shared = self.file.rules.reach == "workspace" and self.file.rules == other.file.rules
        return is_shared and (in_header or self.symbol.kind in (*TYPES, "module"))


Target = Definition | str | None
"""A definition, a module's path, or unknown."""


def sole(found: list[Definition]) -> Definition | None:
    """Returns the longest of these if they are all parts of one definition."""
    longest_first = sorted(found, key=lambda each: -each.symbol.length)
    return next((each for each in longest_first if all(map(each.is_same, found))), None)


def module_at(outline: Outline, line: int, text: str, column: int) -> tuple[str, int, int] | None:
    """Finds the module at a column of an import's line, up to the end of that part, and its columns."""
    # An import of many names has its module on the line before them, or after.
    slack = text.lstrip(" \t}").startswith("from ")
    modules = {item.module for item in outline.imports if abs(item.line - line) <= slack}
    for written in _MODULE.finditer(text) if modules else ():
        part = "quoted" if written["quoted"] else "dotted"
        start, end = written.span(part)
        is_quoted_too = part == "dotted" and any(f"{q}{written[part]}{q}" in text for q in "'\"")
        if written[part] in modules and not is_quoted_too:
            if part == "dotted" and (word := _WORD.match(text, column, end)):
                end = word.end()
            if start <= column < end:
                return text[start:end], start, end
            modules.remove(written[part])  # In `from basket import basket`, the second is a name.
    return None
