"""Files that `git merge` has left with conflicts."""

import re
import subprocess
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from llmcache.index.doubts import doubts
from llmcache.syntax.conflicts import find_conflicts
from llmcache.syntax.languages import LANGUAGES
from llmcache.syntax.outline import outline
from llmcache.syntax.patterns import find_definitions
from llmcache.syntax.uses import uses
from llmcache.workspace.source import Source, read_source
from tests.support.editor import Editor
from tests.support.paths import FIXTURES
from tests.support.project import Project

SAMPLES = FIXTURES / "languages"
BRACES = ("", "function NAME(PARAMETER) {", "    CALL();", "}", "")
C = ("", "void NAME(int PARAMETER) {", "    CALL();", "}", "")
MEMBER = ("class Shop {", "  void NAME(int PARAMETER) {", "    CALL();", "  }", "}")
# The file's first line; a definition's first line, a line of its body and its last line; the file's last.
SHAPES = {
    "a.py": ("class Shop:", "    def NAME(self, PARAMETER):", "        CALL()", "", ""),
    "a.js": BRACES,
    "a.ts": BRACES,
    "a.tsx": BRACES,
    "a.go": ("package shop", "func NAME(PARAMETER int) {", "\tCALL()", "}", ""),
    "a.rs": ("impl Shop {", "  fn NAME(PARAMETER: u8) {", "    CALL();", "  }", "}"),
    "a.java": MEMBER,
    "a.c": C,
    "a.cpp": C,
    "a.cs": MEMBER,
    "a.kt": ("", "fun NAME(PARAMETER: Int) {", "    CALL()", "}", ""),
    "a.swift": ("", "func NAME(PARAMETER: Int) {", "    CALL()", "}", ""),
    "a.scala": ("object Shop {", "  def NAME(PARAMETER: Int) = {", "    CALL()", "  }", "}"),
    "a.php": ("<?php", "function NAME($PARAMETER) {", "    CALL();", "}", ""),
    "a.rb": ("class Shop", "  def NAME(PARAMETER)", "    CALL()", "  end", "end"),
    "a.lua": ("", "function NAME(PARAMETER)", "  CALL()", "end", ""),
    "a.sh": ("", "NAME() { # PARAMETER", "  CALL", "}", ""),
    "a.sql": ("", "CREATE FUNCTION NAME(PARAMETER int) BEGIN", "  SELECT CALL();", "END;", ""),
    "a.proto": ("", "message NAME { // PARAMETER", "  CALL field = 1;", "}", ""),
    "a.mk": ("", "NAME: PARAMETER", "\techo $(CALL)", "", ""),
    "a.md": ("", "## NAME", "CALL", "", ""),
}
# Each version's definitions between `before` and `after`, as `name(parameter) call call`.
MERGES = {
    "inside": ("f(a) one old two", "f(a) one mine two", "f(a) one yours two"),
    "at_the_end": ("f(a) one", "f(a) one mine", "f(a) one yours"),
    "signature": ("f(a) one", "f(b) one", "f(c) one"),
    "renamed": ("f(a) one", "g(a) one", "h(a) one"),
    "several": ("f(a) o, g(a) p, h(a) q", "f(a) lf, g(b) lg, h(b) lh", "f(a) rf, g(c) rg, h(c) rh"),
    "both_add": ("f(a) one", "f(a) one, g(a) mine", "f(a) one, h(b) yours"),
    "both_add_one_name": ("f(a) one", "f(a) one, g(a) mine", "f(a) one, g(b) yours"),
    "deleted": ("f(a) one, g(a) old", "f(a) one, g(a) mine", "f(a) one"),
}
STYLES = {"merge": (7, "\n"), "diff3": (12, "\r\n"), "zdiff3": (5, "\n")}


def definitions(version):
    for definition in f"before(a) start, {version}, after(a) finish".split(", "):
        name, parameter, *calls = re.findall(r"\w+", definition)
        yield name, parameter, calls


def written(shape, version):
    top, head, statement, foot, bottom = shape
    lines = [top]
    for name, parameter, calls in definitions(version):
        lines.append(head.replace("NAME", name).replace("PARAMETER", parameter))
        lines += [*(statement.replace("CALL", call) for call in calls), *filter(None, [foot]), ""]
    return "\n".join([*lines, bottom, ""])


