"""Decides which repositories exchange summaries with which server, and when."""

import asyncio
import logging
from contextlib import suppress

from llmcache.errors import LlmcacheError
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.coverage import EVERYWHERE, Coverage
from llmcache.features.summaries.private_file import PrivateFile
from llmcache.features.summaries.team.exchange import TeamServer
from llmcache.features.summaries.team.membership import Membership
from llmcache.features.summaries.team.redis_store import address_of
from llmcache.features.summaries.workspace import FileSummaries
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.tasks import BackgroundJob, detached

# Lets the summaries of a busy moment go out together.
GATHER_SECONDS = 0.5
# The server gets this long to spare a call that a reader is waiting for.
BEFORE_PURCHASE_SECONDS = 0.5

log = logging.getLogger(__name__)


class Team:
    """The user's membership of a team, and the exchanges that run in the background."""

    def __init__(self, cache: SummaryCache, workspaces: Workspaces) -> None:
        self._cache, self._workspaces = cache, workspaces
        self.recorded = PrivateFile("team.json", Membership)
        self._servers: dict[str, TeamServer] = {}
        self._due: set[str] = set()
        self._exchanging = BackgroundJob(self._exchange_due)

    def membership(self, url: str = "", root: str = "") -> Membership | None:
        """Returns the recorded membership, or else config.yaml's, which is for every repository.

        A server that the user's own command names is joined for `root`, for that run. If it is the
        recorded one, the variable is merely still exported, and joins nothing more.
        """
        recorded, made = self.recorded.get(), Membership()
        if url and recorded.url and address_of(url) == address_of(recorded.url):
            return Membership(
                url, recorded.read_only and url == recorded.url, recorded.folders, recorded.scopes
            )
        if url:
            made.join(url, root)
        elif recorded.url:
            return recorded
        elif self._workspaces.config.team_url:
            made.join(self._workspaces.config.team_url, EVERYWHERE)
        return made if made.url else None

    def server(self, url: str) -> TeamServer:
        if url not in self._servers:
            self._servers[url] = TeamServer(self._cache, url)
        return self._servers[url]

    def record(self, url: str, folder: str = "", *, read_only: bool = False) -> None:
        with self.recorded.edit() as membership:
            membership.join(url, folder, read_only=read_only)

    async def fetch_before_purchase(self, path: str, version: FileSummaries) -> None:
        """Gives the server a moment to supply the summaries of a file, if its repository has joined."""
        with suppress(LlmcacheError, TimeoutError):
            membership = self.membership()
            is_joined = membership and membership.joined_folder(path, Coverage())
            if membership and is_joined and not (server := self.server(membership.url)).is_down:
                await asyncio.wait_for(server.fetch([version]), BEFORE_PURCHASE_SECONDS)

    def exchange_soon(self, root: str) -> None:
        with suppress(LlmcacheError):
            if self.membership():
                self._due.add(root)
                self._exchanging.start()

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        if not index.complete:
            detached(asyncio.to_thread(self.recorded.upgrade))
        self.exchange_soon(index.workspace.root)

    def exchange_for_all(self) -> None:
        """Starts an exchange for each workspace in use: neither a commit nor a teammate sends an event."""
        for root in filter(self._workspaces.is_in_use, self._workspaces.indexes):
            self.exchange_soon(root)

    def is_busy(self) -> bool:
        return self._exchanging.is_running

    async def _exchange_due(self) -> None:
        while self._due:
            try:
                if (index := self._workspaces.indexes.get(self._due.pop())) and (
                    membership := self.membership()
                ):
                    await self.server(membership.url).exchange(index, membership)
            except LlmcacheError as error:
                log.warning("%s", error)
            await asyncio.sleep(GATHER_SECONDS)
