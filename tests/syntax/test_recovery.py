"""Broken, half-typed and overwhelming text."""

from textwrap import dedent

import pytest

from llmcache.errors import Unparsable
from llmcache.index.doubts import doubts
from llmcache.syntax.outline import outline
from llmcache.syntax.uses import uses
from llmcache.workspace.source import Source
from tests.support.paths import FIXTURES


def read(language, text):
    found = outline(dedent(text), language)
    return " ".join(f"{one.qualified}:{one.first}-{one.last}" for one in found.symbols), found.unparsed


def test_typescript_call_signatures_without_semicolons_hide_nothing():
    text = """\
        export interface Pick<E> {
          <A = {}, R extends Out<any> = any>(a: H<E, A, R>): [H<E, A, R>]

          <A = {}, B extends In = A>(
            a: H<E, A>,
            b: H<E, B>
          ): [H<E, A>, H<E, B>]

          <A = {}, B extends In = A, C extends In = A & B>(
            a: H<E, A>,
            b: H<E, B>,
            c: H<E, C>
          ): [H<E, A>, H<E, B>, H<E, C>]
        }

        export class Shelf<E> {
          stock: Pick<E> = (...all: any) => all
        }

        export const makeShelf = <E>(): Shelf<E> => new Shelf<E>()
        """
    assert read("typescript", text) == ("Pick:1-14 Shelf:16-18 Shelf.stock:17-17 makeShelf:20-20", [])


@pytest.mark.parametrize(
    ("language", "text", "definitions", "unparsed"),
    [
        (
            "python",
            "class A:\n    def half(self, a,\n        return a\n"
            "\n    @property\n    def after(self): ...\ndef ty",
            "A:1-6 A.half:2-3 A.after:5-6 ty:7-7",
            [(2, 2), (7, 7)],
        ),
        ("python", "class A(\n    def m(self): ...\ndef last(): ...\n", "A:1-2 A.m:2-2 last:3-3", [(1, 1)]),
        (
            "javascript",
            "class A {\n  one() {\n    if (x) {\n  }\n\n  two() {\n  }\n}\nconst z = 1\n",
            "A:1-8 A.one:2-4 A.two:6-7 z:9-9",
            [(3, 3)],
        ),
        (
            "go",
            "package a\n\nfunc (b *B) Half(a int,\n\treturn 1\n"
            "}\n\ntype T struct {\n\ta int\n\nfunc Last() {}\n",
            "(*B).Half:3-5 T:7-8 T.a:8-8 Last:10-10",
            [(3, 4), (7, 7)],
        ),
        (
            "ruby",
            "class A\n  def one(a,\n    1\n  end\n\n  def two; end\nend\n",
            "A:1-7 A#one:2-4 A#two:6-6",
            [(2, 2)],
        ),
        (
            "cpp",
            "namespace a {\nclass B {\npublic:\n  void one() {\n"
            "    if (x) {\n  }\n  int two();\n};\nvoid last() {}\n}\n",
            "a:1-10 a::B:2-8 a::B::one:4-6 a::B::two:7-7 a::last:9-9",
            [(5, 5)],
        ),
        (
            "rust",
            "impl Drop for A\n    fn drop(&mut self) {}\n}\nfn last() {}\n",
            "A:1-3 A::drop:2-2 last:4-4",
            [(1, 1)],
        ),
        ("php", "<?php\nfunction a() {\n    go(\n}\nfunction b() {}\n", "a:2-4 b:5-5", [(3, 3)]),
        ("protobuf", "message A {\n  int32 a = 1;\nmessage B {}\n", "A:1-3 A.a:2-2 A.B:3-3", [(1, 3)]),
    ],
)
def test_definitions_in_and_after_a_half_typed_edit_are_found_and_the_lines_named(
    language, text, definitions, unparsed
):
    assert read(language, text) == (definitions, unparsed)


@pytest.mark.parametrize("stray", ["<<<<<<< HEAD", "=======", "@@ -1,2 +1,3 @@", "oops ) here"])
@pytest.mark.parametrize(
    ("language", "above", "below", "last"),
    [
        ("python", "class A:\n  def f():\n    a()\n", "    b()\n    c()\n  def g(): ...\n", 7),
        ("java", "class A {\n  void f() {\n    a();\n", "    b();\n  }\n  void g() {}\n}\n", 8),
        ("typescript", "class A {\n  f() {\n    a();\n", "    b();\n  }\n  g() {}\n}\n", 8),
    ],
)
def test_an_unindented_line_in_a_body_cuts_nothing_short(language, above, below, last, stray):
    assert read(language, f"{above}{stray}\n{below}") == (f"A:1-{last} A.f:2-6 A.g:7-7", [(4, 4)])


