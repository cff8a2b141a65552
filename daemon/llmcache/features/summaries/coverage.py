"""Decides what an opt-in for a folder covers: its repository, with submodules and worktrees, and no other.

Summaries and team mode both ask here. It reads git's own small files and never runs git, so that one
path can be checked on the event loop.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from llmcache.workspace.roots import git_folder, is_crawlable, is_within, main_checkout_of, shared_git_folder
from llmcache.workspace.small_files import read_if_there

EVERYWHERE = "/"
_NO_REPOSITORY = frozenset({"none"})


class CoveredRepositories(Struct, frozen=True):
    """The repositories that an opt-in was given for."""

    marks: frozenset[str]
    worktrees_elsewhere: bool = True
    """Whether their worktrees count even outside the folder, which the first release did not ask about."""


@dataclass
class Checkout:
    """A folder that holds `.git`, even if a clone has only just begun to fill it."""

    top: str
    outer: "Checkout | None"

    @cached_property
    def marks(self) -> frozenset[str]:
        """Returns digests of which at least one outlasts a change of remote, or a new clone.

        A path cannot tell a repository from the next one there, nor can an inode, which is reused at once.
        """
        facts = [f"origin {self._origin}"] if self._origin else []
        with suppress(OSError):
            # Git writes this file when it makes a repository, and never again.
            facts.append(f"made {os.stat(f'{self._common_folder}/description').st_mtime_ns}")
        with suppress(OSError):
            facts = facts or [f"inode {os.stat(self._common_folder).st_ino}"]
        texts = (os.fsencode(f"{self._common_folder}\n{fact}") for fact in facts)
        return frozenset(hashlib.sha256(text).hexdigest()[:16] for text in texts)

    @cached_property
    def lineage(self) -> list["Checkout"]:
        """Lists this checkout, the one of which it is a submodule, and so on."""
        return [self, *self.outer.lineage] if self.outer and self._is_submodule_of(self.outer) else [self]

    @cached_property
    def main_top(self) -> str:
        return main_checkout_of(self.top) or self.top

    def _is_submodule_of(self, outer: "Checkout") -> bool:
        if is_within(self._common_folder, f"{git_folder(outer.top)}/modules"):
            return True
        # `git submodule add` leaves the .git folder of an existing clone where it is. A mere gitlink is
        # no submodule, and neither is whatever a .gitmodules names but the user never registered.
        paths = _settings(f"{outer.top}/.gitmodules", "submodule", "path")
        urls = _settings(f"{outer._common_folder}/config", "submodule", "url")
        return any(
            os.path.normpath(os.path.join(outer.top, paths[name])) == self.top
            and _bare_url(self._origin) in ("", _bare_url(urls[name]))
            for name in paths.keys() & urls.keys()
        )

    @cached_property
    def _common_folder(self) -> str:
        """Finds the git folder that all of a repository's worktrees share."""
        return shared_git_folder(self.top) or git_folder(self.top)

    @cached_property
    def _origin(self) -> str:
        """Returns the first remote's URL, since a clone can give it any name."""
        return next(iter(_settings(f"{self._common_folder}/config", "remote", "url").values()), "")


class Coverage:
    """Finds the checkouts of absolute paths. It remembers what it found, so make one for each task."""

    def __init__(self) -> None:
        self._checkouts: dict[str, Checkout | None] = {}

    def deciding_folder(self, path: str, choices: Mapping[str, object]) -> str:
        """Finds the innermost folder, if any, that holds a path and has a choice. None means off.

        A linked worktree with no choice of its own follows the same path in the main checkout.
        """
        own = _innermost(path, choices)
        if own and choices[own] is None:
            return own
        worktree = self._worktree(path) if choices else None
        if not worktree or is_within(own, worktree.top):
            return own
        return _innermost(self.in_main_checkout(path), choices) or own

    def covers(self, folder: str, scope: CoveredRepositories | None, path: str) -> bool:
        """Tells whether the opt-in of a path's deciding folder was given for its repository."""
        if folder == EVERYWHERE:
            return True
        scope, checkout = scope or self.assumed_scope(folder), self.checkout(path)
        marks = [each.marks for each in checkout.lineage] if checkout else [_NO_REPOSITORY]
        is_in_reach = scope.worktrees_elsewhere or is_within(path, folder)
        return is_in_reach and any(each & scope.marks for each in marks)

    def scope(self, folders: Iterable[str]) -> CoveredRepositories:
        """Identifies the repositories that hold these folders now."""
        checkouts = map(self.checkout, folders)
        return CoveredRepositories(
            frozenset().union(*(each.marks if each else _NO_REPOSITORY for each in checkouts))
        )

    def assumed_scope(self, folder: str) -> CoveredRepositories:
        """Makes a scope for an opt-in from the first release, which recorded only the folder."""
        return CoveredRepositories(self.scope([folder]).marks, worktrees_elsewhere=False)

    def repository(self, path: str) -> str:
        """Finds the top of any repository that holds a path, itself or through submodules."""
        checkout = self.checkout(path)
        return checkout.lineage[-1].top if checkout else ""

    def in_main_checkout(self, path: str) -> str:
        """Maps a path in a linked worktree to the main checkout."""
        worktree = self._worktree(path)
        return worktree.main_top + path.removeprefix(worktree.top) if worktree else path

    def checkout(self, path: str) -> Checkout | None:
        """Finds the innermost checkout around a path. A dotfiles repository claims nothing."""
        unknown = []
        while path not in self._checkouts and is_crawlable(path):
            unknown.append(path)
            path = os.path.dirname(path)
        found = self._checkouts.get(path)
        for each in reversed(unknown):
            found = Checkout(each, found) if os.path.lexists(f"{each}/.git") else found
            self._checkouts[each] = found
        return found

    def _worktree(self, path: str) -> Checkout | None:
        checkout = self.checkout(path)
        return checkout and next((each for each in checkout.lineage if each.main_top != each.top), None)


def _innermost(path: str, folders: Iterable[str]) -> str:
    return max((folder for folder in folders if is_within(path, folder)), key=len, default="")


def _settings(file: str, section: str, name: str) -> dict[str, str]:
    """Reads one setting of each `[section "…"]` in a git config file, by the quoted name."""
    found, subsection = {}, None
    for line in map(str.strip, os.fsdecode(read_if_there(file)).replace("\0", "").split("\n")):
        key, _, value = line.partition("=")
        if line.startswith("["):
            heading = re.match(rf'\[{section} "(.*)"\]', line)
            subsection = heading and heading[1]
        elif subsection and key.strip().lower() == name:
            found[subsection] = value.strip().strip('"')
    return found


def _bare_url(url: str) -> str:
    return url.rstrip("/").removesuffix(".git").rstrip("/")
