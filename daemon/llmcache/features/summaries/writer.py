"""Buys the summaries that are missing: once each, and only where the user has agreed."""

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
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.consent import CallTerms, consent_file
from llmcache.features.summaries.coverage import Coverage
from llmcache.features.summaries.keys import SummaryKeys
from llmcache.features.summaries.provider import prompts
from llmcache.features.summaries.provider.calls import ModelCaller, ProviderFailed, TooLong
from llmcache.features.summaries.provider.endpoints import Provider
from llmcache.features.summaries.provider.prompts import Request, Unusable
from llmcache.features.summaries.spending import DaySpend
from llmcache.features.summaries.store import StoredSummary
from llmcache.features.summaries.team.service import Team
from llmcache.index.parsing import Parsed
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.model import Summaries
from llmcache.tasks import detached
from llmcache.workers.launch import Program
from llmcache.workers.pool import Worker

# Within the lowest tier's rate limit, at the seconds that a call takes.
USUAL_WORKERS = 4
# How long a failing provider, and a file whose reply was unusable, are left alone. `index` tries at once.
PROVIDER_PAUSE_SECONDS, FILE_PAUSE_SECONDS = 300, 3600
# So many unusable replies in a row are the provider's fault, and not the files'.
MOST_UNUSABLE = 5
# A request that is too long is halved down to this, which any model's window holds.
SMALLEST_REQUEST = 3000
LOCK_POLL_SECONDS = 0.05

log = logging.getLogger(__name__)


@dataclass
class PurchaseOptions:
    """What one command asks for beyond the recorded terms, and what it has cost."""

    model: str | None = None
    cap: float | None = None
    ask_team: bool = True
    cost: DaySpend = field(default_factory=DaySpend)


