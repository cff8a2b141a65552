"""Implements `understand_file`: what a file is for, and its outline."""

import asyncio
import re

from llmcache.errors import Unparsable
from llmcache.features.dependencies.packages import package_label, read_file
from llmcache.features.reading.keys import keys_of, render_keys
from llmcache.features.reading.outline import file_heading, render_outline
from llmcache.features.references.links import LinkService
from llmcache.features.references.related import used_by
from llmcache.features.summaries.service import SummaryService
from llmcache.index.doubts import doubts
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.model import Summaries
from llmcache.phrases import counted, join_present
from llmcache.syntax.key_paths import has_keys
from llmcache.workspace.source import Source

# Below this, an outline and the call that follows it cost more than the text.
SMALL_FILE_BYTES = 600


async def understand_file(
    link_service: LinkService, summary_service: SummaryService, session: Session, *, path: str
) -> Reply[object]:
    """Outlines a file. `path:LINE` continues an outline that reached the reply limit."""
    path, from_line = _split_line(path)
    source = await read_file(session, path)
    path, package = session.shown(source.path), await package_label(session, source.path)
    try:
        parsed = await session.parser.parse(source)
    except Unparsable as reason:
        if len(source.data) >= SMALL_FILE_BYTES and (keys := await keys_of(source)):
            text = await asyncio.to_thread(render_keys, path, source, keys, from_line)
            return Reply(text, {"path": path, "outline": None, "text": text}, [source])
        text = join_present("\n", package, _without_outline(path, source, str(reason)))
        return Reply(text, {"path": path, "outline": None})
    summaries = Summaries() if package else await summary_service.of_file(session, parsed)
    footer = [doubts(source, parsed.outline), used_by(session, link_service.of(session.index), parsed)]
    if len(source.data) < SMALL_FILE_BYTES:
        heading = file_heading(path, parsed.outline, summaries, "whole text")
        parts = [heading, *footer, source.text.removesuffix("\n")]
    else:
        parts = [render_outline(path, parsed, summaries, from_line), *footer]
    data = {"path": path, "outline": parsed.outline, "summaries": summaries}
    return Reply(join_present("\n", package, *parts), data, [source])


def _split_line(path: str) -> tuple[str, int]:
    match = re.fullmatch(r"(.+):(\d{1,9})", path)
    return (match[1], int(match[2])) if match else (path, 1)


def _without_outline(path: str, source: Source, reason: str) -> str:
    try:
        size = counted(len(source.lines), "line")
    except Unparsable as binary:
        return f"{path} has no outline: {binary}."
    if len(source.data) < SMALL_FILE_BYTES:
        remark = "" if has_keys(path) else f" has no outline: {reason}."
        heading = f"{path} ({size}; whole text){remark}"
        return join_present("\n", heading, doubts(source, None), source.text.rstrip())
    return f"{path} ({size}) has no outline: {reason}."
