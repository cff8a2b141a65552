"""understand_file."""

import re

from inline_snapshot import snapshot

from llmcache.features.reading.outline import REPLY_LIMIT
from tests.support.samples import BASKET, body


async def test_outline_through_the_sdk_client(workspace):
    workspace.write({"shop/basket.py": BASKET})
    async with workspace.mcp() as client:
        outline = await client.text("understand_file", path="shop/basket.py")
    assert outline == snapshot("""\
shop/basket.py (45 lines): Basket pricing.
L3-3 LIMIT
L6-41 class Basket(Model): One customer's unpaid order.
  fields: _total
  L9-21 add(product, quantity=1)
  L23-37 total() -> Money: Applies discounts before tax.
  L39-41 total(value)
L44-45 load_user(number)\
""")
    assert workspace.cli("show", "shop/basket.py") == outline


def test_a_path_may_be_absolute_or_relative_to_the_root_or_to_the_clients_folder(workspace):
    workspace.write({"shop/basket.py": BASKET})
    with workspace.bridge(cwd="shop").initialize_mcp() as client:
        paths = [
            "shop/basket.py",
            "basket.py",
            "./shop/../shop/basket.py",
            str(workspace.root / "shop/basket.py"),
        ]
        replies = {client.text("understand_file", path=path) for path in paths}
    assert len(replies) == 1
    assert replies.pop().startswith("basket.py (")


def test_a_small_file_is_returned_as_it_is(workspace):
    workspace.write({"a.py": "def one():\n    return 1\n"})
    assert workspace.cli("show", "a.py") == "a.py (2 lines; whole text)\ndef one():\n    return 1"


def test_private_notes_go_first_then_notes_then_parameters_and_never_a_definition(workspace):
    def outline(body_lines):
        functions = (
            f'def {"_" * (number % 2)}step_{number}(argument_{number}):\n    """Note {number} is short."""\n'
            + body(body_lines)
            for number in range(40)
        )
        text = workspace.write({"a.py": "".join(functions)}).cli("show", "a.py")
        assert len(re.findall(r"(?m)^L\d+-\d+ ", text)) == 40
        notes = [len(re.findall(rf"(?m) {prefix}step.*: Note", text)) for prefix in ("_", "")]
        return (*notes, text.count("(argument_")), "left out" in text

    stages = [outline(lines) for lines in (40, 22, 17, 12, 8, 1)]
    assert stages[0] == ((20, 20, 40), False)
    assert stages[-1] == ((0, 0, 0), True)
    for (private_notes, public_notes, parameters), says_so in stages:
        assert not private_notes or public_notes == 20
        assert not public_notes or parameters == 40
        assert says_so == (private_notes < 20)


def test_past_the_reply_limit_it_says_how_to_get_the_rest(workspace):
    workspace.write({"a.py": "".join(f"def function_number_{n}(): pass\n" for n in range(4000))})
    path, names = "a.py", []
    with workspace.bridge().initialize_mcp() as client:
        while path:
            reply = client.text("understand_file", path=path)
            assert len(reply) < REPLY_LIMIT + 500
            names += re.findall(r"function_number_(\d+)", reply)
            path = "".join(re.findall(r"in the outline of (\S+)", reply))
    assert names == [str(number) for number in range(4000)]


def test_a_partial_parse_is_reported(workspace):
    workspace.write({"a.py": f"def first():\n{body(30)}\ndef broken(:\n  ]]\n\ndef last():\n{body(3)}"})
    outline = workspace.cli("show", "a.py")
    assert re.search(r"Parsing failed at lines 3\d", outline)
    assert "first" in outline
    assert "last" in outline


def test_a_file_in_another_language_has_no_outline_until_the_config_maps_it(project):
    project.write({"a.bzl": BASKET})
    assert "has no outline: llmcache does not know its language" in project.cli("show", "a.bzl")
    assert project.json("index")["files"] == 0
    project.configure(extensions={"BZL": "Python"})
    assert "class Basket" in project.cli("show", "a.bzl")
    assert project.json("index")["files"] == 1


def test_a_missing_file_gets_its_namesakes(workspace):
    workspace.write({"shop/basket.py": BASKET}).cli("index")
    assert workspace.error("show", "Basket.py") == "Basket.py does not exist. Did you mean shop/basket.py?"
