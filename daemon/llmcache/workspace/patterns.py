"""Matches patterns in the syntax of `.gitignore`, without backtracking.

The text after a star is taken at its first fit and never tried again, and so are the names after a `**`.
No match is lost by that, because the next star takes up whatever a later fit would have skipped.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress

Matcher = Callable[[str], bool]

_TOKEN = re.compile(r"\\.?|\[[!^]?+\]?+(?:\[:[a-z]++:\]|\\.|[^\]\\])*+\]|.", re.DOTALL)
_SET_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_NAMED_SETS = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "cntrl": r"\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}


def matcher(patterns: Iterable[str]) -> Matcher:
    """Makes a test of relative paths, in which a folder's ends with a slash.

    As in git, the last pattern that fits decides, a folder takes all that it holds with it, and a malformed
    pattern matches nothing.
    """
    rules = []
    for pattern in patterns:
        with suppress(ValueError, KeyError):
            rules.append((_expression(pattern.removeprefix("!")), not pattern.startswith("!")))
    if not rules:
        return lambda _: False
    rules.reverse()
    last_fit = re.compile("|".join(f"({expression})" for expression, _ in rules), re.DOTALL).fullmatch

    def matches(path: str) -> bool:
        end = 0
        while end < len(path):
            end = path.find("/", end) + 1 or len(path)
            if (fit := last_fit(path, 0, end)) and rules[(fit.lastindex or 0) - 1][1]:
                return True
        return False

    return matches


def exclusion(patterns: Iterable[str]) -> Matcher:
    """Makes a `matcher` that also holds in any letter case and Unicode form, which may open the same file."""
    exact = matcher(patterns := list(patterns))
    loose = matcher(map(folded, patterns))
    # Folded, an exception could let through a file that it does not name.
    has_exception = any(pattern.startswith("!") for pattern in patterns)
    return lambda path: loose(folded(path)) or (has_exception and exact(path))


def folded(name: str) -> str:
    """Returns one spelling for all those that some file system takes for the same name."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def _expression(pattern: str) -> str:
    """Translates one pattern. Raises ValueError or KeyError for a comment, a blank or a malformed one."""
    tokens = _TOKEN.findall(pattern)
    while tokens[-1:] == [" "]:
        tokens.pop()
    ending = "/" if tokens[-1:] == ["/"] else "/?"
    names = _split(tokens[:-1] if ending == "/" else tokens, "/")
    if pattern.startswith("#") or not any(names):
        raise ValueError("it is no pattern")
    if len(names) == 1:
        names.insert(0, ["*", "*"])
    elif not names[0]:
        del names[0]
    if _is_any_depth(names[-1]):
        names.append(["*"])
    runs: list[list[str]] = [[]]
    for name in names:
        if _is_any_depth(name):
            runs.append([])
        else:
            runs[-1].append(_name_expression(name))
    *closed, last = runs
    first, *middle = ["".join(f"{name}/" for name in run) for run in closed] or [""]
    any_depth = "(?:[^/]++/)*?" if closed else ""
    return first + "".join(f"(?>{any_depth}{run})" for run in middle) + any_depth + "/".join(last) + ending


def _name_expression(tokens: list[str]) -> str:
    first, *rest = ("".join(map(_character_expression, part)) for part in _split(tokens, "*"))
    if not rest:
        return first or "(?!)"
    return f"(?=[^/])(?>{first}{''.join(f'(?>[^/]*?{part})' for part in rest[:-1])}[^/]*{rest[-1]}(?![^/]))"


def _character_expression(token: str) -> str:
    if token in ("\\", "["):
        raise ValueError("it is not finished")
    if not token.startswith("["):
        return "[^/]" if token == "?" else re.escape(token[-1])
    is_negated = token[1] in "!^"
    members = (
        _NAMED_SETS[name] if name else f"{re.escape(low)}-{re.escape(max(low, high))}"
        for name, low, high in _SET_MEMBER.findall(token[1 + is_negated : -1])
    )
    return f"(?!/)[{'^' * is_negated}{''.join(members)}]"


def _is_any_depth(name: list[str]) -> bool:
    return len(name) > 1 and set(name) == {"*"}


def _split(tokens: list[str], separator: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token == separator:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts
