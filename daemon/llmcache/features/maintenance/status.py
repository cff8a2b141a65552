"""Implements `status`: the daemon, its workspaces and their watchers."""

import os
import time
from collections.abc import Mapping
from typing import Any

from llmcache import __version__
from llmcache.features.summaries.service import SummaryService
from llmcache.features.summaries.status import summaries_status
from llmcache.features.summaries.team.commands import team_status
from llmcache.index.replies import Reply
from llmcache.index.session import Session
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.phrases import counted, join_present
from llmcache.store.blobs import Store


async def status(
    started: float, data_store: Store, service: SummaryService, session: Session
) -> Reply[object]:
    databases = [store.database for store in (session.workspaces.store, data_store)]
    workspaces = [_describe(session.workspaces, index) for index in session.workspaces.indexes.values()]
    size = sum(database.size() for database in databases)
    notices = [database.notice for database in databases if database.notice]
    data = {
        "running": True,
        "version": __version__,
        "pid": os.getpid(),
        "uptime_seconds": round(time.time() - started),
        "parsed_files": session.parser.parsed_files,
        "store": str(session.config.db_folder),
        "store_bytes": size,
        "log": str(session.config.log_file),
        "notices": notices,
        "workspaces": workspaces,
    }
    lines = [
        f"Daemon: running (version {__version__}, pid {data['pid']}, up {data['uptime_seconds']:,} s)",
        f"Store: {data['store']} ({size / 1e6:.1f} MB)",
        *(f"  {notice}" for notice in notices),
        f"Log: {data['log']}",
    ]
    for workspace in workspaces:
        kept = "; kept warm until `llmcache stop`" if workspace["detached"] else ""
        lines += [
            f"Workspace: {workspace['root']}",
            f"  Index: {workspace['state']}, {counted(workspace['files'], 'file')}",
            f"  Clients: {workspace['clients']}{kept}",
            f"  Watcher: {workspace['watcher']}",
            *(f"  {line}" for line in skipped_lines(workspace["skipped"], most=20)),
        ]
    summaries, team = summaries_status(service, session), await team_status(service.team, session)
    text = join_present("\n", *lines, summaries.text, team.text)
    return Reply(text, data | {"summaries": summaries.data, "team": team.data})


def skipped_lines(skipped: Mapping[str, str], most: int) -> list[str]:
    lines = [f"Skipped {path or '.'}: {reason}." for path, reason in sorted(skipped.items())[:most]]
    if len(skipped) > most:
        lines.append(f"Skipped {len(skipped) - most:,} more; `llmcache status --json` lists them.")
    return lines


def _describe(workspaces: Workspaces, index: WorkspaceIndex) -> dict[str, Any]:
    root, watcher = index.workspace.root, index.watcher
    if not index.workspace.crawlable:
        state, watching = "not crawled, as it is or holds the home folder", "off"
    else:
        state = index.trouble or (
            "ready" if index.complete else "indexing ({:,} of {:,})".format(*index.progress)
        )
        if watcher and watcher.trouble:
            watching = f"in trouble: {watcher.trouble}. Answers stay fresh."
        elif watcher and watcher.watches:
            watching = f"healthy, {counted(watcher.watches, 'folder')}"
        else:
            watching = "starting" if workspaces.config.watch else "off"
    return {
        "root": root,
        "files": len(index.files),
        "state": state,
        "clients": workspaces.clients[root],
        "detached": root in workspaces.pinned,
        "watcher": watching,
        "skipped": dict(index.skipped),
    }
