"""Implements the `team` commands, and the exchanges that `index` makes."""

import asyncio
from contextlib import suppress

from llmcache.errors import ConfigError, LlmcacheError
from llmcache.features.summaries.coverage import EVERYWHERE, Coverage
from llmcache.features.summaries.team.exchange import ExchangeOutcome, Mode
from llmcache.features.summaries.team.membership import Membership
from llmcache.features.summaries.team.service import Team
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import counted, join_present, labelled_list

NO_TEAM = "No team is joined. Run `llmcache team join URL`."


async def join_team(
    team: Team, session: Session, *, url: str = "", read_only: bool = False, everywhere: bool = False
) -> Reply[object]:
    """Joins this repository to a server, which by default is the one already in use."""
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


async def leave_team(team: Team, session: Session) -> Reply[object]:
    await asyncio.to_thread(team.record, "")
    if session.config.team_url:
        raise ConfigError("config.yaml still names a team's server. Remove its `team_url` line to leave.")
    text = (
        "Left the team. The summaries already fetched stay in use; "
        "`llmcache summaries drop --all --from team` removes them."
    )
    return Reply(text, {"server": None})


async def push_to_team(
    team: Team, session: Session, *, url: str = "", path: str = "", replace: bool = False
) -> Reply[object]:
    """Shares what the server lacks, and joins this repository. `replace` repairs what it has."""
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
    outcome = await _exchange(team, session, membership, "replace" if replace else "push", path)
    shared = server.shared - before
    text = join_present(
        " ",
        f"Shared the summaries of {counted(shared, 'file')} that {server.name} lacked.",
        f"Replaced or removed those of {counted(outcome.replaced, 'file')}." if replace else "",
        f"Held back {counted(outcome.uncommitted, 'uncommitted file')}." if outcome.uncommitted else "",
    )
    data = {"shared": shared, "replaced": outcome.replaced, "uncommitted": outcome.uncommitted}
    return Reply(join_present("\n", text, *_remarks(outcome, membership)), data)


async def pull_from_team(team: Team, session: Session, *, url: str = "", path: str = "") -> Reply[object]:
    """Makes the copies of the team's summaries the same as the server's, even those that were dropped."""
    membership = _required(team.membership(url, session.root))
    session.index.require_crawlable()
    server = team.server(membership.url)
    before = server.fetched
    outcome = await _exchange(team, session, membership, "pull", path)
    text = f"Fetched the summaries of {counted(server.fetched - before, 'file')} from {server.name}."
    data = {"fetched": server.fetched - before, "repaired": outcome.repaired}
    return Reply(join_present("\n", text, *_remarks(outcome, membership)), data)


async def team_status(team: Team, session: Session, *, url: str = "", check: bool = False) -> Reply[object]:
    """Says which repositories have joined, and how the server is. It asks the server only with `check`."""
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


TEAM_COMMANDS = (join_team, leave_team, push_to_team, pull_from_team, team_status)


class IndexExchanges:
    """One `index`'s exchanges with the team: before it buys, and after."""

    def __init__(self, team: Team, session: Session, membership: Membership, *, share: bool) -> None:
        self.outcome = ExchangeOutcome()
        self._session, self._membership, self._share = session, membership, share
        self._server = server = team.server(membership.url)
        self._before = (server.fetched, server.shared)

    async def exchange(self, mode: Mode) -> Reply[object]:
        """Makes one more exchange, and reports on all of them so far."""
        server, earlier = self._server, self.outcome
        with suppress(LlmcacheError):
            self.outcome = await server.exchange(
                self._session.index, self._membership, mode, share=self._share
            )
            self.outcome.repaired += earlier.repaired
            self.outcome.kept = max(self.outcome.kept, earlier.kept)
        fetched, shared = server.fetched - self._before[0], server.shared - self._before[1]
        text = f"Team: fetched the summaries of {counted(fetched, 'file')}, and shared {shared:,}."
        lines = [join_present(" ", text, server.trouble), *_remarks(self.outcome, self._membership)]
        return Reply("\n  ".join(lines), {"fetched": fetched, "shared": shared, "trouble": server.trouble})


def _remarks(outcome: ExchangeOutcome, membership: Membership) -> list[str]:
    """Words what an exchange changed here or left undone, each with the command that bears on it."""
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


async def _exchange(
    team: Team, session: Session, membership: Membership, mode: Mode, path: str
) -> ExchangeOutcome:
    place = await session.existing(path) if path else ""
    await session.index.refresh()
    server = team.server(membership.url)
    return await server.exchange(session.index, membership, mode, place=place, share=mode != "pull")


def _required(membership: Membership | None) -> Membership:
    if not membership:
        raise ConfigError(NO_TEAM)
    return membership


def _repository_of(session: Session) -> str:
    """Returns the folder that joins for a session: its checkout, or `` outside any repository."""
    checkout = Coverage().checkout(session.root)
    return checkout.top if checkout else ""


def _join_command(read_only: bool) -> str:
    return f"`llmcache team join{' --read-only' * read_only}`"
