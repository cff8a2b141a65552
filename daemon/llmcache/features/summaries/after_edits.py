"""Summarises a file again once it has been edited and then left alone for a while."""

import asyncio
import os
import time

from llmcache.features.summaries.workspace import is_summarised_unasked
from llmcache.features.summaries.writer import USUAL_WORKERS, PurchaseOptions, SummaryWriter
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.index.workspaces import Workspaces
from llmcache.tasks import BackgroundJob, detached
from llmcache.workspace.roots import git_folder

_GIT_OPERATIONS = "index.lock MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD BISECT_LOG rebase-merge rebase-apply"


class EditFollower:
    """A queue of edited files, which waits while git is in the middle of an operation."""

    def __init__(self, writer: SummaryWriter, workspaces: Workspaces) -> None:
        self.changed: dict[tuple[str, str], float] = {}
        """When each root's file last changed, until it has been summarised."""
        self._writer, self._workspaces = writer, workspaces
        self._following = BackgroundJob(self._follow_changes)

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        # The first index reports every file, and only `llmcache index` buys them all.
        if not index.complete:
            detached(asyncio.to_thread(self._writer.consent.upgrade))
        elif self._workspaces.config.watch:
            detached(self._note_changes(index.workspace.root, paths))

    async def _note_changes(self, root: str, paths: list[str]) -> None:
        """Queues the changed files that may be sent, so that those of a clone hold up none of them."""
        if (consent := self._writer.consent.get()).reaches(root):
            granted = await asyncio.to_thread(consent.grants, root, filter(is_summarised_unasked, paths))
            self.changed.update(((root, path), time.monotonic()) for path in granted)
            self._following.start()

    async def _follow_changes(self) -> None:
        while self.changed:
            quiet = self._workspaces.config.summary_quiet_seconds
            await asyncio.sleep(min(5, max(0.1, quiet / 4)))
            due: dict[str, list[str]] = {}
            for (root, path), when in self.changed.items():
                if when + quiet <= time.monotonic():
                    due.setdefault(root, []).append(path)
            for root, paths in due.items():
                index = self._workspaces.indexes.get(root)
                is_held = index is not None and _is_git_at_work(root)
                # A few at a time, so that a git operation or an edit that begins meanwhile is noticed.
                for path in paths if is_held else paths[: 4 * USUAL_WORKERS]:
                    if is_held:
                        self.changed[root, path] = time.monotonic()
                    elif self.changed[root, path] + quiet <= time.monotonic():
                        del self.changed[root, path]
                if index:
                    ready = [p for p in paths if (root, p) not in self.changed and p in index.files]
                    await self._writer.write_files(index, ready, PurchaseOptions())


def _is_git_at_work(root: str) -> bool:
    return any(os.path.exists(f"{git_folder(root)}/{name}") for name in _GIT_OPERATIONS.split())
