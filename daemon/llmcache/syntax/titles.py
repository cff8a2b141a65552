"""Finds tests and routes by the title or the path that a client gives. Imports no parser."""

import re

from llmcache.model import FUNCTIONS, Symbol
from llmcache.syntax.names import TITLE_SEPARATOR

# As an outline prints them: `it.skip "adds"`, `GET|POST /rooms`.
LABEL = re.compile(r'(?:[\w.]+ )?"(?P<title>.+)"|(?:[A-Z|]+|[a-z]{3,7}) (?P<path>[/*]\S*)')
# Of one handler. It keeps the work linear where a minified line holds thousands.
MOST_ROUTES = 20


def bare_title(written: str) -> str:
    """Drops the keyword and quotes around a title, or the method before a path."""
    label = LABEL.fullmatch(written)
    return label["title"] or label["path"] if label else written


def has_title(symbol: Symbol, written: str) -> bool:
    """Tells whether a test or a route is the one asked for. A test's title may follow its groups'."""
    if symbol.kind == "route":
        methods, _, path = symbol.qualified.partition(" ")
        asked, _, asked_path = written.rpartition(" ")
        is_allowed = not asked or methods == "ANY" or set(asked.upper().split("|")) <= set(methods.split("|"))
        return is_allowed and asked_path.lstrip("/") == path.lstrip("/") and (bool(asked) or "/" in written)
    return _comparable(symbol.qualified).endswith((_comparable(written), _comparable(bare_title(written))))


def _comparable(title: str) -> str:
    """Drops what a request may lack: the backslashes that escape quotes, and a call's brackets."""
    return TITLE_SEPARATOR + title.replace("\\", "").removesuffix("()")


def function_titled(symbols: list[Symbol], number: int) -> int | None:
    """Finds the function that a decorator's route, or a macro's test, is only another name for."""
    titled = symbols[number]
    if titled.kind == "route":
        following = range(number + 1, min(len(symbols), number + MOST_ROUTES))
        other = next(
            (n for n in following if symbols[n].kind != "route" or symbols[n].first != titled.first), -1
        )
        is_related = other >= 0 and symbols[other].parent == titled.parent
    else:
        other = titled.parent
        is_related = other >= 0 and titled.kind == "test" and titled.qualified == titled.name
    is_same = is_related and (symbols[other].first, symbols[other].last) == (titled.first, titled.last)
    return other if is_same and symbols[other].kind in FUNCTIONS else None
