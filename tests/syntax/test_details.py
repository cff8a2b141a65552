"""Docs, names, uses, provenance and the pattern search, where the fixtures do not reach."""

import pytest

from llmcache.syntax.names import split_name
from llmcache.syntax.outline import outline
from llmcache.syntax.patterns import find_definitions
from llmcache.syntax.provenance import is_generated_path, is_vendored
from llmcache.syntax.uses import uses


@pytest.mark.parametrize(
    ("language", "text", "file_doc", "doc"),
    [
        ("c", "/* Copyright 2020 A. */\nint f(void);", "", ""),
        (
            "c",
            "/**\n * @file shop.c\n * @brief Prices.\n */\n\n/** Adds. More. */\nint f(void);",
            "Prices.",
            "Adds.",
        ),
        ("c", "/* Loads. */\nstruct a; /* Unrelated. */\nint f(void);", "Loads.", ""),
        ("go", "package a\n\n// Far away.\n\nfunc F() {}", "", ""),
        (
            "javascript",
            "/**\n * Finds src/**.js and a/*.\n */\nfunction f() {}",
            "",
            "Finds src/**.js and a/*.",
        ),
        ("javascript", "// eslint-disable-next-line\nfunction f() {}", "", ""),
        ("python", '"""Copyright 2020 A. Licensed under the MIT License."""\ndef f(): ...', "", ""),
        ("python", "# This file is distributed under the same license as Django.\ndef f(): ...", "", ""),
        (
            "python",
            '# -*- coding: utf-8 -*-\n# Prices.\ndef f():\n    """\n    Adds\n    up.\n    """',
            "Prices.",
            "Adds up.",
        ),
        (
            "markdown",
            "# Shop\n\n<p>Logo</p>\n\nCopyright 2020 A.\n\nSells *books*. Fast.",
            "Sells *books*.",
            "",
        ),
    ],
)
def test_docs_attach_by_convention_and_a_licence_is_none(language, text, file_doc, doc):
    found = outline(text, language)
    assert (found.doc, found.symbols[-1].doc) == (file_doc, doc)


@pytest.mark.parametrize(
    ("language", "text", "column"),
    [
        ("python", "# é日本😀\nx = 'é日本😀'; größe = 1", 12),
        ("c", "/* é日本😀 */\n/* é日本😀 */ int größe(void);", 15),
        ("sql", "-- é日本😀\n/* é日本😀 */ create table größe (a int);", 24),
    ],
)
def test_columns_count_code_points(language, text, column):
    symbol = outline(text, language).symbols[-1]
    assert (symbol.name, symbol.name_line, symbol.name_column) == ("größe", 2, column)


def test_a_form_feed_or_line_separator_starts_no_line():
    assert [one.first for one in outline("# a\u2028b\n\f\ndef f(): ...\n", "python").symbols] == [3]


@pytest.mark.parametrize(
    ("text", "definitions"),
    [
        (
            "DELIMITER $$\nCREATE DEFINER=`a`@`b` PROCEDURE `p`()\nBEGIN\n"
            "  IF x THEN y; END IF;\nEND $$\nDELIMITER ;\nCREATE TABLE t (a int);",
            "p:2-5 t:7-7",
        ),
        (
            "CREATE PROC [dbo].[p] AS\nSELECT 1\nGO\n"
            "CREATE VIEW v AS SELECT CASE a WHEN 1 THEN 2 END\nFROM t\nGO",
            "dbo.p:1-2 v:4-5",
        ),
        ("CREATE FUNCTION f RETURN number IS\n  n number;\nBEGIN\n  RETURN n;\nEND;\n/", "f:1-5"),
        (
            "BEGIN;\nINSERT INTO t VALUES ('it''s; create table no', '\\');\n"
            "create table yes (a int);\nCOMMIT;",
            "yes:3-3",
        ),
        (
            "CREATE FUNCTION f() RETURNS void AS $body$\nCREATE TABLE no (a int);\n$body$ LANGUAGE sql;",
            "f:1-3",
        ),
    ],
)
def test_sql_dialects(text, definitions):
    assert (
        " ".join(f"{one.qualified}:{one.first}-{one.last}" for one in outline(text, "sql").symbols)
        == definitions
    )


@pytest.mark.parametrize(
    ("language", "text", "local"),
    [
        ("python", "def f(x=x): return x", [True, False, True]),
        ("python", "def f():\n    global x\n    x = 1", [False, False]),
        ("python", "def f():\n    import x\n    x.go()", [False, False]),
        (
            "python",
            "def f(x):\n    class A:\n        x = 1\n        def g(self): return x",
            [True, False, True],
        ),
        ("python", "class A:\n    def g(self, x): return x", [True, True]),
        ("python", "[x for x in x]", [True, True, False]),
        ("python", "def f(a):\n    match a:\n        case [x]: return f'{x}'", [True, True]),
        ("javascript", "function f() { { let x } return x }", [True, False]),
        ("go", "package a\nfunc f() { x := x.New(); x.Go() }", [True, False, True]),
    ],
)
def test_only_variables_of_functions_are_local(language, text, local):
    assert [bool(use.variable) for use in uses(text, language) if use.name == "x"] == local


