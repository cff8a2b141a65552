"""Resolves names through the files as they are on disk now, whether indexed yet or not."""

import os
from contextlib import suppress
from functools import partial

from llmcache.errors import LlmcacheError
from llmcache.features.references.imports import Locator
from llmcache.features.references.links import KEPT_FILES, OpenFile, WorkspaceLinks, files_defining
from llmcache.features.references.resolution import Resolver
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.syntax.languages import language_for


class DiskResolver(Resolver):
    """The resolver of one query."""

    def __init__(self, session: Session, links: WorkspaceLinks, start: Parsed | None = None) -> None:
        """Takes `start` in place of its file, so that it may be unsaved text."""
        self._session, self.links = session, links
        self._loaded: dict[str, OpenFile | None] = {start.source.path: OpenFile(start)} if start else {}
        exists = partial(_is_on_disk, session.root)
        super().__init__(Locator(exists, self.links.graph.folders_by_name, self.links.manifests))

    async def open(self, path: str) -> OpenFile | None:
        """Reads and parses a file. Returns None if it is gone, is not served or has no outline."""
        if path in self._loaded:
            return self._loaded[path]
        with suppress(LlmcacheError):
            return OpenFile(await self._session.parse(self._session.absolute(path), for_places=True))
        return None

    async def _load(self, path: str) -> OpenFile | None:
        """Opens a file and keeps it, so that names resolve through the same text for the whole query."""
        file = self._loaded[path] = await self.open(path)
        return file

    async def _defining(self, name: str, folder: str) -> list[str]:
        if self.links.search:
            return files_defining(self.links.search, name, folder)
        session, paths = self._session, []
        # Until there is an index, a package is small enough to read.
        with suppress(OSError):
            for entry in sorted(os.listdir(f"{session.root}/{folder}"))[:KEPT_FILES] if folder else ():
                path = folder.lstrip("/") + entry
                with suppress(LlmcacheError):
                    source = language_for(path) and await session.read(
                        session.absolute(path), for_places=True
                    )
                    if source and name.encode() in source.data:
                        paths.append(path)
        return paths


def _is_on_disk(root: str, path: str) -> bool:
    return os.path.isdir(f"{root}/{path}") if path.endswith("/") else os.path.isfile(f"{root}/{path}")
