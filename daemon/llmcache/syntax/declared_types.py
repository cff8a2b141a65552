"""Takes the values out of a declared type, since a literal type may spell a secret."""

import re

# A longer one describes a structure, and names no type to look up.
LONGEST_TYPE = 300
# Not the lifetimes of `Pair<'a, 'b>`.
STRING = r""""(?:\\.|[^"\\])*+"|`[^`]*+`|'(?:\\.|[^'\\])*+'(?!\w)"""
NUMBER = re.compile(r"(?<![\w$])\d[\w.]*")
LITERAL = re.compile(f"{STRING}|{NUMBER.pattern}")
HOLDS_VALUES = re.compile(r"\b(?:Literal|Annotated)\b|\w\(")


def without_values(written: str, has_quoted_types: bool) -> str:
    """Empties each string and puts `_` for each number. It keeps the strings that name a type."""
    literal = NUMBER if has_quoted_types and not HOLDS_VALUES.search(written) else LITERAL
    return literal.sub(lambda found: "_" if found[0][0].isdigit() else '""', written)