def test_comments_strings_and_literal_types_hold_no_uses():
    assert [use.name for use in uses("a: Literal['b'] = 'c'  # d", "python")] == ["a", "Literal"]


def test_names_in_macros_are_uses():
    text = "#define TWICE(a) add(a, a)\nvoid f() {\n  if (ok) FAIL_WITH(reason());\n}"
    assert [use.name for use in uses(text, "c") if use.role == "call"] == ["add", "FAIL_WITH", "reason"]


@pytest.mark.parametrize(
    ("text", "exports"),
    [
        ("export default class A {}", [("A", "default")]),
        ("export { a as b, c }", [("a", "b")]),
        ("module.exports = A", [("A", "default")]),
        ("export default memo(forwardRef(Row), same)", [("Row", "default")]),
        ("export default connect(State)(Row)", [("Row", "default")]),
        ("export default create(options, Row)", []),
    ],
)
def test_an_export_under_another_name_is_an_import_from_no_module(text, exports):
    assert [(one.name, one.alias) for one in outline(text, "javascript").imports if not one.module] == exports


@pytest.mark.parametrize(
    ("written", "parts"),
    [
        ("Class.method()", ["Class", "method"]),
        ("shop::Basket<T>::add", ["shop", "Basket", "add"]),
        ("(*T).Method", ["T", "Method"]),
        ("(b *T[K]) Method", ["T", "Method"]),
        ("Module::Class#empty?", ["Module", "Class", "empty?"]),
        ("Class#<=>", ["Class", "<=>"]),
        ("Class#[]=", ["Class", "[]="]),
        ("Basket::operator ()", ["Basket", "operator()"]),
        ("Basket::operator->", ["Basket", "operator->"]),
        ("Class.#hidden", ["Class", "#hidden"]),
        ("Shop\\Basket->add", ["Shop", "Basket", "add"]),
        ("M.Basket:add", ["M", "Basket", "add"]),
        ("Title > From source", ["Title", "From source"]),
    ],
)
def test_names_split_as_programmers_write_them(written, parts):
    assert split_name(written) == parts


@pytest.mark.parametrize(
    ("language", "text", "generated"),
    [
        ("go", "// Code generated by protoc-gen-go. DO NOT EDIT.\npackage a", True),
        ("python", "# Generated by the protocol buffer compiler.  DO NOT EDIT!", True),
        ("csharp", "// <auto-generated/>", True),
        ("javascript", "/**\n * @generated\n */", True),
        pytest.param("javascript", "function a(b){return b+1}" * 100, True, id="minified"),
        ("python", '"""Checks generated code."""\nHEADER = "# Generated by us. DO NOT EDIT"', False),
        ("python", "# Generated by Django 5.2 on 2025-01-01", False),
        ("javascript", "// Auto-generated ids are unique.", False),
        pytest.param("markdown", "A long paragraph on one line. " * 100, False, id="prose"),
    ],
)
def test_generated_and_minified_text_is_recognised(language, text, generated):
    assert outline(text, language).generated == generated


def test_vendored_and_generated_paths_are_recognised():
    paths = ["vendor/a.go", "a/Third_Party/b.c", "pip/_vendor/a.py", "vendor.py", "shop/vendors/models.py"]
    assert list(filter(is_vendored, paths)) == paths[:3]
    paths = ["a.min.js", "a_pb2.py", "a.pb.go", "dist/a.js", "admin.js", "generator/a.py", "build/a.py"]
    assert list(filter(is_generated_path, paths)) == paths[:4]


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("defmodule A do\n  def load(id) do\n    load(id)\n  end\n\n  def load_all, do: 1\nend", [(2, 4)]),
        ("load();\nsub load\n{\n    1;\n}\n", [(2, 5)]),
        ("Future<void> load(int id) async {\n  await load(id);\n}", [(1, 3)]),
        ("load :: Int -> Int\nload x =\n  x + 1\nother = 1", [(1, 1), (2, 3)]),
        ("(defn load [id]\n  id)\n", [(1, 2)]),
        ("def load_all do\n  if load(1) {\n  }\nend\nload(1)", []),
    ],
)
def test_the_pattern_search_finds_definitions_and_not_calls(text, ranges):
    assert find_definitions(text, "load") == ranges
