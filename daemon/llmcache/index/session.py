"""Gives one client its view of one workspace: where its paths start, and what it may be shown."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from llmcache.config import Config
from llmcache.errors import Refused
from llmcache.index.parsing import Parsed, Parser
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.phrases import join_present, labelled_list
from llmcache.workspace.access import PathTest, locate
from llmcache.workspace.policy import DENIED
from llmcache.workspace.roots import checkout_at, root_of
from llmcache.workspace.source import Source

# Room to name two or three paths that could not be indexed, with their reasons.
GAPS_CHARACTERS = 400


class Access(IntEnum):
    """How much of a file a client may be shown."""

    NONE = 0
    """Read is denied it."""
    PLACE = 1
    """Read would ask first, so it is given by path and line number alone."""
    TEXT = 2


@dataclass(eq=False)
class Session:
    """One client's view of one workspace, which is opened, and starts to index, when first used."""

    workspaces: Workspaces
    root: str
    base: str
    """Where the client's paths start, in requests and in replies."""
    report: Callable[[object], None] = lambda _: None
    """Sends an event, such as progress, to a control client."""
    access: Callable[[str], Access] | None = None
    """Judges an absolute path for an agent. A person's editor and terminal have no such limits."""
    served: dict[str, bytes] = field(default_factory=dict)
    """By absolute path, the digest of the version that the client last saw. It outlasts the session.

    A note that the client has been shown is here too, as `note ID`.
    """
    has_withheld_text: bool = False

    @classmethod
    def in_folder(
        cls,
        workspaces: Workspaces,
        folder: str,
        report: Callable[[object], None] = lambda _: None,
        path: object = None,
    ) -> "Session":
        """Makes a person's session, in the checkout that holds `path`. Its paths start at the top."""
        root = root_of(folder)
        return cls(workspaces, checkout_at(place_of(path, root), root), root, report)

    @cached_property
    def index(self) -> WorkspaceIndex:
        return self.workspaces.acquire(self.root)

    @property
    def config(self) -> Config:
        return self.workspaces.config

    @property
    def parser(self) -> Parser:
        return self.workspaces.parser

    async def fresh(self) -> str:
        """Catches up with the disk. Returns a notice for the reply if the index lacks anything."""
        unfinished = await self.index.fresh()
        gaps = [f"{self.shown(path)} ({reason})" for path, reason in self.index.gaps() if self.may_name(path)]
        return join_present(
            " ", unfinished, labelled_list("Not searched", gaps, GAPS_CHARACTERS) + "." if gaps else ""
        )

    async def admit(self, path: str, *, despite_git: PathTest = None) -> str:
        """Gives the workspace-relative form of a client's path, `` for the root. Raises Refused."""
        place = await self.index.workspace.admit(path, self.base, self.config, despite_git)
        if not self.may_name(place + "/" * self.index.workspace.is_folder(place)):
            raise Refused(self.shown(place), DENIED)
        return place

    async def existing(self, path: str, *, despite_git: PathTest = None) -> str:
        """Admits a path, and raises NotFound if nothing is there."""
        place = await self.admit(path, despite_git=despite_git)
        if not os.path.exists(self.absolute(place)):
            raise self.index.workspace.not_found(place, self.base, self.may_name)
        return place

    async def read(self, path: str, *, for_places: bool = False, despite_git: PathTest = None) -> Source:
        """Reads a file as it is on disk now. With `for_places`, the caller checks `may_show` itself."""
        place = await self.existing(path, despite_git=despite_git)
        if not for_places and self._access(place) < Access.TEXT:
            raise Refused(self.shown(place), "Read would have to ask for it, which llmcache cannot; use Read")
        return await self.index.workspace.read_admitted(place, self.base, self.config)

    async def read_indexed(self, path: str) -> Source:
        """Reads a file for its places, trusting the index's verdict on it. Call `fresh` first."""
        if path not in self.index.files or not self.may_name(path):
            return await self.read(self.absolute(path), for_places=True)
        return await self.index.workspace.read_admitted(path, self.base, self.config)

    async def parse(self, path: str, *, for_places: bool = False) -> Parsed:
        """Reads a file as `read` does, and adds the outline of those very bytes."""
        return await self.parser.parse(await self.read(path, for_places=for_places))

    def may_name(self, path: str) -> bool:
        """Tells whether a reply may hold a workspace-relative path. A folder's ends with a slash."""
        return self._access(path) >= Access.PLACE

    def may_show(self, path: str) -> bool:
        """Tells whether a reply may hold anything from inside a file, and notes when it may not."""
        access = self._access(path)
        self.has_withheld_text |= access == Access.PLACE
        return access == Access.TEXT

    def shown(self, path: str) -> str:
        """Spells a workspace-relative path as this client must give it, to us or to Read."""
        return self.index.workspace.shown(path, self.base)

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    def close(self) -> None:
        if self.__dict__.pop("index", None):
            self.workspaces.release(self.root)

    def _access(self, path: str) -> Access:
        return self.access(self.absolute(path)) if self.access else Access.TEXT


def place_of(path: object, base: str) -> str:
    """Finds what a call is about: its `path` argument if it has a usable one, and else `base`."""
    with suppress(Refused, ValueError):
        if isinstance(path, str) and path:
            return os.path.realpath(locate(path, base))
    return base
