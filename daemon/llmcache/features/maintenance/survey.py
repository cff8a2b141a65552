"""Finds what the known workspaces use, so that `gc` keeps it."""

import asyncio
import os
import time
from dataclasses import dataclass, field

from llmcache.errors import LlmcacheError, NotFound
from llmcache.features.maintenance.known_workspaces import KnownWorkspaces, SummaryUsage, summaries_by_path
from llmcache.features.summaries.cache import SummaryCache
from llmcache.index.workspaces import Workspaces
from llmcache.workspace.roots import folders_above

# A folder that is gone may have been moved, or be on a disk that is unplugged. Its summaries stay this long.
MISSING_SECONDS = 30 * 86_400


@dataclass
class InUse:
    """What the known workspaces use."""

    index_keys: set[bytes] = field(default_factory=set)
    summary_prefixes: set[bytes] = field(default_factory=set)
    is_whole: bool = True
    """False if some workspace may use any summary."""
    skipped: dict[str, str] = field(default_factory=dict)
    """For each place that could not be read: why, and what follows from that."""
    by_root: dict[str, SummaryUsage] = field(default_factory=dict)
    """The new record of each workspace that is not forgotten."""
    forgotten: list[str] = field(default_factory=list)


async def survey(known: KnownWorkspaces, cache: SummaryCache, workspaces: Workspaces) -> InUse:
    """Reads each known workspace. For what cannot be read, it goes by the record."""
    in_use = InUse()
    open_roots = [root for root, index in workspaces.indexes.items() if index.workspace.crawlable]
    for root in sorted({*known.roots(), *open_roots}):
        usage = known.usage(root)
        try:
            usage = await _read_workspace(cache, workspaces, root, usage, in_use)
        except NotFound as error:
            usage.missing_since = usage.missing_since or time.time()
            until = usage.missing_since + MISSING_SECONDS
            if until < time.time() or (usage.is_whole and not usage.by_path):
                in_use.skipped[root] = f"{error}, so it is forgotten."
                in_use.forgotten.append(root)
                continue
            in_use.skipped[root] = (
                f"{error}. {_kept(usage)} until {time.strftime('%F', time.localtime(until))}."
            )
        except (LlmcacheError, OSError) as error:
            in_use.skipped[root] = f"{str(error).splitlines()[0].rstrip('.')}. {_kept(usage)}."
        in_use.summary_prefixes |= usage.prefixes()
        in_use.is_whole &= usage.is_whole
        in_use.by_root[root] = usage
    return in_use


async def _read_workspace(
    cache: SummaryCache, workspaces: Workspaces, root: str, earlier: SummaryUsage, in_use: InUse
) -> SummaryUsage:
    """Finds which summaries a workspace uses, and adds its index keys and its gaps to `in_use`."""
    if await asyncio.to_thread(_is_gone, root):
        raise NotFound("it is no longer there")
    # One that is not open is closed again at once, or it would go on filling the index that is being freed.
    is_open = root in workspaces.indexes
    index = workspaces.acquire(root)
    try:
        await index.refresh()
        summaries = await cache.of_workspace(index)
        by_path = await asyncio.to_thread(summaries_by_path, summaries)
    finally:
        workspaces.release(root)
        if not is_open:
            workspaces.close_if_unused(root)
    in_use.index_keys.update(file.key for file in index.files.values())
    usage, skipped = SummaryUsage(by_path, is_whole=True), dict(index.skipped)
    gaps = set()
    for encoded, prefixes in earlier.by_path.items():
        path = os.fsdecode(encoded)
        if holders := skipped.keys() & {path, *folders_above(path)}:
            usage.by_path[encoded] = prefixes
            gaps |= holders
    if not earlier.is_whole:
        unreadable = {path for path in skipped if _is_unreadable(os.path.join(root, path))}
        usage.is_whole, gaps = not unreadable, gaps | unreadable
    in_use.skipped |= {os.path.join(root, path): f"{skipped[path]}. {_kept(usage)}." for path in sorted(gaps)}
    return usage


def _is_gone(root: str) -> bool:
    try:
        return not os.listdir(root)  # a disk that is not mounted leaves an empty folder
    except (FileNotFoundError, NotADirectoryError):
        return True


def _is_unreadable(path: str) -> bool:
    return not os.path.islink(path) and not os.access(path, os.R_OK)


def _kept(usage: SummaryUsage) -> str:
    return "Its summaries are kept" if usage.is_whole else "It may use any summary, so all are kept"
