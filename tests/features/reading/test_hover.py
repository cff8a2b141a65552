"""What the engine says of the name under the pointer. `^` marks the place."""

import pytest

from llmcache.features.reading.hover import hover
from llmcache.features.reading.symbols import SymbolNames
from llmcache.index.edits import analyse
from llmcache.index.parsing import OUTLINE
from llmcache.syntax.languages import language_for
from llmcache.workspace.source import Source
from tests.support.engine import open_engine

FILES = {
    "shop/__init__.py": '"""The shop."""\nfrom .basket import Basket, basket\n',
    "shop/basket.py": """
        "Line items."
        class Basket:
            def add(self):
                "Adds."
        def basket(): ...
    """,
    "till.py": "from shop import Basket\n",
    "hidden.py": "def key(): ...\n",
    ".gitignore": "hidden.py\n",
    "web/index.ts": "/** Pages. */\n\nexport function home() {}\n",
    "go.mod": "module shop\n",
    "tax/doc.go": "// Package tax knows rates.\npackage tax\n",
    "tax/rates.go": "package tax\nfunc Rate() {}\n",
}


@pytest.fixture
async def opened(project):
    async with open_engine(project.write(FILES).root) as pair:
        yield pair


@pytest.fixture
def session(opened):
    return opened[1]


async def point(opened, marked, path="main.py"):
    (engine, session), before = opened, marked.partition("^")[0].split("\n")
    text = await analyse(session.parser, Source.unsaved(path, marked.replace("^", ""), language_for(path)))
    return await hover(engine.links, engine.summaries, session, text, len(before), len(before[-1]))


async def warm(opened):
    engine, session = opened
    await engine.links.of(session.index).refresh(session)


CASES = [
    ("main.py", "def ow^n(): ...", "own: main.py own"),
    ("main.py", "def own(): ...\n'é😀', ^own()", "own: main.py own"),
    ("main.py", "from shop import Basket as B\n^B()", "B: shop/basket.py Basket"),
    ("main.py", "import shop\ndef f(b: shop.Basket):\n    b.ad^d()", "add: shop/basket.py Basket.add"),
    ("main.py", "from sh^op.basket import basket", "shop: shop/__init__.py"),
    ("main.py", "from shop.bas^ket import (\n    basket,\n)", "shop.basket: shop/basket.py"),
    ("shop/new.py", "from .basket import bas^ket", "basket: shop/basket.py basket"),
    ("main.ts", "import {\n  home,\n} from './w^eb'", "./web: web/index.ts"),
    ("main.ts", "import * as web from './web'\nweb.ho^me()", "home: web/index.ts home"),
    ("main.go", 'package main\nimport "shop/t^ax"', "shop/tax: tax/"),
    ("main.go", 'package main\nimport "shop/tax"\nfunc f() { tax.R^ate() }', "Rate: tax/rates.go Rate"),
    ("tax/new.go", "package tax\nfunc f() { R^ate() }", "Rate: tax/rates.go Rate"),
    ("main.py", "def own(): ...\ndef f(own):\n    return o^wn", None),
    ("main.py", "d^ef own(): ...", None),
    ("main.py", "import shop\n# sh^op", None),
    ("main.py", "def own(): ...\n'ow^n'", None),
    ("main.py", "from shop import Basket\ndef f(thing):\n    thing.a^dd()", None),
    ("main.py", "import o^s", None),
    ("main.py", "from hidden import k^ey", None),
    ("main.py", "import hid^den", None),
    ("main.py", "^", None),
]


@pytest.mark.parametrize("is_warm", [False, True])
async def test_what_is_under_the_pointer(opened, session, is_warm):
    if is_warm:
        await warm(opened)
    else:
        session.index.close()  # so that it stays cold
    for path, marked, expected in CASES:
        if found := await point(opened, marked, path):
            text = marked.replace("^", "").split("\n")[found.line - 1][found.column : found.end_column]
            found = f"{text}: {found.path} {found.symbol.qualified if found.symbol else ''}".strip()
        assert found == expected, marked
    assert session.index.complete == is_warm


