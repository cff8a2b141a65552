"""The lines about other files that end `understand_file` and `get_file_detail`."""

from tests.support.project import eventually

SHOP = {
    "shop/__init__.py": "from .money import total\n",
    "shop/tax.py": "def rate(): ...\n",
    "shop/money.py": """
        from .tax import rate
        def cents(): ...
        def total(lines):
            lines.sort()
            return cents() * rate() * rate() + len(lines) + total([])
        def report():
            return total([])
    """,
    "till.py": "from shop import total\nclass Till:\n    def ring(self):\n        total([])\n",
    "tests/test_money.py": "from shop.money import total\ntotal([])\n",
}


def linked(workspace, files):
    workspace.write(files).cli("show", ".")
    return workspace


def used_by(workspace, path):
    return next(
        (line for line in workspace.cli("show", path).split("\n") if " by: " in line or " in: " in line), ""
    )


def test_used_by_follows_re_exports_and_puts_tests_last(workspace):
    linked(workspace, SHOP)
    assert used_by(workspace, "shop/money.py") == "Used by: shop/__init__.py, till.py, tests/test_money.py"
    assert used_by(workspace, "till.py") == ""


def test_used_by_is_short_for_a_much_used_file(workspace):
    linked(workspace, {"lib.py": "", **{f"users/user_{n:03}.py": "import lib\n" for n in range(100)}})
    assert used_by(workspace, "lib.py").endswith("users/user_003.py and 96 more")


def test_used_by_catches_up_by_itself(workspace):
    with linked(workspace, SHOP).bridge() as bridge:
        bridge.initialize_mcp().text("understand_file", path="till.py")
        workspace.write({"main.py": "import till\n"})
        eventually(lambda: "Used by: main.py" in bridge.text("understand_file", path="till.py"))
        (workspace.root / "main.py").unlink()
        eventually(lambda: "Used by" not in bridge.text("understand_file", path="till.py"))


def test_used_by_says_how_it_knows_where_no_file_is_imported(workspace):
    files = {
        "go.mod": "module shop\n",
        "tax/rates.go": "package tax\nfunc Rate() {}\n",
        "main.go": 'package main\nimport "shop/tax"\n',
        "Basket.java": "class Basket {}\n",
        "Till.java": "class Till { Basket basket; }\n",
    }
    linked(workspace, files)
    assert used_by(workspace, "tax/rates.go") == "Its package is used by: main.go"
    assert used_by(workspace, "Basket.java") == "Its type is named in: Till.java"


def test_trail(workspace):
    assert linked(workspace, SHOP).cli("show", "shop/money.py", "total").split("\n")[-3:] == [
        "Calls: cents, rate (shop/tax.py)",
        "Called by: report, Till.ring (till.py)",
        "Tests: top level (tests/test_money.py)",
    ]


def test_trail_says_when_it_may_not_be_whole(workspace):
    linked(workspace, SHOP | {"other.py": "def run(thing):\n    thing.cents()\n"})
    assert workspace.cli("show", "shop/money.py", "cents").split("\n")[-2:] == [
        "Called by: total",
        "Not listed: 1 possible use.",
    ]
