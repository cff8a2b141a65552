"""Implements `index` and `watch`, which fill the index and keep it warm."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Annotated

from msgspec import Meta

from llmcache.config import Amount
from llmcache.errors import ConfigError, NotFound
from llmcache.features.maintenance.status import skipped_lines
from llmcache.features.summaries.after_index import summarise_indexed
from llmcache.features.summaries.service import SummaryService
from llmcache.features.summaries.writer import USUAL_WORKERS, PurchaseOptions
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.phrases import counted, join_present
from llmcache.workspace.patterns import matcher
from llmcache.workspace.roots import is_in_folder

PROGRESS_SECONDS = 0.1
# Each is a thread and a connection, and no account's rate limit has room for more.
Workers = Annotated[int, Meta(ge=1, le=64)]


async def index_and_summarise(
    summaries: SummaryService,
    session: Session,
    *,
    path: str = "",
    include: tuple[str, ...] = (),
    workers: Workers = USUAL_WORKERS,
    dry_run: bool = False,
    model: str | None = None,
    cap: Amount | None = None,
    team_url: str = "",
) -> Reply[object]:
    """Indexes, and then summarises where that is on. Meanwhile, progress events carry a `note` too."""
    indexed = await index(session, path=path, include=include)
    is_wanted, options = (
        _selection(await session.admit(path), include),
        PurchaseOptions(model, cap, ask_team=False),
    )
    summarised = await summarise_indexed(
        summaries, session, is_wanted, options, workers=workers, dry_run=dry_run, team_url=team_url
    )
    return Reply(join_present("\n", indexed.text, summarised.text), indexed.data | summarised.data)


async def index(
    session: Session, *, path: str = "", include: tuple[str, ...] = ()
) -> Reply[dict[str, object]]:
    """Indexes the chosen files, and reports `{done, total}`. The rest follow in the background."""
    started, parsed_before = time.monotonic(), session.parser.parsed_files
    workspace_index = session.index
    workspace_index.require_crawlable()
    folder = await session.admit(path)
    is_wanted = _selection(folder, include)
    refresh = asyncio.ensure_future(workspace_index.refresh(is_wanted if folder or include else None))
    while not (await asyncio.wait([refresh], timeout=PROGRESS_SECONDS))[0]:
        session.report(dict(zip(("done", "total"), workspace_index.progress, strict=True)))
    await refresh
    files = [file for name, file in workspace_index.files.items() if is_wanted(name)]
    if not files and (folder or include):
        raise NotFound(f"No source file in {session.root} matches {' '.join(include) or folder}.")
    languages = Counter(file.language for file in files).most_common()
    parsed = min(len(files), session.parser.parsed_files - parsed_before)
    skipped = {name: reason for name, reason in workspace_index.skipped.items() if is_wanted(name)}
    size, seconds = sum(file.size for file in files), time.monotonic() - started
    lines = [
        f"Indexed {counted(len(files), 'file')} ({size / 1e6:.1f} MB) in {session.root} in {seconds:.2f} s: "
        f"{parsed:,} parsed, {len(files) - parsed:,} already known.",
        ", ".join(f"{language} {count:,}" for language, count in languages),
        *skipped_lines(skipped, most=5),
    ]
    data = {"root": session.root, "files": len(files), "parsed": parsed, "bytes": size, "seconds": seconds}
    return Reply(join_present("\n", *lines), data | {"languages": dict(languages), "skipped": skipped})


def _selection(folder: str, include: Sequence[str]) -> Callable[[str], bool]:
    """Makes a test of whether `index PATH --include GLOB` means a file."""
    is_included = matcher(include)
    return lambda file: is_in_folder(file, folder) and (not include or is_included(file))


async def watch(session: Session, *, detach: bool = False) -> Reply[None]:
    """Reports `{line}` for each change, until the client hangs up."""
    workspace_index = session.index
    workspace_index.require_crawlable()
    if not session.config.watch:
        raise ConfigError("config.yaml sets `watch: false`. Remove that line to watch.")
    if detach:
        session.workspaces.pinned.add(session.root)
        return Reply(f"Keeping {session.root} warm in the background, until `llmcache stop`.", None)

    def show(_: WorkspaceIndex, paths: list[str]) -> None:
        lines = [f"{'indexed' if path in workspace_index.files else 'removed'} {path}" for path in paths[:10]]
        for line in lines if len(paths) <= 10 else [f"{len(paths):,} files changed"]:
            session.report({"line": f"{time.strftime('%X')} {line}"})

    workspace_index.listeners.append(show)
    session.report({"line": f"Watching {session.root}. Ctrl-C ends it."})
    try:
        return await asyncio.Future[Reply[None]]()  # which only the hang-up ends
    finally:
        workspace_index.listeners.remove(show)
