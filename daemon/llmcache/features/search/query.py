"""Reads a query: an identifier, a question, an error message or a whole issue. It is never a pattern."""

import re
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass
from heapq import nlargest
from typing import TypeVar

from llmcache.errors import LlmcacheError
from llmcache.index.roles import Role
from llmcache.index.terms import count_stems, name_stems, split_words, stem_keys, to_stream
from llmcache.text import with_plain_line_ends

# Longer than nearly every issue. Of a longer query the start and the end are kept: the title is at one,
# and a traceback's cause at the other.
MAX_CHARACTERS = 20_000
# Bounds the time that a pasted log can take.
MAX_TERMS = 200
MAX_NAMES = 8

T = TypeVar("T")

_ASKS_FOR: dict[Role, str] = {
    "test": "test fixture mock",
    "docs": "doc documentation readme guide example",
    "changelog": "changelog",
    "generated": "generated minified",
    "vendored": "vendor third",
}
_ONE_NAME = re.compile(
    r"[`'\"]?(?:(?:def|class|function|func|fn|struct|interface) )?([^\s`'\"(]+)(?:\(\)?)?[`'\"]?"
)
_QUOTED = re.compile(r"""(["'`])((?:(?!\1).)+)\1""")
_PASTED_CODE = re.compile(r"(?m)^```(?s:.*?)^```|^(?:[ \t>]|(?:class|def|from|import) ).*|^.*[;{]$")
_JOINED_WORDS = re.compile(r"\b(\w+)(?:[./\\#]|::|->)(?=(\w+))")


@dataclass(frozen=True)
class SearchQuery:
    """A parsed query. The numbers are the weights of its terms."""

    text: str
    shortened: bool
    name: str
    """The identifier or path, if the query is nothing else."""
    exact: str
    """The name or the text that the query is, without its quotes. A query of several lines has none."""
    is_literal: bool
    """It is an identifier or a quotation, so that its words apart are not what is wanted."""
    names: list[str]
    """The name that it is, or else those in its first line that can only be code."""
    stems: dict[int, float]
    words: dict[str, float]
    qualified: dict[str, float]
    """Joined words, which may name a member or a file: `Basket.add`, `shop/basket`, `basket.py`."""
    stream: str
    title_words: set[str]
    roles: set[Role]
    """The kinds of file that it asks for."""

    def runs(self, length: int, stems: Container[str]) -> list[str]:
        """Finds each stretch of the stream that is made of `length` different ones of these stems."""
        runs = dict.fromkeys(self.stream[at : at + length] for at in range(len(self.stream)))
        return [run for run in runs if len({stem for stem in run if stem in stems}) == length]


def parse_query(text: str) -> SearchQuery:
    text = with_plain_line_ends(text).strip()
    shortened = len(text) > MAX_CHARACTERS
    if shortened:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    if not _words(text):
        raise LlmcacheError(
            "The query has no words. Give an identifier, a question or an error message; "
            "for punctuation or a regular expression, use grep."
        )
    title = text.partition("\n")[0]
    title_words, title_stems = set(_words(title)), set(name_stems(title))
    prose = _PASTED_CODE.sub("", text)
    one_name, quoted = _ONE_NAME.fullmatch(text), _QUOTED.fullmatch(text)
    name = one_name[1] if one_name else ""
    in_title = [*_joined_words(title), *filter(is_compound, dict.fromkeys(_words(title)))]
    return SearchQuery(
        text=text,
        shortened=shortened,
        name=name,
        exact=name or (quoted[2] if quoted else "" if "\n" in text else text),
        is_literal=bool(quoted) or is_compound(name),
        names=[name] if _words(name) else in_title[:MAX_NAMES],
        stems=_weights(name_stems, text, prose, title),
        words=_weights(_words, text, prose, title),
        qualified=_weights(_joined_words, text, text, title),
        stream=to_stream(text),
        title_words=title_words,
        roles={role for role, asks in _ASKS_FOR.items() if title_stems & count_stems(asks).keys()},
    )


def is_compound(word: str) -> bool:
    """Tells whether a word can only be code: `get_user` and `getUser`, but not `user`."""
    return word.isascii() and ("_" in word or len(stem_keys(word)) > 1)


def _words(text: str) -> list[str]:
    return split_words(text.replace("\n", " "))


def _joined_words(text: str) -> list[str]:
    return list(dict.fromkeys(f"{owner}.{member}" for owner, member in _JOINED_WORDS.findall(text)))


def _weights(terms_in: Callable[[str], list[T]], text: str, prose: str, title: str) -> dict[T, float]:
    """Weighs terms. Repeats count less and less, the first line double, and pasted code a third."""
    place = dict.fromkeys(terms_in(prose), 1) | dict.fromkeys(terms_in(title), 2)
    weights = {term: 2 * n / (n + 1) * place.get(term, 1 / 3) for term, n in Counter(terms_in(text)).items()}
    return {term: weights[term] for term in nlargest(MAX_TERMS, weights, key=weights.__getitem__)}