def merge(project, files, style="merge"):
    """Takes `{path: (ancestor, ours, theirs)}`, and leaves the merge unfinished."""
    size, line_end = STYLES[style]
    project.write({".gitattributes": f"* conflict-marker-size={size}\n"})
    for version, checkout in ((0, "-b base"), (2, "-b other"), (1, "-b work base")):
        project.git("checkout", "-q", *checkout.split())
        project.write(
            {path: texts[version].replace("\n", line_end).encode() for path, texts in files.items()}
        )
        project.commit()
    with pytest.raises(subprocess.CalledProcessError):
        project.git("-c", f"merge.conflictStyle={style}", "merge", "other")
    return project


@pytest.fixture(scope="module", params=STYLES)
def merged(request, tmp_path_factory, shared_home):
    files = {
        f"{case}/{name}": [written(shape, version) for version in versions]
        for case, versions in MERGES.items()
        for name, shape in SHAPES.items()
    }
    return merge(Project(tmp_path_factory.mktemp("merged"), shared_home), files, request.param)


@pytest.mark.parametrize("name", SHAPES)
def test_each_definition_of_either_side_is_whole_and_cuts_no_conflict(merged, name):
    for case, (_, *versions) in MERGES.items():
        source = read_source(str(merged.root), f"{case}/{name}", {})
        found = outline(source.text, source.language)
        expected = [one for version in versions for one in definitions(version)]
        assert not found.unparsed, case
        assert len(found.conflicts) == source.text.count("< HEAD"), case
        assert found.conflicts or (name, case) == ("a.md", "signature")
        assert {one.name for one in found.symbols} - {"Shop", "field"} == {one[0] for one in expected}, case
        for defined, _, calls in expected:
            parts = [source.lines[one.first - 1 : one.last] for one in found.symbols if one.name == defined]
            shown = ["\n".join(part) for part in parts]
            assert set(calls) <= set(re.findall(r"\w+", " ".join(shown))), (case, defined)
            for text in shown:
                assert text.count("< HEAD") == text.count("\n====") == text.count("> other"), (case, defined)
            if defined in ("before", "after"):
                assert len(parts) == 1 and "====" not in shown[0], (case, defined)
        if name != "a.md":
            used = uses(source.text, source.language)
            assert {call for *_, calls in expected for call in calls} <= {use.name for use in used}, case
            assert not {"HEAD", "other"} & {use.name for use in used}
            assert all(source.lines[use.line - 1].startswith(use.name, use.column) for use in used)


@pytest.mark.parametrize(
    ("case", "name"),
    [("inside", "f"), ("at_the_end", "f"), ("signature", "f"), ("both_add_one_name", "g"), ("deleted", "g")],
)
@pytest.mark.parametrize("file", ["a.py", "a.java"])
def test_show_gives_the_conflict_once_with_its_markers(merged, case, name, file):
    shown = merged.cli("show", f"{case}/{file}", name)
    assert (shown.count("< HEAD"), shown.count("> other")) == (1, 1)


def test_references_are_found_on_both_sides(workspace):
    text = "def price(): ...\n\ndef total():\n    a = 1\n    return {}\n"
    merge(workspace, {"a.py": [text.format(value) for value in ("a", "price() + 1", "price() + 2")]})
    found = workspace.cli("refs", "price")
    assert "price() + 1" in found and "price() + 2" in found and "total" in found


def conflict(ours, theirs):
    return f"<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n"


def ranges(text, language):
    found = outline(text, language)
    return " ".join(f"{one.qualified}:{one.first}-{one.last}" for one in found.symbols), found.conflicts


@pytest.mark.parametrize(
    ("language", "opening", "closing"),
    [
        ("python", 'def test():\n    check("""\n', '""")\n'),
        ("javascript", "function test() {\n  check(`\n", "`) }\n"),
        ("go", "func test() {\n\tcheck(`\n", "`) }\n"),
        ("rust", 'fn test() {\n    check(r#"\n', '"#) }\n'),
        ("java", 'class test {\n  String a = """\n', '"""; }\n'),
        ("cpp", 'void test() {\n  check(R"(\n', ')"); }\n'),
        ("csharp", 'class test {\n  string a = @"\n', '"; }\n'),
        ("kotlin", 'fun test() {\n  check("""\n', '""") }\n'),
        ("swift", 'func test() {\n  check("""\n', '""") }\n'),
        ("scala", 'def test() = {\n  check("""\n', '""") }\n'),
        ("lua", "function test()\n  check([[\n", "]]) end\n"),
        ("ruby", "def test\n  check(<<~TEXT)\n", "TEXT\nend\n"),
        ("php", "<?php function test() {\n  check(<<<'TEXT'\n", "TEXT); }\n"),
        ("shell", "test() {\n  cat <<EOF\n", "EOF\n}\n"),
        ("sql", "CREATE VIEW test AS\nSELECT '\n", "';\n"),
        ("markdown", "# test\n```\n", "```\n"),
    ],
)
def test_markers_in_a_string_are_no_conflict(language, opening, closing):
    text = opening + conflict("def a(): {\n", "def b(): {\n") + closing
    found, conflicts = ranges(text, language)
    assert (found.split(" test.a:")[0], conflicts) == (f"test:1-{text.count(chr(10))}", [])


