"""Buying the summaries that are missing: once each, where the user has agreed, and after a file is quiet."""

import asyncio
import fcntl
import logging
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from llmcache.errors import ConfigError, LlmcacheError, StoreError
from llmcache.features.summaries.cache import SummaryCache, is_own
from llmcache.features.summaries.consent import CallTerms, consent_file
from llmcache.features.summaries.coverage import Coverage
from llmcache.features.summaries.keys import SummaryKeys
from llmcache.features.summaries.provider import prompts
from llmcache.features.summaries.provider.calls import ModelCaller, ProviderFailed, TooLong
from llmcache.features.summaries.provider.endpoints import Provider
from llmcache.features.summaries.provider.prompts import Request, Unusable
from llmcache.features.summaries.spending import DaySpend
from llmcache.features.summaries.store import StoredSummary
from llmcache.features.summaries.team.commands import Team
from llmcache.index.parsing import Parsed
from llmcache.index.session import Engine, Part
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.model import Summaries
from llmcache.tasks import BackgroundJob, detached
from llmcache.workers.launch import Program
from llmcache.workers.pool import Worker
from llmcache.workspace.git import git
from llmcache.workspace.roots import is_repository

# Within the lowest tier's rate limit, at the seconds that a call takes.
USUAL_WORKERS = 4
# How long a failing provider, and a file whose reply was unusable, are left alone. `index` tries at once.
PROVIDER_PAUSE_SECONDS, FILE_PAUSE_SECONDS = 300, 3600
# So many unusable replies in a row are the provider's fault, and not the files'.
MOST_UNUSABLE = 5
# A request that is too long is halved down to this, which any model's window holds.
SMALLEST_REQUEST = 3000
LOCK_POLL_SECONDS = 0.05
_GIT_OPERATIONS = "index.lock MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply"

log = logging.getLogger(__name__)


@dataclass
class PurchaseOptions:
    """What one command asks for beyond the recorded terms, and what it has cost."""

    model: str | None = None
    cap: float | None = None
    ask_team: bool = True
    bill: DaySpend = field(default_factory=DaySpend)


