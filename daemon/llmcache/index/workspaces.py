"""Opens workspaces for clients, and closes those that nobody uses any more."""

import time
from collections import Counter

from llmcache.config import Config
from llmcache.index.parsing import Parser
from llmcache.index.workspace_index import ChangeListener, WorkspaceIndex
from llmcache.store.blobs import Store
from llmcache.workspace.small_files import CachedFile


class Workspaces:
    """The open workspaces, with the settings, the parser and the store that they share."""

    def __init__(self, config_file: CachedFile[Config], store: Store) -> None:
        self._config_file = config_file
        self.config = config_file.get()
        self.store = store
        self.parser = Parser(store)
        self.indexes: dict[str, WorkspaceIndex] = {}
        self.listeners: list[ChangeListener] = []
        """Added to each workspace that is opened."""
        self.pinned: set[str] = set()
        """Roots that stay warm with no client."""
        self.clients: Counter[str] = Counter()
        self._last_left: dict[str, float] = {}

    def reload_config(self) -> None:
        self.config = self._config_file.get()

    def acquire(self, root: str) -> WorkspaceIndex:
        """Opens a workspace for one more client. A new one starts to index."""
        if root not in self.indexes:
            self.indexes[root] = WorkspaceIndex(root, self.parser, self.store, lambda: self.config)
            self.indexes[root].listeners += self.listeners
        self.clients[root] += 1
        return self.indexes[root]

    def release(self, root: str) -> None:
        self.clients[root] -= 1
        self._last_left[root] = time.monotonic()

    def is_in_use(self, root: str) -> bool:
        return bool(self.clients[root]) or root in self.pinned

    def close_if_unused(self, root: str, *, for_seconds: float = 0) -> None:
        if not self.is_in_use(root) and self._last_left[root] <= time.monotonic() - for_seconds:
            self.indexes.pop(root).close()
            del self.clients[root], self._last_left[root]
