"""Says when a workspace may have changed. It only keeps the index warm: no answer depends on it."""

import os
from collections.abc import Callable, Collection

from watchdog import events
from watchdog.observers.api import BaseObserver, EventEmitter

from llmcache.system import WATCH_LIMIT, emitter_class, watch_only

# Opening and reading are left out, or our own reads would raise events.
CONTENT_EVENTS: list[type[events.FileSystemEvent]] = [events.FileModifiedEvent]
FILE_EVENTS = [events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent]
FOLDER_EVENTS = [events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent, events.EventsLostEvent]


class Watcher(events.FileSystemEventHandler):
    """Calls back on watchdog's thread. A write counts only if `matters` takes its relative path."""

    def __init__(self, root: str, matters: Callable[[str], bool], on_change: Callable[[], None]) -> None:
        self.trouble = ""
        self.watches = 0
        self._root = root
        self._matters = matters
        self._on_change = on_change
        self._observer: BaseObserver | None = None
        self._root_identity = (0, 0)
        self._followed: Collection[str] | None = None

    def follow(self, folders: Collection[str]) -> bool:
        """Watches just these folders, and returns whether a change may have slipped by. It blocks."""
        if folders is self._followed:
            return False
        self._followed = folders
        previous = self._observer
        try:
            added, missed = watch_only(self._emitter(), folders)
        except OSError as error:
            self.trouble = f"cannot watch ({error.strerror})"
            return False
        self.watches = len(folders) - missed
        self.trouble = f"{missed:,} folders are unwatched; raise {WATCH_LIMIT}" if missed else ""
        return added or self._observer is not previous

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer = None

    def _emitter(self) -> EventEmitter:
        """Returns the emitter, or a new one if the root has been replaced, which raises no event."""
        status = os.stat(self._root)
        if self._observer and (status.st_dev, status.st_ino) == self._root_identity:
            for emitter in filter(EventEmitter.is_alive, self._observer.emitters):
                return emitter
        self.stop()
        observer = BaseObserver(emitter_class())
        kinds = [*CONTENT_EVENTS, *FILE_EVENTS, *FOLDER_EVENTS]
        observer.schedule(self, self._root, recursive=True, event_filter=kinds)
        observer.start()
        self._observer, self._root_identity = observer, (status.st_dev, status.st_ino)
        return next(iter(observer.emitters))

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if type(event) in FOLDER_EVENTS:
            self._followed = None
        path = os.fsdecode(event.src_path)[len(self._root) + 1 :]
        if type(event) not in CONTENT_EVENTS or self._matters(path):
            self._on_change()
