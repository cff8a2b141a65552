"""Tests, routes, fields and notebooks, as the tools show them."""

import pytest
from inline_snapshot import snapshot

from tests.support.notebooks import code, markdown, notebook
from tests.support.project import Project
from tests.support.samples import body

# A smaller file is returned whole.
PADDING = "\n" * 600
SPEC = """describe('Lock.open', () => {
  it('turns 1.5 times, then says "click"', () => {
    turn()
  })
  it('isn\\'t stuck', () => {})
  describe('when wet', () => {
    it('works', () => {})
  })
  it('works', () => {})
})
"""
SERVER = (
    """import {
"""
    + "  name,\n" * 12
    + """} from './names'
app.get('/locks/:id', (request, reply) => {
})
app.delete('/locks/:id', remove)
"""
    + "app.use(step)\n" * 12
)
DOORS = """@api.post("/doors/{door}")
def fit(door): ...
class Door:
    code: str = "hunter2"
    def __init__(self):
        self.hinge = "hunter2"
"""
WITH_VALUES = {
    "a.ts": 'class A { b = "hunter2"; constructor(private c = "hunter2") {} }\nenum E { F = "hunter2" }',
    "a.kt": 'class A(val b: String = "hunter2", val c: Int = 4711)\nconst val D = "hunter2"',
    "a.scala": 'case class A(b: String = "hunter2")\nenum E(v: Int) { case F extends E(4711) }',
    "a.cs": 'record A(string B = "hunter2") { public string C { get; } = "hunter2"; int d = 4711; }',
    "a.php": "<?php class A { function __construct(private string $b = 'hunter2') {} }",
    "a.swift": 'enum E: String { case f = "hunter2" }\nclass A { var b: Int = 4711 }',
    "A.java": 'enum E { F("hunter2") }\n@Data class A { private boolean ajar = is(4711); }',
}
CELLS = [markdown("# Tides"), code("%time 1\ndef ebb(sea):\n    'Lowers the water.'\n", output="spume")]


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    files = {"lock.test.ts": SPEC, "server.js": SERVER, "doors.py": DOORS, **WITH_VALUES}
    with Project(tmp_path_factory.mktemp("kinds"), tmp_path_factory.mktemp("home")) as project:
        project.write({name: text + PADDING for name, text in files.items()})
        project.write({"tides.ipynb": notebook(*CELLS, code(f"def flow():\n{body(30)}"))})
        project.write({f"{name}.py": f"def long():\n{body(100)}" for name in "xy"})
        with project.bridge().initialize_mcp() as client:
            yield client.text


def test_outlines_list_tests_routes_fields_and_the_code_between_them(tool):
    outlines = [tool("understand_file", path=path) for path in ("lock.test.ts", "server.js", "doors.py")]
    assert "\n".join(outlines) == snapshot("""\
lock.test.ts (610 lines)
L1-10 describe "Lock.open"
  L2-4 it "turns 1.5 times, then says "click""
  L5-5 it "isn\\'t stuck"
  L6-8 describe "when wet"
    L7-7 it "works"
  L9-9 it "works"
server.js (629 lines)
L15-16 GET /locks/:id
L17-17 DELETE /locks/:id
L18-29 (code outside any definition)
doors.py (606 lines)
L1-2 [POST /doors/{door}] fit(door)
L3-6 class Door
  fields: code, hinge
  L5-6 __init__()\
""")


@pytest.mark.parametrize("path", WITH_VALUES)
def test_no_value_of_a_field_is_in_an_outline(tool, path):
    outline = tool("understand_file", path=path)
    assert "fields: " in outline
    assert "hunter2" not in outline and "4711" not in outline


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ('turns 1.5 times, then says "click"', "lock.test.ts L2-4"),
        ('it "turns 1.5 times, then says "click""', "lock.test.ts L2-4"),
        ("isn't stuck", "lock.test.ts L5-5"),
        ("when wet > works", "lock.test.ts L7-7"),
        ("Lock.open", "lock.test.ts L1-10"),
        ("GET /locks/:id", "server.js L15-16"),
        ("/doors/{door}", "doors.py L1-2"),
        ("Door.hinge", "doors.py L6-6"),
        ("A.isAjar", "isAjar is not in the source. It would be an accessor of this field.\nA.java L2-2"),
        ("ebb", "tides.ipynb L"),
    ],
)
def test_each_kind_can_be_fetched(tool, name, place):
    assert tool("get_file_detail", symbol=name).startswith(place)


def test_short_candidates_are_shown_and_long_ones_listed(tool):
    assert tool("get_file_detail", symbol="works, long") == snapshot("""\
works has 2 definitions.
lock.test.ts L7-7 Lock.open > when wet > works
7	    it('works', () => {})
lock.test.ts L9-9 Lock.open > works
9	  it('works', () => {})

long is ambiguous: 2 definitions.
x.py L1-101 long()
y.py L1-101 long()\
""")


def test_no_line_is_sent_twice(tool):
    assert tool("get_file_detail", symbol="Door.code, Door, fit, POST /doors/{door}") == snapshot("""\
doors.py L4-4 Door.code
4	    code: str = "hunter2"

doors.py L3-6 Door
3	class Door:
(L4-4 is above.)
5	    def __init__(self):
6	        self.hinge = "hunter2"

doors.py L1-2 fit
1	@api.post("/doors/{door}")
2	def fit(door): ...

doors.py L1-2 fit is above.\
""")


def test_search_finds_each_kind(tool):
    assert "L5-5 Lock.open > isn" in tool("search_code", query="stuck")
    assert "L17-17 DELETE /locks/:id" in tool("search_code", query="/locks/:id")
    assert tool("search_code", query="Door.hinge").startswith("doors.py\n  L6-6 Door.hinge")


def test_a_notebook_is_read_as_its_code(tool):
    assert "ebb(sea): Lowers the water." in tool("understand_file", path="tides.ipynb")
    assert "in cell id cell-1" in tool("get_file_detail", symbol="ebb", path="tides.ipynb")
    assert tool("search_code", query="lowers water").startswith("tides.ipynb")
    assert tool("search_code", query="spume").startswith("tides.ipynb (docs)")
    assert tool("search_code", query="spumes").startswith("Nothing")
