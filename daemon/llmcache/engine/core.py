"""The engine, which the daemon has one of, and a session, which each client has one of."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from llmcache.config import Config, config_file, load_config
from llmcache.engine.index import WorkspaceIndex
from llmcache.engine.parsing import Parsed, Parser
from llmcache.store.blobs import Store
from llmcache.workspace import settings_places
from llmcache.workspace.roots import root_of
from llmcache.workspace.small_files import Derived
from llmcache.workspace.source import Source
from llmcache_protocol.hello import Hello


@dataclass
class Reply:
    text: str
    data: object = None
    """What `--json` prints."""
    sources: Sequence[Source] = ()
    """The files whose text or outline the reply shows."""


class Part:
    """A feature's state in the daemon. `Engine.part` makes one of each, when it is first asked for."""

    def __init__(self, engine: "Engine") -> None:
        self.engine = engine

    def files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        """Paths were added, changed or removed; at first, all of them. It must not block."""

    def is_busy(self) -> bool:
        """Whether it has work in hand, for which the daemon should stay."""
        return False

    def tidy(self) -> None:
        """Called about once a minute."""

    async def finish(self) -> None:
        """Starts no more paid work, and returns when that in hand is stored. `close` follows."""

    def close(self) -> None:
        """The daemon is about to exit."""


SomePart = TypeVar("SomePart", bound=Part)


class Engine:
    def __init__(self) -> None:
        self._config = Derived(str(config_file()), lambda _: load_config())
        self.config = self._config.get()
        self.index_store = Store(self.config.db_folder / "index", durable=False)
        """What can be rebuilt for free."""
        self.data_store = Store(self.config.db_folder / "data", durable=True)
        """What was paid for. A write waits for the disk, so make it on a thread."""
        self.parser = Parser(self.index_store)
        self.indexes: dict[str, WorkspaceIndex] = {}
        self.pinned: set[str] = set()
        """Roots that stay warm with no client."""
        self.clients: Counter[str] = Counter()
        self.started = time.time()
        self._last_left: dict[str, float] = {}
        self._parts: dict[type[Part], Part] = {}

    def part(self, kind: type[SomePart]) -> SomePart:
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        part = self._parts[kind]
        assert isinstance(part, kind)
        return part

    def reload_config(self) -> Config:
        self.config = self._config.get()
        return self.config

    async def greet(self, hello: Hello) -> None:
        """Learns where a client keeps its settings, before any of its questions is answered."""
        if settings_places.unrecorded(hello.settings):
            await asyncio.to_thread(settings_places.record, hello.settings)

    def acquire(self, root: str) -> WorkspaceIndex:
        if root not in self.indexes:
            self.indexes[root] = WorkspaceIndex(root, self.parser, self.index_store, lambda: self.config)
            self.indexes[root].listeners.append(self._files_changed)
        self.clients[root] += 1
        return self.indexes[root]

    def release(self, root: str) -> None:
        self.clients[root] -= 1
        self._last_left[root] = time.monotonic()

    def is_busy(self) -> bool:
        return bool(self.pinned) or self._has_work()

    def tidy(self) -> None:
        """Lets go of the workspaces that nobody has used for a while."""
        long_ago = time.monotonic() - self.config.idle_seconds
        for root in list(self.indexes):
            is_unused = (
                not self.clients[root] and root not in self.pinned and self._last_left[root] < long_ago
            )
            if is_unused and not self._has_work():
                self.indexes.pop(root).close()
                del self.clients[root], self._last_left[root]
        for part in list(self._parts.values()):
            part.tidy()
        self.index_store.record_use()
        self.data_store.record_use()
        self.index_store.database.unmap()

    async def finish(self) -> None:
        await asyncio.gather(*(part.finish() for part in list(self._parts.values())))

    def close(self) -> None:
        for part in list(self._parts.values()):
            part.close()
        self.index_store.close()
        self.data_store.close()

    def _has_work(self) -> bool:
        return any(part.is_busy() for part in self._parts.values())

    def _files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        for part in list(self._parts.values()):
            part.files_changed(index, paths)


class Session:
    """One client in one folder. Its workspace is opened, and starts to index, when first used."""

    def __init__(
        self, engine: Engine, folder: str, report: Callable[[object], None] = lambda _: None
    ) -> None:
        self.engine = engine
        self.folder = os.path.realpath(folder)
        self.root = root_of(folder)
        self.report = report
        """Sends an event, such as progress, to a control client."""
        self.served: dict[str, bytes] = {}
        """For each path, the digest of the version that this MCP client was last shown, or read or wrote."""

    @cached_property
    def index(self) -> WorkspaceIndex:
        index = self.engine.acquire(self.root)
        index.workspace.policy.denied.add_folder(self.folder)
        return index

    async def admit(self, path: str) -> str:
        """The workspace-relative form of a client's path, `` for the root. Raises Refused."""
        return await self.index.workspace.admit(path, self.folder, self.engine.config)

    async def existing(self, path: str) -> str:
        """As `admit`, but also raises NotFound."""
        place = await self.admit(path)
        if not os.path.exists(os.path.join(self.root, place)):
            raise self.index.workspace.not_found(place)
        return place

    async def read(self, path: str) -> Source:
        return await self.index.workspace.read(path, self.folder, self.engine.config)

    async def parse(self, path: str) -> Parsed:
        """The file as it is on disk now, with the outline of those very bytes."""
        return await self.engine.parser.parse(await self.read(path))

    def close(self) -> None:
        if self.__dict__.pop("index", None):
            self.engine.release(self.root)
