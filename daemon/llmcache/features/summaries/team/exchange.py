"""Exchanges a workspace's summaries with one team's server."""

import asyncio
import time
from collections.abc import Callable, Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Literal, TypeVar
from weakref import WeakKeyDictionary

from llmcache.errors import LlmcacheError
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.coverage import Coverage
from llmcache.features.summaries.keys import SummaryKeys
from llmcache.features.summaries.team.membership import Membership
from llmcache.features.summaries.team.redis_store import BATCH, TeamStore
from llmcache.features.summaries.team.sharing import Fetched, Sharing
from llmcache.features.summaries.workspace import FileSummaries, WorkspaceSummaries
from llmcache.index.workspace_index import IndexedFile, WorkspaceIndex
from llmcache.store.redis_connection import RedisUnavailable, without_password
from llmcache.workspace.git import git
from llmcache.workspace.roots import is_in_folder, is_repository
from llmcache.workspace.source import Source, read_source

# A little under the minute between exchanges, each of which compares one batch of keys with the server.
COMPARE_SECONDS = 50

Result = TypeVar("Result")
Mode = Literal["background", "index", "pull", "push", "replace"]


@dataclass
class ExchangeOutcome:
    """What one exchange did and left undone. It counts files."""

    repaired: int = 0
    """Their summaries were changed here, to follow the server."""
    replaced: int = 0
    """Their summaries were changed on the server."""
    kept: int = 0
    """The server no longer has their summaries, but may only have lost them."""
    refused: int = 0
    """The server's summaries of them were dropped here."""
    uncommitted: int = 0
    left_out: list[str] = field(default_factory=list)
    """The repositories that have not joined; `` for files outside any."""


@dataclass
class _Comparison:
    """How far a workspace's summaries have been compared with the server's."""

    latest_repair: bytes | None
    time: float
    position: int = 0


class TeamServer:
    """One team's server. Its calls run on a thread of their own, so that a stall holds up nothing else."""

    def __init__(self, summaries: SummaryCache, url: str) -> None:
        self.name = without_password(url)
        self.trouble = ""
        self.is_down = False
        """It gave no answer last time. One that only refuses a write can still spare a purchase."""
        self.fetched = self.shared = 0
        """They count files."""
        self._cache, self._store = summaries, TeamStore(url)
        self._sharing = Sharing(summaries.store, self._store)
        self._thread = ThreadPoolExecutor(1)
        self._asked: set[bytes] = set()
        self._held: set[bytes] = set()
        """Keys that need no sharing, until their summary changes here."""
        summaries.listeners.append(self._held.difference_update)
        self._comparisons: WeakKeyDictionary[WorkspaceIndex, _Comparison] = WeakKeyDictionary()
        self._exchanging = asyncio.Lock()

    async def exchange(
        self,
        index: WorkspaceIndex,
        membership: Membership,
        mode: Mode = "background",
        *,
        place: str = "",
        share: bool = True,
    ) -> ExchangeOutcome:
        """Follows repairs, fetches what is lacking and shares what is new, for the files that have joined."""
        async with self._exchanging:
            known = await self._cache.of_workspace(index)
            paths = [path for path in known.by_path if is_in_folder(path, place)]
            joined, left_out = await asyncio.to_thread(_joined, index.workspace.root, paths, membership)
            outcome = ExchangeOutcome(left_out=left_out)
            if not joined:
                return outcome
            await self._follow_repairs(index, _Selection(known, joined, place), mode, outcome)
            selection = _Selection(await self._cache.of_workspace(index), joined, place)
            outcome.refused = await self.fetch(selection.versions.values())
            selection = _Selection(await self._cache.of_workspace(index), joined, place)
            await self._fetch_lacking(list(selection.folders))
            if share and not membership.read_only:
                sharing = {path: folder for path, folder in joined.items() if folder in membership.folders}
                await self._share(index, _Selection(selection.known, sharing, place), mode, outcome)
            return outcome

    async def fetch(self, versions: Iterable[FileSummaries]) -> int:
        """Fetches for the versions that have no summary. Returns how many were refused, as dropped here."""
        lacking = {
            each.keys.file: each.keys for each in versions if each.keys.file and not each.summaries.file
        }
        offers = await self._call(partial(self._sharing.on_offer, list(lacking))) if lacking else {}
        # A version that the team lacks may still have definitions that it knows. Asking once is enough.
        worth = [keys for key, keys in lacking.items() if offers.get(key) or key not in self._asked]
        arrived = await self._fetch_lacking([key for keys in worth for key in keys.shown()])
        self._asked.update(lacking)
        self._count(arrived, lacking.keys())
        return list(offers.values()).count(False)

    async def check(self) -> None:
        await self._call(self._store.latest_repair)

    async def _follow_repairs(
        self, index: WorkspaceIndex, selection: "_Selection", mode: Mode, outcome: ExchangeOutcome
    ) -> None:
        """Compares stored summaries with the server's.

        It takes all of them at first, for a command, and after a teammate's repair. A change made by hand
        is not announced, so otherwise it takes one batch a minute, in turn.
        """
        latest, last = await self._call(self._store.latest_repair), self._comparisons.get(index)
        is_routine = mode == "background" and last is not None and last.latest_repair == latest
        if is_routine and last and time.monotonic() < last.time + COMPARE_SECONDS:
            return
        files = [
            version.keys
            for version in selection.versions.values()
            if version.summaries.file or version.summaries.symbols or mode == "pull"
        ]
        keys = [key for each in files for key in each.shown()] + list(selection.folders)
        start = last.position if is_routine and last and last.position < len(keys) else 0
        end, kept, repaired = start + BATCH if is_routine else len(keys), set(), set()
        for first in range(start, end, BATCH):
            fetched = await self._fetch(keys[first : first + BATCH], mirror=mode == "pull")
            self._count(fetched.arrived, (each.file for each in files))
            kept |= fetched.kept
            repaired |= fetched.repaired
            # The copy that the next edit would build on must go with the line itself.
            if stale := [each.remainder for each in files if each.file in fetched.repaired]:
                await self._cache.store.write(self._cache.store.drop, stale)
        outcome.repaired, outcome.kept = _files_among(files, repaired), _files_among(files, kept)
        if not selection.place:
            self._comparisons[index] = _Comparison(latest, time.monotonic(), end)

    async def _share(
        self, index: WorkspaceIndex, selection: "_Selection", mode: Mode, outcome: ExchangeOutcome
    ) -> None:
        restore, overwrite = mode in ("push", "replace"), mode == "replace"
        held = set() if restore else self._held
        stored = self._cache.store.records([key for key in selection.folders if key not in held])
        groups = [(selection.folders[key], [key]) for key in stored]
        groups += [
            ([path], version.keys.shown())
            for path, version in selection.versions.items()
            if (version.summaries.file or overwrite) and not held.issuperset(version.keys.shown())
        ]
        if not (files := {path: selection.files[path] for paths, _ in groups for path in paths}):
            return
        committed = await asyncio.to_thread(_committed, index.workspace.root, files)
        keys = [key for paths, keys in groups if committed >= set(paths) for key in keys]
        share = partial(self._sharing.share, keys, restore=restore, overwrite=overwrite)
        # Held first, so that a summary which changes meanwhile is shared the next time.
        self._held.update(keys)
        try:
            written = await self._call(share) if keys else {}
        except LlmcacheError:
            self._held.difference_update(keys)
            raise
        versions = [version.keys for version in selection.versions.values()]
        summarised = {version.keys.file for version in selection.versions.values() if version.summaries.file}
        self.shared += sum(written.get(key) is False for key in summarised)
        outcome.replaced = _files_among(versions, {key for key, was_there in written.items() if was_there})
        outcome.uncommitted = len(files) - len(committed)

    async def _fetch_lacking(self, keys: list[bytes]) -> dict[bytes, int]:
        return (await self._fetch(list(set(keys) - self._cache.store.get(keys).keys()))).arrived

    async def _fetch(self, keys: list[bytes], *, mirror: bool = False) -> Fetched:
        fetched = await self._call(partial(self._sharing.fetch, keys, mirror=mirror)) if keys else Fetched()
        self._held.update(fetched.arrived)
        return fetched

    def _count(self, arrived: dict[bytes, int], file_keys: Iterable[bytes]) -> None:
        if arrived:
            self.fetched += (files := len(arrived.keys() & file_keys))
            self._cache.count_reuse(sum(arrived.values()), team_hits=files)

    async def _call(self, function: Callable[[], Result]) -> Result:
        try:
            result = await asyncio.get_running_loop().run_in_executor(self._thread, function)
        except LlmcacheError as error:
            self.trouble, self.is_down = str(error), isinstance(error, RedisUnavailable)
            raise
        self.trouble, self.is_down = "", False
        return result


