"""What an editor shows, through pytest-lsp with the capabilities of real editors."""

import warnings

import pytest
from lsprotocol import types
from pytest_lsp import LspSpecificationWarning, client_capabilities, make_test_lsp_client

from tests.support.editor import SHOP, Editor, summarise_shop
from tests.support.model_api import ModelApi
from tests.support.project import LLMCACHE, eventually

BASKET = SHOP["shop/basket.py"]


@pytest.fixture(params=["visual-studio-code", "neovim"])
async def client(request, workspace):
    workspace.write(SHOP)
    client = make_test_lsp_client()
    client.feature(types.WORKSPACE_CODE_LENS_REFRESH)(lambda params: None)
    await client.start_io(LLMCACHE, "lsp", cwd=workspace.root, env=workspace.environment)
    params = types.InitializeParams(client_capabilities(request.param), root_uri=workspace.root.as_uri())
    with warnings.catch_warnings():
        warnings.simplefilter("error", LspSpecificationWarning)
        client.encoding = (await client.initialize_session(params)).capabilities.position_encoding
        yield client
    assert not client.messages
    await client.shutdown_session()
    await client.stop()


@pytest.fixture
def editor(request):
    """On the shared daemon, unless the test asks for a `project` of its own, as those with summaries do."""
    project = request.getfixturevalue("project" if "project" in request.fixturenames else "workspace")
    with Editor(project.write(SHOP).bridge("lsp"), project.root) as editor:
        yield editor


def opened(client, path, text=None):
    text = path.read_text() if text is None else text
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(path.as_uri(), "python", 1, text))
    )
    return types.TextDocumentIdentifier(path.as_uri())


async def test_hover_on_an_imported_name_gives_doc_signature_and_place(client, workspace):
    document = opened(client, workspace.root / "shop/checkout.py")
    hover = await client.text_document_hover_async(types.HoverParams(document, types.Position(5, 14)))
    assert hover.contents.kind == "markdown"
    assert hover.contents.value.startswith(
        "One customer's unpaid order.\n\n```python\nclass Basket\n```\n\n`shop/basket.py:4` · Baskets and"
    )
    assert hover.range == types.Range(types.Position(5, 13), types.Position(5, 19))


async def test_hover_follows_unsaved_text_in_the_editors_own_units(client, workspace):
    text = 'def größe(a):\n    "Measures."\n\nx = "é日本😀" + größe(1)\n'
    document = opened(client, workspace.root / "never saved.py", text)
    start, end = {"utf-8": (21, 28), "utf-16": (14, 19)}[client.encoding]
    hover = await client.text_document_hover_async(types.HoverParams(document, types.Position(3, start)))
    assert hover.contents.value.startswith("Measures.")
    assert hover.range == types.Range(types.Position(3, start), types.Position(3, end))
    assert not await client.text_document_hover_async(
        types.HoverParams(document, types.Position(3, start - 1))
    )


async def test_document_symbols_nest(client, workspace):
    document = opened(client, workspace.root / "shop/basket.py")
    (basket,) = await client.text_document_document_symbol_async(types.DocumentSymbolParams(document))
    assert (basket.name, basket.kind, str(basket.range)) == ("Basket", types.SymbolKind.Class, "3:0-14:48")
    assert [(each.name, each.detail, str(each.selection_range)) for each in basket.children] == [
        ("add", "(price, quantity=1)", "6:8-6:11"),
        ("total", "(tax=0.2)", "11:8-11:13"),
    ]


async def test_workspace_symbols_rank_names_and_see_unsaved_text(client, workspace):
    opened(client, workspace.root / "shop/checkout.py", "\n\ndef subtotal(): pass\ndef to_tally(): pass\n")
    found = await client.workspace_symbol_async(types.WorkspaceSymbolParams("Total"))
    assert [(each.name, each.container_name, str(each.location.range)) for each in found] == [
        ("total", "Basket", "11:8-11:13"),
        ("subtotal", None, "2:4-2:12"),
        ("to_tally", None, "3:4-3:12"),
    ]
    assert found[0].location.uri == (workspace.root / "shop/basket.py").as_uri()
    assert not await client.workspace_symbol_async(types.WorkspaceSymbolParams("check_out"))


def test_locals_keywords_and_strings_have_no_hover(editor):
    editor.initialize().open("shop/basket.py", BASKET + "\ndef f(Basket):\n    return Basket, 'total'\n")
    for start in ("quantity)", "return", "Basket, ", "total'"):
        assert editor.hover("shop/basket.py", start) is None


def test_with_no_summary_a_hover_gives_the_doc_the_callers_and_the_files_purpose(editor):
    editor.initialize(signature=False)
    eventually(lambda: "checkout.py" in editor.hover("shop/basket.py", "total("))
    assert editor.hover("shop/basket.py", "total(").startswith(
        "Adds up the lines.\n\n`shop/basket.py:12` · Baskets and their prices.\n\n"
    )
    assert "check_out" in editor.hover("shop/checkout.py", "total(")


def test_the_summary_comes_first_and_the_rest_can_be_left_to_the_languages_server(editor, project):
    summarise_shop(project)
    editor.initialize()
    assert editor.hover("shop/checkout.py", "total(").split("\n\n")[:4] == [
        "Sums the lines, then applies tax and rounds once. *(model-written)*",
        "```python\ntotal(tax=0.2)\n```",
        "Adds up the lines.",
        "`shop/basket.py:12` · Basket pricing: line items and tax. *(model-written)*",
    ]
    assert editor.hover("shop/checkout.py", "basket import").startswith("Basket pricing: line items and tax.")
    editor.configure(signature=["go"], links=True)
    assert editor.hover("shop/checkout.py", "total(").split("\n\n")[:2] == [
        "Sums the lines, then applies tax and rounds once. *(model-written)*",
        f"[`shop/basket.py:12`]({editor.uri('shop/basket.py')}#L12) · "
        "Basket pricing: line items and tax. *(model-written)*",
    ]


