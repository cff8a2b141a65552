"""How a notebook's JSON becomes a Python text."""

import ast
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from llmcache.errors import Unparsable
from llmcache.workspace.notebooks import notebook_code, without_code
from tests.support.notebooks import code, markdown, notebook

LINES = st.lists(st.sampled_from(["a = 1", "", '"source": []', "é\\n", "%x", "  b"]), max_size=4).map(
    "\n".join
)


@given(st.lists(st.builds(code, LINES, output=LINES) | st.builds(markdown, LINES), max_size=5), st.booleans())
def test_each_line_of_code_has_the_number_of_its_line_in_the_json(cells, is_from_windows):
    data = notebook(*cells).replace(b"\n", b"\r\n" if is_from_windows else b"\n")
    found, rest = notebook_code(data), without_code(data).split(b"\n")
    lines = {number: line for number, line in enumerate(found.text.split("\n")) if line}
    written = [line.rstrip("\n") for cell in cells if cell["cell_type"] == "code" for line in cell["source"]]
    assert list(lines.values()) == list(filter(None, written))
    assert found.has_file_lines and found.python.count("\n") == found.text.count("\n")
    for number, line in enumerate(data.split(b"\n")):
        if number in lines:
            assert json.loads(line.strip(b" ,\r")).rstrip("\n") == lines[number]
            assert rest[number].strip(b" ,\r") == b'""'
        else:
            assert rest[number] == line or line.strip(b" ,\r") == b'"\\n"'


def test_commands_become_python_and_timed_statements_keep_their_columns():
    cells = [
        "%matplotlib inline\nfiles = !ls\nif files:\n    !rm a \\\n  b\nlen?\n?len\npip install x",
        "%%bash\nfor x in *; do\n  echo $x\ndone",
        "%%time\n%timeit total(1)\n%timeit -n 3 total(2)\nls = ('%d'\n  % 1\n  != 2)",
    ]
    found = notebook_code(notebook(*map(code, cells)))
    names = [each for each in ast.walk(ast.parse(found.python)) if isinstance(each, ast.Name)]
    assert {each.id for each in names} == {"files", "timeit", "total", "ls"}
    (total,) = (each for each in names if each.id == "total")
    assert found.text.split("\n")[total.lineno - 1][total.col_offset :] == "total(1)"


def test_notebooks_as_other_tools_write_them():
    cells = [
        {"cell_type": "code", "source": "a = 1\r\nb = 2"},
        {"cell_type": "code", "source": ["c =", " 3"]},
    ]
    joined = notebook_code(b"\xef\xbb\xbf" + json.dumps({"cells": cells}).encode())
    assert joined.text == "a = 1\nb = 2\nc = 3\n" and not joined.has_file_lines
    assert joined.cells == [(1, "cell-0"), (3, "cell-1")]
    assert "NaN\n" in notebook_code(notebook(code("x = NaN") | {"metadata": {"y": float("nan")}})).text
    assert notebook_code(b"").text == ""
    assert notebook_code(notebook(code("x <- 1"), language="R")) is None
    assert b"x <- 1" in without_code(notebook(code("x <- 1"), language="R"))


@pytest.mark.parametrize("data", [b"{", b"[]", b'{"worksheets": []}', b"\xff\0", b'{"a":' * 100_000], ids=len)
def test_what_is_no_notebook_is_all_other_text(data):
    with pytest.raises(Unparsable, match="not a valid notebook"):
        notebook_code(data)
    assert without_code(data) == data
