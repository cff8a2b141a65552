"""`understand_package`, which on a large folder is the map of a repository."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.agent import Agent
from tests.support.engine import open_engine
from tests.support.project import Project


def module(name, imports="", functions=20):
    body = "".join(f"def {name}_{n}(value):\n    return value + {n}\n" for n in range(functions))
    return f'"""About {name}."""\n{imports}\n{body}'


def described(reply):
    return re.findall(r"(?m)^(\S+) \([\d,]+ (?:line|file)s?\)", reply)


def test_a_small_folder(workspace):
    files = {
        "shop/__init__.py": '"""Selling things."""\n',
        "shop/basket.py": '"Line items."\nclass Basket:\n    def add(self): ...\n    def _fix(self): ...\n',
        "shop/web/pages.py": "from ..basket import Basket\ndef _hide(): ...\ndef home(): ...\n",
        "shop/web/forms.py": "from ..basket import Basket\n",
        "shop/logo.png": b"\x89PNG",
        "shop/.env": "KEY=1",
    }
    assert workspace.write(files).cli("show", "shop").split("\n") == [
        "shop/ (4 source files): Selling things.",
        "shop/basket.py (4 lines): Line items. [Basket, .add]",
        "shop/web/ (2 files): [pages.py, forms.py]",
        "shop/__init__.py (1 line): Selling things.",
        "Most important inside those folders:",
        "shop/web/pages.py (3 lines): [home]",
        "shop/web/forms.py (1 line)",
        "Not indexed: logo.png",
    ]


def test_what_is_imported_comes_first_and_tests_and_vendored_code_last(workspace):
    files = {f"app_{n}.py": module(f"app{n}", "import zcore\nimport vendor.big") for n in range(3)}
    files["zcore.py"] = module("core")
    files["tests/test_all.py"] = module("test", "import app_0", 400)
    files["vendor/big.py"] = module("big", functions=900)
    order = described(workspace.write(files).cli("show", "."))
    assert order == ["zcore.py", "app_0.py", "app_1.py", "app_2.py", "tests/test_all.py", "vendor/big.py"]


def test_the_root_says_what_the_project_is_for_and_opens_its_source(workspace):
    files = {f"src/shop/{part}/m{n}.py": module(part) for part in ("web", "money") for n in range(12)}
    files |= {
        "README.md": "# Shop\n\nVersion 2 is out!\n",
        "pyproject.toml": '[project]\ndescription = "A till."\n',
    }
    reply = workspace.write(files).cli("show", ".")
    assert reply.startswith("./ (25 source files): A till.\n")
    assert described(reply)[:2] == ["src/shop/money/", "src/shop/web/"]


SECRET = "TOKEN=hunter2"
PACKAGE = {
    "name": "till",
    "bin": "./cli.js",
    "main": "lib/index.js",
    "scripts": dict.fromkeys(["test:unit", "build-docs", "build", "lint; rm x", "release"], SECRET),
}
PROJECTS = {
    "python": (
        {
            "pyproject.toml": '[project.scripts]\ntill = "shop.cli:run"\n"a`\\nb" = "c"\n[tool.pytest]\n',
            "uv.lock": "",
            "shop/__main__.py": "run()\n",
            "shop/app.py": "def run(): ...\nclass Command:\n    def main(self): ...\n",
            "tests/tool.py": "def main(): ...\n",
        },
        "Entry points: `till` (`shop.cli:run`), `shop/__main__.py`\nBuild and test: `uv sync`, `pytest`",
    ),
    "node": (
        {"package.json": json.dumps(PACKAGE), "pnpm-lock.yaml": ""},
        "Entry points: `till` (`cli.js`), `lib/index.js`\n"
        "Build and test: `pnpm run build`, `pnpm run test:unit`",
    ),
    "go": (
        {
            "go.mod": "module shop\n",
            "cmd/till/run.go": "package main\nfunc main() {}\n",
            "Makefile": f"build := 1\n.PHONY: all\nlint test: deps\n\t{SECRET} go test\n",
        },
        "Entry points: `cmd/till/run.go`\n"
        "Build and test: `make test`, `make lint`, `go build ./...`, `go test ./...`",
    ),
    "rust": (
        {
            "Cargo.toml": '[workspace]\n[[bin]]\nname = "till"\npath = "src/till.rs"\n',
            **dict.fromkeys(["src/till.rs", "build.rs", "web/benches/a.rs"], "fn main() {}\n"),
        },
        "Entry points: `till` (`src/till.rs`)\n"
        "Build and test: `cargo build --workspace`, `cargo test --workspace`",
    ),
    "jvm": (
        {
            **dict.fromkeys(["pom.xml", "build.gradle.kts", "gradlew"], ""),
            "App.java": "class App { public static void main(String[] words) {} }\n",
        },
        "Entry points: `App.java`\n"
        "Build and test: `mvn package`, `mvn test`, `./gradlew build`, `./gradlew check`",
    ),
    "php and ruby": (
        {
            "composer.json": json.dumps({"bin": ["bin/till"], "scripts": {"test": SECRET}}),
            "Gemfile": "",
            "Rakefile": "RSpec::Core::RakeTask.new do |t|\nend\ntask lint: :setup\n",
        },
        "Entry points: `bin/till`\nBuild and test: `composer install`, `composer run test`, "
        "`bundle install`, `bundle exec rake spec`, `bundle exec rake lint`",
    ),
    "cmake, dotnet and swift": (
        {
            "CMakeLists.txt": "enable_testing()\n",
            "Till.csproj": "",
            "Package.swift": 'let all = [.executableTarget(name: "Till")]\n',
        },
        "Entry points: `Till`\nBuild and test: `cmake -B build`, `cmake --build build`, "
        "`ctest --test-dir build`, `dotnet build`, `dotnet test`, `swift build`, `swift test`",
    ),
    "broken": (
        {"package.json": '{"bin": 3}', "Cargo.toml": "[", "composer.json": "[]"},
        "Not understood: package.json, composer.json, Cargo.toml",
    ),
}


@pytest.mark.parametrize(("files", "expected"), PROJECTS.values(), ids=PROJECTS)
def test_the_root_names_entry_points_and_how_to_build_and_test(workspace, files, expected):
    reply = workspace.write(files).cli("show", ".")
    assert reply.partition("\n")[2].startswith(expected + "\n")
    assert "hunter2" not in reply


def test_build_files_that_may_not_be_shown_say_nothing(workspace):
    files = {"Makefile": "test:\n", "a.go": "package main\nfunc main() {}\n", "web/b.py": ""}
    files |= {"package.json": '{"bin": "cli.js"}', "cli.js": ""}
    files[".claude/settings.json"] = json.dumps({"permissions": {"deny": ["Read(cli.js)"]}})
    with Agent(workspace.write(files)) as agent, Agent(workspace, "web") as confined:
        assert "Entry points: `a.go`\n" in agent.text("understand_package", path=".")
        reply = confined.text("understand_package", path="..")
    assert "../a.go" in reply
    assert not re.search("Entry points|make test", reply)


def test_key_symbols_are_no_aliases_or_variables_or_types_of_a_library(workspace):
    padding = "# Padding.\n" * 2000
    files = {
        "a.py": 'T_teardown = TypeVar(\n"T_teardown",\n)\nLIMIT = 3\ntype Pair = tuple\ndef pay(): ...\n'
        + "".join(f"{name} = x[\n" + "    int,\n" * 12 + "]\n" for name in ("Value", "RATES"))
        + padding,
        "b.rs": "pub trait Pay {}\nimpl Pay for str {\n}\nimpl<S> Pay for S {\n}\nimpl Pay for Vec<u8> {\n}\n"
        "impl Till {\n\n}\nimpl Pay for Cents {}\n",
        "c.rs": "pub struct Till;\npub type Cents = u32;\n",
        "d.swift": "extension String {\n    public func price() {}\n}\n",
    }
    assert dict(re.findall(r"(?m)^(\S+) .*\[(.*)\]$", workspace.write(files).cli("show", "."))) == {
        "a.py": "RATES, pay",
        "b.rs": "Till, Pay",
        "c.rs": "Till",
        "d.swift": ".price",
    }


async def test_a_partial_map_says_so_first(project, monkeypatch):
    monkeypatch.setattr("llmcache.index.workspace_index.FIRST_INDEX_SECONDS", 0)
    async with open_engine(project.write({"a.py": module("a"), "go.mod": ""}).root) as (engine, session):
        reply = await engine.operations["understand_package"](session, path=".")
        await session.index.refresh()
    assert reply.text.startswith("Still indexing")


def test_five_thousand_files(workspace):
    workspace.write({f"big/m{n}.py": module("part", "from . import m4321", 2) for n in range(5000)})
    workspace.cli("index")
    reply = workspace.cli("show", "big")
    assert len(reply) <= 6000
    assert described(reply)[0] == "big/m4321.py"
    named, more = re.search(r"Not described: (.*) and ([\d,]+) more$", reply).groups()
    assert len(described(reply)) + len(named.split(", ")) + int(more.replace(",", "")) == 5000


def test_an_empty_folder(workspace):
    (workspace.root / "empty").mkdir()
    assert workspace.cli("show", "empty") == "empty/ (0 source files)"


names = st.sampled_from(["a", "b", "tests", "源", "long" * 20, "vendor"])
paths = st.builds(
    lambda parts, ending: "/".join(parts) + ending,
    st.lists(names, min_size=1, max_size=3),
    st.sampled_from([".py", "/__init__.py", ".txt"]),
)


@settings(max_examples=10)
@given(st.dictionaries(paths, st.integers(0, 200), min_size=1, max_size=40))
def test_the_text_keeps_to_its_budget(tmp_path_factory, shared_home, sizes):
    project = Project(tmp_path_factory.mktemp("budget"), shared_home, git=False)
    files = {path: module("a_long_name" * 9, functions=count) for path, count in sizes.items()}
    size = sum(len(text) for path, text in files.items() if path.endswith(".py"))
    assert len(project.write(files).cli("show", ".")) <= min(6000, max(500, size * 0.05))
