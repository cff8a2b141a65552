"""Whatever an editor sends, it gets no pop-up, and the next hover works."""

import json
import os
import signal
from html import unescape

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from llmcache.server.lsp.markup import code_block, code_span, escaped
from tests.support.editor import SHOP, Editor

PIECES = [*"`*_[]()<>!#&\\~|-+=.:;\n a1", "```", "<img src=x>", "](command:x)", "http://a.b", "&lt;", "    "]
MARKUP = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
MARKDOWN = MarkdownIt("commonmark").enable(["strikethrough", "table"])


@pytest.fixture
def editor(workspace):
    with Editor(workspace.write(SHOP).bridge("lsp"), workspace.root).initialize() as editor:
        yield editor
        assert editor.hover("shop/checkout.py", "Basket(").startswith("One customer's")
        assert not editor.heard("window/showMessage")


@given(MARKUP)
@example("![a](http://a.b/c.png) [run](command:workbench.action.quit) <script>`<b>`")
def test_any_text_stays_text(text):
    blocks = MARKDOWN.parse(escaped(text))
    assert {block.type for block in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    pieces = [piece for block in blocks for piece in block.children or ()]
    assert {piece.type for piece in pieces} <= {"text", "code_inline"}
    shown = "".join(piece.content for piece in pieces)
    assert "".join(shown.replace("`", "").split()) == "".join(text.replace("`", "").split())
    assert not any("://" in piece.content for piece in pieces if piece.type == "text" and "`" not in text)


@given(MARKUP)
def test_any_code_stays_code(text):
    assert [block.type for block in MARKDOWN.parse(code_block(text, "python"))] == ["fence"]
    assert [piece.type for piece in MARKDOWN.parseInline(code_span(text))[0].children] == ["code_inline"]


def test_markup_in_a_doc_a_signature_and_a_path_is_shown_as_written(editor):
    doc = "<img src=x> [run](command:quit()) *of* snake_case"
    editor.open("[a](b)`.py", f"def f(x='```'):\n    '{doc}'\n")
    page = MARKDOWN.render(editor.hover("[a](b)`.py", "f(x"))
    assert not any(tag in page for tag in ("<em>", "<img", "<a "))
    assert all(text in unescape(page) for text in (doc, "f(x='```')", "[a](b)`.py:1"))


@pytest.mark.parametrize("encoding, start", [("utf-8", 17), ("utf-16", 10), ("utf-32", 9)])
def test_positions_survive_a_mark_form_feeds_and_any_line_end(workspace, encoding, start):
    general = {"general": {"positionEncodings": ["utf-7", encoding]}}
    with Editor(workspace.bridge("lsp"), workspace.root).initialize(general) as editor:
        editor.open("a.py", "\ufeffdef f(): pass\r\n\x0c\r# \u2028\n'é日本😀'; \tf()\n# \ud800")
        assert editor.capabilities["positionEncoding"] == encoding
        assert editor.hover_at("a.py", 3, start)["range"]["start"] == {"line": 3, "character": start}
        first = 4 + (3 if encoding == "utf-8" else 1)
        assert editor.hover_at("a.py", 0, first)["range"]["start"]["character"] == first
        assert editor.hover_at("a.py", 3, 999) is editor.hover_at("a.py", 999, 0) is None


def test_documents_that_are_not_served_show_nothing(editor, workspace, tmp_path):
    workspace.write({".gitignore": "made.py\n"})
    others = ["untitled:Untitled-1", "git:/a.py?ref", "file://host/a.py", "file://[/a.py", "file:///a%00.py"]
    for path in [*others, "made.py", ".ssh/a.py", "notes.txt", tmp_path / "outside.py"]:
        assert editor.open(path, "def f(): pass\n").hover(path, "f(") is None
        assert editor.about("documentSymbol", path) == editor.about("codeLens", path) == []
    assert editor.hover_at("never-opened.py", 0, 0) is None
    assert sum("git ignores it" in each["message"] for each in editor.heard("window/logMessage")) == 1


def test_a_huge_buffer_is_refused_until_it_shrinks(editor):
    assert editor.open("big.py", "def f(): pass\n" + "x = 1\n" * 2_000_000).hover_at("big.py", 0, 4) is None
    assert "over the limit of 4 MB" in editor.heard("window/logMessage")[0]["message"]
    editor.change("big.py", "def f(): pass\n")
    assert "f()" in editor.hover("big.py", "f(")


def test_an_endless_outline_is_cut_short_and_says_so(editor):
    editor.open("made.py", "".join(f"A{n} = 1\n" for n in range(5001)))
    assert len(editor.about("documentSymbol", "made.py")) == 5000
    assert "first 5,000" in editor.heard("window/logMessage")[0]["message"]


def test_a_half_typed_file_keeps_its_hovers(editor):
    editor.open("a.py", "def first():\n    x = call(1,\n\ndef second(): pass\n\nsecond()\n")
    assert "`a.py:4`" in editor.hover("a.py", "second():")
    assert "`a.py:4`" in editor.hover("a.py", "second()")


def test_a_ranged_change_is_never_taken_for_the_whole_text(editor):
    at = {"line": 0, "character": 0}
    editor.open("a.py", "def f(): pass\n")
    editor.change("a.py", "", [{"range": {"start": at, "end": at}, "text": "def g(): pass\n"}])
    assert editor.hover_at("a.py", 0, 4) is None


@pytest.mark.parametrize(
    "message, number, code",
    [
        (b"{not json", None, -32700),
        (b"[" * 100_000, None, -32700),
        (b"[]", None, -32600),
        ({"id": 7}, 7, -32600),
        ({"id": {}, "method": "shutdown"}, None, -32600),
        ({"id": 7, "method": "$/unknown"}, 7, -32601),
        ({"id": "a", "method": "textDocument/hover"}, "a", -32602),
        ({"id": 7, "method": "textDocument/hover", "params": {"textDocument": 1, "position": {}}}, 7, -32602),
        ({"id": 7, "method": "llmcache/search", "params": {"query": 1}}, 7, -32602),
        ({"id": 7, "method": "initialize", "params": {"capabilities": {}}}, 7, -32600),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_request_gets_its_error(editor, message, number, code):
    for method in ("textDocument/didChange", "$/cancelRequest", "$/unknown"):
        editor.peer.notify(method, {"id": 99})
    editor.peer.send({"jsonrpc": "2.0", "id": 1, "result": None})
    editor.peer.send(message if isinstance(message, bytes) else {"jsonrpc": "2.0", **message})
    response = editor.peer.receive()
    assert (response["id"], response["error"]["code"]) == (number, code)


def test_a_cancelled_request_is_answered_and_spoils_no_other(editor):
    editor.open("slow.py", "def f(): pass\n" + "f(f(f()))\n" * 4000)
    params = {"textDocument": {"uri": editor.uri("slow.py")}, "position": {"line": 0, "character": 4}}
    editor.peer.send({"jsonrpc": "2.0", "id": "slow", "method": "textDocument/hover", "params": params})
    editor.peer.notify("$/cancelRequest", {"id": "slow"})
    assert editor.hover_at("slow.py", 0, 4)
    assert [each["error"]["code"] for each in editor.peer.notifications if each.get("id") == "slow"] == [
        -32800
    ]


def test_requests_outside_the_lifecycle_are_refused_and_one_exit_ends_only_itself(editor, workspace):
    with Editor(workspace.bridge("lsp"), workspace.root) as other:
        assert other.peer.request("workspace/symbol", {"query": ""})["error"]["code"] == -32002
        newer = {"workspace": {"symbol": {"symbolKind": {"valueSet": [99]}}}, "later": 1}
        other.initialize(newer, signature="wrong")
        assert other.ask("workspace/symbol", {"query": "exit"}) == []
        assert other.ask("shutdown", None) is None
        assert other.peer.request("workspace/symbol", {"query": ""})["error"]["code"] == -32600
        other.peer.notify("exit", None)
        assert other.peer.process.wait() == 0


def test_unsaved_text_outlives_the_daemon_and_reaches_nobody_else(project):
    project.write(SHOP)
    secret = 'def unsaved_marker():\n    "Unsaved marker."\n'
    with (
        Editor(project.bridge("lsp"), project.root) as one,
        Editor(project.bridge("lsp"), project.root) as two,
    ):
        one.initialize().open("shop/basket.py").change("shop/basket.py", secret)
        one.peer.notify("textDocument/didOpen", {"textDocument": {"text": secret}})
        assert one.hover("shop/basket.py", "unsaved").startswith("Unsaved marker.")
        os.kill(project.daemon_pid(), signal.SIGKILL)
        assert one.hover("shop/basket.py", "unsaved").startswith("Unsaved marker.")
        assert not one.heard("window/showMessage")
        assert two.initialize().hover("shop/checkout.py", "Basket(").startswith("One customer's")
        assert two.ask("workspace/symbol", {"query": "unsaved"}) == []
        assert "marker" not in json.dumps(two.ask("llmcache/search", {"query": "unsaved"}))
    project.cli("stop")
    assert not [
        path for path in project.state.rglob("*") if path.is_file() and b"marker" in path.read_bytes()
    ]
