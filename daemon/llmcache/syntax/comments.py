"""Finds the comment that documents a definition or a file, and its first sentence."""

import re
from collections.abc import Iterable

from llmcache.syntax.languages import Language

# Longer than this, a first sentence is a paragraph.
SENTENCE_CHARACTERS = 160
# Enough of a comment to hold its first sentence, below any banner or tags.
COMMENT_LINES, LINE_CHARACTERS = 30, 1200
# Further down than this, a comment that mentions a licence is about the code.
LICENCE_ROWS = 5

# Not the `/*` of `src/**/*.js`.
BLOCK_START = re.compile(r"(?<![\w*.'\"`])/\*")
MARKUP = re.compile(
    r"[@\\](?:brief|short|file(?:overview)?(?: +\S+\.\w+)?|description|desc|summary|overview)\b:?"
    r"|\{@\w+ +#?([^{}]*)\}|<(?:see|\w*ref) \w+=\"(?:\w:)?([^\"]*)\" */?>"
    r"|</?(?:summary|para|p|c|code|b|i|em|tt|br|see|a|inheritdoc)(?: [^<>]*|/)?>"
    r"|!?\[([^\[\]]*)\]\([^() ]*\)|^> "
)
# Lines for tools, and rules drawn in punctuation.
NOT_PROSE = re.compile(
    r"[\W_]*$|[@\\]\w|<(?:param|returns|remarks|typeparam|exception|reference)|-\*-"
    r"|:\w+[ :]|>>>|!\[|[-=*]{3}"
    r"|go:|\+build|eslint|prettier-|biome-|tslint|jshint|istanbul |c8 |nolint|noqa|pylint:|mypy:"
    r"|ruff:|rubocop:|shellcheck |swiftlint:|clang-format|NOLINT|frozen_string_literal|(?:en)?coding[:=]"
    r"|typed:|vim?:|MARK:|TODO|FIXME|#?(?:end)?region\b|global \w+,"
)
SENTENCE_END = re.compile(r"[.!?](?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bcf\.)(?<!\.\.)(?= |$)|。")
LICENCE = re.compile(
    r"copyright|\(c\) |©|spdx-|all rights reserved|@license"
    r"|\blicen[sc]ed (?:under|to)|\blicen[sc]e(?::| file)"
    r"|(?:mit|bsd|apache|public|gpl|isc|software|the|same|-style) licen[sc]e(?! (?:key|server|check|plate))"
    r"|free software|permission is hereby|redistribution and use|public domain|warranty"
)


def first_sentence(lines: Iterable[str]) -> str:
    words: list[str] = []
    for line in lines:
        line = line.strip()
        if not line or NOT_PROSE.match(line):
            if words:
                break
            continue
        words += line.split()
        if line[-1] == ".":
            break
    paragraph = " ".join(words)
    end = SENTENCE_END.search(paragraph)
    sentence = paragraph[: end.end()] if end else paragraph
    if len(sentence) > SENTENCE_CHARACTERS:
        return sentence[:SENTENCE_CHARACTERS].rsplit(" ", 1)[0] + "…"
    return sentence


def comment_sentence(lines: list[str]) -> str:
    bare = (
        line[:LINE_CHARACTERS].strip().removesuffix("*/").lstrip("/#*!").rstrip("*")
        for line in lines[:COMMENT_LINES]
    )
    return first_sentence(without_markup(line.lstrip("-") if line[:2] == "--" else line) for line in bare)


def string_sentence(text: str) -> str:
    """Returns the first sentence of a docstring, or of a paragraph of Markdown."""
    return first_sentence(map(without_markup, text[:LINE_CHARACTERS].split("\n")))


def without_markup(line: str) -> str:
    return MARKUP.sub(r"\1\2\3", line)


def is_licence(text: str) -> bool:
    return LICENCE.search(text[:LINE_CHARACTERS].lower()) is not None


def doc_above(lines: list[str], row: int, language: Language) -> tuple[str, int]:
    """Returns the first sentence and the first row of the doc comment that ends just above `row`."""
    top = row
    if row and lines[row - 1].rstrip().endswith("*/"):
        top -= 1
        while top and not BLOCK_START.search(lines[top]):
            top -= 1
    else:
        while top and (line := lines[top - 1].lstrip()).startswith(language.docs) and line[:2] != "/*":
            top -= 1
    if top == row or not lines[top].lstrip().startswith(language.docs):
        return "", row
    if top < LICENCE_ROWS and is_licence("\n".join(lines[top:row])):
        return "", top
    return comment_sentence(lines[top:row]), top


def file_doc(lines: list[str], end: int, language: Language) -> str:
    """Returns the first sentence of the comment that describes the file, above row `end` and any code."""
    row = 0
    while row < end:
        line, top = lines[row].strip(), row
        row += 1
        if not line or line.startswith(("#!", "<?php", "'use ", '"use ', "#pragma once")):
            continue
        if line.startswith("/*") and "/*" in language.comments:
            while row < end and "*/" not in lines[row - 1]:
                row += 1
        elif line.startswith(language.comments):
            while row < end and lines[row].startswith(line[0]) and not lines[row].startswith("/*"):
                row += 1
        else:
            break
        comment = lines[top:row]
        if not is_licence("\n".join(comment)) and (sentence := comment_sentence(comment)):
            return sentence
    return ""


def without_comments(code: str, language: Language) -> str:
    return re.sub("|".join([r"""("[^"\n]*"|'[^'\n]*')""", *language.comment_patterns]), r"\1", code)