def test_unchanged_symbols_keep_their_summaries_while_the_user_types(editor, project):
    summarise_shop(project)
    editor.initialize().open("shop/basket.py")
    editor.change(
        "shop/basket.py", BASKET.replace("        return self\n", "        self.log(\n        return self\n")
    )
    assert editor.hover("shop/basket.py", "total(").startswith("Sums the lines")
    assert "Appends" not in editor.hover("shop/basket.py", "add(")


def test_lenses_appear_when_summaries_arrive(editor, project):
    def lenses():
        found = editor.about("codeLens", "shop/basket.py")
        return [(lens["range"]["start"]["line"], lens["command"]["title"]) for lens in found]

    editor.initialize({"workspace": {"codeLens": {"refreshSupport": True}}}).open("shop/basket.py")
    assert lenses() == []
    summarise_shop(project)
    editor.wait_for("workspace/codeLens/refresh")
    assert lenses() == [(0, "Basket pricing: line items and tax.")]
    editor.change("shop/basket.py", BASKET + "x")
    assert lenses() == [(0, "Basket pricing: line items and tax. (as last saved)")]
    editor.configure(fileLens=False, symbolLenses=True)
    assert [line for line, _ in lenses()] == [3, 6, 11]


def test_a_plain_client_gets_plain_text_and_flat_symbols(editor):
    editor.initialize({}).open("shop/basket.py")
    assert editor.hover_at("shop/basket.py", 6, 8)["contents"]["kind"] == "plaintext"
    assert editor.hover("shop/basket.py", "add(").startswith(
        "Puts a line in.\n\nadd(price, quantity=1)\n\nshop/basket.py:7"
    )
    symbols = editor.about("documentSymbol", "shop/basket.py")
    assert [(each["name"], each.get("containerName")) for each in symbols][:2] == [
        ("Basket", None),
        ("add", "Basket"),
    ]


def test_each_folder_is_its_own_workspace_and_keeps_the_editors_spelling(editor, tmp_path):
    other, link = tmp_path / "other", tmp_path / "link"
    (other / "shop").mkdir(parents=True)
    (other / "shop/basket.py").write_text('class Basket:\n    "Holds eggs."\n')
    link.symlink_to(other)
    editor.initialize().open(link / "use.py", "from shop.basket import Basket\n")
    assert editor.hover(link / "use.py", "Basket") is None

    def change(**event):
        folders = {name: [{"uri": link.as_uri(), "name": "link"}] for name in event}
        editor.peer.notify(
            "workspace/didChangeWorkspaceFolders", {"event": {"added": [], "removed": []} | folders}
        )

    change(added=link)
    assert editor.hover(link / "use.py", "Basket").startswith("Holds eggs.")
    assert editor.hover("shop/checkout.py", "Basket(").startswith("One customer's")
    uris = [editor.uri("shop/basket.py"), editor.uri(link / "shop/basket.py")]
    assert [
        each["uri"]
        for each in editor.ask("llmcache/search", {"query": "Basket"})["places"]
        if each["label"] == "class Basket"
    ] == uris
    change(removed=link)
    assert editor.hover(link / "use.py", "Basket") is None


def test_search_gives_the_line_to_jump_to(editor):
    best = editor.initialize().ask("llmcache/search", {"query": "Basket.total"})["places"][0]
    assert best == {
        "uri": editor.uri("shop/basket.py"),
        "path": "shop/basket.py",
        "line": 11,
        "label": "Basket.total(tax=0.2)",
        "detail": "Adds up the lines.",
    }


def test_a_first_index_shows_progress(editor, project):
    project.write({f"made/m{n}.py": f"def f{n}(): pass\n" * 100 for n in range(600)})
    editor.initialize({"window": {"workDoneProgress": True}})
    asked = editor.wait_for("window/workDoneProgress/create")
    editor.peer.send({"jsonrpc": "2.0", "id": asked["id"], "result": None})
    begin = editor.wait_for("$/progress")["params"]
    assert (begin["token"], begin["value"]["kind"]) == (asked["params"]["token"], "begin")
    editor.wait_for("$/progress", lambda params: params["value"]["kind"] == "end")
    assert project.json("status")["workspaces"][0]["state"] == "ready"


def test_status_follows_summaries_and_a_file_is_summarised_only_once_they_are_on(editor, project):
    def folder(params):
        return params["folders"][0]

    editor.initialize(status=True).open("shop/basket.py")
    ready = editor.wait_for("llmcache/status", lambda params: not folder(params)["indexing"])["params"]
    assert ready == {
        "folders": [
            {"uri": project.root.as_uri(), "indexing": None, "files": 2, "summaries": False, "trouble": ""}
        ],
        "spentToday": 0,
    }
    params = {"uri": editor.uri("shop/basket.py")}
    assert "summaries on" in editor.peer.request("llmcache/summarise", params)["error"]["message"]
    with ModelApi() as api:
        project.cli("summaries", "on", "--yes", environment=api.environment)
        summary = editor.ask("llmcache/summarise", params)
        editor.wait_for(
            "llmcache/status", lambda params: folder(params)["summaries"] and params["spentToday"]
        )
    assert editor.about("codeLens", "shop/basket.py")[0]["command"]["title"] == summary
