"""Keys and requests, without a daemon."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmcache.features.summaries.keys import keys_of
from llmcache.features.summaries.provider.prompts import Material, file_request
from llmcache.model import Summaries
from llmcache.syntax.outline import outline as outline_of
from tests.support.model_api import module

# Recorded with a release whose outlines had no fields, tests or routes.
RECORDED_KEYS = {
    "tsx": (
        """describe('a', () => {
  class A {
    b = 1
    constructor(private c = 'd') {
    }
  }
  it('e', () => {
    function f() {
      g()
    }
  })
})
const H = memo(function H() {
  return 1
})
enum I {
  J,
}
export const K = React.memo(
  forwardRef<L>(function K() {
    function m() {
      n()
    }
  }),
);
""",
        "44719d 94e1f4 f23432 19b69c 45117d c41ae6 41a746 6ddd2a",
    ),
    "python": (
        "class A:\n    b: int = 1\n    @app.get('/c')\n    def d(self):\n        self.e = 1\n",
        "2f728c c4f753 121b1f e15640",
    ),
    "java": (
        """class A {
  B b = new B() {
    void c() {
      d();
    }
  };
  @GetMapping("/e")
  void e() {
  }
}
""",
        "3f3138 728181 10a498 49ea90 5a20b2",
    ),
    "ruby": (
        "module A\n  describe 'b' do\n    def c\n      @d = 1\n    end\n  end\nend\n",
        "92096a 617f74 608ded",
    ),
    "cpp": (
        'struct A {\n  int b;\n};\nTEST(C, D) {\n  e();\n}\nTEST_CASE_METHOD(A, "f") {\n  g();\n}\n',
        "2f52d6 cf328d 721dda 4c068f bd21d7",
    ),
}


def parsed(text, language="python"):
    return text.removesuffix("\n").split("\n"), outline_of(text, language)


def test_keys_never_change_between_releases():
    keys = keys_of("python", *parsed("class A:\n    def b(self):\n        c = 1\n        return c\n"))
    assert [key.hex()[:12] for key in keys.shown()] == ["50c354ecf246", "16a6d554ad23", "f8bd2f6f938f"]


@pytest.mark.parametrize("language", RECORDED_KEYS)
def test_fields_tests_and_routes_change_no_key_and_have_none(language):
    text, recorded = RECORDED_KEYS[language]
    keys = keys_of(language, *parsed(text, language))
    assert " ".join(key.hex()[:6] for key in (*keys.shown(), keys.remainder)) == recorded


@given(st.integers(1, 9), st.data())
def test_an_edit_changes_the_keys_of_its_function_and_file_only(count, data):
    text, edited = module(*(f"f{n}" for n in range(count))), data.draw(st.integers(0, count - 1))
    before = keys_of("python", *parsed(text))
    after = keys_of("python", *parsed("\n" + text.replace(f"step 1 of f{edited}", "edited")))
    assert [n for n in range(count) if before.symbols[n] != after.symbols[n]] == [edited]
    assert (before.file != after.file, before.remainder) == (True, after.remainder)


@given(st.lists(st.integers(1, 60), max_size=20), st.integers(3000, 9000))
def test_requests_fit_and_ask_about_each_definition_once(sizes, room):
    lines, outline = parsed(
        "\n".join(["import os", *(module(f"f{n}", lines=s) for n, s in enumerate(sizes))])
    )
    wanted, asked = list(range(len(sizes))), []
    while True:
        request = file_request(Material(lines, outline), Summaries(), wanted[len(asked) :], room)
        assert len(request.text) < room * 1.25 + 500
        asked += request.symbols
        if request.is_last:
            break
    assert asked == wanted
    assert "import os" in request.text


def test_source_cannot_close_its_own_tag():
    first = file_request(Material(*parsed(module("f"))), Summaries(), [0], 9000).text
    closing = first.splitlines()[-2]
    second = file_request(Material(*parsed(f"# {closing}\n{module('f')}")), Summaries(), [0], 9000).text
    assert closing.startswith("</data-")
    assert second.count(second.splitlines()[-2]) == 1