class SummaryWriter:
    """Turns a file or folder into calls to a model, and backs off when they fail."""

    def __init__(self, cache: SummaryCache, team: Team, workspaces: Workspaces) -> None:
        self.consent = consent_file()
        self.masking = Worker(Program("llmcache.features.summaries.masking.worker"))
        self.trouble = ""
        """Why the latest purchase failed."""
        self.jobs: dict[bytes, asyncio.Task[None]] = {}
        self._cache, self._team, self._workspaces = cache, team, workspaces
        self._caller = ModelCaller(self._cache.ledger)
        self._paused: dict[Provider | bytes, tuple[float, LlmcacheError]] = {}
        self._unusable = 0

    def terms(self, path: str, options: PurchaseOptions) -> CallTerms:
        """Returns the terms under which an absolute path may be sent now, or raises with the reason."""
        if not (terms := self.consent.get().terms(path, self._workspaces.config)):
            where = Coverage().repository(path) or "its folder"
            raise ConfigError(
                f"Summaries are off for {path}. `llmcache summaries on` in {where} turns them on."
            )
        self._raise_if_paused(terms.provider)
        return replace(
            terms, model=options.model or terms.model, cap=terms.cap if options.cap is None else options.cap
        )

    def clear_backoff(self) -> None:
        self._paused.clear()
        self._unusable, self.trouble = 0, ""
        self._cache.notify()

    async def write_file(self, root: str, parsed: Parsed, options: PurchaseOptions) -> None:
        """Summarises a file that has no summary. If this is cancelled, the purchase still finishes."""
        version, path = self._cache.of_text(parsed), os.path.join(root, parsed.source.path)
        if version.keys.file and not version.summaries.file and parsed.source.saved:
            await self._buy_once(
                version.keys.file, root, path, options, lambda: self._buy_file(path, parsed, options)
            )

    async def write_files(
        self,
        index: WorkspaceIndex,
        paths: Iterable[str],
        options: PurchaseOptions,
        workers: int = USUAL_WORKERS,
        on_done: Callable[[str, LlmcacheError | None], None] = lambda *_: None,
    ) -> None:
        queue, root = iter(paths), index.workspace.root

        async def work() -> None:
            for path in queue:
                try:
                    self.terms(os.path.join(root, path), options)
                    source = await index.workspace.read(path, root, self._workspaces.config)
                    await self.write_file(root, await self._workspaces.parser.parse(source), options)
                    on_done(path, None)
                except LlmcacheError as error:
                    on_done(path, error)
                await asyncio.sleep(0)

        await asyncio.gather(*(work() for _ in range(workers)))

    async def write_folder(self, index: WorkspaceIndex, folder: str) -> None:
        """Summarises a folder from its most important files, which it summarises first."""
        root, options = index.workspace.root, PurchaseOptions()
        known = await self._cache.of_workspace(index)
        members = known.folders.get(folder, [])
        await self.write_files(index, [p for p in members if not known.by_path[p].summaries.file], options)
        key, texts = (await self._cache.of_workspace(index)).folder_recipe(folder)
        path = os.path.normpath(os.path.join(root, folder))
        # A summary of a part that is off, or that has another provider, must not be sent with the rest.
        consent = self.consent.get()
        grant, grants = consent.grant(path), consent.grants(root, members)
        is_uniform = all(grants.get(member) == grant for member in members)
        if key and is_uniform and not self._cache.store.get([key]):
            buy = partial(self._buy, prompts.folder_request(texts), SummaryKeys(key), path, options)
            await self._buy_once(key, root, path, options, buy)

    def missing(self, parsed: Parsed) -> tuple[Summaries, list[int]]:
        """Returns the summaries that a request may rely on, and the symbols that it should ask about."""
        version = self._cache.of_text(parsed)
        keys, symbols = version.keys, version.summaries.symbols
        earlier = self._cache.store.get([keys.remainder]).get(keys.remainder)
        known = Summaries(earlier.text if earlier and symbols else "", symbols)
        return known, [number for number in keys.symbols if number not in symbols]

    async def finish(self) -> None:
        """Starts no more calls, and waits for those in flight."""
        self._caller.close()
        await asyncio.gather(*self.jobs.values(), return_exceptions=True)

    async def _buy_once(
        self, key: bytes, root: str, path: str, options: PurchaseOptions, buy: Callable[[], Awaitable[None]]
    ) -> None:
        if key not in self.jobs:
            self._raise_if_paused(key)
            provider = self.terms(path, options).provider
            self.jobs[key] = detached(self._buy_locked(key, root, path, provider, buy))
        await asyncio.shield(self.jobs[key])

    async def _buy_locked(
        self, key: bytes, root: str, path: str, provider: Provider, buy: Callable[[], Awaitable[None]]
    ) -> None:
        # One byte of a file for each key tells other daemons, and is released if this one dies.
        byte = (1, int.from_bytes(key[:7]))
        try:
            while not _try_lock(self._locks, *byte):
                await asyncio.sleep(LOCK_POLL_SECONDS)
            if not self._cache.store.get([key]):
                await buy()
                self._team.exchange_soon(root)
            self._unusable, self.trouble = 0, ""
        except LlmcacheError as error:
            raise self._back_off(error, key, path, provider) from None
        finally:
            del self.jobs[key]
            fcntl.lockf(self._locks, fcntl.LOCK_UN, *byte)
            self._cache.notify()

    def _back_off(self, error: LlmcacheError, key: bytes, path: str, provider: Provider) -> LlmcacheError:
        """Pauses the file or the provider that has failed. Returns the error to report."""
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

    async def _buy_file(self, path: str, parsed: Parsed, options: PurchaseOptions) -> None:
        """Masks a file, and asks about as much of it in each call as the model takes."""
        if options.ask_team:
            await self._team.fetch_before_purchase(path, self._cache.of_text(parsed))
        text = await self.masking.call(
            "masked_source", "\n".join(parsed.source.lines), parsed.source.language
        )
        material = prompts.Material(text.split("\n"), parsed.outline)
        room, asked = prompts.MOST_CHARACTERS, set[int]()
        while not (version := self._cache.of_text(parsed)).summaries.file:
            known, wanted = self.missing(parsed)
            wanted = [number for number in wanted if number not in asked]
            request = prompts.file_request(material, known, wanted, room)
            try:
                await self._buy(request, version.keys, path, options)
            except TooLong:
                if (room := min(room, len(request.text)) // 2) < SMALLEST_REQUEST:
                    raise
                continue
            if request.is_last:
                return
            asked.update(request.symbols)

    async def _buy(self, request: Request, keys: SummaryKeys, path: str, options: PurchaseOptions) -> None:
        model = self.terms(path, options).model
        summaries = await self._caller.ask(request, lambda: self.terms(path, options), options.cost)
        await self._cache.store.write(self._cache.store.put, entries_for(keys, summaries, model))

    @cached_property
    def _locks(self) -> int:
        return os.open(self._workspaces.config.home / "summaries.calls.lock", os.O_RDWR | os.O_CREAT, 0o600)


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