OVERLOADS = """
class Pen {
  void put(Object any) {}
  void put(long whole) {}
  void put(String text) {}
  void put(Pen other, int... rest) {}
  void use(Pen pen, Unknown lost) { %s; }
}"""
GUESSES = """
class Kiln:
    def fire(self): ...
    def cool_down(self): ...
    def close(self): ...
def use(thing, old_kiln):
    %s
"""


async def test_overloads_and_guesses(opened, project):
    texts = {"Pen.java": OVERLOADS, "kiln.py": GUESSES}
    expected = {
        "Pen.java": {"p^ut(pen)": 3, "p^ut(1)": 4, 'p^ut("a" + 1)': 5, "p^ut(this, 1, 2)": 6}
        | {"p^ut(new int[0])": 3, "p^ut(lost.size())": "probably"},
        "kiln.py": {"old_kiln.f^ire()": "probably", "thing.c^ool_down()": "probably"}
        | dict.fromkeys(["thing.c^lose()", "thing.c^ool_down(1, 2)", "''.c^ool_down()"]),
    }
    project.write({path: text.replace("%s", "pass") for path, text in texts.items()})
    await warm(opened)
    for path, calls in expected.items():
        for call, wanted in calls.items():
            found = await point(opened, texts[path] % call, path)
            assert (found and ("probably" if found.is_guess else found.symbol.name_line)) == wanted, call


async def test_a_receiver_is_certain_only_with_exactly_one_type(opened):
    for body, line in [
        ("def f(a: Optional['B']): a.g^o()", 2),
        ("def f():\n    a = None\n    a = B()\n    a.g^o()", 2),
        ("a = C()\ndef f(): a.g^o()", 4),
        ("class A:\n    def f(self): self.b.g^o()\n    def __init__(self, b: B): self.b = b", 2),
        ("def f(a: B | C): a.g^o()", None),
        ("def f():\n    a = B()\n    a = C()\n    a.g^o()", None),
    ]:
        found = await point(
            opened, f"class B:\n    def go(self): ...\nclass C:\n    def go(self): ...\n{body}"
        )
        assert (found.symbol.name_line if found and not found.is_guess else None) == line, body


async def test_docs_and_usage(opened, project):
    project.write(
        {"door.py": "import os, shop\nshop.Basket()\n", "other.py": "import os, shop\nos.Basket()\n"}
    )
    await warm(opened)
    found = await point(
        opened, "from shop import Basket\ndef a(): Basket()\ndef b(): Bas^ket()\ndef c(Basket): Basket()"
    )
    assert found.file_doc == "Line items."
    assert found.usage == "Used here by a, b. Used in at least 1 more file: door.py"
    module = await point(opened, "import sh^op")
    assert (module.file_doc, module.usage) == ("The shop.", "Imported by 3 files.")
    package = await point(opened, 'package main\nimport "shop/t^ax"', "main.go")
    assert package.file_doc == "Package tax knows rates."


async def test_the_defining_file_is_read_as_it_is_now(opened, session, project, monkeypatch):
    monkeypatch.setattr("llmcache.workspace.stamps.RACY_NANOSECONDS", 0)
    await warm(opened)
    session.index.close()
    marked = "from shop.basket import Basket\nBasket.a^dd"
    assert (await point(opened, marked)).symbol.doc == "Adds."
    project.write({"shop/basket.py": 'class Basket:\n    def add(self):\n        "Adds one."\n'})
    assert (await point(opened, marked)).symbol.doc == "Adds one."
    project.write({".llmcacheignore": "basket.py\n"})
    assert await point(opened, marked) is None


async def test_workspace_symbols_come_back_once_a_lost_outline_is_made_again(opened, session):
    await warm(opened)
    session.workspaces.store.delete(OUTLINE, [session.index.files["web/index.ts"].key])
    names = SymbolNames(session.index)
    await names.matching("home", {})
    assert await names.matching("home", {}) == [("web/index.ts", "home")]
