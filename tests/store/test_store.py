"""The store's own promises, and that what a release stored opens in every later one.

`python -m tests.store.test_store` records a fixture. Add one when a format changes; never edit an old one.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import lmdb
import pytest

from llmcache import __version__
from llmcache.answers import Cache
from llmcache.errors import StoreError
from llmcache.features.notes.store import key_prefix
from llmcache.store.blobs import FORMAT, Store
from tests.support.paths import FIXTURES
from tests.support.project import Project
from tests.support.samples import body

RECORDED = FIXTURES / "stored"
SOURCE = {"a.py": f"def price():\n{body(200)}"}
QUESTION = "How is a basket's price worked out?"


@pytest.mark.parametrize("fixture", sorted(RECORDED.glob("*.json")), ids=lambda path: path.stem)
def test_what_a_release_stored_still_opens(project, tmp_path, fixture):
    recorded = json.loads(fixture.read_text())
    project.write(SOURCE)
    load(project.state / "db/data", recorded["data"])
    load(tmp_path / "cache", recorded["cache"])
    (project.state / "spend.json").write_text(recorded["spend"])
    # Remembered answers are filed under their repository's path, which is another here.
    store = Store(project.state / "db/data", durable=True)
    ((key, value),) = store.items("answer")
    prefix = key_prefix(str(project.root.resolve()))
    store.put("answer", key[:1] + prefix[1:] + key[len(prefix) :], value)
    store.close()

    stats = project.json("stats")
    assert stats["at_most"]["net"] == recorded["net"]
    assert stats["net"] == recorded.get("observed", stats["net"])
    outline = project.cli("show", "a.py")
    assert "~Prices a basket." in outline
    assert "price(): ~Adds up the values." in outline
    with project.bridge().initialize_mcp() as client:
        assert "By adding values." in client.text("recall_answer", question=QUESTION)
    with Cache(tmp_path / "cache", semantic=False) as cache:
        assert cache.get(QUESTION, tenant_id="shop").response == "By adding values."


def test_a_value_with_a_flipped_bit_is_a_miss(tmp_path):
    store = Store(tmp_path, durable=False)
    store.put_many([("word", b"a", b"first"), ("word", b"b", b"second")])
    store.close()
    file = tmp_path / "data.mdb"
    file.write_bytes(file.read_bytes().replace(b"first", b"fyrst"))
    store = Store(tmp_path, durable=False)
    assert [store.get("word", key) for key in (b"a", b"b")] == [None, b"second"]
    store.close()


WRITER = """
import os, sys, pathlib
from llmcache.store.blobs import Store
store = Store(pathlib.Path(sys.argv[1]), durable=True)
for line in sys.stdin:
    store.update("word", b"a", lambda old: os.kill(os.getpid(), 9) if line == "die\\n" else old + b"+")
    print(store.get("word", b"a").decode(), flush=True)
"""


def test_the_rest_go_on_without_the_lock_of_a_writer_that_was_killed(tmp_path):
    """Linux would free LMDB's lock. macOS would not, so nobody may use that lock again."""

    def start_writer():
        pipe = subprocess.PIPE
        return subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdin=pipe, stdout=pipe, bufsize=0)

    def add(writer):
        writer.stdin.write(b"add\n")
        return writer.stdout.readline().strip()

    store = Store(tmp_path, durable=True)
    store.put("word", b"a", b"kept")
    with start_writer() as survivor:
        assert add(survivor) == b"kept+"
        expected = b"kept+"
        for _ in range(2):
            with open(tmp_path / "lock.mdb") as old_lock, start_writer() as victim:
                victim.communicate(b"die\n")
                assert victim.returncode == -signal.SIGKILL
                assert store.get("word", b"a") == expected
                expected += b"+"
                assert add(survivor) == expected
                assert os.fstat(old_lock.fileno()).st_nlink == 0
            assert store.get("word", b"a") == expected
            expected += b"!"
            store.put("word", b"a", expected)
        with start_writer() as victim:
            victim.communicate(b"die\n")
        assert add(survivor) == expected + b"+"
    assert store.database.compact()
    assert store.get("word", b"a") == expected + b"+"
    store.close()


def test_a_newer_releases_store_is_refused_and_left_alone(tmp_path):
    contents = {b"!format".hex(): (b"%d" % (FORMAT + 1)).hex()}
    load(tmp_path, contents)
    with pytest.raises(StoreError, match="newer llmcache"):
        Store(tmp_path, durable=True)
    assert dump(tmp_path) == contents


def load(folder, contents):
    folder.mkdir(parents=True, exist_ok=True)
    with lmdb.open(str(folder)) as environment, environment.begin(write=True) as transaction:
        for key, value in contents.items():
            transaction.put(bytes.fromhex(key), bytes.fromhex(value))


def dump(folder):
    with lmdb.open(str(folder)) as environment, environment.begin() as transaction:
        return {key.hex(): value.hex() for key, value in transaction.cursor()}


def record(folder):
    with Project(folder / "work", folder).write(SOURCE) as project:
        with project.bridge().initialize_mcp() as client:
            client.text("understand_file", path="a.py")
            symbols = {"price": "Adds up the values."}
            client.text("save_summaries", path="a.py", summary="Prices a basket.", symbols=symbols)
            client.text(
                "remember_answer", question=QUESTION, answer="By adding values.", sources=["a.py:price"]
            )
            client.text("understand_file", path="a.py")
        project.cli("stop")
        stats = project.json("stats")
    with Cache(folder / "cache", semantic=False) as cache:
        cache.set(QUESTION, "By adding values.", tenant_id="shop")
    recorded = {"data": dump(project.state / "db/data"), "cache": dump(folder / "cache")}
    recorded |= {"net": stats["at_most"]["net"], "observed": stats["net"]}
    recorded["spend"] = (project.state / "spend.json").read_text()
    (RECORDED / f"{__version__}.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        record(Path(name))
