"""get_file_detail."""

import pytest
from inline_snapshot import snapshot

from llmcache.features.reading.outline import REPLY_LIMIT
from tests.support.samples import BASKET, body


@pytest.fixture
def ask(workspace):
    workspace.write({"shop/basket.py": BASKET})
    with workspace.bridge().initialize_mcp() as client:
        yield lambda symbol, **path: client.text("get_file_detail", symbol=symbol, **path)


def test_source_has_its_line_numbers(ask):
    expected = "shop/basket.py L44-45 load_user\n44\tdef load_user(number):\n45\t    return number"
    assert ask("load_user", path="shop/basket.py").startswith(expected)
    for reply in (ask("load_user"), ask("basket.load_user"), ask("load_user()", path="shop")):
        assert reply.startswith(expected)


def test_a_name_returns_every_definition_that_it_has(ask):
    source = ask("Basket.total")
    assert "@property" in source
    assert "@total.setter" in source


def test_several_names_in_one_call_and_one_failure_spoils_no_other(ask):
    reply = ask("LIMIT, nothing_like_it, Basket.add")
    assert "3\tLIMIT = 10" in reply
    assert "nothing_like_it was not found" in reply
    assert "def add(self" in reply


def test_an_unknown_name_gets_suggestions_and_no_source(ask):
    assert ask("load_users", path="shop/basket.py") == snapshot(
        "ERROR: load_users was not found in shop/basket.py. Did you mean load_user?"
    )
    assert ask("load_users") == snapshot(
        "ERROR: load_users was not found in the workspace. Did you mean load_user (shop/basket.py)?"
    )
    assert ask("Shelf.add").startswith("ERROR: Shelf.add was not found")


def test_an_ambiguous_name_gets_its_candidates(ask, workspace):
    workspace.write({"a.py": "class A:\n    def save(self): ...\nclass B:\n    def save(self, force): ...\n"})
    assert ask("save") == snapshot("""\
save has 2 definitions.
a.py L2-2 A.save
2	    def save(self): ...
a.py L4-4 B.save
4	    def save(self, force): ...\
""")
    assert "force" in ask("B.save")


def test_a_top_level_function_can_be_named_beside_a_method_of_its_name(ask, workspace):
    workspace.write({"a.py": "def save(): ...\nclass B:\n    def save(self): ...\n"})
    assert ask("save", path="a.py").startswith(
        "a.py L1-1 save\n1\tdef save(): ...\nAlso in this file: B.save"
    )


def test_a_very_large_class_gets_its_members(ask, workspace):
    methods = "".join(f"    def method_{number}(self):\n{body(20, ' ' * 8)}" for number in range(40))
    workspace.write({"a.py": f"class Large:\n{methods}"})
    reply = ask("Large")
    assert reply.startswith("a.py L1-841 Large is large")
    assert reply.count(" method_") == 40
    assert "value_0 =" not in reply


def test_a_very_long_function_says_where_it_was_cut(ask, workspace):
    workspace.write({"a.py": f"def long():\n{body(3000)}"})
    reply = ask("long")
    assert len(reply) < REPLY_LIMIT + 1000
    assert "Reply limit reached: lines" in reply


def test_an_unknown_language_falls_back_to_a_pattern_search_and_says_so(ask, workspace):
    workspace.write({"a.ex": "defmodule A do\n  def greet(name) do\n    name\n  end\nend\n"})
    reply = ask("greet", path="a.ex")
    assert "pattern search" in reply
    assert "2\t  def greet(name) do\n3\t    name" in reply


@pytest.mark.parametrize("symbol", ["", " , ", "x" * 100_000, ",".join(map(str, range(50))), "(*", ".", "\0"])
def test_a_request_that_is_no_name_gets_a_short_error(ask, symbol):
    reply = ask(symbol)
    assert reply.startswith("ERROR: ")
    assert "llmcache failed" not in reply
    assert len(reply) < 300


def test_a_line_of_a_stack_trace_gives_the_function_around_it(ask, workspace):
    whole = ask("load_user")
    for written in (
        *("shop/basket.py:45", "basket.py:44", "./shop/basket.py:45:12", "shop/basket.py:44-45"),
        *("shop/basket.py:45: in load_user", f"at load_user (file://{workspace.root}/shop/basket.py:45:1)"),
        f'File "{workspace.root}/shop/basket.py", line 45, in load_user',
    ):
        assert ask(written) == whole, written
    assert ask("/srv/app/shop/basket.py:45") == (
        f"/srv/app/shop/basket.py is not here, so it was matched by its end.\n{whole}"
    )
    several = ask('"basket.py", line 45, LIMIT, basket.py:999, .env:1, basket.py:44')
    assert several.removeprefix(whole) == snapshot("""\


shop/basket.py L3-3 LIMIT
3	LIMIT = 10

There is no line 999: shop/basket.py has 45 lines.

.env is not served: it may hold secrets.

shop/basket.py L44-45 load_user
(L44-45 is above.)\
""")
    assert ask("nowhere.py:1").startswith("ERROR: nowhere.py does not exist.")
    assert workspace.cli("show", "basket.py:45", cwd="shop") == whole


def test_a_line_in_a_long_function_or_in_none_gives_the_lines_around_it(ask, workspace):
    def numbers(reply):
        return [int(line.partition("\t")[0]) for line in reply.split("\n") if "\t" in line]

    files = {"a.py": f"def long():\n{body(300)}" + "print()\n" * 50, "a.txt": "word\n" * 50}
    workspace.write(files | {"b.js": "it('opens at 9:30', () => {\n  class Door {\n    open = 1\n  }\n})\n"})
    reply = ask("a.py:100")
    assert reply.startswith("a.py L1-301 long is long, so here is the part at L100.\n1\tdef long():\n…\n85\t")
    assert numbers(reply) == [1, *range(85, 116)]
    assert numbers(ask("a.py:295")) == [1, *range(280, 302)]
    assert numbers(ask("a.py:340")) == [*range(325, 352)]
    assert numbers(ask("a.py:300-303")) == [*range(300, 304)]
    assert numbers(ask("a.txt:2")) == [*range(1, 18)]
    assert numbers(ask("b.js:3")) == numbers(ask("opens at 9:30")) == [*range(1, 6)]


def test_the_end_of_a_path_may_fit_several_files(ask, workspace):
    workspace.write({f"{name}/Till.java": "class Till {\n  void ring() {}\n}\n" for name in "ab"})
    assert ask("at shop.Till.ring(Till.java:2)") == snapshot("""\
Till.java fits 2 files.
a/Till.java L2-2 Till.ring
2	  void ring() {}
b/Till.java L2-2 Till.ring
2	  void ring() {}\
""")
    assert ask("Till.java:2", path="b").startswith("b/Till.java L2-2")
    workspace.write({"c/Till.java": "", "d/Till.java": ""})
    assert ask("Till.java:2") == "Till.java is ambiguous: a/Till.java, b/Till.java, c/Till.java, d/Till.java"


def test_show_continues_an_outline_that_is_too_long_for_one_reply(workspace):
    workspace.write({"a.py": "".join(f"def function_{number}(): ...\n" for number in range(2000))})
    rest = workspace.cli("show", workspace.cli("show", "a.py").rpartition(" ")[2])
    assert rest.endswith("L2000-2000 function_1999")
    assert workspace.cli("show", "a.py:5-5").startswith("a.py L5-5 function_4\n5\t")
