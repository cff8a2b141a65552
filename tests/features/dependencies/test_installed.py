"""Installed packages in get_file_detail, understand_file and hover."""

import json
import shutil
from importlib.metadata import distribution

import pytest
from inline_snapshot import snapshot

from llmcache.features.reading.hover import hover
from llmcache.index.edits import analyse
from llmcache.server.lsp.markup import hover_text
from llmcache.syntax.languages import language_for
from llmcache.workspace.source import Source
from tests.support.agent import Agent
from tests.support.claude_code import Hooks
from tests.support.engine import open_engine
from tests.support.project import Project

SITE = ".venv/lib/python3.12/site-packages"
STORE = "node_modules/.pnpm/shape@4.1.0/node_modules"
HTTPX = distribution("httpx")


def manifest(name, version="1.0.0", **more):
    return json.dumps({"name": name, "version": version, **more})


FILES = {
    ".gitignore": ".venv\nnode_modules\nprivate\n",
    ".llmcacheignore": "excluded.js\n/node_modules/renamed\n",
    ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(denied.js)"]}}),
    "package.json": manifest("shop", dependencies={"server": "5", "shape": "4"}),
    "api/fetch.py": """
        import httpx as web
        from conf import load

        class Retrying(web.Client): ...

        def fetch():
            return web.Client().send(load())
        """,
    "web/app.js": "const { Router } = require('server')\nimport { z } from 'shape'\nimport old from 'old'\n",
    "private/key.py": "def covert(): ...\n",
    "private/site-packages/loose/__init__.py": "def covert(): ...\n",
    ".venv/pyvenv.cfg": "home = /usr/bin\n",
    ".venv/bin/tool.py": "def covert(): ...\n",
    f"{SITE}/conf/__init__.py": "from conf._files import load\n",
    f"{SITE}/conf/_files.py": "class _Loader:\n    def load(self): ...\n_own = _Loader()\nload = _own.load\n",
    f"{SITE}/conf/_files.pyi": "def load() -> dict: ...\n",
    f"{SITE}/PyConf-6.0.dist-info/RECORD": "conf/__init__.py,,\nconf/_files.py,,\n",
    f"{SITE}/native/__init__.pyi": "def fast(): ...\n",
    f"{SITE}/single.py": "def only(): ...\n",
    "node_modules/.cache/built.js": "function covert() {}\n",
    "node_modules/server/package.json": manifest("server", "5.1.0"),
    "node_modules/server/index.js": "module.exports = require('./lib/server')\n",
    "node_modules/server/lib/server.js": """
        var Router = require('router')
        var parser = require('./parser')
        exports = module.exports = create
        function create() {}
        exports.Router = Router
        exports.response = require('./response')
        exports.json = parser.read
        """,
    "node_modules/server/lib/parser.js": "exports.read = function () {}\n",
    "node_modules/server/lib/response.js": """
        var send = require('router')
        var res = {}
        module.exports = res
        res.send = function send() {}
        """,
    "node_modules/server/excluded.js": "function covert() {}\n",
    "node_modules/server/denied.js": "function covert() {}\n",
    "node_modules/server/.env": "covert=1\n",
    "node_modules/server/node_modules/router/package.json": manifest("router", "2.2.0", main="main"),
    "node_modules/server/node_modules/router/main.js": """
        module.exports = Router
        /**
         * Makes a router.
         */

        function Router() { return check() }
        function check() {}
        """,
    "node_modules/router/package.json": manifest("router", "1.0.0"),
    "node_modules/router/index.js": "module.exports = function Router() {}\n",
    "node_modules/@types/server/package.json": manifest("@types/server", "5.0.3", types="index.d.ts"),
    "node_modules/@types/server/index.d.ts": """
        declare function e(): e.App;
        declare namespace e {
            interface App {
                /** Starts listening. */
                listen(port: number): void;
            }
        }
        export = e;
        """,
    f"{STORE}/shape/package.json": manifest(
        "shape",
        "4.1.0",
        exports={
            ".": {"browser": "./browser.js", "types": "./out/all.d.ts", "import": "./out/all.js"},
            "./old": "./out/old.cjs",
        },
    ),
    f"{STORE}/shape/browser.js": "export const z = null\n",
    f"{STORE}/shape/out/all.js": "import * as z from './kinds.js'\nexport { z }\n",
    f"{STORE}/shape/out/all.d.ts": "import * as z from './kinds.js'\nexport { z }\n",
    f"{STORE}/shape/out/kinds.js": "export function text() { return 1 }\n",
    f"{STORE}/shape/out/kinds.d.ts": "/** Accepts strings. */\nexport declare function text(): number\n",
    f"{STORE}/shape/out/old.cjs": "__exportStar(require('./kinds.js'), exports)\n",
    "node_modules/@tiny/sum/package.json": manifest("@tiny/sum", main="sum.js", types="sum.d.ts"),
    "node_modules/@tiny/sum/sum.js": "exports.sum=function(a){" + "a+=1;" * 400 + "}",
    "node_modules/@tiny/sum/sum.d.ts": "export declare function sum(a: number): number\n",
    "web/node_modules/old/package.json": manifest("its-own-name", "0.9.0", main="old.js"),
    "web/node_modules/old/old.js": "export default function legacy() {}\n",
    "../outside/package.json": manifest("outside"),
    "../outside/index.js": "export function covert() {}\n",
}
LINKS = {
    "node_modules/shape": f"{STORE}/shape",
    "node_modules/renamed": f"{STORE}/shape",
    "node_modules/outside": "../outside",
    "node_modules/server/outside.js": "../outside/index.js",
    "node_modules/server/key.py": "private/key.py",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory, shared_home):
    project = Project(tmp_path_factory.mktemp("installed") / "shop", shared_home).write(FILES)
    for link, target in LINKS.items():
        (project.root / link).symlink_to(project.root / target)
    for name in ("httpx", f"httpx-{HTTPX.version}.dist-info"):
        shutil.copytree(HTTPX.locate_file(name), project.root / SITE / name)
    return project


