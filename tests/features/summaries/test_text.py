"""Keys and requests, without a daemon."""

from hypothesis import given
from hypothesis import strategies as st

from llmcache.features.summaries.keys import keys_of
from llmcache.features.summaries.provider.prompts import Material, file_request
from llmcache.model import Summaries
from llmcache.syntax.outline import outline as outline_of
from tests.support.model_api import module


def parsed(text):
    return text.removesuffix("\n").split("\n"), outline_of(text, "python")


def test_keys_never_change_between_releases():
    keys = keys_of("python", *parsed("class A:\n    def b(self):\n        c = 1\n        return c\n"))
    assert [key.hex()[:12] for key in keys.shown()] == ["50c354ecf246", "16a6d554ad23", "f8bd2f6f938f"]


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
