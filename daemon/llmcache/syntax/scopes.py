"""Tells which scope each name of a text stands in, and which local variable it means."""

import sys
from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from llmcache.syntax.captures import SCOPES

# Of two with the same extent, such as a class body and its only method, the earlier here is the outer.
REGIONS = ("outside", *SCOPES, "importing")


class Declaration(NamedTuple):
    visible_from: int
    name_start: int
    """The first byte of the declared name, or -1 if the variable is not local."""


@dataclass(slots=True)
class Scope:
    parent: "Scope | None"
    kind: str
    end: int = 0
    variables: dict[str, list[Declaration]] = field(default_factory=dict)

    @property
    def holds_locals(self) -> bool:
        return self.kind in ("scope", "scope.block")

    def function(self) -> "Scope":
        """Returns this scope, or for a block the function that holds it."""
        scope = self
        while scope.kind == "scope.block" and scope.parent:
            scope = scope.parent
        return scope

    def declare(self, name: str, name_start: int, visible_from: int) -> None:
        """Adds a variable. A name that is bound again is the same variable, unless it is declared anew."""
        known = self.variables.setdefault(name, [])
        if visible_from or not known:
            insort(known, Declaration(visible_from, name_start if self.holds_locals else -1))

    def find(self, name: str, position: int) -> int:
        """Returns where the local variable that a name means is declared, or -1 if it means none."""
        scope: Scope | None = self
        while scope:
            known = scope.variables.get(name)
            # What a class body binds is not visible inside its methods.
            is_visible = known and (scope is self or scope.kind != "scope.class")
            if known and is_visible and (count := bisect_right(known, (position, sys.maxsize))):
                return known[count - 1].name_start
            scope = scope.parent
        return -1


def scopes_at(starts: Iterable[int], regions: list[tuple[int, int, int]]) -> Iterator[tuple[Scope, bool]]:
    """Yields for each byte, in rising order, its scope and whether it is part of an import.

    A region is its first byte, its negated end, and its kind's index in `REGIONS`.
    """
    regions = sorted(regions, reverse=True)
    stack = [(sys.maxsize, Scope(None, "scope.module"), False)]
    for start in starts:
        while regions and regions[-1][0] <= start:
            opens, negated_end, index = regions.pop()
            while stack[-1][0] <= opens:
                stack.pop()
            scope, kind = stack[-1][1], REGIONS[index]
            if kind == "outside":
                scope = scope.parent or scope
            elif kind != "importing":
                scope = Scope(scope, kind, -negated_end)
            stack.append((-negated_end, scope, kind == "importing"))
        while stack[-1][0] <= start:
            stack.pop()
        yield stack[-1][1:]
