"""`llmcache gc`, and the index's size limit."""

import os
import shutil
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from llmcache.features.maintenance.known_workspaces import USAGE, KnownWorkspaces
from llmcache.features.maintenance.survey import MISSING_SECONDS
from llmcache.store.blobs import Store
from tests.support.model_api import module, save
from tests.support.programs import require, start_in_namespace
from tests.support.project import Project, eventually


def many_files(prefix):
    return {f"{prefix}/f{n}.py": module(*(f"{prefix}_{n}_{m}" for m in range(40))) for n in range(120)}


def test_gc_keeps_what_is_recent_or_in_use_and_frees_the_rest(project, tmp_path):
    other = Project(tmp_path / "other", project.home).write({"a.py": module("elsewhere")})
    save(other, "a.py", "In a workspace that is not open.")
    save(project.write({"a.py": module("old")}), "a.py", "The old version.")
    save(project.write({"a.py": module("new")}), "a.py", "The new version.", new="Its function.")
    project.write(many_files("gone")).cli("index")
    shutil.rmtree(project.root / "gone")
    project.cli("stop")

    assert project.json("gc")["bytes"] == 0
    size = project.json("status")["store_bytes"]
    planned = project.json("gc", "--max-age", "0s", "--dry-run")
    assert planned["index_entries"] >= 240
    removed = project.json("gc", "--max-age", "0s")
    assert removed.pop("store_bytes") < size / 2
    assert removed == planned

    assert "1 of 1 definition; an MCP client): ~The new version." in project.cli("summaries")
    assert "not open" in other.cli("show", "a.py")
    assert "The old version" not in project.write({"a.py": module("old")}).cli("show", "a.py")
    assert "Write it like 720h" in project.run("gc", "--max-age", "30").stderr


@pytest.fixture
def other(project, tmp_path):
    """A second workspace with a summary in use, while the first has one that is no longer used."""
    other = Project(tmp_path / "other", project.home).write({"in/a.py": module("elsewhere"), "b.py": "x = 1"})
    other.cli("index")
    save(other, "in/a.py", "Paid for elsewhere.")
    save(project.write({"a.py": module("old")}), "a.py", "The old version.")
    project.write({"a.py": "x = 2"}).cli("stop")
    return other


def data_store(project):
    project.cli("stop")
    return closing(Store(project.state / "db/data", durable=True))


@pytest.mark.parametrize("trouble", ["moved", "unmounted", "broken repository"])
def test_gc_goes_on_past_a_workspace_that_it_cannot_read_and_keeps_its_summaries(project, other, trouble):
    moved = other.root.rename(other.root.with_name("moved"))
    if trouble == "unmounted":
        other.root.mkdir()
    elif trouble == "broken repository":
        shutil.copytree(moved, other.root, ignore=shutil.ignore_patterns(".git"))
        other.write({".git": "gitdir: /nowhere/.git/worktrees/other"})
    for _ in range(2):
        said = project.cli("gc", "--max-age", "0s")
        assert f"Skipped {other.root}: " in said
        assert "Its summaries are kept" in said
    assert list(project.json("gc")["skipped"]) == [str(other.root)]
    assert "Paid for elsewhere." in project.cli("show", "in/a.py", cwd=moved)
    assert "The old version" not in project.write({"a.py": module("old")}).cli("show", "a.py")


@pytest.mark.parametrize("part", ["", "in", "in/a.py"])
def test_gc_keeps_the_summaries_of_what_it_may_not_read(project, other, part):
    (other.root / part).chmod(0)
    # Root reads anything, unless it gives up that right.
    rights = "--bounding-set=-dac_override,-dac_read_search"
    start_in_namespace(project, f'exec {require("setpriv")} {rights} "$0" index')
    removed = project.json("gc", "--max-age", "0s")
    (other.root / part).chmod(0o700)
    assert (list(removed["skipped"]), removed["summaries"] > 0) == ([str(other.root / part)], True)
    assert "Paid for elsewhere." in other.cli("show", "in/a.py")


def test_a_workspace_that_stays_gone_is_forgotten(project, other):
    shutil.rmtree(other.root)
    project.cli("gc", "--max-age", "0s")
    with data_store(project) as store:
        known = KnownWorkspaces(store)
        usage = known.usage(str(other.root))
        assert 0 < usage.missing_since <= time.time()
        usage.missing_since -= MISSING_SECONDS
        known.record(str(other.root), usage)
    assert project.json("gc", "--max-age", "0s")["summaries"] > 0
    assert project.json("gc")["skipped"] == {}


def test_a_missing_workspace_of_an_earlier_release_keeps_every_summary(project, other):
    with data_store(project) as store:
        store.delete(USAGE, [key for key, _ in store.items(USAGE)])
    moved = other.root.rename(other.root.with_name("moved"))
    assert "so all are kept" in project.cli("gc", "--max-age", "0s")
    moved.rename(other.root)
    removed = project.json("gc", "--max-age", "0s")
    assert (removed["skipped"], removed["summaries"] > 0) == ({}, True)
    assert "Paid for elsewhere." in other.cli("show", "in/a.py")


@pytest.mark.parametrize("filler", ["the index", "another program"])
def test_gc_frees_a_full_disk_and_keeps_what_was_paid_for(project, tmp_path, filler):
    small = tmp_path / "small"
    small.mkdir()
    project.configure(db=str(small), watch=False).write({"a.py": module("kept")})
    start_in_namespace(project, f"mount -t tmpfs -o size=2m none {small}")
    disk = Path(f"/proc/{project.daemon_pid()}/root{small}")
    save(project, "a.py", "Paid for.")
    if filler == "the index":
        project.write(
            {f"big/{n}.py": "".join(f"def f_{n}_{m}(): ...\n" for m in range(500)) for n in range(99)}
        )
        assert "Check its free space" in project.error("index")
    else:
        project.write(many_files("big")).cli("index")
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(2 << 20))
    before = shutil.disk_usage(disk).free
    assert "the index was emptied" in project.cli("gc")
    assert shutil.disk_usage(disk).free > before + 400_000
    assert "compacting" not in os.listdir(disk / "index")
    shutil.rmtree(project.root / "big")
    assert "Paid for." in project.cli("search", "kept")


def test_the_index_keeps_itself_under_its_limit(project):
    project.configure(index_megabytes=0.4, idle_seconds=1)
    with project.bridge() as client:
        client.initialize_mcp()
        save(project.write({"a.py": module("kept")}), "a.py", "Paid for.")
        project.write(many_files("gone")).cli("index")
        index = project.state / "db/index/data.mdb"
        assert index.stat().st_size > 400_000
        shutil.rmtree(project.root / "gone")
        project.cli("index")
        eventually(lambda: index.stat().st_size < 400_000)
        assert "Paid for." in client.text("understand_file", path="a.py")
