"""Picks, in a ranked file, the definitions and the lines that show why it matched."""

import re
from collections import defaultdict
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from llmcache.features.search.query import SearchQuery, is_compound
from llmcache.features.search.scoring import lines_holding, strengths
from llmcache.index.inverted import SearchableFile
from llmcache.index.terms import name_key, split_words, stem_keys
from llmcache.model import Outline
from llmcache.phrases import window

# A stem in a definition's name adds this share of its weight to what its text earned.
NAME_SHARE = 0.5
# A definition that scores under this share of the file's best is noise.
WEAKEST_SHARE = 0.4
# Bounds the work on a name with 10,000 uses.
MAX_EXAMINED = 50
# The same for a minified line.
MAX_WORDS_EXAMINED = 2000
OUTSIDE = -1


class Match(NamedTuple):
    symbol: int
    """Its index in the outline, or `OUTSIDE` for text that is in no definition."""
    line: int
    """The line that defines or holds the query as typed, or 0."""
    strength: float
    """Beside the file's best, which has 1."""


def find_matches(
    file: SearchableFile, query: SearchQuery, needles: dict[str, float], text: str, outline: Outline
) -> list[Match]:
    """Lists, best first, the definitions of the very name, or else what holds the query or its stems."""
    if exact := _defining(query.name, outline):
        return [Match(number, outline.symbols[number].name_line, 1) for number in exact]
    literal = _literal_lines(query.name or query.text, text, outline)
    evidence = _evidence(file, query, needles, outline)
    if literal and is_compound(query.name):
        evidence = defaultdict(dict, {number: evidence[number] for number in literal})
    for number in literal:
        evidence[number]["as typed"] = sum(needles.values()) or 1
    scores = {number: sum(found.values()) for number, found in evidence.items()}
    if OUTSIDE in scores:
        # Mostly imports, which mention everything and explain nothing.
        scores[OUTSIDE] /= 2
    best = max(scores.values(), default=0)
    matches: list[Match] = []
    for number in nlargest(MAX_EXAMINED, scores, key=scores.__getitem__):
        if scores[number] < WEAKEST_SHARE * best:
            break
        # Wrappers and overloads match for the same reasons as each other. A question with two parts is
        # better served by a definition that matches for another.
        alike = [each.symbol for each in matches if evidence[number].keys() <= evidence[each.symbol].keys()]
        if all(_name(outline, other) != _name(outline, number) for other in alike):
            matches.append(Match(number, literal.get(number, 0), scores[number] / best / (1 + len(alike))))
    return sorted(matches, key=lambda match: -match.strength)


def lines_by_worth(file: SearchableFile, number: int, needles: dict[str, float]) -> list[int]:
    """Lists the lines of a definition that match, those with most of the query first."""
    scores: defaultdict[int, float] = defaultdict(float)
    for at, owner in enumerate(file.owners):
        if owner == number:
            first = file.stream.count("\n", 0, file.starts[at]) + 1
            passage = file.stream[file.starts[at] : file.starts[at + 1]]
            for needle, weight in needles.items():
                for row in lines_holding(passage, needle):
                    scores[first + row] += weight
    return sorted(scores, key=lambda line: (-scores[line], line))


def excerpt(line: str, query: SearchQuery, width: int) -> str:
    """Fits a line into a width. Of a long one, it keeps the part where the query first shows."""
    line = " ".join(line.split())
    if len(line) <= width:
        return line
    at = line.find(query.name or query.text)
    if at < 0:
        words = islice(re.finditer(r"\w+", line), MAX_WORDS_EXAMINED)
        at = next((word.start() for word in words if query.stems.keys() & stem_keys(word[0])), 0)
    return window(line, min(max(0, at - width // 3), len(line) - width), width)


def _defining(name: str, outline: Outline) -> list[int]:
    if not name:
        return []
    key, last_word = name_key(name), split_words(name)[-1]
    return [
        number
        for number, symbol in enumerate(outline.symbols)
        if last_word in symbol.name and key in (name_key(symbol.name), name_key(symbol.qualified))
    ]


def _literal_lines(needle: str, text: str, outline: Outline) -> dict[int, int]:
    """Finds the first line of each definition that holds a text, and not as part of a longer word."""
    if needle not in text:
        return {}
    whole = re.compile(rf"(?<!\w){re.escape(needle)}(?!\w)", re.ASCII)
    lines = text.split("\n")
    holding = (row + 1 for row in lines_holding(text, needle) if whole.search(lines[row]))
    found: dict[int, int] = {}
    for line in islice(holding, MAX_EXAMINED):
        around = [at for at, symbol in enumerate(outline.symbols) if symbol.first <= line <= symbol.last]
        found.setdefault(around[-1] if around else OUTSIDE, line)
    return found


def _evidence(
    file: SearchableFile, query: SearchQuery, needles: dict[str, float], outline: Outline
) -> defaultdict[int, dict[str, float]]:
    """Collects the reasons for which each definition matches, and what each is worth."""
    evidence: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for needle, weight in needles.items():
        for number, strength in strengths(file, needle).items():
            evidence[number][needle] = weight * strength
        for number in lines_holding(file.names, needle):
            evidence[number][f"{needle} in name"] = weight * NAME_SHARE
    mentioned = {*filter(is_compound, query.words), *query.qualified}
    for number, symbol in enumerate(outline.symbols):
        for name in (symbol.name, symbol.qualified):
            if name in mentioned:
                evidence[number][name] = 2 * max(needles.values(), default=1)
    return evidence


def _name(outline: Outline, number: int) -> str:
    return "" if number == OUTSIDE else outline.symbols[number].name
