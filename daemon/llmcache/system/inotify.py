"""Watches only chosen folders on Linux. Only `system` imports it.

inotify takes a watch per folder, and watchdog cannot leave any out, so this uses its private methods.
"""

import os
from collections.abc import Collection

from watchdog.observers.inotify import InotifyEmitter, InotifyWatchGroup


class ChosenFolders(InotifyEmitter):
    def on_thread_start(self) -> None:
        mask = self.get_event_mask_from_filter()
        self._inotify = _Group(self._inotify_fd, os.fsencode(self.watch.path), mask, True)

    def watch_only(self, folders: Collection[str]) -> tuple[bool, int]:
        """Watches just these. Returns whether any watch is new, and how many folders got none."""
        if (group := self._inotify) is None:
            return False, len(folders)
        wanted = {os.path.join(group.path, os.fsencode(folder)).rstrip(b"/") for folder in folders}
        with group._lock:
            before = group._active_callbacks_by_path
            group._remove_callbacks([watch for path, watch in before.items() if path not in wanted])
        new = sorted(wanted - before.keys())
        missed = 0
        for path in new:
            with group._lock:
                count = len(group._nodes_by_wd)
                group._add_callback(path)
                missed += len(group._nodes_by_wd) == count and os.access(path, os.R_OK)
        return len(new) > missed, missed


class _Group(InotifyWatchGroup):
    def _add_all_callbacks(self, path: bytes) -> None:
        if path == self.path:
            self._add_callback(path)
