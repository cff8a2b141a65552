"""Reduces the forms of a word to one stem. A word's letters alone decide its language."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

import Stemmer  # type: ignore[import-not-found]

_LANGUAGE_OF_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "ARMENIAN": "armenian"}
# Snowball leaves the suffixes that make a Russian verb a noun, and the vowel that comes and goes before к.
_RUSSIAN_SUFFIX = re.compile(r"(?<=.{4})(?:[оей]к|(?<!о)к|(?:(?<=[бвмп])л)?(?:[аея]н|[ая]))$")
_GERMAN_LETTER = re.compile("[äöüß]")
_ACCENT = re.compile("[\u0300-\u036f]")
# German and Portuguese plurals that no English word ends in. English rules take off a plain -s or -es.
_SINGULARS = {"ungen": "ung", "heiten": "heit", "keiten": "keit", "ionen": "ion", "coes": "cao"}
_PLURALS = tuple(_SINGULARS)


def stem(word: str) -> str:
    """Stems a lower-case word. One in Latin letters loses its accents, and then follows English rules."""
    if not word.isascii():
        if language := _LANGUAGE_OF_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0]):
            return _RUSSIAN_SUFFIX.sub("", _stemmer(language)(word))
        if _GERMAN_LETTER.search(word):
            word = _stemmer("german")(word)
        word = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word)))
    if word.endswith(_PLURALS):
        word = next(word.removesuffix(end) + _SINGULARS[end] for end in _PLURALS if word.endswith(end))
    return _stemmer("english")(word)


@cache
def _stemmer(language: str) -> Callable[[str], str]:
    stem_word: Callable[[str], str] = Stemmer.Stemmer(language, 0).stemWord
    return stem_word
