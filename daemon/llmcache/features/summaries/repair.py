"""Implements `summaries drop` and `summaries rewrite`."""

import asyncio
import os
from collections.abc import Iterable

from llmcache.errors import ConfigError
from llmcache.features.summaries.batches import summarise_paths
from llmcache.features.summaries.keys import SummaryKeys
from llmcache.features.summaries.service import SummaryService
from llmcache.features.summaries.store import StoredSummary
from llmcache.features.summaries.tools import CLIENT_MODEL
from llmcache.features.summaries.workspace import WorkspaceSummaries
from llmcache.features.summaries.writer import USUAL_WORKERS, PurchaseOptions
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.phrases import counted, join_present, labelled_list
from llmcache.workspace.roots import is_in_folder


async def drop_summaries(
    service: SummaryService,
    session: Session,
    *,
    path: str = "",
    origin: str = "",
    everywhere: bool = False,
    dry_run: bool = False,
) -> Reply[object]:
    """Drops the summaries of the files as they are now, or with `everywhere` all that are stored."""
    cache, files = service.cache, dict[str, SummaryKeys]()
    if everywhere:
        stored = await asyncio.to_thread(cache.store.everything)
    else:
        known, place, files = await _files_in(service, session, path)
        keys = [*_keys_of(files.values()), *known.folder_keys(place).values()]
        stored = await asyncio.to_thread(cache.store.get, keys)
    unwanted = {key for key, entry in stored.items() if _is_from(entry, origin)}
    paths = sorted(name for name, keys in files.items() if not unwanted.isdisjoint(_keys_of([keys])))
    if not dry_run:
        await cache.store.write(cache.store.drop, list(unwanted))
    count = len(unwanted - {keys.remainder for keys in files.values()})
    data = {"summaries": count, "paths": paths}
    if not unwanted:
        origins = sorted({_origin_of(entry) for entry in stored.values()})
        others = f"{labelled_list('Those there are from', origins, 500)}." if origins else ""
        return Reply(join_present(" ", "No summary matches.", others), data)
    lines = [
        f"{'Would drop' if dry_run else 'Dropped'} {count:,} {'summary' if count == 1 else 'summaries'}.",
        labelled_list("Files", paths, 1000) if paths else "",
        "" if dry_run else "`llmcache summaries rewrite PATH`, or the summarize prompt, writes them again.",
        "" if dry_run else _team_advice(service),
    ]
    return Reply(join_present("\n", *lines), data)


async def rewrite_summaries(
    service: SummaryService, session: Session, *, path: str = "", origin: str = "", dry_run: bool = False
) -> Reply[object]:
    """Buys new summaries for the files that have one from `origin`, or had one that was dropped."""
    cache, writer = service.cache, service.writer
    known, place, files = await _files_in(service, session, path)
    folder_keys = known.folder_keys(place)
    records = await asyncio.to_thread(cache.store.records, [*_keys_of(files.values()), *folder_keys.values()])
    unwanted = {key for key, entry in records.items() if _is_from(entry, origin)}
    matching = [name for name, keys in files.items() if not unwanted.isdisjoint(_keys_of([keys]))]
    paths = list(await asyncio.to_thread(writer.consent.get().grants, session.root, matching))
    if matching and not paths:
        raise ConfigError(
            f"Nothing was changed, as summaries are off for {os.path.join(session.root, matching[0])}. Run "
            "`llmcache summaries on`; or `llmcache summaries drop`, then the summarize prompt in Claude Code."
        )
    off = len(matching) - len(paths)
    note = f"Left {counted(off, 'file')} for which summaries are off." if off else ""
    if dry_run:
        lines = [
            f"Would rewrite {counted(len(paths), 'file')}.",
            labelled_list("Files", paths, 1000) if paths else "",
        ]
        return Reply(join_present("\n", *lines, note), {"paths": paths})
    chosen = [files[name] for name in paths]
    # A file's own line was written from those of its definitions, and its absence is what starts a purchase.
    keys = [key for each in chosen for key in (each.file, each.remainder)]
    keys += unwanted.intersection([*_keys_of(chosen), *folder_keys.values()])
    await cache.store.write(cache.store.drop, keys)
    reply = await summarise_paths(writer, session, paths, PurchaseOptions(ask_team=False), USUAL_WORKERS)
    advice = _team_advice(service) if paths else ""
    return Reply(join_present("\n", reply.text, note, advice), reply.data | {"paths": paths})


async def _files_in(
    service: SummaryService, session: Session, path: str
) -> tuple[WorkspaceSummaries, str, dict[str, SummaryKeys]]:
    session.index.require_crawlable()
    place = await session.existing(path) if path else ""
    await session.index.refresh()
    known = await service.cache.of_workspace(session.index)
    versions = known.by_path.items()
    return known, place, {p: v.keys for p, v in versions if v.keys.file and is_in_folder(p, place)}


def _keys_of(files: Iterable[SummaryKeys]) -> list[bytes]:
    """Lists the files' keys, with those of the copies that their next edits would build on."""
    return [key for keys in files for key in (*keys.shown(), keys.remainder)]


def _origin_of(entry: StoredSummary) -> str:
    return "team" if entry.from_team else "client" if entry.model == CLIENT_MODEL else entry.model


def _is_from(entry: StoredSummary, origin: str) -> bool:
    return origin in ("", _origin_of(entry), "client" if entry.model == CLIENT_MODEL else entry.model)


def _team_advice(service: SummaryService) -> str:
    membership = service.team.membership()
    if membership and not membership.read_only:
        return "`llmcache team push --replace PATH` passes this on to the team."
    return ""
