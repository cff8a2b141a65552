"""The commands that fill the index and keep it warm."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence

from llmcache.errors import ConfigError, NotFound
from llmcache.features.maintenance.status import skipped_lines
from llmcache.index.session import Reply, Session
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.phrases import counted, join_present
from llmcache.workspace.patterns import matcher
from llmcache.workspace.roots import is_in_folder

PROGRESS_SECONDS = 0.1


async def index(session: Session, *, path: str = "", include: tuple[str, ...] = ()) -> Reply:
    """Reports `{done, total}` meanwhile. The rest of the workspace follows in the background."""
    started, parsed_before = time.monotonic(), session.engine.parser.parsed_files
    workspace_index = session.index
    workspace_index.require_crawlable()
    folder = await session.admit(path)
    is_wanted = selection(folder, include)
    refresh = asyncio.ensure_future(workspace_index.refresh(is_wanted if folder or include else None))
    while not (await asyncio.wait([refresh], timeout=PROGRESS_SECONDS))[0]:
        session.report(dict(zip(("done", "total"), workspace_index.progress, strict=True)))
    await refresh
    files = [file for name, file in workspace_index.files.items() if is_wanted(name)]
    if not files and (folder or include):
        raise NotFound(f"No source file in {session.root} matches {' '.join(include) or folder}.")
    languages = Counter(file.language for file in files).most_common()
    parsed = min(len(files), session.engine.parser.parsed_files - parsed_before)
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


def selection(folder: str, include: Sequence[str]) -> Callable[[str], bool]:
    """Tests whether `index PATH --include GLOB` means a file."""
    is_included = matcher(include)
    return lambda file: is_in_folder(file, folder) and (not include or is_included(file))


async def watch(session: Session, *, detach: bool = False) -> Reply:
    """Reports `{line}` for each change, until the client hangs up."""
    workspace_index = session.index
    workspace_index.require_crawlable()
    if not session.engine.config.watch:
        raise ConfigError("config.yaml sets `watch: false`. Remove that line to watch.")
    if detach:
        session.engine.pinned.add(session.root)
        return Reply(f"Keeping {session.root} warm in the background, until `llmcache stop`.")

    def show(_: WorkspaceIndex, paths: list[str]) -> None:
        lines = [f"{'indexed' if path in workspace_index.files else 'removed'} {path}" for path in paths[:10]]
        for line in lines if len(paths) <= 10 else [f"{len(paths):,} files changed"]:
            session.report({"line": f"{time.strftime('%X')} {line}"})

    workspace_index.listeners.append(show)
    session.report({"line": f"Watching {session.root}. Ctrl-C ends it."})
    try:
        return await asyncio.Future[Reply]()  # which only the hang-up ends
    finally:
        workspace_index.listeners.remove(show)
