"""Another process that holds a store's write lock keeps no reader waiting."""

import fcntl
from contextlib import closing, contextmanager

from llmcache.features.summaries.store import StoredSummary, SummaryStore
from llmcache.store.blobs import SLICE_VALUES, Store
from tests.support.model_api import module, save
from tests.support.project import eventually


@contextmanager
def locked(project, store):
    with open(project.state / "db" / store / "writer.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def test_questions_are_answered_while_both_stores_are_locked(project):
    project.configure(idle_seconds=1).write({"a.py": module("kept")})
    with project.bridge().initialize_mcp() as client, project.bridge().initialize_mcp() as saver:
        saver.text("understand_file", path="a.py")
        with locked(project, "data"), locked(project, "index"):
            arguments = {"path": "a.py", "summary": "Keeps things."}
            params = {"name": "save_summaries", "arguments": arguments}
            saver.send({"jsonrpc": "2.0", "id": "saving", "method": "tools/call", "params": params})
            project.write({"b.py": "from a import kept\ndef fresh():\n    return kept(1)\n"})
            assert "L2-3 fresh" in client.text("search_code", query="fresh")
            assert "L3 fresh: return kept(1)" in client.text("find_references", symbol="kept")
            assert "Keeps things." not in client.text("understand_file", path="a.py")
        assert "Saved" in saver.receive()["result"]["content"][0]["text"]
        eventually(lambda: "Keeps things." in client.text("search_code", query="things"))
    project.cli("stop")
    assert project.json("index")["parsed"] == 0


def test_a_summary_that_another_process_changes_is_searched_at_once(project):
    project.write({"a.py": module("first"), "b.py": module("second")})
    save(project, "a.py", "Handles refunds.")
    assert project.cli("search", "refunds").startswith("a.py")
    with closing(Store(project.state / "db/data", durable=True)) as store:
        summaries = SummaryStore(store)
        summaries.put(dict.fromkeys(summaries.everything(), StoredSummary("Handles invoices.", "a model", 1)))
    # The daemon's own change, straight after, must not hide that one.
    save(project, "b.py", "Handles stock.")
    assert project.cli("search", "invoices").startswith("a.py")
    assert project.cli("search", "stock").startswith("b.py")
    assert project.cli("search", "refunds").startswith("Nothing")


def test_a_scan_in_slices_misses_nothing(tmp_path):
    keys = sorted({b"", b"\0", *(b"%d" % number for number in range(2 * SLICE_VALUES + 1))})
    with closing(Store(tmp_path, durable=False)) as store:
        store.put_many([(kind, key, key) for kind in ("word", "words") for key in keys])
        assert store.items("word") == [(key, key) for key in keys]
        assert [usage.key for usage in store.usage("word")] == keys
