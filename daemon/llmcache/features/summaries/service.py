"""Summaries, as the rest of the engine sees them."""

import asyncio
import os
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import asdict, dataclass

from llmcache.errors import LlmcacheError
from llmcache.features.reading.outline import NO_SUMMARIES, file_heading
from llmcache.features.references.links import links_of
from llmcache.features.savings.recorder import record_reuse
from llmcache.features.summaries.cache import SummaryCache
from llmcache.features.summaries.consent import EVERYWHERE
from llmcache.features.summaries.spending import reservation_notice
from llmcache.features.summaries.writer import PurchaseOptions, SummaryWriter
from llmcache.index.parsing import Parsed
from llmcache.index.session import Engine, Reply, Session
from llmcache.model import Summaries
from llmcache.prices import money
from llmcache.tasks import detached
from llmcache.workspace.roots import is_in_folder


@dataclass
class SummaryState:
    on: bool = False
    spent: float = 0
    cap: float = 0
    waiting: int = 0
    trouble: str = ""
    reserved: float = 0


def cached_summaries(session: Session, parsed: Parsed, *, hit: bool = False) -> Summaries:
    """What is stored for exactly this text, saved or not. It never waits and never spends."""
    library = session.engine.part(SummaryCache)
    if not library.shelf.revision():
        return NO_SUMMARIES
    version = library.version(parsed)
    summaries = version.summaries
    if hit and summaries.file:
        library.hits[version.keys.file] += 1
        library.count_reuse(len(summaries.file), hits=1)
    return summaries


def indexed_summaries(session: Session, path: str) -> Summaries:
    """The same for the indexed version of a file."""
    return session.engine.part(SummaryCache).indexed(session.index, path)


async def summaries_soon(session: Session, parsed: Parsed) -> Summaries:
    """Where summaries are on, waits a few seconds for those that are missing."""
    summaries = cached_summaries(session, parsed, hit=True)
    if summaries.file or not _is_on(session, parsed.source.path):
        return summaries
    if session.engine.part(SummaryCache).version(parsed).keys.file:
        record_reuse(session.engine, "summary", misses=1)
        await _wait_briefly(
            session, session.engine.part(SummaryWriter).write_file(session.root, parsed, PurchaseOptions())
        )
    return cached_summaries(session, parsed)


async def folder_summary(session: Session, folder: str, *, make: bool) -> str:
    """What a folder is for. With `make`, and summaries on, a missing one is written."""
    library = session.engine.part(SummaryCache)
    if make and _is_on(session, folder):
        await _wait_briefly(session, session.engine.part(SummaryWriter).write_folder(session.index, folder))
    if not library.shelf.revision():
        return ""
    key, _ = (await library.catalogue(session.index)).folder_recipe(folder)
    entry = library.shelf.get([key]).get(key)
    return entry.text if entry else ""


async def lacking_summaries(session: Session, folder: str) -> list[str]:
    """The indexed files in a folder that have no summary, the most important first."""
    catalogue = await session.engine.part(SummaryCache).catalogue(session.index)
    paths = [path for path in catalogue.worth_buying() if is_in_folder(path, folder)]
    paths = [path for path in paths if not catalogue.versions[path].summaries.file]
    if len(paths) > 1:
        await links_of(session).settled()
    return links_of(session).most_important(paths, len(paths))


async def catch_up(session: Session) -> None:
    """Makes every stored summary of the workspace searchable."""
    library = session.engine.part(SummaryCache)
    if library.shelf.revision():
        await library.feed_search(session.index)


async def summarise_file(session: Session, *, path: str) -> Reply:
    parsed, writer = await session.parse(path), session.engine.part(SummaryWriter)
    writer.clear_backoff()
    await writer.write_file(session.root, parsed, PurchaseOptions())
    summaries = cached_summaries(session, parsed)
    if not summaries.file:
        raise LlmcacheError(f"{parsed.source.path} needs no summary: it is generated, or next to empty.")
    return Reply(file_heading(parsed.source.path, parsed.outline, summaries), summaries)


def summary_state(session: Session) -> SummaryState:
    writer = session.engine.part(SummaryWriter)
    try:
        consent, today = writer.consent.get(), session.engine.part(SummaryCache).ledger.today()
    except LlmcacheError as error:
        return SummaryState(trouble=str(error))
    is_on, cap = consent.reaches(session.root), consent.daily_cap(session.engine.config)
    waiting = len(writer.jobs) + len(writer.changed)
    return SummaryState(is_on, today.dollars, cap, waiting, writer.trouble if is_on else "", today.reserved)


def paid_calls_in_flight(engine: Engine) -> int:
    return len(engine.part(SummaryWriter).jobs)


async def summaries_status(session: Session) -> Reply:
    state, writer = summary_state(session), session.engine.part(SummaryWriter)
    folders = {} if state.trouble and not state.on else writer.consent.get().folders
    spend = f"{money(state.spent)} of {money(state.cap)} spent today"
    lines = [f"Summaries: {spend}" if any(folders.values()) else "Summaries: off (`llmcache summaries on`)"]
    if state.reserved:
        lines.append(f"  {reservation_notice(state.reserved)}")
    for folder in folders:
        terms = writer.consent.get().terms(folder, session.engine.config)
        how = f"on, with {terms.model} at {terms.provider.endpoint}" if terms else "off"
        lines.append(f"  {'Every workspace' if folder == EVERYWHERE else folder}: {how}")
    state.trouble = state.trouble or writer.trouble
    if state.trouble:
        lines.append(f"  {state.trouble}")
    return Reply("\n".join(lines), asdict(state))


def _is_on(session: Session, path: str) -> bool:
    with suppress(LlmcacheError):  # `status` reports a damaged file
        return bool(session.engine.part(SummaryWriter).consent.get().grant(os.path.join(session.root, path)))
    return False


async def _wait_briefly(session: Session, work: Coroutine[object, object, None]) -> None:
    """If it fails, `status` says why."""
    await asyncio.wait([detached(work)], timeout=session.engine.config.summary_wait_seconds)
