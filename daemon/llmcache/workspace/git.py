"""What git says of a folder: which paths it tracks, and which it ignores."""

import os
import subprocess
from collections.abc import Sequence
from functools import cache

from llmcache.errors import LlmcacheError
from llmcache.workspace.roots import is_repository
from llmcache.workspace.small_files import read_if_there
from llmcache_protocol.endpoint import state_folder

TIMEOUT_SECONDS = 60


def git(folder: str, *arguments: str, feed: bytes = b"") -> str:
    """Git's output. A folder that is no repository is treated as an untouched one."""
    place = [] if is_repository(folder) else [f"--git-dir={_empty_repository()}", "--work-tree=."]
    # A repository's own settings could name a program to run as its file monitor.
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", folder, *place, *arguments]
    try:
        done = subprocess.run(command, input=feed, capture_output=True, timeout=TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LlmcacheError(f"Cannot run git, which lists the files: {error}. Check that it works.") from None
    # With 1, git says "none".
    if done.returncode not in (0, 1):
        raise LlmcacheError(f"git failed in {folder}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def tracked_files(folder: str) -> list[str]:
    return git(folder, "ls-files", "-z").split("\0")[:-1]


def ignored(folder: str, paths: Sequence[str], *, maybe_tracked: bool = False) -> set[str]:
    """Without `maybe_tracked`, git is spared a pass over its index for each path."""
    # "./" keeps a name that starts with a colon from being read as a pathspec.
    feed = os.fsencode("".join(f"./{path}\0" for path in paths))
    options = [] if maybe_tracked else ["--no-index"]
    output = git(folder, "check-ignore", "-z", "--stdin", *options, feed=feed)
    return {path.removeprefix("./") for path in output.split("\0")[:-1]}


def rule_files(folder: str) -> list[str]:
    """The index, then every file but `.gitignore` that has a say in what is ignored."""
    settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    own = git(
        folder, "rev-parse", *("--git-path", "index", "--git-path", "info/exclude", "--git-path", "config")
    )
    excludes = git(folder, "config", "--path", "core.excludesFile").rstrip("\n") or f"{settings}/git/ignore"
    paths = [*own.splitlines(), excludes, "~/.gitconfig", f"{settings}/git/config"]
    return [os.path.join(folder, os.path.expanduser(path)) for path in paths]


def is_linked_worktree(folder: str) -> bool:
    """Another checkout of a repository, as opposed to a submodule."""
    pointer = os.fsdecode(read_if_there(os.path.join(folder, ".git"))).strip()
    return os.path.basename(os.path.dirname(pointer)) == "worktrees"


@cache
def _empty_repository() -> str:
    folder = os.path.join(state_folder(), "run", "empty.git")
    for part in ("objects", "refs"):
        os.makedirs(os.path.join(folder, part), exist_ok=True)
    head = os.path.join(folder, "HEAD")
    if not read_if_there(head):
        with open(head, "w") as file:
            file.write("ref: refs/heads/main\n")
    return folder
