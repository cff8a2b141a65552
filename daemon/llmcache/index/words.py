"""Records what a text with no outline holds: its words, in four bytes for each, and its stream of stems."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, msgpack

from llmcache.errors import Unparsable
from llmcache.index.terms import UNSPACED, split_words, to_stream, word_key
from llmcache.syntax.provenance import is_minified
from llmcache.text import decode

Stemmed = Literal["all", "cells", "nothing"]
"""What goes into a text's stream. `cells` leaves out a notebook's outputs and metadata."""

# Data is full of numbers. A text with more of them than this gets the key `ANY_NUMBER` in their place.
MAX_NUMBERS = 500
ANY_NUMBER = word_key("#")

_UNSPACED_CHARACTER = re.compile(f"([{UNSPACED}])")
_CELL_SOURCE = re.compile(r'"source"\s*+:\s*+(\[(?:[\s,]++|"(?:[^"\\]++|\\.)*+")*+|"(?:[^"\\]++|\\.)*+)')


class TextTerms(Struct, array_like=True, gc=False):
    words: bytes
    """The sorted keys of its words, as 32-bit numbers."""
    stream: str


def packed_words(files: list[tuple[bytes, Stemmed]]) -> list[bytes]:
    """Returns each file's `TextTerms`, encoded. A binary file has none, and a minified one no stream."""
    results = []
    for data, stemmed in files:
        try:
            text = decode(data)
        except Unparsable:
            text = ""
        names, numbers = word_keys(text)
        words = array(
            "I", sorted(names + (numbers if len(numbers) <= MAX_NUMBERS else [ANY_NUMBER]))
        ).tobytes()
        if stemmed == "cells":
            pieces = enumerate(_CELL_SOURCE.split(text))
            text = "".join(piece if number % 2 else "\n" * piece.count("\n") for number, piece in pieces)
        has_stream = stemmed != "nothing" and not is_minified(text, text.count("\n"))
        results.append(msgpack.encode(TextTerms(words, to_stream(text) if has_stream else "")))
    return results


def word_keys(text: str) -> tuple[list[int], list[int]]:
    """Hashes a text's names, and its words that start with a digit.

    In a script without spaces, each character counts as a word.
    """
    words = set(split_words(text))
    if not text.isascii():
        words = set(" ".join(_UNSPACED_CHARACTER.split(" ".join(words))).split())
    numbers = {word for word in words if word[0].isdigit()}
    return list(map(word_key, words - numbers)), list(map(word_key, numbers))


def has_key(sorted_keys: Sequence[int], key: int) -> bool:
    place = bisect_left(sorted_keys, key)
    return place < len(sorted_keys) and sorted_keys[place] == key