class SummaryWriter(Part):
    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self.consent = consent_file()
        self.masking = Worker(Program("llmcache.features.summaries.masking.worker"))
        self.trouble = ""
        """Why the latest purchase failed."""
        self.jobs: dict[bytes, asyncio.Task[None]] = {}
        self.changed: dict[tuple[str, str], float] = {}
        """When each root's file last changed, until it has been summarised."""
        self._library, self._team = engine.part(SummaryCache), engine.part(Team)
        self._caller = ModelCaller(self._library.ledger)
        self._paused: dict[Provider | bytes, tuple[float, LlmcacheError]] = {}
        self._unusable = 0
        self._following = BackgroundJob(self._follow_changes)

    def terms(self, path: str, order: PurchaseOptions) -> CallTerms:
        """For an absolute path. Raises unless it may be sent now."""
        if not (terms := self.consent.get().terms(path, self.engine.config)):
            where = Coverage().repository(path) or "its folder"
            raise ConfigError(
                f"Summaries are off for {path}. `llmcache summaries on` in {where} turns them on."
            )
        self._raise_if_paused(terms.provider)
        return replace(
            terms, model=order.model or terms.model, cap=terms.cap if order.cap is None else order.cap
        )

    def clear_backoff(self) -> None:
        self._paused.clear()
        self._unusable, self.trouble = 0, ""
        self._library.announce()

    async def write_file(self, root: str, parsed: Parsed, order: PurchaseOptions) -> None:
        """Cancelling it leaves the purchase to finish, so that nothing paid for is lost."""
        version, path = self._library.version(parsed), os.path.join(root, parsed.source.path)
        if version.keys.file and not version.summaries.file and parsed.source.saved:
            await self._once(
                version.keys.file, root, path, order, lambda: self._buy_file(path, parsed, order)
            )

    async def write_files(
        self,
        index: WorkspaceIndex,
        paths: Iterable[str],
        order: PurchaseOptions,
        workers: int = USUAL_WORKERS,
        on_done: Callable[[str, LlmcacheError | None], None] = lambda *_: None,
    ) -> None:
        queue, root = iter(paths), index.workspace.root

        async def work() -> None:
            for path in queue:
                try:
                    self.terms(os.path.join(root, path), order)
                    source = await index.workspace.read(path, root, self.engine.config)
                    await self.write_file(root, await self.engine.parser.parse(source), order)
                    on_done(path, None)
                except LlmcacheError as error:
                    on_done(path, error)
                await asyncio.sleep(0)

        await asyncio.gather(*(work() for _ in range(workers)))

    async def write_folder(self, index: WorkspaceIndex, folder: str) -> None:
        """With the files that speak for it."""
        root, order = index.workspace.root, PurchaseOptions()
        catalogue = await self._library.catalogue(index)
        members = catalogue.folders().get(folder, [])
        await self.write_files(index, [p for p in members if not catalogue.versions[p].summaries.file], order)
        key, texts = (await self._library.catalogue(index)).folder_recipe(folder)
        path = os.path.normpath(os.path.join(root, folder))
        # A summary of a part that is off, or that has another provider, must not be sent with the rest.
        consent = self.consent.get()
        grant, grants = consent.grant(path), consent.grants(root, members)
        is_uniform = all(grants.get(member) == grant for member in members)
        if key and is_uniform and not self._library.shelf.get([key]):
            buy = partial(self._buy, prompts.folder_request(texts), SummaryKeys(key), path, order)
            await self._once(key, root, path, order, buy)

    def missing(self, parsed: Parsed) -> tuple[Summaries, list[int]]:
        """What a request may rely on, and the symbols that it should ask about."""
        version = self._library.version(parsed)
        keys, symbols = version.keys, version.summaries.symbols
        earlier = self._library.shelf.get([keys.remainder]).get(keys.remainder)
        known = Summaries(earlier.text if earlier and symbols else "", symbols)
        return known, [number for number in keys.symbols if number not in symbols]

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        # The first index reports every file, and only `llmcache index` buys them all.
        if not index.complete:
            detached(asyncio.to_thread(self.consent.upgrade))
        elif self.engine.config.watch:
            detached(self._note_changes(index.workspace.root, paths))

    def is_busy(self) -> bool:
        return bool(self.jobs)

    async def finish(self) -> None:
        self._caller.close()
        await asyncio.gather(*self.jobs.values(), return_exceptions=True)

    async def _note_changes(self, root: str, paths: list[str]) -> None:
        """Queues the changed files that may be sent, so that those of a clone hold up none of them."""
        if (consent := self.consent.get()).reaches(root):
            granted = await asyncio.to_thread(consent.grants, root, filter(is_own, paths))
            self.changed.update(((root, path), time.monotonic()) for path in granted)
            self._following.start()

    async def _follow_changes(self) -> None:
        while self.changed:
            quiet = self.engine.config.summary_quiet_seconds
            await asyncio.sleep(min(5, max(0.1, quiet / 4)))
            due: dict[str, list[str]] = {}
            for (root, path), when in self.changed.items():
                if when + quiet <= time.monotonic():
                    due.setdefault(root, []).append(path)
            for root, paths in due.items():
                index = self.engine.indexes.get(root)
                is_held = index is not None and await asyncio.to_thread(_is_git_at_work, root)
                # A few at a time, so that a git operation or an edit that begins meanwhile is noticed.
                for path in paths if is_held else paths[: 4 * USUAL_WORKERS]:
                    if is_held:
                        self.changed[root, path] = time.monotonic()
                    elif self.changed[root, path] + quiet <= time.monotonic():
                        del self.changed[root, path]
                if index:
                    ready = [p for p in paths if (root, p) not in self.changed and p in index.files]
                    await self.write_files(index, ready, PurchaseOptions())

    async def _once(
        self, key: bytes, root: str, path: str, order: PurchaseOptions, buy: Callable[[], Awaitable[None]]
    ) -> None:
        if key not in self.jobs:
            self._raise_if_paused(key)
            provider = self.terms(path, order).provider
            self.jobs[key] = detached(self._run(key, root, path, provider, buy))
        await asyncio.shield(self.jobs[key])

    async def _run(
        self, key: bytes, root: str, path: str, provider: Provider, buy: Callable[[], Awaitable[None]]
    ) -> None:
        # One byte of a file for each key tells other daemons, and is released if this one dies.
        byte = (1, int.from_bytes(key[:7]))
        try:
            while not _try_lock(self._locks, *byte):
                await asyncio.sleep(LOCK_POLL_SECONDS)
            if not self._library.shelf.get([key]):
                await buy()
                self._team.exchange_soon(root)
            self._unusable, self.trouble = 0, ""
        except LlmcacheError as error:
            raise self._note(error, key, path, provider) from None
        finally:
            del self.jobs[key]
            fcntl.lockf(self._locks, fcntl.LOCK_UN, *byte)
            self._library.announce(path)

    def _note(self, error: LlmcacheError, key: bytes, path: str, provider: Provider) -> LlmcacheError:
        if isinstance(error, Unusable):
            self._unusable += 1
            error = Unusable(f"{path} has no summary: {error}. `llmcache index` tries it again.")
            self._paused[key] = (time.monotonic() + FILE_PAUSE_SECONDS, error)
            if self._unusable >= MOST_UNUSABLE:
                error = ProviderFailed(f"{error} So it went for {self._unusable} files: check the model.")
        if isinstance(error, StoreError):  # nothing more is bought that cannot be kept
            error = ProviderFailed(str(error))
        if isinstance(error, ProviderFailed):
            pause = max(PROVIDER_PAUSE_SECONDS, error.retry_after)
            self._paused[provider] = (time.monotonic() + pause, error)
        if self.trouble != str(error):
            self.trouble = str(error)
            log.warning("%s", error)
        return error

    def _raise_if_paused(self, what: Provider | bytes) -> None:
        if what in self._paused and self._paused[what][0] > time.monotonic():
            raise self._paused[what][1].with_traceback(None)

    async def _buy_file(self, path: str, parsed: Parsed, order: PurchaseOptions) -> None:
        if order.ask_team:
            await self._team.fetch_before_purchase(path, self._library.version(parsed))
        text = await self.masking.call(
            "masked_source", "\n".join(parsed.source.lines), parsed.source.language
        )
        material = prompts.Material(text.split("\n"), parsed.outline)
        room, asked = prompts.MOST_CHARACTERS, set[int]()
        while not (version := self._library.version(parsed)).summaries.file:
            known, wanted = self.missing(parsed)
            wanted = [number for number in wanted if number not in asked]
            request = prompts.file_request(material, known, wanted, room)
            try:
                await self._buy(request, version.keys, path, order)
            except TooLong:
                if (room := min(room, len(request.text)) // 2) < SMALLEST_REQUEST:
                    raise
                continue
            if request.is_last:
                return
            asked.update(request.symbols)

    async def _buy(self, request: Request, keys: SummaryKeys, path: str, order: PurchaseOptions) -> None:
        model = self.terms(path, order).model
        summaries = await self._caller.ask(request, lambda: self.terms(path, order), order.bill)
        await asyncio.to_thread(self._library.shelf.put, entries_for(keys, summaries, model))

    @cached_property
    def _locks(self) -> int:
        return os.open(self.engine.config.home / "summaries.calls.lock", os.O_RDWR | os.O_CREAT, 0o600)


def entries_for(keys: SummaryKeys, summaries: Summaries, model: str) -> dict[bytes, StoredSummary]:
    texts = {keys.symbols[number]: text for number, text in summaries.symbols.items()}
    texts |= {keys.file: summaries.file, keys.remainder: summaries.file}
    return {
        key: StoredSummary(text, model[:200], prompts.VERSION) for key, text in texts.items() if key and text
    }


def _try_lock(descriptor: int, length: int, start: int) -> bool:
    with suppress(BlockingIOError, PermissionError):
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
        return True
    return False


def _is_git_at_work(root: str) -> bool:
    with suppress(LlmcacheError):
        folder = (
            git(root, "rev-parse", "--absolute-git-dir").removesuffix("\n") if is_repository(root) else ""
        )
        return bool(folder) and any(os.path.exists(f"{folder}/{name}") for name in _GIT_OPERATIONS.split())
    return True
