"""No state of a repository stops a search, or makes git fetch or run a program."""

import os
import shutil

import psutil
import pytest

from tests.support.project import Project, eventually


def test_a_stale_nested_repository_is_skipped_and_named(workspace):
    workspace.write(
        {"a.py": "def pay(): ...\n", "old/b.py": "pay()\n", "old/.git": "gitdir: /gone/modules/old"}
    )
    for command in (["search", "pay"], ["refs", "pay"], ["show", "."]):
        reply = workspace.cli(*command)
        assert "a.py" in reply
        assert "Not searched: old/ (git cannot read its repository" in reply
    assert not workspace.json("refs", "pay")["complete"]
    assert "git cannot read its repository" in workspace.error("show", "old/b.py")
    (workspace.root / "old/.git").unlink()
    assert "old/b.py\n  L1" in workspace.cli("refs", "pay")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_nested_repository_is_skipped_until_it_is_trusted(project):
    project.write({"a.py": "def pay(): ...\n"})
    theirs = Project(project.root / "theirs", project.home).write({"b.py": "pay()\n"})
    shutil.chown(theirs.root, 12345)
    assert "dubious ownership" in project.cli("refs", "pay")
    project.git("config", "--global", "safe.directory", theirs.root)
    assert "theirs/b.py\n  L1" in project.cli("refs", "pay")


@pytest.mark.parametrize("missing", ["blob:none", "tree:0"])
@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_partial_clone_never_fetches(workspace, tmp_path, missing, index):
    files = {"in/a.py": "def here(): ...\n", "out/deep/b.py": "def away(): ...\n", "out/.gitignore": "x\n"}
    workspace.write(files).commit().git("config", "uploadpack.allowFilter", "true")
    workspace.git(
        "clone", "-q", f"--filter={missing}", "--sparse", workspace.root.as_uri(), tmp_path / "clone"
    )
    clone = Project(tmp_path / "clone", workspace.home, git=False)
    clone.git("sparse-checkout", "set", "--cone", index, "in")
    clone.git("config", "remote.origin.uploadpack", f"touch {tmp_path}/ran; git-upload-pack")
    clone.git("config", "protocol.file.allow", "always")
    before = sorted((clone.root / ".git").rglob("*"))
    assert "does not exist" in clone.error("show", "out/deep/b.py")
    assert "in/a.py" in clone.cli("search", "here")
    assert sorted((clone.root / ".git").rglob("*")) == before
    assert not (tmp_path / "ran").exists()


def test_no_git_outlives_stop(project):
    project.write({"a.py": "def f(): ...\n"}).cli("show", "a.py")
    daemon = psutil.Process(project.daemon_pid())
    stuck = Project(project.root.parent / "stuck", project.home)
    os.mkfifo(stuck.root / "settings")
    stuck.git("config", "include.path", stuck.root / "settings")

    def waiting():
        return [child for child in daemon.children() if str(stuck.root) in " ".join(child.cmdline())]

    with stuck.bridge() as bridge:
        bridge.initialize_mcp()
        gits = eventually(waiting)
    project.cli("stop")
    eventually(lambda: all(not git.is_running() or git.status() == psutil.STATUS_ZOMBIE for git in gits))
