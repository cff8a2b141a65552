"""Team mode: which repositories exchange summaries with which server, and the `team` commands."""

import asyncio
import logging
from contextlib import suppress

from llmcache.errors import ConfigError, LlmcacheError
from llmcache.features.summaries.cache import FileSummaries, SummaryCache
from llmcache.features.summaries.coverage import EVERYWHERE, Coverage
from llmcache.features.summaries.private_file import PrivateFile
from llmcache.features.summaries.team.exchange import ExchangeOutcome, Mode, TeamServer
from llmcache.features.summaries.team.membership import Membership
from llmcache.features.summaries.team.redis_store import address_of
from llmcache.index.session import Engine, Part, Reply, Session
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.phrases import counted, join_present, labelled_list
from llmcache.tasks import BackgroundJob, detached

# Lets the summaries of a busy moment go out together.
GATHER_SECONDS = 0.5
# The server gets this long to spare a call that a reader is waiting for.
BEFORE_PURCHASE_SECONDS = 0.5
NO_TEAM = "No team is joined. Run `llmcache team join URL`."

log = logging.getLogger(__name__)


class Team(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.recorded = PrivateFile("team.json", Membership)
        self._servers: dict[str, TeamServer] = {}
        self._due: set[str] = set()
        self._exchanging = BackgroundJob(self._exchange_due)

    def membership(self, url: str = "", root: str = "") -> Membership | None:
        """The recorded membership; else config.yaml's, which is for every repository.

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
        elif self.engine.config.team_url:
            made.join(self.engine.config.team_url, EVERYWHERE)
        return made if made.url else None

    def server(self, url: str) -> TeamServer:
        if url not in self._servers:
            self._servers[url] = TeamServer(self.engine.part(SummaryCache), url)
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

    def tidy(self) -> None:
        """A commit changes no file, and a teammate's purchase or repair sends no event."""
        for root in self.engine.indexes:
            if self.engine.clients[root] or root in self.engine.pinned:
                self.exchange_soon(root)

    def is_busy(self) -> bool:
        return self._exchanging.is_running

    async def _exchange_due(self) -> None:
        while self._due:
            try:
                if (index := self.engine.indexes.get(self._due.pop())) and (membership := self.membership()):
                    await self.server(membership.url).exchange(index, membership)
            except LlmcacheError as error:
                log.warning("%s", error)
            await asyncio.sleep(GATHER_SECONDS)


async def join_team(
    session: Session, *, url: str = "", read_only: bool = False, everywhere: bool = False
) -> Reply:
    """Joins this repository to a server, which by default is the one already in use."""
    team = session.engine.part(Team)
    if not (membership := team.membership(url)):
        raise ConfigError("Name the server: `llmcache team join URL`, or set LLMCACHE_TEAM_URL.")
    server = team.server(membership.url)
    await server.check()
    folder = EVERYWHERE if everywhere else _repository_of(session)
    await asyncio.to_thread(team.record, membership.url, folder, read_only=read_only)
    if folder:
        what = "every repository, even those cloned later" if everywhere else f"{folder} and its submodules"
        sharing = "Nothing is shared." if read_only else "Summaries of committed files are shared."
        text = f"Joined {server.name} for {what}. {sharing} `llmcache index` fetches the team's now."
    else:
        text = (
            f"Recorded {server.name}. This folder is in no repository, so none has joined: "
            f"run {_join_command(read_only)} in each of the team's."
        )
    return Reply(text, {"server": server.name, "read_only": read_only, "folder": folder or None})


async def leave_team(session: Session) -> Reply:
    await asyncio.to_thread(session.engine.part(Team).record, "")
    if session.engine.config.team_url:
        raise ConfigError("config.yaml still names a team's server. Remove its `team_url` line to leave.")
    text = (
        "Left the team. The summaries already fetched stay in use; "
        "`llmcache summaries drop --all --from team` removes them."
    )
    return Reply(text, {"server": None})


async def push_to_team(session: Session, *, url: str = "", path: str = "", replace: bool = False) -> Reply:
    """Shares what the server lacks, and joins this repository. `replace` repairs what it has."""
    team = session.engine.part(Team)
    membership = _required(team.membership(url, session.root))
    if membership.read_only:
        raise ConfigError("The team was joined with --read-only. Join again without it to share.")
    session.index.require_crawlable()
    server, recorded = team.server(membership.url), team.recorded.get()
    await server.check()
    if membership.joined_folder(session.root, Coverage()) not in membership.folders and (
        folder := _repository_of(session)
    ):
        await asyncio.to_thread(team.record, recorded.url, folder, read_only=recorded.read_only)
        membership = Membership(membership.url)
        membership.join(membership.url, folder)
    before = server.shared
    outcome = await _exchange(session, membership, "replace" if replace else "push", path)
    shared = server.shared - before
    text = join_present(
        " ",
        f"Shared the summaries of {counted(shared, 'file')} that {server.name} lacked.",
        f"Replaced or removed those of {counted(outcome.replaced, 'file')}." if replace else "",
        f"Held back {counted(outcome.uncommitted, 'uncommitted file')}." if outcome.uncommitted else "",
    )
    data = {"shared": shared, "replaced": outcome.replaced, "uncommitted": outcome.uncommitted}
    return Reply(join_present("\n", text, *remarks(outcome, membership)), data)


async def pull_from_team(session: Session, *, url: str = "", path: str = "") -> Reply:
    """Makes the copies of the team's summaries the same as the server's, even those that were dropped."""
    team = session.engine.part(Team)
    membership = _required(team.membership(url, session.root))
    session.index.require_crawlable()
    server = team.server(membership.url)
    before = server.fetched
    outcome = await _exchange(session, membership, "pull", path)
    text = f"Fetched the summaries of {counted(server.fetched - before, 'file')} from {server.name}."
    data = {"fetched": server.fetched - before, "repaired": outcome.repaired}
    return Reply(join_present("\n", text, *remarks(outcome, membership)), data)


async def team_status(session: Session, *, url: str = "", check: bool = False) -> Reply:
    """Without `check`, it never waits for the server."""
    team = session.engine.part(Team)
    if not (membership := team.membership(url, session.root)):
        return Reply(NO_TEAM if check else "", {"server": None})
    server = team.server(membership.url)
    if check:
        with suppress(LlmcacheError):
            await server.check()
    name = f"{server.name} (read-only)" if membership.read_only else server.name
    done = f"{counted(server.fetched, 'file')} fetched and {server.shared:,} shared"
    folders = sorted(membership.joined())
    names = ["every repository" if folder == EVERYWHERE else folder for folder in folders]
    is_joined = bool(membership.joined_folder(session.root, Coverage()))
    command = _join_command(membership.read_only)
    lines = [
        f"Team: {name}; {done} since the daemon started",
        labelled_list("Joined", names, 1000)
        if names
        else f"No repository has joined. Run {command} in each that should.",
        f"{session.root} has not joined. Run {command} there if it is the team's."
        if names and not is_joined and _repository_of(session)
        else "",
        server.trouble,
    ]
    data = {"server": server.name, "read_only": membership.read_only, "trouble": server.trouble}
    counts = {"fetched": server.fetched, "shared": server.shared}
    return Reply(join_present("\n  ", *lines), data | counts | {"folders": folders, "joined": is_joined})


def remarks(outcome: ExchangeOutcome, membership: Membership) -> list[str]:
    """Lines for what an exchange changed here or left undone, each with the command that bears on it."""
    lines = []
    if outcome.repaired:
        lines.append(
            f"Followed the server's changes to the summaries of {counted(outcome.repaired, 'file')}."
        )
    if outcome.kept:
        lines.append(
            f"Kept the summaries of {counted(outcome.kept, 'file')} that the server may have evicted. "
            "`llmcache team push` restores them, and `llmcache team pull` removes them here."
        )
    if outcome.refused:
        lines.append(
            f"Did not fetch the dropped summaries of {counted(outcome.refused, 'file')}. "
            "`llmcache team pull` takes them back."
        )
    if repositories := list(filter(None, outcome.left_out)):
        lines.append(
            f"{labelled_list('Not joined, so neither fetched nor shared', repositories, 1000)}. "
            f"Run {_join_command(membership.read_only)} in each that is the team's."
        )
    if "" in outcome.left_out:
        lines.append("Files outside any repository are fetched only after `llmcache team join --all`.")
    return lines


async def _exchange(session: Session, membership: Membership, mode: Mode, path: str) -> ExchangeOutcome:
    place = await session.existing(path) if path else ""
    await session.index.refresh()
    server = session.engine.part(Team).server(membership.url)
    return await server.exchange(session.index, membership, mode, place=place, share=mode != "pull")


def _required(membership: Membership | None) -> Membership:
    if not membership:
        raise ConfigError(NO_TEAM)
    return membership


def _repository_of(session: Session) -> str:
    """The folder that joins for a session: its checkout, or `` outside any repository."""
    checkout = Coverage().checkout(session.root)
    return checkout.top if checkout else ""


def _join_command(read_only: bool) -> str:
    return f"`llmcache team join{' --read-only' * read_only}`"
