"""The engine, which the daemon has one of, and a session, which each client has one of."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from llmcache.config import Config, config_file, load_config
from llmcache.errors import Refused
from llmcache.features.claude_code.permissions import Access, Permissions
from llmcache.index.parsing import Parsed, Parser
from llmcache.index.workspace_index import WorkspaceIndex
from llmcache.phrases import join_present, labelled_list
from llmcache.store.blobs import Store
from llmcache.workspace import git, settings_places
from llmcache.workspace.access import locate
from llmcache.workspace.policy import DENIED
from llmcache.workspace.roots import checkout_at, root_of
from llmcache.workspace.small_files import CachedFile
from llmcache.workspace.source import Source
from llmcache_protocol.hello import Hello

# Room to name two or three paths that could not be indexed, with their reasons.
GAPS_CHARACTERS = 400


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
        self._config = CachedFile(str(config_file()), lambda _: load_config())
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
        git.end_all()
        for part in list(self._parts.values()):
            part.close()
        self.index_store.close()
        self.data_store.close()

    def _has_work(self) -> bool:
        return any(part.is_busy() for part in self._parts.values())

    def _files_changed(self, index: WorkspaceIndex, paths: list[str]) -> None:
        for part in list(self._parts.values()):
            part.files_changed(index, paths)


class ClientState:
    """What lasts from one of a client's calls to the next."""

    def __init__(self) -> None:
        self.served: dict[str, bytes] = {}
        """By absolute path, the digest of the version that it was last shown, or read or wrote."""


@dataclass(eq=False)
class Session:
    """One client's view of one workspace, which is opened, and starts to index, when first used."""

    engine: Engine
    root: str
    base: str
    """Where the client's paths start, in requests and in replies."""
    report: Callable[[object], None] = lambda _: None
    """Sends an event, such as progress, to a control client."""
    permissions: Permissions | None = None
    """An agent's. A person's editor and terminal have no such limits."""
    client: ClientState = field(default_factory=ClientState)
    has_withheld_text: bool = False

    @classmethod
    def in_folder(
        cls,
        engine: Engine,
        folder: str,
        report: Callable[[object], None] = lambda _: None,
        path: object = None,
    ) -> "Session":
        """Makes a person's session, in the checkout that holds `path`. Its paths start at the top."""
        root = root_of(folder)
        return cls(engine, checkout_at(place_of(path, root), root), root, report)

    @cached_property
    def index(self) -> WorkspaceIndex:
        return self.engine.acquire(self.root)

    async def fresh(self) -> str:
        """Catches up with the disk. Returns a notice for the reply if the index lacks anything."""
        unfinished = await self.index.fresh()
        gaps = [f"{self.shown(path)} ({reason})" for path, reason in self.index.gaps() if self.may_name(path)]
        return join_present(
            " ", unfinished, labelled_list("Not searched", gaps, GAPS_CHARACTERS) + "." if gaps else ""
        )

    async def admit(self, path: str) -> str:
        """Gives the workspace-relative form of a client's path, `` for the root. Raises Refused."""
        place = await self.index.workspace.admit(path, self.base, self.engine.config)
        if not self.may_name(place + "/" * self.index.workspace.is_folder(place)):
            raise Refused(self.shown(place), DENIED)
        return place

    async def existing(self, path: str) -> str:
        """Does as `admit`, but also raises NotFound."""
        place = await self.admit(path)
        if not os.path.exists(self.absolute(place)):
            raise self.index.workspace.not_found(place, self.base, self.may_name)
        return place

    async def read(self, path: str, *, for_places: bool = False) -> Source:
        """Reads a file as it is on disk now. With `for_places`, the caller checks `may_show` itself."""
        place = await self.existing(path)
        if not for_places and self._access(place) < Access.TEXT:
            raise Refused(self.shown(place), "Read would have to ask for it, which llmcache cannot; use Read")
        return self.index.workspace.read_admitted(place, self.base, self.engine.config)

    async def parse(self, path: str, *, for_places: bool = False) -> Parsed:
        """Does as `read`, and adds the outline of those very bytes."""
        return await self.engine.parser.parse(await self.read(path, for_places=for_places))

    def may_name(self, path: str) -> bool:
        """Tells whether a reply may hold a workspace-relative path. A folder's ends with a slash."""
        return self._access(path) >= Access.PLACE

    def may_show(self, path: str) -> bool:
        """Tells whether a reply may hold anything from inside a file, and notes when it may not."""
        access = self._access(path)
        self.has_withheld_text |= access == Access.PLACE
        return access == Access.TEXT

    def shown(self, path: str) -> str:
        """Spells a workspace-relative path as this client must give it, to us or to Read."""
        return self.index.workspace.shown(path, self.base)

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    def close(self) -> None:
        if self.__dict__.pop("index", None):
            self.engine.release(self.root)

    def _access(self, path: str) -> Access:
        return self.permissions.access(self.absolute(path)) if self.permissions else Access.TEXT


def place_of(path: object, base: str) -> str:
    """Finds what a call is about: its `path` argument if it has a usable one, and else `base`."""
    with suppress(Refused, ValueError):
        if isinstance(path, str) and path:
            return os.path.realpath(locate(path, base))
    return base