@pytest.fixture(scope="module")
def agent(shop):
    with Agent(shop) as connected:
        yield connected


def test_a_real_package_is_followed_through_its_exports(agent):
    label, heading, *source, calls = agent.text("get_file_detail", symbol="httpx.Client.send").split("\n")
    assert label == f"httpx {HTTPX.version} (installed package)"
    assert heading.startswith(f"{SITE}/httpx/_client.py L")
    assert source[0].endswith("\t    def send(")
    assert calls.startswith("Calls: ")
    assert "Client._send_handling_auth" in calls
    line = int(source[3].partition("\t")[0])
    for request in (
        {"symbol": "web.Client.send"},
        {"symbol": "Retrying.send"},
        {"symbol": "Client.send", "path": f"{SITE}/httpx"},
        {"symbol": "Client.send", "path": f"{SITE}/httpx/__init__.py"},
        {"symbol": "Client.send", "path": f"{SITE}/httpx/_client.py"},
        {"symbol": f"{SITE}/httpx/_client.py:{line}"},
        {"symbol": f"httpx/_client.py:{line}"},
        {"symbol": f'File "/srv/lib/python3.9/site-packages/httpx/_client.py", line {line}, in send'},
    ):
        assert "\n".join([label, heading, *source]) in agent.text("get_file_detail", **request), request
    outline = agent.text("understand_file", path=f"{SITE}/httpx/_client.py")
    assert outline.startswith(f"{label}\n{SITE}/httpx/_client.py (")
    assert agent.text("get_file_detail", symbol="httpx.Client.sned") == (
        f"ERROR: httpx.Client.sned was not found in {label}."
    )


def test_a_definition_comes_with_its_comment_from_the_version_that_its_importer_gets(agent):
    assert agent.text("get_file_detail", symbol="server.Router") == snapshot("""\
router 2.2.0 (installed package)
node_modules/server/node_modules/router/main.js L6-6 Router
2	/**
3	 * Makes a router.
4	 */
5\t
6	function Router() { return check() }
Calls: check\
""")


@pytest.mark.parametrize(
    ("symbol", "package", "place"),
    [
        ("Router", "router 2.2.0", "router/main.js L6-6 Router"),
        ("router", "router 1.0.0", "node_modules/router/index.js L1-1 Router"),
        ("server", "server 5.1.0", "lib/server.js L4-4 create"),
        ("server.json", "server 5.1.0", "lib/parser.js L1-1 read"),
        ("server.response.send", "server 5.1.0", "lib/response.js L4-4 res.send"),
        ("server.res.send", "server 5.1.0", "lib/response.js L4-4 res.send"),
        ("server.App", "@types/server 5.0.3", "index.d.ts L3-6 e.App"),
        ("z.text", "shape 4.1.0", f"{STORE}/shape/out/kinds.js L1-1 text"),
        ("shape/old.text", "shape 4.1.0", "out/kinds.js L1-1 text"),
        ("@tiny/sum.sum", "@tiny/sum 1.0.0", "sum.d.ts L1-1 sum"),
        ("old", "old 0.9.0", "web/node_modules/old/old.js L1-1 legacy"),
        ("load", "PyConf 6.0", "conf/_files.py L2-2 _Loader.load"),
        ("native.fast", "native", "native/__init__.pyi L1-1 fast"),
        ("single.only", "single", "single.py L1-1 only"),
    ],
)
def test_each_way_of_installing_and_exporting(agent, symbol, package, place):
    reply = agent.text("get_file_detail", symbol=symbol)
    assert reply.startswith(f"{package} (installed package)\n")
    assert f"{place}\n" in reply
    assert ("found by name" in reply) == (symbol == "server.res.send")


