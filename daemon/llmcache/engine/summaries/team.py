"""Team mode: fetching summaries from a shared Redis server, and sharing those of committed files."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from llmcache.engine.core import Engine, Part, Reply, Session
from llmcache.engine.index import IndexedFile, WorkspaceIndex
from llmcache.engine.summaries.library import Library, Version
from llmcache.errors import ConfigError, LlmcacheError
from llmcache.phrases import counted, join_present
from llmcache.store.redis_connection import Unavailable, without_password
from llmcache.store.team import TeamStore
from llmcache.summaries.private_file import PrivateFile, Versioned
from llmcache.summaries.shelf import encode, entries_in
from llmcache.tasks import Chore
from llmcache.workspace.git import git
from llmcache.workspace.roots import is_repository, is_within
from llmcache.workspace.source import Source, read_source

# Lets the summaries of a busy moment go out together.
GATHER_SECONDS = 0.5
NO_TEAM = "No team is joined. Run `llmcache team join URL`."

log = logging.getLogger(__name__)


class Membership(Versioned):
    url: str = ""
    read_only: bool = False
    folders: tuple[str, ...] = ()
    """Where it was joined or pushed from. Another employer's code, or one's own, is not the team's."""


class Server:
    """One team's server. Its calls run on a thread of their own, so that a stall holds up nothing else."""

    def __init__(self, library: Library, url: str, *, read_only: bool) -> None:
        self.name = without_password(url)
        self.read_only = read_only
        self.trouble = ""
        self.is_down = False
        """It gave no answer last time. One that only refuses a write can still spare a purchase."""
        self.fetched = self.shared = 0
        """Files."""
        self._library, self._store = library, TeamStore(url)
        self._thread = ThreadPoolExecutor(1)
        self._asked: set[bytes] = set()
        self._held: set[bytes] = set()
        self._exchanging = asyncio.Lock()

    async def exchange(self, index: WorkspaceIndex, *, share: bool = True, everything: bool = False) -> int:
        """Fetches what a workspace lacks, and shares what the server lacks. Returns the files held back."""
        async with self._exchanging:
            await self.fetch((await self._library.catalogue(index)).versions.values())
            catalogue = await self._library.catalogue(index)
            folders = {name: key for name in catalogue.folders() if (key := catalogue.folder_recipe(name)[0])}
            await self._fetch_keys(list(folders.values()))
            if self.read_only or not share:
                return 0
            if everything:
                self._held.clear()
            local = self._library.shelf.get([key for key in folders.values() if key not in self._held])
            parts = [(catalogue.folders()[name], [key]) for name, key in folders.items() if key in local]
            parts += [
                ([path], version.keys.shown())
                for path, version in catalogue.versions.items()
                if version.summaries.file and version.keys.file not in self._held
            ]
            files = {path: catalogue.files[path] for paths, _ in parts for path in paths}
            file_keys = {version.keys.file for version in catalogue.versions.values()}
            committed = await asyncio.to_thread(_committed, index.workspace.root, files) if files else set()
            written = await self._share([k for paths, keys in parts if committed >= set(paths) for k in keys])
            self.shared += len(written & file_keys)
            return len(files) - len(committed)

    async def fetch(self, versions: Iterable[Version]) -> None:
        lacking = {
            each.keys.file: each.keys for each in versions if each.keys.file and not each.summaries.file
        }
        # A version that the team lacks may still have definitions that it knows. Asking once is enough.
        there = await self._call(self._store.get_many, list(lacking)) if lacking else []
        worth = [
            keys
            for keys, value in zip(lacking.values(), there, strict=True)
            if value or keys.file not in self._asked
        ]
        found = await self._fetch_keys([key for keys in worth for key in keys.shown()])
        self._asked.update(lacking)
        self.fetched += (files := len(found.keys() & lacking.keys()))
        self._library.count_reuse(sum(found.values()), team_hits=files)

    def connect_soon(self) -> None:
        """The client takes a tenth of a second to import, which can pass while files are parsed."""
        self._thread.submit(self._store.get_many, [])

    async def check(self) -> None:
        await self._call(self._store.get_many, [b""])

    async def _fetch_keys(self, keys: list[bytes]) -> dict[bytes, int]:
        """The length of each summary that has arrived."""
        keys = list(set(keys) - self._library.shelf.get(keys).keys())
        entries = await self._call(lambda: entries_in(keys, self._store.get_many(keys))) if keys else {}
        for entry in entries.values():
            entry.from_team = True
        self._held.update(entries)
        if entries:
            await self._library.keep(entries)
        return {key: len(entry.text) for key, entry in entries.items()}

    async def _share(self, keys: list[bytes]) -> set[bytes]:
        def write_what_is_missing() -> set[bytes]:
            there = entries_in(keys, self._store.get_many(keys))
            entries = self._library.shelf.get([key for key in keys if key not in there])
            self._store.put_many({key: encode(entry) for key, entry in entries.items()})
            return set(entries)

        written: set[bytes] = await self._call(write_what_is_missing) if keys else set()
        self._held.update(keys)
        return written

    async def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)
        except LlmcacheError as error:
            self.trouble, self.is_down = str(error), isinstance(error, Unavailable)
            raise
        self.trouble, self.is_down = "", False
        return result


