"""`status`: the daemon, its workspaces and their watchers."""

import os
import time
from collections.abc import Mapping
from typing import Any

from llmcache import __version__
from llmcache.features.summaries.service import summaries_status
from llmcache.features.summaries.team.commands import team_status
from llmcache.index.session import Engine, Reply, Session
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.phrases import counted, join_present


async def status(session: Session) -> Reply:
    engine = session.engine
    databases = [store.database for store in (engine.index_store, engine.data_store)]
    workspaces = [_describe(engine, index) for index in engine.indexes.values()]
    size = sum(database.size() for database in databases)
    notices = [database.notice for database in databases if database.notice]
    data = {
        "running": True,
        "version": __version__,
        "pid": os.getpid(),
        "uptime_seconds": round(time.time() - engine.started),
        "parsed_files": engine.parser.parsed_files,
        "store": str(engine.config.db_folder),
        "store_bytes": size,
        "log": str(engine.config.log_file),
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
    summaries, team = await summaries_status(session), await team_status(session)
    text = join_present("\n", *lines, summaries.text, team.text)
    return Reply(text, data | {"summaries": summaries.data, "team": team.data})


def skipped_lines(skipped: Mapping[str, str], most: int) -> list[str]:
    lines = [f"Skipped {path or '.'}: {reason}." for path, reason in sorted(skipped.items())[:most]]
    if len(skipped) > most:
        lines.append(f"Skipped {len(skipped) - most:,} more; `llmcache status --json` lists them.")
    return lines


def _describe(engine: Engine, index: WorkspaceIndex) -> dict[str, Any]:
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
            watching = "starting" if engine.config.watch else "off"
    return {
        "root": root,
        "files": len(index.files),
        "state": state,
        "clients": engine.clients[root],
        "detached": root in engine.pinned,
        "watcher": watching,
        "skipped": dict(index.skipped),
    }
