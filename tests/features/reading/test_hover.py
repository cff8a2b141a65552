"""What the engine says of the name under the pointer. `^` marks the place."""

import asyncio

import psutil
import pytest

from llmcache.features.reading.hover import hover
from llmcache.features.reading.symbols import SymbolNames
from llmcache.features.references.links import links_of
from llmcache.index.parsing import OUTLINE
from llmcache.index.session import Engine, Session
from llmcache.syntax.languages import language_for
from llmcache.workspace.source import Source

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
async def session(project):
    engine = Engine()
    opened = Session.in_folder(engine, str(project.write(FILES).root))
    yield opened
    opened.index.close()
    for worker in psutil.Process().children():
        if "llmcache.index.parser_worker" in worker.cmdline():
            worker.terminate()
    await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()}, timeout=5)
    engine.close()


async def point(session, marked, path="main.py"):
    before = marked.partition("^")[0].split("\n")
    parsed = await session.engine.parser.parse(
        Source.unsaved(path, marked.replace("^", ""), language_for(path))
    )
    return await hover(
        session, parsed, await session.engine.parser.uses(parsed), len(before), len(before[-1])
    )


async def warm(session):
    await session.index.fresh()
    await links_of(session).settled()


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
async def test_what_is_under_the_pointer(session, is_warm):
    if is_warm:
        await warm(session)
    else:
        session.index.close()  # so that it stays cold
    for path, marked, expected in CASES:
        if found := await point(session, marked, path):
            text = marked.replace("^", "").split("\n")[found.line - 1][found.column : found.end_column]
            found = f"{text}: {found.path} {found.symbol.qualified if found.symbol else ''}".strip()
        assert found == expected, marked
    assert session.index.complete == is_warm


async def test_docs_and_usage(session):
    await warm(session)
    found = await point(
        session, "from shop import Basket\ndef a(): Basket()\ndef b(): Bas^ket()\ndef c(Basket): Basket()"
    )
    assert found.file_doc == "Line items."
    assert found.usage == "Used here by a, b. Named in 2 more files: shop/__init__.py, till.py"
    module = await point(session, "import sh^op")
    assert (module.file_doc, module.usage) == ("The shop.", "Imported by 1 file.")
    package = await point(session, 'package main\nimport "shop/t^ax"', "main.go")
    assert package.file_doc == "Package tax knows rates."


async def test_the_defining_file_is_read_as_it_is_now(session, project, monkeypatch):
    monkeypatch.setattr("llmcache.workspace.stamps.RACY_NANOSECONDS", 0)
    await warm(session)
    session.index.close()
    marked = "from shop.basket import Basket\nBasket.a^dd"
    assert (await point(session, marked)).symbol.doc == "Adds."
    project.write({"shop/basket.py": 'class Basket:\n    def add(self):\n        "Adds one."\n'})
    assert (await point(session, marked)).symbol.doc == "Adds one."
    project.write({".llmcacheignore": "basket.py\n"})
    assert await point(session, marked) is None


async def test_workspace_symbols_come_back_once_a_lost_outline_is_made_again(session):
    await warm(session)
    session.engine.index_store.delete(OUTLINE, [session.index.files["web/index.ts"].key])
    names = SymbolNames(session.index)
    await names.matching("home", {})
    assert await names.matching("home", {}) == [("web/index.ts", "home")]
