"""Offers summaries to the other features, and buys a missing one where a reader is waiting."""

import asyncio
import os
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass

from llmcache.errors import LlmcacheError
from llmcache.features.references.links import LinkService
from llmcache.features.summaries.after_edits import EditFollower
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.team.service import Team
from llmcache.features.summaries.writer import PurchaseOptions, SummaryWriter
from llmcache.index.parsing import Parsed
from llmcache.index.session import Session
from llmcache.model import Summaries
from llmcache.tasks import detached
from llmcache.workspace.notebooks import is_notebook
from llmcache.workspace.roots import is_in_folder


@dataclass
class SummaryService:
    """The parts of the summaries feature, and what takes several of them."""

    cache: SummaryCache
    writer: SummaryWriter
    follower: EditFollower
    team: Team
    links: LinkService

    async def of_file(self, session: Session, parsed: Parsed) -> Summaries:
        """Returns a file's summaries. Where they are on, it waits a few seconds for missing ones."""
        summaries = self.cache.stored(parsed, hit=True)
        if summaries.file or is_notebook(parsed.source.path) or not self._is_on(session, parsed.source.path):
            return summaries
        if self.cache.of_text(parsed).keys.file:
            self.cache.unwritten_use.misses += 1
            await _wait_briefly(session, self.writer.write_file(session.root, parsed, PurchaseOptions()))
        return self.cache.stored(parsed)

    async def write_folder_if_on(self, session: Session, folder: str) -> None:
        """Waits a few seconds for a folder's summary, where summaries are on and it may be shown."""
        if self._is_on(session, folder) and session.may_show(f"{folder}/".lstrip("/")):
            await _wait_briefly(session, self.writer.write_folder(session.index, folder))

    async def write_now(self, session: Session, path: str) -> str:
        """Summarises one file at the user's request, and returns its summary."""
        parsed = await session.parse(path)
        self.writer.clear_backoff()
        await self.writer.write_file(session.root, parsed, PurchaseOptions())
        if summary := self.cache.stored(parsed).file:
            return summary
        raise LlmcacheError(f"{parsed.source.path} needs no summary: it is generated, or next to empty.")

    async def lacking(self, session: Session, folder: str) -> list[str]:
        """Lists the indexed files in a folder that have no summary, the most important first."""
        known, links = await self.cache.of_workspace(session.index), self.links.of(session.index)
        paths = [path for path in known.worth_buying() if is_in_folder(path, folder)]
        paths = [path for path in paths if not known.by_path[path].summaries.file]
        if len(paths) > 1:
            await links.settled()
        return links.most_important(paths, len(paths))

    def _is_on(self, session: Session, path: str) -> bool:
        with suppress(LlmcacheError):  # `status` reports a damaged file
            return bool(self.writer.consent.get().grant(os.path.join(session.root, path)))
        return False


async def _wait_briefly(session: Session, work: Coroutine[object, object, None]) -> None:
    """Waits a few seconds for a purchase, which then goes on by itself. If it fails, `status` says why."""
    await asyncio.wait([detached(work)], timeout=session.config.summary_wait_seconds)
