"""Which uses are certain, language by language. The cases are in fixtures/references/.

A case starts with `=== title | symbol | path`, and each of its files with `--- path`.
A line that ends in CERTAIN or MAYBE must be listed so, and no other line at all.
"""

import re

import pytest

from tests.support.paths import FIXTURES

TEXT = "".join(path.read_text() for path in sorted((FIXTURES / "references").iterdir()))
_, *PARTS = re.split(r"(?m)^=== (.*)\n", TEXT)
CASES = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.mark.parametrize("heading", CASES)
def test_uses_are_sorted_by_certainty(workspace, heading):
    _, *parts = re.split(r"(?m)^--- (.*)\n", CASES[heading])
    files = dict(zip(parts[::2], parts[1::2], strict=True))
    expected = {
        (path, number, line.endswith("CERTAIN"))
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if line.endswith(("CERTAIN", "MAYBE"))
    }
    arguments = " ".join(heading.split("|")[1:]).split()
    found = workspace.write(files).json("refs", *arguments)["references"]
    assert {(each["path"], each["line"], each["certain"]) for each in found} == expected
