"""Picks, in a text file that is no source, the lines that match a query."""

import re
from collections import defaultdict
from functools import lru_cache
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from llmcache.features.search.text_secrets import without_credentials
from llmcache.index.other_files import OtherText
from llmcache.index.terms import UNSPACED, to_stream
from llmcache.index.text_roles import LARGEST_TEXT
from llmcache.phrases import shortened, window
from llmcache.syntax.key_paths import Key, has_keys, key_at, keys_named, read_keys

# More lines of one file say the same again.
MAX_LINES = 3
# A setting of up to this many lines is shown whole.
LONGEST_BLOCK = 10
LONGEST_LINE = 160
# Bounds the work on a word that is on every line.
MAX_EXAMINED = 200
# The files of a few searches.
KEPT_FILES = 16

_WORD_CHARACTER = rf"[^\W{UNSPACED}]"


class TextLine(Struct):
    number: int
    text: str
    """Verbatim, but for `…` where it is cut and `[masked]` for a credential. Empty if it may not be shown."""
    key: str
    """The path of the key that it belongs to, if any. Of a block, only the first line has one."""


class Needles:
    """What is looked for in texts: stems with their shares of the query, and perhaps an exact text."""

    def __init__(self, shares: dict[str, float], exact: str) -> None:
        self.shares, self.exact = shares, exact
        escaped = re.escape(exact)
        # The look-behind comes after the text, so that the search for the text is quick.
        before = f"(?<!{_WORD_CHARACTER}{escaped})" if re.match(_WORD_CHARACTER, exact) else ""
        after = f"(?!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, exact[-1:]) else ""
        self.whole_words = re.compile(escaped + before + after)
        self.may_be_key_path = "." in exact and " " not in exact

    def names_file(self, path: str) -> bool:
        return path.endswith(self.exact) and f"/{path}".endswith(f"/{self.exact}")

    def share_of(self, stems: str) -> float:
        return sum(share for stem, share in self.shares.items() if stem in stems)


class TextMatch(NamedTuple):
    coverage: float
    is_exact: bool
    is_key: bool
    """The best line's own key matches."""
    lines: list[TextLine]
    more_lines: int


def match_text(file: OtherText, text: str, needles: Needles, *, only_exact: bool) -> TextMatch | None:
    """Finds the lines that hold the exact text, or else those around which most of the stems are."""
    exact = _exact_lines(text, needles)
    if not exact and needles.may_be_key_path:
        exact = [key.first for key in keys_named(_keys(file, text), needles.exact)]
    if not exact and needles.names_file(file.path):
        return TextMatch(1, True, True, [], 0)
    if not exact and only_exact:
        return None
    stems = _stems_by_line(file.stream, needles)
    numbers = exact[:MAX_EXAMINED] or nlargest(MAX_EXAMINED, stems, key=lambda n: needles.share_of(stems[n]))
    if not numbers:
        return TextMatch(needles.share_of(file.path_stream), False, False, [], 0)
    keys = _keys(file, text)
    ratings = {number: _rate(file, stems, number, key_at(keys, number), needles) for number in numbers}
    ranked = sorted(sorted(ratings), key=ratings.__getitem__, reverse=True)
    best = ranked[0]
    equals = exact or [number for number in ranked if ratings[number].worth == ratings[best].worth]
    chosen = [best, *([] if exact else ratings[best].neighbours), *ranked[: len(equals)]]
    shown = _shown_lines(file, text, list(dict.fromkeys(chosen)), needles)
    coverage, unshown = 1 if exact else ratings[best].coverage, set(equals) - {line.number for line in shown}
    return TextMatch(coverage, bool(exact), ratings[best].in_name > 0, shown, len(unshown))


class _Rating(NamedTuple):
    worth: float
    """Its coverage, and as much again for what it holds without its neighbours."""
    in_name: float
    """The share of the query in the name of the key that starts there."""
    coverage: float
    neighbours: list[int]
    """Those that add to the coverage."""


def _rate(file: OtherText, stems: dict[int, str], number: int, key: Key | None, needles: Needles) -> _Rating:
    own = stems.get(number, "") + file.path_stream + (to_stream(key.path) if key else "")
    neighbours = [n for n in (number - 1, number + 1) if any(stem not in own for stem in stems.get(n, ""))]
    coverage = needles.share_of(own + "".join(stems[n] for n in neighbours))
    in_name = needles.share_of(to_stream(key.name)) if key and key.first == number else 0
    return _Rating(coverage + needles.share_of(own), in_name, coverage, neighbours)


def _shown_lines(file: OtherText, text: str, numbers: list[int], needles: Needles) -> list[TextLine]:
    """Gives the first of these lines, and all of the best one's setting if that is short. Data gets one."""
    keys, lines, best = _keys(file, text), text.split("\n"), numbers[0]
    shown = {number: key_at(keys, number) for number in numbers[: MAX_LINES if file.stream else 1]}
    if file.stream and (key := shown[best]) and key.first == best and key.last - best < LONGEST_BLOCK:
        shown |= dict.fromkeys(range(best + 1, key.last + 1))
    return [
        TextLine(
            number, _excerpt(lines[number - 1], needles), shortened(key.path, LONGEST_LINE) if key else ""
        )
        for number, key in sorted(shown.items())
        if number <= len(lines)
    ]


def _keys(file: OtherText, text: str) -> list[Key]:
    return _kept_keys(file.path, text) if len(text) <= LARGEST_TEXT and has_keys(file.path) else []


_kept_keys = lru_cache(KEPT_FILES)(read_keys)


def _exact_lines(text: str, needles: Needles) -> list[int]:
    numbers: dict[int, None] = {}
    line, counted_to = 1, 0
    for found in needles.whole_words.finditer(text) if needles.exact else ():
        line, counted_to = line + text.count("\n", counted_to, found.start()), found.start()
        numbers[line] = None
    return list(numbers)


def _stems_by_line(stream: str, needles: Needles) -> dict[int, str]:
    stems: defaultdict[int, str] = defaultdict(str)
    for stem in needles.shares:
        line = 1
        for piece in stream.split(stem)[:-1] if stem in stream else ():
            line += piece.count("\n")
            if stem not in stems[line]:
                stems[line] += stem
    return stems


def _excerpt(line: str, needles: Needles) -> str:
    """Fits a line into the width. Of a long one, it keeps the part where the query first shows."""
    line = without_credentials(line, needles.exact)
    if len(line) <= LONGEST_LINE:
        return line
    words = islice(re.finditer(r"\w+", line), 10 * MAX_EXAMINED)
    matching = (word for word in words if needles.share_of(to_stream(word[0])))
    found = (needles.exact and needles.whole_words.search(line)) or next(matching, None)
    start = found.start() - LONGEST_LINE // 3 if found else 0
    return window(line, min(max(0, start), len(line) - LONGEST_LINE), LONGEST_LINE)
