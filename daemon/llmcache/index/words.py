"""Records which words a text holds, in four bytes for each, for the files that have no outline."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

from llmcache.errors import Unparsable
from llmcache.index.terms import split_words, word_key
from llmcache.text import decode


def packed_words(files: list[bytes]) -> list[bytes]:
    """Returns for each file the sorted keys of its words, as 32-bit numbers. A binary file has none."""
    results = []
    for data in files:
        try:
            results.append(array("I", sorted(word_keys(decode(data)))).tobytes())
        except Unparsable:
            results.append(b"")
    return results


def word_keys(text: str) -> Iterable[int]:
    """Hashes a text's words. Numbers are left out: they are no names, and data files are full of them."""
    return (word_key(word) for word in set(split_words(text)) if not word[0].isdigit())


def has_key(sorted_keys: Sequence[int], key: int) -> bool:
    place = bisect_left(sorted_keys, key)
    return place < len(sorted_keys) and sorted_keys[place] == key
