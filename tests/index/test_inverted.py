"""The index and the ranking on their own: what must hold for any text and any history of edits."""

import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.errors import LlmcacheError
from llmcache.features.search.matches import RankedFile, find_matches, line_scores
from llmcache.features.search.passages import choose_lines
from llmcache.features.search.query import parse_query
from llmcache.features.search.ranking import rank
from llmcache.index.inverted import SearchIndex, summary_text
from llmcache.index.parsing import Parsed
from llmcache.index.roles import role_of
from llmcache.index.terms import extract_terms
from llmcache.model import Outline, Summaries
from llmcache.syntax.outline import outline
from llmcache.workspace.source import Source

WORDS = ["def", "class", "fooBar", "foo_bar", "Foo", "foo", "is", "é", "日本", "\ndef foo():\n  "]
TEXTS = st.lists(st.sampled_from([*WORDS, *"→’$():.#1\0\f \n"]), max_size=30).map("".join)


def index_of(files):
    index = SearchIndex()
    for path, text in files.items():
        index.put(path, terms_of(text))
    return index


def terms_of(text):
    return extract_terms(text, outline(text, "python"))


def ranked(index, query):
    return [(file.path, round(score, 6)) for file, score in rank(index, parse_query(query), 5).files.items()]


@settings(max_examples=12)
@given(st.lists(st.tuples(st.sampled_from(["a.py", "foo.py", "tests/b.py"]), st.none() | TEXTS), max_size=12))
def test_any_history_of_edits_equals_a_fresh_index(edits):
    index, files = SearchIndex(), {}
    for path, text in edits:
        index.set_summary(path, "A foo, soon out of date.")
        if text is None:
            index.remove(path)
            files.pop(path, None)
        else:
            index.put(path, terms_of(text))
            files[path] = text
    fresh = index_of(files)
    for query in ("foo", "foo_bar", "foo bar 日本"):
        assert ranked(index, query) == ranked(fresh, query)


@settings(max_examples=12)
@given(TEXTS, TEXTS)
def test_files_using_is_exactly_the_files_with_that_word(first, second):
    files = {"a.py": first, "b.py": second}
    index = index_of(files)
    for name in re.findall(r"\w+", f"{first} {second}"):
        holders = [path for path, text in files.items() if name in re.findall(r"\w+", text)]
        assert index.files_using(name) == index.files_using(f"${name}") == holders


@settings(max_examples=40)
@given(TEXTS, TEXTS | st.text())
def test_any_query_gives_lines_of_the_file_or_a_clear_error(text, typed):
    try:
        query = parse_query(typed)
    except LlmcacheError:
        assert not re.search(r"\w", typed)
        return
    ranking = rank(index_of({"a.py": text}), query, 5)
    matches = matches_in(text, query, ranking)
    for match in matches:
        lines = line_scores(match, ranking.needles)
        assert lines or match.symbol
        assert all(text.split("\n")[line - 1].strip() for line in lines)
    shown = [line for lines in choose_lines(matches, ranking.needles, 500).values() for line in lines]
    assert len(shown) == len(set(shown))
    assert sum(len(text.split("\n")[line - 1]) for line in shown) <= 500


def matches_in(text, query, ranking):
    parsed = Parsed(Source("a.py", text.encode(), "python"), outline(text, "python"))
    files = [RankedFile(file, parsed, score) for file, score in ranking.files.items()]
    return find_matches(files, query, ranking.needles)


def test_summaries_lead_to_the_definition_that_they_describe():
    text = "def first():\n    pass\ndef second():\n    pass\n"
    index = index_of({"a.py": text, "b.py": text})
    assert ranked(index, "refunding invoices") == []
    index.set_summary("b.py", summary_text(Summaries("Billing.\nTwo steps.", {1: "Refunds an invoice."})))
    query = parse_query("refunding invoices")
    ranking = rank(index, query, 5)
    (file,) = ranking.files
    matches = matches_in(text, query, ranking)
    assert (file.path, [match.number for match in matches]) == ("b.py", [1])


def test_repeated_edits_do_not_grow_the_index():
    index = SearchIndex()
    versions = [extract_terms(" ".join(f"v{n}w{m}" for m in range(100)), Outline(1)) for n in range(200)]
    sizes = []
    tracemalloc.start()
    for _ in range(3):
        for terms in versions:
            index.put("a.py", terms)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 5_000


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("test", "tests/a.py pkg/test_a.py a_test.go src/a.spec.ts src/BasketTest.java Shop.Tests/A.cs"),
        ("docs", "README.md docs/conf.py examples/a.js"),
        ("source", "src/latest.py contest/a.py src/Attest.java src/testing.py pkg/docs/render.py"),
    ],
)
def test_roles_follow_each_language_s_habits(role, paths):
    assert {role_of(path, generated=False) for path in paths.split()} == {role}
