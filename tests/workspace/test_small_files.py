"""Writing a file atomically."""

import signal
import stat
import subprocess
import sys

import pytest

from llmcache.workspace.small_files import remove_drafts, write_atomically


@pytest.mark.parametrize(("old", "new"), [(0o666, 0o600), (0o600, 0o644)])
def test_the_file_gets_the_mode_that_is_asked_for(tmp_path, old, new):
    (path := tmp_path / "key").touch()
    path.chmod(old)
    write_atomically(path, b"new", mode=new)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", new)
    assert list(tmp_path.iterdir()) == [path]


def test_a_kill_leaves_the_old_file_and_a_private_draft(tmp_path):
    (path := tmp_path / "key").write_bytes(b"old")
    code = """
import os, pathlib
from llmcache.workspace.small_files import write_atomically
os.umask(0)
os.fsync = lambda _: os.kill(os.getpid(), 9)
write_atomically(pathlib.Path("key"), b"new", mode=0o644)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGKILL
    assert path.read_bytes() == b"old"
    assert [each.stat().st_mode & 0o077 for each in tmp_path.iterdir() if each != path] == [0]
    remove_drafts(path)
    assert list(tmp_path.iterdir()) == [path]
