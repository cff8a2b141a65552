"""Finds the workspace that a folder belongs to."""

import glob
import os
from collections.abc import Mapping
from functools import cache

from llmcache.workspace.small_files import read_if_there


def root_of(folder: str) -> str:
    """Returns the git top level, else the folder. A dotfiles repository claims nothing under home."""
    folder = candidate = os.path.realpath(folder)
    while is_crawlable(candidate):
        if is_repository(candidate):
            return candidate
        candidate = os.path.dirname(candidate)
    return folder


def is_repository(folder: str) -> bool:
    marker = os.path.join(folder, ".git")
    return os.path.isfile(marker) or os.path.exists(os.path.join(marker, "HEAD"))


def git_folder(root: str) -> str:
    """Finds a checkout's own git folder: `.git`, or the one that a `.git` file points to."""
    pointer = os.fsdecode(read_if_there(f"{root}/.git")).replace("\0", "").strip().removeprefix("gitdir: ")
    return os.path.realpath(os.path.join(root, pointer or ".git"))


def shared_git_folder(root: str) -> str | None:
    """Finds the git folder that a linked worktree shares with its repository's other checkouts."""
    worktrees = os.path.dirname(git_folder(root))
    is_linked = os.path.basename(worktrees) == "worktrees" and os.path.isfile(f"{root}/.git")
    return os.path.dirname(worktrees) if is_linked else None


def main_checkout_of(root: str) -> str | None:
    """Finds the checkout that a linked worktree was made from. A bare repository has none."""
    folder, name = os.path.split(shared_git_folder(root) or "")
    return folder if name == ".git" else None


def counterparts(absolute: str, worktrees: Mapping[str, str]) -> list[str]:
    """Finds where a path in a worktree is in its main checkout. `worktrees` maps the one to the other."""
    return [main + absolute[len(each) :] for each, main in worktrees.items() if is_within(absolute, each)]


def has_worktrees(root: str) -> bool:
    """Tells whether the repository has another checkout than this one."""
    return bool(shared_git_folder(root) or glob.glob("*", root_dir=os.path.join(root, ".git/worktrees")))


def checkout_at(place: str, root: str) -> str:
    """Finds the checkout that a place inside `root` belongs to: a worktree nested there, or else `root`."""
    nested = (folder for folder in lineage_of(place) if folder != root and is_within(folder, root))
    return next(filter(shared_git_folder, nested), root)


def lineage_of(absolute: str) -> list[str]:
    """Lists a path and the folders that hold it, innermost first."""
    paths = [absolute]
    while (parent := os.path.dirname(paths[-1])) != paths[-1]:
        paths.append(parent)
    return paths


def is_crawlable(root: str) -> bool:
    """Tells whether a folder is neither the home folder nor above it."""
    return not is_within(home_folder(), root)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_in_folder(path: str, folder: str) -> bool:
    """Does as `is_within` for workspace-relative paths, where the root is empty."""
    return not folder or is_within(path, folder)


def folders_above(path: str) -> list[str]:
    """Returns `["", "a", "a/b"]` for `a/b/c.py`."""
    return ["", *(path[:index] for index, character in enumerate(path) if character == "/")]


@cache
def home_folder() -> str:
    return os.path.realpath(os.path.expanduser("~"))
