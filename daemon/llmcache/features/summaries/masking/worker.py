"""Hides whatever in a source could be a credential. It runs as a worker, because a grammar may crash.

A summary rarely needs a value, so no literal is sent unless its place shows that it is a name.
"""

import re
from collections.abc import Iterator

from llmcache.features.summaries.masking import credentials
from llmcache.features.summaries.masking.credentials import CREDENTIAL, PASSWORD, Span, without
from llmcache.features.summaries.masking.prose import has_cue, is_common, possible_credentials
from llmcache.syntax.languages import LANGUAGES
from llmcache.syntax.regions import Region, regions
from llmcache.system import limit_memory
from llmcache.workers.deadline import MAX_MEMORY_BYTES, deadline
from llmcache.workers.loop import serve_calls

# How far before a literal its place is looked for.
CONTEXT = 60
_IMPORT_PATH = re.compile(r"(?:node:|@)?[\w./~+-]*+")
# What must stand before a literal, and what it must look like, for it to be a name.
_NAMING_PLACES = [
    (re.compile(before + r"[\"'`]\Z"), re.compile(shape))
    for before, shape in (
        (r"(?i:\b(?:get)?env(?:iron)?(?:\.get|\.fetch|::var)?)[(\[]", r"[A-Z]+\d?(?:_[A-Z]+\d?)*"),
        (
            r"(?:\b(?i:route|get|post|put|patch|delete)|Mapping|HandleFunc)[( ]",
            r"(?:/[a-z:<>{}_-]{0,20}+\d?)++",
        ),
    )
]
_TEST_TITLE = re.compile(r"(?<![\w.])(?:it|test|describe|context)[( ][\"'`]\Z")
# Escapes, placeholders and a little punctuation.
_NO_VALUE = re.compile(r"(?:\s|\\[nrt0]|%[sdv]|\{\})*+[\W_]{0,3}+(?:\s|\\[nrt0])*+")
_SMALL_NUMBER = r"(?:0[xX][\da-fA-F]{1,2}|\d{1,3})[a-zA-Z]?\d?\b"
_VALUES_IN_CODE = [
    re.compile(pattern)
    for pattern in (
        # As long as a PIN, or a key spelled out in bytes.
        r"(?<!\w)(0[xX][\da-fA-F_']{4,}+|\d(?:[_']?\d){3,}+)",
        rf"(?<![\w.])((?:{_SMALL_NUMBER}[\s,-]{{1,80}}+(?:\(byte\)\s?+)?){{3,}}+(?:{_SMALL_NUMBER})?)",
        # Ruby's symbols are names, except here.
        rf"{CREDENTIAL}(?::|[ ]?=>?)[ ]:(\w++)",
    )
]
_ASSIGNED = re.compile(rf"{PASSWORD}\W{{1,8}}\Z")
_TOKEN = re.compile(r"[^\s\"'`=:;,/()]+")
_WORD = re.compile(r"\w+")


def masked_source(text: str, language: str) -> str:
    """Returns a source as it may be sent, with as many lines as it had."""
    with deadline(2 * len(text)):
        return without(text, _hidden(text, language))


def secrets_in_source(text: str, language: str) -> set[str]:
    """Returns the hidden values that a summary must not quote, which leaves out ordinary words."""
    with deadline(2 * len(text)):
        spans = list(_hidden(text, language))
        sent = set(_WORD.findall(without(text, spans).lower()))
        secrets = {text[start:end] for start, end in credentials.evident(text)}
        for start, end in spans:
            value, before = text[start:end].strip(), text[max(0, start - CONTEXT) : start]
            is_cued = has_cue(before.rpartition("\n")[2] + value[:CONTEXT])
            if _ASSIGNED.search(before) and value.lower() not in sent:
                secrets.add(value)
            for token in {value, *_TOKEN.findall(value), *re.split("[:@]", value)}:
                words = [word for word in _WORD.findall(token.lower()) if word not in sent]
                rare = [word for word in words if len(word) > 2 and not is_common(word)]
                if rare and (is_cued or not all(re.fullmatch(r"[^\W\d]+|\d{1,4}", word) for word in rare)):
                    secrets.add(token)
        return secrets


def _hidden(text: str, language: str) -> Iterator[Span]:
    found = [_judged(region, text) for region in regions(text, language)]
    names = {word for kind, start, end in found if kind == "name" for word in _WORD.findall(text, start, end)}
    # In a command, what a word is depends on the names around it.
    free_text = ("prose", "unquoted", "name") if LANGUAGES[language].commands else ("prose", "unquoted")
    unquoted = bytearray(b"\1" * len(text))
    for kind, start, end in found:
        if kind == "prose":
            unquoted[start:end] = bytes(end - start)
        elif kind == "literal" and not _NO_VALUE.fullmatch(text, start, end):
            yield start, end
    yield from possible_credentials(_only(free_text, found, text), bytes(unquoted), text, names)
    code = _only(("code", "name"), found, text)
    yield from (match.span(1) for pattern in _VALUES_IN_CODE for match in pattern.finditer(code))
    yield from credentials.evident(text)


def _judged(region: Region, text: str) -> Region:
    """Corrects the kind of a literal that is a name or a test's title, and of an import that is no path."""
    kind, start, end = region
    if kind == "import" and not _IMPORT_PATH.fullmatch(text, start, end):
        return region._replace(kind="literal")
    if kind == "literal":
        before = text[max(0, start - CONTEXT) : start]
        if any(shape.fullmatch(text, start, end) and place.search(before) for place, shape in _NAMING_PLACES):
            return region._replace(kind="name")
        if (
            text.count(" ", start, end)
            and text[end + 1 : end + 4].startswith((",", " do"))
            and _TEST_TITLE.search(before)
        ):
            return region._replace(kind="prose")
    return region


def _only(kinds: tuple[str, ...], found: list[Region], text: str) -> str:
    """Returns the text with spaces in place of the regions of other kinds."""
    pieces, position, spaces = [], 0, re.sub(".", " ", text)
    for kind, start, end in found:
        if kind in kinds:
            pieces += [spaces[position:start], text[start:end]]
            position = end
    return "".join([*pieces, spaces[position:]])


if __name__ == "__main__":
    limit_memory(MAX_MEMORY_BYTES)
    serve_calls(masked_source, secrets_in_source)
