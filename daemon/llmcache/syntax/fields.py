"""Decides which type a field belongs to, and which assignments make one."""

from llmcache.model import TYPES, Symbol
from llmcache.syntax.captures import Settings
from llmcache.syntax.names import TITLED

OWNERS = (*TYPES, "section")


def type_of_field(symbols: list[Symbol], around: int, settings: Settings) -> int:
    """Finds a field's parent, given the symbol around it. Returns -1 if its type has no name."""
    if "in_method" in settings:
        while around >= 0 and symbols[around].kind in ("function", *TITLED):
            around = symbols[around].parent
        around = symbols[around].parent if around >= 0 and symbols[around].kind == "method" else -1
    kind = symbols[around].kind if around >= 0 else ""
    return around if kind in OWNERS or kind == settings.get("in") else -1


def without_repeats(symbols: list[Symbol], assigned: set[int]) -> list[Symbol]:
    """Drops each assigned field whose class declares that name, or has assigned it above."""
    if not assigned:
        return symbols
    known = {(each.parent, each.name) for number, each in enumerate(symbols) if number not in assigned}
    kept: list[Symbol] = []
    numbers = {-1: -1}
    for number, symbol in enumerate(symbols):
        if number in assigned:
            if (symbol.parent, symbol.name) in known:
                continue
            known.add((symbol.parent, symbol.name))
        numbers[number], symbol.parent = len(kept), numbers[symbol.parent]
        kept.append(symbol)
    return kept
