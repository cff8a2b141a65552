"""Tells an editor how indexing and summaries are getting on."""

import asyncio
import uuid
from collections.abc import Callable
from pathlib import Path

from lsprotocol import types

from llmcache.features.summaries.service import SummaryService
from llmcache.features.summaries.status import summary_state
from llmcache.server.lsp.connection import LspConnection
from llmcache.server.lsp.documents import Folder
from llmcache_protocol.lsp import FolderStatus, Status

# As often as a person can read a changing number.
REPORT_SECONDS = 0.25


def status_of(service: SummaryService, folders: list[Folder]) -> Status:
    status = Status([], 0)
    for folder in folders:
        index, summaries = folder.session.index, summary_state(service, folder.session)
        uri, trouble = Path(folder.path).as_uri(), index.trouble or summaries.trouble
        status.folders.append(FolderStatus(uri, _indexing(folder), len(index.files), summaries.on, trouble))
        status.spent_today = summaries.spent
    return status


async def show_progress(connection: LspConnection, folders: Callable[[], list[Folder]]) -> None:
    """Reports progress until every folder has its first index, unless that takes only a moment."""
    await asyncio.sleep(REPORT_SECONDS)
    token = {"token": uuid.uuid4().hex}
    if not any(map(_indexing, folders())):
        return
    if not await connection.send_request_async(types.WINDOW_WORK_DONE_PROGRESS_CREATE, token):
        return
    connection.notify(
        types.PROGRESS, token | {"value": {"kind": "begin", "title": "Indexing", "percentage": 0}}
    )
    percentage = 0
    while counts := list(filter(None, map(_indexing, folders()))):
        done, total = map(sum, zip(*counts, strict=True))
        percentage = max(percentage, 100 * done // max(1, total))
        report = {"kind": "report", "message": f"{done:,} of {total:,} files", "percentage": percentage}
        connection.notify(types.PROGRESS, token | {"value": report})
        await asyncio.sleep(REPORT_SECONDS)
    connection.notify(types.PROGRESS, token | {"value": {"kind": "end"}})


def _indexing(folder: Folder) -> tuple[int, int] | None:
    index = folder.session.index
    return index.progress if index.workspace.crawlable and not (index.complete or index.trouble) else None