class Team(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.membership = PrivateFile("team.json", Membership)
        self._servers: dict[tuple[str, bool], Server] = {}
        self._due: set[str] = set()
        self._exchanging = Chore(self._exchange_due)

    def server(self, url: str = "") -> Server | None:
        """The one that a user's own command names; else the one joined; else config.yaml's."""
        joined = self.membership.get()
        if not (url := url or joined.url or self.engine.config.team_url or ""):
            return None
        return self.server_at(url, read_only=joined.read_only and url == joined.url)

    def server_at(self, url: str, *, read_only: bool) -> Server:
        if (url, read_only) not in self._servers:
            self._servers[url, read_only] = Server(self.engine.part(Library), url, read_only=read_only)
        return self._servers[url, read_only]

    def shares(self, root: str, url: str = "") -> bool:
        joined = self.membership.get()
        return bool(url) or not joined.url or any(is_within(root, folder) for folder in joined.folders)

    def record(self, url: str, folders: list[str], *, read_only: bool = False) -> None:
        with self.membership.edit() as joined:
            joined.folders = tuple({*folders, *(joined.folders if joined.url == url else ())})
            joined.url, joined.read_only = url, read_only

    def exchange_soon(self, root: str) -> None:
        with suppress(LlmcacheError):
            if self.server():
                self._due.add(root)
                self._exchanging.start()

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        self.exchange_soon(index.workspace.root)

    def tidy(self) -> None:
        """A commit changes no file, and a teammate's purchase sends no event."""
        for root in self.engine.indexes:
            if self.engine.clients[root] or root in self.engine.pinned:
                self.exchange_soon(root)

    def is_busy(self) -> bool:
        return self._exchanging.is_running

    async def _exchange_due(self) -> None:
        while self._due:
            try:
                if (index := self.engine.indexes.get(self._due.pop())) and (server := self.server()):
                    await server.exchange(index, share=self.shares(index.workspace.root))
            except LlmcacheError as error:
                log.warning("%s", error)
            await asyncio.sleep(GATHER_SECONDS)


async def join_team(session: Session, *, url: str, read_only: bool = False) -> Reply:
    team = session.engine.part(Team)
    server = team.server_at(url, read_only=read_only)
    await server.check()
    folder = session.root if is_repository(session.root) else "/"
    await asyncio.to_thread(team.record, url, [] if read_only else [folder], read_only=read_only)
    where = (
        "every repository" if folder == "/" else f"{folder} (`llmcache team push` adds another repository)"
    )
    sharing = "Nothing is shared." if read_only else f"Summaries of committed files are shared from {where}."
    text = f"Joined {server.name}. {sharing} `llmcache index` fetches the team's now."
    return Reply(text, {"server": server.name, "read_only": read_only})


async def leave_team(session: Session) -> Reply:
    await asyncio.to_thread(session.engine.part(Team).record, "", [])
    if session.engine.config.team_url:
        raise ConfigError("config.yaml still names a team's server. Remove its `team_url` line to leave.")
    return Reply("Left the team. The summaries already fetched stay in use.", {"server": None})


async def push_to_team(session: Session, *, url: str = "") -> Reply:
    team = session.engine.part(Team)
    if not (server := team.server(url)):
        raise ConfigError(NO_TEAM)
    if server.read_only:
        raise ConfigError("The team was joined with --read-only. Join again without it to share.")
    before = server.shared
    session.index.require_crawlable()
    await server.check()
    if not team.shares(session.root, url):
        await asyncio.to_thread(team.record, team.membership.get().url, [session.root])
    await session.index.refresh()
    held_back = await server.exchange(session.index, everything=True)
    text = f"Shared the summaries of {counted(server.shared - before, 'file')} that {server.name} lacked."
    if held_back:
        text += f" Held back {counted(held_back, 'uncommitted file')}."
    return Reply(text, {"shared": server.shared - before, "uncommitted": held_back})


async def team_status(session: Session, *, url: str = "", check: bool = False) -> Reply:
    """Without `check`, it never waits for the server."""
    if not (server := session.engine.part(Team).server(url)):
        return Reply(NO_TEAM if check else "", {"server": None})
    if check:
        with suppress(LlmcacheError):
            await server.check()
    name = f"{server.name} (read-only)" if server.read_only else server.name
    done = f"{counted(server.fetched, 'file')} fetched and {server.shared:,} shared"
    text = f"Team: {name}; {done} since the daemon started"
    data = {"server": server.name, "read_only": server.read_only, "trouble": server.trouble}
    counts = {"fetched": server.fetched, "shared": server.shared}
    return Reply(join_present("\n  ", text, server.trouble), data | counts)


def _committed(root: str, files: dict[str, IndexedFile]) -> set[str]:
    blobs = _blobs_at_head(root)
    committed = {path for path, file in files.items() if file.digest.hex() in blobs}
    for path in files.keys() - committed if blobs else ():
        with suppress(LlmcacheError):
            source = read_source(root, path, {})
            # Under autocrlf, git holds other line ends than the disk does.
            as_git_holds_it = Source(path, source.data.replace(b"\r\n", b"\n"), None)
            if source.digest == files[path].digest and as_git_holds_it.digest.hex() in blobs:
                committed.add(path)
    return committed


def _blobs_at_head(folder: str) -> set[str]:
    """With those of submodules."""
    if not is_repository(folder) or not git(folder, "rev-parse", "--quiet", "--verify", "HEAD"):
        return set()
    blobs = set()
    for line in git(folder, "ls-tree", "-rz", "HEAD").split("\0")[:-1]:
        facts, _, path = line.partition("\t")
        _, kind, name = facts.split()
        blobs |= _blobs_at_head(os.path.join(folder, path)) if kind == "commit" else {name}
    return blobs
