"""One query's view of the workspace: files as they are on disk now, whether indexed yet or not."""

import os
from contextlib import suppress
from functools import partial

from llmcache.engine.core import Session
from llmcache.engine.links.graph import KEPT_FILES, OpenFile, files_defining, links_of
from llmcache.engine.parsing import Parsed
from llmcache.errors import LlmcacheError
from llmcache.search.imports import Locator
from llmcache.search.resolution import Resolver
from llmcache.syntax.languages import language_for
from llmcache.workspace.stamps import UNPROVEN, stamp_of


class Reader(Resolver):
    def __init__(self, session: Session, start: Parsed | None = None) -> None:
        """`start` stands in for its file, and may be unsaved."""
        self._session, self.links = session, links_of(session)
        self._loaded: dict[str, OpenFile | None] = {start.source.path: OpenFile(start)} if start else {}
        session.index.workspace.policy.refresh(session.engine.config)
        exists = partial(_is_on_disk, session.root)
        super().__init__(Locator(exists, self.links.graph.homes, self.links.manifests))

    async def open(self, path: str) -> OpenFile | None:
        """None for a file that is gone, is not served or has no outline."""
        if path in self._loaded:
            return self._loaded[path]
        index, kept = self._session.index, self.links.open_files
        stamp, file = stamp_of(f"{self._session.root}/{path}"), kept.get(path)
        is_served = path in index.files and not index.workspace.policy.objection(path)
        if not (file and is_served and file.stamp == stamp != UNPROVEN):
            try:
                file = kept[path] = OpenFile(await self._session.parse(path), stamp)
            except LlmcacheError:
                return None
        return file

    async def _load(self, path: str) -> OpenFile | None:
        """What names resolve through stays the same for the whole query."""
        file = self._loaded[path] = await self.open(path)
        return file

    async def _defining(self, name: str, folder: str) -> list[str]:
        if self.links.search:
            return files_defining(self.links.search, name, folder)
        paths = []
        # Until there is an index, a package is small enough to read.
        with suppress(OSError):
            for entry in sorted(os.listdir(f"{self._session.root}/{folder}"))[:KEPT_FILES] if folder else ():
                path = folder.lstrip("/") + entry
                with suppress(LlmcacheError):
                    if language_for(path) and name.encode() in (await self._session.read(path)).data:
                        paths.append(path)
        return paths


def _is_on_disk(root: str, path: str) -> bool:
    return os.path.isdir(f"{root}/{path}") if path.endswith("/") else os.path.isfile(f"{root}/{path}")
