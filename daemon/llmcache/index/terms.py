"""Turns text into what search knows of it.

A *word* is a run of letters, digits and underscores. Its *stems* are its parts, lower-cased and stemmed:
`followRedirects` has `follow` and `redirect`. A *key* is the 32-bit hash of a word or a stem, in one field.
A *stream* is a text with one character for each stem, and its line ends, so that `str.find` searches it.
"""

import re
import struct
from collections import Counter
from functools import lru_cache
from itertools import accumulate, chain, groupby, pairwise
from zlib import crc32

from msgspec import Struct, msgpack

from llmcache.index.stems import stem
from llmcache.model import Outline

# Fields. A key in a field is the plain key, exclusive-or the field's number. That is in the top bits,
# which choose a key's bucket in the index, so that a common stem fills only the bucket of its body.
BODY, NAME, PATH, SUMMARY, WORD, DEFINED, MODULE = (number << 29 for number in range(7))

_STOP_WORDS = frozenset(
    "a about also an and are as at be because been but by can could did do does doesn don "  # noqa: SIM905
    "for from had has have here how i if in into is isn it its me my of on or our s self should so such t "
    "than that the their them then there these they this those to us was we were what when where which while "
    "who why will with would you your".split()
)
# The vocabulary of a large project, in about 25 MB.
_KEPT_WORDS = 1 << 16
_LINE_END = "\0"
_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else 0 if byte == ord("\n") else ord(" ")
    for byte in range(256)
)
_WIDE_SEPARATOR = re.compile(r"[^\x00-\x7f\w]")
# Scripts that are written without spaces are indexed by each character.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PART = re.compile(rf"[{UNSPACED}]|[A-Z]+s?(?![^\W\dA-Z_{UNSPACED}])|[A-Z]?[^\W\dA-Z_{UNSPACED}]+|\d+")
_EXPORTS = re.compile(r"\n(?:pub use [^;]*+|export (?:type )?\{[^}]*+|__all__ = .[^])]*+)")
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|--)")


class FileTerms(Struct, array_like=True, gc=False):
    """What search knows of one file's content. The `bytes` are arrays of 32-bit numbers."""

    keys: bytes
    counts: bytes
    stream: str
    starts: bytes
    """The offsets in `stream` at which the innermost definition changes, and its length."""
    owners: bytes
    """For each of `starts`, the index of that definition in the outline, or -1."""
    lengths: bytes
    """How much of `stream` each definition owns, and last the rest of the file."""
    names: str
    """The stream of each definition's name, a line each."""
    generated: bool


def extract_terms(text: str, outline: Outline) -> bytes:
    """Returns a text's `FileTerms`, encoded."""
    words = split_words(text)
    stream, times = "".join(map(_word_stream, words)), Counter(words)
    counts: dict[int, int] = {}
    for word, count in times.items():
        for key in stem_keys(word):
            counts[key] = counts.get(key, 0) + count
    names = [name_stems(symbol.name) if symbol.kind != "field" else [] for symbol in outline.symbols]
    counts.update((key ^ NAME, count) for key, count in Counter(chain.from_iterable(names)).items())
    for symbol in outline.symbols:
        if symbol.kind not in ("section", "test", "route"):
            # The count says how well the name fits: a function `save` beats a method, a local, and a field.
            key, depth = name_key(symbol.name), symbol.qualified.count(".") + symbol.qualified.count("::")
            counts[key] = max(counts.get(key, 0), 0 if symbol.kind == "field" else max(1, 3 - depth))
            if symbol.qualified != symbol.name:
                counts[name_key(symbol.qualified)] = 1
    # A file that exports another's name stands for it, as one that is named after it does.
    exported = set(split_words(" ".join(_EXPORTS.findall("\n" + text))))
    counts.update((name_key(each.alias, MODULE), 1) for each in outline.imports if each.alias in exported)
    starts, owners, lengths = _passages(text, stream, outline)
    return msgpack.encode(
        FileTerms(
            keys=_packed("I", *map(word_key, times), *counts),
            counts=_packed("I", *times.values(), *counts.values()),
            stream=stream,
            starts=_packed("i", *starts),
            owners=_packed("i", *owners),
            lengths=_packed("i", *lengths),
            names="\n".join(["".join(map(stem_character, keys)) for keys in names]),
            generated=outline.generated,
        )
    )


def split_words(text: str) -> list[str]:
    """Splits a text into words, with a word of its own for each line end."""
    if not text.isascii():
        text = _WIDE_SEPARATOR.sub(" ", text)
    return text.encode().translate(_SEPARATORS).replace(b"\0", b" \0 ").decode().split()


def to_stream(text: str) -> str:
    return "".join(map(_word_stream, split_words(text)))


def count_stems(text: str) -> Counter[int]:
    return Counter(chain.from_iterable(map(stem_keys, split_words(text))))


def name_stems(name: str) -> list[int]:
    """Returns the keys of a name's stems and run-together forms: `WebSocketPool` also has `websocket`."""
    keys: list[int] = []
    for word in [name] if name.isidentifier() else split_words(name):
        keys += stem_keys(word)
        if not word.islower() and "_" not in word and len(parts := _PART.findall(word)) > 1:
            joined = dict.fromkeys([*map("".join, pairwise(parts)), word])
            keys += [_stem_key(each.lower()) for each in joined]
    return keys


def word_key(word: str) -> int:
    return crc32(word.encode()) ^ WORD


def name_key(name: str, field: int = DEFINED) -> int:
    """Hashes a whole name by its last two words, so `shop::Basket::add` equals `Basket.add`."""
    words = name if name.isidentifier() else " ".join(split_words(name)[-2:])
    return crc32(words.encode()) ^ field


def stem_character(key: int) -> str:
    """Picks one of a million characters for a stem, so two stems of a file hardly ever share one."""
    return chr(0x10000 + (key >> 12))


@lru_cache(_KEPT_WORDS)
def stem_keys(word: str) -> tuple[int, ...]:
    return tuple(_stem_key(part) for part in map(str.lower, _PART.findall(word)) if part not in _STOP_WORDS)


@lru_cache(_KEPT_WORDS)
def _word_stream(word: str) -> str:
    return "\n" if word == _LINE_END else "".join(map(stem_character, stem_keys(word)))


@lru_cache(_KEPT_WORDS)
def _stem_key(part: str) -> int:
    return crc32(stem(part).encode())


def _packed(kind: str, *numbers: int) -> bytes:
    return struct.pack(f"{len(numbers)}{kind}", *numbers)


def _passages(text: str, stream: str, outline: Outline) -> tuple[list[int], list[int], list[int]]:
    """Cuts a stream wherever the innermost definition changes. A comment goes with what is below it."""
    lines = text.split("\n")
    owner_of_line = [-1] * len(lines)
    for number, symbol in enumerate(outline.symbols):
        if symbol.kind == "field":
            continue  # A line or two is too short to score, and belongs with its type.
        top, end = symbol.first - 1, min(symbol.last, len(lines))
        while top > 0 and owner_of_line[top - 1] == symbol.parent and _COMMENT.match(lines[top - 1]):
            top -= 1
        owner_of_line[top:end] = [number] * (end - top)
    stems_before = [0, *accumulate(map(len, stream.split("\n")))]
    starts, owners, lengths, line = [], [], [0] * (len(outline.symbols) + 1), 0
    for owner, run in groupby(owner_of_line):
        end = line + len(list(run))
        if stems_before[end] > stems_before[line]:
            starts.append(stems_before[line] + line)
            owners.append(owner)
            lengths[owner] += stems_before[end] - stems_before[line]
        line = end
    return [*starts, len(stream)], owners, lengths
