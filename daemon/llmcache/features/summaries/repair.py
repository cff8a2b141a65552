"""The user's commands that drop stored summaries, or have them written again."""

import asyncio
import os
from collections.abc import Iterable

from llmcache.errors import ConfigError
from llmcache.features.summaries.cache import SummaryCache, WorkspaceSummaries
from llmcache.features.summaries.commands import summarise_paths
from llmcache.features.summaries.keys import SummaryKeys
from llmcache.features.summaries.store import StoredSummary
from llmcache.features.summaries.team.commands import Team
from llmcache.features.summaries.tools import CLIENT_MODEL
from llmcache.features.summaries.writer import USUAL_WORKERS, PurchaseOptions, SummaryWriter
from llmcache.index.session import Reply, Session
from llmcache.phrases import counted, join_present, labelled_list
from llmcache.workspace.roots import is_in_folder


async def drop_summaries(
    session: Session, *, path: str = "", origin: str = "", everywhere: bool = False, dry_run: bool = False
) -> Reply:
    """Drops the summaries of the files as they are now, or with `everywhere` all that are stored."""
    library, files = session.engine.part(SummaryCache), dict[str, SummaryKeys]()
    if everywhere:
        stored = await asyncio.to_thread(library.shelf.everything)
    else:
        catalogue, place, files = await _files_in(session, path)
        keys = [*_keys_of(files.values()), *catalogue.folder_keys(place).values()]
        stored = await asyncio.to_thread(library.shelf.get, keys)
    doomed = {key for key, entry in stored.items() if _is_from(entry, origin)}
    paths = sorted(name for name, keys in files.items() if not doomed.isdisjoint(_keys_of([keys])))
    if not dry_run:
        await library.drop(list(doomed))
    count = len(doomed - {keys.remainder for keys in files.values()})
    data = {"summaries": count, "paths": paths}
    if not doomed:
        origins = sorted({_origin_of(entry) for entry in stored.values()})
        others = f"{labelled_list('Those there are from', origins, 500)}." if origins else ""
        return Reply(join_present(" ", "No summary matches.", others), data)
    lines = [
        f"{'Would drop' if dry_run else 'Dropped'} {count:,} {'summary' if count == 1 else 'summaries'}.",
        labelled_list("Files", paths, 1000) if paths else "",
        "" if dry_run else "`llmcache summaries rewrite PATH`, or the summarize prompt, writes them again.",
        "" if dry_run else _team_advice(session),
    ]
    return Reply(join_present("\n", *lines), data)


async def rewrite_summaries(
    session: Session, *, path: str = "", origin: str = "", dry_run: bool = False
) -> Reply:
    """Buys new summaries for the files that have one from `origin`, or had one that was dropped."""
    library, writer = session.engine.part(SummaryCache), session.engine.part(SummaryWriter)
    catalogue, place, files = await _files_in(session, path)
    folder_keys = catalogue.folder_keys(place)
    records = await asyncio.to_thread(
        library.shelf.records, [*_keys_of(files.values()), *folder_keys.values()]
    )
    doomed = {key for key, entry in records.items() if _is_from(entry, origin)}
    matching = [name for name, keys in files.items() if not doomed.isdisjoint(_keys_of([keys]))]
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
    keys += doomed.intersection([*_keys_of(chosen), *folder_keys.values()])
    await library.drop(keys)
    reply = await summarise_paths(session, paths, PurchaseOptions(ask_team=False), USUAL_WORKERS)
    assert isinstance(reply.data, dict)
    advice = _team_advice(session) if paths else ""
    return Reply(join_present("\n", reply.text, note, advice), reply.data | {"paths": paths})


async def _files_in(session: Session, path: str) -> tuple[WorkspaceSummaries, str, dict[str, SummaryKeys]]:
    session.index.require_crawlable()
    place = await session.existing(path) if path else ""
    await session.index.refresh()
    catalogue = await session.engine.part(SummaryCache).catalogue(session.index)
    versions = catalogue.versions.items()
    return catalogue, place, {p: v.keys for p, v in versions if v.keys.file and is_in_folder(p, place)}


def _keys_of(files: Iterable[SummaryKeys]) -> list[bytes]:
    """The files' keys, with those of the copies that their next edits would build on."""
    return [key for keys in files for key in (*keys.shown(), keys.remainder)]


def _origin_of(entry: StoredSummary) -> str:
    return "team" if entry.from_team else "client" if entry.model == CLIENT_MODEL else entry.model


def _is_from(entry: StoredSummary, origin: str) -> bool:
    return origin in ("", _origin_of(entry), "client" if entry.model == CLIENT_MODEL else entry.model)


def _team_advice(session: Session) -> str:
    membership = session.engine.part(Team).membership()
    if membership and not membership.read_only:
        return "`llmcache team push --replace PATH` passes this on to the team."
    return ""
