"""Every whole-word occurrence of a name is in a reply, as a use, a mention or one that is left out."""

import re
import shutil
import subprocess
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.project import Project

DEFINITIONS = {
    "a.py": "class Till:\n    def ring(self): ...\n",
    "a.ts": "export function ring() {}\n",
    "a.go": "package a\nfunc ring() {}\n",
    "a.rs": "pub struct Till { ring: u8 }\n",
    "a.rb": "def ring\nend\n",
    "A.java": "class A { void ring() {} }\n",
    "a.c": "void ring(void);\n",
    "a.php": "<?php function ring() {}\n",
}
OTHERS = [
    "b.py",
    "b.ts",
    "b.go",
    "b.rs",
    "b.rb",
    "B.java",
    "b.c",
    "b.php",
    "b.sh",
    "b.md",
    "b.yaml",
    "b.erb",
    "b",
]
LINES = [
    *("ring()", "x.ring(1, 2);", "ring = 1", "const { ring } = till", "# ring", "// é ring", "/* ring */"),
    *('"ring ring"', "`${ring}`", ":ring", "@ring", "$ring", "ring: ring,", "ring-size", "{{ ring }}"),
    *("from a import ring as bell", "import { ring } from './ring'", "use a::ring;", "#define B ring"),
    *("def f(ring):", "func f(ring int) {", "}", "(", '"', "ringing", "_ring", "Ring"),
]
texts = st.lists(st.sampled_from(LINES), min_size=1, max_size=6).map(lambda lines: "\n".join([*lines, ""]))


def occurrences(root):
    """Counts each line's occurrences with ripgrep, or with grep where that is not installed."""
    program = ["rg"] if shutil.which("rg") else ["grep", "-r"]
    found = subprocess.run(
        [*program, "-now", "ring", "."], cwd=root, capture_output=True, text=True, check=True
    )
    return Counter((path, int(line)) for path, line in re.findall(r"\./(.*):(\d+):", found.stdout))


@settings(max_examples=16)
@given(st.sampled_from(sorted(DEFINITIONS)), st.dictionaries(st.sampled_from(OTHERS), texts, max_size=8))
def test_a_reply_accounts_for_all_that_ripgrep_finds(tmp_path_factory, shared_home, home, others):
    project = Project(tmp_path_factory.mktemp("accounting"), shared_home, git=False)
    found = project.write({home: DEFINITIONS[home], **others}).json("refs", "ring", home)
    entries = [*found["references"], *found["mentions"], *found["left_out"]]
    lines = {path: text.split("\n") for path, text in (others | {home: DEFINITIONS[home]}).items()}
    # A use under an alias is more than ripgrep finds.
    places = Counter(
        (each["path"], each["line"])
        for each in entries
        if lines[each["path"]][each["line"] - 1].startswith("ring", each["column"])
    )
    places[home, found["definition"]["symbol"]["name_line"]] += 1
    assert places == occurrences(project.root)
    assert found["complete"]