def test_an_unindented_statement_that_the_grammar_accepts_cuts_nothing_short():
    text = "def f():\n    a()\nprint(x)\n    b()\n\ndef g(): ...\n"
    assert read("python", text) == ("f:1-4 g:6-6", [(3, 3)])
    assert [use.name for use in uses(text, "python")] == ["f", "a", "print", "x", "b", "g"]


def test_a_failure_is_named_for_the_lines_that_it_touches_or_follows():
    source = Source("a.py", b"def f():\n    a()\n\nx = = 1\ndef g(): ...\ndef h(): ...\n", "python")
    found = outline(source.text, "python")
    assert (
        doubts(source, found) == "Parsing failed at lines 4; definitions there may be missing or cut short."
    )
    assert "lines 4; a definition that touches them may be cut short" in doubts(source, found, range(1, 3))
    assert doubts(source, found, range(6, 7)) == ""


def test_docs_and_uses_below_an_error_are_as_without_it():
    text = 'def first():\n    x = call(1,\n\ndef second(a):\n    "Works."\n    return a\n\nsecond()\n'
    found = outline(text, "python")
    assert (found.doc, found.symbols[1].doc) == ("", "Works.")
    mended = text.replace("call(1,", "call(1)")
    below = [use for use in uses(text, "python") if use.line > 2]
    assert {use.name for use in below} >= {"a", "second"}
    assert below == [use for use in uses(mended, "python") if use.line > 2]


@pytest.mark.parametrize(
    ("language", "text", "definitions"),
    [
        ("cpp", "class SHOP_API Basket : public Base { void empty(); };", "Basket:1-1 Basket::empty:1-1"),
        ("cpp", "class API Basket { void empty(); };", "Basket:1-1 Basket::empty:1-1"),
        (
            "cpp",
            "struct A {\n  void lock()\n      REQUIRES(mutex_);\n  MOCK_METHOD0(go, void());\n};",
            "A:1-5 A::lock:2-3",
        ),
        (
            "c",
            "#if A\nint f(int a) {\n#else\nint f(long a) {\n#endif\n  return 1;\n}\nvoid g() {}",
            "f:2-7 g:8-8",
        ),
        ("c", "#if 0\nint old(\n#else\nint f(void) {}\n#endif", "f:4-4"),
        ("c", "static void PRINTF_FORMAT(1, 2)\nsay(char *a UNUSED, ...) {}", "say:1-2"),
        ("c", "ZEXTERN char * ZEXPORT gzgets OF((int a));\nint b (int) __THROW __wur;", "gzgets:1-1 b:2-2"),
        ("cpp", "class A {\n  V8_INLINE A(int a);\n  V8_INLINE ~A();\n};", "A:1-4 A::A:2-2 A::~A:3-3"),
        ("c", "LUA_API int (lua_gettop) (lua_State *L);\nint (*callback)(int);", "lua_gettop:1-1"),
        ("c", "void f(void) {\n  EACH(b, list) {\n    g(struct a, b);\n  }\n}", "f:1-5"),
        ("rust", "impl A {\n    cfg_net! {\n        pub fn get() {}\n    }\n}", "A:1-5 A::get:3-3"),
        ("rust", "fn make() {\n    quote! {\n        fn made() {}\n    }\n}", "make:1-5"),
    ],
)
def test_macros_hide_nothing_and_invent_nothing(language, text, definitions):
    assert read(language, text) == (definitions, [])


@pytest.mark.parametrize("read_text", [outline, uses])
@pytest.mark.parametrize(
    ("language", "text", "reason"),
    [
        pytest.param("javascript", "{" * 20_000 + "}" * 20_000, "nests more than", id="braces"),
        pytest.param("javascript", "x = " + "a + " * 50_000 + "a", "nests more than", id="chain"),
        pytest.param(
            "python",
            "".join(" " * n + "if x:\n" for n in range(520)) + " " * 520 + "'s'",
            "indentation",
            id="indents",
        ),
        pytest.param("c", "int a[] = {" + "1," * 1_500_000 + "};", "a line of more than", id="line"),
    ],
)
def test_text_that_would_overwhelm_the_parser_is_refused_with_the_reason(read_text, language, text, reason):
    with pytest.raises(Unparsable, match=reason):
        read_text(text, language)


def test_a_grammar_that_loops_is_stopped_and_the_next_text_is_read():
    text = (FIXTURES / "languages/kotlin.kt").read_text()
    text = text.replace("      line?.save(taxRate(LIM", "#")
    with pytest.raises(Unparsable, match="stuck near line 20"):
        outline(text, "kotlin")
    assert read("kotlin", "fun b() {}") == ("b:1-1", [])


def test_a_long_run_of_comments_is_read():
    assert read("python", "x = 1\n" + "# a comment\n" * 50_000 + "def f(): ...\n") == (
        "x:1-1 f:50002-50002",
        [],
    )
