"""Reads a language with regular expressions, where there is no grammar or none that copes with real files.

Its rules name their groups as a query names its captures, so that the rest of the package sees no difference.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from llmcache.syntax.captures import Match, Settings, Span, compiled
from llmcache.syntax.languages import query_texts

Rule = tuple[Settings, list[tuple[str, int]]]
"""Its settings, and the number of the group for each capture."""
COMMENT: Settings = {"comment": ""}


class OpenDefinition(NamedTuple):
    """A definition whose end has not been reached."""

    settings: Settings
    captures: dict[str, list[Span]]
    depth: int
    level: int


def definitions(source: bytes, language: str) -> tuple[list[Match], list[Span]]:
    """Finds the matches of a language's outline rules, and where a block is left open."""
    found: list[Match] = []
    stack: list[OpenDefinition] = []
    depth = position = code_end = 0

    def close(end: int) -> None:
        captures = stack.pop().captures
        captures["definition"] = [Span(captures["definition"][0].start_byte, end)]

    for settings, captures in tokens(source, language, "outline"):
        start, end = captures["definition"][0]
        if gap := source[position:start].rstrip():
            code_end = position + len(gap)
        position = max(position, end)
        if settings is COMMENT:
            continue
        marks = captures["level"][0] if "level" in captures else Span(0, int(settings.get("level") or 0))
        level = marks.end_byte - marks.start_byte
        while level and stack and stack[-1].level >= level:
            depth = stack[-1].depth
            close(code_end)
        code_end = end
        if "open" in captures:
            depth += 1
        elif "close" in captures or "end" in captures:
            depth -= "close" in captures and depth > 0
            # `END` of a `CASE` inside a view does not end the view; its semicolon does.
            while stack and stack[-1].depth >= depth and ("end" in captures or not stack[-1].level):
                close(end)
        elif len(captures) > 1:
            found.append((settings, captures))
            if "ends" in settings:
                stack.append(OpenDefinition(settings, captures, depth, level))
    unclosed = [
        one.captures["name"][0] for one in stack if one.settings["ends"] == "block" and depth > one.depth
    ]
    while stack:
        close(position + len(rest) if (rest := source[position:].rstrip()) else code_end)
    return found, [Span(span.start_byte, len(source)) for span in unclosed[:1]]


def tokens(source: bytes, language: str, section: str) -> Iterator[tuple[Settings, dict[str, list[Span]]]]:
    """Yields each match of a section's rules. The whole of it is captured as `definition`."""
    expression, rules = rules_for(language, section)
    for token in expression.finditer(source):
        settings, groups = rules[token.lastindex or 0]
        captures = {name: [Span(*token.span(group))] for name, group in groups if token.start(group) >= 0}
        if each := settings.get("each"):
            capture = "name" if "name" in captures else "use"
            for part in compiled(each).finditer(source, *captures[capture][0]):
                yield settings, {**captures, capture: [Span(*part.span())]}
        else:
            yield settings, captures


@cache
def rules_for(language: str, section: str) -> tuple[re.Pattern[bytes], dict[int, Rule]]:
    """Joins a section's rules into one expression, and keys each by the empty group that ends it."""
    table = tomllib.loads(query_texts(language)[0])
    rules = [(table[name], mark) for name, mark in (("comment", COMMENT), ("string", {})) if name in table]
    rules += [(rule["match"], rule) for rule in table.get(section, [])]
    by_group: dict[int, Rule] = {}
    alternatives, count = [], 0
    for index, (expression, settings) in enumerate(rules):
        alone = compiled(f"(?mx){expression}")
        groups = [("definition", 0), *((name, count + group) for name, group in alone.groupindex.items())]
        count += alone.groups + 1
        by_group[count] = (settings, groups)
        alternatives.append("(?:" + re.sub(r"(\(\?P[<=])", rf"\1rule{index}", expression) + ")()")
    return compiled("(?mx)" + ("|".join(alternatives) or "(?!)")), by_group
