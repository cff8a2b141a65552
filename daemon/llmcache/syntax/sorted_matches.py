"""Sorts the matches of an outline query by what they are for, and hands them out in the text's order."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from llmcache.syntax.captures import Captures, Match, Settings, Span, Text, narrowed

# What may stand between an attribute and its definition: modifiers and comments.
ATTRIBUTE_GAP = re.compile(rb"(?:[\s\w]|(?://|#).*|/\*(?s:.*?)\*/)*+")


class SortedMatches:
    def __init__(self, found: list[Match], text: Text) -> None:
        self.text = text
        self.definitions: dict[tuple[int, bool], Match] = {}
        """By the name's first byte, and whether it is a field: that counts only if nothing else does."""
        self.descriptions: dict[int, Captures] = {}
        self.imports: list[Match] = []
        self.docs: list[Node | Span] = []
        self.attributes: list[tuple[int, Captures]] = []
        """Those not yet given to a definition, by their first byte, the last in the text first."""
        self.decorators: list[tuple[int, Match]] = []
        """The same for those that name a route."""
        for match in found:
            settings, captures = match
            if "decorates" in settings:
                if narrow := narrowed(settings, captures, "name", text.source):
                    self.decorators.append((narrow["name"][0].start_byte, (settings, narrow)))
            elif named := captures.get("name") or captures.get("base"):
                # Of two patterns that match one name the later wins, unless it sees only a constant.
                kind = settings.get("kind")
                key = named[0].start_byte, kind == "field"
                if kind != "constant" or key not in self.definitions:
                    self.definitions[key] = match
            elif "import" in captures:
                self.imports.append(match)
            elif "describes" in captures:
                position = captures["describes"][0].start_byte
                self.descriptions[position] = {**self.descriptions.get(position, {}), **captures}
            elif "attribute" in captures:
                self.attributes.append((captures["attribute"][0].start_byte, captures))
            elif "doc" in captures:
                self.docs.append(captures["doc"][0])
        self.attributes.sort(key=lambda entry: -entry[0])
        self.decorators.sort(key=lambda entry: -entry[0])

    def in_order(self) -> Iterator[tuple[int, Settings, Captures]]:
        """Yields each definition or base with its name's first byte, and with all that describes it."""
        later = {
            (at, True): each["after"][0].start_byte
            for at, each in self.descriptions.items()
            if "after" in each
        }
        order = (lambda key: (later.get(key, key[0]), key[1], key[0])) if later else None
        for key in sorted(self.definitions, key=order):
            settings, captures = self.definitions[key]
            extra = self.descriptions.get(key[0])
            yield key[0], settings, {**captures, **extra} if extra else captures

    def attributes_above(self, start: int) -> tuple[int, Sequence[Node | Span]]:
        """Finds where a definition's attributes start, and any type parameters among them."""
        above = []
        generics: Sequence[Node | Span] = ()
        while self.attributes and self.attributes[-1][0] < start:
            above.append(self.attributes.pop())
        for position, captures in reversed(above):
            if not ATTRIBUTE_GAP.fullmatch(self.text.source, captures["attribute"][0].end_byte, start):
                break
            start, generics = position, generics or captures.get("generics", ())
        return start, generics

    def decorators_between(self, start: int, end: int) -> list[Match]:
        passed = []
        while self.decorators and self.decorators[-1][0] < end:
            passed.append(self.decorators.pop())
        return [match for position, match in passed if position >= start]
