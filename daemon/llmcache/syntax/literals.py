"""Takes the literals out of types and signatures, since one may spell a secret. Imports no parser."""

import re

from llmcache.model import TYPES, Symbol

# Not the lifetimes of `Pair<'a, 'b>`. A signature may have been cut in the middle of a string.
STRING = r""""(?:\\.|[^"\\])*+"?|`[^`]*+`?|'(?:\\.|[^'\\])*+'(?!\w)"""
NUMBER = re.compile(r"(?<![\w$])\d[\w.]*")
LITERAL = re.compile(f"{STRING}|{NUMBER.pattern}")
HOLDS_VALUES = re.compile(r"\b(?:Literal|Annotated)\b|\w\(")
# Their parameters may declare fields, as a type's own do.
CONSTRUCTORS = ("constructor", "__construct")


def without_values(written: str, has_quoted_types: bool) -> str:
    """Empties each string and puts `_` for each number. It keeps the strings that name a type."""
    if written.isalpha():
        return written
    literal = NUMBER if has_quoted_types and not HOLDS_VALUES.search(written) else LITERAL
    return literal.sub(lambda found: "_" if found[0][0].isdigit() else '""', written)


def without_field_values(symbol: Symbol) -> str:
    """Gives a symbol's parameters, with `…` for each literal where a default may be a field's value.

    `Symbol.parameters` keeps them, because summaries' keys are made from it.
    """
    if symbol.kind not in TYPES and symbol.name not in CONSTRUCTORS:
        return symbol.parameters
    return LITERAL.sub("…", symbol.parameters) if "=" in symbol.parameters else symbol.parameters
