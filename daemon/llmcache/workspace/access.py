"""Checks and reads the paths that clients name. There is no other way in."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress

from llmcache.config import Config
from llmcache.errors import NotFound, Refused
from llmcache.workspace.listing import Listing
from llmcache.workspace.patterns import folded
from llmcache.workspace.policy import Policy
from llmcache.workspace.roots import folders_above, is_crawlable, is_within
from llmcache.workspace.source import Source, read_source_soon

# PATH_MAX.
LONGEST_PATH = 4096

PathTest = Callable[[str], object] | None


class Workspace:
    """A folder's files and rules. A client's paths start at `base`, in requests and in errors."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.crawlable = is_crawlable(root)
        self.policy = Policy(root)
        self.listing = Listing(root)
        """The index replaces it as it refreshes."""

    async def read(self, requested: str, base: str, config: Config) -> Source:
        """Reads a file that may be served, as it is on disk now."""
        return await self.read_admitted(await self.admit(requested, base, config), base, config)

    async def read_admitted(self, path: str, base: str, config: Config) -> Source:
        try:
            return await read_source_soon(self.root, path, config.extensions)
        except NotFound:
            raise self.not_found(path, base) from None
        except Refused as refusal:
            raise Refused(self.shown(path, base), refusal.reason) from None

    async def admit(self, requested: str, base: str, config: Config, despite_git: PathTest = None) -> str:
        """Gives the workspace-relative path of a file or folder that may be served. It need not exist.

        A path that passes `despite_git` is served although git ignores it. Every other rule still holds.
        """
        named = self._locate(requested, base)
        real = os.path.realpath(named)
        if not is_within(real, self.root):
            raise Refused(requested, f"it is outside the workspace, {self.root}")
        path, listing = self._relative(real), self.listing
        is_listed = not path or listing.is_still_listed(path)
        if not is_listed:
            path = await asyncio.to_thread(self._as_on_disk, path)
        suffix = "/" if path and os.path.isdir(real) else ""
        refusal_reason = self.refusal_reason(path + suffix, config)
        if not refusal_reason and named != real and is_within(named, self.root):
            refusal_reason = self.refusal_reason(self._relative(named) + suffix, config)
        if not refusal_reason and not is_listed and not (despite_git and despite_git(path)):
            refusal_reason = await asyncio.to_thread(listing.refusal_reason, path)
        if refusal_reason:
            raise Refused(self.shown(path, base), refusal_reason)
        return path

    def refusal_reason(self, path: str, config: Config) -> str | None:
        """Gives the policy's verdict on one path, by the rules that are in its folders now."""
        self.policy.refresh(config, folders_above(path))
        return self.policy.refusal_reason(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(os.path.join(self.root, path))

    def shown(self, path: str, base: str) -> str:
        """Spells a workspace-relative path as a client must give it. A folder's slash stays."""
        if base == self.root:
            return path or "."
        return os.path.relpath(os.path.join(self.root, path), base) + "/" * path.endswith("/")

    def not_found(self, path: str, base: str, may_name: Callable[[str], bool] = bool) -> NotFound:
        name = folded(path.rpartition("/")[2])
        namesakes = {each for each in self.listing.files if folded(each.rpartition("/")[2]) == name} - {path}
        others = [each for each in namesakes if not self.policy.refusal_reason(each) and may_name(each)]
        others.sort(key=lambda other: (not folded(other).endswith(folded(path)), len(other), other))
        meant = " or ".join(self.shown(other, base) for other in others[:3])
        advice = f"Did you mean {meant}?" if others else f"Paths start at {base}."
        return NotFound(f"{self.shown(path, base)} does not exist. {advice}")

    def _locate(self, requested: str, base: str) -> str:
        """Finds a path from `base`, or else one that leads from the root into `base`, as git prints it."""
        if not requested:
            return self.root
        named, from_root = locate(requested, base), locate(requested, self.root)
        is_from_root = named != from_root and is_within(from_root, base) and not os.path.lexists(named)
        return from_root if is_from_root and os.path.lexists(from_root) else named

    def _as_on_disk(self, path: str) -> str:
        """Respells a path that the file system opens in another letter case or Unicode form."""
        true = self.root
        for name in path.split("/"):
            with suppress(OSError):
                if os.path.lexists(os.path.join(true, name)) and name not in (names := os.listdir(true)):
                    name = next((each for each in names if folded(each) == folded(name)), name)
            true = os.path.join(true, name)
        return self._relative(true)

    def _relative(self, absolute: str) -> str:
        return absolute[len(self.root) :].lstrip("/")


def locate(requested: str, base: str) -> str:
    """Makes a client's path absolute, as Read does."""
    if "\0" in requested or len(requested) > LONGEST_PATH:
        raise Refused(ascii(requested[:60]), "it is not a path")
    return os.path.normpath(os.path.join(base, os.path.expanduser(requested)))
