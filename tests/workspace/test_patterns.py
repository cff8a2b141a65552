"""Patterns mean what they mean to git, and none can stall a match."""

import subprocess
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.workspace.patterns import exclusion, matcher

PIECES = [
    "a",
    "b",
    "ab",
    "*",
    "*",
    "?",
    "/",
    "/",
    "/**/",
    "[a-b]",
    "[!a]",
    "[[:digit:]]",
    r"\*",
    "[",
    " ",
    "-",
]
FOLDERS = ["a", "ab", "a/b", "a/b/a", "ab/ab", "a/b/a/b"]
PATHS = [
    f"{folder}/{name}".lstrip("/") for folder in ["", *FOLDERS] for name in ("ba", "aab", "1", "*", "a-b")
]


def test_any_patterns_match_what_git_ignores(project):
    project.write(dict.fromkeys(PATHS, ""))
    pattern = st.tuples(
        st.sampled_from(["", "", "!", "**/"]),
        st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join),
        st.sampled_from(["", "", "/", "/**"]),
    ).map("".join)

    # Some versions of git take `a**` after a plain start for `a/**`, against their own manual.
    @settings(max_examples=400)
    @given(st.lists(pattern.filter(lambda each: "**" not in each.replace("/**", "")[2:]), max_size=3))
    def check(patterns):
        (project.root / ".gitignore").write_text("\n".join(patterns))
        command = ["git", "check-ignore", "--no-index", "-z", "--stdin"]
        feed = "\0".join(f"./{path}" for path in PATHS)
        done = subprocess.run(command, cwd=project.root, input=feed, capture_output=True, text=True)
        assert set(filter(matcher(patterns), PATHS)) == {path[2:] for path in done.stdout.split("\0")[:-1]}

    check()


@pytest.mark.parametrize(
    "pattern", ["*a*a*a*/" * 4 + "b", "*a" * 200 + "b", "**/*a*/" * 40 + "b", "[" * 5000, "[[:" * 2000]
)
def test_a_pattern_that_would_backtrack_for_ever_ends(pattern):
    assert not matcher([pattern])(("a" * 250 + "/") * 15 + "c.py")


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_an_exclusion_holds_in_any_case_and_unicode_form(form):
    excludes = exclusion([unicodedata.normalize(form, "Geheim/Schlüssel*.py")])
    for path in ("geheim/schlüssel.py", "GEHEIM/SCHLÜSSEL_2.PY"):
        assert all(excludes(unicodedata.normalize(other, path)) for other in ("NFC", "NFD"))
    assert not excludes("geheim/schlussel.py")


def test_an_exception_lets_through_only_what_it_names():
    assert list(filter(exclusion(["*.py", "!Keep.py"]), ["Keep.py", "keep.py"])) == ["keep.py"]