class _Selection:
    """Some of a known's files, and the folders whose summaries are made from those alone."""

    def __init__(self, known: WorkspaceSummaries, paths: Container[str], place: str) -> None:
        self.known, self.place, self.files = known, place, known.files
        self.versions = {path: version for path, version in known.by_path.items() if path in paths}

    @cached_property
    def folders(self) -> dict[bytes, list[str]]:
        """Lists the files behind each folder's key."""
        members = self.known.folders
        return {
            key: members[name]
            for name, key in self.known.folder_keys(self.place).items()
            if all(path in self.versions for path in members[name])
        }


def _files_among(files: Iterable[SummaryKeys], keys: set[bytes]) -> int:
    return sum(not keys.isdisjoint(each.shown()) for each in files) if keys else 0


def _joined(root: str, paths: list[str], membership: Membership) -> tuple[dict[str, str], list[str]]:
    """Finds the folder through which each file has joined, and the repositories of those that have not."""
    coverage, joined, left_out = Coverage(), {}, set()
    joined_folder = cache(lambda folder: membership.joined_folder(folder, coverage))
    for path in paths:
        folder = f"{root}/{path}".rpartition("/")[0]
        if through := joined_folder(folder):
            joined[path] = through
        else:
            left_out.add(coverage.repository(folder))
    return joined, sorted(left_out)


def _committed(root: str, files: dict[str, IndexedFile]) -> set[str]:
    """Picks the files whose content is in the HEAD of their own checkout."""
    coverage, blobs_at_head, committed = Coverage(), cache(_blobs_at_head), set()
    for path, file in files.items():
        checkout = coverage.checkout(f"{root}/{path}".rpartition("/")[0])
        blobs = blobs_at_head(checkout.top) if checkout else set()
        if file.digest.hex() in blobs:
            committed.add(path)
        elif blobs:
            with suppress(LlmcacheError):
                source = read_source(root, path, {})
                # Under autocrlf, git holds other line ends than the disk does.
                as_git_holds_it = Source(path, source.data.replace(b"\r\n", b"\n"), None)
                if source.digest == file.digest and as_git_holds_it.digest.hex() in blobs:
                    committed.add(path)
    return committed


def _blobs_at_head(top: str) -> set[str]:
    if not is_repository(top) or not git(top, "rev-parse", "--quiet", "--verify", "HEAD"):
        return set()
    return {line.split(maxsplit=3)[2] for line in git(top, "ls-tree", "-rz", "HEAD").split("\0")[:-1]}
