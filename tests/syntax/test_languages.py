"""Each language's fixture against the listing beside it. To renew a listing, delete it and run the test."""

import ast
import subprocess
import sys
import sysconfig
import tokenize
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.syntax.languages import LANGUAGES, language_for, language_for_shebang, recipe
from llmcache.syntax.names import split_name
from llmcache.syntax.outline import outline
from llmcache.syntax.uses import uses
from tests.support.paths import FIXTURES

SAMPLES = FIXTURES / "languages"
# What people leave half-typed, and what editors and encodings add.
FRAGMENTS = [
    *"{}()[]<>\"'`;:,#@\\$\n\t \f\0é😀\ud800",
    "/*",
    "*/",
    '"""',
    "end",
    "class ",
    "\n}\n",
    "$$",
    "```",
]


def fixture(language):
    (path,) = (path for path in SAMPLES.glob(f"{language}.*") if path.suffix != ".txt")
    assert language_for(path.name) == language
    return path.read_text(encoding="utf-8")


def listing(text, language):
    found = outline(text, language)
    lines = [f"doc: {found.doc}", f"unparsed: {found.unparsed}"]
    for one in found.symbols:
        facts = [one.kind, one.qualified, *(["private"] * one.private), *(f"<{base}" for base in one.bases)]
        facts += [f"type={one.type}"] * bool(one.type) + [f"generics={one.generics}"] * bool(one.generics)
        lines.append(f"L{one.first}-{one.last} {one.signature} [{' '.join(facts)}] {one.doc}".rstrip())
    lines += (
        f"{one.line}: from {one.module!r} import {one.name!r} as {one.alias!r}" for one in found.imports
    )
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_fixture_gives_its_listing(language):
    actual, expected = listing(fixture(language), language), SAMPLES / f"{language}.txt"
    if not expected.exists():
        expected.write_text(actual, encoding="utf-8")
        pytest.fail(f"Wrote {expected}. Read it, and commit it if it is right.")
    assert actual == expected.read_text(encoding="utf-8")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_final_newline_changes_nothing(language):
    text = fixture(language)
    assert outline(text.rstrip("\n"), language) == outline(text, language)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_qualified_name_ends_with_the_name(language):
    for symbol in outline(fixture(language), language).symbols:
        parts = split_name(symbol.name)
        assert split_name(symbol.qualified)[-len(parts) :] == parts


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=50)
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 999), st.integers(0, 30), st.sampled_from(["", *FRAGMENTS])), max_size=5
    ),
    kept=st.integers(0, 1500),
)
def test_mutated_and_truncated_source_gives_ranges_and_names_that_are_there(language, edits, kept):
    text = fixture(language)
    for thousandths, removed, inserted in edits:
        place = len(text) * thousandths // 1000
        text = text[:place] + inserted + text[place + removed :]
    text = text[: len(text) * kept // 1000]
    lines = text.replace("\ud800", "?").split("\n")
    found = outline(text, language)
    assert found.lines == len(lines) - (lines[-1] == "")
    for index, symbol in enumerate(found.symbols):
        assert 1 <= symbol.first <= symbol.name_line <= symbol.last <= found.lines
        assert symbol.name and lines[symbol.name_line - 1].startswith(symbol.name, symbol.name_column)
        assert "\n" not in symbol.signature + symbol.doc + symbol.qualified
        assert symbol.parent < index
    assert all(1 <= first <= last <= found.lines for first, last in found.unparsed)
    assert all(1 <= one.line <= found.lines for one in found.imports)
    used = uses(text, language)
    assert all(lines[use.line - 1].startswith(use.name, use.column) for use in used)
    places = [(use.line, use.column) for use in used]
    assert places == sorted(set(places))


def test_python_outlines_agree_with_ast_over_the_standard_library():
    library = Path(sysconfig.get_path("stdlib"))
    packages = ["asyncio", "email", "http", "importlib", "json", "logging", "unittest"]
    paths = [*library.glob("*.py"), *(path for name in packages for path in (library / name).glob("*.py"))]
    assert len(paths) > 200
    for path in sorted(paths)[::2]:
        with tokenize.open(path) as file:
            text = file.read()
        found = outline(text, "python")
        defined = [one for one in found.symbols if one.kind in ("class", "function", "method")]
        actual = [(one.qualified, one.first, one.last, bool(one.doc)) for one in defined]
        expected = list(definitions(ast.parse(text)))
        assert [row[:3] for row in actual] == [row[:3] for row in expected], path
        assert not any(ours[3] > theirs[3] for ours, theirs in zip(actual, expected, strict=True)), path
        assert not found.unparsed, path


def definitions(node, owner=""):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(one.lineno for one in [child, *child.decorator_list])
            yield owner + child.name, first, child.end_lineno, bool(ast.get_docstring(child))
            yield from definitions(child, f"{owner}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, owner)


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("A.PY", "python"),
        ("types.d.ts", "typescript"),
        ("v1.2/Makefile", "make"),
        ("Gemfile", "ruby"),
        ("basket.h", "cpp"),
        ("notes.txt", None),
        ("py", None),
    ],
)
def test_a_file_name_gives_the_language(name, language):
    assert language_for(name) == language


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("#!/usr/bin/python3.12", "python"),
        ("#!/usr/bin/env -S NODE_ENV=test node --harmony", "javascript"),
        ("#! /bin/sh -e\r", "shell"),
        ("#!/usr/bin/perl", None),
        ("# python", None),
    ],
)
def test_a_shebang_gives_the_language(line, language):
    assert language_for_shebang(line) == language


def test_no_language_can_be_given_the_stored_outline_of_another():
    assert len({recipe(language) for language in LANGUAGES}) == len(LANGUAGES)


def test_what_the_daemon_imports_loads_no_parser():
    modules = ", ".join(
        f"llmcache.syntax.{name}" for name in ("conflicts", "languages", "names", "patterns", "provenance")
    )
    program = (
        f"import sys, {modules}; llmcache.syntax.languages.recipe('go'); print('tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
