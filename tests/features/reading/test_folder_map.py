"""`understand_package`, which on a large folder is the map of a repository."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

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
