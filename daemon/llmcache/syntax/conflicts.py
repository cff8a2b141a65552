"""Finds the markers of unresolved merge conflicts, and the text that each side had. Imports no parser."""

import re
from bisect import bisect_left
from typing import NamedTuple

# git writes seven signs, unless the attribute `conflict-marker-size` says otherwise.
MARKER = re.compile(r"(<{4,}|\|{4,}|>{4,})(?:\s.*)?|(={4,})\s*")


class Conflict(NamedTuple):
    """The line numbers of one conflict. `first` and `last` are those of the outer markers."""

    first: int
    last: int
    sides: tuple[range, range]
    """Ours and theirs. The common ancestor, which the diff3 styles put between them, is neither."""


class MergeSide(NamedTuple):
    """A whole text with every conflict resolved the same way."""

    text: str
    numbers: list[int]
    """Its line `n` is line `numbers[n - 1]` of the conflicted text."""

    def row(self, line: int) -> int:
        """Counts its lines above a line of the conflicted text."""
        return bisect_left(self.numbers, line)


def find_conflicts(text: str) -> list[Conflict]:
    """Finds each complete set of markers of one size. Of nested sets, only the outermost counts."""
    if "<<<<" not in text:
        return []
    lines = text.split("\n")
    conflicts: list[Conflict] = []
    opened: list[tuple[int, int, dict[str, list[int]]]] = []
    for number, line in enumerate(lines, 1):
        if not (marker := MARKER.fullmatch(line)):
            continue
        sign, size = line[0], len(marker[1] or marker[2])
        if sign == "<":
            opened.append((number, size, {"|": [], "=": []}))
        elif opened and opened[-1][1] == size and sign != ">":
            opened[-1][2][sign].append(number)
        elif opened and opened[-1][1] == size:
            first, _, between = opened.pop()
            if dividers := [at for at in between["="] if at > max(between["|"], default=0)]:
                # A row of equals signs may instead underline a heading, which is then as long.
                divider = min(dividers, key=lambda at: len(lines[at - 2]) == size)
                ours = range(first + 1, min([*between["|"], divider]))
                while conflicts and conflicts[-1].first > first:
                    conflicts.pop()
                conflicts.append(Conflict(first, number, (ours, range(divider + 1, number))))
    return conflicts


def sides_of(text: str, conflicts: list[Conflict]) -> list[MergeSide]:
    """Resolves all conflicts our way, and then their way."""
    lines = text.split("\n")
    sides = []
    for choice in (0, 1):
        numbers: list[int] = []
        start = 1
        for conflict in conflicts:
            numbers += [*range(start, conflict.first), *conflict.sides[choice]]
            start = conflict.last + 1
        numbers += range(start, len(lines) + 1)
        sides.append(MergeSide("\n".join(lines[number - 1] for number in numbers), numbers))
    return sides


def conflict_at(conflicts: list[Conflict], line: int) -> Conflict | None:
    number = bisect_left(conflicts, line, key=lambda conflict: conflict.last)
    return conflicts[number] if number < len(conflicts) and conflicts[number].first <= line else None


def widened(conflicts: list[Conflict], first: int, last: int) -> tuple[int, int]:
    """Moves each end of a range of lines out of the conflict that it is in."""
    above, below = conflict_at(conflicts, first), conflict_at(conflicts, last)
    return above.first if above else first, below.last if below else last