def test_nothing_else_that_is_ignored_or_forbidden_is_served(agent):
    paths = [name for name, text in FILES.items() if "covert" in text]
    paths += ["node_modules/outside/index.js", "node_modules/server/outside.js", "node_modules/server/key.py"]
    paths += [
        "node_modules/server/../../private/key.py",
        "node_modules/renamed/out/kinds.js",
        ".venv/pyvenv.cfg",
    ]
    for path in paths:
        assert "is not served" in agent.text("understand_file", path=path), path
        assert "is not served" in agent.text("get_file_detail", symbol="covert", path=path), path
        assert "is not served" in agent.text("get_file_detail", symbol=f"{path}:1"), path
    for name in ("outside", "outside.covert", "server.covert", "server/denied.covert", "server/excluded"):
        assert agent.text("get_file_detail", symbol=name).startswith(f"ERROR: {name} was not found"), name
    assert agent.text("get_file_detail", symbol="renamed.z.text").startswith("ERROR")


def test_the_other_tools_leave_packages_alone(agent, shop):
    path = f"{SITE}/httpx/_client.py"
    assert "class Client" in agent.text("understand_file", path=path)
    assert "git ignores it" in agent.text("save_summaries", path=path, summary="Words.")
    note = {"question": "How does httpx send a request?", "answer": "By its transport.", "sources": [path]}
    assert "git ignores it" in agent.text("remember_answer", **note)
    assert SITE not in agent.text("search_code", query="send handling auth")
    assert "it may be a library's" in agent.text("find_references", symbol="httpx.Client.send")
    assert Hooks(shop, agent).read(f"{SITE}/httpx/_models.py") is None
    assert shop.cli("show", path).startswith("httpx ")


def test_where_read_would_ask_only_the_place_is_given(shop):
    with Agent(shop, "web") as agent:
        for symbol in ("z.text", f"../{STORE}/shape/out/kinds.js:1"):
            assert agent.text("get_file_detail", symbol=symbol).split("\n") == [
                f"../{STORE}/shape/out/kinds.js L1-1",
                "Files that Read would have to ask for are given by path and line only.",
            ]
        assert "use Read" in agent.text("understand_file", path="../node_modules/server/index.js")
        assert "function legacy" in agent.text("get_file_detail", symbol="old")


async def test_hover(shop):
    async def point(path, marked):
        before = marked.partition("^")[0].split("\n")
        text = await analyse(
            session.parser, Source.unsaved(path, marked.replace("^", ""), language_for(path))
        )
        found = await hover(engine.links, engine.summaries, session, text, len(before), len(before[-1]))
        return found and hover_text(found, markdown=False, signature_language=None, link=None)

    async with open_engine(shop.root) as (engine, session):
        sent = await point("a.py", "import httpx\nclient = httpx.Client()\nclient.se^nd()")
        assert sent.startswith(f"Send a request.\n\n{SITE}/httpx/_client.py:")
        assert f" · httpx {HTTPX.version} (installed package)" in sent
        assert await point("a.js", "const { Router } = require('server')\nRou^ter()") == snapshot(
            "node_modules/server/node_modules/router/main.js:6 · router 2.2.0 (installed package)"
        )
        assert await point("a.ts", "import { z } from 'shape'\nz.te^xt()") == snapshot("""\
Accepts strings.

node_modules/.pnpm/shape@4.1.0/node_modules/shape/out/kinds.d.ts:2 · shape 4.1.0 (installed package)\
""")
        assert await point("a.ts", "import server from 'server'\nserver().lis^ten(1)") == snapshot("""\
Starts listening.

node_modules/@types/server/index.d.ts:5 · @types/server 5.0.3 (installed package)\
""")
        assert await point("a.py", "import co^nf") == snapshot(
            ".venv/lib/python3.12/site-packages/conf/__init__.py · PyConf 6.0 (installed package)"
        )
        for module in ("outside", "server/denied", "server/excluded"):
            assert await point("a.js", f"import {{ covert }} from '{module}'\ncov^ert()") is None