def test_a_conflict_in_a_docstring_is_one():
    text = 'def f():\n    """\n' + conflict("    Ours.\n", "    Theirs.\n") + '    """\n'
    found = outline(text, "python")
    assert (found.symbols[0].doc, found.conflicts) == ("Ours.", [(3, 7)])


def test_underlined_headings_are_no_markers():
    assert ranges("Install\n=======\n\n>>>>>>> quoted\n", "markdown") == ("Install:1-4", [])
    text = conflict("Install\n=======\nOurs.\n", "Upgrade\n=======\nTheirs.\n")
    assert ranges(text, "markdown") == ("Install:2-4 Upgrade:6-8", [(1, 9)])


def test_definitions_within_a_long_conflict_keep_their_own_lines():
    text = conflict("def f(): ...\ndef g(): ...\n", "def f(a): ...\n")
    assert ranges(text, "python") == ("f:2-2 g:3-3 f:5-5", [(1, 6)])


def test_a_conflict_that_was_committed_and_merged_again_hides_nothing():
    inner = conflict("    a()\n", "    b()\n")
    text = "def f():\n" + conflict(inner, "    c()\n") + "def g(): ...\n"
    assert ranges(text, "python") == ("f:1-10 g:11-11", [(2, 10)])
    assert [use.name for use in uses(text, "python")] == ["f", "a", "b", "c", "g"]


def test_a_language_with_no_outline_gets_the_whole_conflict_and_the_warning():
    text = "sub total {\n" + conflict("    return 1;\n", "    return 2;\n") + "}\nsub other {}\n"
    assert find_definitions(text, "total") == [(1, 7)]
    source = Source("a.pl", text.encode(), None)
    assert doubts(source, None) == "Unresolved merge conflict at lines 2-6."
    assert doubts(source, None, range(8, 9)) == ""


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=15)
@given(seed=st.integers())
def test_sides_that_agree_change_no_name_wherever_the_conflict_falls(language, seed):
    (path,) = (path for path in SAMPLES.glob(f"{language}.*") if path.suffix != ".txt")
    clean = path.read_text(encoding="utf-8")
    lines = clean.splitlines(keepends=True)
    start, end = sorted(Random(seed).choices(range(len(lines) + 1), k=2))
    side = "".join(lines[start:end])
    text = "".join([*lines[:start], conflict(side, side), *lines[end:]])
    found = outline(text, language)
    assert {one.qualified for one in found.symbols} == {
        one.qualified for one in outline(clean, language).symbols
    }
    assert {use.name for use in uses(text, language)} >= {use.name for use in uses(clean, language)}
    assert not found.unparsed
    ((first, last, (ours, theirs)),) = find_conflicts(text)
    for number, one in enumerate(found.symbols):
        assert one.parent < number
        assert text.split("\n")[one.name_line - 1].startswith(one.name, one.name_column)
        is_in_a_side = any(one.first in side and one.last in side for side in (ours, theirs))
        assert is_in_a_side or not (first < one.first <= last or first <= one.last < last)


@pytest.mark.parametrize(
    ("body", "doubt"),
    [
        (conflict("    return tax(1)\n", "    return tax(2)\n").encode(), "Unresolved merge conflict"),
        (b"    return tax(1, ]\n", "Parsing failed"),
        ("    return tax('Größe für Bücher')\n".encode("cp1252"), "The encoding was guessed"),
    ],
    ids=["conflict", "syntax error", "encoding"],
)
def test_every_reply_that_rests_on_a_doubtful_text_says_so(workspace, body, doubt):
    padding = b"".join(b"def other_%d(): ...\n" % number for number in range(40))
    workspace.write(
        {"a.py": padding + b"def tax(x): ...\ndef total():\n" + body, "b.py": "from a import total\n"}
    )
    for command in (["show", "a.py"], ["show", ".", "total"], ["search", "total"], ["refs", "tax"]):
        assert doubt in workspace.cli(*command), command
    assert doubt not in workspace.cli("show", "a.py", "other_1")
    with Editor(workspace.bridge("lsp"), workspace.root).initialize() as editor:
        assert doubt in editor.hover("b.py", "total")
