"""Finds definitions by regular expressions, in a language that has no row. Imports no parser."""

import re

from llmcache.model import united
from llmcache.syntax.conflicts import find_conflicts, sides_of, widened

KEYWORDS = (
    r"def\w*|fu?n|func|function|sub|subroutine|proc|procedure|method|macro|class|struct|record|interface"
    r"|trait|protocol|enum|union|type|newtype|data|module|package|namespace|object|contract|message|service"
    r"|let|val|var|const|mixin|extension|task|rule|resource|variable|input|filter"
)
NOT_TYPES = r"(?:return|await|yield|new|throw|else|if|while|for|case|call|print|echo|not|and|or|in|do)\b"
CLOSER = re.compile(r"\s*(?:[)\]}]|end(?:[a-z]*)\b|fi\b|done\b|esac\b)", re.IGNORECASE)
OPENER = re.compile(r"\s*(?:\{|(?:begin|where)\b)", re.IGNORECASE)
# A definition's name comes early in its line; the rest of a minified line would only cost time.
LINE_START = 300


def find_definitions(text: str, name: str) -> list[tuple[int, int]]:
    """Finds the line ranges that seem to define `name`, by the surest pattern that matches any."""
    conflicts = find_conflicts(text)
    if not conflicts:
        return plain_definitions(text, name)
    return united(
        [
            widened(conflicts, side.numbers[first - 1], side.numbers[last - 1])
            for side in sides_of(text, conflicts)
            for first, last in plain_definitions(side.text, name)
        ]
    )


def plain_definitions(text: str, name: str) -> list[tuple[int, int]]:
    word = rf"(?<![\w$-]){re.escape(name)}(?![\w$?!-])"
    patterns = (
        rf"\s*[(@]?(?:[\w-]+\s+){{0,4}}(?i:{KEYWORDS})[\s*]+(?:\"\w+\" )?[\"']?(?:\w+[.:]+)*{word}",
        rf"\s*(?!{NOT_TYPES})(?:[\w<>\[\],.?*&:]+\s+){{0,6}}[*&]*{word}\s*\([^;]*(?:\{{|=>.*|->.*)\s*$",
        rf"(?:[-+] ?\([^()]*\) ?)?{word}(?:[^=]*=(?!=)|\s*(?::|<-|\{{))",
    )
    lines = text.split("\n")
    for pattern in map(re.compile, patterns):
        ranges: list[tuple[int, int]] = []
        for row, line in enumerate(lines):
            if name in line and (not ranges or row >= ranges[-1][1]) and pattern.match(line[:LINE_START]):
                ranges.append((row + 1, block_end(lines, row) + 1))
        if ranges:
            return ranges
    return []


def block_end(lines: list[str], start: int) -> int:
    """Finds the last row of the lines indented under row `start`, or the row that closes them."""
    depth = indentation(lines[start])
    last = start
    for row in range(start + 1, len(lines)):
        line = lines[row]
        if not line.strip():
            continue
        if indentation(line) <= depth and not OPENER.match(line):
            if indentation(line) < depth or not CLOSER.match(line):
                break
            if not line.rstrip().endswith(("{", "(", ":", "=", "do")):
                return row
        last = row
    return last


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
