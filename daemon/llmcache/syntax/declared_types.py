"""Reads a declared type, without any value in it: a literal type may spell a secret."""

from collections.abc import Callable

from tree_sitter import Node

from llmcache.syntax.captures import Captures, Settings
from llmcache.syntax.literals import without_values

# A longer one describes a structure, and names no type to look up.
LONGEST_TYPE = 300
# Room for that with its indentation and comments.
LONGEST_WRITTEN = 3000


def declared_type(settings: Settings, captures: Captures, on_one_line: Callable[[int, int], str]) -> str:
    nodes = captures["type"]
    if "tagged" in settings and isinstance(last := nodes[-1], Node) and last.child_by_field_name("body"):
        nodes = last.children_by_field_name("name")  # `struct line {…} first;`
    if not nodes or "value" in captures or "untyped" in captures:
        return ""
    start, end = nodes[0].start_byte, nodes[-1].end_byte
    written = on_one_line(start, end).lstrip(": ") if end - start <= LONGEST_WRITTEN else ""
    if written and (pointer := captures.get("pointer")):
        written += " " + on_one_line(pointer[0].start_byte, pointer[0].end_byte)
    written = without_values(written, "quoted_types" in settings)
    return written if len(written) <= LONGEST_TYPE else ""
