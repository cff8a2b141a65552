"""The TypeScript client's own tests, against a real server."""

import os
import re
import subprocess

from tests.support.paths import CHECKOUT
from tests.support.programs import require
from tests.support.upstreams import Upstream, serving

CLIENT = CHECKOUT / "protocol/typescript"


def test_the_typescript_client(tmp_path):
    node = require("node")
    # `npm ci` in protocol/typescript installs the compiler.
    subprocess.run(
        [require(str(CLIENT / "node_modules/.bin/tsc")), "--outDir", tmp_path], cwd=CLIENT, check=True
    )
    (tmp_path / "package.json").write_text('{"type": "module"}')
    with Upstream() as stopped:
        pass
    with serving(tmp_path / "home", stopped.url, stopped.url, LLMCACHE_SERVE_TOKEN="secret") as server:
        addresses = {"SERVER_URL": server.url, "SERVER_TOKEN": "secret", "STOPPED_URL": stopped.url}
        run = subprocess.run(
            [node, "--test-reporter=tap", tmp_path / "test/client.test.js"],
            env=os.environ | addresses,
            capture_output=True,
            text=True,
        )
    assert run.returncode == 0, run.stdout + run.stderr
    assert re.search("# pass [1-9]", run.stdout)
