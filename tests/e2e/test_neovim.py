"""Headless Neovim, set up with the very lines that docs/editors.md gives."""

import json
import re
import subprocess
from pathlib import Path

from tests.support.editor import SHOP, summarise_shop
from tests.support.paths import CHECKOUT
from tests.support.programs import require
from tests.support.project import LLMCACHE

MANUAL = CHECKOUT / "docs/editors.md"


def test_hover_lens_and_symbols_in_neovim(project, tmp_path):
    summarise_shop(project.write(SHOP))
    (tmp_path / "init.lua").write_text(re.search(r"```lua\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    script = Path(__file__).with_name("neovim.lua")
    done = subprocess.run(
        [require("nvim"), "--headless", "-i", "NONE", "-n", "-u", tmp_path / "init.lua", "-l", script],
        cwd=project.root,
        env=project.environment | {"PATH": f"{Path(LLMCACHE).parent}:{project.environment['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert seen["encoding"] == "utf-8"
    assert seen["hover"][0] == "Collects priced lines for one order. *(model-written)*"
    assert seen["lens"] == "Turns a list of prices into one card charge."
    assert seen["symbols"] == ["[Function] check_out"]
